"""Records as they may be kept where every reader of a repository sees them: with no code and no description.

Each type is copied by a list of the fields that may go, so a new field stays behind until it is listed here.
"""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from pydantic import BaseModel

from gandalf.change.priority.classifier import Review
from gandalf.change.rehearsal import Rehearsal
from gandalf.change.scanners import is_scanners
from gandalf.records.findings import Tracked
from gandalf.records.locations.anchors import Anchor
from gandalf.records.locations.digests import CodeDigests
from gandalf.records.reports import ReportEntry
from gandalf.records.state import KnownFinding, State, subject_digest
from gandalf.report.finding import MODEL_SOURCE, Finding, Proof, Record
from gandalf.report.report import Dropped, FileCoverage, Mend, Report
from gandalf.translations import Message, Translator

_Kind = TypeVar("_Kind", bound=BaseModel)
_Described = TypeVar("_Described", Finding, Tracked)
_WORDS = ("title", "evidence", "explanation", "fix")
_NO_WORDS = dict.fromkeys(_WORDS, "")
_PLACE = "id fingerprint severity scope category file line end_line cause role round"
_SHARED: dict[type[BaseModel], str] = {
    Finding: f"{_PLACE} source impacted carried_from",
    Tracked: f"{_PLACE} origin tool rule report_id first_seen status history",
    Anchor: "path side count above scope twins layout causes base_line deletes_file",
    KnownFinding: "first_seen report_id raised_in bare first_impacted moved_to mend_rearranged holding lacking "
    "fixed_in shipped unmended_in scanned_in ahead",
    State: "stops waivers lines counted environments corrections",
    FileCoverage: "path old_path status priority review unread digest",
    Rehearsal: "folder outcome",
    Mend: "fingerprint file line",
    Report: "id created_at project environment base head commits change purpose priority verdict complete passed "
    "fail_on checks_only resolution waived first_raised not_live language counts usage reused assessment",
    ReportEntry: "id project environment created_at source purpose verdict passed checks_only priority base head "
    "change counts new_findings cost_usd saved correction translations repeat status closed_at closed_by resolved_at "
    "resolved_by reason shipping",
}
_NOT_SHARED = Message("The team's state holds no descriptions. They are in the output of the job that ran this audit.")


class Description(Record):
    """What is left out of a finding. The clone that raised it keeps this."""

    title: str
    evidence: str
    explanation: str
    fix: str
    proof: Proof | None = None

    @classmethod
    def of(cls, finding: Finding | Tracked) -> "Description":
        return cls(**{name: getattr(finding, name) for name in _WORDS}, proof=finding.proof)

    def given_to(self, finding: _Described) -> _Described:
        return finding.copy_with(**dict(self))


def strip_state(state: State) -> State:
    return _copy(state, findings={key: _strip_known(each) for key, each in state.findings.items()})


def strip_tracked(tracked: Tracked) -> Tracked:
    return _copy(tracked, **_NO_WORDS)


def strip_entry(entry: ReportEntry) -> ReportEntry:
    """Without its subject: that of a commit which is not pushed yet may name the hole that it mends."""
    return _copy(entry)


def strip_report(report: Report) -> Report:
    return _copy(
        report,
        **_map_findings(report, _strip_finding),
        switched_off=not report.audited,
        mends=[_copy(each, evidence="", reason="") for each in report.mends],
        rehearsals=list(map(_copy, report.unrehearsed)),
        files=[_copy(each, reason=_own_words(each)) for each in report.files],
    )


def describe_state(state: State, known: Mapping[str, Description]) -> State:
    """Each finding gets the description that is `known` here, or else a title that names its kind."""
    findings = {key: each.copy_with(finding=_describe(each.finding, known)) for key, each in state.findings.items()}
    decided = {key: _describe(each, known) for key, each in state.decided.items()}
    return state.copy_with(findings=findings, decided=decided)


def describe_report(report: Report, known: Mapping[str, Description]) -> Report:
    say = Translator(report.language)

    def describe(finding: Finding) -> Finding:
        return (described := _describe(finding, known)).copy_with(title=say.tell(described.title))

    report = report.copy_with(**_map_findings(report, describe))
    return (
        report if all(each.explanation for each in report.counted) else report.copy_with(notes=[say.tell(_NOT_SHARED)])
    )


def _copy(record: _Kind, **replaced: object) -> _Kind:
    kept = {name: getattr(record, name) for name in _SHARED[type(record)].split()}
    return type(record).model_validate(kept | replaced)


def _strip_finding(finding: Finding) -> Finding:
    return _copy(finding, **_NO_WORDS)


def _strip_known(known: KnownFinding) -> KnownFinding:
    return _copy(
        known,
        finding=_strip_finding(known.finding),
        quote=known.quoted,
        subject=subject_digest(known.subject),
        anchor=known.anchor and _strip_anchor(known.anchor),
        mend=known.mend and _strip_anchor(known.mend),
    )


def _strip_anchor(anchor: Anchor) -> Anchor:
    return _copy(anchor, digests=anchor.digests or CodeDigests.of(anchor.code))


def _own_words(file: FileCoverage) -> str:
    """Why a file went unreviewed, up to where the reason may quote a server."""
    return re.split(r"[:(]", file.reason)[0].strip() if file.review is Review.UNREVIEWED else ""


def _map_findings(report: Report, change: Callable[[Finding], Finding]) -> dict[str, object]:
    def whole(finding: Finding) -> Finding:
        return change(finding).copy_with(other_places=list(map(change, finding.other_places)))

    dismissed = [Dropped(finding=whole(each.finding), reason=each.reason) for each in report.dismissed]
    lists = ("findings", "hidden", "fixed", "live", "unchecked")
    return {"dismissed": dismissed, **{name: list(map(whole, getattr(report, name))) for name in lists}}


def _describe(finding: _Described, known: Mapping[str, Description]) -> _Described:
    if description := known.get(finding.fingerprint):
        return description.given_to(finding)
    if finding.source == MODEL_SOURCE:
        title = Message("A finding of an earlier review ({category})", category=finding.category)
    elif is_scanners(finding.source):
        title = Message("A finding of the scanner {name}", name=finding.source.partition(":")[2])
    else:
        title = Message("A finding of the check {name}", name=finding.source.removeprefix("check:"))
    return finding.copy_with(title=title)
