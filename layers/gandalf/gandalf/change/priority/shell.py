"""The commands of a shell script, as far as they can be told without running it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex

_TOKEN = lazy_regex(
    r"""(?P<comment>(?<![^\s;])\#[^\n]*)"""
    r"""|(?P<heredoc>(?<!<)<<-?[ \t]*\\?["']?(?P<tag>[A-Za-z_]\w*)["']?)"""
    r"""|(?P<end>\n|;|&&|\|\|)"""
    r"""|"(?:[^"\\]|\\.){0,4000}+"|'[^']{0,4000}+'|\|[ \t]*\n|\\.|[^\s"'\\;&|<#]+|.""",
    re.DOTALL,
)
_ASSIGNMENT = lazy_regex(r"""(?:(?:export|local|readonly)\s+)?(\w+)=("[^"]*"|'[^']*'|\S*)""")
_VARIABLE = lazy_regex(r"\$(?:(\w+)|\{(\w+)\})")
_MAX_VALUE = 500


class Command(NamedTuple):
    """A pipeline with its here-document. `text` has the values of the `variables` that the script set before it."""

    line: int
    end_line: int
    text: str
    variables: dict[str, str]


def read_commands(script: str) -> Iterator[Command]:
    variables: dict[str, str] = {}
    for line, end_line, written in _pipelines(script):
        text = _VARIABLE.sub(lambda name: variables.get(name[1] or name[2], name[0]), written)
        if (assigned := _ASSIGNMENT.fullmatch(text)) and "$(" not in text:
            variables[assigned[1]] = assigned[2].strip("\"'")[:_MAX_VALUE]
        else:
            yield Command(line, end_line, text, variables)


def _pipelines(script: str) -> Iterator[tuple[int, int, str]]:
    at, line, first, tag = 0, 1, 1, ""
    words: list[str] = []
    script += "\n"
    while token := _TOKEN.match(script, at):
        at = token.end()
        if not token["end"]:
            tag = token["tag"] or tag
            words.append("" if token["comment"] else token[0].replace("\\\n", " "))
            line += token[0].count("\n")
            continue
        if tag and token[0] == "\n":
            closing = re.compile(rf"^[ \t]*{tag}[ \t]*$", re.MULTILINE).search(script, at)
            body = script[at - 1 : closing.end() if closing else len(script) - 1]
            words.append(body)
            at, line, tag = at + len(body), line + body.count("\n"), ""
        if text := "".join(words).strip():
            yield first, line, text
        line += token[0] == "\n"
        words, first = [], line
