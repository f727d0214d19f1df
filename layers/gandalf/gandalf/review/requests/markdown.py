"""The parts of a Markdown text that the model can do without."""

import re

from gandalf.change.regex import lazy_regex

_CODE_BLOCK = r"^[ \t]*+(?P<fence>```|~~~).*?(?:^[ \t]*+(?P=fence)|\Z)"
_CODE_OR_COMMENT = lazy_regex(
    rf"(?P<code>{_CODE_BLOCK}|``[^\n]*?``|`[^`\n]*+`)|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.MULTILINE
)


def without_comments(text: str) -> str:
    """A `<!--` in code, or one that is never closed, is text."""
    return _CODE_OR_COMMENT.sub(r"\g<code>", text)


def without_code_blocks(text: str) -> str:
    return re.sub(_CODE_BLOCK, "", text, flags=re.DOTALL | re.MULTILINE)
