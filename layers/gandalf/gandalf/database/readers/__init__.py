"""Reading SQL, Prisma, Django and Alembic as the operations that they perform."""
