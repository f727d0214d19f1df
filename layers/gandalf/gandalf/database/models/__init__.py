"""The tables and columns that an ORM's models expect the database to have."""
