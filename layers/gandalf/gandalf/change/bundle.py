"""The bundle: everything that an audit may read about a change."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from operator import not_
from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from pydantic_core import to_json

from gandalf.change.hiding import Hiding
from gandalf.change.rehearsal import Rehearsal
from gandalf.change.scanners import ScannerRun
from gandalf.change.variables import VariableLookup
from gandalf.errors import InputError, describe
from gandalf.settings import Name
from gandalf.translations import Message

DEFAULT_ENVIRONMENT = "production"
# Of a range. Enough for any open report's commit to be among them.
MAX_COMMITS = 5000
EMPTY_DIFF = "the diff is empty, which is also what a failed `git diff` gives"
Revision = Annotated[str, StringConstraints(pattern=r"^[^\s\x00-\x1f]{1,200}$")]

# Which commit holds a change, and where it is bound, has no bearing on what is wrong with it.
_LABELS = {"environment", "base", "head", "commits", "subject", "notes", "experiment", "own_settings", "max_cost_usd"}
_LABELS |= {"former_fingerprints", "purpose", "live"}
# Nor has what the author says of it: rewording a commit must not buy another verdict.
_LABELS |= {"messages", "description"}


class Purpose(StrEnum):
    DEPLOY = "deploy"
    # A deploy that goes ahead whatever the verdict.
    ADVISORY = "advisory"
    # No deploy waits for it.
    AUDIT = "audit"
    # Of a tree as it stands, whose files are all shown as added. It stops nothing.
    SCAN = "scan"


class LiveCommit(BaseModel):
    """What tells which findings of a scan are live."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    commit: Revision
    changed: list[str] = Field([], description="The scanned files that it lacks, or has otherwise.")
    fingerprints: list[str] = Field([], description="What the checks find in it, unless it is the scanned commit.")


class PastSecret(BaseModel):
    """A secret that a commit of the range brought in, and that the diff does not show."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    commit: Revision
    # Compiled, so that Python matches it: pydantic's own engine takes 30 ms to unroll this count, at every start.
    path: Annotated[str, StringConstraints(pattern=re.compile(r"^[^\x00]{1,4096}$"))]
    line: int = Field(ge=1)
    kind: Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]{1,40}$")]
    evidence: str = Field(description="Its line, redacted.")


class CommitMessage(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    text: str
    paths: list[str] = Field([], description="The files of the change that its commit touches.")


class Bundle(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, serialize_by_alias=True, validate_by_name=True, defer_build=True
    )

    version: Literal[1] = Field(1, alias="schema")
    project: Name = "default"
    environment: Name = DEFAULT_ENVIRONMENT
    base: Revision | None = None
    head: Revision | None = None
    commits: list[Revision] = Field([], description="The commits that the head has and the base lacks.")
    subject: str = Field("", description="The head's commit subject, or a manual audit's title.")

    diff: str = Field(description="A unified diff from the base to the head.")
    files: dict[str, str] = Field(
        {}, description="Whole files at the head, by path: the changed ones, their imports and importers, migrations."
    )
    paths: list[str] | None = Field(None, description="Every tracked path at the head. Null for a bare diff.")
    settings: str | None = Field(None, description="`.gandalf.toml` from the base. Null means the last known one.")
    specs: dict[str, str] = Field({}, description="The changed modules' specs and docs from the base, by path.")
    context: str = Field("", description="What the author of a manual audit says about it.")
    # These are left out of the JSON when they are empty.
    messages: list[CommitMessage] = Field([], exclude_if=not_, description="Those of the commits, the oldest first.")
    description: str = Field("", exclude_if=not_, description="The pull request's title and description.")
    instructions: dict[str, str] = Field(
        {}, exclude_if=not_, description="`AGENTS.md`, `CLAUDE.md` and `REVIEW.md` from the base, by path."
    )
    hiding: Hiding = Field(
        Hiding(), exclude_if=not_, description="What is kept from the model, besides what `settings` name."
    )
    past_secrets: list[PastSecret] = Field(
        [], exclude_if=not_, description="Secrets that the commits added and took out again."
    )
    rehearsals: list[Rehearsal] = Field(
        [], exclude_if=not_, description="One for each folder of migrations that the change touches, if asked for."
    )
    scanners: list[ScannerRun] = Field(
        [], exclude_if=not_, description="One for each declared scanner that reads a changed file, and each SARIF run."
    )
    variables: VariableLookup | None = Field(
        None, exclude_if=not_, description="Whether the environment has the variables that the change newly requires."
    )

    build_passed: bool = False
    checks_only: bool = False
    purpose: Purpose = Field(Purpose.DEPLOY, description="Only a `deploy` that does not pass is told of as stopped.")
    live: LiveCommit | None = Field(None, exclude_if=not_, description="For a scan, if a deploy is on record.")
    experiment: bool = Field(
        False, description="It is not on its way to a deploy: it opens, closes and teaches nothing."
    )
    own_settings: bool = Field(False, description="`settings` are for this audit alone, and are not the project's.")
    max_cost_usd: float | None = Field(
        None, ge=0, exclude_if=lambda cap: cap is None, description="Lowers the setting, for this audit alone."
    )
    former_fingerprints: dict[str, str] = Field(
        {}, description="By a finding's fingerprint, the one that it is on record under since an earlier release."
    )
    notes: list[str] = Field([], description="What the client wants the report to say about the change.")

    @classmethod
    def parse(cls, values: object) -> "Bundle":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(Message("the bundle is not valid: {problem}", problem=describe(error))) from None

    @property
    def is_scan(self) -> bool:
        return self.purpose is Purpose.SCAN

    def content_digest(self) -> str:
        """`to_json` gives bytes. As a string, the JSON would take four bytes a character if it held one emoji."""
        return hashlib.sha256(to_json(self, exclude=_LABELS)).hexdigest()

    def change_digest(self) -> str:
        """Names the exact change, for a pass given by hand. Redaction has put the diff in its one form."""
        past = "".join(f"\0{each.path}\0{each.evidence}" for each in self.past_secrets)
        return hashlib.sha256((self.diff + past).encode()).hexdigest()


class Tree(Protocol):
    """A repository at one revision, as far as a bundle's maker needs it."""

    @property
    def paths(self) -> Sequence[str]:
        """Every tracked path."""

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """The text of those paths that are regular files. One call for many is much faster than many calls."""

    def containing(self, words: Iterable[str], suffixes: Iterable[str]) -> list[str]:
        """The paths with one of these endings whose text holds one of these words, case and all."""
