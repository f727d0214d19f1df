"""The audit engine and the service around it."""

__version__ = "0.2.0"
