"""Listing findings: with filters and by page, where each is live, and what became of a report's."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.errors import InputError
from gandalf.records.findings import SYSTEM, Decision, FindingStatus, Origin, Tracked
from gandalf.records.state import State
from gandalf.records.views.findings import add_known_facts, join_tracked, list_tracked, sort_by_severity
from gandalf.report.finding import Category, Finding, Record
from gandalf.report.report import Report
from gandalf.service.aws.service import Service
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.history.finding_log import read_tracked
from gandalf.service.history.state import read_state
from gandalf.service.projects import InProject
from gandalf.settings import Name, Settings, Severity
from gandalf.translations import Message

_FINGERPRINT = r"^v[0-9]+:[0-9a-f]{64}$"
# A line or range, as editors and compilers write it after a path. A column is ignored.
_LINES = re.compile(r":([0-9]{1,9})(?:-([0-9]{1,9})|:[0-9]+)?:?$")


class FindingsQuery(InProject):
    origin: Origin | None = None
    status: FindingStatus | None = None
    severity: Severity | None = None
    category: Category | None = None
    file: str | None = Field(
        None, description="A part of the path, in any case. It may end in `:LINE` or `:FIRST-LAST`."
    )
    unpushed: bool = Field(False, description="Also the gate's findings that the Security Center does not hold.")
    environment: Name = Field(DEFAULT_ENVIRONMENT, description="The one that `live` is about.")
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = Field(None, pattern=_FINGERPRINT)

    def matches(self, finding: Tracked) -> bool:
        wanted = self.model_dump(include={"origin", "status", "severity", "category"}, exclude_none=True)
        return any(map(self._is_at, finding.places)) and all(getattr(finding, name) == wanted[name] for name in wanted)

    def _is_at(self, finding: Tracked) -> bool:
        typed, path = (self.file or "").strip().casefold(), finding.file.casefold()
        if typed in path:
            return True
        part = _LINES.sub("", typed).replace("\\", "/").removeprefix("./")
        if lines := _LINES.search(typed):
            return part in path and int(lines[1]) <= finding.end_line and finding.line <= int(lines[2] or lines[1])
        return part in path


class FindingsPage(Record):
    findings: list[Tracked]
    total: int = Field(description="How many match, on all pages.")
    active: dict[Origin, int] = Field(description="How many are open or in progress, whatever the filters.")
    cursor: str | None


class FindingOutcome(NamedTuple):
    decision: Decision
    # An audit saw that its code was removed or fixed.
    fixed: bool

    @property
    def is_settled(self) -> bool:
        """A finding that a person marks as resolved still stops a change that ships its code."""
        return self.fixed or self.decision.status.dismisses


def list_findings(
    service: Service, query: FindingsQuery, state: State | None = None, joined: bool = False
) -> FindingsPage:
    """The most severe first. The cursor keeps its place when a status changes between two pages.

    Each place is an entry, unless they are `joined`.
    """
    state = state or read_state(service, query.project)
    live = live_commit(service, query.project, query.environment)
    held = (each for origin in Origin for each in read_tracked(service, query.project, origin))
    listed = [
        *(add_known_facts(state, each, live) for each in held),
        *(list_tracked(state, live) if query.unpushed else ()),
    ]
    every = sort_by_severity({each.fingerprint: each for each in listed}.values())
    every = join_tracked(every) if joined else every
    positions = {place.fingerprint: index for index, each in enumerate(every) for place in each.places}
    if query.cursor and query.cursor not in positions:
        raise InputError(Message("the cursor is not one of this project's: start again from the first page"))
    start = positions[query.cursor] + 1 if query.cursor else 0
    left = list(filter(query.matches, every[start:]))
    active = Counter(each.origin for each in every if each.status.active)
    return FindingsPage(
        findings=left[: query.limit],
        total=sum(map(query.matches, every)),
        active={origin: active[origin] for origin in Origin},
        cursor=left[query.limit - 1].fingerprint if len(left) > query.limit else None,
    )


def live_environments(service: Service, project: str, state: State, findings: list[Tracked]) -> dict[str, list[str]]:
    """The environments in which each finding's code is live, by fingerprint."""
    names = dict.fromkeys([DEFAULT_ENVIRONMENT, *state.environments]) if findings else {}
    known = ((name, live_commit(service, project, name)) for name in names)
    commits = {name: commit for name, commit in known if commit or name == DEFAULT_ENVIRONMENT}
    return {
        each.fingerprint: [
            name
            for name, commit in commits.items()
            if any(add_known_facts(state, place, commit).live for place in each.places)
        ]
        for each in findings
    }


def list_outcomes(state: State, report: Report, audited_at: datetime) -> dict[str, FindingOutcome]:
    """What has become of the report's findings since its audit, by fingerprint."""
    outcomes = {each.fingerprint: _outcome(state, each, audited_at) for each in report.counted}
    return {fingerprint: outcome for fingerprint, outcome in outcomes.items() if outcome}


def first_unsettled(finding: Finding, outcomes: dict[str, FindingOutcome]) -> Finding:
    """The place whose outcome is the finding's: it is settled only once they all are. A suspicion is not followed."""
    followed = (each for each in finding.places if each.severity is not Severity.INFO)
    return next(
        (p for p in followed if not (p.fingerprint in outcomes and outcomes[p.fingerprint].is_settled)), finding
    )


def without_settled_tasks(report: Report, outcomes: dict[str, FindingOutcome], settings: Settings) -> Report:
    """A copy whose checklist leaves out the findings that have been dismissed or fixed."""
    done = {fingerprint for fingerprint, outcome in outcomes.items() if outcome.is_settled}
    done |= {each.fingerprint for each in report.counted if any(d.names(each.fingerprint) for d in settings.dismissed)}
    return report.model_copy(update={"settled": done})


def _outcome(state: State, finding: Finding, audited_at: datetime) -> FindingOutcome | None:
    tracked, known = state.decided.get(finding.fingerprint), state.findings.get(finding.fingerprint)
    if tracked is None:
        return None
    decision = tracked.history[0]
    is_resolved = decision.status is FindingStatus.RESOLVED
    if is_resolved and decision.at < audited_at:  # an experiment found it again, and reopens nothing
        return None
    return FindingOutcome(decision, fixed=is_resolved and decision.by == SYSTEM and bool(known and known.fixed_in))
