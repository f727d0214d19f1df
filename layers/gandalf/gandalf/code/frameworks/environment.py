"""Where code reads an environment variable."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.paths import is_env_file
from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import binding_of, parameters_of, references

_WORDS = re.compile(rb"env(?:iron)?\b|config\b")
_LINKS = ("member", "subscript", "call", "await")
_STORES = ("process.env", "import.meta.env", "Bun.env", "env", "c.env", "os.environ", "environ")
_GETTERS = re.compile(
    r"(?:os\.)?(?:getenv|environ\.(?:get|setdefault))|(?:Deno\.|Netlify\.)?env(?:\.(?:get|str|bool|int|float|list|json|url|db))?|config"
)
_NAME = re.compile(r"[A-Z][A-Za-z0-9_]{0,100}")
_DECLARATION = re.compile(r"\s*(?:(?:export|ENV|ARG|-)\s+)?([A-Z][A-Z0-9_]{0,100})\s*[=:]")
_DEPLOYMENT_FILE = re.compile(r"(?:^|/)(?:dockerfile[^/]*|(?:docker-)?compose[^/]*\.ya?ml)$")


class VariableRead(NamedTuple):
    """`spelling` is the node that holds the name. `default` is what the read itself gives for an unset variable."""

    name: str
    node: Node
    spelling: Node
    default: Node = NOTHING


@fact
def environment_reads(file: File) -> list[VariableRead]:
    words = file.tree.covering(_WORDS) if "env" in file.text or "config" in file.text else ()
    nodes = dict.fromkeys(node for word in words if word.name and not word.is_too_deep for node in _built_on(word))
    reads = (read for node in nodes for read in (_destructured if node.type == "object_pattern" else _read)(node))
    named = (read for read in reads if _NAME.fullmatch(read.name) and not _is_component_state(file, read))
    return sorted(named, key=lambda read: read.node.start)


def reads_within(file: File, node: Node) -> list[VariableRead]:
    reads = environment_reads(file)
    first, last = (bisect_left(reads, edge, key=lambda read: read.node.start) for edge in (node.start, node.end))
    return reads[first:last]


def reads_by_parameter(function: Node) -> list[VariableRead]:
    """Where a function reads, or looks for, the variable that its first parameter names."""
    names = [each for each in parameters_of(function) if each.text not in ("self", "cls")][:1]
    keys = (use for name in names for use in references(name.text, name))
    found = []
    for key in (each.outer for each in keys):
        holder = key.parent if key.parent.type == "subscript" else key.parent.parent
        if key.parent.type == "binary" and key.parent.last.dotted in _STORES:  # `name in os.environ`
            found.append(VariableRead("", key.parent, key))
        elif holder.type == "subscript" and (holder["object"] or holder["value"]).dotted in _STORES:
            found.append(VariableRead("", holder, key))
        elif holder.type == "call" and key.parent.first is key and _GETTERS.fullmatch(holder.dotted):
            found.append(VariableRead("", holder, key, holder.entry("default") or holder.argument(1)))
    return found


def declares_variables(path: str) -> bool:
    return bool(is_env_file(path) or _DEPLOYMENT_FILE.search(path.lower()))


def declared_variables(file: File) -> dict[str, int]:
    """The names in an env file, a Dockerfile or a Compose file, with their lines."""
    rows = file.rows if declares_variables(file.path) else []
    return {match[1]: number for number, row in enumerate(rows, 1) if (match := _DECLARATION.match(row))}


def _is_component_state(file: File, read: VariableRead) -> bool:
    """A prop or a form's data may be called `env`."""
    if not file.language.is_embedded:
        return False
    binding = binding_of(read.node["object"] or read.node.parent.parent["value"])
    return bool(binding.name) and binding.value.dotted not in (*_STORES, "process", "import.meta")


def _built_on(word: Node) -> Iterator[Node]:
    """`a.env` and `a.env.B` for the `env` in them, or the pattern that takes `a.env` apart."""
    node = word.outer
    while node.parent.type in _LINKS:
        node = node.parent
        if node.type != "await":
            yield node
        node = node.outer
    if node.parent["value"] is node:
        yield from (each for each in node.parent.children[:1] if each.type == "object_pattern")


def _read(node: Node) -> list[VariableRead]:
    if node.type == "member":
        is_read = node["object"].bare.name in ("env", "environ") and node["object"].dotted in _STORES
        return [VariableRead(node.name, node, node["property"])] if is_read and node["property"] else []
    if node.type == "subscript":
        key = node["index"] or node["subscript"]
        is_read = bool(key.constant) and (node["object"] or node["value"]).dotted in _STORES
        return [VariableRead(key.constant or "", node, key)] if is_read else []
    key, second = node.argument(0), node.argument(1)
    if not (key.constant and _GETTERS.fullmatch(node.dotted)):
        return []
    return [VariableRead(key.constant, node, key, node.entry("default") or second)]


def _destructured(pattern: Node) -> list[VariableRead]:
    if pattern.parent["value"].dotted not in _STORES:
        return []
    keys = [(each, each["key"] or each["left"] or each) for each in pattern.children]
    return [VariableRead(key.name, each, key, each["right"] or each["value"]["right"]) for each, key in keys]
