"""What is live in each environment, what was, and what went live with no audit."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field

from gandalf.change.secrets import redact
from gandalf.errors import ConflictError
from gandalf.records.deploys import Deploy, DeployKind, NewDeploy, Stage, admit, audits_of, covers, ship_findings
from gandalf.records.state import Update
from gandalf.report.report import Report
from gandalf.service.alerts.notify import notify_override
from gandalf.service.history.reports import find_report, recent_entries
from gandalf.service.history.state import update_state
from gandalf.service.items import Item, Key, sortable
from gandalf.service.lease import Lease, current_lease
from gandalf.service.service import Service
from gandalf.service.writes import ABSENT, Delete, Put

_HISTORY_SHOWN = 50
# A time is part of a key, where it sorts only with a year of four digits.
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


class Deploys(BaseModel):
    live: Deploy | None
    history: list[Deploy] = Field(description="The latest ones, newest first.")
    unreviewed: list[Deploy] = Field(description="Those whose range no complete, passing audit has covered yet.")
    lease: Lease | None
    was_live: bool | None = Field(description="Whether the `commit` that was asked about was ever live here.")


class _Entry(Item):
    """`deploys#<project>#<environment>` / one of these, each with the whole deploy:

    `at#<time>#<id>`, the history, whose last is what is live; `id#<id>`; `commit#<commit>`; `unreviewed#<id>`.
    """

    target: str
    place: str
    deploy: Deploy

    @property
    def key(self) -> Key:
        return Key(self.target, self.place)


def target_of(project: str, environment: str) -> str:
    return f"deploys#{project}#{environment}"


def describe(service: Service, project: str, environment: str, commit: str | None = None) -> Deploys:
    target = target_of(project, environment)
    latest = service.table.query(_Entry, target, prefix="at#", reverse=True, limit=_HISTORY_SHOWN)
    history = [entry.deploy for entry in latest]
    unreviewed = (entry.deploy for entry in service.table.query(_Entry, target, prefix="unreviewed#"))
    return Deploys(
        live=history[0] if history else None,
        history=history,
        unreviewed=sorted(unreviewed, key=lambda deploy: deploy.at or _EARLIEST),
        lease=current_lease(service, target),
        was_live=_was_live(service, target, commit) if commit else None,
    )


def live_commit(service: Service, project: str, environment: str) -> str | None:
    latest = service.table.query(_Entry, target_of(project, environment), prefix="at#", reverse=True, limit=1)
    return next((entry.deploy.commit for entry in latest), None)


def record_deploy(service: Service, project: str, environment: str, told: NewDeploy) -> Deploy:
    deploy = _enter(service, project, target_of(project, environment), told)
    if (deploy.commit, deploy.kind) != (told.commit, told.kind):
        raise ConflictError("that id was used for another deploy: give each deploy its own id")
    if deploy.stage is not Stage.DONE:
        return deploy
    update_state(service, project, lambda state: Update(state=ship_findings(state, deploy, told.commits)))
    if deploy.kind is DeployKind.OVERRIDE:
        facts = {"id": str(deploy.id), "commit": deploy.commit, "by": deploy.by or "", "reason": deploy.reason or ""}
        notify_override(service, project, environment, at=deploy.at or service.now(), **facts)
    return deploy


def clear_reviewed(service: Service, report: Report) -> None:
    if report.passed:
        target = target_of(report.project, report.environment)
        for entry in service.table.query(_Entry, target, prefix="unreviewed#"):
            if covers(report, entry.deploy):
                service.table.write(Delete(entry.key))


def _enter(service: Service, project: str, target: str, told: NewDeploy) -> Deploy:
    """The deploy as it is on record, where it is put unless its id already is."""
    if done := service.table.get(_Entry, Key(target, f"id#{told.id}")):
        return done.deploy
    now = service.now()
    at = max(min(told.at or now, now), _EARLIEST).astimezone(UTC)
    clean = {"at": at, "reason": told.reason and redact(told.reason), "by": told.by and redact(told.by)}
    audits = audits_of(told, recent_entries(service, project), lambda report_id: find_report(service, report_id))
    live, was_live = _live_at(service, target, at), _was_live(service, target, told.commit)
    deploy, unreviewed = admit(told.model_copy(update=clean), live, was_live, audits)

    def entry(place: str) -> _Entry:
        return _Entry(target=target, place=place, deploy=deploy)

    listed, first = entry(f"unreviewed#{deploy.id}"), entry(f"id#{deploy.id}")
    listing = Put(listed) if unreviewed else Delete(listed.key)
    if deploy.stage is not Stage.DONE:
        service.table.write(listing)
        return deploy
    places = (f"at#{sortable(at)}#{deploy.id}", f"commit#{deploy.commit}")
    if service.table.write(Put(first, when=ABSENT), listing, *(Put(entry(place)) for place in places)):
        return deploy
    return (service.table.get(_Entry, first.key) or first).deploy


def _was_live(service: Service, target: str, commit: str) -> bool:
    return service.table.get(_Entry, Key(target, f"commit#{commit}")) is not None


def _live_at(service: Service, target: str, moment: datetime) -> str | None:
    earlier = service.table.query(_Entry, target, between=("at#", f"at#{sortable(moment)}"), reverse=True, limit=1)
    return next((entry.deploy.commit for entry in earlier), None)
