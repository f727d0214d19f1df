"""What the team has written for those who work on given files: `rules` with paths, and files such as `AGENTS.md`."""

import re
from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.instructions import instruction_paths
from gandalf.change.regex import lazy_regex
from gandalf.review.requests.reviewer import render
from gandalf.settings.model import compile_patterns

# In characters, for all the files together. A `REVIEW.md` is written for this very reader, and doubles it.
_MAX_INSTRUCTIONS = 2_000
_MIN_USEFUL = 200
_SHORTENED = "[Shortened: read_file has the rest.]"
_COMMENT = lazy_regex(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CODE_BLOCK = lazy_regex(r"^[ \t]*+(```|~~~).*?(?:^[ \t]*+\1|\Z)", re.DOTALL | re.MULTILINE)
_IMPORT = lazy_regex(r"^[ \t]*+@\S*(?:AGENTS|CLAUDE|REVIEW)\.md[ \t]*+$", re.MULTILINE)
# Where a heading, an item of a list, a row of a table or a paragraph starts.
_BREAK = lazy_regex(r"\n(?=[ \t]*+(?:\n|[#|]|[-*+] |\d++\. ))")
_BINDING = lazy_regex(r"\b(?:must|never|always|do not|don['’]t|forbidden|jamais|toujours|doi(?:t|vent))\b", re.I)
_CHORES = lazy_regex(
    r"#.*\b(?:set ?up|install\w*|getting started|commands?|git|commits?|pull requests?|skills)\b", re.I
)
_ADVISING = lazy_regex(r"\b(?:should|avoid|only|ensure|require[sd]?|instead|every|secur\w+|auth\w*)\b", re.I)


def write_guidance(change: Change, paths: list[str]) -> str:
    """A part of a prompt, or nothing. The rules are the team's settings. The files are fenced, and can only inform."""
    scoped = (rule for rule in change.settings.rules if rule.paths)
    rules = [str(rule) for rule in scoped if any(map(compile_patterns(rule.paths).match_file, paths))]
    return render("guidance", rules=rules, instructions="\n\n".join(_instructions(change, paths)))


def _instructions(change: Change, paths: list[str]) -> Iterator[str]:
    texts, room, seen = change.bundle.instructions, _MAX_INSTRUCTIONS, set[str]()
    found = [path for path in instruction_paths(paths) if path in texts]
    room *= 2 if any(path.endswith("REVIEW.md") for path in found) else 1
    for path in found:
        text = _IMPORT.sub("", _COMMENT.sub("", texts[path]))
        whole = _passages(text, seen)
        shown = whole if _size(whole) <= room else _shorten(_passages(_CODE_BLOCK.sub("", text), seen), room)
        seen.update(whole)
        if not all(map(_is_heading, shown)):
            yield "\n".join([f"From {path}:", *shown, *([] if shown is whole else [_SHORTENED])])
            room -= _size(shown)
        if room < _MIN_USEFUL:
            return


def _passages(text: str, seen: set[str]) -> list[str]:
    """One file is often a copy of another, so what was `seen` is left out."""
    spaced = re.sub(r"(?m)^#.*", r"\g<0>\n", text)
    return [each for part in _BREAK.split(spaced) if (each := part.strip("\n").rstrip()) and each not in seen]


def _shorten(passages: list[str], room: int) -> list[str]:
    """Such a file starts with commands and folders. What it demands matters more, and keeps its heading.

    A passage that ends in a colon leads to something that may be left out.
    """
    heading, ranked = 0, []
    for index, passage in enumerate(passages):
        if _is_heading(passage):
            heading = index
        elif not (_CHORES.match(passages[heading]) or passage.rstrip("*").endswith(":")):
            rank = 0 if _BINDING.search(passage) else 1 if _ADVISING.search(passage) else 2
            ranked.append((rank, index, heading if _is_heading(passages[heading]) else index))
    kept = set[int]()
    for _, index, heading in sorted(ranked):
        if (size := _size([passages[each] for each in {index, heading} - kept])) <= room:
            kept, room = kept | {index, heading}, room - size
        if room < _MIN_USEFUL:
            break
    return [passages[index] for index in sorted(kept)]


def _is_heading(passage: str) -> bool:
    return passage.startswith("#")


def _size(passages: list[str]) -> int:
    return sum(len(each) + 1 for each in passages)
