"""Verifying the code that the model cites against a finding.

It must be a statement that runs and could prevent a failure: not a log line, a bare return, a function's header or
a test.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import indent_of
from gandalf.change.paths import runs_in_production
from gandalf.change.regex import lazy_regex
from gandalf.code.languages import language_of
from gandalf.report.finding import Finding
from gandalf.report.flat_text import FlatText, Span, normalise
from gandalf.review.grounding.findings import resolve_path
from gandalf.review.grounding.non_code import IGNORED, LITERAL, PROSE, mask, mask_non_code
from gandalf.review.grounding.quotes import quote_variants

_MIN_LENGTH = 6
_MAX_PLACES = 200
_CONTROL = r"\b(?:if|elif|unless|while|assert|except|catch)\b\W*\w|\w\s*(?:[=!<>]=|\s[<>]\s)\s*\S"
_SQL = (
    r"\b(?:alter|create|drop|grant|revoke|enable|force|references|where|select|update|delete)\s+\S+\s+\S"
    r"|\b(?:not\s+null|primary\s+key|security\s+(?:invoker|definer)|on\s+(?:delete|update|conflict)\s+\w+|for\s+update)\b"
    r"|\w\s+unique\b"
)
# A call, an assignment, a keyed value, a decorator, a component, a directive, or a statement that leaves.
_STATEMENT = lazy_regex(
    rf"{_CONTROL}|{_SQL}|[\w>][!?]?\s*\(\s*\S|[\w\]}}]\s*[-+*/|&:?]*=\s*[^\s>]|\w[\"'!?]?\s*:\s*\S|@\w|<(?-i:[A-Z])\w+[\s>]"
    r"|[\"']use (?:client|server)|\b(?:return|raise|throw|await)\s+\S",
    re.IGNORECASE,
)
# Around a sentence there must be more than the assignment, tag or call that holds it.
_MORE_THAN_A_MESSAGE = lazy_regex(rf"{_CONTROL}|{_SQL}|\w\(\s*(?:\w+\s*[,.)]|[\"']{LITERAL})", re.IGNORECASE)
# A whole line of a script or a configuration, such as `deny all;`, a call with no brackets, or an attribute.
_COMMAND = lazy_regex(r"[\w.-]+(?: +[\w./$:=*-]+){1,2};?|[a-z][\w.]*(?:_\w+[!?]?|!)|#?\[[A-Z]\w+\]")
_KEY = lazy_regex(r"\s*[\"']?([\w.-]+)[\"']?\s*[:=]")
_NEVER = lazy_regex(r"\s*if\s*\(?\s*(?:false|0)\s*(?:\)|:|\{|&&|and\b|$)", re.IGNORECASE)
_ABOUT_LOGGING = lazy_regex(r"\b(?:(?:un)?log(?:s|ged|ging)?\b(?![ -](?:in|out)\b)|swallow)", re.IGNORECASE)


_LEVELS = r"log|trace|debug|info|notice|warn|warning|error|exception|critical|print"
_LOGGING = lazy_regex(
    rf"(?<![\w.$])(?:await\s+)?(?:console\.\w+|(?:\w+\.){{0,3}}(?:\w*_)?(?:log|\w*logger|logging|slog|fmt)\.(?:{_LEVELS})(?:f|ln)?"
    r"|(?:\w+\.)?(?:std)?(?:out|err)\.(?:write|print\w*)|[ep]?print(?:f|ln)?!?|log)[ \t]*\("
    rf"|^[ \t]*(?:echo|puts|printf?|(?:\w+\.)?logger\.(?:{_LEVELS}))[ \t]+[^\n;|&>=]*;?$",
    re.IGNORECASE | re.MULTILINE,
)
_BARE_RETURN = lazy_regex(rf"\breturn[ \t]+[A-Za-z_$][\w$.]*(?=[ \t\r;}}{IGNORED}]*$)", re.MULTILINE)
_HEADER = lazy_regex(
    r"(?!\s*(?:if|elif|else|for|foreach|while|switch|match|case|catch|except|with|using|unless|until|return|class)\b)"
    r"(?:\s*func \([^()]*\))?[\w \t$*<>\[\],.]*(?:(?::[^=()\n]*)?=\s*(?:async\s*)?(?:function\s*)?)?"
    r"\((?P<parameters>[^()@]*)\)(?:[^\n(){}=]*?(?:=>\s*\{?|\{|:)|\s*\{)"
    rf"(?=[ \t\r{IGNORED}]*$)",
    re.MULTILINE,
)
# These admit whatever a caller sends.
_OPEN_TYPE = lazy_regex(r"str|string|any|unknown|object|dict|promise|\w*(?:request|response)\w*", re.IGNORECASE)
_MAX_HEADER_ROWS = 20
_MAX_HEADER = 600
_MAX_CALL = 2_000


class Citation(NamedTuple):
    """Lines of a file, at the head unless it is said otherwise."""

    path: str
    first: int
    last: int


def cited_code(change: Change, file: str, quote: str, finding: Finding) -> list[Citation]:
    """Every place where the quote stands as code that runs, beyond the finding's own lines.

    The finding's line numbers must be those of this change's head.
    """
    path = resolve_path(file, change)
    text = change.texts.get(path, "") if bears_on(path, finding) else ""
    rows, code = text.split("\n"), _citable_rows(path, text, finding)
    whole = FlatText(rows)
    spans = (span for wanted in quote_variants(quote) for span in islice(whole.find(wanted), _MAX_PLACES))
    cited = (
        span
        for span in spans
        if _is_substantial(cut := _cut(code, span, whole), code[span.first], path) or _defines_key(cut, path, finding)
        if not any(_NEVER.match(code[index]) for index in _enclosing_rows(code, span.first))
    )
    return sorted({citation for span in cited for citation in _unmasked_runs(path, code, span)})


def bears_on(path: str, finding: Finding) -> bool:
    """A test or an example says nothing about a fault in production, though it may about one in its own kind."""
    return runs_in_production(path) or not runs_in_production(finding.file)


def _defines_key(cited: str, path: str, finding: Finding) -> bool:
    """A sentence counts as the value of a key that the faulty code names, such as a translation said to be missing."""
    key = None if language_of(path) else _KEY.match(cited)
    return bool(key and re.search(rf"[\"'`.]{re.escape(key[1])}[\"'`]", finding.evidence))


def _citable_rows(path: str, text: str, finding: Finding) -> list[str]:
    """The rows, masked wherever they cannot refute the finding."""
    running = _BARE_RETURN.sub(lambda match: mask(match[0]), mask_non_code(path, text))
    code = (running if _ABOUT_LOGGING.search(finding.title) else mask_logging(running)).split("\n")
    rows = text.split("\n")
    own = _own_rows(finding, path, rows)
    for index in [*own, *_plain_headers(code, (index for index in own if re.search(r"\w", rows[index])))]:
        code[index] = mask(code[index])
    return code


def _unmasked_runs(path: str, code: list[str], span: Span) -> Iterator[Citation]:
    """The runs of rows in the span that are not wholly masked. Quoting a comment beside code does not cite it."""
    indexes = range(span.first, span.last + 1)
    for masked, group in groupby(indexes, lambda index: IGNORED in code[index] and not re.search(r"\w", code[index])):
        if not masked:
            stretch = list(group)
            yield Citation(path, stretch[0] + 1, stretch[-1] + 1)


def _own_rows(finding: Finding, path: str, rows: list[str]) -> list[int]:
    """The rows of the faulty code. A finding that was moved to its cause has that code in its explanation."""
    if path == finding.file:
        own = range(len(rows))[finding.line - 1 : finding.end_line]
        flat = FlatText(rows[index] for index in own).flat
        return list(own) if any(wanted in flat for wanted in quote_variants(finding.evidence)) else []
    shown = normalise(finding.explanation.partition(f"\n{path}:")[2])
    return [index for index, row in enumerate(rows) if normalise(row) in shown] if shown else []


def _cut(code: list[str], span: Span, whole: FlatText) -> str:
    """The span of the masked rows, with its white space."""
    text, before = "\n".join(code[span.first : span.last + 1]), whole.start_of(span.first)
    marks = list(islice(re.finditer(r"\S", text), span.start - before, span.end - before))
    return text[marks[0].start() : marks[-1].end()] if marks else ""


def _is_substantial(cited: str, row: str, path: str) -> bool:
    running = cited.replace(IGNORED, " ").strip()
    if len(normalise(running)) < _MIN_LENGTH:
        return False
    if PROSE in running:
        return bool(_MORE_THAN_A_MESSAGE.search(running))
    is_unparsed = not language_of(path) or language_of(path).is_embedded
    is_command = is_unparsed and running == row.replace(IGNORED, " ").strip() and _COMMAND.fullmatch(running)
    return bool(is_command or _STATEMENT.search(running))


def mask_logging(code: str) -> str:
    """`code` has its strings and comments masked, so that its brackets pair up."""
    parts, done = [], 0
    for match in _LOGGING.finditer(code):
        if match.start() >= done:
            end = _end_of_call(code, match.end()) if match[0].endswith("(") else match.end()
            parts += [code[done : match.start()], mask(code[match.start() : end])]
            done = end
    return "".join(parts) + code[done:]


def _plain_headers(code: list[str], inside: Iterable[int]) -> Iterator[int]:
    """The rows of the headers of the functions around these rows, if no parameter is checked or injected."""
    for top in {top for index in inside for top in _enclosing_rows(code, index)}:
        header = _HEADER.match("\n".join(code[top : top + _MAX_HEADER_ROWS])[:_MAX_HEADER])
        if header and not _narrows(header["parameters"]):
            yield from range(top, top + header[0].count("\n") + 1)


def _enclosing_rows(code: list[str], index: int) -> Iterator[int]:
    depth = indent_of(code[index])
    for above in reversed(range(index)):
        if not depth:
            return
        if re.match(r"\s*\w", code[above]) and indent_of(code[above]) < depth:
            depth = indent_of(code[above])
            yield above


def _narrows(parameters: str) -> bool:
    """A type follows a colon, or stands beside the name."""
    types = [(each,) for each in re.findall(r":\s*(?:\w+\.)*(\w+)", parameters)]
    pairs = re.findall(r"(\w+)[ *&]+(?:\w+\.)*(\w+)", parameters)
    return any(not any(map(_OPEN_TYPE.fullmatch, words)) for words in types + pairs)


def _end_of_call(code: str, start: int) -> int:
    depth = 1
    for bracket in re.finditer(r"[()]", code[start : start + _MAX_CALL]):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return start + bracket.end()
    return start
