"""Whether a faulty import or call really breaks the deploy."""

import re

from gandalf.change.paths import is_build_output, is_deployed
from gandalf.checks.rules import File, Node, Project
from gandalf.code.imports.graph import Link, import_graph
from gandalf.code.languages.python.resolver import INIT, PythonResolver
from gandalf.code.revision import folder_of, join

_SILENCES_NEXT = re.compile(r"@ts-(?:ignore|expect-error)")
_SILENCES = re.compile(rf"{_SILENCES_NEXT.pattern}|#\s*(?:type|pyright|ty): ?ignore")
_MAX_COMMENT = 1000
_CATCHES_IMPORT = re.compile(r"\b(?:ImportError|ModuleNotFoundError|AttributeError)\b")


def means_own_package(project: Project, link: Link) -> bool:
    """A folder with no `__init__.py` is surely meant only by a file that also imports one of its modules.

    Even then, requirements such as `google-auth` share their namespace with it.
    """
    graph, folder, top = project.derive(import_graph), folder_of(link.importer), link.specifier.partition(".")[0]
    resolver = graph.resolver_for(link.importer)
    if not isinstance(resolver, PythonResolver) or not resolver.may_be_installed(folder, top):
        return True
    if join(folder_of(link.resolution.sought or ""), INIT) in graph.revision.paths and link.resolution.sought:
        return True
    if any(name.startswith(f"{top}_") for name in resolver.requirements(folder)):
        return False
    siblings = (each for each in graph.links(link.importer) if each.specifier.partition(".")[0] == top)
    found = (path for each in siblings for path in graph.targets(each))
    return any(path in graph.revision.paths and not is_build_output(path) for path in found)


def breaks_deploy(file: File, node: Node) -> bool:
    """Whether a faulty import there fails in production, and the author has not said that they know better."""
    conditions = (each["condition"].text for each in node.ancestors() if each.type == "if_statement")
    is_for_types = any("TYPE_CHECKING" in each for each in conditions)
    return is_deployed(file.path) and not is_for_types and not is_silenced(file, node)


def is_optional(node: Node) -> bool:
    """Python's `try` with `except ImportError`, or with nothing but imports in it, and a `require` in a `try`."""
    for attempt in (each for each in node.ancestors() if each.type == "try_statement"):
        handlers = (each.text.partition("\n")[0] for each in attempt.children if each.type == "catch")
        only_imports = all(each.type.startswith("import") for each in attempt["body"].children)
        if only_imports or any(map(_CATCHES_IMPORT.search, handlers)) or node["function"].text == "require":
            return True
    return False


def is_silenced(file: File, node: Node) -> bool:
    """Whether a comment tells the type checker to ignore it."""
    above = file.rows[node.line - 2] if node.line > 1 else ""
    is_marked = any(_SILENCES.search(row[-_MAX_COMMENT:]) for row in file.rows[node.line - 1 : node.end_line])
    return is_marked or bool(_SILENCES_NEXT.search(above[-_MAX_COMMENT:]))
