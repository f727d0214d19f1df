"""The names that a file takes from the project's other files."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from gandalf.code.imports.graph import Graph, Link, Lookup
from gandalf.code.languages.python.resolver import INIT
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.scope import references
from gandalf.code.symbols import DEFAULT, WHOLE, ImportedAs, ImportKind

_OWNER_FIELD = {"member": "object", "nested_type_identifier": "module"}


@dataclass(frozen=True, eq=False)
class ImportedName:
    """`names` lead from the imported module to the thing: one for `import { a }`, and one more for each `a.b`."""

    file: File
    link: Link
    binding: ImportedAs
    names: tuple[str, ...]
    found: Lookup
    member: Node | None = None

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def node(self) -> Node:
        return self.member or self.binding.node

    @cached_property
    def references(self) -> list[Node]:
        if self.member:
            return [self.member]
        is_passed_on = self.link.statement.kind is ImportKind.REEXPORT
        return [] if is_passed_on else references(self.binding.local, self.binding.node)


def names_imported_by(graph: Graph, path: str, only: Container[str] | None = None) -> Iterator[ImportedName]:
    """`only` names what is of interest, which spares reading the modules that the other names come from."""
    file = graph.file(path)
    for link in graph.links(path):
        if not file or not (link.target or link.resolution.sought):
            continue
        for binding in link.statement.bindings:
            may_be_module = binding.name == WHOLE or (link.target or "").endswith(INIT)
            if binding.local != WHOLE and (
                only is None or may_be_module or binding.name in only or binding.local in only
            ):
                use = ImportedName(
                    file, link, binding, (binding.name,), follow(graph, path, link.specifier, (binding.name,))
                )
                yield from _with_members(graph, use)


def follow(graph: Graph, importer: str, specifier: str, names: tuple[str, ...]) -> Lookup:
    """Where these names lead in this graph, which may be that of another revision."""
    module, found = graph.resolve(importer, specifier).path, Lookup()
    for name in names:
        found = graph.lookup(module, name) if module else Lookup()
        module = found.origin.path if found.origin and not found.origin.export else None
    return found


def _with_members(graph: Graph, use: ImportedName) -> Iterator[ImportedName]:
    yield use
    is_module = use.found.origin and not use.found.origin.export
    # What a lost module was asked for still tells who is hurt by its loss.
    if not is_module and not (use.name == WHOLE and not use.link.target):
        return
    for reference in use.references:
        if step := _step(reference, use):
            names = (*use.names, step[0])
            found = follow(graph, use.link.importer, use.link.specifier, names)
            yield from _with_members(graph, ImportedName(use.file, use.link, use.binding, names, found, step[1]))


def _step(reference: Node, use: ImportedName) -> tuple[str, Node] | None:
    parent = reference.parent
    if parent.type in _OWNER_FIELD and parent[_OWNER_FIELD[parent.type]] is reference:
        is_set = "assignment" in parent.parent.type and parent.parent["left"] is parent
        return None if is_set or re.fullmatch(r"__\w+__", parent.last.text) else (parent.last.text, parent)
    is_required_function = use.link.statement.kind is ImportKind.LAZY and parent["function"] is reference
    return (DEFAULT, reference) if is_required_function and use.name == WHOLE else None
