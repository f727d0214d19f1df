"""Trying tables, views, functions and buckets as each kind of user."""
