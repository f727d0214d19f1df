"""The unchanged files that a flow may begin in, or go on to."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, join_lines
from gandalf.change.paths import ships
from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import File, Project, fact
from gandalf.checks.violation import is_changed
from gandalf.code.flow.sinks import Sink, reached_by_parameters, sites_of
from gandalf.code.flow.sources import may_read_a_request
from gandalf.code.frameworks.runtime import is_server_file
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import language_of, mentioned_specifiers
from gandalf.code.scope import function_name

_MAX_CALLERS, _MAX_CHANGED, _MAX_CALLED = 40, 30, 12
_MAY_VET = lazy_regex(
    r"(?i)\.(?:includes|has|test|(?:full)?match|starts_?with|uuid|enum|regex|number|refine)\(|basename|secure_filename"
    r"|sanit|escape|\bLiteral\[|pattern=|hostname|netloc"
)


def list_called_files(files: list[FileDiff], _: Tree, graph: Graph) -> Iterator[str]:
    """A bundle has what a changed file imports. These are one step further, as what a route's service uses is."""
    for diff in islice((each for each in files if ships(each.path) and each.added), _MAX_CHANGED):
        file = graph.file(diff.path)
        if file and may_read_a_request(file) and is_server_file(file):
            called = set(re.findall(r"\b\w++(?=[.(])", join_lines(diff.added)))
            links = (
                link for link in graph.links(diff.path) if any(each.local in called for each in link.statement.bindings)
            )
            texts = graph.revision.load(path for link in links for path in graph.targets(link) if language_of(path))
            further = (
                graph.resolve(path, each).path
                for path, text in texts.items()
                for each in sorted(mentioned_specifiers(path, text))
            )
            yield from islice(dict.fromkeys(filter(None, further)), _MAX_CALLED)


def find_callers(file: File, sinks: tuple[Sink, ...]) -> list[File]:
    """Those that read a request, and use something of this file's that the change may have made harmful."""
    readers = file.project.derive(_unchanged_readers)
    if not (readers and file.is_code and file.before.text) or file.is_bundled:
        return []
    is_edited = any(is_changed(file, site.function) for site in sites_of(file, sinks) if site.function)
    ways = _ways_to(file, sinks) if is_edited else set()
    names = {name for name, *_ in ways and ways - _ways_to(file.before, sinks)} | _loosened(file)
    return list(dict.fromkeys(each for name in sorted(names) for each in readers.get(name, ())))[:_MAX_CALLERS]


def _unchanged_readers(project: Project) -> dict[str, list[File]]:
    """The unchanged files that may read a request, by each word that they hold."""
    found = defaultdict(list)
    for file in (project.head(path) for path in project.change.texts if path not in project.change.files):
        if ships(file.path) and file.is_code and may_read_a_request(file):
            for word in set(re.findall(r"\w+", file.text)):
                found[word].append(file)
    return found


def _ways_to(file: File, sinks: tuple[Sink, ...]) -> set[tuple[str, Sink, str, frozenset[str]]]:
    """By which the parameters of its functions reach a sink, for the functions that such files name."""
    named = ((function_name(each), each) for each in file.root.find("function"))
    used = ((name, each) for name, each in named if name in file.project.derive(_unchanged_readers))
    found = ((name, reached_by_parameters(file, each, sinks)) for name, each in used)
    return {(name, each.sink, each.flow.prefix, each.flow.tests) for name, arrivals in found for each in arrivals}


@fact
def _loosened(file: File) -> set[str]:
    """What the file declares around each test or constraint that the change takes out or rewrites."""
    removed = [line.old for line in file.diff.removed if _MAY_VET.search(line.text)] if file.diff else []
    exports = file.before.exports.named.items() if removed else ()
    spans = ((name, bisect_left(removed, each.node.line), each.node.end_line) for name, each in exports)
    return {name for name, index, end in spans if index < len(removed) and removed[index] <= end}
