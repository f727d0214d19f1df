"""Masking by what a repository holds: a value is a secret anywhere if one of its files shows it to be."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice

from gandalf.change.bundle import Bundle
from gandalf.change.diff import FileDiff, join_lines
from gandalf.change.paths import has_env_name, holds_live_secrets, is_bulk_or_lock
from gandalf.change.secrets import Detector, KnownSecrets, redact
from gandalf.change.secrets.known import SHORTEST
from gandalf.change.secrets.values import is_guessable, is_scrambled, looks_random
from gandalf.errors import InputError
from gandalf.records.reports import MAX_SUBJECT
from gandalf.translations import Message
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.search import lines_holding, read_commits

# A secret is often typed just after it was taken out of its file.
_RECENT_COMMITS = 50
# Git's search slows with each word.
_MAX_TOKENS = 200
# A longer run is encoded data, and a line of a minified file is not worth reading whole.
_TOKEN_LENGTHS = range(10, 201)
_DIGIT = re.compile(r"\d")
_QUOTED = re.compile(r"""["'`]([^\s"'`,]{12,200}+)(?=["'`])""")
# For `bytes.translate`, which is several times faster than a search for the runs of letters and digits.
_BLANK_SIGNS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))
_MAX_LEARNT = 100_000


def mask_typed(text: str, repository: Repository | None, also: Iterable[str | None] = ()) -> str:
    """For a reason, or other text that a person types. Where git fails, the detector alone decides.

    It knows the secrets of HEAD and its recent history, and `also` of these commits. None is the work tree.
    """
    found, words = KnownSecrets(), _long_words(text)
    for revision in ("HEAD", *also) if repository else ():
        with suppress(InputError, OSError):
            if repository and revision is None:
                _learn(found, lines_holding(repository, None, words).items())
            elif repository and revision and (commit := repository.lookup(revision)):
                _learn(found, lines_holding(repository, commit, words).items())
                # Reading a history is slow, so HEAD's is read only for a word that looks like a secret.
                sought = {word for word in words if revision != "HEAD" or not is_guessable(word)}
                if unplaced := sought - set(found.values.values()):
                    _learn(found, _recent_lines(repository, commit, unplaced))
    return redact(text, known=found)


def read_subjects(repository: Repository, commits: list[str]) -> dict[str, str]:
    """By commit, with secrets masked. The clone must have them all."""
    if not commits:
        return {}
    listed = repository.git("rev-list", "--no-walk=unsorted", "--encoding=UTF-8", "--format=-%s", *commits, "--")
    rows = mask_typed("\n".join(row[1:] for row in listed.split("\n")[1::2]), repository).split("\n")
    return {commit: row[:MAX_SUBJECT] for commit, row in zip(commits, rows, strict=False)}


def known_elsewhere(
    repository: Repository,
    head: str,
    bundle: Bundle,
    files: list[FileDiff],
    note: Callable[[str], None],
    meanwhile: Callable[[], object] | None = None,
) -> KnownSecrets:
    """The values of the env files that ship, and the change's tokens that the head's other files show to be secrets.

    The diff has what only the base had.
    """
    words = (word for path, text in _texts(bundle, files) if not is_bulk_or_lock(path) for word in _tokens(text))
    found, tree = KnownSecrets(), repository.tree(head)
    try:
        search = partial(lines_holding, repository, head, list(islice(_distinct(words), _MAX_TOKENS)))
        texts = _alongside(search, meanwhile) if meanwhile else search()
        texts |= tree.read(filter(holds_live_secrets, filter(has_env_name, tree.paths)))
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


def learn_tokens(found: KnownSecrets, repository: Repository, head: str, text: str) -> bool:
    """Add the text's tokens that the head's files show to be secrets. False if it has too many to look up."""
    if len(tokens := set(_tokens(text))) > _MAX_TOKENS:
        return False
    texts = lines_holding(repository, head, sorted(tokens))
    _learn(found, ((path, lines[:_MAX_LEARNT]) for path, lines in texts.items()))
    return True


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


def _alongside(search: Callable[[], dict[str, str]], meanwhile: Callable[[], object]) -> dict[str, str]:
    from concurrent.futures import ThreadPoolExecutor  # a skipped change does not wait for it to load

    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(search)
        meanwhile()
        return found.result()


def _texts(bundle: Bundle, files: list[FileDiff]) -> Iterator[tuple[str, str]]:
    """A new file's diff is its whole text, which is given once."""
    yield from (("", bundle.subject), ("", bundle.context), ("", bundle.description))
    yield from (("", each.text) for each in bundle.messages)
    whole = dict(bundle.files)
    for file in files:
        yield file.path, (shown := join_lines(file.lines))
        if whole.get(file.path) == shown + "\n":
            del whole[file.path]
    yield from whole.items()
    yield from bundle.specs.items()
    yield from bundle.instructions.items()


def _tokens(text: str) -> Iterator[str]:
    """A part of a value is enough to find its line. One that is full of signs has no such part."""
    runs = filterfalse(str.isalpha, text.encode("ascii", "replace").translate(_BLANK_SIGNS).decode().split())
    yield from (word for word in runs if len(word) in _TOKEN_LENGTHS and is_scrambled(word))
    yield from (
        word for word in _QUOTED.findall(text) if _DIGIT.search(word) and looks_random(word) and not is_guessable(word)
    )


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
