"""Checks on a request's text that is run as SQL or as a command."""
