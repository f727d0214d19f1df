"""The files that a check needs beside a change, and that no import leads to."""

import re
from collections.abc import Iterator, Mapping

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.paths import is_env_file
from gandalf.code.frameworks.nextjs.routes import NEXT_CONFIGS, app_root, route_at
from gandalf.code.frameworks.nextjs.site import Site
from gandalf.code.import_statements import mentioned_specifiers
from gandalf.code.imports.graph import Graph
from gandalf.code.imports.layout import Layout, folder_of, join, upwards
from gandalf.code.source import SCRIPT_SUFFIXES, grammar_of

_MAX_OF_A_KIND = 20
_READS_VARIABLE = re.compile(r"\benv\b[.\[]|\.env\b|environ|getenv")
_LISTS_VARIABLES = re.compile(
    r"(?:^|/)(?:\.env[^/]*\.(?:example|sample|template)|\.env\.dist|example\.env|(?:process-)?env\.d\.ts|env\.(?:ts|m?js))$"
)
_TEMPLATE = re.compile(r"(?i)mail.*\.(?:html?|hbs|handlebars|j2|jinja2?|liquid|mustache|txt)$|\.mjml$")
_FILE_STEM = re.compile(r"""["'`/]([\w-]++)(?=[."'`])""")
_NAMES_URL = re.compile(r"""["'`}]/[\w$-]""")


def companions(files: list[FileDiff], graph: Graph, head: Tree) -> list[str]:
    return [
        *_variable_lists(files, head)[:_MAX_OF_A_KIND],
        *_email_partners(files, graph.layout, head)[:_MAX_OF_A_KIND],
        *_routing(files, graph, head),
    ]


def configuration(chosen: Mapping[str, str], files: list[FileDiff], now: Layout, before: Layout) -> set[str]:
    """What it takes to resolve the chosen files' imports from the bundle alone, and to know how they are built."""
    scripts = {folder_of(path) for path in chosen if path.endswith(SCRIPT_SUFFIXES)}
    python = {above for path in chosen if path.endswith(".py") for above in upwards(folder_of(path))}
    return {
        *_consulted(now, chosen),
        *_consulted(before, before.load(file.old_path for file in files if grammar_of(file.old_path))),
        *filter(None, (now.nearest(folder, *NEXT_CONFIGS) for folder in scripts)),
        *(join(folder, ".gitignore") for folder in python),
    }


def _consulted(layout: Layout, texts: Mapping[str, str]) -> set[str]:
    """A fresh graph has consulted nothing on behalf of files that were looked at and not chosen."""
    graph = Graph(Layout(layout.paths, layout.load))
    for path, text in texts.items():
        for specifier in mentioned_specifiers(path, text) if grammar_of(path) else ():
            graph.is_dead(path, graph.resolve(path, specifier))
    return graph.layout.consulted


def _variable_lists(files: list[FileDiff], head: Tree) -> list[str]:
    """The nearest to the change come first."""
    reading = [
        file.path
        for file in files
        if is_env_file(file.path) or any(_READS_VARIABLE.search(line.text) for line in file.added + file.removed)
    ]
    near = {above for path in reading for above in upwards(folder_of(path))}
    found = filter(_LISTS_VARIABLES.search, head.paths if reading else ())
    return sorted(found, key=lambda path: folder_of(path) not in near)


def _email_partners(files: list[FileDiff], layout: Layout, head: Tree) -> list[str]:
    """The templates that changed code names, and the code that names a changed template."""
    code = layout.load(file.path for file in files if grammar_of(file.path)).values()
    named = {stem for text in code if "mail" in text.lower() for stem in _FILE_STEM.findall(text)}
    templates = [path for path in head.paths if _stem(path) in named and _TEMPLATE.search(path)] if named else []
    words = sorted({_stem(file.path) + end for file in files if _TEMPLATE.search(file.path) for end in ".\"'"})
    senders = layout.load(head.containing(words, (*SCRIPT_SUFFIXES, ".py"))) if words else {}
    return templates + [path for path, text in senders.items() if "mail" in text.lower()]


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


def _stem(path: str) -> str:
    """`reset.mjml` is rendered as `reset.html`, or as plain `reset`."""
    return path.rpartition("/")[2].partition(".")[0]
