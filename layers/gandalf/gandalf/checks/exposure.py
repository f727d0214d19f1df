"""Secrets that the build writes into the browser's code."""

import re
from collections.abc import Iterator

from gandalf.checks.check import check
from gandalf.checks.code.credentials import PUBLIC_PREFIX, as_variable, is_credential, is_secret
from gandalf.checks.code.faults import Fault, Text, introduced
from gandalf.code.file import File, fact
from gandalf.code.frameworks.environment import declared_variables, environment_reads, reads_within
from gandalf.code.frameworks.runtime import is_server_file
from gandalf.code.node import Node
from gandalf.code.patches import drop, swap
from gandalf.code.scope import binding_of, value_of
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_REVOKE = Message("If this has been deployed before, revoke the key.")


@check("public_secret", Scope.ENV, Category.SECRETS, Severity.CRITICAL)
@introduced(r"PUBLIC_|VITE_|REACT_APP_|GATSBY_", any_file=True)
def public_secret(file: File) -> Iterator[Fault]:
    """A secret's variable has a prefix, such as `NEXT_PUBLIC_`, that builds its value into the browser's code."""
    variables = _variables(file)
    for name, place in variables.items():
        if not (prefix := PUBLIC_PREFIX.match(name)):
            continue
        private = name[prefix.end() :]
        was_private = is_credential(private) and private in _variables(file.before) and private not in variables
        if is_secret(private) or was_private:
            yield Fault(
                place,
                Message("{name} is sent to the browser", name=name),
                Message(
                    "The build copies the value of a {prefix} variable into JavaScript that every visitor downloads.",
                    prefix=prefix[0],
                ),
                Message(
                    "Name it {private}, here and where it is set, and use it only on the server. {revoke}",
                    private=private,
                    revoke=_REVOKE,
                ),
                [
                    swap(each.node, each.node.text.replace(name, private))
                    for each in environment_reads(file)
                    if each.name == name
                ]
                if was_private and is_server_file(file)
                else [],
                certain=is_secret(private) or private.endswith(("API_KEY", "TOKEN")) or is_server_file(file),
            )


@check("secret_in_build_config", Scope.ENV, Category.SECRETS, Severity.CRITICAL)
@introduced(r"\b(?:env|publicRuntimeConfig|define)\b")
def secret_in_build_config(file: File) -> Iterator[Fault]:
    """A secret is in the `env` block of `next.config.js`, or in Vite's `define`."""
    for block in _inlined_blocks(file):
        for entry in block.children if block.type == "object" else (block,):
            if name := _inlined_secret(file, entry):
                yield Fault(
                    entry,
                    Message("{name} is built into the browser's code", name=name),
                    Message(
                        "The build replaces each use of a variable in this block with its value, in client code too."
                    ),
                    Message(
                        "Take it out of the block: server code can read the environment without it. {revoke}",
                        revoke=_REVOKE,
                    ),
                    [drop(file, entry)] if entry["value"].dotted == f"process.env.{entry.key}" else [],
                )


@fact
def _variables(file: File) -> dict[str, Node | Text]:
    """Each variable that a file reads, declares or lists in a schema, where it first does."""
    if not file.is_code:
        return {name: Text(line, line, name) for name, line in declared_variables(file).items()}
    if file.is_python:
        return {}
    listed = {pair.key: pair for pair in file.root.find("pair") if pair["value"].dotted.startswith("z.")}
    return {**{read.name: read.node for read in reversed(environment_reads(file))}, **listed}


def _inlined_blocks(file: File) -> list[Node]:
    if not re.search(r"(?:^|/)(?:next|vite)\.config\.\w+$", file.path):
        return []
    keys = ("define",) if "vite.config" in file.path else ("env", "publicRuntimeConfig")
    entries = [each.entry(key) for each in file.root.find("object") for key in keys]
    assignments = (each for each in file.root.find("assignment") if each["left"].type == "member")
    assigned = [each["right"] for each in assignments if each["left"].name in keys]
    return [value_of(file, each) for each in (*entries, *assigned) if each]


def _inlined_secret(file: File, entry: Node) -> str | None:
    value = value_of(file, entry["value"] or entry.first if entry.type in ("pair", "spread_element") else entry)
    if "process.env" in (value.dotted, value.argument(0).dotted) or _is_env_file(file, value):
        return Message("The whole environment")
    reads = reads_within(file, value)
    names = [read.name for read in reads if not _is_only_tested(read.node)]
    if not reads and entry.type != "spread_element" and value.constant != "":
        names.append(as_variable(entry.key.rpartition(".")[2]))
    return next((name for name in names if is_credential(name) and not PUBLIC_PREFIX.match(name)), None)


def _is_env_file(file: File, value: Node) -> bool:
    """What dotenv has `parsed`."""
    source = value["object"] or binding_of(file, value).value
    return (value.name == "parsed" or binding_of(file, value).name.parent.key == "parsed") and "dotenv" in source.text


def _is_only_tested(read: Node) -> bool:
    parent = read.outer.parent
    is_compared = parent.operator in ("!", "==", "===", "!=", "!==") or parent.parent.name == "Boolean"
    return is_compared or parent["condition"] is read.outer
