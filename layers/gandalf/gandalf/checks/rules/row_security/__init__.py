"""Checks on row level security, where an API serves the database."""
