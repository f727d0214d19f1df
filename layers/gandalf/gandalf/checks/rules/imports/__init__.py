"""Checks on what one file takes from another."""
