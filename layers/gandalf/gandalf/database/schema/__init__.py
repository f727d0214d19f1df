"""The schema of each database before and after the change, made by replaying its migrations in order."""
