"""The app's own URLs, where code sends a visitor or a request to them."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from gandalf.code.frameworks.nextjs.routes import Pattern, Wildcard
from gandalf.code.node import Node
from gandalf.code.project import File

_MAX_SEGMENTS = 20
_HOLE = "\0"
_OWN_ORIGIN = r"(?:(?:req|request|url|requestUrl|nextUrl|(?:window\.)?location)\.)*(?:origin|nextUrl)|req(?:uest)?\.url"
# Other places may start with a slash and name a file, or another server's route.
_STARTS_A_URL = re.compile(rf"""["'`]/(?![/*])|`\$\{{(?:{_OWN_ORIGIN})\}}/""".encode())
_REDIRECTS = re.compile(r"(?:NextResponse|Response|res)\.redirect")
_NAVIGATES = re.compile(r"[rR]outer\.(?:push|replace)")
_LEAVES = re.compile(r"(?:window\.)?location\.(?:href|assign|replace)")
_PASSES_THROUGH = ("parenthesized_expression", "jsx_expression", "as_expression")


class LinkKind(StrEnum):
    REDIRECT = "redirect"
    LINK = "link"
    REQUEST = "request"


class Destination(NamedTuple):
    """One that is not `routed` goes through the browser, so a proxy in front of the app may answer it."""

    literal: Node
    kind: LinkKind
    routed: bool
    url: str
    pattern: Pattern


def destinations_of(file: File) -> Iterator[Destination]:
    may_hold_url = _STARTS_A_URL.search(file.text.encode(errors="replace")) and not file.is_bundled
    literals = list(file.tree.covering(_STARTS_A_URL)) if may_hold_url else []
    imports = file.imports if literals else []
    from_next = {b.local: b.name for each in imports if each.specifier.startswith("next/") for b in each.bindings}
    for literal in literals:
        if literal.type == "string" and (found := _kind_of(_widest_value(literal), from_next, file)):
            url = _url(literal)
            segments = [Wildcard.ANY if _HOLE in each else unquote(each) for each in url.split("/") if each]
            if url.startswith("/") and len(segments) <= _MAX_SEGMENTS:
                yield Destination(literal, *found, url.replace(_HOLE, "…"), tuple(segments))


def _url(literal: Node) -> str:
    text = "".join(_HOLE if part.type == "interpolation" else part.text for part in literal.children)
    return re.split("[?#]", text.removeprefix(_HOLE))[0]


def _widest_value(node: Node) -> Node:
    """The widest expression whose value may be this URL."""
    while parent := node.parent:
        if _may_yield(parent, node):
            node = parent
        elif parent.parent and _is_own_url(parent, node):
            node = parent.parent
        else:
            break
    return node


def _may_yield(parent: Node, node: Node) -> bool:
    if parent.type == "ternary":
        return parent["condition"] is not node
    return parent.type in _PASSES_THROUGH or parent.operator in ("??", "||")


def _is_own_url(arguments: Node, first: Node) -> bool:
    """`new URL("/path", request.url)`."""
    given = arguments.children
    is_url = arguments.parent["constructor"].text == "URL"
    return is_url and given[0] == first and (len(given) == 1 or bool(re.fullmatch(_OWN_ORIGIN, given[1].text)))


def _kind_of(value: Node, from_next: dict[str, str], file: File) -> tuple[LinkKind, bool] | None:
    holder = value.parent
    if not holder.parent:
        return None
    if holder.type == "arguments":
        is_first = next(each for each in holder.children if each.type != "number") is value
        return _kind_of_call(holder.parent["function"].text, from_next, file) if is_first else None
    if holder.type == "jsx_attribute" and holder.children[0].text == "href":
        tag, is_masked = holder.parent["name"].text, " as=" in holder.parent.text
        return (
            (LinkKind.LINK, tag in from_next) if (tag in from_next or tag in ("a", "Link")) and not is_masked else None
        )
    if holder.type == "pair" and holder["key"].text == "destination":
        is_redirect = holder.parent.parent["key"].text == "redirect"
        return (LinkKind.REDIRECT, "basePath" not in holder.parent.text) if is_redirect else None
    # `url.pathname = "/path"`, or `const url = new URL("/path", request.url)`, and then a redirect to `url`.
    name = holder["name"].text if value.type == "new_expression" else holder["left"].text
    if _LEAVES.fullmatch(name):
        return LinkKind.REDIRECT, False
    is_built = name.endswith(".pathname") or (holder.type == "variable_declarator" and name)
    return (
        (LinkKind.REDIRECT, True)
        if is_built and f"Response.redirect({name.removesuffix('.pathname')})" in file.text
        else None
    )


def _kind_of_call(callee: str, from_next: dict[str, str], file: File) -> tuple[LinkKind, bool] | None:
    if from_next.get(callee) in ("redirect", "permanentRedirect") or _REDIRECTS.fullmatch(callee):
        return LinkKind.REDIRECT, callee != "res.redirect" or bool(from_next) or "pages/api/" in file.path
    if _NAVIGATES.fullmatch(callee):
        return LinkKind.REDIRECT, "useRouter" in from_next or "Router" in from_next
    if callee == "redirect" or _LEAVES.fullmatch(callee):
        return LinkKind.REDIRECT, False
    return (LinkKind.REQUEST, False) if callee == "fetch" else None
