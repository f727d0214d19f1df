"""How the common frameworks write handlers, guards, queries, effects and routes."""
