"""Checks on secrets and environment variables."""
