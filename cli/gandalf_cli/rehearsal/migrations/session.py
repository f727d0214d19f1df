"""Running migrations statement by statement, in the transactions that their tool would use."""

import re
from collections.abc import Container, Iterable

from gandalf.database.supabase import has_default_grants
from gandalf.database.tools import MigrationTool
from gandalf.settings import Settings
from gandalf.translations import Message
from gandalf_cli.rehearsal.engine.connection import Connection, EngineError, Notice, SqlAnswer, attempt, execute
from gandalf_cli.rehearsal.migrations.history import FolderHistory, Migration, SqlStatement
from gandalf_cli.rehearsal.migrations.platform import SUPABASE_PATH, Gaps, set_default_grants, stand_in_for_supabase

# It cannot run inside a transaction, uses an enum's value that is not committed, or commits from inside a block.
NEEDS_OWN_TRANSACTION = ("25001", "55P04", "2D000")
_CONTROLS_TRANSACTION = re.compile(r"(?i)(?:begin|start\s+transaction|commit|end|rollback|abort|savepoint|release)\b")
_NEEDS_ITS_OBJECT = "drop|grant|revoke|comment|alter function"
_COPIES_OUTSIDE = re.compile(r"(?is)copy\b.*\b(?:from|to)\s+(?:stdin|program|')")


class MigrationError(Exception):
    def __init__(self, statement: SqlStatement, error: Notice) -> None:
        self.statement, self.error = statement, error


class MigrationSession:
    """`assumed_grants` stands where a project does not tell whether it has default grants."""

    def __init__(
        self,
        connection: Connection,
        history: FolderHistory,
        settings: Settings,
        gaps: Gaps | None = None,
        assumed_grants: bool = True,
    ) -> None:
        self.connection, self.history, self.gaps = connection, history, gaps or Gaps(history.is_supabase)
        self._settings, self._assumed_grants = settings, assumed_grants
        self._in_transaction = False
        self._granted = bool(history.base) and self._has_grants(history.base[-1], is_new=False)
        # Whether the transaction is the migration's own, and not the tool's.
        self.began_itself = False
        # For a message, should the engine break.
        self.running: SqlStatement | None = None

    def make_platform(self) -> None:
        self._granted = False
        if self.history.is_supabase:
            stand_in_for_supabase(self.connection)

    def open_file(self, migration: Migration, is_new: bool) -> None:
        """Drizzle runs all that is new in one transaction, and the others each file in its own."""
        if not (is_new and self.history.tool is MigrationTool.DRIZZLE and self._in_transaction):
            self.reset()
        if self.history.is_supabase and (granted := self._has_grants(migration, is_new)) != self._granted:
            set_default_grants(self.connection, granted)
            self._granted = granted

    def commit(self) -> Notice | None:
        """A deferred constraint may refuse."""
        error = self.connection.run("commit").error if self._in_transaction else None
        self._in_transaction = self.began_itself = False
        return error

    def reset(self) -> None:
        self.commit()
        self.running = None
        path = f"; set search_path = {SUPABASE_PATH}" if self.history.is_supabase else ""
        execute(self.connection, f"set session authorization postgres; reset role; reset all; discard temp{path}")

    def begin(self) -> None:
        if not self._in_transaction:
            execute(self.connection, "begin")
            self._in_transaction = True

    def run(self, statement: SqlStatement) -> SqlAnswer:
        """Inside a transaction, which goes on if it fails. What the engine lacks is made up for, or left out."""
        self.running = statement
        if (text := self.gaps.text_of(statement)) is None:
            return SqlAnswer()
        if _CONTROLS_TRANSACTION.match(text):
            return self._control(statement)
        self.begin()
        if _COPIES_OUTSIDE.match(text) and not re.search(r"(?i)\bto\s+stdout\b", text):
            self.gaps.leave_out(self.connection, statement)
            return SqlAnswer()
        while (answer := self._attempt(text)).error and self.gaps.assume(self.connection, answer.error, "role"):
            pass
        return self._unless_missing(statement, answer)

    def run_alone(self, statement: SqlStatement) -> SqlAnswer:
        """Outside any transaction."""
        self.commit()
        answer = self.connection.run(statement.text)
        self._in_transaction = answer.in_transaction
        return self._unless_missing(statement, answer)

    def run_shipped(self, migrations: Iterable[Migration], strictly: Container[str] = ()) -> None:
        """They have run in production, so only a missing object or a mistake in the SQL is held against them.

        Many have been run by hand, so an object that is there already, or gone already, is passed over too, except in
        the files that are run `strictly`.
        """
        for migration in migrations:
            self.commit()
            self.open_file(migration, is_new=False)
            if not self._run_at_once(migration):
                for statement in migration.statements:
                    self._run_leniently(statement, migration.path in strictly)
        self.reset()

    def run_again(self, migrations: Iterable[Migration]) -> None:
        """New ones, whose failures the first run has told of."""
        for migration in migrations:
            self.open_file(migration, is_new=True)
            for statement in migration.statements:
                self.run(statement)
        self.reset()

    def _unless_missing(self, statement: SqlStatement, answer: SqlAnswer) -> SqlAnswer:
        if not (answer.error and self.gaps.explains(answer.error)):
            return answer
        self.gaps.leave_out(self.connection, statement, answer.error)
        return SqlAnswer()

    def _run_at_once(self, migration: Migration) -> bool:
        """Twice as fast, and nearly every file allows it."""
        texts = [text for text in map(self.gaps.text_of, migration.statements) if text]
        if not texts or any(_CONTROLS_TRANSACTION.match(text) or _COPIES_OUTSIDE.match(text) for text in texts):
            return False
        self.running = migration.statements[0]
        return not self.connection.run("\n;".join(texts)).error

    def _run_leniently(self, statement: SqlStatement, is_strict: bool) -> None:
        error = self.run(statement).error
        if error and not is_strict and self._make_way(statement, error):
            error = self.run(statement).error
        if error and error.code in NEEDS_OWN_TRANSACTION:
            error = self.run_alone(statement).error
        if not error:
            return
        needs_real_rows = error.is_about_data and not error.position
        is_done = "already" in error.message or (
            statement.starts(_NEEDS_ITS_OBJECT) and "does not exist" in error.message
        )
        if not needs_real_rows and (is_strict or not is_done):
            raise MigrationError(statement, error)
        self.gaps.left_out.append(str(statement))

    def _make_way(self, statement: SqlStatement, error: Notice) -> bool:
        """As whoever ran it must have: a schema is made, or a function dropped that cannot be replaced."""
        replaced = re.match(r"(?i)create\s+or\s+replace\s+function\s+([^(]+)", statement.text)
        if error.code == "42P13" and replaced and error.message.startswith("cannot"):
            return not attempt(self.connection, f"drop function {replaced[1]}").error
        return self.gaps.assume(self.connection, error, "schema")

    def _attempt(self, text: str) -> SqlAnswer:
        """Sent by itself, so that an error's position counts from its start and no quote swallows what follows."""
        execute(self.connection, "savepoint migration")
        answer = self.connection.run(text)
        if not answer.in_transaction:
            raise EngineError(Message("PostgreSQL stopped answering"))
        execute(self.connection, ("rollback to migration; " if answer.error else "") + "release migration")
        return answer

    def _control(self, statement: SqlStatement) -> SqlAnswer:
        """The tool's own transaction is implicit, except Drizzle's, so a first `begin` draws no warning."""
        begins = statement.starts("begin|start")
        is_quiet = begins and not self.began_itself and self.history.tool is not MigrationTool.DRIZZLE
        if statement.starts("savepoint"):
            self.begin()
        answer = self.connection.run(statement.text)
        if answer.error and answer.in_transaction:
            answer = SqlAnswer(error=answer.error, in_transaction=self.connection.run("rollback").in_transaction)
        self._in_transaction = answer.in_transaction
        self.began_itself = answer.in_transaction and (begins or self.began_itself)
        return SqlAnswer(error=answer.error) if is_quiet else answer

    def _has_grants(self, migration: Migration, is_new: bool) -> bool:
        known = has_default_grants(migration.path, is_new, self.history.api_config, self._settings)
        return (self._assumed_grants or not is_new) if known is None else known
