"""Running the change's own migrations on the filled database."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gandalf.change.rehearsal import Fact, FactKind
from gandalf.database.tools import MigrationTool, asks_for_transaction, refuses_transaction
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Catalog, read_catalog
from gandalf_cli.rehearsal.data.rows import Filling, fill, remove_rows, with_rows
from gandalf_cli.rehearsal.engine.connection import Notice, SqlAnswer, execute, literal, undone, value
from gandalf_cli.rehearsal.facts import failures
from gandalf_cli.rehearsal.facts.locks import LockWatch
from gandalf_cli.rehearsal.facts.writing import Wording, clip_at_space, make_fact
from gandalf_cli.rehearsal.migrations.history import MAKES, Migration, SqlStatement
from gandalf_cli.rehearsal.migrations.session import NEEDS_OWN_TRANSACTION, MigrationError, MigrationSession

# What a tool or psql fills in before PostgreSQL sees it.
_PLACEHOLDER = r"""\$\{|\{\{|\{%|(?<![:\w\]]):['"]?[A-Za-z_]"""
# A transaction within a transaction, a name that is cut, and what a `cascade` takes along.
_WORTH_TELLING = r"transaction in progress|will be truncated|(?:drop|truncate) cascades to"
_MAX_EARLIER_LINES = 6


class DeployRun:
    """`is_made_elsewhere` says whether the project evidently has a table of that name which no migration makes."""

    def __init__(
        self, session: MigrationSession, shipped: Catalog, filling: Filling, is_made_elsewhere: Callable[[str], bool]
    ) -> None:
        self._session, self._connection, self._history = session, session.connection, session.history
        self._shipped, self._filling, self._is_made_elsewhere = shipped, filling, is_made_elsewhere
        self.watch = LockWatch(session.connection, shipped)
        self.facts: list[Fact] = []
        self.ran: list[SqlStatement] = []
        # The files that ran whole, on tables that had rows.
        self.applied: list[str] = []
        self.left_out: list[SqlStatement] = []
        self.failure: MigrationError | None = None
        # As it was when the rows were last invented.
        self._filled = shipped

    def run(self, migrations: Sequence[Migration]) -> None:
        """It goes on past a failure, which somebody may dismiss, so that what comes after it is probed too."""
        unfilled, gaps = [name for name, inserts in self._filling.inserts.items() if not inserts], self._session.gaps
        for migration in migrations:
            self._session.open_file(migration, is_new=True)
            for statement in migration.statements:
                count = len(gaps.left_out)
                self._run(statement, migration)
                self.ran.append(statement)
                self.left_out += [statement] * (len(gaps.left_out) > count)
            is_over = self._history.tool is not MigrationTool.DRIZZLE or migration is migrations[-1]
            if is_over and (error := self._session.commit()):
                self._doubt(self.ran[-1], error, failures.ON_VALUES)
                self.left_out += migration.statements
            had_rows = not any(each.names(name) for name in unfilled for each in migration.statements)
            is_whole = not self.failure and all(each.path != migration.path for each in self.left_out)
            self.applied += [migration.path] * (had_rows and is_whole)
        self._session.reset()

    def remove_rows(self, catalog: Catalog) -> None:
        """An invented row may hold nothing to tell it by, so a table that no migration has added to is emptied."""
        adding = [each for each in self.ran if each.starts("insert|merge|with|do|select|call")]
        untouched = (each.oid for each in catalog.tables if not any(added.names(each.name) for added in adding))
        with self._with_all_rights():
            remove_rows(self._connection, catalog, set(untouched).intersection(self._filling.only_invented))

    def _run(self, statement: SqlStatement, migration: Migration) -> None:
        answer = self._watched(statement, self._session.run)
        if not (error := answer.error):
            self._tell_notices(statement, answer)
        elif error.code in NEEDS_OWN_TRANSACTION:
            self._run_alone(statement, error, self._leaves_transaction(error, migration))
        elif error.is_about_data and not error.position:
            self._run_without_rows(statement, error)
        elif self._cannot_tell(statement, error):
            self._session.gaps.leave_out(self._connection, statement)
        else:
            self._fail(statement, error, failures.ALWAYS)

    def _watched(self, statement: SqlStatement, run: Callable[[SqlStatement], SqlAnswer]) -> SqlAnswer:
        is_plain_insert = statement.starts("insert") and "select" not in statement.words
        if is_plain_insert or statement.starts("begin|start|commit|end|rollback|abort|set|reset"):
            return run(statement)
        self._session.begin()
        self.watch.start()
        if not (answer := run(statement)).error:
            self.watch.finish(statement)
        return answer

    def _run_alone(self, statement: SqlStatement, refusal: Notice, is_allowed: bool | None) -> None:
        if is_allowed is False:
            self._stop(statement, refusal, failures.IN_TRANSACTION)
        elif is_allowed is None:
            self._tell(statement, refusal, failures.IN_OLD_TOOL, certain=False)
        if (error := self._watched(statement, self._session.run_alone).error) and error.is_about_data:
            self._doubt(statement, error, failures.ON_VALUES)
        elif error:
            self._fail(statement, error, failures.ALWAYS)

    def _leaves_transaction(self, error: Notice, migration: Migration) -> bool | None:
        """Whether the tool would run the statement outside its transaction. Nothing if that depends on its version."""
        tool = self._history.tool
        if self._session.began_itself:
            return False
        if tool is MigrationTool.DRIZZLE:
            return any(each.starts("commit|end") for each in self.ran)
        if tool is MigrationTool.SQL:
            is_one_query = migration.path.endswith(".up.sql") and len(migration.statements) > 1  # golang-migrate
            return refuses_transaction(migration.text) or not (is_one_query or asks_for_transaction(migration.text))
        if len(migration.statements) == 1:
            return True
        return self._history.leaves_transaction if tool is MigrationTool.PRISMA or error.code == "25001" else False

    def _cannot_tell(self, statement: SqlStatement, error: Notice) -> bool:
        if error.code == "42601":
            near = statement.text[max(error.position - 2, 0) : error.position + 2]
            return self._history.tool is MigrationTool.SQL and bool(re.search(_PLACEHOLDER, near))
        if not (missing := re.fullmatch(r'relation "(?:\w+\.)?([^"]+)" does not exist', error.message)):
            return False
        statements = (each for migration in self._history.head for each in migration.statements)
        is_made = any(each.is_about(f"{MAKES}|rename to", missing[1]) for each in statements)
        return not is_made and self._is_made_elsewhere(missing[1])

    def _run_without_rows(self, statement: SqlStatement, error: Notice) -> None:
        """If it passes without them, the deploy goes on with new ones."""
        catalog = read_catalog(self._connection, self._history.is_supabase)
        with undone(self._connection):
            self.remove_rows(catalog)
            still = self._session.run(statement).error
        table = next((each for each in catalog.tables if each.name == error.table), None)
        if still and failures.needs_real_rows(statement, still, self._shipped):
            self._doubt(statement, still, failures.ON_REAL_ROWS)
        elif still:
            self._fail(statement, still, failures.ALWAYS)
        else:
            if table and failures.fails_on_any_row(statement, error, table, self._filled, self.ran):
                self._stop(statement, error, failures.ON_ANY_ROW)
            else:
                self._tell(statement, error, failures.ON_VALUES, certain=False)
            self.remove_rows(catalog)
            self._watched(statement, self._session.run)
            with self._with_all_rights():
                self._filled = read_catalog(self._connection, self._history.is_supabase)
                fill(self._connection, self._filled, self._history.is_supabase)

    @contextmanager
    def _with_all_rights(self) -> Iterator[None]:
        role = value(self._connection, "select current_setting('role')")
        execute(self._connection, "reset role")
        yield
        execute(self._connection, f"select set_config('role', {literal(role)}, false)")

    def _stop(self, statement: SqlStatement, error: Notice, why: tuple[str, str]) -> None:
        self._tell(statement, error, why, certain=True)
        self.failure = self.failure or MigrationError(statement, error)

    def _fail(self, statement: SqlStatement, error: Notice, why: tuple[str, str]) -> None:
        """Only the first is told, since the rest may follow from it. What a squash repeats is there already."""
        if not (self.failure or self._history.is_squashed):
            self._stop(statement, error, why)
        self._session.gaps.leave_out(self._connection, statement)

    def _doubt(self, statement: SqlStatement, error: Notice, why: tuple[str, str]) -> None:
        self._tell(statement, error, why, certain=False)
        self._session.gaps.left_out.append(str(statement))

    def _tell(self, statement: SqlStatement, error: Notice, why: tuple[str, str], certain: bool) -> None:
        """Its SQL runs on a database that has had the shipped migrations."""
        named = (name for name in self._filling.inserts if statement.names(name))
        table = error.table if error.table in self._filling.inserts else next(named, "")
        rows = self._filling.inserts.get(table, []) if why in (failures.ON_ANY_ROW, failures.ON_VALUES) else []
        earlier = [each.text for each in self.ran if not each.starts("begin|start|commit|end")]
        if sum(each.count("\n") + 1 for each in earlier) > _MAX_EARLIER_LINES:
            earlier = [f"-- … the new migrations, up to {statement} …\n"]
        sql = with_rows(rows, [*earlier, statement.excerpt(error.position)]).replace("…\n;", "…")
        self.facts.append(failures.tell_failure(statement, error, why, certain, sql))

    def _tell_notices(self, statement: SqlStatement, answer: SqlAnswer) -> None:
        if notice := next((each for each in answer.notices if re.search(_WORTH_TELLING, each.message)), None):
            wording = Wording(
                Message("PostgreSQL warns: {warning}", warning=clip_at_space(notice.message)),
                Message("The statement succeeds, but does something other than it says, or more."),
                Message("See whether that is meant."),
            )
            said = "; ".join(filter(None, [str(notice), *notice.detail.split("\n")]))
            self.facts.append(make_fact(FactKind.SCHEMA_ADVICE, statement, "", wording, said, statement.text, False))
