"""The files that depend on what a change alters, directly or through barrels, found with little parsing."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from gandalf.change.diff import FileStatus
from gandalf.code.imports.export_changes import ChangeKind, ExportChanges
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import language_of, mentioned_specifiers
from gandalf.code.languages.javascript.resolver import ScriptResolver
from gandalf.code.languages.python.resolver import INIT
from gandalf.code.revision import folder_of
from gandalf.code.symbols import DEFAULT, WHOLE

_MAX_BARRELS = 6
_PASSES_ON = re.compile(r"export(?:\s*(?:type\s*)?[*{]| default \w+;?$|s(?<=module\.exports))", re.MULTILINE)


class Risk(IntEnum):
    IMPORTS = 0  # it imports a changed file, and nothing in it that changed
    CALLS = 1
    MAY_BREAK = 2


# By file, the names that it offers and that changed.
Risks = dict[str, dict[str, Risk]]
# The files that may import one of these modules.
Candidates = Callable[[list[str]], Iterable[str]]


@dataclass
class Dependant:
    risk: Risk = Risk.IMPORTS
    names: set[str] = field(default_factory=set)


def find_dependants(changes: ExportChanges, head: Graph, base: Graph, candidates: Candidates) -> dict[str, Dependant]:
    """Text decides, so a dependant may turn out to use another thing of the same name."""
    changed = _risks(changes)
    graphs = [head, base] if any(path not in head.revision.paths for path in changed) else [head]
    found: dict[str, Dependant] = {}
    for depth in range(_MAX_BARRELS):
        onward: Risks = {}
        for path, text, exported in _importers(changed, graphs, candidates):
            names = {name: risk for name, risk in exported.items() if name in text or name in (DEFAULT, WHOLE)}
            passed = _passed_on(head, path, text, exported)
            if names or passed or not depth:
                dependant = found.setdefault(path, Dependant())
                dependant.risk = max([dependant.risk, *names.values(), *passed.values()])
                dependant.names |= names.keys()
            if passed:
                onward[path] = passed
        changed = onward
    return found


def spellings(modules: Iterable[str], graph: Graph) -> set[str]:
    """The words with which a specifier of one of these modules can end."""
    wanted = set(modules)
    words = {_last_word(path) for path in wanted}
    words |= {_last_word(folder_of(path)) for path in wanted if is_index(path)}
    if any(graph.resolver_for(path) is graph.scripts for path in wanted):
        words |= {_last_word(specifier) for specifier, path in graph.scripts.other_names if path in wanted}
    return words - {""}


def is_index(path: str) -> bool:
    return _last_word(path) in ("index", "__init__")


def may_pass_on(path: str, text: str) -> bool:
    return path.endswith(INIT) or bool(_PASSES_ON.search(text))


def _risks(changes: ExportChanges) -> Risks:
    changed: Risks = {}
    for file, altered in changes:
        risks = {each.name: Risk.CALLS if each.kind is ChangeKind.BODY else Risk.MAY_BREAK for each in altered}
        if file.status in (FileStatus.DELETED, FileStatus.RENAMED) and _is_importable(file.old_path):
            changed[file.old_path] = {**risks, WHOLE: Risk.MAY_BREAK}
        if file.status is not FileStatus.DELETED and language_of(file.path):
            changed[file.path] = risks
    return changed


def _is_importable(path: str) -> bool:
    return bool(language_of(path)) or path.endswith((".json", ".css", ".scss", ".svg", ".png", ".jpg"))


def _importers(
    changed: Risks, graphs: list[Graph], candidates: Candidates
) -> Iterator[tuple[str, str, dict[str, Risk]]]:
    if not changed:
        return
    endings = {word for graph in graphs for word in spellings(changed, graph)} | {"", ".", ".."}
    for path, text in graphs[0].revision.load(candidates(list(changed))).items():
        specifiers = [
            each for each in mentioned_specifiers(path, text) if graphs[0].resolver_for(path).last_word(each) in endings
        ]
        targets = {graph.resolve(path, each).path for each in specifiers for graph in graphs}
        if imported := [changed[target] for target in targets if target in changed and target and target != path]:
            yield path, text, dict(sorted((item for each in imported for item in each.items()), key=lambda i: i[1]))


def _passed_on(graph: Graph, path: str, text: str, exported: dict[str, Risk]) -> dict[str, Risk]:
    """What a barrel offers of these names, as it calls them."""
    if not exported or not may_pass_on(path, text):
        return {}
    exports, passed = graph.exports(path), {}
    for name, export in exports.named.items():
        if export.forward and export.forward.name == WHOLE:
            passed[name] = max(exported.values())
        elif export.forward and export.forward.name in exported:
            passed[name] = exported[export.forward.name]
    starred = {name: risk for name, risk in exported.items() if exports.stars and name != DEFAULT}
    # Where a lost module's names are known, they tell its users from the barrel's many others.
    return passed | {name: risk for name, risk in starred.items() if name != WHOLE or len(starred) == 1}


def _last_word(path: str) -> str:
    return ScriptResolver.last_word(path).removesuffix(".py")
