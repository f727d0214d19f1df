"""Running the checks that a project has switched on."""

import os
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gandalf.change.priority.classifier import Review
from gandalf.checks.catalogue import all_checks
from gandalf.checks.check import Check, FileCheck, ProjectCheck
from gandalf.checks.findings import limit_corrections, to_finding
from gandalf.checks.new_violations import new_violations
from gandalf.checks.omissions import changed_markup, remarks_on
from gandalf.checks.rehearsals import list_unrehearsed, settle_guesses
from gandalf.checks.scanners import list_unscanned, note_scanners, scanner_findings
from gandalf.checks.shipped_migrations import in_new_migration
from gandalf.checks.variables import list_unanswered
from gandalf.checks.violation import Violation
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.project import File, Project
from gandalf.code.renumbering import Renumbered, renumber
from gandalf.report.finding import Finding
from gandalf.report.report import FileCoverage
from gandalf.translations import SEMICOLON, Message, Translator

_STALLS = Message("it has too many syntax errors to parse")


@dataclass
class CheckResults:
    findings: list[Finding]
    coverage: dict[str, tuple[Review, str]]
    # What was not checked in files that keep the review that they got.
    remarks: dict[str, Message]
    # The files in which the change touches something that no check can read.
    unchecked: set[str]
    notes: list[Message]

    def remark_on(self, files: list[FileCoverage], say: Translator) -> list[FileCoverage]:
        def remarked(file: FileCoverage) -> FileCoverage:
            parts = filter(None, (file.reason, say.tell(self.remarks[file.path])))
            return file.model_copy(update={"reason": say.tell(SEMICOLON).join(parts)})

        # An unreviewed file's reason stays as it is, since the report groups such files by it.
        return [remarked(f) if f.path in self.remarks and f.review is not Review.UNREVIEWED else f for f in files]


def run_checks(project: Project) -> CheckResults:
    change, renumbered = project.change, renumber(project.change)
    parsed = Project(renumbered.change) if renumbered.true_lines else project
    active = [check for check in all_checks() if check.severity_in(change.settings)]
    if change.bundle.is_scan:
        active = [check for check in active if not (isinstance(check, ProjectCheck) and check.changes_only)]
    findings, failures = list[Finding](), _Failures()
    by_file = _run_file_by_file([check for check in active if isinstance(check, FileCheck)], parsed, failures)
    for check in active:
        with failures.catching(check):
            if isinstance(check, ProjectCheck) and not check.parses:
                findings += [to_finding(check, each, project) for each in check.rule(project)]
            else:
                found = check.rule(parsed) if isinstance(check, ProjectCheck) else by_file.get(check, ())
                findings += [_at_true_lines(to_finding(check, each, parsed), renumbered) for each in found]

    remarks = remarks_on(parsed, renumbered)
    coverage = {path: (Review.UNREVIEWED, str(cause)) for cause in failures.values() for path in change.files}
    coverage |= {path: (Review.UNREVIEWED, _STALLS) for path in change.files if parsed.head(path).has_stalled}
    coverage = {
        path: (Review.UNREVIEWED, why) for path, why in (*list_unscanned(change), *list_unrehearsed(change))
    } | coverage
    if not failures:
        coverage = {path: (Review.UNREVIEWED, why) for path, why in list_unanswered(parsed)} | coverage
    unchecked = {path for path in change.files if changed_markup(parsed.head(path))}
    unknown = sorted(change.settings.checks.keys() - {check.name for check in all_checks()})
    notes = [Message("Settings: `checks.{name}` names no check; see `gandalf checks`.", name=name) for name in unknown]
    findings = [*settle_guesses(findings, project), *scanner_findings(change)]
    if change.bundle.is_scan:
        findings = [in_new_migration(each, change) for each in findings]
    return CheckResults(findings, coverage, remarks, unchecked, [*notes, *note_scanners(change)])


class _Failures(dict[Check, Message]):
    """The checks that crashed. The others' findings still count, and the audit cannot pass."""

    @contextmanager
    def catching(self, check: Check) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if os.environ.get("GANDALF_DEBUG"):  # only on request, since an error's text may quote code
                traceback.print_exc()
            self[check] = Message(
                "the check {name} failed ({error}): switch it off under [checks] to go on",
                name=check.name,
                error=type(error).__name__,
            )


def _run_file_by_file(
    checks: list[FileCheck], project: Project, failures: _Failures
) -> dict[Check, Iterator[Violation]]:
    """Each check's new violations. All read one file before the next, since only the latest trees are kept."""

    def run(check: FileCheck, file: File) -> list[Violation]:
        if check.reads(file) and check not in failures:
            with failures.catching(check):
                return list(check.rule(file))
        return []

    def read(file: File, its_checks: Iterable[FileCheck]) -> None:
        for check in its_checks if not file.is_deleted else ():
            found[check] += [each for each in run(check, file) if each.at.is_reliable]

    found, old = defaultdict[FileCheck, list[Violation]](list), defaultdict[FileCheck, list[Violation]](list)
    changed = {file: dict.fromkeys(checks) for file in changed_files(project)}
    affected = defaultdict[File, dict[FileCheck, None]](dict)
    for file in changed:
        read(file, checks)
        for check, other in _affected_by(file, checks, failures):
            affected[other][check] = None
    for file, its_checks in affected.items():
        read(file, its_checks)
    for file, its_checks in (changed | affected).items():
        for check in filter(found.get, its_checks):
            old[check] += run(check, file.before)
    completed = (check for check in checks if check not in failures)
    return {check: limit_corrections(new_violations(found[check], old[check], project)) for check in completed}


def _affected_by(file: File, checks: list[FileCheck], failures: _Failures) -> list[tuple[FileCheck, File]]:
    found = list[tuple[FileCheck, File]]()
    for check in checks:
        with failures.catching(check):
            found += [(check, other) for other in check.affected(file)] if check.affected else []
    return found


def _at_true_lines(finding: Finding, renumbered: Renumbered) -> Finding:
    """A renumbered file gets no correction, whose text would not be found in it."""
    if not renumbered.true_lines:
        return finding
    line, end_line = (renumbered.true_line(finding.file, each) for each in (finding.line, finding.end_line))
    edits = finding.edits if all(edit.path not in renumbered.true_lines for edit in finding.edits) else []
    explanation = renumbered.with_true_places(finding.explanation)
    return finding.model_copy(
        update={"line": line, "end_line": max(line, end_line), "explanation": explanation, "edits": edits}
    )
