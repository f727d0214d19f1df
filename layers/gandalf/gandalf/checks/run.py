"""Running the checks that a project has switched on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from gandalf.change.priority import Review
from gandalf.checks.catalogue import all_checks
from gandalf.checks.check import Check, Hit
from gandalf.checks.code.file import base_of, head_of
from gandalf.checks.omissions import Omission, omissions_in
from gandalf.checks.secrets import hardcoded_secret
from gandalf.report.finding import Finding
from gandalf.report.report import FileCoverage
from gandalf.settings import Settings, Severity
from gandalf.syntax.project import Project
from gandalf.syntax.renumbering import Renumbered, renumber
from gandalf.syntax.source import has_stalled

_STALLS = "it has too many syntax errors to parse"


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    coverage: dict[str, tuple[Review, str]] = field(default_factory=dict)
    # What was not checked in files that keep the review that they got.
    remarks: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def remark_on(self, files: list[FileCoverage]) -> list[FileCoverage]:
        """An unreviewed file's reason stays as it is, since the report groups such files by it."""
        return [
            file.model_copy(update={"reason": "; ".join(filter(None, (file.reason, self.remarks[file.path])))})
            if file.path in self.remarks and file.review is not Review.UNREVIEWED
            else file
            for file in files
        ]


def run_checks(project: Project) -> Checked:
    change, checks = project.change, all_checks()
    unknown = sorted(change.settings.checks.keys() - {each.name for each in checks})
    checked = Checked(notes=[f"Settings: `checks.{name}` names no check; see `gandalf checks`." for name in unknown])
    renumbered = renumber(change)
    parsed = Project(renumbered.change) if renumbered.true_lines else project
    for each in checks:
        if not (severity := severity_of(each, change.settings)):
            continue
        try:
            # Secrets are found in the diff's own lines, with no parse.
            hits = each.find(project) if each is hardcoded_secret else _at_true_lines(each.find(parsed), renumbered)
            checked.findings += [_finding(each, hit, severity) for hit in hits]
        except Exception as error:  # noqa: BLE001 - the other checks' findings still count, and the audit cannot pass
            cause = f"the check {each.name} failed ({type(error).__name__}): switch it off under [checks] to go on"
            checked.coverage = dict.fromkeys(change.files, (Review.UNREVIEWED, cause))
    checked.remarks = {path: _remark(path, found, renumbered) for path, found in omissions_in(parsed).items()}
    stalled = (path for path in change.files if has_stalled(parsed.change.texts.get(path, "")))
    checked.coverage |= dict.fromkeys(stalled, (Review.UNREVIEWED, _STALLS))
    project.forget(head_of, base_of)  # their nodes are most of a large audit's memory
    return checked


def severity_of(check: Check, settings: Settings) -> Severity | None:
    """Nothing, for a check that is switched off."""
    return Severity(settings.checks.get(check.name, check.severity)) if settings.runs(check.name, check.scope) else None


def _at_true_lines(hits: Iterable[Hit], renumbered: Renumbered) -> Iterator[Hit]:
    """A renumbered file gets no correction, whose text would not be found in it."""
    for hit in hits:
        if hit.file in renumbered.true_lines:
            line, end_line = (renumbered.true_line(hit.file, each) for each in (hit.line, hit.end_line))
            hit = replace(hit, line=line, end_line=max(line, end_line))
        if renumbered.true_lines:
            edits = hit.edits if all(edit.path not in renumbered.true_lines for edit in hit.edits) else ()
            hit = replace(hit, explanation=renumbered.with_true_places(hit.explanation), edits=edits)
        yield hit


def _remark(path: str, omissions: list[Omission], renumbered: Renumbered) -> str:
    parts = (f"{what} (line {renumbered.true_line(path, line)})" if line else what for what, line in omissions)
    return f"the checks left out {' and '.join(parts)}"


def _finding(check: Check, hit: Hit, severity: Severity) -> Finding:
    return Finding(
        severity=severity if hit.certain else Severity.INFO,
        scope=check.scope,
        category=check.category,
        title=hit.title,
        file=hit.file,
        line=hit.line,
        end_line=hit.end_line,
        evidence=hit.evidence,
        explanation=hit.explanation,
        fix=hit.fix,
        edits=list(hit.edits),
        impacted=list(hit.impacted),
        source=f"check:{check.name}",
    )
