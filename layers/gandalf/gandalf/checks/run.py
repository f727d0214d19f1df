"""Running the checks that a project has switched on."""

import gc
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gandalf.change.priority.classifier import Review
from gandalf.checks.catalogue import all_checks
from gandalf.checks.check import Check, Hit
from gandalf.checks.omissions import Omission, omissions_in
from gandalf.checks.secrets import hardcoded_secret
from gandalf.code.file import base_of, head_of
from gandalf.code.project import Project
from gandalf.code.renumbering import Renumbered, renumber
from gandalf.code.source import has_stalled
from gandalf.report.finding import Finding
from gandalf.report.report import FileCoverage
from gandalf.settings import Settings, Severity
from gandalf.translations import AND, SEMICOLON, Message, Translator

_STALLS = Message("it has too many syntax errors to parse")
# Characters. A collection takes longer than the checks of a small change.
_WORTH_COLLECTING = 200_000


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    coverage: dict[str, tuple[Review, str]] = field(default_factory=dict)
    # What was not checked in files that keep the review that they got.
    remarks: dict[str, Message] = field(default_factory=dict)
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
    checked = _run_checks(project)
    # Their nodes are most of a large audit's memory. They refer to each other, as do a renumbered project's parts.
    project.forget(head_of, base_of)
    if sum(map(len, project.change.texts.values())) > _WORTH_COLLECTING:
        gc.collect()
    return checked


def _run_checks(project: Project) -> Checked:
    change, checks = project.change, all_checks()
    unknown = sorted(change.settings.checks.keys() - {each.name for each in checks})
    checked = Checked(
        notes=[
            Message("Settings: `checks.{name}` names no check; see `gandalf checks`.", name=name) for name in unknown
        ]
    )
    renumbered, say = renumber(change), Translator(change.settings.language)
    parsed = Project(renumbered.change) if renumbered.true_lines else project
    for each in checks:
        if not (severity := severity_of(each, change.settings)):
            continue
        try:
            # Secrets are found in the diff's own lines, with no parse.
            found = (
                _finding(each, hit, severity, say) for hit in each.find(project if each is hardcoded_secret else parsed)
            )
            checked.findings += list(found if each is hardcoded_secret else _at_true_lines(found, renumbered))
        except Exception as error:  # noqa: BLE001 - the other checks' findings still count, and the audit cannot pass
            cause = Message(
                "the check {name} failed ({error}): switch it off under [checks] to go on",
                name=each.name,
                error=type(error).__name__,
            )
            checked.coverage = dict.fromkeys(change.files, (Review.UNREVIEWED, cause))
    checked.remarks = {path: _remark(path, found, renumbered) for path, found in omissions_in(parsed).items()}
    stalled = (path for path in change.files if has_stalled(parsed.change.texts.get(path, "")))
    checked.coverage |= dict.fromkeys(stalled, (Review.UNREVIEWED, _STALLS))
    return checked


def severity_of(check: Check, settings: Settings) -> Severity | None:
    """Nothing, for a check that is switched off."""
    return Severity(settings.checks.get(check.name, check.severity)) if settings.runs(check.name, check.scope) else None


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


def _finding(check: Check, hit: Hit, severity: Severity, say: Translator) -> Finding:
    return Finding(
        severity=severity if hit.certain else Severity.INFO,
        scope=check.scope,
        category=check.category,
        title=say.tell(hit.title),
        file=hit.file,
        line=hit.line,
        end_line=hit.end_line,
        evidence=hit.evidence,
        explanation=say.tell(hit.explanation),
        fix=say.tell(hit.fix),
        edits=list(hit.edits),
        impacted=list(hit.impacted),
        source=f"check:{check.name}",
    )
