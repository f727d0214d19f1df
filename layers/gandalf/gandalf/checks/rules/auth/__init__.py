"""Checks on who is let in."""
