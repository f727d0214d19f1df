"""What the database holds: its catalog, and the rows that are invented for it."""
