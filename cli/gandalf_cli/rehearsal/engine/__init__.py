"""PostgreSQL in a Node process: installing it, starting it and talking to it."""
