"""Secrets that client code uses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.checks.check import check
from gandalf.checks.code.credentials import PUBLIC_PREFIX, SERVICE_KEY, is_secret
from gandalf.checks.code.faults import Fault, introduced
from gandalf.code.file import File, fact
from gandalf.code.frameworks.environment import Read, environment_reads, reads_within
from gandalf.code.frameworks.runtime import has_directive, in_browser
from gandalf.code.node import Node
from gandalf.code.project import Project
from gandalf.code.scope import define, imported_modules, imported_names, value_of
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_CLIENT = "use client|useState|useEffect|onMount"


class _Borrowed(NamedTuple):
    """Client code's use of a database client that was made with a service key, here or in another file."""

    use: Node
    home: File
    key: Read


@check("service_key_in_browser", Scope.ENV, Category.SECRETS, Severity.CRITICAL)
@introduced(f"{_CLIENT}|createBrowserClient|{SERVICE_KEY.pattern}")
def service_key_in_browser(file: File) -> Iterator[Fault]:
    """Client code uses a service-role key or another secret, itself or through what it imports."""
    places = {read.node: read.name for read in environment_reads(file) if _is_read_in_browser(file, read)}
    for use, home, key in _borrowed(file):
        places |= (
            {key.node: key.name}
            if home is file
            else {use: Message("{key}, through {name}", key=key.name, name=use.text)}
        )
    lent = (each for client in _unchanged_clients(file) for each in _borrowed(client) if each.home is file)
    places |= {each.key.node: each.key.name for each in lent}
    for place, name in places.items():
        yield Fault(
            place,
            Message("Client code uses {name}", name=name),
            Message(
                "This code runs in the browser. Either the key is undefined there and the call fails, or the key is "
                "shipped and every visitor gets its rights."
            ),
            Message("Move the call into a route handler or a server action. In the browser, use a publishable key."),
        )


def _is_read_in_browser(file: File, read: Read) -> bool:
    """A public prefix is another check's concern."""
    if not is_secret(read.name) or PUBLIC_PREFIX.match(read.name):
        return False
    return in_browser(file, read.node) or read.node.inside("call").name == "createBrowserClient"


def _unchanged_clients(file: File) -> list[File]:
    return [file.side[path] for path in file.project.derive(_client_paths)] if _holds_key(file) else []


def _client_paths(project: Project) -> list[str]:
    change = project.change
    return [path for path, text in change.texts.items() if path not in change.files and re.search(_CLIENT, text)]


@fact
def _borrowed(file: File) -> list[_Borrowed]:
    if not (_holds_key(file) or file.project.derive(_has_service_key)):
        return []
    declared = [each["name"].text for each in file.root.own("variable_declarator")] if _holds_key(file) else []
    found = []
    for name in dict.fromkeys((*imported_names(file), *declared)):
        uses = (use for use in file.uses(name, file.root) if not use.inside("import_statement", "type_query"))
        if use := next((use for use in uses if in_browser(file, use)), None):
            home, value = define(file, use)
            found += [_Borrowed(use, home, key) for key in _keys_behind(home, value)[:1]]
    return found


def _has_service_key(project: Project) -> bool:
    change = project.change
    texts = (*change.texts.values(), *(line.text for file in change.files.values() for line in file.removed))
    return any(map(SERVICE_KEY.search, texts))


@fact
def _holds_key(file: File) -> bool:
    return bool(SERVICE_KEY.search(file.text))


@fact
def _keys_behind(home: File, value: Node) -> list[Read]:
    if not _holds_key(home) or value.type == "object" or _stays_on_server(home, value):
        return []
    if not any(call.name.startswith("create") for call in value.find("call")):
        return []
    parts = [value, *(value_of(home, each) for each in value.find("identifier"))]
    return [read for part in parts for read in reads_within(home, part) if SERVICE_KEY.search(read.name)]


def _stays_on_server(home: File, value: Node) -> bool:
    is_remote = has_directive(home.root, "use server") or has_directive(value["body"], "use server")
    return is_remote or "createServerFn" in value.dotted or "server-only" in imported_modules(home)
