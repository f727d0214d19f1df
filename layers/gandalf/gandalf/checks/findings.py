"""From a check's violations to the report's findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gandalf.checks.check import Check
from gandalf.checks.violation import Violation
from gandalf.code.patches import Patch, to_edits
from gandalf.code.project import Project
from gandalf.report.finding import Edit, Finding
from gandalf.settings import Severity
from gandalf.translations import Message, Translator

# Each correction searches its whole file, so their number bounds the time.
_MAX_CORRECTIONS = 100


def to_finding(check: Check, violation: Violation, project: Project) -> Finding:
    settings, at, explanation = project.change.settings, violation.at, violation.explanation
    say = Translator(settings.language)
    if at.is_removed:
        explanation = Message("The change removes this. {explanation}", explanation=explanation)
    return Finding(
        severity=(violation.certain and check.severity_in(settings)) or Severity.INFO,
        scope=check.scope,
        category=check.category,
        title=say.tell(violation.title),
        file=at.path,
        line=at.line,
        end_line=at.end_line,
        evidence=at.evidence,
        explanation=say.tell(explanation),
        fix=say.tell(violation.fix),
        edits=[*violation.edits, *_edits(project, at.path, violation.patches)],
        impacted=list(violation.impacted),
        source=f"check:{check.name}",
    )


def limit_corrections(violations: Iterable[Violation]) -> Iterator[Violation]:
    return (each if count < _MAX_CORRECTIONS else replace(each, patches=()) for count, each in enumerate(violations))


def _edits(project: Project, own_path: str, patches: Sequence[Patch]) -> list[Edit]:
    """One for each file, or none: half a correction leaves the fault in place."""
    by_path = defaultdict(set)
    for patch in patches:
        by_path[patch.path or own_path].add(patch)
    edits = [
        to_edits(project.head(path), list(each)) if project.head(path).is_whole else []
        for path, each in by_path.items()
    ]
    return [edit for each in edits for edit in each] if all(edits) else []
