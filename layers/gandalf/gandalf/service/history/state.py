"""Storing a project's `State`, which the gate's rules in `records/` read and update.

It is one object in the bucket, replaced only if unchanged since it was read: audits take turns in their lane, but
skipped changes, deploys and decisions do not. Decisions about findings are stored apart, in `finding_log.py`.
"""

from collections.abc import Callable

from pydantic import ValidationError

from gandalf.errors import UnavailableError, describe
from gandalf.records.deploys import Shipping
from gandalf.records.findings import Origin
from gandalf.records.reports import Ending, ReportStatus
from gandalf.records.rules.upgrade import build_state, is_deployed_to, mark_overtaken, replay_deploys
from gandalf.records.state import State, StateUpdate
from gandalf.report.report import Resolution
from gandalf.service.aws.items import PRESENT, Delete, Item, Put, Update
from gandalf.service.aws.service import Service
from gandalf.service.errors import UnreadableRecordError
from gandalf.service.history.deploy_log import list_deploys
from gandalf.service.history.finding_log import read_sightings, read_triage, to_tracked, try_decide
from gandalf.service.history.reports import Entry, OpenReport, find_entry, find_report, latest_entry
from gandalf.service.notifications.notification import Notification, removal_writes
from gandalf.translations import Message

_TRIES = 8
# The first request after an upgrade has 29 seconds.
_DEPLOYS_REPLAYED = 100


class _Pass(Item):
    """A waiver, as format 1 stored it."""

    KEY = "pass#{project}#{entry.environment}", "{entry.change}"
    resolution: Resolution


def read_state(service: Service, project: str) -> State:
    state, version = _read(service, project)
    if version is None and latest_entry(service, project):  # so that format 1 is migrated only once
        service.bucket.put_if_unchanged(_key(project), state.model_dump_json().encode(), None)
    return state


def update_state(service: Service, project: str, rule: Callable[[State], StateUpdate]) -> StateUpdate:
    """Applies a rule and stores its result. The state is written last, so a retry after a crash redoes the rest."""
    for _ in range(_TRIES):
        state, version = _read(service, project)
        update = rule(state)
        triage = read_triage(service, project, Origin.CODE) if update.decisions else {}
        for sighting, decision in update.decisions:
            known, read = triage.get(sighting.fingerprint), state.decided.get(sighting.fingerprint)
            if (known.history if known else []) == (read.history if read else []):
                try_decide(service, project, sighting, known, decision)
        ended = [_end_report(service, report_id, ending) for report_id, ending in update.endings.items()]
        if not all(ended):
            rule(state)  # raises if someone else decided first
        for report_id, shipping in update.shipped.items():
            _mark_shipped(service, report_id, shipping)
        body = update.state.model_dump_json().encode()
        unchanged = version and body == state.model_dump_json().encode()
        if unchanged or service.bucket.put_if_unchanged(_key(project), body, version):
            return update
    raise UnavailableError(Message("too many writes met on the state of {project}: try again", project=project))


def _read(service: Service, project: str) -> tuple[State, str | None]:
    stored, version = service.bucket.get_version(_key(project))
    try:
        state = State.model_validate_json(stored) if stored is not None else _migrate(service, project)
    except ValidationError as error:
        raise UnreadableRecordError(
            Message(
                "the state of {project} cannot be read ({cause}): deploy the release that wrote it",
                project=project,
                cause=describe(error),
            )
        ) from None
    if not (triage := read_triage(service, project, Origin.CODE)):
        return state, version
    sightings = {fingerprint: each.sighting for fingerprint, each in state.findings.items() if fingerprint in triage}
    sightings |= read_sightings(service, project, Origin.CODE)
    decided = {each: to_tracked(sightings[each], triage[each]) for each in triage if each in sightings}
    return state.model_copy(update={"decided": decided}), version


def _migrate(service: Service, project: str) -> State:
    """Builds the state from the reports, waivers and deploys of format 1, which stored none."""

    def waiver_of(entry: Entry) -> Resolution | None:
        found = service.table.get(_Pass, _Pass.key_of(project=project, entry=entry))
        return found.resolution if found and found.resolution.report_id == entry.id else None

    entries = list(service.table.query(Entry, f"history#{project}"))
    stopped = (each for each in entries if not each.passed)
    with_waivers = ((each, waiver_of(each) if each.status is ReportStatus.RESOLVED else None) for each in stopped)
    state = mark_overtaken(build_state(with_waivers, lambda report_id: find_report(service, report_id)), entries)

    # It is unknown which deploy removed the code of these findings, so they are not marked as live.
    triage = read_triage(service, project, Origin.CODE)
    ended = {fingerprint for fingerprint, each in triage.items() if not each.history[0].status.active}
    settled = {fingerprint: each for fingerprint, each in state.findings.items() if fingerprint in ended}
    shipped: dict[str, Shipping] = {}
    for environment in filter(is_deployed_to, dict.fromkeys(each.environment for each in entries)):
        deploys = list_deploys(service, project, environment, _DEPLOYS_REPLAYED)
        update = replay_deploys(state.used_in(environment), environment, reversed(deploys))
        state, shipped = update.state, shipped | update.shipped
    for report_id, shipping in shipped.items():
        _mark_shipped(service, report_id, shipping)
    return state.model_copy(update={"findings": state.findings | settled})


def _end_report(service: Service, report_id: str, ending: Ending) -> bool:
    """Stores a report's final status. Returns False if something else has ended it first."""
    if not (entry := find_entry(service, report_id)):
        return True
    ended = entry.ended(ending)
    if entry.status is None:
        return service.table.write(Put(ended))
    closing = Delete(OpenReport(entry=ended).key, when=PRESENT)
    return service.table.write(closing, Put(ended), *removal_writes(Notification.overdue(ended)))


def _mark_shipped(service: Service, report_id: str, shipping: Shipping) -> None:
    if entry := find_entry(service, report_id):
        shipped = entry.model_copy(update={"shipping": shipping})
        service.table.write(Update(OpenReport(entry=shipped).key, set={"entry": shipped}, when=PRESENT), Put(shipped))


def _key(project: str) -> str:
    return f"state/{project}.json"
