"""The audits that a person asks for: of pasted text, or of the last change again. Both go through the lane."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from gandalf.change.bundle import DEFAULT_ENVIRONMENT, Bundle
from gandalf.change.diff import FileDiff, Kind, Line, Status, to_text
from gandalf.change.diff_writer import write_diff
from gandalf.records.reports import Source
from gandalf.service.actor import Actor
from gandalf.service.audits import Audit, Terms, load_bundle, look_up_audit
from gandalf.service.errors import ForbiddenError, NotFoundError
from gandalf.service.history.entry import Entry
from gandalf.service.history.reports import ReportId, last_deploy_audit, load_entry
from gandalf.service.intake import submit
from gandalf.service.project_settings import current_settings
from gandalf.service.projects import InProject
from gandalf.service.service import Service
from gandalf.service.tokens import Role
from gandalf.settings import Name

# With no extension it is code of an unknown kind, which is reviewed. As `.txt` it would be skipped.
_PASTED = "pasted"


class ManualAudit(InProject):
    model_config = ConfigDict(extra="forbid")

    environment: Name = DEFAULT_ENVIRONMENT
    title: str = Field(min_length=1, max_length=200)
    context: str = Field("", max_length=20_000, description="What the reviewer should know.")
    diff: str = Field("", description="A unified diff. Give this or `content`.")
    content: str = Field("", description="A file, or any code. It is audited as a new file.")
    path: str = Field("", max_length=500, description="The name of `content`, from which the checks know its language.")
    checks_only: bool = False

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if bool(self.diff.strip()) == bool(self.content.strip()):
            raise ValueError("give either a diff or some content to audit")
        return self


class Rerun(InProject):
    model_config = ConfigDict(extra="forbid")

    environment: Name | None = None
    report_id: ReportId | None = Field(None, description="Audit this report's change, and not the last one.")
    fresh: bool = Field(False, description="Ask the model again, whatever is stored. Only an admin may.")


def start_manual_audit(service: Service, request: ManualAudit) -> Audit:
    _require_enabled(service, request.project)
    text = to_text((request.diff if request.diff.strip() else request.content).encode())
    bundle = Bundle(
        **request.model_dump(include={"project", "environment", "context", "checks_only"}),
        subject=request.title,
        diff=text if request.diff.strip() else _as_new_file(request.path.strip() or _PASTED, text),
    )
    return submit(service, bundle, Terms(source=Source.MANUAL))


def rerun(service: Service, request: Rerun, actor: Actor) -> Audit:
    """Only an admin may have the model asked again: a hook that could would roll the dice until it passed."""
    if request.fresh and actor.role is not Role.ADMIN:
        raise ForbiddenError("only an admin may bypass the stored answers: use GANDALF_ADMIN_TOKEN")
    entry = _choose(service, request)
    _require_enabled(service, entry.project)
    if (audit := look_up_audit(service, entry.id)) is None:
        raise NotFoundError("that report's change is no longer stored: send it again")
    source = Source.MANUAL if entry.source is Source.MANUAL else Source.RERUN
    bundle = load_bundle(service, audit).model_copy(update={"max_cost_usd": None})
    return submit(service, bundle, Terms(source=source, fresh=request.fresh))


def _choose(service: Service, request: Rerun) -> Entry:
    if request.report_id:
        return load_entry(service, request.report_id)
    if entry := last_deploy_audit(service, request.project, request.environment):
        return entry
    raise NotFoundError(f"no deploy of {request.project} has been audited yet: run `gandalf audit` first")


def _require_enabled(service: Service, project: str) -> None:
    if not current_settings(service, project).enabled:
        raise ForbiddenError(f"the auditor is switched off for {project}: switch it on at /backoffice/settings")


def _as_new_file(path: str, text: str) -> str:
    rows = text.removesuffix("\n").split("\n")
    hunk = [Line(Kind.ADDED, 1, number, row) for number, row in enumerate(rows, 1)]
    return write_diff([FileDiff(path, path, Status.ADDED, [hunk])])
