"""Client code uses a service-role key or another secret, itself or through what it imports.

Either the variable is undefined in the browser and the call fails, or it is shipped and every visitor gets its rights.
It reports client code that reads a variable named as a secret, or uses a database client made with a service key in any
file.

It leaves alone route handlers, server actions and imports of types.

In `components/orders.tsx`:
    "use client";
  - const supabase = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
  + const supabase = createClient(url, process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY);
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.rules.secrets._variables import PUBLIC_PREFIX, SERVICE_KEY, SERVICE_KEY_WORDS, is_secret
from gandalf.code.frameworks.browser import is_client_code, stays_on_server
from gandalf.code.frameworks.environment import VariableRead, environment_reads, reads_within
from gandalf.code.frameworks.runtime import BROWSER_CALLS
from gandalf.code.imports.definitions import define, graph_of, imported_from_project, imported_names
from gandalf.code.languages import language_of
from gandalf.code.project import Project
from gandalf.code.scope import value_of

_CLIENT = ("use client", *BROWSER_CALLS)
_WORDS = (*_CLIENT, "createBrowserClient", *SERVICE_KEY_WORDS)
_MAY_REEXPORT = re.compile(r"export(?:s\b|\s*[*{=/]|\s+default\s++(?!(?:async|function|class)\b))")


class _KeyUse(NamedTuple):
    """Client code's use of a database client that was made with a service key, here or in another file."""

    use: Node
    home: File
    key: VariableRead


@file_check(Scope.ENV, Category.SECRETS, Severity.CRITICAL)
def find(file: File) -> Iterator[Violation]:
    if not (file.language.is_embedded or any(word in file.text for word in _WORDS)):
        return
    places = {read.node: read.name for read in environment_reads(file) if _is_read_in_browser(file, read)}
    for use, home, key in _key_uses(file):
        through = Message("{key}, through {name}", key=key.name, name=use.text)
        places |= {key.node: key.name} if home is file else {use: through}
    used_elsewhere = (each for client in _unchanged_clients(file) for each in _key_uses(client) if each.home is file)
    places |= {each.key.node: each.key.name for each in used_elsewhere}
    for place, name in places.items():
        yield Violation(
            Location.of(file, place),
            Message("Client code uses {name}", name=name),
            Message(
                "This code runs in the browser. Either the key is undefined there and the call fails, or the key is "
                "shipped and every visitor gets its rights."
            ),
            Message("Move the call into a route handler or a server action. In the browser, use a publishable key."),
        )


def _is_read_in_browser(file: File, read: VariableRead) -> bool:
    """A public prefix is another check's concern."""
    if not is_secret(read.name) or PUBLIC_PREFIX.match(read.name):
        return False
    return is_client_code(file, read.node) or read.node.inside("call").name == "createBrowserClient"


def _unchanged_clients(file: File) -> list[File]:
    return [file.neighbour(path) for path in file.project.derive(_client_paths)] if _holds_key(file) else []


def _client_paths(project: Project) -> list[str]:
    unchanged = ((path, text) for path, text in project.change.texts.items() if path not in project.change.files)
    return [path for path, text in unchanged if language_of(path).is_embedded or any(word in text for word in _CLIENT)]


@fact
def _key_uses(file: File) -> list[_KeyUse]:
    if not (_holds_key(file) or file.project.derive(_has_service_key)):
        return []
    if _holds_key(file):
        names = [*imported_names(file), *(each["name"].text for each in file.root.own("variable_declarator"))]
    else:
        names = [name for name in imported_from_project(file) if _may_lead_to_key(file, name)]
    found = []
    for name in dict.fromkeys(names):
        uses = (use for use in file.uses(name, file.root) if not use.inside("import_statement", "type_query"))
        if use := next((use for use in uses if is_client_code(file, use)), None):
            home, value = define(file, use)
            found += [_KeyUse(use, home, key) for key in _keys_behind(home, value)[:1]]
    return found


def _may_lead_to_key(file: File, name: str) -> bool:
    """Most modules are told by their text, which spares parsing every one that client code imports."""
    graph, path = graph_of(file), imported_from_project(file)[name]
    if (module := graph.file(path)) and not _holds_key(module) and _MAY_REEXPORT.search(module.text):
        origin = graph.lookup(path, imported_names(file)[name][1]).origin
        module = graph.file(origin.path) if origin else None
    return module is not None and _holds_key(module)


def _has_service_key(project: Project) -> bool:
    change = project.change
    texts = (*change.texts.values(), *(line.text for file in change.files.values() for line in file.removed))
    return any(map(SERVICE_KEY.search, texts))


@fact
def _holds_key(file: File) -> bool:
    return bool(SERVICE_KEY.search(file.text))


@fact
def _keys_behind(home: File, value: Node) -> list[VariableRead]:
    if not _holds_key(home) or value.type == "object" or stays_on_server(home, value):
        return []
    if not any(call.name.startswith("create") for call in value.find("call")):
        return []
    parts = [value, *(value_of(each) for each in value.find("identifier"))]
    return [read for part in parts for read in reads_within(home, part) if SERVICE_KEY.search(read.name)]
