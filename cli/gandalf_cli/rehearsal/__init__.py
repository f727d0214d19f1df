"""Running a change's migrations on a real PostgreSQL, and trying what they open."""
