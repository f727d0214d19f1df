"""What the team has written for those who work on given files: `rules` with paths, and files such as `AGENTS.md`."""

import re
import textwrap
from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.instructions import instruction_paths
from gandalf.change.regex import lazy_regex
from gandalf.review.requests.markdown import is_code_block, is_heading, passages_of, without_comments
from gandalf.review.requests.reviewer import render
from gandalf.settings.model import compile_patterns

# In characters: for all the `REVIEW.md` files, which are written for this very reader, and for all the others.
_MAX_REVIEWS, _MAX_OTHERS = 4_000, 2_000
_MIN_USEFUL, _MAX_PASSAGE = 200, 500
_IMPORT = lazy_regex(r"^[ \t]*+@\S*(?:AGENTS|CLAUDE|REVIEW)\.md[ \t]*+$", re.MULTILINE)
_SENTENCE_END = lazy_regex(r"\n|(?<=[^\d][.!?]) ")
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


def way_to_base(change: Change, paths: list[str]) -> str:
    """How the model reads on in a text of the base. Plain `read_file` would give it what the change wrote there."""
    return "read_file" if change.files.keys().isdisjoint(paths) else "read_file with `before`"


def _instructions(change: Change, paths: list[str]) -> Iterator[str]:
    """Each file that applies is named, even if nothing of it is shown."""
    found = [path for path in instruction_paths(paths) if path in change.bundle.instructions]
    reviews, others = [path for path in found if _is_review(path)], [path for path in found if not _is_review(path)]
    new, seen = dict[str, list[str]](), set[str]()
    for path in reviews + others:
        passages = passages_of(_IMPORT.sub("", without_comments(change.bundle.instructions[path])))
        new[path] = _unseen(passages, seen)
        seen.update(passages)
    shown = dict(_share(reviews, new, _MAX_REVIEWS)) | dict(_share(others, new, _MAX_OTHERS))
    for path in found:
        # A bundle has nothing of a file whose first line is huge.
        is_whole = shown[path] == new[path] and bool(change.bundle.instructions[path])
        rest = [] if is_whole else [f"[Shortened: {way_to_base(change, [path])} has the rest.]"]
        yield "\n".join([f"From {path}:", *shown[path], *rest]) if new[path] or rest else f"{path} adds nothing."


def _share(paths: list[str], passages: dict[str, list[str]], room: int) -> Iterator[tuple[str, list[str]]]:
    """The shortest files are shown whole while they fit, and the others get equal parts of what is left."""
    for index, path in enumerate(sorted(paths, key=lambda path: _size(passages[path]))):
        share, shown = max(room // (len(paths) - index), min(room, _MAX_PASSAGE)), passages[path]
        if _size(shown) > room:
            shown = _start(shown, share) if _is_review(path) else _demands(shown, share)
        room -= _size(shown)
        yield path, shown


def _unseen(passages: list[str], seen: set[str]) -> list[str]:
    """One file is often a copy of another. A new passage keeps its heading, though."""
    heading, kept = None, set[int]()
    for index, passage in enumerate(passages):
        heading = index if is_heading(passage) else heading
        if passage not in seen:
            kept |= {index, index if heading is None else heading}
    return [passages[index] for index in sorted(kept)]


def _pieces(passages: list[str]) -> Iterator[str]:
    """A long passage comes in sentences, so that a part of it can be kept."""
    for passage in passages:
        if len(passage) < _MAX_PASSAGE:
            yield passage
        else:
            yield from (row for each in _SENTENCE_END.split(passage) for row in textwrap.wrap(each, _MAX_PASSAGE - 1))


def _start(passages: list[str], room: int) -> list[str]:
    return [piece for piece in _pieces(passages) if (room := room - _size([piece])) >= 0]


def _demands(whole: list[str], room: int) -> list[str]:
    """A file for coding agents starts with commands and folders. What it demands matters more, and keeps its heading.

    A passage that ends in a colon leads to something that may be left out. Such asides, and chores, are kept only
    where there is nothing else.
    """
    passages = list(_pieces([each for each in whole if not is_code_block(each)]))
    heading, ranked = 0, []
    for index, passage in enumerate(passages):
        if is_heading(passage):
            heading = index
        else:
            is_aside = bool(_CHORES.match(passages[heading])) or passage.rstrip("*").endswith(":")
            rank = 0 if _BINDING.search(passage) else 1 if _ADVISING.search(passage) else 2
            ranked.append((is_aside, rank, index, heading if is_heading(passages[heading]) else index))
    kept = set[int]()
    for _, _, index, heading in sorted([each for each in ranked if not each[0]] or ranked):
        if (size := _size([passages[each] for each in {index, heading} - kept])) <= room:
            kept, room = kept | {index, heading}, room - size
        if room < _MIN_USEFUL:
            break
    return [passages[index] for index in sorted(kept)]


def _is_review(path: str) -> bool:
    return path.endswith("REVIEW.md")


def _size(passages: list[str]) -> int:
    return sum(len(each) + 1 for each in passages)
