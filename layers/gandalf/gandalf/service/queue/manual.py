"""The audits that a person asks for: of pasted text, or of the last change again. Both go through a lane."""

import re
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from gandalf.change.bundle import DEFAULT_ENVIRONMENT, Bundle, Purpose
from gandalf.change.diff import FileDiff, to_text
from gandalf.change.paths import is_checked_language, is_under_supabase
from gandalf.change.unified_diff.writer import write_diff
from gandalf.errors import ConflictError
from gandalf.records.reports import Source
from gandalf.service.auth.actor import Actor, Role
from gandalf.service.aws.service import Service
from gandalf.service.errors import ForbiddenError, NotFoundError
from gandalf.service.history.reports import Entry, ReportId, load_entry
from gandalf.service.history.search import last_deploy_audit
from gandalf.service.project_settings import current_settings
from gandalf.service.projects import InProject
from gandalf.service.queue.audits import Audit, AuditOptions, find_audit, load_bundle
from gandalf.service.queue.intake import submit
from gandalf.service.snapshots.manifests import renew_snapshot
from gandalf.settings import Name
from gandalf.translations import Message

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
            raise ValueError(Message("give either a diff or some content to audit"))
        return self


class Rerun(InProject):
    model_config = ConfigDict(extra="forbid")

    environment: Name | None = None
    report_id: ReportId | None = Field(None, description="Audit this report's change, and not the last one.")
    fresh: bool = Field(False, description="Ask the model again, whatever is stored. Only an admin may.")


def start_manual_audit(service: Service, request: ManualAudit) -> Audit:
    _require_enabled(service, request.project)
    is_diff, path = bool(request.diff.strip()), _clean_path(request.path)
    text = to_text((request.diff if is_diff else request.content).encode())
    bundle = Bundle(
        **request.model_dump(include={"project", "environment", "context", "checks_only"}),
        subject=request.title,
        purpose=Purpose.AUDIT,
        diff=text if is_diff else _as_new_file(path, text),
        notes=[gap] if not is_diff and (gap := describe_skipped_checks(path)) else [],
    )
    return submit(service, bundle, AuditOptions(source=Source.MANUAL))


def describe_skipped_checks(path: str) -> Message | None:
    """Says which checks cannot run on pasted code, since they choose files by path."""
    if path == _PASTED:
        return Message(
            "With no path, the checks of SQL, row level security, JavaScript, TypeScript and Python did not run. "
            "Give one, such as supabase/migrations/0001_orders.sql."
        )
    if not is_checked_language(path):
        return Message(
            "The checks of SQL, row level security, JavaScript, TypeScript and Python did not run: "
            "by its name, {path} is in none of these languages.",
            path=path,
        )
    if path.lower().endswith("sql") and not is_under_supabase(path):
        return Message(
            "{path} is not under supabase/, so the checks may let a table with no row level security pass. "
            "If an API serves its tables, give a path under supabase/migrations/.",
            path=path,
        )
    return None


def rerun(service: Service, request: Rerun, actor: Actor) -> Audit:
    """Only an admin may have the model asked again: otherwise a hook could retry until it got a pass."""
    if request.fresh and actor.role is not Role.ADMIN:
        raise ForbiddenError(Message("only an admin may bypass the stored answers: use GANDALF_ADMIN_TOKEN"))
    entry = _entry_to_rerun(service, request)
    _require_enabled(service, entry.project)
    if entry.source is Source.SCAN:
        raise ConflictError(Message("a scan is not rerun: run `gandalf scan` again, which says what it will cost"))
    if request.fresh and service.config.checks_only:
        raise ConflictError(Message("this service runs the checks only, and has no model to ask"))
    if (audit := find_audit(service, request.report_id or entry.id)) is None:
        raise NotFoundError(Message("that report's change is no longer stored: send it again"))
    source = Source.MANUAL if entry.source is Source.MANUAL else Source.RERUN
    bundle = _for_rerun(load_bundle(service, audit), request.fresh)
    if snapshot := audit.terms.snapshot:
        renew_snapshot(service, audit.project, snapshot)
    return submit(service, bundle, AuditOptions(source=source, fresh=request.fresh, snapshot=snapshot))


def _for_rerun(bundle: Bundle, fresh: bool) -> Bundle:
    """Drops the options that applied to the first audit only. An experiment keeps the settings that it tries."""
    update: dict[str, object] = {"max_cost_usd": None, "checks_only": bundle.checks_only and not fresh}
    if bundle.own_settings and not bundle.experiment:
        notes = [note for note in bundle.notes if "--config" not in note]
        update |= {"settings": None, "own_settings": False, "notes": notes}
    return bundle.model_copy(update=update)


def _entry_to_rerun(service: Service, request: Rerun) -> Entry:
    if request.report_id:
        return load_entry(service, request.report_id)
    if entry := last_deploy_audit(service, request.project, request.environment):
        return entry
    raise NotFoundError(
        Message("no deploy of {project} has been audited yet: run `gandalf audit` first", project=request.project)
    )


def _require_enabled(service: Service, project: str) -> None:
    if not current_settings(service, project).enabled:
        raise ForbiddenError(
            Message("the auditor is switched off for {project}: switch it on at /backoffice/settings", project=project)
        )


def _clean_path(typed: str) -> str:
    """The checks know a file's role by its path in the project, which has no `..` and no backslash."""
    return "/".join(part for part in re.split(r"[/\\]", typed.strip()) if part not in ("", ".", "..")) or _PASTED


def _as_new_file(path: str, text: str) -> str:
    return write_diff([FileDiff.adding(path, text)])
