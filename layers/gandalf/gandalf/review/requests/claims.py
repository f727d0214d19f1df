"""What the author says about a batch's files."""

import re
from collections.abc import Iterator

from gandalf.change.bundle import Bundle
from gandalf.change.regex import lazy_regex
from gandalf.review.requests.markdown import without_comments
from gandalf.translations import clip

# In characters. Both are cut here, after redaction, since the start of a secret might not be recognised as one.
_MAX_DESCRIPTION, _MAX_MESSAGES = 1_500, 1_500
_MAX_MESSAGE, _MAX_SUBJECT = 600, 120
_TRAILER = lazy_regex(r"(?:[a-z-]{1,30}-by|change-id|reviewed-on|cc): .*|\(cherry picked from .*|-{3,}|", re.I)
# A pull request's template explains itself in comments, and lists boxes that nobody ticked.
_BOILERPLATE = lazy_regex(r"^[ \t]*+[-*] \[ \].*|!\[[^\]\n]{0,200}\]\([^\s()]*+\)|<img [^<>]*+>", re.MULTILINE)


def describe_claims(bundle: Bundle, paths: list[str]) -> str:
    """Only the commits that touch these files speak, so that a correction elsewhere leaves the request as it was."""
    description = clip(_rows(_BOILERPLATE.sub("", without_comments(bundle.description))), _MAX_DESCRIPTION)
    own = dict.fromkeys(_rows(each.text) for each in bundle.messages if not set(paths).isdisjoint(each.paths))
    parts = [bundle.context, description and f"Pull request: {description}", *_commits(list(filter(None, own)))]
    return "\n\n".join(filter(None, parts))


def _commits(messages: list[str]) -> Iterator[str]:
    """Where they do not fit, their subjects do, or those of the latest."""
    shown = [f"Commit: {clip(each, _MAX_MESSAGE)}" for each in messages]
    if sum(map(len, shown)) > _MAX_MESSAGES:
        shown = [f"Commit: {clip(each.splitlines()[0], _MAX_SUBJECT)}" for each in messages]
    room, kept = _MAX_MESSAGES, list[str]()
    while shown and (room := room - len(shown[-1])) >= 0:
        kept.insert(0, shown.pop())
    yield "\n".join([*(["[Earlier commits are left out.]"] if shown else []), *kept])


def _rows(text: str) -> str:
    """Without blank rows and trailers."""
    return "\n".join(row.rstrip() for row in text.splitlines() if not _TRAILER.fullmatch(row.strip()))
