"""Choosing the whole files that go into a bundle."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import filterfalse

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.limits import MEGABYTE
from gandalf.change.lock_files import chooses_sources, foreign_sources
from gandalf.change.paths import is_bulk_or_lock, is_env_file, is_third_party
from gandalf.checks.catalogue import needed_by_checks
from gandalf.code.frameworks.nextjs.routes import NEXT_CONFIGS
from gandalf.code.imports.dependants import Risk, find_dependants, is_index, may_pass_on, spellings
from gandalf.code.imports.export_changes import compare_exports
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import PYTHON, SCRIPT_SUFFIXES, importer_suffixes, language_of, mentioned_specifiers
from gandalf.code.revision import Revision, folder_of, join, upwards
from gandalf.code.symbols import WHOLE
from gandalf.translations import Message

# The files that a check needs: callers that may break, migrations, configuration.
MAX_EVIDENCE = 24 * MEGABYTE
# The files that only the review reads. Every byte is searched for secrets twice, which a small audit feels.
MAX_BACKGROUND = MEGABYTE
BACKGROUND_PER_CHANGED_BYTE = 4
# Past this many words, reading every source file is faster than searching for each word.
_MAX_WORDS = 40
# Like other patterns that search whole files, it begins with plain letters, which is many times faster.
_HAS_STAR = re.compile(r"port(?<=(?:ex|im)port)\s*(?:type\s*)?\*(?!\s*as\b)")
# Looking for this leads through every module behind a barrel.
_NO_NAME = "\0"


def gather_context(
    files: list[FileDiff], head: Tree, base: Tree, note: Callable[[str], None] | None = None
) -> dict[str, str]:
    """The changed files are never left out for their size. `note` is told when some of their context is."""
    now, before = Graph(Revision(head.paths, head.read)), Graph(Revision(base.paths, base.read))
    changed = now.revision.load(
        f.path for f in files if f.status is not FileStatus.DELETED and _is_text(f.path) and not f.binary
    )
    before.revision.load(file.old_path for file in files if language_of(file.old_path))
    # A project's first audit changes every file, which leaves none to search for.
    has_others = any(path not in changed and _is_text(path) for path in head.paths)
    evidence, background = _related(files, changed, head, now, before) if has_others else ([], [])
    room = MAX_BACKGROUND + BACKGROUND_PER_CHANGED_BYTE * sum(map(len, changed.values()))

    chosen = dict(changed)
    left_out = {*_add(chosen, now.revision, evidence, MAX_EVIDENCE), *_add(chosen, now.revision, background, room)}
    chosen |= now.revision.load(_configuration(chosen, files, now.revision, before.revision))
    chosen |= head.read(_lock_context(files, head))
    if (count := len(left_out - chosen.keys())) and note:
        note(
            Message(
                "The bundle holds the whole change, but had no room for {count} of the unchanged files related to it.",
                count=count,
            )
        )
    return dict(sorted(chosen.items()))


def _related(
    files: list[FileDiff], changed: dict[str, str], head: Tree, now: Graph, before: Graph
) -> tuple[list[str], list[str]]:
    """The files that the checks need, and those that only the review reads, the most useful first."""
    dependants = find_dependants(
        compare_exports(files, now, before), now, before, partial(_candidates, head, [now, before])
    )
    by_risk = {risk: sorted(path for path, each in dependants.items() if each.risk is risk) for risk in Risk}

    breaking = by_risk[Risk.MAY_BREAK]
    names = {name for path in breaking for name in dependants[path].names}
    barrels = [*_barrels([now], breaking, names), *_barrels([now, before], list(changed), names)]
    evidence = [*breaking, *barrels, *needed_by_checks(files, head, now)]
    background = [*_imported(now, changed), *by_risk[Risk.CALLS], *by_risk[Risk.IMPORTS]]
    return evidence, background


def _configuration(chosen: Mapping[str, str], files: list[FileDiff], now: Revision, before: Revision) -> set[str]:
    """What it takes to resolve the chosen files' imports from the bundle alone, and to know how they are built."""
    scripts = {folder_of(path) for path in chosen if path.endswith(SCRIPT_SUFFIXES)}
    python = {above for path in chosen if language_of(path) is PYTHON for above in upwards(folder_of(path))}
    return {
        *_consulted(now, chosen),
        *_consulted(before, before.load(file.old_path for file in files if language_of(file.old_path))),
        *filter(None, (now.nearest(folder, *NEXT_CONFIGS) for folder in scripts)),
        *(join(folder, ".gitignore") for folder in python),
    }


def _consulted(revision: Revision, texts: Mapping[str, str]) -> set[str]:
    """A fresh graph has consulted nothing on behalf of files that were looked at and not chosen."""
    graph = Graph(Revision(revision.paths, revision.load))
    for path, text in texts.items():
        for specifier in mentioned_specifiers(path, text) if language_of(path) else ():
            graph.is_dead(path, graph.resolve(path, specifier))
    return graph.revision.consulted


def _lock_context(files: list[FileDiff], head: Tree) -> Iterator[str]:
    """A lock file is large, so it goes whole only when its diff cannot tell whether a host is new to the project."""
    for lock in files:
        if foreign_sources(lock, files, {}):
            yield lock.path
            yield from (path for path in head.paths if chooses_sources(path, lock.path))


def _candidates(head: Tree, graphs: list[Graph], modules: list[str]) -> Iterator[str]:
    suffixes = tuple({each for path in modules for each in importer_suffixes(language_of(path))})
    words = {word for graph in graphs for word in spellings([m for m in modules if m in graph.revision.paths], graph)}
    # A folder's index is also imported from within, as `.` or `..`.
    inside = tuple(f"{folder_of(path)}/".lstrip("/") for path in modules if is_index(path))
    if len(words) > _MAX_WORDS:
        return (path for path in head.paths if path.endswith(suffixes) and not is_third_party(path))
    found = head.containing(sorted(words), sorted(suffixes)) if words else []
    return filterfalse(
        is_third_party, [*found, *(path for path in head.paths if path.startswith(inside) and path.endswith(suffixes))]
    )


def _imported(graph: Graph, changed: dict[str, str]) -> list[str]:
    """What the changed files import, and the files behind those that only pass a name on. Few need parsing for it."""
    targets = {path: _targets(graph, path, text) for path, text in changed.items() if language_of(path)}
    direct = [each for found in targets.values() for each in found if each not in changed and _is_text(each)]
    texts = graph.revision.load(each for found in targets.values() for each in found if language_of(each))
    barrels = {path for path, text in texts.items() if may_pass_on(path, text)}
    links = (link for path, found in targets.items() if not barrels.isdisjoint(found) for link in graph.links(path))
    names = ((link.target, each.name) for link in links if link.target in barrels for each in link.statement.bindings)
    return [*direct, *(path for barrel, name in names for path in graph.lookup(barrel, name).trail)]


def _targets(graph: Graph, path: str, text: str) -> list[str]:
    return sorted(filter(None, {graph.resolve(path, each).path for each in mentioned_specifiers(path, text)}))


def _barrels(graphs: list[Graph], paths: list[str], names: set[str]) -> Iterator[str]:
    """A name is only missing from a barrel if it is missing from every module that the barrel passes on."""
    for graph in graphs:
        for path, text in graph.revision.load(paths).items():
            if _HAS_STAR.search(text):
                asked = sorted(_NO_NAME if name == WHOLE else name for name in names)
                yield from (each for name in asked for each in graph.lookup(path, name).trail)


def _add(chosen: dict[str, str], revision: Revision, paths: list[str], room: int) -> Iterator[str]:
    """Add what fits, in order, and give the rest."""
    wanted = (path for path in dict.fromkeys(paths) if path not in chosen and _is_text(path))
    for path, text in revision.load(wanted).items():
        if len(text) <= room:
            chosen[path], room = text, room - len(text)
        else:
            yield path


def _is_text(path: str) -> bool:
    """Lock files, binaries and bulk data are read by their diff alone."""
    return bool(language_of(path) or is_env_file(path)) or not is_bulk_or_lock(path)
