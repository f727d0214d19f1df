"""Masking all that is not code that runs: comments, documents, imports and the text of strings."""

import re
from collections.abc import Iterator

from gandalf.change.paths import is_document
from gandalf.change.regex import lazy_regex
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.database.paths import SQL_SUFFIXES

# The masks for a character of a comment or an import, of a sentence, and of any other string.
IGNORED, PROSE, LITERAL = "\0", "\1", "\2"

_SENTENCE = lazy_regex(r"[^\W\d_]{2}[,.:;]?\s+[^\W\d_]")
_QUERY = lazy_regex(
    r"\s*(?:select\s[^.]{0,20}?[\w.,*()\s]{0,2000}?\sfrom\s+\S+\s+(?:\w+\s+)?(?:where|join|left|inner)\s"
    r"|insert\s+into\s+\S+\s*\(|update\s+\S+\s+set\s|delete\s+from\s+\S+\s+where\s)",
    re.IGNORECASE,
)
_DIRECTIVES = ("use client", "use server")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_STRINGS = ("string", "concatenated_string")
_TEXTS = ("string_fragment", "string_content")
_LOADING = lazy_regex(r"[^=(]*=\s*(?:await\s+)?(?:require|import)\([^()]*\)[\w.]*;?|require\([^()]*\);?")

# For languages without a grammar here. Taking some code for words only makes a finding harder to refute.
# A path's `/*`, an attribute's `#[` and an option's `--` start no comment.
_COMMENT = (
    r"(?<![\w/*.])/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|^=begin.*?(?:^=end|\Z)|\"\"\".*?(?:\"\"\"|\Z)"
    r"|(?:(?<!:)//|^[ \t]*--|--(?![a-z])|\#(?!\[)|^[ \t]*[;%]|^[ \t]*comment[ \t]+on\b)[^\n]*"
)
_SQL = lazy_regex(
    rf"(?P<ignored>{_COMMENT}|--[^\n]*|/\*.*?(?:\*/|\Z))|(?P<string>'[^']*')", re.DOTALL | re.MULTILINE | re.IGNORECASE
)
_OTHER = lazy_regex(
    rf"(?P<ignored>{_COMMENT}|^import[ \t]*\([^)]*\)?"
    r"|^[ \t]*(?:import|from|use|using|require(?:_relative|_once)?|include(?:_once)?)[ \t][^\n(]*$)"
    r"|(?P<key>\"[\w.$-]+\"(?=:))"
    r"|(?P<string>\"(?:[^\"\\]|\\.)*\"?|`[^`]*`?|'(?:[^'\\\n]|\\.)*'?)"
    r"|(?P<prose><<[<~-]?['\"]?(?P<end>[A-Z_]{2,})\b.*?(?:^[ \t]*(?P=end)\b|\Z)"
    r"|(?:(?<=: )|(?<=[\w\"]>))(?:[a-z]+[,.]? ){2,}[a-z]+|\b(?:[a-z]+[,.]? ){4,}[a-z]+)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


def mask_non_code(path: str, text: str) -> str:
    """The text with a mark for each character that does not run. White space stays as it is."""
    if is_document(path):
        return mask(text)
    file = File(path, text)
    if not file.is_code or file.language.is_embedded:
        return (_SQL if path.lower().endswith(SQL_SUFFIXES) else _OTHER).sub(_mask_match, text)
    data, parts, done = text.encode(errors="replace"), [], 0
    for start, end, mark in sorted(_non_code_ranges(file.root), key=lambda each: (each[0], -each[1])):
        if start >= done:
            parts += [data[done:start].decode(errors="replace"), mask(data[start:end].decode(errors="replace"), mark)]
            done = end
    return "".join(parts) + data[done:].decode(errors="replace")


def mask(text: str, mark: str = IGNORED) -> str:
    return re.sub(r"\S", mark, text)


def _non_code_ranges(root: Node) -> Iterator[tuple[int, int, str]]:
    for node in root.find("comment", "html_comment", *_IMPORTS):
        yield node.start, node.end, IGNORED
    for node in root.tree.too_deep():
        yield node.start, node.end, IGNORED
    for node in root.find("jsx_text"):
        yield node.start, node.end, PROSE
    for node in root.find("lexical_declaration", "variable_declaration", "expression_statement", "export_statement"):
        if node["source"] or _LOADING.fullmatch(node.text):
            yield node.start, node.end, IGNORED
    for node in root.find(*_STRINGS):
        texts = [child for child in node.children if child.type in _TEXTS]
        if node.parent.type in ("expression_statement", "module", "block"):
            yield from [] if node.text[1:-1] in _DIRECTIVES else [(node.start, node.end, IGNORED)]
        elif mark := _mark_of(" ".join(each.text for each in texts)):
            yield from ((child.start, child.end, mark) for child in texts)


def _mask_match(match: re.Match[str]) -> str:
    text = match[0]
    if match.lastgroup == "string":
        mark = _mark_of(text[1:-1])
        return text[0] + mask(text[1:-1], mark) + text[1:][-1:] if mark else text
    return text if match.lastgroup == "key" else mask(text, IGNORED if match.lastgroup == "ignored" else PROSE)


def _mark_of(content: str) -> str | None:
    """A query runs, though it stands in a string."""
    if _QUERY.match(content):
        return None
    return PROSE if _SENTENCE.search(content) else LITERAL
