"""Deploying: what ships is what was audited."""

import os
import platform
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import IO

from gandalf.change.diff import FileStatus
from gandalf.change.paths import is_sql_or_migration
from gandalf.errors import InputError
from gandalf.records.deploys import MAX_SUBJECTS, DeployKind, NewDeploy, Stage
from gandalf.report.formats import ReportFormat
from gandalf.report.report import Report
from gandalf.translations import Message
from gandalf_cli.bundling.masking import read_subjects
from gandalf_cli.gates.file_lock import DeployLock
from gandalf_cli.gates.gate import Gate, HeldLock, uses_service
from gandalf_cli.git.fetching import fetch_commit
from gandalf_cli.git.merging import holds_changes
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.pipeline.auditing import exit_code, present, run_audit
from gandalf_cli.pipeline.next_steps import in_ci, write_command
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import resolve_range, select_change
from gandalf_cli.pipeline.supervisor import execute, supervise
from gandalf_cli.pipeline.target import connect, refuse_renaming
from gandalf_cli.pipeline.variables import look_up_variables
from gandalf_cli.terminal import say, show_json

# The supervisor gets the deploy in an environment variable, which holds 128 KB.
_MAX_SUPERVISED_COMMITS = 1000


@dataclass(frozen=True)
class Deployment:
    repository: Repository
    options: Options
    command: Sequence[str]
    build: str | None = None
    force: bool = False

    def run(self, kind: DeployKind = DeployKind.DEPLOY, reason: str = "") -> int:
        """Returns the exit code: the audit's if it stops the deploy, else the command's."""
        if self.options.uncommitted or self.options.diff:
            raise InputError("a deploy ships the commit that is checked out: leave out --staged, --worktree and --diff")
        self._check_checkout()
        gate = connect(self.options, self.repository, emergency=kind is DeployKind.OVERRIDE)
        hint = " With --timeout 1, an override goes on without the team's lock." * (kind is DeployKind.OVERRIDE)
        with gate.lock(self._holder, self.options.timeout, lambda cause: say(f"Waiting: {cause}.{hint}")) as held:
            (asked, head), live = self._check_checkout(), gate.live(fetch=True)
            if kind is DeployKind.ROLLBACK:
                self._check_rollback(gate, live, head)
            elif live:
                self._check_has_live(live, head, needs_it=kind is DeployKind.DEPLOY)
            bases = self._choose_bases(gate, live, asked, head) if kind is DeployKind.DEPLOY else []
            if self.build and (code := execute(self.build, self._stdout)):
                say(f"The build failed with exit code {code}: nothing was deployed.")
                return code
            built = self._check_unchanged(head)
            report = self._audit(gate, bases, head, built) if bases else None
            if report and (code := exit_code(report, self.options)):
                return code
            held.confirm()
            deploy = describe_deploy(self.repository, head, live or asked, kind, reason, report)
            return self._ship(gate, held, deploy, unreviewed=not report.passed if report else bool(reason))

    @cached_property
    def _holder(self) -> str:
        return f"{current_user(self.repository)} on {platform.node()[:80]} (process {os.getpid()})"

    @property
    def _stdout(self) -> IO[str] | None:
        return None if self.options.format is ReportFormat.TEXT or self.options.output else sys.stderr

    def _check_checkout(self) -> tuple[str | None, str]:
        """Returns the base that was asked for, and the head, which must be checked out and clean."""
        head = self.repository.resolve("HEAD")
        base, named = resolve_range(self.options, self.repository)
        if named != head:
            raise InputError(f"a deploy ships what is checked out: check out {self.options.head or named[:12]} first")
        if rows := [row for row in self.repository.uncommitted() if not self._holds_only_sarif(row)]:
            names = _name_first(rows)
            raise InputError(f"the work tree has uncommitted changes ({names}): commit, stash or ignore them")
        return base, head

    def _holds_only_sarif(self, row: str) -> bool:
        """An earlier step may have written a scanner's results into the checkout, or into a new folder of it."""
        if not (self.options.sarif and row.startswith("??")):
            return False
        entry = self.repository.root / row[3:].strip('"')
        files = (each for each in entry.rglob("*") if not each.is_dir()) if entry.is_dir() else [entry]
        return set(files) <= {each.resolve() for each in self.options.sarif}

    def _check_unchanged(self, head: str, expected: list[str] | None = None) -> list[str]:
        """A build may leave new files. Nothing else may change between the lock and the command."""
        if self.repository.resolve("HEAD") != head:
            raise InputError("the head moved during the audit, so nothing was deployed: deploy again")
        rows = self.repository.uncommitted()
        allowed = [row for row in rows if row.startswith("??")] if expected is None else expected
        if changed := [row for row in rows if row not in allowed]:
            step = "build" if expected is None else "audit"
            raise InputError(f"files changed during the {step} ({_name_first(changed)}): commit them, and deploy again")
        return rows

    def _check_has_live(self, live: str, head: str, needs_it: bool) -> None:
        """An audit `needs_it` as its base."""
        if needs_it and not (
            self.repository.is_shallow or self.repository.lookup(live) or fetch_commit(self.repository, live)
        ):
            raise InputError(
                f"this clone lacks the live commit {live[:12]}, and origin lacks it too: have whoever deployed it "
                "push it, or ship unaudited and on record with --force --override REASON"
            )
        if not (self.force or holds_changes(self.repository, head, live)):
            if in_ci() and self.repository.lookup(live) and self.repository.contains(live, head):
                raise InputError(
                    f"the later commit {live[:12]} is live, so nothing was deployed: "
                    f"to go back to {head[:12]}, start the job by hand as a rollback"
                )
            remedy = "run `git fetch --unshallow`" if self.repository.is_shallow else "fetch and merge it"
            raise InputError(f"the head lacks the live commit {live[:12]}: {remedy}, or undo it with --force")

    def _choose_bases(self, gate: Gate, live: str | None, asked: str | None, head: str) -> list[str]:
        """The live commit is always a base: an older one alone would hide what the head undoes, so it comes second."""
        repository = self.repository
        if not (first := asked or live):
            raise no_deploy_on_record(gate, self.options)
        refuse_renaming(self.options, repository, gate.target, repository.resolve(first), head, fetch=True)
        if not live:
            self._check_first_base(gate, first, head)
            return [first]
        if repository.lookup(first, "tree") == repository.lookup(repository.resolve(live), "tree"):
            return [live]
        if first != repository.empty_tree and not repository.contains(live, first):
            raise InputError(
                f"--base {first[:12]} leaves out work that is not live, since {live[:12]} is: "
                "leave out --base, or ship it unaudited and on record with --override REASON"
            )
        return [live, first]

    def _check_first_base(self, gate: Gate, base: str, head: str) -> None:
        """With no deploy on record the base is taken on trust, unless it lies past the start of a stopped change."""
        contains = self.repository.contains
        for stopped in gate.status().open_reports if self.repository.lookup(base) else ():
            skips_work = stopped.base and stopped.base != base and contains(base, stopped.base)
            if skips_work and stopped.head and contains(head, stopped.head):
                record = write_command(self.options, "deployed", "REV")
                raise InputError(
                    f"--base {base[:12]} leaves out work that the report {stopped.id} stopped: pass --base "
                    f"{str(stopped.base)[:12]}, run `{record}` for what is live, or use --override REASON"
                )

    def _check_rollback(self, gate: Gate, live: str | None, head: str) -> None:
        if not live or not gate.was_live(head):
            status = write_command(self.options, "status")
            raise InputError(f"{head[:12]} was never live in {gate.target}: check out a commit from `{status}`")
        say(f"Rolling {gate.target} back from {live[:12]} to {head[:12]}, with no audit.")
        if not self.repository.lookup(live):
            say("Warning: this clone lacks the live commit, so the migrations that this undoes are unknown.")
            return
        for file in self.repository.changed_files(head, live):
            if file.status is not FileStatus.DELETED and is_sql_or_migration(file.path):
                say(f"Warning: this undoes the migration {file.path}, whose changes stay in the database.")

    def _audit(self, gate: Gate, bases: list[str], head: str, built: list[str]) -> Report:
        """The report that decides: the first that does not pass, or else the last."""
        options = replace(self.options, head=head, build_passed=self.options.build_passed or bool(self.build))
        for base in bases:
            note = Message("The base is not the live commit, {commit}.", commit=bases[0][:12])
            notes = [] if base == bases[0] else [note]
            change = select_change(replace(options, base=base), gate, notes, deploying=True)
            change = look_up_variables(change, self.repository)
            if not (report := run_audit(change, gate, options)).passed:
                break
        self._check_unchanged(head, built)
        present(report, change, gate, options)
        return report

    def _ship(self, gate: Gate, held: HeldLock, deploy: NewDeploy, unreviewed: bool) -> int:
        try:
            if unreviewed:
                gate.record_or_keep(deploy.model_copy(update={"stage": Stage.STARTED}))
        except OSError as error:
            raise InputError(f"nothing was deployed, since it could not be put on record first: {error}") from None
        code = supervise(
            self.command,
            self._stdout,
            running=DeployLock(gate.target, self.repository).running.lock_file,
            target=gate.target,
            holder=self._holder,
            lease_token=held.lease_token,
            deploy=deploy.model_dump(mode="json") | {"commits": deploy.commits[:_MAX_SUPERVISED_COMMITS]},
        )
        if code:
            if unreviewed:
                gate.record_or_keep(deploy.ended(shipped=False))
            say(f"The deploy command failed with exit code {code}: nothing was recorded.")
            return code
        try:
            gate.record_or_keep(deploy := deploy.ended(shipped=True))
        except (OSError, InputError) as error:
            remedy = f"run `{write_command(self.options, 'deployed', deploy.commit[:12])}`"
            raise InputError(f"it shipped, but is not on record as live ({error}): {remedy}") from None
        say(f"{deploy.commit[:12]} is live in {gate.target}.")
        warn_if_unpushed(gate, self.repository, deploy.commit)
        if deploy.kind is not DeployKind.DEPLOY and self.options.format is ReportFormat.JSON:
            show_deploy_json(gate, deploy)
        return 0


def describe_deploy(
    repository: Repository, commit: str, base: str | None, kind: DeployKind, reason: str, report: Report | None = None
) -> NewDeploy:
    is_known = base is not None and repository.lookup(base) is not None
    commits = repository.commits(base if base and is_known else repository.empty_tree, commit)
    return NewDeploy(
        id=uuid.uuid4(),
        commit=commit,
        base=base,
        kind=kind,
        reason=reason,
        by=current_user(repository),
        at=datetime.now(UTC),
        report_id=report and uuid.UUID(report.id),
        commits=commits,
        subjects=read_subjects(repository, commits[:MAX_SUBJECTS] or [commit]) if uses_service() else {},
    )


def warn_if_unpushed(gate: Gate, repository: Repository, commit: str) -> None:
    branches = ("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes/origin/")
    if gate.is_shared() and not (in_ci() or uses_service() or repository.git(*branches)):
        say(f"Warning: no branch of origin has {commit[:12]}. Push it: the next deploy needs it as its base.")


def no_deploy_on_record(gate: Gate, options: Options) -> InputError:
    command = write_command(replace(options, project=gate.target.project) if in_ci() else options, "deployed", "REV")
    if in_ci():
        command += "" if gate.is_shared() else " && gandalf share"
    where = " in your own clone" * in_ci()
    remedy = f"pass --base REV, or run `{command}`{where}, where REV is what is live"
    remedy += ". If the project was renamed, its record has the old name: give that with --project" * gate.is_shared()
    return InputError(f"no deploy is on record for {gate.target}: {remedy}")


def show_deploy_json(gate: Gate, deploy: NewDeploy) -> None:
    show_json(gate.target._asdict() | deploy.model_dump(exclude={"commits", "subjects", "route", "waiver"}))


def _name_first(rows: list[str]) -> str:
    return rows[0][3:] + (f" and {len(rows) - 1} more" if len(rows) > 1 else "")
