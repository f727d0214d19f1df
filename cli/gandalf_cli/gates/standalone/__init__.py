"""The gate with no service: the engine runs in this process, and the repository remembers."""
