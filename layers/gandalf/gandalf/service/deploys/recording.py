"""Recording a deploy, and reading an environment's deploys for a hook."""

from datetime import UTC
from itertools import takewhile

from pydantic import BaseModel, Field

from gandalf.change.secrets import redact
from gandalf.errors import ConflictError
from gandalf.records.deploys import MAX_SUBJECTS, Deploy, NewDeploy, Route, Stage
from gandalf.records.reports import MAX_SUBJECT, ReportEntry
from gandalf.records.rules.deploys import audits_of, classify_deploy, covers, mark_live
from gandalf.report.report import Report
from gandalf.service.aws.items import ABSENT, Delete, Key, Put, sortable
from gandalf.service.aws.service import Service
from gandalf.service.deploys.lease import Lease, current_lease
from gandalf.service.history.deploy_log import (
    EARLIEST,
    Commit,
    DeployItem,
    Shipment,
    list_deploys,
    list_unreviewed,
    live_at,
    partition_of,
    was_ever_live,
)
from gandalf.service.history.reports import find_entry, find_report, recent_entries
from gandalf.service.history.state import update_state
from gandalf.service.notifications.email import notify
from gandalf.service.notifications.notification import Notification
from gandalf.service.project_settings import current_settings
from gandalf.service.projects import register_project

_HISTORY_SHOWN = 50


class Deploys(BaseModel):
    live: Shipment | None
    history: list[Shipment] = Field(description="The latest ones, newest first.")
    unreviewed: list[Deploy] = Field(description="Those whose range no complete, passing audit has covered yet.")
    lease: Lease | None
    was_live: bool | None = Field(description="Whether the `commit` that was asked about was ever live here.")


def read_deploy_status(service: Service, project: str, environment: str, commit: str | None = None) -> Deploys:
    target = partition_of(project, environment)
    history = list_deploys(service, project, environment, _HISTORY_SHOWN)
    return Deploys(
        live=history[0] if history else None,
        history=history,
        unreviewed=list_unreviewed(service, project, environment),
        lease=current_lease(service, target),
        was_live=was_ever_live(service, target, commit) if commit else None,
    )


def record_deploy(service: Service, project: str, environment: str, sent: NewDeploy) -> Deploy:
    deploy = _store_deploy(service, project, partition_of(project, environment), sent)
    if (deploy.commit, deploy.kind) != (sent.commit, sent.kind):
        raise ConflictError("that id was used for another deploy: give each deploy its own id")
    if deploy.stage is not Stage.DONE:
        return deploy
    register_project(service, project)
    update_state(service, project, lambda state: mark_live(state, environment, deploy, sent.commits))
    # With the project's auditor off, every deploy is unaudited, and the admins know it.
    bypassed = deploy.route is Route.UNAUDITED and current_settings(service, project).enabled
    if bypassed or deploy.route in (Route.OVERRIDE, Route.ADVISORY):
        notify(service, Notification.shipped(project, environment, deploy, find_entry(service, str(deploy.report_id))))
    return deploy


def clear_reviewed(service: Service, report: Report, unreviewed: list[Deploy]) -> None:
    """Takes the deploys that this audit covers off the list of unreviewed ones."""
    partition = partition_of(report.project, report.environment)
    for deploy in unreviewed:
        if covers(report, deploy):
            service.table.write(Delete(Key(partition, f"unreviewed#{deploy.id}")))


def add_details(deploy: Deploy, audit: ReportEntry | None, ids: list[str], subjects: dict[str, str]) -> Shipment:
    """Adds the shipped commits and the audit's verdict. If the hook named no commits, the audit gives the subject."""
    subjects = subjects | ({audit.head: audit.subject} if audit and audit.head else {})
    ids = list(takewhile(lambda each: each != deploy.base, ids))  # a client that did not know the base sends all
    named = ids[:MAX_SUBJECTS] or [deploy.commit]
    commits = [Commit(id=each, subject=redact(subjects.get(each, ""))[:MAX_SUBJECT]) for each in named]
    return Shipment(**dict(deploy), commits=commits, commit_count=len(ids), verdict=audit.verdict if audit else None)


def _store_deploy(service: Service, project: str, target: str, sent: NewDeploy) -> Shipment:
    """Stores the deploy unless its id is already stored, and returns the stored one."""
    if done := service.table.get(DeployItem, Key(target, f"id#{sent.id}")):
        return done.deploy
    now = service.now()
    at = max(min(sent.at or now, now), EARLIEST).astimezone(UTC)
    clean = {"at": at, "reason": sent.reason and redact(sent.reason), "by": sent.by and redact(sent.by)}
    audits = audits_of(sent, recent_entries(service, project), lambda report_id: find_report(service, report_id))
    live, was_live = live_at(service, target, at), was_ever_live(service, target, sent.commit)
    admitted, unreviewed = classify_deploy(sent.model_copy(update=clean), live, was_live, audits)
    deploy = add_details(admitted, find_entry(service, str(admitted.report_id)), sent.commits, sent.subjects)

    def entry(place: str) -> DeployItem:
        return DeployItem(target=target, place=place, deploy=deploy)

    listed, first = entry(f"unreviewed#{deploy.id}"), entry(f"id#{deploy.id}")
    listing = Put(listed) if unreviewed else Delete(listed.key)
    if deploy.stage is not Stage.DONE:
        service.table.write(listing)
        return deploy
    places = (f"at#{sortable(at)}#{deploy.id}", f"commit#{deploy.commit}")
    if service.table.write(Put(first, when=ABSENT), listing, *(Put(entry(place)) for place in places)):
        return deploy
    return (service.table.get(DeployItem, first.key) or first).deploy
