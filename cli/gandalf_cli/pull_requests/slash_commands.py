"""The `/gandalf` commands in a comment, as people type them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from gandalf.records.rules.decisions import REASON_PLACEHOLDER

DISMISS, ACCEPT = "dismiss", "accept"
_READER = MarkdownIt("zero", {"html": True}).enable(
    ["blockquote", "fence", "code", "html_block", "list", "backticks", "html_inline", "newline"]
)
# The quotations that are not Markdown's own: GitLab's, and HTML's.
_QUOTED = re.compile(
    r"^>>>[ \t]*$.*?(?:^>>>[ \t]*$|\Z)|(?<!`)<(blockquote|pre|code)\b.*?(?:</\1>|\Z)", re.I | re.M | re.S
)
_COMMAND = re.compile(r"/gandalf(?:[:,]?\s+(\S*?)[:,]?(?:\s+(.*))?)?", re.IGNORECASE)
_MENTION = re.compile(rf"^(?![ \t]*>).*/gandalf[ \t]+(?:{DISMISS}|{ACCEPT})\b", re.I | re.M)
# Gandalf gives no ID of under twelve characters, so a shorter number, such as a date, starts the reason.
_NAME = re.compile(
    r"""[`*"'\#<]* (?:v\d+:)? (?P<name>[cewi]-\d{1,6} | (?!\d{8,11}(?![\w-])) [0-9a-f]{8}[0-9a-f-]*)
    (?:@(?P<commit>[0-9a-f]{12,64}))?
    [`*"'>]* [:,.]? (?:\s+ (?:[-–—:]\s+)? | $)""",
    re.IGNORECASE | re.VERBOSE,
)
_REASON_FLAG = re.compile(r"--reason[= ]\s*")
_QUOTES = re.compile(r"""(["'`])((?:(?!\1).)*)\1""")


class SlashCommand(NamedTuple):
    verb: str
    # In lower case: the start of a fingerprint or of a report's id, or a number such as `e-01`. Empty if none is given.
    name: str
    # The head that its writer saw, where no summary tells.
    commit: str
    reason: str


def write_command(verb: str, name: str = "") -> str:
    return " ".join(filter(None, ["/gandalf", verb, name, REASON_PLACEHOLDER]))


def read_commands(body: str) -> list[SlashCommand]:
    """Each begins a line, outside any quotation or code. Its reason runs to the next command or blank line."""
    commands = []
    rows = [row for paragraph in _paragraphs(body) for row in (*paragraph, "")] if "/gandalf" in body.lower() else []
    starts = {index: found for index, row in enumerate(rows) if (found := _COMMAND.fullmatch(row))}
    for index, end in pairwise([*starts, len(rows)]):
        found = starts[index]
        verb, rest = (found[1] or "").lower(), found[2] or ""
        named = _NAME.match(rest)
        name, commit = (named["name"], named["commit"] or "") if named else ("", "")
        following = "\n".join([rest[named.end() if named else 0 :], *rows[index + 1 : end]])
        reason = following.strip().partition("\n\n")[0].replace("\n", " ")
        commands.append(SlashCommand(verb, name.lower(), commit.lower(), _unwrap(reason)))
    return list(dict.fromkeys(commands))


def misplaces_command(body: str) -> bool:
    """Whether it has no command, but one within a line or in code, which its writer may have meant."""
    return bool(_MENTION.search(_QUOTED.sub("", body.replace("\r\n", "\n")))) and not read_commands(body)


def _paragraphs(body: str) -> Iterator[list[str]]:
    depth = 0
    for block in _READER.parse(_QUOTED.sub("\n\n", body.replace("\r\n", "\n"))):
        depth += block.nesting if block.tag == "blockquote" else 0
        if block.children and not depth:
            # Code and HTML keep to the line that they began on.
            parts = ((each.tag, each.markup + each.content + each.markup) for each in block.children)
            texts = ("\n" if tag == "br" else text.replace("\n", " ") for tag, text in parts)
            yield [row.strip() for row in "".join(texts).split("\n")]


def _unwrap(reason: str) -> str:
    """Some write it as they would on the command line."""
    reason = _REASON_FLAG.sub("", reason, count=1) if reason.startswith("--") else reason
    return quoted[2] if (quoted := _QUOTES.fullmatch(reason)) else reason
