"""Masking by what a repository holds: a value is a secret anywhere if one of its files shows it to be."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from gandalf.change.bundle import Bundle
from gandalf.change.diff import FileDiff
from gandalf.change.paths import is_bulk_or_lock
from gandalf.change.secrets import Detector, KnownSecrets, redact
from gandalf.change.secrets.known import SHORTEST
from gandalf.change.secrets.values import is_guessable, is_scrambled, looks_random
from gandalf.errors import InputError
from gandalf.translations import Message
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.search import lines_holding, read_commits

# A secret is often typed just after it was taken out of its file.
_RECENT_COMMITS = 50
# Git's search slows with each word.
_MAX_TOKENS = 200
# A longer run is encoded data, and a line of a minified file is not worth reading whole.
_TOKEN = re.compile(r"""(?<![A-Za-z0-9])[A-Za-z0-9]{10,200}+(?![A-Za-z0-9])""")
_QUOTED = re.compile(r"""["'`]([^\s"'`,]{12,200}+)(?=["'`])""")
_MAX_LEARNT = 100_000


def mask_typed(text: str, repository: Repository | None) -> str:
    """For a reason, or other text that a person types. Where git fails, the detector alone decides."""
    found = KnownSecrets()
    with suppress(InputError, OSError):
        if repository and (head := repository.lookup("HEAD")):
            words = _long_words(text)
            _learn(found, lines_holding(repository, head, words).items())
            if unplaced := {word for word in words if not is_guessable(word)} - set(found.values.values()):
                _learn(found, _recent_lines(repository, head, unplaced))
    return redact(text, known=found)


def known_elsewhere(
    repository: Repository, head: str, bundle: Bundle, files: list[FileDiff], note: Callable[[str], None]
) -> KnownSecrets:
    """The change's tokens that the head's other files show to be secrets. The diff has what only the base had."""
    parts = [("", bundle.subject), ("", bundle.context)]
    parts += [(file.path, "\n".join(line.text for line in file.lines)) for file in files]
    parts += [*bundle.files.items(), *bundle.specs.items()]
    words = (word for path, text in parts if not is_bulk_or_lock(path) for word in _tokens(text))
    found = KnownSecrets()
    try:
        texts = lines_holding(repository, head, islice(_distinct(words), _MAX_TOKENS))
    except InputError as error:
        note(
            Message(
                "The repository's other files were not searched for secrets that this change repeats ({error}).",
                error=error,
            )
        )
        return found
    _learn(found, ((path, text[:_MAX_LEARNT]) for path, text in texts.items() if path not in bundle.files))
    return found


def held_by(repository: Repository, revision: str, values: set[str]) -> set[str]:
    """The secrets that a tree holds. A made-up one may stand there by chance, so it counts only as a secret."""
    found = KnownSecrets()
    try:
        texts = lines_holding(repository, revision, values)
    except InputError:
        return set()
    _learn(found, texts.items())
    known, text = set(found.values.values()), "\n".join(texts.values())
    return {value for value in values if value in known or (value in text and not is_guessable(value))}


def _tokens(text: str) -> Iterator[str]:
    """A part of a value is enough to find its line. One that is full of signs has no such part."""
    yield from (word for word in _TOKEN.findall(text) if not word.isalpha() and is_scrambled(word))
    yield from (word for word in _QUOTED.findall(text) if looks_random(word) and not is_guessable(word))


def _distinct(words: Iterable[str]) -> Iterator[str]:
    seen = set()
    for word in words:
        if word not in seen:
            seen.add(word)
            yield word


def _long_words(text: str) -> set[str]:
    words = [*re.findall(r"\w\S*\w", text), *re.findall(r"[^\s\"'`=:,;()]+", text), *re.findall(r"[A-Za-z0-9]+", text)]
    return {word for word in words if len(word) >= SHORTEST and "\0" not in word}


def _learn(found: KnownSecrets, texts: Iterable[tuple[str, str]]) -> None:
    detector = Detector(found)
    for path, text in texts:
        detector.mask(text, path)


def _recent_lines(repository: Repository, head: str, words: set[str]) -> Iterable[tuple[str, str]]:
    commits = repository.git("rev-list", f"--max-count={_RECENT_COMMITS}", head, "--").split()
    for _, file in read_commits(repository, repository.empty_tree, commits, lambda _: None):
        texts = ("\n".join(line.text for line in hunk) for hunk in file.hunks)
        yield from ((file.path, text) for text in texts if any(word in text for word in words))
