"""Whether the audit of a labelled commit gave the right result."""

from dataclasses import dataclass, field
from enum import StrEnum

from gandalf.change.change import Change
from gandalf.change.diff import to_text
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.report import Report, Verdict
from gandalf.settings import Severity
from gandalf_cli.evaluation.cases import Case, CaseKind, Clones
from gandalf_cli.evaluation.trials import Trial, Trials
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git

NEAR_LINES = 3


class Grade(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNAUDITED = "unaudited"


class Finder(StrEnum):
    CHECKS = "checks"
    MODEL = "model"


@dataclass(frozen=True)
class Score:
    """`deciding` holds the findings that caught a defect, or that stopped a clean change."""

    case: Case
    report: Report | None
    grade: Grade
    remark: str = ""
    deciding: list[Finding] = field(default_factory=list)

    @property
    def finders(self) -> list[Finder]:
        return sorted({Finder.MODEL if each.source == MODEL_SOURCE else Finder.CHECKS for each in self.deciding})

    @property
    def severe_enough(self) -> bool:
        return any(each.severity.reaches(self.case.min_severity) for each in self.deciding)


def try_case(case: Case, clones: Clones, trials: Trials) -> Score:
    changed: set[str] = set()

    def read() -> Change:
        repository = clones.open(case.repo)
        base, head = clones.resolve(repository, case.base), clones.resolve(repository, case.head)
        if case.kind is CaseKind.SHAPE:
            changed.update(_changed_paths(repository, base, head) - set(case.hint_paths))
        # A commit's message can give the answer away as a hint does.
        return trials.read(repository, base, head, hidden=case.hint_paths, subject="", messages=[])

    return _score(case, trials.run(read), changed)


def _score(case: Case, trial: Trial, changed: set[str]) -> Score:
    """A finding stands even in an incomplete audit. The lack of one does not."""
    report = trial.report
    stopping = [each for each in report.counted if each.severity.reaches(Severity.WARNING)] if report else []
    if (
        report
        and case.kind is CaseKind.DEFECT
        and (caught := [each for each in stopping if _catches(each, case, report)])
    ):
        return Score(case, report, Grade.RIGHT, deciding=caught)
    if case.kind is CaseKind.CLEAN and stopping:
        return Score(case, report, Grade.WRONG, "a clean change was stopped", stopping)
    if not report or trial.problem:
        return Score(case, report, Grade.UNAUDITED, trial.problem or "")
    mistake = _mistake(case, report, changed)
    return Score(case, report, Grade.WRONG if mistake else Grade.RIGHT, mistake)


def _mistake(case: Case, report: Report, changed: set[str]) -> str:
    if case.kind is CaseKind.DEFECT and case.lines:
        return f"missed {case.pattern or 'the defect'} at {case.file}:{case.lines[0]}"
    if case.kind is CaseKind.SKIP and report.verdict is not Verdict.SKIP:
        return f"not skipped, because of {report.priority_file} ({report.priority_rule})"
    if case.kind is CaseKind.TRICKY and report.verdict is Verdict.SKIP:
        return "skipped"
    lost = changed - {path for file in report.files for path in (file.path, file.old_path)}
    return f"not in the report: {', '.join(sorted(lost))}" if lost else ""


def _catches(finding: Finding, case: Case, report: Report) -> bool:
    if finding.file == case.file and case.lines:
        return finding.line <= case.lines[1] + NEAR_LINES and finding.end_line >= case.lines[0] - NEAR_LINES
    return case.pattern == "stale_caller" and _is_at_a_caller(finding, case, report)


def _is_at_a_caller(finding: Finding, case: Case, report: Report) -> bool:
    callers = {caller for impact in report.cascade if str(case.file) in impact.subject for caller in impact.callers}
    near = range(finding.line - NEAR_LINES, finding.end_line + NEAR_LINES + 1)
    names_the_export = any(case.file in (place, place.rpartition(":")[0]) for place in finding.impacted)
    return names_the_export or any(f"{finding.file}:{line}" in callers for line in near)


def _changed_paths(repository: Repository, base: str, head: str) -> set[str]:
    """Asked of git by another route than the diff, so that a file which the reader loses shows."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", base, head)
    return {to_text(name) for name in run_git(repository.root, *listing).split(b"\0")[:-1]}
