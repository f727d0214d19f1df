"""From a check's violations to the report's findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gandalf.change.secrets import MARKER
from gandalf.checks.check import Check
from gandalf.checks.violation import Violation
from gandalf.code.patches import Patch
from gandalf.code.project import File, Project
from gandalf.report.finding import Edit, Finding
from gandalf.report.places import name_check_cause
from gandalf.settings import Severity
from gandalf.translations import Message, Translator

# Each correction searches its whole file, so their number bounds the time.
_MAX_CORRECTIONS = 100
_MAX_CONTEXT_LINES = 30


def to_finding(check: Check, violation: Violation, project: Project) -> Finding:
    settings, at, explanation = project.change.settings, violation.at, violation.explanation
    say = Translator(settings.language)
    if at.is_removed:
        explanation = Message("The change removes this. {explanation}", explanation=explanation)
    counts = violation.certain and (not violation.harmless or check.name in settings.checks)
    return Finding(
        severity=(counts and check.severity_in(settings)) or Severity.INFO,
        scope=check.scope,
        category=check.category,
        title=say.tell(violation.title),
        file=at.path,
        line=at.line,
        end_line=at.end_line,
        evidence=at.evidence,
        explanation=say.tell(explanation),
        fix=say.tell(violation.fix),
        proof=violation.proof,
        edits=[*violation.edits, *_edits(project, at.path, violation.patches)],
        impacted=list(violation.impacted),
        source=f"check:{check.name}",
        cause=violation.cause and name_check_cause(check.name, violation.cause),
        role=violation.role,
    )


def limit_corrections(violations: Iterable[Violation]) -> Iterator[Violation]:
    return (each if count < _MAX_CORRECTIONS else replace(each, patches=()) for count, each in enumerate(violations))


def _edits(project: Project, own_path: str, patches: Sequence[Patch]) -> list[Edit]:
    """One for each file, or none: half a correction leaves the fault in place."""
    by_path = defaultdict(set)
    for patch in patches:
        by_path[patch.path or own_path].add(patch)
    edits = [edit for path, each in by_path.items() if (edit := _edit(project.head(path), sorted(each)))]
    return edits if len(edits) == len(by_path) else []


def _edit(file: File, patches: list[Patch]) -> Edit | None:
    """Nothing where the text is redacted or only partly shown, since the real file holds something else."""
    if not file.is_whole:
        return None
    start, end = _unique_span(file.data, patches[0].start, patches[-1].end)
    search, parts, done = file.data[start:end], [], start
    for patch in patches:
        parts += [file.data[done : patch.start], patch.text.encode(errors="replace")]
        done = patch.end
    edit = Edit(path=file.path, search=search.decode(), replace=b"".join([*parts, file.data[done:end]]).decode())
    return edit if _stands_once(file.data, search) and not MARKER.search(edit.search) else None


def _unique_span(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Whole lines, and as few of them as will do."""
    start, end = data.rfind(b"\n", 0, start) + 1, _line_end(data, end)
    for _ in range(_MAX_CONTEXT_LINES):
        if _stands_once(data, data[start:end]):
            break
        start, end = data.rfind(b"\n", 0, max(start - 1, 0)) + 1, _line_end(data, end + 1)
    return start, end


def _line_end(data: bytes, offset: int) -> int:
    return found if (found := data.find(b"\n", offset)) >= 0 else len(data)


def _stands_once(data: bytes, part: bytes) -> bool:
    return data.find(part, data.find(part) + 1) < 0
