"""Checks on queries that cost more as the data grows."""
