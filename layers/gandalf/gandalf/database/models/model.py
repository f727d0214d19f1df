"""A model of an ORM, and the table that stands behind it."""

from enum import StrEnum
from typing import NamedTuple

from gandalf.database.script import TextSpan


class Orm(StrEnum):
    PRISMA = "Prisma"
    DRIZZLE = "Drizzle"
    DJANGO = "Django"
    # SQLModel's and Flask's models too.
    SQLALCHEMY = "SQLAlchemy"


class OrmModel(NamedTuple):
    """Django's migrations go by the names of models and fields, which stand for `table` and `columns` there."""

    orm: Orm
    table: str
    span: TextSpan
    # Where each is declared, which may be in a base class.
    columns: dict[str, TextSpan]
    # Empty for the default one.
    schema: str = ""
