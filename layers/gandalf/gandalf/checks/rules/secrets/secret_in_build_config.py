"""A secret is in the `env` block of `next.config.js`, or in Vite's `define`.

The build writes such a value into the browser's code wherever client code reads it, itself or through what it imports.
Next's `publicRuntimeConfig` is sent with the page, read or not. It reports a variable whose name marks it as a secret,
and the whole environment.

It leaves alone a test of whether the variable is set. It gives `info` where it sees no client code read the entry. In a
Vite app, all code is the client's unless something shows that it is not.

Already in `components/pay.tsx`:
    "use client";
    export const pay = () => charge(process.env.BILLING);
In `next.config.js`:
    module.exports = {
  -   env: { BILLING: process.env.STRIPE_SECRET_KEY },
  +   env: { BILLING: String(Boolean(process.env.STRIPE_SECRET_KEY)) },
    };
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.change.paths import is_deployed, ships
from gandalf.checks.rules import (
    Category,
    File,
    Location,
    Message,
    Node,
    Project,
    Scope,
    Severity,
    Violation,
    fact,
    project_check,
)
from gandalf.checks.rules.secrets._variables import PUBLIC_PREFIX, REVOKE, as_variable, is_credential
from gandalf.code.frameworks.browser import find_client, is_client_code, with_importers
from gandalf.code.frameworks.environment import environment_reads, reads_within
from gandalf.code.frameworks.runtime import BROWSER_CALLS
from gandalf.code.frameworks.vite import BUILD_CONFIGS, Reach, list_pages, nearest_config, pages_of, reach_of
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import SCRIPT_SUFFIXES
from gandalf.code.patches import Patch, drop
from gandalf.code.revision import folder_of, join
from gandalf.code.scope import binding_of, value_of

_HAS_BLOCK = re.compile(r"""(?:env|define|publicRuntimeConfig)["']?\s*+[:=,}]""")
_SENT_WITH_PAGE = "publicRuntimeConfig"
_ENVIRONMENT = "process.env"
_WHOLE = Message("The whole environment")
_JSX = ("jsx_element", "jsx_self_closing_element")


class _Entry(NamedTuple):
    """`key` is the expression that the build replaces. It is empty where each variable gets a key of its own."""

    block: str
    key: str
    secret: str
    node: Node


class _Read(NamedTuple):
    """It `is_shown` to be the browser's, or else nothing shows that it is not."""

    at: Location
    is_shown: bool = True


def _readers(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """The configurations that hold a secret, and the code that may read it."""
    if not any(file.path.endswith((*SCRIPT_SUFFIXES, ".html")) for file in files):
        return []
    texts = graph.revision.load(path for path in head.paths if path.endswith(BUILD_CONFIGS) and ships(path))
    entries = {path: found for path, text in texts.items() if (found := _entries(File(path, text)))}
    words = sorted({_word(entry) for found in entries.values() for entry in found if entry.block != _SENT_WITH_PAGE})
    readers = list(filter(_is_built, head.containing(words, SCRIPT_SUFFIXES))) if words else []
    pages = (page for config in entries for page in list_pages(config, head.paths))
    return [*entries, *pages, *with_importers(readers, head, graph)]


@project_check(Scope.ENV, Category.SECRETS, Severity.CRITICAL, needs=_readers)
def find(project: Project) -> Iterator[Violation]:
    for config in (project.head(path) for path in project.change.texts if path.endswith(BUILD_CONFIGS) and ships(path)):
        entries = _entries(config)
        old = {each[:3]: each for each in _entries(config.before)} if entries else {}
        for entry in entries:
            if not (was := old.get(entry[:3])):
                yield from [_new_entry(config, entry)] if Location.of(config, entry.node).is_reliable else []
            elif entry.block != _SENT_WITH_PAGE and (read := _client_read(config, entry)):
                before = _client_read(config.before, was)
                if not before or before.is_shown < read.is_shown:
                    yield _exposed(read.at, config, entry, read)


def _new_entry(config: File, entry: _Entry) -> Violation:
    at, name = Location.of(config, entry.node), entry.secret
    if entry.block == _SENT_WITH_PAGE:
        return Violation(
            at,
            Message("{name} is sent to the browser", name=name),
            Message("All of `publicRuntimeConfig` is written into each page that the server renders, read or not."),
            Message("Move it to `serverRuntimeConfig`. {revoke}", revoke=REVOKE),
        )
    if read := _client_read(config, entry):
        return _exposed(at, config, entry, read)
    return Violation(
        at,
        Message("{name} is in the build's configuration", name=name),
        Message("No client code was seen to read it. The first that does gets its value built in, for every visitor."),
        Message("Take it out of the block: server code can read the environment without it."),
        _removal(config, entry),
        certain=False,
    )


def _exposed(at: Location, config: File, entry: _Entry, read: _Read) -> Violation:
    places = {"entry": str(Location.of(config, entry.node)), "read": str(read.at)}
    if read.is_shown:
        why = Message(
            "The build replaces each use of the entry at {entry} with its value, and the browser loads the code at "
            "{read}.",
            **places,
        )
    else:
        why = Message(
            "The build replaces each use of the entry at {entry} with its value, and nothing keeps the code at {read} "
            "from the browser.",
            **places,
        )
    return Violation(
        at,
        Message("{name} is built into the browser's code", name=entry.secret),
        why,
        Message("Take it out of the block, and use it only on the server. {revoke}", revoke=REVOKE),
        _removal(config, entry) if at.path == config.path else [],
    )


def _removal(config: File, entry: _Entry) -> list[Patch]:
    return [drop(config, entry.node)] if entry.node["value"].dotted == f"{_ENVIRONMENT}.{entry.node.key}" else []


def _client_read(config: File, entry: _Entry) -> _Read | None:
    """The client code that reads the entry, or that imports what does: the first that is shown to be, if any is."""
    first = None
    for read in _client_reads(config, entry):
        if read.is_shown:
            return read
        first = first or read
    return first


def _client_reads(config: File, entry: _Entry) -> Iterator[_Read]:
    change = config.project.change
    for path in filter(_is_built, change.texts if config.is_head else {**change.texts, **change.files}):
        file = config.neighbour(path)
        for read in filterfalse(_is_only_tested, _reads(file, entry) if _word(entry) in file.text else ()):
            if client := find_client(file, read, partial(_is_client, config)):
                yield _Read(Location.of(*client))
            elif entry.block == "define" and (reach := reach_of(config, file, read)):
                yield _Read(Location.of(file, read), reach is Reach.SHOWN)
    for page in pages_of(config):
        lines = (line for line, row in enumerate(page.rows, 1) if (entry.key or _ENVIRONMENT) in row)
        yield from (_Read(Location.of_lines(page, line, line, page.rows[line - 1])) for line in lines)


def _reads(file: File, entry: _Entry) -> list[Node]:
    """A destructured variable is not replaced."""
    if not entry.key:
        reads = (each for each in environment_reads(file) if each.node["object"].dotted == _ENVIRONMENT)
        return [each.node for each in reads if _is_private(each.name)]
    owner, _, name = entry.key.rpartition(".")
    spelt = [each for each in file.tree.occurrences(name) if not each.inside("ambient_declaration")]
    indexed = (each.parent.parent for each in spelt if each.parent.parent["index"] is each.parent)
    named = (each.parent if owner else each for each in spelt)
    return [*(e for e in named if e.dotted == entry.key), *(e for e in indexed if e["object"].dotted == owner)]


def _is_client(config: File, file: File, node: Node) -> bool:
    """Besides what says so itself: what renders in Next's `pages/`, and in a Vite app."""
    root, own = folder_of(config.path), nearest_config(file)
    if own and folder_of(own) != folder_of(config.path_then):
        return False
    is_vite = "vite.config" in config.path and bool(own)
    is_page = file.path.startswith(tuple(f"{join(root, each)}/" for each in ("pages", "src/pages")))
    # What stands at the top of a module comes with any component in it, unless Next splits the module.
    is_split = bool(re.search(r"get(?:ServerSide|Static)Props", file.text))
    parts = [*node.enclosing_functions()][-1:] or ([] if is_split else [file.root])
    if (is_vite or (is_page and "/_document." not in file.path)) and any(part.find(*_JSX) for part in parts):
        return True
    uses_page = is_vite and any(file.uses(name, part) for name in ("document", "window") for part in parts)
    has_hooks = not (node.function or is_split) and bool(file.calls(*BROWSER_CALLS))
    return uses_page or has_hooks or is_client_code(file, node)


def _is_built(path: str) -> bool:
    return path.endswith(SCRIPT_SUFFIXES) and is_deployed(path) and not path.endswith(BUILD_CONFIGS)


def _word(entry: _Entry) -> str:
    """What any file that reads it holds."""
    return _ENVIRONMENT if entry.key in ("", _ENVIRONMENT) else entry.key.rpartition(".")[2]


@fact
def _entries(file: File) -> list[_Entry]:
    found = []
    for name, block in _blocks(file) if _HAS_BLOCK.search(file.text) else ():
        for node in block.children if block.type == "object" else (block,):
            key = node.key if node.parent is block and node.type != "spread_element" else ""
            if secret := _secret_in(file, node):
                found.append(_Entry(name, f"{_ENVIRONMENT}.{key}" if key and name == "env" else key, secret, node))
    return found


def _blocks(file: File) -> list[tuple[str, Node]]:
    keys = ("define",) if "vite.config" in file.path else ("env", _SENT_WITH_PAGE)
    entries = [(key, each.entry(key)) for each in file.root.find("object") for key in keys]
    assignments = (each for each in file.root.find("assignment") if each["left"].type == "member")
    assigned = [(each["left"].name, each["right"]) for each in assignments if each["left"].name in keys]
    return [(key, value_of(block)) for key, block in (*entries, *assigned) if block]


def _secret_in(file: File, entry: Node) -> str | None:
    value = value_of(entry["value"] or entry.first if entry.type in ("pair", "spread_element") else entry)
    if _ENVIRONMENT in (value.dotted, value.argument(0).dotted) or _is_env_file(file, value):
        return _WHOLE
    reads = reads_within(file, value)
    names = [read.name for read in reads if not _is_only_tested(read.node)]
    if not reads and entry.type != "spread_element" and value.constant != "":
        names.append(as_variable(entry.key.rpartition(".")[2]))
    return next(filter(_is_private, names), None)


def _is_private(name: str) -> bool:
    return is_credential(name) and not PUBLIC_PREFIX.match(name)


def _is_env_file(file: File, value: Node) -> bool:
    """What dotenv has `parsed`."""
    source = value["object"] or binding_of(value).value
    return (value.name == "parsed" or binding_of(value).name.parent.key == "parsed") and "dotenv" in source.text


def _is_only_tested(read: Node) -> bool:
    parent = read.outer.parent
    is_compared = parent.operator in ("!", "==", "===", "!=", "!==") or parent.parent.name == "Boolean"
    return is_compared or parent["condition"] is read.outer
