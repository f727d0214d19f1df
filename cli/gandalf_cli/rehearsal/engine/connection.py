"""A session with PostgreSQL, and what it answers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from gandalf.errors import UnavailableError
from gandalf.translations import Message


class EngineError(UnavailableError):
    """The engine is missing, has broken or has passed a limit. Nothing is known of the database then."""


class OwnStatementError(Exception):
    """PostgreSQL refused one of the rehearsal's own statements."""


@dataclass(frozen=True)
class Notice:
    """An error or a warning. `position` counts the statement's characters from 1."""

    code: str
    message: str
    position: int = 0
    severity: str = "ERROR"
    detail: str = ""
    table: str = ""
    constraint: str = ""
    # The function in PostgreSQL's own source that raised it.
    routine: str = ""

    def __str__(self) -> str:
        return f"{self.severity}: {self.message} (SQLSTATE {self.code})"

    @property
    def is_about_data(self) -> bool:
        """Other rows or values might not have raised it. A migration's own `raise` may give any code."""
        return self.code[:2] in ("21", "22", "23", "44", "P0") or self.routine == "exec_stmt_raise"


@dataclass(frozen=True)
class SqlAnswer:
    """`rows` are those of the last query, as text. There is one of `tags` for each statement that ended well."""

    rows: list[list[Any]] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    error: Notice | None = None
    in_transaction: bool = False


class Connection(Protocol):
    def run(self, sql: str) -> SqlAnswer: ...


class Engine(Connection, Protocol):
    def snapshot(self) -> bytes: ...


def execute(connection: Connection, sql: str) -> SqlAnswer:
    """For the rehearsal's own statements, which are not expected to fail."""
    if (answer := connection.run(sql)).error:
        raise OwnStatementError(str(answer.error))
    return answer


def value(connection: Connection, sql: str) -> Any:
    """Of a query that always gives one row, so that an engine which has gone silent is not read as "none"."""
    if len(rows := execute(connection, sql).rows) != 1:
        raise EngineError(Message("PostgreSQL stopped answering"))
    return rows[0][0]


def records(connection: Connection, sql: str) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = json.loads(value(connection, f"select coalesce(json_agg(r), '[]') from ({sql}) r"))
    return found


def attempt(connection: Connection, sql: str) -> SqlAnswer:
    """Inside a transaction, which goes on if the statement fails."""
    answer = connection.run(f"savepoint attempt; {sql}\n; release attempt")
    if answer.error:
        execute(connection, "rollback to attempt; release attempt")
    return answer


@contextmanager
def undone(connection: Connection) -> Iterator[None]:
    """Inside a transaction, which keeps nothing of the block."""
    execute(connection, "savepoint undone")
    yield
    execute(connection, "rollback to undone; release undone")


def literal(text: str | None) -> str:
    return "null" if text is None else "'" + text.replace("'", "''") + "'"
