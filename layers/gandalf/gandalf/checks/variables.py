"""Environment variables whose names are mistyped."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gandalf.checks.check import Hit, check
from gandalf.checks.code.faults import Fault, Text, to_hits
from gandalf.checks.code.spelling import Slip, remnants, slip_between
from gandalf.code.file import File, fact
from gandalf.code.frameworks.environment import (
    READS_ENVIRONMENT,
    declared_variables,
    declares_variables,
    environment_reads,
)
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.node import Node
from gandalf.code.patches import swap
from gandalf.code.project import Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_NAME = re.compile(r"(?<!\w)[A-Z][A-Za-z0-9]{0,40}(?:_[A-Za-z0-9]{1,40}){1,10}(?!\w)|\b[A-Z]{4,40}\b")
_WELL_KNOWN = ("NODE_ENV", "VERCEL_ENV", "VERCEL_URL", "DATABASE_URL", "NEXTAUTH_URL", "NEXTAUTH_SECRET")
_MAX_CANDIDATES = 20


@dataclass
class _Spellings:
    """The names in every file of the bundle, as it stands and as it stood."""

    project: Project

    @cached_property
    def homes(self) -> dict[str, set[str]]:
        homes = defaultdict(set)
        for path, text in self.project.change.texts.items():
            for name in _NAME.findall(text):
                homes[name].add(path)
        return homes

    @cached_property
    def declared(self) -> set[str]:
        texts = self.project.change.texts
        return {name for path in filter(declares_variables, texts) for name in _NAME.findall(texts[path])}

    @cached_property
    def former(self) -> set[str]:
        change = self.project.change
        return {name for path in {*change.texts, *change.files} for name in _NAME.findall(change.base_text(path))}

    @cached_property
    def _by_remnant(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in sorted(filter(str.isupper, {*self.homes, *self.former, *_WELL_KNOWN})):
            for remnant in remnants(name):
                index[remnant].append(name)
        return index

    def near(self, name: str) -> set[str]:
        return {other for each in remnants(name) for other in self._by_remnant.get(each, [])[:_MAX_CANDIDATES]}

    def stands_outside(self, name: str, file: File) -> bool:
        homes = self.homes.get(name, set())
        return len(homes) > (file.path in homes)


@check("misspelt_variable", Scope.ENV, Category.CONFIGURATION, Severity.ERROR)
def misspelt_variable(project: Project) -> Iterator[Hit]:
    """A new environment variable's name is one slip away from one that the project has."""
    spellings = _Spellings(project)
    return to_hits((file, fault) for file in changed_files(project) for fault in _faults(file, spellings))


def _faults(file: File, spellings: _Spellings) -> Iterator[Fault]:
    for name, place in _added_variables(file).items():
        # A name that is both declared and read works, however it is spelt.
        is_settled = name in spellings.declared and not all(map(declares_variables, spellings.homes[name]))
        if is_settled or name in spellings.former:
            continue
        others = sorted(
            (spellings.near(name) | _replaced(file)) - {name, *_NAME.findall(file.rows[place.line - 1][:999])}
        )
        if meant := next((other for other in others if _was_meant(other, name, file, spellings)), None):
            spelt = [place] if isinstance(place, Node) and place.type != "shorthand_pattern" else []
            yield Fault(
                place,
                Message("{name} looks like a misspelling of {meant}", name=name, meant=meant),
                Message(
                    "The project knows this variable as {meant}. Under the other name it is unset when the code reads "
                    "it.",
                    meant=meant,
                ),
                Message("Write {meant}.", meant=meant),
                [swap(node, node.text.replace(name, meant)) for node in spelt],
            )


def _added_variables(file: File) -> dict[str, Node | Text]:
    added = file.diff.added if file.diff else []
    lines = {line.new for line in added if _NAME.search(line.text)}
    if not file.is_code:
        return {name: Text(line, line, name) for name, line in declared_variables(file).items() if line in lines}
    if not (lines and re.search(READS_ENVIRONMENT, file.text)):
        return {}
    return {read.name: read.spelling for read in reversed(environment_reads(file)) if read.spelling.line in lines}


@fact
def _replaced(file: File) -> set[str]:
    """The names that the change takes out of a file."""
    removed = {name for line in (file.diff.removed if file.diff else ()) for name in _NAME.findall(line.text)}
    return set(sorted(removed - set(_NAME.findall(file.text)))[:_MAX_CANDIDATES])


def _was_meant(meant: str, name: str, file: File, spellings: _Spellings) -> bool:
    """The less a name looks like a slip by itself, the more the project must show that the other is the right one."""
    is_in_use = file.is_code and spellings.stands_outside(meant, file)
    is_declared = is_in_use and meant in spellings.declared and file.path not in spellings.homes[meant]
    match slip_between(name, meant):
        case Slip.COMMON_WORD:
            return True
        case Slip.OTHER_WORD:
            return is_in_use
        case Slip.LAYOUT:
            return is_declared
        case Slip.ENDING:
            return is_declared and meant in _replaced(file)
    return False
