"""How much a file needs each variable that it reads, itself or through a function such as `requireEnv`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gandalf.code.facts import fact
from gandalf.code.frameworks.environment import VariableRead, environment_reads, reads_by_parameter
from gandalf.code.frameworks.variables.lists import declared_in_lists
from gandalf.code.frameworks.variables.schemas import VARIABLE, Mention, declared_in_schemas
from gandalf.code.frameworks.variables.unset import (
    Need,
    is_branched,
    need_by_test,
    need_of,
    need_with_default,
    unless_caught,
)
from gandalf.code.imports.definitions import define, imported_modules, imported_names
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.scope import parameters_of, references, value_of

# Their `env("X")` or `config("X")` raises an error when it has no default.
_STRICT_LIBRARIES = ("environ", "environs", "decouple", "starlette.config", "prisma/config", "@prisma/config")
_STRICT_NAME = re.compile(r"(?i)getOrThrow|.*(?:(?:require|must|assert|ensure).*env|env.*(?:required|or_?throw)).*")
_FIRST_ARGUMENT = re.compile(rb"""\(\s*+(?=["'][A-Z][A-Z0-9_]{1,100}+["'])""")
_MEMBERSHIP = re.compile(rb"in (?:os\.environ|process\.env)\b")


@fact
def needs_of(file: File) -> dict[str, Mention]:
    """By variable, the mention that decides. A schema outweighs the reads beside it, which only feed it."""
    by_name = defaultdict(list)
    for mention in (*_direct(file), *_through_functions(file), *_memberships(file)):
        by_name[mention.name].append(mention)
    found = {name: max(mentions, key=_weight) for name, mentions in by_name.items()}
    return found | {each.name: each for each in (*declared_in_lists(file), *declared_in_schemas(file))}


def _weight(mention: Mention) -> tuple[Need, bool]:
    return mention.need, not is_branched(mention.node)


def _direct(file: File) -> Iterator[Mention]:
    for read in (each for each in environment_reads(file) if VARIABLE.fullmatch(each.name)):
        parent = read.node.outer.parent
        if (parent["left"] is read.node and "assignment" in parent.type) or read.node.name == "setdefault":
            yield Mention(read.name, read.node, Need.OPTIONAL)
        elif _is_environment(file, read.node) and not (
            parent.type == "delete_statement" or parent.operator == "delete"
        ):
            yield Mention(read.name, read.node, _need_of_read(file, read))


def _is_environment(file: File, read: Node) -> bool:
    """A bare `env` may be a schema's result or a Worker's bindings, and a bare `config()` anything."""
    if read.type == "call":
        return not _is_library_call(read) or _has_strict_library(file)
    owner = read["object"] or (read["value"] if read.type == "subscript" else read.parent.parent["value"])
    module = imported_names(file).get("env", ("",))[0]
    is_known = module.startswith(("$env/dynamic/", "node:process", "process"))
    return owner.dotted not in ("env", "c.env") or is_known or value_of(owner).dotted == "process.env"


def _is_library_call(read: Node) -> bool:
    return read.type == "call" and read.dotted.partition(".")[0] in ("env", "config")


def _need_of_read(file: File, read: VariableRead) -> Need:
    node, is_python = read.node, not file.language.runs_in_browsers
    if node.type == "binary":
        return need_by_test(node, holds="not in" in node.text) or Need.OPTIONAL
    if read.default and read.default.type != "keyword_argument":
        return need_with_default(node, read.default)
    if _is_library_call(node) and _has_strict_library(file):
        return Need.OPTIONAL if read.name in _given_defaults(file) else _raising(node)
    if is_python and node.type == "subscript":
        return _raising(node)
    # `X = os.getenv("X")` is how Python spells an optional setting.
    is_setting = is_python and node.parent.type == "assignment"
    return need_of(node) or (Need.OPTIONAL if is_setting else _need_as_argument(file, node))


def _need_as_argument(file: File, read: Node) -> Need:
    """`required(process.env.X)`."""
    call = read.outer.parent.parent
    is_first = call.type == "call" and read.outer.parent.first is read.outer
    return _raising(call) if is_first and _insists(*define(file, call.callee)) else Need.UNKNOWN


@fact
def _insists(_file: File, function: Node) -> bool:
    """Whether it gives up if its first argument is empty."""
    uses = (use for name in parameters_of(function)[:1] for use in references(name.text, name))
    return any(need_of(use) is Need.ENFORCED for use in uses)


def _raising(read: Node) -> Need:
    """For a read that raises an error by itself."""
    return unless_caught(read, Need.ASSUMED)


def _through_functions(file: File) -> Iterator[Mention]:
    known = {read.node for read in environment_reads(file) if _is_environment(file, read.node)}
    for call in (each.parent for each in file.tree.covering(_FIRST_ARGUMENT) if not each.is_too_deep):
        name = call.argument(0).constant or ""
        if call.type == "call" and call not in known and name and (need := _need_of_call(file, call)) is not None:
            yield Mention(name, call, need)


def _need_of_call(file: File, call: Node) -> Need | None:
    """A second argument may be a default, or say that the variable is optional."""
    home, function = define(file, call.callee)
    reads = reads_by_parameter(function) if function.type == "function" else []
    if not reads and (function or not _STRICT_NAME.fullmatch(call.name)):
        return None
    inner = max((_need_of_read(home, each) for each in reads), default=Need.ENFORCED)
    if call.argument(1) and not (call.name == "getOrThrow" and call.argument(1).type == "object"):
        return Need.SUSPECTED if inner is Need.ENFORCED and _STRICT_NAME.fullmatch(call.name) else Need.OPTIONAL
    if inner in (Need.ASSUMED, Need.ENFORCED):
        return _raising(call)
    return max(inner, need_of(call))


def _memberships(file: File) -> Iterator[Mention]:
    """`"X" in os.environ`."""
    for test in file.tree.covering(_MEMBERSHIP):
        if test.type == "binary" and (name := test.first.constant):
            yield Mention(name, test, _need_of_read(file, VariableRead(name, test, test.first)))


@fact
def _has_strict_library(file: File) -> bool:
    return not imported_modules(file).isdisjoint(_STRICT_LIBRARIES)


@fact
def _given_defaults(file: File) -> set[str]:
    """By django-environ's `Env(DEBUG=(bool, False))`."""
    return {each.key for call in file.calls("Env") for each in call.arguments if each["value"].bare.children[1:]}
