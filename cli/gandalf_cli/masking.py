"""Masking by what a repository holds: a value is a secret anywhere if one of its files shows it to be."""

import re
from collections.abc import Iterable
from contextlib import suppress

from gandalf.change.secrets import Detector, Found, redact
from gandalf.change.secrets.found import SHORTEST
from gandalf.change.secrets.values import is_guessable
from gandalf.errors import InputError
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.search import lines_holding, read_commits

# A secret is often typed just after it was taken out of its file.
_RECENT_COMMITS = 50


def mask_typed(text: str, repository: Repository | None) -> str:
    """For a reason, or other text that a person types. Where git fails, the detector alone decides."""
    found = Found()
    with suppress(InputError, OSError):
        if repository and (head := repository.lookup("HEAD")):
            words = _long_words(text)
            _learn(found, lines_holding(repository, head, words).items())
            if unplaced := {word for word in words if not is_guessable(word)} - set(found.values.values()):
                _learn(found, _recent_lines(repository, head, unplaced))
    return redact(text, known=found)


def held_by(repository: Repository, revision: str, values: set[str]) -> set[str]:
    """The secrets that a tree holds. A made-up one may stand there by chance, so it counts only as a secret."""
    found = Found()
    try:
        texts = lines_holding(repository, revision, values)
    except InputError:
        return set()
    _learn(found, texts.items())
    known, text = set(found.values.values()), "\n".join(texts.values())
    return {value for value in values if value in known or (value in text and not is_guessable(value))}


def _long_words(text: str) -> set[str]:
    words = [*re.findall(r"\w\S*\w", text), *re.findall(r"[^\s\"'`=:,;()]+", text), *re.findall(r"[A-Za-z0-9]+", text)]
    return {word for word in words if len(word) >= SHORTEST and "\0" not in word}


def _learn(found: Found, texts: Iterable[tuple[str, str]]) -> None:
    detector = Detector(found)
    for path, text in texts:
        detector.mask(text, path)


def _recent_lines(repository: Repository, head: str, words: set[str]) -> Iterable[tuple[str, str]]:
    commits = repository.git("rev-list", f"--max-count={_RECENT_COMMITS}", head, "--").split()
    for _, file in read_commits(repository, repository.empty_tree, commits, lambda _: None):
        texts = ("\n".join(line.text for line in hunk) for hunk in file.hunks)
        yield from ((file.path, text) for text in texts if any(word in text for word in words))
