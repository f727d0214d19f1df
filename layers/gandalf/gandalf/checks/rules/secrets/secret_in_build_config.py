"""A secret is in the `env` block of `next.config.js`, or in Vite's `define`.

The build writes the values in Next's `env` and `publicRuntimeConfig`, and in Vite's `define`, into client code too. It
reports a variable whose name marks it as a secret, and the whole environment.

It leaves alone a test of whether the variable is set.

In `next.config.js`:
    module.exports = {
  -   env: { STRIPE_SECRET_KEY: process.env.STRIPE_SECRET_KEY },
  +   env: { HAS_STRIPE: Boolean(process.env.STRIPE_SECRET_KEY) },
    };
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.checks.rules.secrets._variables import PUBLIC_PREFIX, REVOKE, as_variable, is_credential
from gandalf.code.frameworks.environment import reads_within
from gandalf.code.patches import drop
from gandalf.code.scope import binding_of, value_of


@file_check(Scope.ENV, Category.SECRETS, Severity.CRITICAL, words=("env", "publicRuntimeConfig", "define"))
def find(file: File) -> Iterator[Violation]:
    for block in _inlined_blocks(file):
        for entry in block.children if block.type == "object" else (block,):
            if name := _inlined_secret(file, entry):
                yield Violation(
                    Location.of(file, entry),
                    Message("{name} is built into the browser's code", name=name),
                    Message(
                        "The build replaces each use of a variable in this block with its value, in client code too."
                    ),
                    Message(
                        "Take it out of the block: server code can read the environment without it. {revoke}",
                        revoke=REVOKE,
                    ),
                    [drop(file, entry)] if entry["value"].dotted == f"process.env.{entry.key}" else [],
                )


def _inlined_blocks(file: File) -> list[Node]:
    if not re.search(r"(?:^|/)(?:next|vite)\.config\.\w+$", file.path):
        return []
    keys = ("define",) if "vite.config" in file.path else ("env", "publicRuntimeConfig")
    entries = [each.entry(key) for each in file.root.find("object") for key in keys]
    assignments = (each for each in file.root.find("assignment") if each["left"].type == "member")
    assigned = [each["right"] for each in assignments if each["left"].name in keys]
    return [value_of(each) for each in (*entries, *assigned) if each]


def _inlined_secret(file: File, entry: Node) -> str | None:
    value = value_of(entry["value"] or entry.first if entry.type in ("pair", "spread_element") else entry)
    if "process.env" in (value.dotted, value.argument(0).dotted) or _is_env_file(file, value):
        return Message("The whole environment")
    reads = reads_within(file, value)
    names = [read.name for read in reads if not _is_only_tested(read.node)]
    if not reads and entry.type != "spread_element" and value.constant != "":
        names.append(as_variable(entry.key.rpartition(".")[2]))
    return next((name for name in names if is_credential(name) and not PUBLIC_PREFIX.match(name)), None)


def _is_env_file(file: File, value: Node) -> bool:
    """What dotenv has `parsed`."""
    source = value["object"] or binding_of(value).value
    return (value.name == "parsed" or binding_of(value).name.parent.key == "parsed") and "dotenv" in source.text


def _is_only_tested(read: Node) -> bool:
    parent = read.outer.parent
    is_compared = parent.operator in ("!", "==", "===", "!=", "!==") or parent.parent.name == "Boolean"
    return is_compared or parent["condition"] is read.outer
