"""Running the change's own migrations on the filled database, and telling what a failure depends on."""

import re
from collections.abc import Callable, Container, Sequence

from gandalf.change.rehearsal import Fact, FactKind
from gandalf.database.tools import Tool
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Catalog, read_catalog
from gandalf_cli.rehearsal.data.rows import fill, remove_rows
from gandalf_cli.rehearsal.engine.connection import Answer, Notice, execute, literal, undone, value
from gandalf_cli.rehearsal.facts.locks import LockWatch
from gandalf_cli.rehearsal.facts.writing import Wording, make_fact
from gandalf_cli.rehearsal.migrations.history import Migration, Statement
from gandalf_cli.rehearsal.migrations.session import NEEDS_OWN_TRANSACTION, MigrationError, Session

_NOT_NULL, _FOREIGN_KEY, _UNIQUE, _CHECK = "23502", "23503", "23505", "23514"
# goose, dbmate and sql-migrate wrap a file in a transaction, unless it says otherwise.
_WRAPS = r"(?i)-- ?(?:\+goose up|migrate:up|\+migrate up)"
_UNWRAPS = r"(?i)no ?transaction|transaction:false"
# What a tool or psql fills in before PostgreSQL sees it.
_PLACEHOLDER = r"""\$\{|\{\{|\{%|(?<![:\w\]]):['"]?[A-Za-z_]"""
# Those that are about a transaction within a transaction, a name that is cut, or what a `cascade` takes along.
_WORTH_TELLING = r"transaction in progress|will be truncated|(?:drop|truncate) cascades to"


class Deploy:
    """`is_made_elsewhere` says whether the project evidently has a table of that name which no migration makes."""

    def __init__(self, session: Session, shipped: Catalog, is_made_elsewhere: Callable[[str], bool]) -> None:
        self._session, self._connection, self._history = session, session.connection, session.history
        self._shipped, self._is_made_elsewhere = shipped, is_made_elsewhere
        self.watch = LockWatch(session.connection, shipped)
        self.facts: list[Fact] = []
        self.ran: list[Statement] = []
        self.applied: list[str] = []
        self.failed_at: Statement | None = None
        self.error = Notice("", "")

    @staticmethod
    def fail_anew(failure: MigrationError, edit: Statement, changed: Container[str]) -> Fact:
        """Production may be fine, and no new database can be built. A later file that fails points to the `edit`."""
        statement, error = failure.statement, failure.error
        wording = Wording(
            Message("The migrations fail on a new database: {error}", error=error.message[:120]),
            Message("Run from the start and in order, they stop at {place}.", place=str(statement)),
            Message("Correct the statement. `gandalf rehearse` runs it again."),
        )
        at, sql = statement if statement.path in changed else edit, statement.excerpt(error.position)
        return make_fact(FactKind.MIGRATION_FAILS, at, "", wording, error, sql, certain=at is statement)

    def run(self, migrations: Sequence[Migration]) -> None:
        """It stops where the deploy would. It raises `MigrationError` where the rehearsal cannot tell."""
        for migration in migrations:
            self._session.open_file(migration, is_new=True)
            left_out = len(self._session.gaps.left_out)
            for statement in migration.statements:
                if not self._run(statement, migration):
                    self.failed_at = statement
                    return
                self.ran.append(statement)
            is_over = self._history.tool is not Tool.DRIZZLE or migration is migrations[-1]
            if is_over and (error := self._session.commit()):
                self._fail(self.ran[-1], error, _ON_VALUES, certain=False)
                self.failed_at = self.ran[-1]
                return
            self.applied += [migration.path] * (len(self._session.gaps.left_out) == left_out)
        self._session.reset()
        self._session.running = None

    def _run(self, statement: Statement, migration: Migration) -> bool:
        """Returns whether the deploy goes on."""
        answer = self._watched(statement, self._session.run)
        if answer.error and answer.error.code in NEEDS_OWN_TRANSACTION:
            if (leaves := self._leaves_transaction(answer.error, migration)) is not True:
                self._fail(statement, answer.error, _in_transaction(leaves is False), certain=leaves is False)
            if leaves is False:
                return False
            answer = self._watched(statement, self._session.run_alone)
            if answer.error and answer.error.is_about_data:
                return self._doubt(statement, answer.error, _ON_VALUES)
        if not (error := answer.error):
            self._tell_notices(statement, answer)
            return True
        if error.is_about_data and not error.position:
            return self._judge_rows(statement, error)
        if self._cannot_tell(statement, error):
            raise MigrationError(statement, error)
        self._fail(statement, error, _ALWAYS, certain=True)
        return False

    def _watched(self, statement: Statement, run: Callable[[Statement], Answer]) -> Answer:
        if statement.starts("begin|start|commit|end|rollback|abort|set|reset"):
            return run(statement)
        self._session.begin()
        self.watch.start()
        if not (answer := run(statement)).error:
            self.watch.finish(statement)
        return answer

    def _leaves_transaction(self, error: Notice, migration: Migration) -> bool | None:
        """Whether the tool would run the statement outside its transaction. Nothing if that depends on its version."""
        tool = self._history.tool
        if self._session.began_itself:
            return False
        if tool is Tool.DRIZZLE:
            return any(each.starts("commit|end") for each in self.ran)
        if tool is Tool.SQL:
            return not re.search(_WRAPS, migration.text) or bool(re.search(_UNWRAPS, migration.text))
        if len(migration.statements) == 1:
            return True
        return self._history.leaves_transaction if tool is Tool.PRISMA or error.code == "25001" else False

    def _cannot_tell(self, statement: Statement, error: Notice) -> bool:
        if error.code == "42601":
            near = statement.text[max(error.position - 2, 0) : error.position + 2]
            return self._history.tool is Tool.SQL and bool(re.search(_PLACEHOLDER, near))
        missing = re.fullmatch(r'relation "(?:\w+\.)?([^"]+)" does not exist', error.message)
        earlier = (each for migration in self._history.head for each in migration.statements)
        is_made = missing and any(
            each.is_about("create \\w*+ ?(?:table|view)|rename to", missing[1]) for each in earlier
        )
        return bool(missing and not is_made and self._is_made_elsewhere(missing[1]))

    def _judge_rows(self, statement: Statement, error: Notice) -> bool:
        """Tries it again without the invented rows."""
        role = value(self._connection, "select current_setting('role')")
        resume = f"select set_config('role', {literal(role)}, false)"
        with undone(self._connection):
            catalog = read_catalog(self._connection, self._history.is_supabase)
            execute(self._connection, "reset role")
            remove_rows(self._connection, catalog.relations.values())
            execute(self._connection, resume)
            without_rows = self._session.run(statement).error
        if without_rows and self._needs_real_rows(statement, without_rows):
            return self._doubt(statement, without_rows, _ON_REAL_ROWS)
        if without_rows or self._fails_on_any_row(statement, error, catalog):
            self._fail(statement, without_rows or error, _ALWAYS if without_rows else _ON_ANY_ROW, certain=True)
            return False
        self._fail(statement, error, _ON_VALUES, certain=False)
        execute(self._connection, "reset role")
        remove_rows(self._connection, catalog.relations.values())
        self._watched(statement, self._session.run)
        fill(self._connection, read_catalog(self._connection, self._history.is_supabase), self._history.is_supabase)
        execute(self._connection, resume)
        return True

    def _needs_real_rows(self, statement: Statement, error: Notice) -> bool:
        shipped = [each.name for each in self._shipped.relations.values()]
        if error.code == _FOREIGN_KEY:
            return any(f'table "{name}"' in error.detail for name in [*shipped, "buckets"])
        reads = r"\b(?:from|join|update)\b"
        return error.code != _UNIQUE and bool(re.search(reads, statement.code)) and any(map(statement.names, shipped))

    def _fails_on_any_row(self, statement: Statement, error: Notice, catalog: Catalog) -> bool:
        """Whether the columns at fault hold nothing that was invented."""
        table = next((each for each in catalog.tables if each.name == error.table), None)
        if not table or error.code not in (_NOT_NULL, _UNIQUE, _CHECK):
            return False
        named = re.search(r'column "([^"]+)"', error.message) or re.match(r"Key \((.+?)\)=", error.detail)
        if statement.starts("insert|update"):
            column = re.escape(named[1].lower()) if named and error.code == _NOT_NULL else None
            is_left_out = column and re.match(r"insert into [\w.]+ ?\(", statement.code) and not statement.names(column)
            return bool(is_left_out or (column and re.search(rf"\b{column} ?= ?null\b", statement.code)))
        if not (before := self._shipped.same_as(table)) or before.oid != table.oid:
            return False
        newest = max((each.number for each in before.columns), default=0)
        old = {each.name for each in table.columns if each.number <= newest}
        old = {name for name in old if not statement.is_about("add(?: column)?", name)}
        columns = named[1].replace('"', "").split(", ") if named else [c for c in old if statement.names(c)]
        writes = (each for each in self.ran if re.search(r"\b(?:update|perform|call|select)\b", each.code))
        is_filled = any(not each.starts("create|alter|grant|comment") for each in writes if each.names(table.name))
        is_computed = (
            re.search(r"\bgenerated\b|\busing\b(?! btree)|\(\)|\(.*\(", statement.code) and error.code != _NOT_NULL
        )
        is_added = statement.starts("alter table") and all(statement.is_about("add(?: column)?", c) for c in columns)
        return old.isdisjoint(columns) and not is_computed and (not is_filled or bool(columns and is_added))

    def _doubt(self, statement: Statement, error: Notice, wording: Wording) -> bool:
        self._fail(statement, error, wording, certain=False)
        self._session.gaps.left_out.append(str(statement))
        return True

    def _fail(self, statement: Statement, error: Notice, wording: Wording, certain: bool) -> None:
        self.error = error
        title = Message("{title}: {error}", title=wording.title, error=error.message[:120])
        sql, wording = statement.excerpt(error.position), wording._replace(title=title)
        self.facts.append(make_fact(FactKind.MIGRATION_FAILS, statement, error.table, wording, error, sql, certain))

    def _tell_notices(self, statement: Statement, answer: Answer) -> None:
        for notice in [each for each in answer.notices if re.search(_WORTH_TELLING, each.message)][:1]:
            wording = Wording(
                Message("PostgreSQL warns: {warning}", warning=notice.message[:120]),
                Message("The statement succeeds, but does something other than it says, or more."),
                Message("See whether that is meant."),
            )
            said = "; ".join(filter(None, [str(notice), *notice.detail.split("\n")]))
            self.facts.append(make_fact(FactKind.SCHEMA_ADVICE, statement, "", wording, said, statement.text, False))


_FAILS, _MAY_FAIL = Message("The migration fails"), Message("The migration may fail")
_ALWAYS = Wording(
    _FAILS,
    Message(
        "PostgreSQL refuses this statement after the earlier migrations, even with no rows. Nothing after it runs."
    ),
    Message("Correct the statement. `gandalf rehearse` runs it again."),
)
_ON_ANY_ROW = Wording(
    _FAILS,
    Message("It passes on an empty database, and fails once the table has rows, whatever they hold."),
    Message("Give the existing rows a valid value first, with a default or an `update`."),
)
_ON_VALUES = Wording(
    _MAY_FAIL,
    Message("It passes on an empty database, and fails on the rows that were invented. Production's may differ."),
    Message("Look for such rows in production, and have the migration mend them first."),
)
_ON_REAL_ROWS = Wording(
    _MAY_FAIL,
    Message("It needs rows that no migration makes, so it fails on a new database. Production may have them."),
    Message("Make it do nothing where those rows are missing."),
)


def _in_transaction(certain: bool) -> Wording:
    return Wording(
        _FAILS if certain else _MAY_FAIL,
        Message("It runs inside a transaction, its own or its tool's, where PostgreSQL does not allow it."),
        Message("Move it to a migration of its own. With Drizzle, which wraps a whole deploy, ship it later."),
    )
