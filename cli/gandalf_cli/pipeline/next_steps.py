"""What to do about a report that did not pass: commands that work as printed, where their reader is."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.change.change import Change
from gandalf.change.diff import to_text
from gandalf.change.priority.classifier import UNKNOWN_BINARY, UNKNOWN_LONG
from gandalf.change.priority.ranking import Ranking
from gandalf.change.scanners import GIVEN
from gandalf.records.deploys import Deploy, Route
from gandalf.records.rules.decisions import REASON_PLACEHOLDER
from gandalf.report.formats.summary import short_fingerprint
from gandalf.report.places import environment_of
from gandalf.report.report import Report
from gandalf.settings import SETTINGS_FILE, load_settings
from gandalf_cli.bundling.configuration import find_settings
from gandalf_cli.gates.gate import Gate, uses_service
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import choose_target

_MAX_DISMISS_HINTS = 5
_REASON = ("--reason", REASON_PLACEHOLDER)
_PULL_REQUEST = re.compile(r"[pm]r-\d+")


def in_ci() -> bool:
    """Whether this clone is a job's, which is gone by the time that a person reads its log."""
    names = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD")
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in names)


def write_command(options: Options, *words: str) -> str:
    """A command for the project and the environment that the options name."""
    flags = ["--project", options.project] if options.project else []
    flags += ["--config", str(options.config)] if options.config else []
    flags += ["--environment", options.environment] if options.environment != DEFAULT_ENVIRONMENT else []
    return shlex.join(["gandalf", *words, *flags])


def write_late_audit(options: Options, unreviewed: Iterable[Deploy]) -> str | None:
    """For the first of these deploys. No audit can read the files that a person has let through, so those need none."""
    if not (deploy := next((each for each in unreviewed if each.route is not Route.WAIVED), None)):
        return None
    base = ["--base", deploy.base[:12]] if deploy.base else []
    return write_command(options, "audit", *base, "--head", deploy.commit[:12])


@dataclass(frozen=True)
class NextSteps:
    report: Report
    change: Change
    gate: Gate
    options: Options
    from_fork: bool = False

    def lines(self) -> Iterator[str]:
        if self.options.advisory:
            yield "Advisory: this would have stopped a deploy."
        if steps := list(self._list_steps()):
            yield from (f"What to do next{self._describe_place()}:", *steps)

    def _list_steps(self) -> Iterator[str]:
        # No patch can be verified against a file of results, and none sets a variable.
        fixable = (not (each.source.startswith(GIVEN) or environment_of(each)) for each in self.report.stopping)
        if self._can_check_out and any(fixable):
            yield write_step("Fix it", self._write_for_same_change("fix"))
        if not self._from_job or self.gate.shares(self.report.id):
            yield from self._list_decisions()
            yield from self._list_for_unknown_files()
            if self._from_job:
                yield "After a decision, run this job again."
        elif self.from_fork:  # nothing lets its job record, and it says itself what a maintainer can do
            return
        elif not self.gate.is_shared():
            yield write_step("To decide on it, first", "gandalf share")
            yield "Then run this job again, with the right to push. Until then, its reports end with its clone."
        elif self._can_check_out:
            yield write_step("To decide on it, first", self._write_for_same_change("audit"))
            yield "That prints the commands. This job's own report is not on the team's record."

    @cached_property
    def _from_job(self) -> bool:
        return in_ci() and not self.options.uncommitted

    @cached_property
    def _can_check_out(self) -> bool:
        repository = self.gate.repository
        return bool(repository and not self.options.diff and (self._from_job or not repository.is_bare))

    @cached_property
    def _target(self) -> Options:
        """Another clone may have another name, or be in another folder, so a job always names the project."""
        implied = None if self._from_job else choose_target(Options(), self.gate.repository).project
        return Options(None if self.report.project == implied else self.report.project, self.report.environment)

    def _describe_place(self) -> str:
        if not self._from_job:
            return ""
        prefix = self.gate.repository.prefix.rstrip("/") if self.gate.repository else ""
        clone = f"the folder {prefix} of your own clone" if prefix else "your own clone"
        return f", in {clone}, on this change's branch" + ", with GANDALF_URL and a member's token" * uses_service()

    def _write_for_same_change(self, name: str) -> str:
        report, options, repository = self.report, self.options, self.gate.repository
        assert repository
        base, head = options.base if options.uncommitted else report.base, options.range[2] or options.head
        if base and not options.uncommitted and repository.lookup(base):  # git knows the empty tree by its whole id
            # A job may have audited the branch's merge with its target, which the reader's clone does not hold.
            base = base[:12] + "...HEAD" * self._from_job
        first = "git pull && " * self._from_job
        if head and not first and repository.lookup(head) != repository.lookup("HEAD"):
            first = f"{shlex.join(['git', 'checkout', head])} && "
        flags = ["--base", base] if base else []
        flags += ["--staged"] * options.staged + ["--worktree"] * options.worktree
        flags += ["--checks-only"] * report.checks_only + ["--build-passed"] * self.change.bundle.build_passed
        flags += ["--rehearse"] * options.rehearse
        flags += [f"--sarif={path}" for path in options.sarif if name != "fix"]
        return first + write_command(replace(self._target, config=options.config), name, *flags)

    def _list_decisions(self) -> Iterator[str]:
        report, target = self.report, self._target
        for finding in report.stopping_joined[:_MAX_DISMISS_HINTS]:
            # A later audit may find more places, which the reader of this report has not seen.
            shown = ["--report", report.id] if finding.other_places else []
            words = ["findings", "dismiss", short_fingerprint(finding.fingerprint), *shown, *_REASON]
            yield write_step(f"Dismiss {finding.id}", write_command(target, *words))
        # Nothing is deployed to a pull request's environment, so a waiver for it alone would stop at the merge.
        widely = ["--all-environments"] if _PULL_REQUEST.fullmatch(report.environment) else []
        yield write_step("Let this change through", write_command(target, "resolve", report.id, *widely, *_REASON))
        # Neither an experiment nor a report that could not be pushed is open.
        if not self.change.bundle.experiment and (self.gate.shares(report.id) or not self.gate.is_shared()):
            yield write_step("Drop this change", write_command(target, "close", report.id, *_REASON))

    def _list_for_unknown_files(self) -> Iterator[str]:
        """A change cannot relax its own audit, so the setting that covers such files ships beside a waiver."""
        unknown = [each.path for each in self.change.classes.values() if each.reason in (UNKNOWN_BINARY, UNKNOWN_LONG)]
        if not unknown:
            return
        path = self.options.config or Path(os.path.relpath(find_settings(self.gate.repository) or SETTINGS_FILE))
        text = to_text(path.read_bytes()) if path.is_file() else ""
        priority = load_settings(text)[0].priority
        ranking = Ranking(priority)
        patterns = dict.fromkeys(self._write_pattern(each) for each in unknown if not ranking.checks_only(each))
        setting = f"checks_only = {json.dumps([*priority.checks_only, *patterns], ensure_ascii=False)}"
        if patterns:
            yield write_step("If such files are no code", self._write_edit(path, text, setting))
        if self.gate.repository and not self.options.config:
            first = "Settle the findings first. " * bool(self.report.stopping)
            yield f"{first}`priority.checks_only` holds once it is deployed, so let this change through as well."

    def _write_edit(self, path: Path, text: str, setting: str) -> str:
        """A command, where the setting can simply be appended and committed."""
        if not self.gate.repository and not self.options.config:
            return f"under [priority] in a file that you pass with --config, set {setting}"
        if "priority" in text or self.options.config or not self._can_check_out:
            return f"under [priority] in {path}, set {setting}"
        name, append = shlex.quote(str(path)), shlex.join(["printf", r"\n%s\n%s\n", "[priority]", setting])
        edit = f"{append} >> {name} && git add {name} && git commit -m 'Let such files ship unread' {name}"
        return f"git pull && {edit} && git push" if self._from_job else edit

    def _write_pattern(self, path: str) -> str:
        """All binary files of its type. A long text may be code, so that is named alone."""
        suffix = PurePosixPath(path).suffix
        if self.change.classes[path].reason == UNKNOWN_BINARY and suffix[1:].isalnum():
            return f"*{suffix}"
        return "/" + re.sub(r"[*?\[\]\\ ]", r"\\\g<0>", path)


def write_step(label: str, command: str) -> str:
    return f"  {label + ':':<26} {command}"
