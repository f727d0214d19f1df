"""Whether a Next.js app's middleware refuses a stranger at a URL: its matcher, and its own tests of the path."""

import re
from collections.abc import Iterator
from functools import partial

from gandalf.change.regex import lazy_regex
from gandalf.code.access.guards import Strength
from gandalf.code.conditions import Assumption, equality_of
from gandalf.code.facts import fact
from gandalf.code.frameworks.access import is_denial, names_privilege
from gandalf.code.frameworks.nextjs.rerouting import pattern_of
from gandalf.code.frameworks.nextjs.routes import matches
from gandalf.code.imports.definitions import declared_value, define, imported_from_project, imported_modules
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.scope import parameters_of, value_of

_ALL_BUT = lazy_regex(r"(/[\w/-]*)\(\(\?!(.*)\)\.\*\)")
_IS_PATH = lazy_regex(r"(?i).*(?:path(?:name)?|\.url)")
_ABOUT_THE_CALLER = lazy_regex(r"(?i)user|session|token|auth|logged|signed|cookie|claims|role|admin|secret|key")
# These refuse by default, or by a callback that stands elsewhere.
_GUARDING_PACKAGES = lazy_regex(r"next-auth.*|@auth0/.*|@kinde-oss/.*|@workos-inc/.*")
_MAX_CALLS, _MAX_MATCHER = 3, 1000


@fact
def guard_at(middleware: File, url: str) -> Strength:
    """What it may demand there. Where a test cannot be worked out, the refusal behind it is taken to apply."""
    if not is_matched(middleware, url):
        return Strength.NONE
    exported = [each for name, each in middleware.exports.named.items() if name in ("default", "middleware", "proxy")]
    values = [declared_value(each.node) for each in exported]
    found = [strength for value in values for strength in _refusals(middleware, value, url, _MAX_CALLS)]
    if any(_GUARDING_PACKAGES.fullmatch(each) for each in imported_modules(middleware)) and not any(
        v.type == "function" for v in values
    ):
        found.append(Strength.LOGIN)
    is_written_here = any(value.find("function") for value in values)
    return max(found, default=Strength.NONE if is_written_here else Strength.UNKNOWN)


def matcher_of(middleware: File) -> Node:
    config = middleware.exports.named.get("config")
    return declared_value(config.node).entry("matcher") if config else middleware.root["matcher"]


def is_matched(middleware: File, url: str) -> bool:
    matcher = value_of(matcher_of(middleware))
    entries = matcher.children if matcher.type == "array" else [matcher]
    sources = [(each.entry("source") or each).constant for each in entries]
    return any(source is None or _fits(source[:_MAX_MATCHER], url) for source in sources)


def _fits(source: str, url: str) -> bool:
    """A project's own regular expression is never run: only its plain alternatives are read."""
    if excluding := _ALL_BUT.fullmatch(source):
        rest = url.removeprefix(excluding[1])
        plain = [each for each in excluding[2].split("|") if re.fullmatch(r"[\w/-]+\$?", each)]
        return url.startswith(excluding[1]) and not any(f"{rest}$".startswith(each) for each in plain)
    if choice := re.match(r"([\w/-]*)\(([\w/|-]+)\)(.*)", source):
        return any(
            _fits(choice[1] + each + choice[3].replace("(.*)", "/:rest*")[:50], url)
            for each in choice[2].split("|")[:20]
            if "|" not in choice[3]
        )
    return matches(tuple(filter(None, url.split("/"))), pattern_of(source.replace("(.*)", "/:rest*")))


@fact
def _refusals(file: File, code: Node, url: str, depth: int) -> list[Strength]:
    at_url, found = _at(file, url), []
    for node in code.find("return_statement", "throw", "call"):
        if node.type != "call":
            tests = " ".join(
                each["condition"].text for each in node.ancestors(node.function) if each.type == "if_statement"
            )
            refuses = (
                is_denial(node)
                or (re.search("redirect|rewrite|404", node.text) and _ABOUT_THE_CALLER.search(tests))
                or is_denial(node.parent if node.parent is not node.function["body"] else node)
            )
            strengths = [Strength.PRIVILEGE if names_privilege(tests) else Strength.LOGIN] if refuses else []
        elif node.name in ("protect", "redirectToSignIn"):
            strengths = [Strength.PRIVILEGE if node.arguments and node.name == "protect" else Strength.LOGIN]
        else:
            strengths = list(_behind(file, node, url, depth))
        found += strengths if strengths and not at_url.skipped_by(node) else []
    return list(set(found))


def _behind(file: File, call: Node, url: str, depth: int) -> Iterator[Strength]:
    home, function = define(file, call.callee)
    if function.type == "function" and depth:
        yield from _refusals(home, function, url, depth - 1)
    elif call.callee.text in imported_from_project(file) and any(
        each.text.startswith("req") for each in call.arguments
    ):
        yield Strength.UNKNOWN


@fact
def _at(file: File, url: str) -> Assumption:
    return Assumption(partial(_for_a_stranger, file, url))


def _for_a_stranger(file: File, url: str, test: Node) -> bool | None:
    if test.type == "call" and define(file, test.callee).node.name == "createRouteMatcher":
        sources = _texts(file, define(file, test.callee).node.argument(0))
        return any(_fits(each, url) for each in sources) if sources else None
    listed = _texts(file, test.callee["object"]) if test.name in ("some", "includes", "has") else []
    if listed and test.name != "some":
        return url in listed if _is_path(test.argument(0)) else None
    if listed and parameters_of(test.argument(0)):
        inner = test.argument(0)["body"].text
        is_prefix = "startsWith" in inner or "includes" in inner
        return (
            any(url == each or (is_prefix and url.startswith(each.rstrip("/") or "//")) for each in listed)
            if "ath" in inner and "RegExp" not in inner
            else None
        )
    if test.name in ("startsWith", "includes") and _is_path(test.callee["object"]):
        text = value_of(test.argument(0)).constant
        return None if text is None else url.startswith(text) if test.name == "startsWith" else text in url
    if (is_equality := equality_of(test)) is not None and _is_path(test.first) and test.last.constant is not None:
        return (url == test.last.constant) is is_equality
    return None


def _is_path(node: Node) -> bool:
    return bool(_IS_PATH.fullmatch(node.dotted))


def _texts(file: File, value: Node) -> list[str]:
    """Those of a list, or none unless all are constant."""
    value = (define(file, value).node if value.type == "identifier" else value).bare
    value = value.argument(0) if value.name == "Set" else value
    texts = [each.constant for each in (value.children if value.type == "array" else [value])]
    return [] if None in texts else list(filter(None, texts))
