"""Writing a fact down, at the statement that is to blame for it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gandalf.change.rehearsal import Fact, FactKind
from gandalf.translations import list_first
from gandalf_cli.rehearsal.migrations.history import SqlStatement

_MAX_NAMED = 6
_MAX_IN_TITLE, _MAX_ANSWER, _MAX_SQL_LINES = 120, 500, 20
_ONLY_DESCRIBES = r"comment|notify|create (?:unique )?index"


class Wording(NamedTuple):
    title: str
    explanation: str
    fix: str


def clip_at_space(text: str, most: int = _MAX_IN_TITLE) -> str:
    """Half a secret would not be recognised and masked."""
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + " …"


def list_names(names: Iterable[str]) -> str:
    return list_first(list(dict.fromkeys(names)), _MAX_NAMED)


def make_fact(
    kind: FactKind, at: SqlStatement, subject: str, wording: Wording, answer: object, sql: str, certain: bool
) -> Fact:
    said, rows = clip_at_space(str(answer), _MAX_ANSWER), sql.split("\n")
    rows = rows if len(rows) <= _MAX_SQL_LINES else [*rows[: _MAX_SQL_LINES - 1], "-- …"]
    place = {"path": at.path, "line": at.line, "end_line": at.end_line}
    texts = {**wording._asdict(), "answer": said, "reproduce": "\n".join(rows)}
    return Fact.model_validate({"kind": kind, "subject": subject, "certain": certain, **place, **texts})


class Blame:
    """Finds, among the statements that the deploy runs, the one that is about something."""

    def __init__(self, statements: Sequence[SqlStatement]) -> None:
        self.statements = [each for each in statements if not each.starts(_ONLY_DESCRIBES)] or list(statements)

    def last(self, test: Callable[[SqlStatement], object]) -> SqlStatement | None:
        return next(filter(test, reversed(self.statements)), None)

    def find(self, name: str, *openings: str) -> SqlStatement | None:
        """The last that names it right after the first of these openings that any has. A block may hold the opening."""
        for opening in openings:
            if found := self.last(lambda each, opening=opening: each.is_about(opening, name)):  # type: ignore[misc]
                return found
        return None

    def policy(self, name: str, table: str) -> SqlStatement | None:
        return self.last(lambda each: each.is_about("(?:create|alter) policy", name) and each.names(table))

    def function(self, names: Iterable[str]) -> SqlStatement | None:
        found = (self.find(name, "create (?:or replace )?function", "alter function") for name in names)
        return next(filter(None, found), None)

    def mention(self, *names: str) -> SqlStatement:
        """There is always an answer: SQL that is built at run time, or a grant on all tables, names nothing."""
        naming = (self.last(lambda each, name=name: each.names(name)) for name in names)  # type: ignore[misc]
        general = self.last(lambda each: each.starts("grant|revoke|do|select|call|alter default"))
        return next(filter(None, naming), None) or general or self.statements[0]
