"""From what PostgreSQL answered to what is newly true, and whether that is surely a fault."""
