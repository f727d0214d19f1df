"""The code that runs before a batch's routes, and that may guard them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from gandalf.change.diff import Line
from gandalf.code.access.middleware import global_guards, is_code_row, next_root, rows_matching, server_hooks
from gandalf.code.frameworks.mounts import declares_routes, guards_and_mounts, likely_mounters
from gandalf.code.frameworks.nextjs.app import NextApp
from gandalf.code.imports.graph import Graph, import_graph
from gandalf.code.project import File, Project
from gandalf.review.reading import ProjectFiles

Read = Callable[[str], str | None]
# A path, and the numbers of some of its lines.
Excerpt = tuple[str, Iterable[int]]

# In characters: of one file, of the matcher in it, and of all files.
_MAX_FILE, _MAX_MATCHER, _MAX_ALL = 1_400, 600, 3_000
_MAX_CALL_ROWS = 6
# Each takes a search of the bundle's files.
_MAX_ROUTERS = 20


def describe_middleware(project: Project, files: ProjectFiles, shown: Mapping[str, list[Line]]) -> str:
    """`shown` has the lines that the model sees of each file, which are not repeated."""
    if project.change.bundle.paths is None:
        return ""
    graph, live = project.derive(import_graph), [path for path in shown if not project.head(path).is_deleted]
    routers = [path for path in live if declares_routes(project.head(path))][:_MAX_ROUTERS]
    roots = {root for path in live if (root := next_root(graph.revision, path)) is not None}
    apps = [NextApp(graph, root) for root in sorted(roots)]
    read, whole_files = files.text, [path for app in apps for path in app.rerouting.middleware]
    whole_files += [each for path in live for each in server_hooks(graph.revision, path)]
    mounting = _with_mounters(project, files, routers).derive(import_graph)
    wanted = defaultdict[str, set[int]](set)
    excerpts = [
        *(each for path in dict.fromkeys(whole_files) for each in _middleware_file(path, read)),
        *(each for path in routers for each in _mounts(mounting, path)),
        *(each for path in live for each in _global_guards(graph, project.head(path), read)),
    ]
    for path, numbers in excerpts:
        wanted[path].update(numbers)
    blocks, room = [], _MAX_ALL
    for path, numbers in wanted.items():
        if block := _excerpt(path, read(path) or "", numbers - {line.new for line in shown.get(path, ())}):
            blocks.append(block if len(block) <= room else f"File: {path} (not shown)")
            room -= len(blocks[-1])
    bare = (app.root for app in apps if app.routes and not app.rerouting.middleware)
    return "\n".join([*blocks, *(f"The Next.js app in {root or '.'}/ has no middleware file." for root in bare)])


def _with_mounters(project: Project, files: ProjectFiles, routers: list[str]) -> Project:
    """The bundle has at most the files that import a router, and the application may be further up."""
    revision = project.derive(import_graph).revision
    change = files.including({each: None for path in routers for each in likely_mounters(revision, project.head(path))})
    return project if change is project.change else Project(change)


def _middleware_file(path: str, read: Read) -> Iterator[Excerpt]:
    """Its matcher, and as much as fits of the rest: first the function that it exports. SvelteKit's is `handle`."""
    file = File(path, read(path) or "")
    exported = file.exports.named
    if config := exported.get("config"):
        yield path, _fitting(file, range(config.node.line, config.node.end_line + 1), _MAX_MATCHER)
    starts = {name: each.node.line for name, each in exported.items() if name != "config"}
    start = starts.get("handle") or min(starts.values(), default=1)
    imports = {number for each in file.imports for number in range(each.node.line, each.node.end_line + 1)}
    above = (number for number in range(1, start) if number not in imports)
    yield path, _fitting(file, [*range(start, len(file.rows) + 1), *above, *sorted(imports)], _MAX_FILE)


def _fitting(file: File, numbers: Iterable[int], room: int) -> Iterator[int]:
    for number in numbers:
        if is_code_row(row := file.rows[number - 1]):
            if (room := room - len(row.strip()) - 5) < 0:
                return
            yield number


def _mounts(graph: Graph, path: str) -> Iterator[Excerpt]:
    for holder, call in guards_and_mounts(graph, path):
        # In a chain of calls, each starts where the first does.
        first = (call.callee["property"] or call).line
        yield holder, range(first, min(call.end_line + 1, first + _MAX_CALL_ROWS))


def _global_guards(graph: Graph, file: File, read: Read) -> Iterator[Excerpt]:
    for path, pattern in global_guards(graph.revision, file):
        yield path, rows_matching(read(path) or "", pattern)


def _excerpt(path: str, text: str, numbers: set[int]) -> str:
    rows = text.split("\n")
    shown = [
        f"{number}  {rows[number - 1].strip()[:_MAX_MATCHER]}" for number in sorted(numbers) if number <= len(rows)
    ]
    return "\n".join([f"File: {path}", *shown]) if shown and text else ""
