"""Whether code is built into what the browser loads: it is client code, or client code leads to it through imports."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from gandalf.change.bundle import Tree
from gandalf.change.paths import is_deployed, is_route
from gandalf.code.facts import fact
from gandalf.code.frameworks.runtime import has_directive, in_browser, on_server
from gandalf.code.imports.definitions import graph_of, imported_modules
from gandalf.code.imports.dependants import may_pass_on, spellings
from gandalf.code.imports.graph import Graph
from gandalf.code.imports.imported_names import names_imported_by
from gandalf.code.languages import SCRIPT_SUFFIXES, mentioned_specifiers
from gandalf.code.node import Node
from gandalf.code.project import File, Project
from gandalf.code.scope import references

# How Nuxt, Vue, Vite and SvelteKit keep a part of a component to the server.
_SERVER_RENDERING = re.compile(
    rb"\b(?:(?:process|meta)\.(?:server|client)|SSR|browser)\b|[sS]erverPrefetch|[aA]syncData"
)
_MAX_IMPORTERS, _MAX_STEPS = 200, 2000


def is_client_code(file: File, node: Node) -> bool:
    return in_browser(file, node) and _server_rendered(file).isdisjoint(node.ancestors())


def stays_on_server(file: File, value: Node) -> bool:
    """Client code may call it, and the build still keeps it out."""
    is_remote = has_directive(file.root, "use server") or has_directive(value["body"], "use server")
    return is_remote or "createServerFn" in value.dotted or "server-only" in imported_modules(file)


def find_client(home: File, start: Node, is_client: Callable[[File, Node], bool]) -> tuple[File, Node] | None:
    """The nearest client code that needs this node. A build drops what nothing uses, unless it runs on import."""
    waiting, seen = deque([(home, start)]), {start}
    while waiting and len(seen) < _MAX_STEPS:
        file, node = waiting.popleft()
        holders = (each for each in node.ancestors() if each.type in ("function", "call"))
        if on_server(file, node) or any(stays_on_server(file, each) for each in (node, *holders)):
            continue
        if is_client(file, node):
            return file, node
        users = [(user, use) for user, use in _uses(file, node) if use not in seen and not use.inside("type_query")]
        seen.update(use for _, use in users)
        waiting += users
    return None


def with_importers(paths: list[str], head: Tree, graph: Graph) -> list[str]:
    """For a bundle: these files, and those through which client code may import them, the nearest first."""
    found, latest = dict.fromkeys(paths), set(paths)
    while latest and len(found) < _MAX_IMPORTERS:
        texts = graph.revision.load(latest)
        modules = {path for path, text in texts.items() if not (is_route(path) or "use client" in text)}
        words = sorted(spellings(modules, graph))
        candidates = filter(is_deployed, head.containing(words, SCRIPT_SUFFIXES) if words else ())
        texts = graph.revision.load(path for path in candidates if path not in found)
        latest = {path for path, text in texts.items() if not modules.isdisjoint(_targets(graph, path, text))}
        found |= dict.fromkeys(sorted(latest))
    return list(found)


def _uses(file: File, node: Node) -> Iterator[tuple[File, Node]]:
    """What refers to the top-level declaration that holds this node, here and in other files."""
    statement = _statement_of(node)
    names = [(name, each) for name, each in _declared(file)[statement] if node in each]
    yield from ((file, use) for name, each in names for use in references(name, each))
    exported = {name for name, each in _exported(file)[statement] if node in each}
    graph = graph_of(file)
    for name in (name for path in importers_of(file) if exported for name in names_imported_by(graph, path)):
        origin = name.found.origin
        if origin and origin.path == file.path_then and origin.export and origin.export.name in exported:
            yield from ((name.file, use) for use in name.references)
    for link in (link for path in importers_of(file) if _runs_on_import(file, node) for link in graph.links(path)):
        is_type = link.statement.bindings and all(each.type_only for each in link.statement.bindings)
        if link.target == file.path_then and not is_type and (importer := graph.file(link.importer)):
            yield importer, link.statement.node


@fact
def _declared(file: File) -> dict[Node, list[tuple[str, Node]]]:
    return _by_statement(file.declarations)


@fact
def _exported(file: File) -> dict[Node, list[tuple[str, Node]]]:
    return _by_statement((name, node) for name, each in file.exports.named.items() for node in each.nodes)


def _by_statement(named: Iterable[tuple[str, Node]]) -> dict[Node, list[tuple[str, Node]]]:
    found = defaultdict(list)
    for name, node in named:
        found[_statement_of(node)].append((name, node))
    return found


def _statement_of(node: Node) -> Node:
    """The top-level one."""
    return [node, *node.ancestors()][-2] if node.parent else node


def _runs_on_import(file: File, node: Node) -> bool:
    is_import = any(node is each.node for each in file.imports)
    return is_import or (not node.function and bool(node.inside("call", "new_expression")))


@fact
def importers_of(file: File) -> list[str]:
    """Through barrels too."""
    by_target = file.project.derive(_importers_at_head if file.is_head else _importers_in_base)
    found = list(by_target[file.path_then])
    for path in found:
        is_barrel = may_pass_on(path, graph_of(file).revision.text(path) or "")
        found += [each for each in by_target[path] if is_barrel and each not in found]
    return found


def _importers_at_head(project: Project) -> dict[str, list[str]]:
    return _by_target([project.head(path) for path in project.change.texts])


def _importers_in_base(project: Project) -> dict[str, list[str]]:
    return _by_target([project.base(path) for path in {**project.change.texts, **project.change.files}])


def _by_target(files: list[File]) -> dict[str, list[str]]:
    importers = defaultdict(list)
    for file in (each for each in files if each.language.runs_in_browsers and is_deployed(each.path)):
        for target in _targets(graph_of(file), file.path_then, file.text):
            importers[target].append(file.path_then)
    return importers


def _targets(graph: Graph, path: str, text: str) -> set[str]:
    return {target for each in mentioned_specifiers(path, text) if (target := graph.resolve(path, each).path)}


@fact
def _server_rendered(file: File) -> set[Node]:
    """The functions and top-level statements of a component that may run on the server alone."""
    found = file.tree.covering(_SERVER_RENDERING) if file.language.is_embedded else ()
    return {sign.function or _statement_of(sign) for sign in found if sign.name and not sign.is_too_deep}
