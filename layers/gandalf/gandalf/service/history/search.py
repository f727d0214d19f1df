"""Listing a project's reports, with filters and by page."""

import time
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import date
from functools import cached_property
from itertools import islice
from typing import Any

from pydantic import Field

from gandalf.change.bundle import Purpose
from gandalf.records.reports import ReportStatus, Source
from gandalf.report.finding import Record
from gandalf.report.report import Verdict
from gandalf.service.aws.items import Key
from gandalf.service.aws.service import Service
from gandalf.service.history.reports import MAX_READ, UUID_PATTERN, Entry, OpenReport
from gandalf.service.projects import InProject
from gandalf.settings import Name

# Git's shortest abbreviation of a commit.
_SHORTEST_ID = 4
# Unicode decomposes none of these.
_PLAIN = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "’": "'"})
# A filter that matches little ends its page at either of these, well inside the HTTP API's 30 seconds.
MAX_SKIMMED = 50_000
_SKIM_SECONDS = 15


class HistoryQuery(InProject):
    search: str = Field(
        "", max_length=200, description="Words of the subject, or the start of the commit or the id, in any case."
    )
    environment: Name | None = None
    verdict: Verdict | None = None
    status: ReportStatus | None = None
    source: Source | None = None
    purpose: Purpose | None = None
    counted: bool | None = Field(None, description="Whether the figures count it: it is no repeat and no experiment.")
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")
    limit: int = Field(25, ge=1, le=100)
    cursor: str | None = Field(None, pattern=f"^[0-9TZ:.-]{{27}}_{UUID_PATTERN}$")

    @cached_property
    def _wanted(self) -> dict[str, object]:
        names = {"environment", "verdict", "status", "source", "purpose", "counted"}
        return self.model_dump(include=names, exclude_none=True)

    @cached_property
    def _words(self) -> list[str]:
        return _normalise(self.search).split()

    @property
    def attributes(self) -> list[str]:
        """The stored attributes that `may_match` needs."""
        stored = [name for name in self._wanted if name in Entry.model_fields]
        return stored + (["subject", "head", "id"] if self._words else [])

    def may_match(self, stored: Mapping[str, Any]) -> bool:
        """Looks only at `attributes`. Each word must be in the subject, or start the id or the commit."""
        fields = Entry.model_fields
        if any(stored.get(k, fields[k].default) != value for k, value in self._wanted.items() if k in fields):
            return False
        subject, ids = _normalise(stored.get("subject", "")), (stored.get("id", ""), stored.get("head") or "")
        return all(
            word in subject or (len(word) >= _SHORTEST_ID and any(_normalise(each).startswith(word) for each in ids))
            for word in self._words
        )

    def matches(self, entry: Entry) -> bool:
        return self.may_match(vars(entry)) and self.counted in (None, entry.counted)


class HistoryPage(Record):
    reports: list[Entry]
    cursor: str | None = Field(
        description="Asks for the next page. In a very long history, a filtered page may be short or empty before it."
    )


def list_reports(service: Service, query: HistoryQuery) -> HistoryPage:
    """Newest first."""
    deadline = time.monotonic() + _SKIM_SECONDS
    found: list[Entry] = []
    for count, (position, entry) in enumerate(_walk(service, query), 1):
        if entry and query.matches(entry):
            if len(found) == query.limit:
                return HistoryPage(reports=found, cursor=found[-1].position)
            found.append(entry)
        if count == MAX_SKIMMED or time.monotonic() > deadline:
            return HistoryPage(reports=found, cursor=position)
    return HistoryPage(reports=found, cursor=None)


def last_deploy_audit(service: Service, project: str, environment: str | None) -> Entry | None:
    query = HistoryQuery(project=project, environment=environment, source=Source.AUTO)
    entries = (entry for _, entry in islice(_walk(service, query), MAX_READ) if entry)
    return next(filter(query.matches, entries), None)


def _normalise(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(each for each in letters if not unicodedata.combining(each)).translate(_PLAIN)


def _walk(service: Service, query: HistoryQuery) -> Iterator[tuple[str, Entry | None]]:
    """Yields each position, newest first, with its entry, or with None if that cannot match.

    One page of whole entries answers most queries. After it, only the filtered attributes are read, in growing batches.
    """
    table, cursor, size = service.table, query.cursor, query.limit + 1
    history, skimming = f"history#{query.project}", False
    while span := _key_range(query, cursor):
        run: Iterator[tuple[str, Entry | None]]
        if query.status is ReportStatus.OPEN:
            stopped = table.query(OpenReport, f"open#{query.project}", between=span, reverse=True, limit=size)
            run = ((each.entry.position, each.entry) for each in stopped)
        elif skimming:
            skimmed = table.query_attributes(history, query.attributes, between=span, limit=size)
            run = ((s["sk"], table.get(Entry, Key(history, s["sk"])) if query.may_match(s) else None) for s in skimmed)
        else:
            run = (
                (each.position, each) for each in table.query(Entry, history, between=span, reverse=True, limit=size)
            )
        read = 0
        for cursor, entry in run:
            read += 1
            yield cursor, entry
        if read < size:
            return
        size, skimming = min(size * 4, MAX_SKIMMED), True


def _key_range(query: HistoryQuery, cursor: str | None) -> tuple[str, str] | None:
    # `between` includes both ends, so the upper one is the text just below the cursor.
    below = f"{cursor[:-1]}{chr(ord(cursor[-1]) - 1)}~" if cursor else "~"
    first, last = str(query.since or date.min), min(below, f"{query.until or date.max}~")
    return (first, last) if first <= last else None
