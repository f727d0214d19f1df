"""A new environment variable's name is one slip away from one that the project has.

Nothing fails at build time: the variable is just unset when the code reads it. A slip is a typo or another order of the
words. The name is compared with those in the project's code, env files, Dockerfiles and Compose files.

It leaves alone a name that is both declared and read, plurals and numbered names.

Already in `.env.example`:
    DATABASE_URL=
In `lib/db.ts`:
  - export const db = connect(process.env.DATABSE_URL);
  + export const db = connect(process.env.DATABASE_URL);
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.change.paths import is_env_file
from gandalf.checks.findings import limit_corrections
from gandalf.checks.rules import Category, File, Message, Node, Project, Scope, Severity, Violation, fact, project_check
from gandalf.checks.rules.secrets._spelling import Slip, remnants, slip_between
from gandalf.checks.rules.secrets._variables import locate
from gandalf.code.frameworks.environment import declared_variables, declares_variables, environment_reads
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.imports.graph import Graph
from gandalf.code.patches import swap
from gandalf.code.revision import folder_of, upwards

# `DATABASE_URL` or `PORT`. The capital comes before the look behind it, which makes the search much faster.
_NAME = re.compile(r"[A-Z](?<!\w[A-Z])(?:[A-Za-z0-9]{0,40}+(?:_[A-Za-z0-9]{1,40}+){1,10}+|[A-Z]{3,39}+)(?!\w)")
_WELL_KNOWN = ("NODE_ENV", "VERCEL_ENV", "VERCEL_URL", "DATABASE_URL", "NEXTAUTH_URL", "NEXTAUTH_SECRET")
_MAX_CANDIDATES = 20
_READS_VARIABLE = re.compile(r"\benv\b[.\[]|\.env\b|environ|getenv")
_LISTS_VARIABLES = re.compile(
    r"(?:^|/)(?:\.env[^/]*\.(?:example|sample|template)|\.env\.dist|example\.env|(?:process-)?env\.d\.ts|env\.(?:ts|m?js))$"
)
_MAX_LISTS = 20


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


def _variable_lists(files: list[FileDiff], head: Tree, _graph: Graph) -> list[str]:
    """The files that list the project's variables, the nearest to the change first."""
    reading = [file.path for file in files if is_env_file(file.path) or _edits_a_read(file)]
    near = {above for path in reading for above in upwards(folder_of(path))}
    found = filter(_LISTS_VARIABLES.search, head.paths if reading else ())
    return sorted(found, key=lambda path: folder_of(path) not in near)[:_MAX_LISTS]


def _edits_a_read(file: FileDiff) -> bool:
    return any("env" in line.text and _READS_VARIABLE.search(line.text) for line in file.added + file.removed)


@project_check(Scope.ENV, Category.CONFIGURATION, Severity.ERROR, needs=_variable_lists)
def find(project: Project) -> Iterator[Violation]:
    spellings = _Spellings(project)
    return limit_corrections(each for file in changed_files(project) for each in _misspellings(file, spellings))


def _misspellings(file: File, spellings: _Spellings) -> Iterator[Violation]:
    for name, place in _added_variables(file).items():
        # A name that is both declared and read works, however it is spelt.
        is_settled = name in spellings.declared and not all(map(declares_variables, spellings.homes[name]))
        if is_settled or name in spellings.former:
            continue
        row = file.rows[(place.line if isinstance(place, Node) else place) - 1]
        others = sorted((spellings.near(name) | _replaced(file)) - {name, *_NAME.findall(row[:999])})
        if meant := next((other for other in others if _was_meant(other, name, file, spellings)), None):
            spelt = [place] if isinstance(place, Node) and place.type != "shorthand_pattern" else []
            yield Violation(
                locate(file, name, place),
                Message("{name} looks like a misspelling of {meant}", name=name, meant=meant),
                Message(
                    "The project knows this variable as {meant}. Under the other name it is unset when the code reads "
                    "it.",
                    meant=meant,
                ),
                Message("Write {meant}.", meant=meant),
                [swap(node, node.text.replace(name, meant)) for node in spelt],
            )


def _added_variables(file: File) -> dict[str, Node | int]:
    added = file.diff.added if file.diff else []
    lines = {line.new for line in added if _NAME.search(line.text)} if _may_name_variables(file) else set()
    if not file.is_code:
        return {name: line for name, line in declared_variables(file).items() if line in lines}
    reads = environment_reads(file) if lines else []
    return {read.name: read.spelling for read in reversed(reads) if read.spelling.line in lines}


def _may_name_variables(file: File) -> bool:
    return "env" in file.text or "config(" in file.text or declares_variables(file.path)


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
