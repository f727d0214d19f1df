"""Asking an environment which variables it has. No value leaves this package."""
