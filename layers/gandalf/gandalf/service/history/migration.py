"""A project's state, from the reports, waivers and deploys of format 1."""

from gandalf.records.deploys import Shipping
from gandalf.records.findings import Origin
from gandalf.records.reports import ReportStatus
from gandalf.records.rules.upgrade import build_state, is_deployed_to, mark_overtaken, replay_deploys
from gandalf.records.state import StateUpdate
from gandalf.report.report import Resolution
from gandalf.service.history.deploy_log import list_deploys
from gandalf.service.history.entry import Entry
from gandalf.service.history.reports import find_report
from gandalf.service.items import Item, Key
from gandalf.service.security.store import read_triage
from gandalf.service.service import Service

# The first request after an upgrade has 29 seconds.
_DEPLOYS_REPLAYED = 100


class _Pass(Item):
    """`pass#<project>#<environment>` / the change. Format 1 kept a waiver so."""

    resolution: Resolution


def read_format_1(service: Service, project: str) -> StateUpdate:
    def waiver_of(entry: Entry) -> Resolution | None:
        found = service.table.get(_Pass, Key(f"pass#{project}#{entry.environment}", entry.change))
        return found.resolution if found and found.resolution.report_id == entry.id else None

    entries = list(service.table.query(Entry, f"history#{project}"))
    stopped = (each for each in entries if not each.passed)
    with_waivers = ((each, waiver_of(each) if each.status is ReportStatus.RESOLVED else None) for each in stopped)
    state = mark_overtaken(build_state(with_waivers, lambda report_id: find_report(service, report_id)), entries)

    # Nothing tells in which deploy the code of these went, so they are not taken for live.
    triage = read_triage(service, project, Origin.CODE)
    ended = {mark for mark, each in triage.items() if not each.history[0].status.active}
    settled = {mark: each for mark, each in state.findings.items() if mark in ended}
    shipped: dict[str, Shipping] = {}
    for environment in filter(is_deployed_to, dict.fromkeys(each.environment for each in entries)):
        deploys = list_deploys(service, project, environment, _DEPLOYS_REPLAYED)
        update = replay_deploys(state.used_in(environment), environment, reversed(deploys))
        state, shipped = update.state, shipped | update.shipped
    return StateUpdate(state=state.model_copy(update={"findings": state.findings | settled}), shipped=shipped)
