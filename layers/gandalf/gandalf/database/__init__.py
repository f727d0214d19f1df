"""Databases, as their migrations and schema files build them."""
