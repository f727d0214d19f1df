"""As much of Markdown as it takes to shorten a text for the model."""

import re

from gandalf.change.regex import lazy_regex

_BREAK = lazy_regex(r"\n(?=[ \t]*+(?:\n|[#|]|[-*+] |\d++\. ))")
_CODE_BLOCK = r"^[ \t]*+(?P<fence>```|~~~).*?(?:^[ \t]*+(?P=fence)|\Z)"
_CODE_OR_COMMENT = lazy_regex(
    rf"(?P<code>{_CODE_BLOCK}|``[^\n]*?``|`[^`\n]*+`)|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE
)


def without_comments(text: str) -> str:
    """A `<!--` in code, or one that is never closed, is text."""
    return _CODE_OR_COMMENT.sub(r"\g<code>", text)


def passages_of(text: str) -> list[str]:
    """Its headings, paragraphs, items of lists, rows of tables and code blocks."""
    parts, done = [], 0
    for block in re.finditer(_CODE_BLOCK, text, re.DOTALL | re.MULTILINE):
        parts += [*_split(text[done : block.start()]), block[0]]
        done = block.end()
    return [each for part in [*parts, *_split(text[done:])] if (each := part.strip("\n").rstrip())]


def is_heading(passage: str) -> bool:
    return passage.startswith("#")


def is_code_block(passage: str) -> bool:
    return passage.lstrip().startswith(("```", "~~~"))


def _split(prose: str) -> list[str]:
    return _BREAK.split(re.sub(r"(?m)^#.*", r"\g<0>\n", prose))
