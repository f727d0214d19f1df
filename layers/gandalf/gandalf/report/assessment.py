"""What an audit found, before dismissals and thresholds, and the store from which a complete one is reused."""

from collections.abc import Container, Mapping
from typing import Protocol, TypeVar

from pydantic import ValidationError

from gandalf.change.change import Change
from gandalf.change.diff import FileStatus
from gandalf.change.priority.classifier import Review
from gandalf.report.finding import Finding, Record
from gandalf.report.report import Dropped, FileCoverage, Impact, RefusedRead, list_unreviewed
from gandalf.translations import Translator

_Stored = TypeVar("_Stored", bound=Record)


class SearchMade(Record):
    text: str
    prefix: str
    digest: str


class ReadLog(Record):
    """What a review read beyond its bundle, each with a digest of the result."""

    # While the snapshot has this id, nothing needs to be read again.
    snapshot: str | None = None
    files: dict[str, str] = {}
    searches: list[SearchMade] = []


class Assessment(Record):
    files: list[FileCoverage]
    findings: list[Finding] = []
    dropped: list[Dropped] = []
    cascade: list[Impact] = []
    positives: list[str] = []
    tests: list[str] = []
    notes: list[str] = []
    refused_reads: list[RefusedRead] = []
    read: ReadLog | None = None
    # Whether every check ran on every file.
    checked: bool = False

    @property
    def complete(self) -> bool:
        return not list_unreviewed(self.files)


def list_coverage(
    change: Change, instead: Mapping[str, tuple[Review, str]], unchecked: Container[str] = ()
) -> list[FileCoverage]:
    """Every changed file with the review that its class calls for, or with the one that it got `instead`."""
    coverage, say = [], Translator(change.settings.language)
    scanned = {path for run in change.bundle.scanners for path in run.read}
    for path, file in change.files.items():
        due = change.classes[path]
        review, reason = instead.get(path, (due.review, due.reason))
        old_path = file.old_path if file.status in (FileStatus.RENAMED, FileStatus.COPIED) else None
        unread = (due.unchecked or path in unchecked) and review in (Review.CHECKS, Review.UNREVIEWED)
        coverage.append(
            FileCoverage(
                path=path,
                old_path=old_path,
                status=file.status,
                priority=due.priority,
                review=review,
                reason=say.retell(reason),
                unread=unread and path not in scanned,
            )
        )
    return coverage


class Store(Protocol):
    """Keeps model answers and complete assessments. A key is a kind, a slash and a SHA-256."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


def load_stored(store: Store, key: str, kind: type[_Stored]) -> _Stored | None:
    try:
        return kind.model_validate_json(stored) if (stored := store.get(key)) else None
    except ValidationError:
        return None  # a damaged record is made again
