"""Checks on migrations, against the schema that the earlier ones leave."""
