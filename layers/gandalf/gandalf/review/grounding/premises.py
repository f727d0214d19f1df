"""Finding the other files that a finding rests on, and the lines in them that bear on it."""

import re
from collections import Counter
from collections.abc import Iterator
from os.path import commonpath
from pathlib import PurePosixPath

from gandalf.change.regex import lazy_regex
from gandalf.code.imports.definitions import imported_from_project, imported_names
from gandalf.code.imports.graph import import_graph
from gandalf.code.project import Project
from gandalf.report.finding import Finding
from gandalf.review.grounding.citations import bears_on
from gandalf.review.grounding.units import defines, split_units
from gandalf.review.reading import ProjectFiles

_PATH = lazy_regex(r"[\w.@\[\]/+$-]{1,200}\.[A-Za-z]\w{0,9}")
_NAME = lazy_regex(r"[A-Za-z_]\w{2,}")
# No word of a sentence is written so.
_CODE_NAME = lazy_regex(r"[a-z0-9][A-Z]|\w_\w")
_MAX_SEARCHES = 3
_MAX_UNIT, _AROUND = 60, 10


def files_rested_on(project: Project, finding: Finding) -> list[str]:
    """Those that it names by their paths or by a name that they give its file, then its other impacted files."""
    said = _said_in(finding)
    find_homes = _imported_from if project.head(finding.file).is_code else _defined_in
    named = [*_written_out(project, finding, said), *find_homes(project, finding, said), *finding.impacted]
    return [path for path in dict.fromkeys(named) if path != finding.file]


def lines_bearing_on(finding: Finding, path: str, text: str, room: int) -> set[int]:
    """All of a short file, else the units with the finding's rarest names. `room` is in characters."""
    rows = text.removesuffix("\n").split("\n")
    if len(text) <= room:
        return set(range(1, len(rows) + 1))
    wanted = {*_NAME.findall(finding.evidence), *filter(_CODE_NAME.search, _NAME.findall(_said_in(finding)))}
    wanted |= {PurePosixPath(finding.file).stem, *_NAME.findall(" ".join(re.findall("`(.+?)`", _said_in(finding))))}
    hits = {number: found for number, row in enumerate(rows, 1) if (found := wanted.intersection(_NAME.findall(row)))}
    counts = Counter(name for found in hits.values() for name in found)
    units = {number: unit for unit in split_units(path, text) for number in unit.rows}

    def weight(number: int) -> float:
        is_definition = number == min(units[number].rows) and units[number].name in hits[number]
        return is_definition + sum(len(name) / 10 / counts[name] for name in sorted(hits[number]))

    chosen: set[int] = set()
    for number in sorted(filter(units.__contains__, hits), key=weight, reverse=True):
        first, last = min(units[number].rows), max(units[number].rows)
        if last - first > _MAX_UNIT:
            first, last = max(first, number - _AROUND), min(last, number + 3 * _AROUND)
        more = set(range(first, last + 1)) - chosen
        if (size := sum(len(rows[each - 1]) + 1 for each in more)) <= room:
            chosen, room = chosen | more, room - size
    return chosen


def _said_in(finding: Finding) -> str:
    return f"{finding.title}\n{finding.explanation}"


def _written_out(project: Project, finding: Finding, said: str) -> Iterator[str]:
    """Of the files that a short name fits, the nearest."""
    paths = project.change.bundle.paths or list(project.change.texts)
    for name in dict.fromkeys(each.removeprefix("./").removeprefix("@/") for each in _PATH.findall(said)):
        if fitting := [path for path in paths if path == name or path.endswith(f"/{name}")]:
            yield max(fitting, key=lambda path: (path == name, len(commonpath([path, finding.file])), -len(path)))


def _imported_from(project: Project, finding: Finding, said: str) -> Iterator[str]:
    file, words = project.head(finding.file), set(_NAME.findall(said))
    for name, module in imported_from_project(file).items():
        if name in words:
            origin = project.derive(import_graph).lookup(module, imported_names(file)[name][1]).origin
            yield origin.path if origin else module


def _defined_in(project: Project, finding: Finding, said: str) -> Iterator[str]:
    """For a language whose imports are not read: where a function that its file uses is defined, if in one place."""
    files = project.derive(ProjectFiles)
    used = set(_NAME.findall(files.text(finding.file) or ""))
    names = [name for name in dict.fromkeys(_NAME.findall(said)) if name in used and _CODE_NAME.search(name)]
    for name in names[:_MAX_SEARCHES]:
        matches = files.search(name, "").matches
        homes = {each.path for each in matches if defines(each.text, name) and bears_on(each.path, finding)}
        yield from homes if len(homes) == 1 else ()
