"""What PostgreSQL answered when the change's migrations were run on it. The client asks, and the bundle carries it.

It holds no time and no random value, so that one change gives one bundle.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict, Field


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ApiUser(StrEnum):
    # Whoever has the public key, and is not signed in.
    ANON = "anon"
    # A signed-in user who has nothing to do with the row.
    STRANGER = "stranger"
    OWNER = "owner"


class Action(StrEnum):
    READ = "read"
    INSERT = "insert"
    UPDATE = "update"
    DELETE = "delete"
    CALL = "call"


class FactKind(StrEnum):
    """Each is the name of the check that reports it."""

    MIGRATION_FAILS = "migration_fails"
    QUERY_FAILS = "query_fails"
    OWNER_REFUSED = "owner_refused"
    STRANGER_WRITES = "stranger_writes"
    STRANGER_READS = "stranger_reads"
    FORGED_INSERT = "forged_insert"
    SELF_PROMOTION = "self_promotion"
    OPEN_FUNCTION = "open_function"
    TABLE_REWRITE = "table_rewrite"
    BLOCKING_LOCK = "blocking_lock"
    SCHEMA_ADVICE = "schema_advice"


class Fact(_Part):
    """Something that is true after the change and was not before, at the statement that made it so."""

    kind: FactKind
    path: str
    line: int = Field(ge=1)
    end_line: int = Field(ge=1)
    subject: str = Field("", description="The table, view, function or bucket.")
    title: str
    explanation: str
    fix: str
    answer: str = Field(description="PostgreSQL's own words.")
    reproduce: str = Field(description="SQL that gets that answer.")
    certain: bool = Field(description="False if it may be meant, or depends on invented rows or on default grants.")


class AccessChange(_Part):
    """What someone can do to another user's row, or with a function, and could not before."""

    subject: str
    actor: ApiUser
    actions: list[Action]
    path: str = Field(description="The migration that opens it.")


class Lock(_Part):
    """The strongest lock that a migration takes on a table that has shipped, if it blocks writes."""

    path: str
    table: str
    mode: str = Field(description="As SQL spells it, such as `ACCESS EXCLUSIVE`.")
    rewrites: bool = False
    scans: bool = False
    has_timeout: bool = Field(False, description="Whether `lock_timeout` was set by then.")


class RehearsalOutcome(StrEnum):
    REHEARSED = "rehearsed"
    # The project's history cannot be run here. The other checks stand.
    NOT_REHEARSED = "not_rehearsed"
    # The engine is missing, broke or ran out of time or memory, so the audit cannot pass.
    FAILED = "failed"


class Rehearsal(_Part):
    """Of one folder of migrations. Its sentences are in English, for `Translator.retell`."""

    folder: str
    tool: str = ""
    engine: str = Field("", description="Such as `PostgreSQL 19.0`.")
    outcome: RehearsalOutcome
    reason: str = Field("", description="Why it was not rehearsed, or failed.")
    shipped: int = Field(0, description="How many of the base's migrations were run first.")
    applied: list[str] = Field([], description="The change's migrations that ran to their end, with nothing left out.")
    never_ran: list[str] = Field([], description="Shipped migrations that the change edits, and that failed before.")
    closed: list[str] = Field([], description="Changed tables and views in which no stranger got past the policies.")
    facts: list[Fact] = []
    access: list[AccessChange] = []
    locks: list[Lock] = []
    unknown: list[str] = Field([], description="What it could not tell.")

    @property
    def has_failed_migration(self) -> bool:
        """Whether a real deploy would surely stop at one. The rehearsal itself goes on past it."""
        return any(each.certain and each.kind is FactKind.MIGRATION_FAILS for each in self.facts)

    def holds(self, path: str) -> bool:
        return self.folder in ("", ".") or path.startswith(f"{self.folder}/")

    def rewrite(self, rewrite: Callable[[str], str]) -> Self:
        """All its prose and SQL, which may quote the migrations."""
        texts = ("title", "explanation", "fix", "answer", "reproduce")
        facts = [each.model_copy(update={name: rewrite(getattr(each, name)) for name in texts}) for each in self.facts]
        unknown = list(map(rewrite, self.unknown))
        return self.model_copy(update={"reason": rewrite(self.reason), "facts": facts, "unknown": unknown})
