"""Checks on scripts, lock files and what the build lets through."""
