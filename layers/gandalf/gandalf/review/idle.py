"""Code that runs and yet stops no failure: a log line, handing back a name, a function's plain header."""

import re
from collections.abc import Iterable, Iterator

from gandalf.change.diff import indent_of
from gandalf.review.inert import INERT, mask

_LEVELS = r"log|trace|debug|info|notice|warn|warning|error|exception|critical|print"
_LOGGING = re.compile(
    rf"(?<![\w.$])(?:await\s+)?(?:console\.\w+|(?:\w+\.){{0,3}}(?:\w*_)?(?:log|\w*logger|logging|slog|fmt)\.(?:{_LEVELS})(?:f|ln)?"
    r"|(?:\w+\.)?(?:std)?(?:out|err)\.(?:write|print\w*)|[ep]?print(?:f|ln)?!?|log)[ \t]*\("
    rf"|^[ \t]*(?:echo|puts|printf?|(?:\w+\.)?logger\.(?:{_LEVELS}))[ \t]+[^\n;|&>=]*;?$",
    re.IGNORECASE | re.MULTILINE,
)
_BARE_RETURN = re.compile(rf"\breturn[ \t]+[A-Za-z_$][\w$.]*(?=[ \t\r;}}{INERT}]*$)", re.MULTILINE)
_HEADER = re.compile(
    r"(?!\s*(?:if|elif|else|for|foreach|while|switch|match|case|catch|except|with|using|unless|until|return|class)\b)"
    r"(?:\s*func \([^()]*\))?[\w \t$*<>\[\],.]*(?:(?::[^=()\n]*)?=\s*(?:async\s*)?(?:function\s*)?)?"
    r"\((?P<parameters>[^()@]*)\)(?:[^\n(){}=]*?(?:=>\s*\{?|\{|:)|\s*\{)"
    rf"(?=[ \t\r{INERT}]*$)",
    re.MULTILINE,
)
# These admit whatever a caller sends.
_OPEN_TYPE = re.compile(r"str|string|any|unknown|object|dict|promise|\w*(?:request|response)\w*", re.IGNORECASE)
_MAX_HEADER_ROWS = 20
_MAX_HEADER = 600
_MAX_CALL = 2_000


def mask_logging(code: str) -> str:
    """`code` has its strings and comments masked, so that its brackets pair up."""
    parts, done = [], 0
    for match in _LOGGING.finditer(code):
        if match.start() >= done:
            end = _end_of_call(code, match.end()) if match[0].endswith("(") else match.end()
            parts += [code[done : match.start()], mask(code[match.start() : end])]
            done = end
    return "".join(parts) + code[done:]


def mask_bare_returns(code: str) -> str:
    return _BARE_RETURN.sub(lambda match: mask(match[0]), code)


def plain_headers(code: list[str], inside: Iterable[int]) -> Iterator[int]:
    """The rows of the headers of the functions around these rows, if no parameter is checked or injected."""
    for top in {top for index in inside for top in _openers(code, index)}:
        header = _HEADER.match("\n".join(code[top : top + _MAX_HEADER_ROWS])[:_MAX_HEADER])
        if header and not _narrows(header["parameters"]):
            yield from range(top, top + header[0].count("\n") + 1)


def _openers(code: list[str], index: int) -> Iterator[int]:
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
