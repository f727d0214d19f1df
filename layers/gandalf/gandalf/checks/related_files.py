"""The files that a check needs beside a change, and that no import leads to."""

import re
from collections.abc import Iterator, Mapping

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.code.frameworks.nextjs.routes import NEXT_CONFIGS, app_root, route_at
from gandalf.code.frameworks.nextjs.site import Site
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import SCRIPT_SUFFIXES, language_of, mentioned_specifiers
from gandalf.code.layout import Layout, folder_of, join, upwards

_NAMES_URL = re.compile(r"""["'`}]/[\w$-]""")


def companions(files: list[FileDiff], graph: Graph, head: Tree) -> list[str]:
    return list(_routing(files, graph, head))


def configuration(chosen: Mapping[str, str], files: list[FileDiff], now: Layout, before: Layout) -> set[str]:
    """What it takes to resolve the chosen files' imports from the bundle alone, and to know how they are built."""
    scripts = {folder_of(path) for path in chosen if path.endswith(SCRIPT_SUFFIXES)}
    python = {above for path in chosen if path.endswith(".py") for above in upwards(folder_of(path))}
    return {
        *_consulted(now, chosen),
        *_consulted(before, before.load(file.old_path for file in files if language_of(file.old_path))),
        *filter(None, (now.nearest(folder, *NEXT_CONFIGS) for folder in scripts)),
        *(join(folder, ".gitignore") for folder in python),
    }


def _consulted(layout: Layout, texts: Mapping[str, str]) -> set[str]:
    """A fresh graph has consulted nothing on behalf of files that were looked at and not chosen."""
    graph = Graph(Layout(layout.paths, layout.load))
    for path, text in texts.items():
        for specifier in mentioned_specifiers(path, text) if language_of(path) else ():
            graph.is_dead(path, graph.resolve(path, specifier))
    return graph.layout.consulted


def _routing(files: list[FileDiff], graph: Graph, head: Tree) -> Iterator[str]:
    """What else may answer a URL that the change writes or takes away, and the files that may link to the latter."""
    scripts = [file for file in files if file.path.endswith(SCRIPT_SUFFIXES)]
    linking = [file.path for file in scripts if any(_NAMES_URL.search(line.text) for line in file.added)]
    gone = [file.old_path for file in files if file.status in (FileStatus.DELETED, FileStatus.RENAMED)]
    roots = {path: app_root(graph.layout, path) for path in linking + gone}
    for root in sorted(set(roots.values())):
        site = Site(graph, root)
        lost = [route for path in gone if roots[path] == root and (route := route_at(root, path))]
        words = sorted({route.prefix for route in lost if route.pattern not in site.patterns} - {""})
        if site.routes and (words or root in map(roots.get, linking)):
            yield from site.rerouting.files
            found = head.containing(words, SCRIPT_SUFFIXES) if words else []
            yield from (path for path in found if app_root(graph.layout, path) == root)
