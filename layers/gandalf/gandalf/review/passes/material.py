"""The code that the second pass is shown with its findings.

It depends only on the findings, their files and the files that they rest on, so other edits leave the request as it is.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from gandalf.change.diff import FileDiff
from gandalf.code.imports.graph import import_graph
from gandalf.code.project import Project
from gandalf.llm.file_tools import Fragments
from gandalf.report.finding import Finding
from gandalf.review.grounding.citations import Citation
from gandalf.review.grounding.preexisting import find_in_base
from gandalf.review.grounding.premises import files_rested_on, lines_bearing_on
from gandalf.review.reading import ProjectFiles
from gandalf.review.requests.batches import DiffChunk
from gandalf.review.requests.rehearsals import describe_proofs
from gandalf.review.run import RaisedIn
from gandalf.translations import clip

# In characters: a part of a diff, one file's lines for one finding, and those of all the other files.
_MAX_DIFF, _MAX_EXCERPT, _MAX_EXCERPTS = 12_000, 5_000, 50_000
# Of one file's diff. The parts that hold a finding are shown however many they are.
_MAX_PARTS = 3
_MAX_FILES = 8
_MAX_PROVED = 5
_AROUND = 30
_MAX_ROW = 400


class FindingCase(NamedTuple):
    """A finding, with what code can tell of it before the model is asked."""

    finding: Finding
    # The other files that it rests on, and those of them that the first pass never opened.
    rests_on: list[str]
    unopened: list[str]
    # Its lines in the base, if it may count as having been there before.
    old: Citation | None
    # The checks' findings on its lines that a rehearsal has proved.
    proved: list[Finding]

    @classmethod
    def of(cls, project: Project, finding: Finding, origin: RaisedIn, known: list[Finding]) -> "FindingCase":
        paths, files = files_rested_on(project, finding), project.derive(ProjectFiles)
        unopened = [path for path in paths[:_MAX_FILES] if path not in origin.opened]
        is_in_sight = all(files.text(path) is not None for path in unopened)
        old = find_in_base(project, finding, paths) if is_in_sight else None
        proved = [each for each in known if each.proof and each.overlaps(finding)]
        return cls(finding, paths[:_MAX_FILES], unopened, old, proved)

    def describe_proved(self) -> str:
        return "\n".join(
            f"{each.title}. {each.explanation}{describe_proofs(each)}" for each in self.proved[:_MAX_PROVED]
        )


def whole_text(files: ProjectFiles, path: str) -> str | None:
    text = files.text(path)
    return None if isinstance(text, Fragments) else text


def diffs_for(project: Project, findings: list[Finding]) -> list[DiffChunk]:
    changed, lines = project.change.files, defaultdict(list)
    for finding in findings:
        if finding.file in changed:
            lines[finding.file].append(finding.line)
        else:  # it is in a caller of what changed
            imported = [path for path in project.derive(import_graph).imports(finding.file) if path in changed]
            lines.update({path: lines[path] for path in imported[:_MAX_PARTS]})
    shown = []
    for path, numbers in lines.items():
        parts = split_diff(changed[path])
        needed = [part for part in parts if any(map(part.shows, numbers))]
        spare = [part for part in parts if part not in needed][: max(_MAX_PARTS - len(needed), 0)]
        shown += [part for part in parts if part in needed + spare]
    return shown


def split_diff(file: FileDiff) -> list[DiffChunk]:
    return DiffChunk.of(file).split(_MAX_DIFF)


def lines_around(findings: list[Finding]) -> list[tuple[str, set[int]]]:
    return [(each.file, set(range(max(each.line - _AROUND, 1), each.line + _AROUND + 1))) for each in findings]


def lines_rested_on(files: ProjectFiles, cases: list[FindingCase]) -> dict[tuple[int, str], set[int]]:
    """By a case's number and a path. The cases take turns, and each starts with what was never opened."""
    queues = (
        [(number, case.finding, path) for path in dict.fromkeys(case.unopened + case.rests_on)]
        for number, case in enumerate(cases, 1)
    )
    chosen, taken, room = {}, defaultdict[str, set[int]](set), _MAX_EXCERPTS
    for number, finding, path in (each for turn in zip_longest(*queues) for each in turn if each):
        if (text := whole_text(files, path)) is None:
            continue
        rows, lines = text.split("\n"), lines_bearing_on(finding, path, text, _MAX_EXCERPT)
        if lines and (size := sum(len(rows[each - 1]) + 1 for each in lines - taken[path])) <= room:
            chosen[number, path], room = lines, room - size
            taken[path] |= lines
    return chosen


def show_lines(files: ProjectFiles, wanted: Iterable[tuple[str, set[int]]], diffs: list[DiffChunk]) -> list[str]:
    """One text for each file, unless the diffs show all that is wanted of it."""
    by_path, shown = defaultdict[str, set[int]](set), []
    for path, numbers in wanted:
        by_path[path] |= numbers
    for path, numbers in sorted(by_path.items()):
        rows = text.removesuffix("\n").split("\n") if (text := whole_text(files, path)) else []
        in_diff = {line.new for chunk in diffs if chunk.file.path == path for hunk in chunk.hunks for line in hunk}
        if any(number <= len(rows) for number in numbers - in_diff):
            shown.append("\n".join(_rows(path, rows, numbers)))
    return shown


def describe(finding: Finding) -> str:
    return f"{finding.location} {finding.title}\n{finding.explanation}\nEvidence:\n{finding.evidence}"


def _rows(path: str, rows: list[str], numbers: set[int]) -> Iterator[str]:
    yield f"File: {path}"
    for number, row in enumerate(rows, 1):
        if number in numbers:
            yield f"{number}  {clip(row, _MAX_ROW)}"
        elif number == 1 or number - 1 in numbers:
            yield "@@"
