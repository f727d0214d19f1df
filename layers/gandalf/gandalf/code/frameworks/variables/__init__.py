"""Which environment variables code cannot go on without."""
