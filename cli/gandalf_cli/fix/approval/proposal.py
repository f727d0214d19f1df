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
from gandalf_cli.terminal import ENGLISH

_SHORT_ID = 8


class LocalStatus(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    REJECTED = "rejected"
    # The best of the attempts that were not green. It can be read, but not approved.
    RED = "red"


class PendingState(StrEnum):
    """The state of a pending proposal, which its JSON calls `standing`."""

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
    # The risk flags. With any, `--yes` does not approve it.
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
    # It was decided here, and the service does not know that yet.
    untold: bool = False

    # For a pending one, as last checked: who approved it in the back office, and why it cannot be applied.
    approved_by: str = ""
    stale: Staleness | None = None
    obstacle: str = ""
    # Applying it failed, for a reason that only another try can show to be gone.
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
    def why_not_applied(self) -> str:
        if self.stale and not (self.obstacle and self.stale is Staleness.AGENT_GONE):
            return ENGLISH(f"proposal.stale.{self.stale}")
        return self.obstacle

    @property
    def short_id(self) -> str:
        return self.id[:_SHORT_ID]


class ProposalFolder:
    """The proposals of one work tree, on disk."""

    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, agent_folder(root) / "proposals"

    def folder(self, proposal: LocalProposal) -> Path:
        return self._folder / proposal.id

    def add(self, proposal: LocalProposal, lock: ApprovalLock, texts: dict[str, str]) -> None:
        """`texts` are files for people to read."""
        for name, text in (texts | {"binding.json": lock.model_dump_json()}).items():
            write_whole(self.folder(proposal) / name, text.encode())
        self.save(proposal)

    def save(self, proposal: LocalProposal, **changes: object) -> LocalProposal:
        proposal = proposal.model_copy(update=changes)
        write_whole(self.folder(proposal) / "proposal.json", proposal.model_dump_json().encode())
        return proposal

    def approval_lock(self, proposal: LocalProposal) -> ApprovalLock:
        return _read(ApprovalLock, self.folder(proposal) / "binding.json")

    def masked(self, proposal: LocalProposal) -> LocalProposal:
        """Safe to show. Where one of format 1 touches a secret, any of its digests could confirm a guess."""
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
    def locked(self, proposal: LocalProposal) -> Iterator[LocalProposal]:
        """Reads it again, under a lock: one decision is made at a time, so two patches never meet in the work tree."""
        with FileLock(self._folder / "decision.lock"):
            yield self.find(proposal.id)

    def _paths(self) -> list[Path]:
        return list(self._folder.glob("*/proposal.json"))


_Stored = TypeVar("_Stored", bound=BaseModel)


def _read(kind: type[_Stored], path: Path) -> _Stored:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        cause = describe(error)
        raise InputError(
            Message("{path} is damaged ({cause}): delete its folder, and run `gandalf fix`", path=path, cause=cause)
        ) from None
