"""Checks on emails and their templates."""
