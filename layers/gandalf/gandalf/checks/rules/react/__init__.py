"""Checks on React's effects and state."""
