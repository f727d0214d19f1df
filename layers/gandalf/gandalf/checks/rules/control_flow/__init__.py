"""Checks on promises and on the order in which code runs."""
