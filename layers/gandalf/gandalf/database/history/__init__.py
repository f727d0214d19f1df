"""The order of a database's migrations, and where a change puts its new ones."""
