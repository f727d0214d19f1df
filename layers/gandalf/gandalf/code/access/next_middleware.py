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
from gandalf.code.imports.callees import define_function
from gandalf.code.imports.definitions import declared_value, define, imported_from_project, imported_modules
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.scope import value_of

_ALL_BUT = lazy_regex(r"(/[\w/-]*)\(\(\?!(.*)\)\.\*\)")
_IS_PATH = lazy_regex(r"(?i).*(?:path(?:name)?|\.url)")
_ABOUT_THE_CALLER = lazy_regex(r"(?i)user|session|token|auth|logged|signed|cookie|claims|role|admin|secret|key")
# These refuse by default, or by a callback that stands elsewhere.
_GUARDING_PACKAGES = lazy_regex(r"next-auth.*|@auth0/.*|@kinde-oss/.*|@workos-inc/.*")
_FILTERS = lazy_regex(r"(?i)bot|origin|csrf|country|geo|\bip\b|blocked")
_MAX_CALLS, _MAX_TEXT, _MAX_BRANCH, _MAX_CHOICES = 3, 1000, 10, 20


@fact
def guard_at(middleware: File, url: str) -> Strength:
    """What it may demand there. Where a test cannot be worked out, the refusal behind it is taken to apply."""
    if not is_matched(middleware, url):
        return Strength.NONE
    exported = [each for name, each in middleware.exports.named.items() if name in ("default", "middleware", "proxy")]
    values = [declared_value(each.node) or each.node for each in exported]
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
    return any(source is None or _fits(source[:_MAX_TEXT], url) for source in sources)


def _fits(source: str, url: str) -> bool:
    """A project's own regular expression is never run: only its plain alternatives are read."""
    if excluding := _ALL_BUT.fullmatch(source):
        rest = url.removeprefix(excluding[1])
        plain = [each for each in excluding[2].split("|") if re.fullmatch(r"[\w/-]+\$?", each)]
        return url.startswith(excluding[1]) and not any(f"{rest}$".startswith(each) for each in plain)
    choice = re.fullmatch(r"([\w/-]*)\(([\w/|-]+)\)([^|]*)", source)
    sources = [choice[1] + each + choice[3] for each in choice[2].split("|")[:_MAX_CHOICES]] if choice else [source]
    segments = tuple(filter(None, url.split("/")))
    return any(matches(segments, pattern_of(each.replace("(.*)", "/:rest*"))) for each in sources)


@fact
def _refusals(file: File, code: Node, url: str, depth: int) -> set[Strength]:
    found: set[Strength] = set()
    for node in code.find("return_statement", "throw", "call"):
        demands = set(_behind(file, node, url, depth) if node.type == "call" else _answered_by(node))
        if demands and not _at(file, url).skipped_by(node):
            found |= demands
    return found


def _answered_by(statement: Node) -> Iterator[Strength]:
    """What a `return` or a `throw` demands, if it turns a caller away. A filter of bots or origins demands nothing."""
    tests = " ".join(each["condition"].text[:_MAX_TEXT] for each in statement.ancestors(statement.function))
    is_branch = statement.parent is not statement.function["body"] and len(statement.parent.children) < _MAX_BRANCH
    is_about_caller = _ABOUT_THE_CALLER.search(tests)
    denies = is_denial(statement.parent if is_branch else statement) and (is_about_caller or not _FILTERS.search(tests))
    if denies or (is_about_caller and re.search("redirect|rewrite|404", statement.text)):
        yield Strength.PRIVILEGE if names_privilege(tests) else Strength.LOGIN


def _behind(file: File, call: Node, url: str, depth: int) -> Iterator[Strength]:
    home, function = define_function(file, call.callee)
    takes_request = any(each.type == "function" or each.text.startswith("req") for each in call.arguments)
    if call.name in ("protect", "redirectToSignIn"):  # Clerk's
        yield Strength.PRIVILEGE if call.arguments and call.name == "protect" else Strength.LOGIN
    elif function and depth:
        yield from _refusals(home, function, url, depth - 1)
    elif takes_request and call.callee.text in imported_from_project(file):
        yield Strength.UNKNOWN


@fact
def _at(file: File, url: str) -> Assumption:
    return Assumption(partial(_holds_at, file, url))


def _holds_at(file: File, url: str, test: Node) -> bool | None:
    """The answer of a test of the path."""
    subject, argument = test.callee["object"], test.argument(0)
    if test.type == "call" and (made := define(file, test.callee).node).name == "createRouteMatcher":
        sources = _texts(file, made.argument(0))
        return any(_fits(each, url) for each in sources) if sources else None
    if test.name in ("startsWith", "includes") and _is_path(subject):
        text = value_of(argument).constant
        return None if text is None else text in (url[: len(text)] if test.name == "startsWith" else url)
    if test.name in ("some", "includes", "has") and (listed := _texts(file, subject)):
        return _is_listed(url, listed, argument)
    is_equality = equality_of(test)
    is_compared = is_equality is not None and _is_path(test.first) and test.last.constant is not None
    return (url == test.last.constant) is is_equality if is_compared else None


def _is_listed(url: str, listed: list[str], by: Node) -> bool | None:
    """`by` is the path itself, or a function that compares it with each of the list."""
    test = by["body"].text
    if _is_path(by) or ("ath" in test and "RegExp" not in test):
        is_prefix = "startsWith" in test or "includes" in test
        return url in listed or (is_prefix and url.startswith(tuple(each for each in listed if each != "/")))
    return None


def _is_path(node: Node) -> bool:
    return bool(_IS_PATH.fullmatch(node.dotted))


def _texts(file: File, value: Node) -> list[str]:
    """Those of a list, or none unless all are constant."""
    value = (define(file, value).node if value.type == "identifier" else value).bare
    value = value.argument(0) if value.name == "Set" else value
    texts = [each.constant for each in (value.children if value.type == "array" else [value])]
    return [] if None in texts else list(filter(None, texts))
