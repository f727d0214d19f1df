"""A project's reports: their entries in the table, their bodies in the bucket, and looking them up."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from pydantic import StringConstraints

from gandalf.records import reports
from gandalf.report.report import Report
from gandalf.service.aws.items import Item, Key, sortable
from gandalf.service.aws.service import Service
from gandalf.service.errors import NotFoundError
from gandalf.translations import Message

MAX_READ = 500
_READ_FIRST = 20
UUID_PATTERN = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

ReportId = Annotated[str, StringConstraints(pattern=f"^{UUID_PATTERN}$")]


class Entry(reports.ReportEntry, Item):
    @property
    def position(self) -> str:
        return f"{sortable(self.created_at)}_{self.id}"

    @property
    def key(self) -> Key:
        return Key(f"{'history' if self.saved else 'unsaved'}#{self.project}", self.position)


class EntryPointer(Item):
    """From a report's id to the key of its entry. A retry's id points to the entry of its first try."""

    KEY = "entry#{id}", "-"
    id: str
    entry: tuple[str, str]


class OpenReport(Item):
    """Exists while a report is open, so that listing the open ones needs no search of the history."""

    KEY = "open#{entry.project}", "{entry.position}"
    entry: Entry
    overdue: bool = False


def latest_entry(service: Service, project: str) -> Entry | None:
    return next(service.table.query(Entry, f"history#{project}", reverse=True, limit=1), None)


def open_entries(service: Service, project: str, environment: str, limit: int) -> list[Entry]:
    """The newest `limit` of them, oldest first."""
    found = service.table.query(OpenReport, f"open#{project}", reverse=True, limit=MAX_READ)
    return list(islice((each.entry for each in found if each.entry.environment == environment), limit))[::-1]


def find_entry(service: Service, report_id: str) -> Entry | None:
    pointer = service.table.get(EntryPointer, EntryPointer.key_of(id=report_id)) if is_id(report_id) else None
    return service.table.get(Entry, Key(*pointer.entry)) if pointer else None


def load_entry(service: Service, report_id: str) -> Entry:
    if entry := find_entry(service, report_id):
        return entry
    raise _unknown(report_id)


def find_report(service: Service, report_id: str) -> Report | None:
    stored = service.bucket.get(report_key(report_id)) if is_id(report_id) else None
    return Report.model_validate_json(stored) if stored else None


def load_report(service: Service, report_id: str) -> Report:
    if report := find_report(service, report_id):
        return report
    raise _unknown(report_id)


def recent_entries(service: Service, project: str) -> Iterator[Entry]:
    """Newest first. The first read is small, since callers usually stop at a recent one."""
    latest = list(service.table.query(Entry, f"history#{project}", reverse=True, limit=_READ_FIRST))
    yield from latest
    if len(latest) == _READ_FIRST:
        yield from service.table.query(
            Entry, f"history#{project}", after=latest[-1].position, reverse=True, limit=MAX_READ
        )


def save_report(service: Service, report: Report) -> None:
    service.bucket.put(report_key(report.id), report.model_dump_json().encode())


def report_key(report_id: str) -> str:
    return f"reports/{report_id}.json"


def is_id(text: str) -> bool:
    return re.fullmatch(UUID_PATTERN, text) is not None


def _unknown(report_id: str) -> NotFoundError:
    return NotFoundError(Message("there is no report {id}: list them with `gandalf reports`", id=report_id[:40]))
