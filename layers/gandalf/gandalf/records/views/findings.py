"""A project's findings as they are listed, and finding one by the name that a person gives."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from gandalf.errors import InputError
from gandalf.records.deploys import Shipping
from gandalf.records.findings import FindingStatus, Sighting, Tracked
from gandalf.records.state import State, commit_key
from gandalf.report.places import each_place, group_places
from gandalf.report.report import Report
from gandalf.settings import Severity
from gandalf.translations import Message

_IN_REPORT = {"id", "scope", "proof", "edits", "impacted", "round", "second_opinion"}
_REPORTS_SEARCHED = 100


def list_tracked(state: State, live: str | None) -> list[Tracked]:
    """All that the gate has raised or a person has decided on, the gravest first. `live` is the live commit."""
    undecided = {key: Tracked.model_validate(dict(each.sighting)) for key, each in state.findings.items()}
    return sort_by_severity(add_known_facts(state, each, live) for each in (undecided | state.decided).values())


def list_live(state: State, environment: str, live: str | None) -> list[Tracked]:
    """What is wrong in the live commit, with who let each finding through."""
    tracked = (each for each in list_tracked(state, live) if each.live and each.severity is not Severity.INFO)
    unsettled = (each for each in tracked if not each.settled_by_hand)
    return [each.copy_with(shipping=_shipping(state, each, environment)) for each in unsettled]


def add_known_facts(state: State, tracked: Tracked, live: str | None) -> Tracked:
    if (known := state.findings.get(tracked.fingerprint)) is None:
        return tracked
    in_report = {name: value for name, value in known.finding if name in _IN_REPORT}
    # Until a deploy is on record, what a scan has found stands for what is live.
    is_live = commit_key(live) in known.holding if live else bool(known.scanned_in and _is_unfixed(tracked))
    # A fix that has not shipped leaves it open there.
    awaits_its_fix = is_live and tracked.status is FindingStatus.RESOLVED and not tracked.settled_by_hand
    status = FindingStatus.OPEN if awaits_its_fix else tracked.status
    return tracked.copy_with(**dict(known.sighting), **in_report, live=is_live, status=status)


def _is_unfixed(tracked: Tracked) -> bool:
    return tracked.status is not FindingStatus.RESOLVED or tracked.settled_by_hand


def sort_by_severity(findings: Iterable[Tracked]) -> list[Tracked]:
    return sorted(findings, key=lambda each: (-each.severity.rank, each.file, each.line, each.fingerprint))


def join_tracked(places: Iterable[Tracked]) -> list[Tracked]:
    """One row for the places that one decision would cover."""
    groups = group_places(places, apart=lambda each: (each.report_id, each.status))
    return [first.copy_with(other_places=rest) if rest else first for first, *rest in groups]


def list_covered(state: State, named: Sighting, report: Report | None, now: datetime) -> list[Sighting]:
    """The other places that a decision covers: those that the report showed with the named one.

    Of a finding's places that have one status, the first stands for them all, and any other for itself. The very
    first still stands for the open ones once it is mended.
    """
    shown = [*report.findings, *report.hidden, *report.live, *(d.finding for d in report.dismissed)] if report else []
    places = next((f.places for f in shown if any(p.fingerprint == named.fingerprint for p in f.places)), [])
    status = state.status(named.fingerprint)
    if places and places[0].fingerprint == named.fingerprint and status is FindingStatus.RESOLVED:
        covered = [each for each in places[1:] if not state.status(each.fingerprint).dismisses]
    else:
        alike = [each for each in places if state.status(each.fingerprint) is status]
        covered = alike[1:] if alike and alike[0].fingerprint == named.fingerprint else []
    return [Sighting.of(each, named.report_id, now) for each in covered]


def describe_decided(state: State, decided: list[Tracked], live: str | None) -> Tracked:
    """The place that was named, with the others that the decision has covered."""
    named, *others = (add_known_facts(state, each, live) for each in decided)
    return named.copy_with(other_places=others)


def find_in_report(report: Report, reference: str, now: datetime) -> Sighting | None:
    """`reference` may also be a finding's id."""
    reference = next((each.fingerprint for each in report.counted if each.id == reference), reference)
    return pick_by_prefix(_sightings_in(report, now), reference)


def find_sighting(
    state: State, reference: str, others: Iterable[Sighting], reports: Iterable[Report], now: datetime
) -> Sighting | None:
    """Among the tracked findings, or else in the latest `reports`: an experiment's are not tracked."""
    tracked = [*others, *state.decided.values(), *(each.sighting for each in state.findings.values())]
    in_reports = (find_in_report(each, reference, now) for each in islice(reports, _REPORTS_SEARCHED))
    return pick_by_prefix(tracked, reference) or next(filter(None, in_reports), None)


def _sightings_in(report: Report, now: datetime) -> list[Sighting]:
    findings = [*report.counted, *each_place(report.live), *report.dismissed_places]
    return [Sighting.of(each, report.id, now) for each in findings]


def pick_by_prefix(sightings: Iterable[Sighting], reference: str) -> Sighting | None:
    """`reference` is the start of a fingerprint, with or without its version."""
    start = reference.rpartition(":")[2].lower()
    found = {each.fingerprint: each for each in sightings if each.fingerprint.partition(":")[2].startswith(start)}
    if len(found) > 1:
        raise InputError(Message("several fingerprints start that way: give more of it"))
    return next(iter(found.values()), None)


def _shipping(state: State, tracked: Tracked, environment: str) -> Shipping | None:
    """Who let it go live. None if it was only found after a deploy that had passed."""
    known = state.findings[tracked.fingerprint]
    shipping = known.shipped.get(environment)
    waivers = state.waivers_in(environment)
    given = next((each.resolution for each in waivers if tracked.fingerprint in each.findings), None)
    if given is None or (shipping and shipping.at < given.resolved_at):
        return shipping
    return Shipping.waived(given)
