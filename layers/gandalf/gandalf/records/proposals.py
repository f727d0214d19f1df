"""When a proposed patch stops waiting for a decision."""

from datetime import datetime
from enum import StrEnum
from typing import Protocol

from gandalf.records.reports import ReportEntry


class Staleness(StrEnum):
    REPLACED = "replaced"
    EXPIRED = "expired"
    REPORT_ENDED = "report_ended"
    TREE_CHANGED = "tree_changed"
    AGENT_GONE = "agent_gone"


class Proposed(Protocol):
    @property
    def created_at(self) -> datetime: ...
    @property
    def report_id(self) -> str | None: ...
    @property
    def tree(self) -> str: ...
    @property
    def title(self) -> str: ...


def replaces(newer: Proposed, older: Proposed) -> bool:
    """Both are for one report, or for the same fault in the same tree."""
    same_report = newer.report_id is not None and newer.report_id == older.report_id
    same_fault = bool(newer.tree) and (newer.tree, newer.title) == (older.tree, older.title)
    return newer.created_at > older.created_at and (same_report or same_fault)


def outlives(proposal: Proposed, entry: ReportEntry | None) -> bool:
    """Its report ended after it was made. A patch for what had been let through already is still wanted."""
    ended_at = (entry.resolved_at or entry.closed_at) if entry else None
    return ended_at is not None and ended_at > proposal.created_at
