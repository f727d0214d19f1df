"""Running the checks that a project has switched on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gandalf.change.priority.classifier import Review
from gandalf.checks.catalogue import all_checks
from gandalf.checks.check import Check, FileCheck, ProjectCheck
from gandalf.checks.findings import limit_corrections, to_finding
from gandalf.checks.new_violations import new_violations
from gandalf.checks.omissions import Omission, changed_markup, omissions_in
from gandalf.checks.violation import Violation
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.project import File, Project
from gandalf.code.renumbering import Renumbered, renumber
from gandalf.report.finding import Finding
from gandalf.report.report import FileCoverage
from gandalf.translations import AND, SEMICOLON, Message, Translator

_STALLS = Message("it has too many syntax errors to parse")


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    coverage: dict[str, tuple[Review, str]] = field(default_factory=dict)
    # What was not checked in files that keep the review that they got.
    remarks: dict[str, Message] = field(default_factory=dict)
    # The files in which the change touches something that no check can read.
    unchecked: set[str] = field(default_factory=set)
    notes: list[Message] = field(default_factory=list)

    def remark_on(self, files: list[FileCoverage], say: Translator) -> list[FileCoverage]:
        """An unreviewed file's reason stays as it is, since the report groups such files by it."""
        return [
            file.model_copy(
                update={
                    "reason": say.tell(SEMICOLON).join(filter(None, (file.reason, say.tell(self.remarks[file.path]))))
                }
            )
            if file.path in self.remarks and file.review is not Review.UNREVIEWED
            else file
            for file in files
        ]


def run_checks(project: Project) -> Checked:
    change, checks = project.change, all_checks()
    unknown = sorted(change.settings.checks.keys() - {each.name for each in checks})
    checked = Checked(
        notes=[
            Message("Settings: `checks.{name}` names no check; see `gandalf checks`.", name=name) for name in unknown
        ]
    )
    renumbered = renumber(change)
    parsed = Project(renumbered.change) if renumbered.true_lines else project
    active = [each for each in checks if each.severity_in(change.settings)]
    by_file = _FileByFile(parsed, [each for each in active if isinstance(each, FileCheck)])
    for check in active:
        try:
            if isinstance(check, ProjectCheck) and not check.parses:
                checked.findings += [to_finding(check, each, parsed) for each in check.rule(project)]
            else:
                violations = check.rule(parsed) if isinstance(check, ProjectCheck) else by_file.violations(check)
                checked.findings += list(
                    _at_true_lines((to_finding(check, each, parsed) for each in violations), renumbered)
                )
        except Exception as error:  # noqa: BLE001 - the other checks' findings still count, and the audit cannot pass
            cause = Message(
                "the check {name} failed ({error}): switch it off under [checks] to go on",
                name=check.name,
                error=type(error).__name__,
            )
            checked.coverage = dict.fromkeys(change.files, (Review.UNREVIEWED, cause))
    checked.remarks = {path: _remark(path, found, renumbered) for path, found in omissions_in(parsed).items()}
    checked.unchecked = {path for path in change.files if changed_markup(parsed.head(path))}
    stalled = (path for path in change.files if parsed.head(path).has_stalled)
    checked.coverage |= dict.fromkeys(stalled, (Review.UNREVIEWED, _STALLS))
    return checked


class _FileByFile:
    """Runs all the file checks on one file before the next, since only the latest files' trees are kept."""

    def __init__(self, project: Project, checks: list[FileCheck]) -> None:
        self._project, self._errors = project, dict[Check, Exception]()
        readers: dict[File, list[FileCheck]] = {file: list(checks) for file in changed_files(project)}
        for check in checks:
            with self._catching(check):
                for file in check.affected(project) if check.affected else ():
                    readers.setdefault(file, []).append(check)
        self._found: dict[Check, list[Violation]] = defaultdict(list)
        self._old: dict[Check, list[Violation]] = defaultdict(list)
        for file, its_checks in readers.items():
            for check in its_checks if not file.is_deleted else ():
                self._found[check] += [each for each in self._run(check, file) if each.at.is_reliable]
        for file, its_checks in readers.items():
            for check in filter(self._found.get, its_checks):
                self._old[check] += self._run(check, file.before)

    def violations(self, check: Check) -> Iterator[Violation]:
        """Those that are new. Raises what the check raised."""
        if check in self._errors:
            raise self._errors[check]
        return limit_corrections(new_violations(self._found[check], self._old[check], self._project))

    def _run(self, check: FileCheck, file: File) -> list[Violation]:
        if check not in self._errors and check.reads(file):
            with self._catching(check):
                return list(check.rule(file))
        return []

    @contextmanager
    def _catching(self, check: Check) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - it is raised again with the check's turn
            self._errors[check] = error


def _at_true_lines(findings: Iterable[Finding], renumbered: Renumbered) -> Iterator[Finding]:
    """A renumbered file gets no correction, whose text would not be found in it."""
    for found in findings:
        if found.file in renumbered.true_lines:
            line, end_line = (renumbered.true_line(found.file, each) for each in (found.line, found.end_line))
            found = found.model_copy(update={"line": line, "end_line": max(line, end_line)})
        if renumbered.true_lines:
            edits = found.edits if all(edit.path not in renumbered.true_lines for edit in found.edits) else []
            explanation = renumbered.with_true_places(found.explanation)
            found = found.model_copy(update={"explanation": explanation, "edits": edits})
        yield found


def _remark(path: str, omissions: list[Omission], renumbered: Renumbered) -> Message:
    parts = (
        Message("{what} (line {line})", what=what, line=renumbered.true_line(path, line)) if line else what
        for what, line in omissions
    )
    return Message("the checks left out {parts}", parts=Message.joined(parts, AND))
