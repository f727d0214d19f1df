"""The webhook's routes, which deploy hooks call: submit a change, wait for its verdict, and record the deploy."""

from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Annotated, Any, Literal
from uuid import UUID

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Header, Query
from pydantic import BaseModel, Field

from gandalf import __version__
from gandalf.change.bundle import EMPTY_DIFF, Bundle, Purpose, Revision
from gandalf.change.limits import MAX_BUNDLE_BYTES
from gandalf.change.packs import Sha256
from gandalf.change.secrets import redact
from gandalf.errors import InputError
from gandalf.records.deploys import Deploy, NewDeploy
from gandalf.service.api.audit_replies import Done, Outcome, done_response, waiting_response
from gandalf.service.api.bodies import (
    Upload,
    UploadId,
    UploadRequest,
    discard_upload,
    presign_upload,
    read_body,
    read_fields,
    read_upload,
)
from gandalf.service.api.http import Api
from gandalf.service.api.routes import PathName, Routes, check_token, reply
from gandalf.service.api.snapshots import add_snapshot_routes, fill_in
from gandalf.service.auth.actor import Actor
from gandalf.service.aws.service import Service, connect
from gandalf.service.deploys.lease import Lease, LeaseRequest, release_lease, take_lease
from gandalf.service.deploys.recording import Deploys, read_deploy_status, record_deploy
from gandalf.service.errors import ForbiddenError
from gandalf.service.history.deploy_log import partition_of
from gandalf.service.project_settings import current_settings
from gandalf.service.queue.audits import Audit, AuditOptions, find_audit, load_audit
from gandalf.service.queue.intake import keyed_id, submit
from gandalf.service.queue.status import AuditProgress, AuditStatus, read_progress, wait_for_audit
from gandalf.settings import Name

_AUDITS = "/api/cron/code-audit"
_DEPLOYS = "/api/deploys/<project>/<environment>"
# The HTTP API hangs up after 30 seconds.
MAX_WAIT = 25


class Submission(BaseModel):
    """What is set here wins over the bundle's own field."""

    project: Name | None = None
    environment: Name | None = None
    base: Revision | None = None
    head: Revision | None = None
    subject: str | None = Field(None, max_length=1000, description="The head's.")
    commits: str | None = Field(None, description="Those that the head has and the base lacks, joined by dots.")
    build_passed: bool | None = None
    checks_only: bool | None = None
    purpose: Purpose | None = None
    trial: bool = Field(False, description="Audit it and keep no record.")
    allow_empty: bool = Field(False, description="Nothing has changed, so an empty diff is no mistake.")
    upload: UploadId | None = Field(None, description="Take the body from this upload.")
    snapshot: Sha256 | None = Field(None, description="The head's files, for the review to read.")

    def label(self, service: Service, body: bytes) -> Bundle:
        labels = self.model_dump(exclude_none=True, exclude={"trial", "allow_empty", "upload", "snapshot"})
        labels |= {"commits": list(filter(None, self.commits.split(".")))} if self.commits is not None else {}
        fields = read_fields(body) | labels
        bundle = Bundle.parse(fill_in(service, self.snapshot, fields) if self.snapshot else fields)
        says_so = self.allow_empty or fields.get("paths") is not None or (bundle.base and bundle.base == bundle.head)
        if not (says_so or bundle.diff.strip("\ufeff \t\r\n")):
            raise InputError(f"{EMPTY_DIFF}: if nothing has changed, add allow_empty=true")
        return bundle


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


def create_api() -> Api:
    api = Api(guard=check_token)
    add_routes(api)
    return api


def add_routes(api: Api) -> None:
    @api.get("/health", summary="See that the service answers", tags=["Gate"], security=[])
    def health() -> Health:
        return Health()

    _add_audit_routes(api, Routes(api, "Gate"))
    add_snapshot_routes(api, Routes(api, "Snapshots"))
    _add_deploy_routes(api, Routes(api, "Deploys"))


def _add_audit_routes(api: Api, routes: Routes) -> None:
    done = reply("There was nothing to audit, or the key's audit is done", Done)

    @routes.gate("POST", _AUDITS, {200: done, 202: reply("It is in its lane", AuditProgress)}, 400, 409, 413, 429)
    def submit_change(
        submission: Annotated[Submission, Query()],
        key: Annotated[str | None, Header(alias="Idempotency-Key", max_length=255)] = None,
    ) -> Any:
        """Submit a change.

        The body is a unified diff or a JSON bundle, gzipped or not. Past 4 MB, upload it first.
        """
        _check_names(api.current_event.query_string_parameters)
        service, options = connect(), AuditOptions(trial=submission.trial, snapshot=submission.snapshot)

        def read(body: bytes) -> Bundle:
            return _check_settings(service, submission.label(service, body), options, api.caller)

        if upload := submission.upload:
            audit = _submit_upload(service, read, upload, options, _scoped_key(service, key or upload))
        else:
            bundle = read(read_body(api.current_event, MAX_BUNDLE_BYTES))
            audit = submit(service, bundle, options, key and _scoped_key(service, key))
        if audit.verdict:
            return done_response(service, audit)
        return waiting_response(read_progress(service, audit), HTTPStatus.ACCEPTED)

    @routes.gate("POST", f"{_AUDITS}/uploads", {201: reply("The form", Upload)}, 413, 415, status=201)
    def invite_upload(request: UploadRequest) -> Upload:
        """Get a form to upload a large change with."""
        return presign_upload(connect(), request)

    @routes.gate("GET", f"{_AUDITS}/<id>", {200: reply("Where it stands, or its report", Outcome)}, 404)
    def await_audit(
        id: UUID,
        wait: Annotated[float, Query(ge=0, description=f"Seconds. It waits {MAX_WAIT} at most.")] = 0,
        after: Annotated[int | None, Query(ge=0, le=999_999, description="How many events were seen.")] = None,
    ) -> Any:
        """Wait for an audit.

        With `after`, it also answers as soon as there is any progress.
        """
        service = connect()
        progress = wait_for_audit(service, str(id), min(wait, MAX_WAIT), after)
        if progress.status is AuditStatus.DONE:
            return done_response(service, load_audit(service, progress.id))
        return waiting_response(progress, HTTPStatus.OK)


def _add_deploy_routes(api: Api, routes: Routes) -> None:
    @routes.gate("GET", _DEPLOYS, {200: reply("The environment", Deploys)})
    def read_deploys(
        project: PathName, environment: PathName, commit: Annotated[str | None, Query(max_length=200)] = None
    ) -> Deploys:
        """See what is live, what was, and who holds the lock."""
        return read_deploy_status(connect(), project, environment, commit)

    @routes.gate("POST", _DEPLOYS, {200: reply("As it is on record", Deploy)}, 409, 415)
    def add_deploy(project: PathName, environment: PathName, deploy: NewDeploy) -> Deploy:
        """Record a deploy, a rollback or an override."""
        sign = api.caller.sign_for if deploy.at else api.caller.sign
        signed = deploy.model_copy(update={"by": sign(deploy.by or "") or None})
        return record_deploy(connect(), project, environment, signed)

    @routes.gate("PUT", f"{_DEPLOYS}/lease", {200: reply("It is yours", Lease)}, 409, 415)
    def lock(project: PathName, environment: PathName, request: LeaseRequest) -> Lease:
        """Take or renew the lock."""
        signed = request.model_copy(update={"holder": api.caller.sign(request.holder) or str(api.caller)})
        return take_lease(connect(), partition_of(project, environment), signed)

    @routes.gate("DELETE", f"{_DEPLOYS}/lease", {204: {"description": "That token no longer holds it"}})
    def unlock(
        project: PathName, environment: PathName, token: Annotated[str, Query(max_length=128)]
    ) -> Response[None]:
        """Release the lock."""
        release_lease(connect(), partition_of(project, environment), token)
        return Response(HTTPStatus.NO_CONTENT)


def _check_names(query: Iterable[str]) -> None:
    """If it were ignored, a misspelt name would send the change to another project or environment."""
    if unknown := set(query) - Submission.model_fields.keys():
        raise InputError(f"`{redact(min(unknown))}` is no parameter: use {', '.join(Submission.model_fields)}")


def _check_settings(service: Service, bundle: Bundle, options: AuditOptions, caller: Actor) -> Bundle:
    """A deploy's own settings can dismiss any finding, so only those who may dismiss findings may send them."""
    decides = bundle.own_settings and not (bundle.experiment or options.trial)
    if decides and not caller.may_decide(current_settings(service, bundle.project)):
        raise ForbiddenError("this project sets admin_resolves_only, so only an admin may deploy with --config")
    return bundle


def _scoped_key(service: Service, key: str) -> str:
    """Keeps the keys of a project's token apart from all others. No header can hold the line break."""
    return f"{service.project}\n{key}" if service.project else key


def _submit_upload(
    service: Service, read: Callable[[bytes], Bundle], upload: str, options: AuditOptions, key: str
) -> Audit:
    """An upload may hold a secret, so it is deleted once accepted or refused. After an outage it stays for a retry."""
    audit = find_audit(service, keyed_id(key))
    try:
        if audit is None or audit.upload != upload:
            audit = submit(service, read(read_upload(service, upload)), options, key, upload)
    except (InputError, ForbiddenError):
        discard_upload(service, upload)
        raise
    discard_upload(service, upload)
    return audit
