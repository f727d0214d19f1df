"""A patch as it is handed to a person, and its folder, which outlives the command."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError, computed_field

from gandalf.change.secrets import MARKER, redact
from gandalf.change.secrets.marker import UNNUMBERED
from gandalf.errors import InputError, describe
from gandalf.records.proposals import Staleness
from gandalf.report.finding import Finding, Record
from gandalf.report.report import Verdict
from gandalf.translations import Language, Message
from gandalf_cli.fix.approval.approval_lock import ApprovalLock
from gandalf_cli.fix.verifying.suite import CommandRun
from gandalf_cli.fix.workspace.patch import decode
from gandalf_cli.fix.workspace.state import agent_folder
from gandalf_cli.storage import write_whole

_SHORT_ID = 8


class LocalStatus(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    REJECTED = "rejected"
    # The best of the attempts that were not green. It can be read, but not approved.
    RED = "red"


class PendingState(StrEnum):
    """Where a pending proposal stands."""

    WAITING = "waiting"
    APPROVED = "approved"
    FAILED = "failed"
    STALE = "stale"


class LocalProposal(Record):
    # From 2 on, `patch_hash` and `tree` are keyed, and `patch` has no `index` lines.
    format: Literal[1, 2] = 2
    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    status: LocalStatus
    project: str
    environment: str
    report_id: str | None
    title: str
    summary: str
    language: Language = Language.EN

    files: list[str]
    patch: str
    patch_hash: str
    tree: str
    marks: list[str]

    sandbox: str
    tests_before: list[CommandRun]
    tests: list[CommandRun]
    verdict: Verdict | None
    checks_only: bool
    remaining: list[Finding]
    introduced: list[Finding]
    attempts: int
    cost_usd: float | None

    # Whether the service has it too.
    posted: bool = False
    decided_by: str = ""
    reason: str = ""
    # It was decided here, and the service has yet to hear of that.
    untold: bool = False

    # What was last learnt of a pending one: who approved it in the back office, and what is in its way.
    approved_by: str = ""
    stale: Staleness | None = None
    obstacle: str = ""
    # The obstacle was met in applying it, and a look at the tree cannot tell whether it is gone.
    needs_retry: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def standing(self) -> PendingState | None:
        if self.status is not LocalStatus.PENDING:
            return None
        if self.approved_by:
            return PendingState.FAILED if self.obstacle else PendingState.APPROVED
        return PendingState.STALE if self.stale or self.obstacle else PendingState.WAITING

    @property
    def short_id(self) -> str:
        return self.id[:_SHORT_ID]


class ProposalFolder:
    """Those of one work tree."""

    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, agent_folder(root) / "proposals"

    def folder(self, proposal: LocalProposal) -> Path:
        return self._folder / proposal.id

    def add(self, proposal: LocalProposal, binding: ApprovalLock, texts: dict[str, str]) -> None:
        """`texts` are files for people to read."""
        for name, text in (texts | {"binding.json": binding.model_dump_json()}).items():
            write_whole(self.folder(proposal) / name, text.encode())
        self.save(proposal)

    def save(self, proposal: LocalProposal, **changes: object) -> LocalProposal:
        proposal = proposal.model_copy(update=changes)
        write_whole(self.folder(proposal) / "proposal.json", proposal.model_dump_json().encode())
        return proposal

    def binding(self, proposal: LocalProposal) -> ApprovalLock:
        return _read(ApprovalLock, self.folder(proposal) / "binding.json")

    def shown(self, proposal: LocalProposal) -> LocalProposal:
        """Where one of format 1 touches a secret, any of its digests could confirm a guess."""
        if proposal.format != 1:
            return proposal
        files = (path for path in proposal.files if (self._root / path).is_file())
        texts = (redact(decode((self._root / path).read_bytes()), path) for path in files)
        if not any(map(MARKER.search, [proposal.model_dump_json(), *texts])):
            return proposal
        patch = re.sub(r"(?m)^index .*\n", "", proposal.patch)
        text = proposal.model_copy(update={"patch": patch, "patch_hash": "", "tree": ""}).model_dump_json()
        return LocalProposal.model_validate_json(MARKER.sub(rf"[REDACTED:\g<kind>:{UNNUMBERED}]", text))

    def all(self) -> list[LocalProposal]:
        """The newest first."""
        return sorted((_read(LocalProposal, path) for path in self._paths()), key=lambda p: p.created_at, reverse=True)

    def find(self, start: str) -> LocalProposal:
        paths = [path for path in self._paths() if start and path.parent.name.startswith(start.lower())]
        if len(paths) != 1:
            problem = "more than one proposal starts with" if paths else "this work tree has no proposal"
            raise InputError(f"{problem} {start[:40]!r}: take an id from `gandalf fix list`")
        return _read(LocalProposal, paths[0])

    @contextmanager
    def deciding(self, proposal: LocalProposal) -> Iterator[LocalProposal]:
        """Gives it as it now stands. One decision is made at a time, so two patches never meet in the work tree."""
        with FileLock(self._folder / "decision.lock"):
            yield self.find(proposal.id)

    def _paths(self) -> list[Path]:
        return list(self._folder.glob("*/proposal.json"))


_Stored = TypeVar("_Stored", bound=BaseModel)


def _read(kind: type[_Stored], path: Path) -> _Stored:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            Message(
                "{path} is damaged ({cause}): delete its folder, and run `gandalf fix`",
                path=path,
                cause=describe(error),
            )
        ) from None
