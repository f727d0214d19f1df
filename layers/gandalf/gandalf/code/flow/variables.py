"""The values that a variable may hold at one of its uses."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from gandalf.code.control import BRANCHES, LOOPS, exits
from gandalf.code.facts import fact
from gandalf.code.flow.expressions import Input, put_after
from gandalf.code.flow.model import ANY, Keys
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import PARAMETER_LISTS, Binding, binding_of, bindings_before

# Of one variable. More than these are not written by hand, and each use would pay for them all.
_MAX_BINDINGS, _MAX_ADDITIONS = 8, 40
_ADDING_CALLS = ("push", "append", "unshift", "extend")
# These give each item to a function, as the parameter at this position.
_ITERATES = dict.fromkeys(("map", "flatMap", "forEach", "filter", "find", "some", "every", "then"), 0) | {"reduce": 1}
_POSITIONAL_PATTERNS = ("array_pattern", "pattern_list", "tuple_pattern", "list_pattern")


class BoundParameter(NamedTuple):
    function: Node
    position: int
    # The whole of it, with its type, default and decorators.
    node: Node
    name: Node
    # What leads to the name, where a pattern takes the argument apart.
    keys: Keys

    @property
    def items(self) -> Node:
        """For the `item` of `items.map((item) => …)`."""
        call = self.function.outer.parent.parent
        return call.callee["object"] if call.type == "call" and _ITERATES.get(call.name) == self.position else NOTHING


class _Addition(NamedTuple):
    """What `+=` or `push` adds to a variable, or what is put under one of its keys."""

    value: Node
    key: str = ""


def reaching_bindings(use: Node) -> Iterator[Binding]:
    """The last that always runs before the use, and those after it that may."""
    for binding in bindings_before(use, _MAX_BINDINGS):
        name = binding.name
        if use in binding.value or _is_cut_off(name, use):
            continue
        yield binding
        # After `if name: name = clean(name)`, the earlier value is left only where it is empty.
        is_rewritten = any(each.text == name.text for each in binding.value.find("identifier"))
        if is_rewritten or not any(each.type in (*BRANCHES, *LOOPS) for each in _apart(name, use)):
            return


def keys_to(name: Node) -> Keys:
    """What a pattern reads of its value for this name: `("a", "b")` for the `c` of `{ a: { b: c } }`."""
    keys, node = [name.text] if name.type == "shorthand_pattern" else [], name
    while "pattern" in (holder := node.parent).type and holder.type != "as_pattern":
        if holder.type == "pair_pattern":
            keys.insert(0, holder.key)
        elif holder.type in _POSITIONAL_PATTERNS:
            keys.insert(0, str(holder.children.index(node)))
        node = holder
    return tuple(keys)


def as_parameter(name: Node) -> BoundParameter | None:
    function = name.function
    if function["parameter"] is name:
        return BoundParameter(function, 0, name, name, ())
    if name not in (listed := function["parameters"]) or listed.type not in PARAMETER_LISTS:
        return None
    position, node = next((index, each) for index, each in enumerate(listed.children) if name in each)
    return BoundParameter(function, position, node, name, keys_to(name))


def additions_to(file: File, use: Node, binding: Binding, keys: Keys) -> Iterator[Input]:
    for value, key in _additions(file, use.text).get(binding.name, ()):
        if value.end > use.start:
            return
        if not key:
            is_default = value.parent.operator in ("??=", "||=")
            yield (
                Input(value, keys)
                if is_default
                else Input(value, keys, partial(put_after, [binding.value] * (binding.value.type != "array"), "{}"))
            )
        elif keys[:1] in ((key,), (ANY,)):
            yield Input(value, keys if keys[0] == ANY else keys[1:])


@fact
def _additions(file: File, name: str) -> dict[Node, list[_Addition]]:
    found = defaultdict[Node, list[_Addition]](list)
    for use in file.uses(name, file.root):
        if (addition := _addition_at(use)).value and len(each := found[binding_of(use).name]) < _MAX_ADDITIONS:
            each.append(addition)
    return found


def _addition_at(use: Node) -> _Addition:
    parent, above = use.parent, use.parent.parent
    if parent.type.startswith("augmented_assignment") and parent["left"] is use:
        return _Addition(parent["right"])
    if parent.type in ("member", "subscript") and parent.first is use:
        if above.type == "assignment" and above["left"] is parent:
            key = parent.name or parent.last.constant
            return _Addition(above["right"] if key else NOTHING, key or "")
        if above.callee is parent and parent.name in _ADDING_CALLS:
            return _Addition(above.argument(0))
    return _Addition(NOTHING)


def _apart(name: Node, use: Node) -> list[Node]:
    """What holds the binding and not the use, from the inside out."""
    holders = takewhile(lambda each: use not in each, name.ancestors(name.function))
    return list(holders)


def _is_cut_off(name: Node, use: Node) -> bool:
    """It is declared in another block, or stands in one that leaves, or in another branch of the same `if`."""
    apart = _apart(name, use)
    blocks = [each for each in apart if each.type == "block"]
    if not blocks:
        return False
    is_local = name.inside("variable_declarator").parent.type == "lexical_declaration"
    is_other_branch = apart[-1].parent.type == "if_statement"
    return (
        is_local
        or is_other_branch
        or any(each.last.type in ("return_statement", "throw") and exits(each) for each in blocks)
    )
