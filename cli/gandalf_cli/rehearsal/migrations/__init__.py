"""A project's migrations, and running them as their tool would."""
