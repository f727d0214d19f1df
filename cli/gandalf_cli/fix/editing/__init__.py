"""Turning edits into a patch, without exposing a secret or changing other lines."""
