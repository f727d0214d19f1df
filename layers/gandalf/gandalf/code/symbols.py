"""What a file imports and exports, and what its functions ask of their callers, in terms that all languages share."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from gandalf.code.node import Node

DEFAULT = "default"
# As a name, the module itself. As a local name too, all that the module exports.
WHOLE = "*"


class ImportKind(Enum):
    STATIC = auto()
    REEXPORT = auto()
    LAZY = auto()  # `require()` and `import()`


class ImportedAs(NamedTuple):
    """`name` is what the other module calls it, and `local` what this one does."""

    name: str
    local: str
    node: Node

    @property
    def type_only(self) -> bool:
        holders = [each for each in (self.node, *self.node.ancestors()) if each.type.startswith(("import", "export"))]
        return any(each.has_keyword("type") or each.has_keyword("typeof") for each in holders)


class Import(NamedTuple):
    """`written` holds the specifier. Python's `import a.b` has none that could be changed on its own."""

    specifier: str
    node: Node
    written: Node
    bindings: tuple[ImportedAs, ...] = ()
    kind: ImportKind = ImportKind.STATIC


class Forward(NamedTuple):
    specifier: str
    name: str


class Export(NamedTuple):
    """`nodes` declare it: several for overloads. One that comes from another module has a `forward`."""

    name: str
    nodes: tuple[Node, ...]
    forward: Forward | None = None

    @property
    def node(self) -> Node:
        return self.nodes[-1]


@dataclass
class Exports:
    named: dict[str, Export] = field(default_factory=dict)
    # The modules whose exports are all passed on, each with the statement that does it.
    stars: dict[str, Node] = field(default_factory=dict)
    # Whether the file may offer names that cannot be read from its text.
    open: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    node: Node = field(compare=False)
    by_position: bool = True
    by_keyword: bool = False
    # The properties that its type requires.
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    node: Node = field(compare=False)
    more_positions: bool = False
    more_keywords: bool = False


def top_level_names(declared: Iterable[tuple[str, Node]], imports: Iterable[Import]) -> dict[str, Export]:
    """Each name as it would be exported. An imported one is forwarded, unless the file binds it again."""
    nodes = defaultdict(list)
    for name, node in declared:
        nodes[name].append(node)
    names = {name: Export(name, tuple(each)) for name, each in nodes.items()}
    for each in imports:
        for binding in each.bindings:
            name = binding.local.partition(".")[0]
            is_rebound = name != binding.local or (name in names and binding.node not in names[name].node)
            names[name] = Export(name, (binding.node,), None if is_rebound else Forward(each.specifier, binding.name))
    names.pop(WHOLE, None)
    return names


def starred(imports: Iterable[Import]) -> dict[str, Node]:
    return {each.specifier: each.node for each in imports if any(name.local == WHOLE for name in each.bindings)}
