"""The handlers that the checks judge, and the files that it takes to judge them."""

import re
from collections.abc import Iterator
from itertools import islice

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus, join_lines
from gandalf.change.paths import is_deployed, is_route, is_tooling
from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import File, Location
from gandalf.code.access.middleware import middleware_paths
from gandalf.code.access.siblings import is_public, sibling_paths
from gandalf.code.frameworks.access import ACCESS_WORDS
from gandalf.code.frameworks.handlers import Framework, Handler, handlers_in
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import language_of, mentioned_specifiers

_DECLARES_HANDLER = lazy_regex(
    r"export (?:async function|const|function) (?:GET|POST|PUT|PATCH|DELETE)\b|rocedure\b|\bserve\(|use server"
    r"""|@(?:\w+\.)?(?i:get|post|put|patch|delete|route)\(|\.(?:get|post|put|patch|delete|all|route)\(\s*["'`]/"""
    r"|def \w+\((?:self, )?request\b|def (?:get|post|put|patch|delete)\(self|(?:ViewSet|APIView)\):"
)
_MAY_GUARD = lazy_regex(rf"(?i){ACCESS_WORDS}|guard|middleware|secur|deps|dependenc|decorator|trpc|supabase|request")
_SAYS_PUBLIC = lazy_regex(
    r"(?i)\bpublic(?:ly)?\b|\b(?:no|without|not require|n't require) (?:auth|login|session)|unauthenticated|anonymous"
    r"|auth\w* (?:is )?not (?:required|needed)"
)
_MAX_CHANGED_FILES, _MAX_GUARD_FILES = 30, 8


def judged_handlers(file: File) -> Iterator[Handler]:
    """Those that serve data and are not open to all by their nature. A page may have a guarded layout."""
    if file.is_whole and is_deployed(file.path) and not is_tooling(file.path):
        for handler in handlers_in(file):
            is_page = handler.framework in (Framework.NEXT_PAGE, Framework.LOADER)
            if not (is_page or handler.declaration.broken or is_public(file, handler)):
                yield handler


def is_said_to_be_public(file: File, handler: Handler) -> bool:
    """In a comment above it, or in its docstring."""
    line = handler.declaration.line
    above = (row for row in file.rows[max(0, line - 8) : line + 2] if re.match(r"\s*(?://|/?\*|#)", row))
    return bool(_SAYS_PUBLIC.search(" ".join(above) + (handler.function["body"].first.first.constant or "")))


def location_of(file: File, handler: Handler) -> Location:
    """Its first line, or its decorators and its signature, so that an edit of its body keeps the fingerprint."""
    first, body = handler.declaration.line, handler.function["body"]
    last = max(first, handler.function.line) if body and handler.function.line - first < 8 else first
    return Location.of_lines(file, first, last, "\n".join(file.rows[first - 1 : last]))


def files_about_access(files: list[FileDiff], _: Tree, graph: Graph) -> Iterator[str]:
    """What runs before the changed handlers, the siblings of the new ones, and the modules of their guards."""
    live = (each for each in files if each.status is not FileStatus.DELETED and language_of(each.path))
    texts = graph.revision.load(each.path for each in live if is_deployed(each.path))
    serving = (
        each
        for each in files
        if each.path in texts and (is_route(each.path) or _DECLARES_HANDLER.search(texts[each.path]))
    )
    for diff in islice(serving, _MAX_CHANGED_FILES):
        paths = middleware_paths(graph, File(diff.path, texts[diff.path]))
        if diff.status is FileStatus.ADDED or _DECLARES_HANDLER.search(join_lines(diff.added)):
            paths += sibling_paths(graph.revision, diff.path)
        yield from paths
        direct = guard_modules(graph, [diff.path, *paths])
        yield from (*direct, *guard_modules(graph, direct))


def guard_modules(graph: Graph, paths: list[str]) -> list[str]:
    """Of what these files import, the first few whose names suggest a guard."""
    texts = graph.revision.load(paths)
    targets = (
        graph.resolve(path, each).path
        for path, text in texts.items()
        for each in sorted(mentioned_specifiers(path, text))
        if _MAY_GUARD.search(each)
    )
    return list(dict.fromkeys(filter(None, targets)))[:_MAX_GUARD_FILES]
