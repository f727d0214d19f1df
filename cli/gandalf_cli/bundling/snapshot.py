"""The head's files, read from git's objects when the review asks for them, and never from the disk."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from gandalf.change.change import Change
from gandalf.change.diff import LINK_MODE, SUBMODULE_MODE, from_utf16, to_text
from gandalf.change.paths import has_env_name, is_binary, is_checked_language, is_lock_file
from gandalf.change.secrets import Detector, KnownSecrets, redact
from gandalf.change.snapshot import (
    MAX_FILE_BYTES,
    MAX_MATCHES,
    Match,
    Skipped,
    Unreadable,
    find_matches,
    search_order,
)
from gandalf.errors import InputError
from gandalf_cli.bundling.masking import learn_tokens
from gandalf_cli.git.repository import Repository

_NO_TEXT = {LINK_MODE: Unreadable.LINK, SUBMODULE_MODE: Unreadable.SUBMODULE}
# As git does, it looks for a NUL only at the start.
_SNIFFED = 8000
# Whether a path's text is already known to hold no secret. Copies of others are masked in it all the same.
IsClean = Callable[[str, str], bool]


class GitSnapshot:
    """A file's masks do not depend on what was read before it, so a conversation that is replayed reads the same."""

    def __init__(self, repository: Repository, head: str, change: Change) -> None:
        self.repository, self.head, self._tree = repository, head, repository.tree(head)
        self._found, self._is_hidden = change.found, change.is_hidden

    @property
    def id(self) -> str:
        return self._tree.id

    def read(self, paths: Sequence[str]) -> dict[str, str | Unreadable]:
        try:
            found = dict(self._texts(paths, self._sizes_of(paths)))
            texts = {path: text for path, text in found.items() if isinstance(text, str)}
            looked_up = {path: "" if is_lock_file(path) else text for path, text in texts.items()}
            known = self._secrets_of("\n".join(looked_up.values()))
            # Most often the look-up teaches nothing, and would not for any one of the files.
            is_shared = len(texts) == 1 or known.values == self._in_env_files.values
            for path, text in texts.items():
                found[path] = redact(text, path, known if is_shared else self._secrets_of(looked_up[path]))
        except InputError:
            return dict.fromkeys(paths, Unreadable.MISSING)
        return found

    def search(self, wanted: str, prefix: str) -> Iterator[Match | Skipped]:
        """The files that match are masked and searched again, in groups, since looking up tokens takes a while."""
        try:
            group: dict[str, str | Unreadable] = {}
            count = 0
            for path, text in self._texts([path for path in self._ordered if path.startswith(prefix)], self._sizes):
                found = list(_find(path, text, wanted, prefix))
                group |= {path: text} if found else {}
                if (count := count + len(found) * isinstance(text, str)) > MAX_MATCHES:
                    yield from self._search_masked(group, wanted, prefix)
                    group, count = {}, 0
            yield from self._search_masked(group, wanted, prefix)
        except InputError:
            yield from (Skipped(path, Unreadable.MISSING) for path in self._ordered if path.startswith(prefix))

    def files(self, is_clean: IsClean) -> Iterator[tuple[str, str | Unreadable]]:
        """Every path in `search_order`, with its text masked by all the secrets that the repository holds."""
        detector = Detector(self._found.copy())
        masked = dict(self._mask_all(detector, is_clean))
        for path in self._ordered:
            text = Unreadable.HIDDEN if self._is_hidden(path) else masked.pop(path)
            yield path, detector.found.conceal(detector.mask_copies(text, path)) if isinstance(text, str) else text

    @cached_property
    def text_bytes(self) -> int:
        """About how much `files` would give."""
        return sum(size for size in self._sizes.values() if size <= MAX_FILE_BYTES)

    @cached_property
    def _ordered(self) -> list[str]:
        return sorted(self._tree.paths, key=search_order)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        absent = self._tree.not_fetched() if self.repository.is_partial else set()
        return self._sizes_of([path for path in self._ordered if path not in absent])

    def _sizes_of(self, paths: Sequence[str]) -> dict[str, int]:
        files = [path for path in paths if not self._by_name(path)]
        return self._tree.sizes(files) if files else {}

    def _by_name(self, path: str) -> Unreadable | None:
        return _NO_TEXT.get(self._tree.mode(path)) or (Unreadable.BINARY if is_binary(path) else None)

    def _texts(self, paths: Sequence[str], sizes: Mapping[str, int]) -> Iterator[tuple[str, str | Unreadable]]:
        """Not redacted yet."""
        reasons = {path: self._by_name(path) or _by_size(sizes.get(path)) for path in paths}
        blobs = self._tree.stream([path for path in paths if not reasons[path]])
        for path in paths:
            yield path, reasons[path] or _decode(*next(blobs))

    def _search_masked(self, texts: dict[str, str | Unreadable], wanted: str, prefix: str) -> list[Match | Skipped]:
        """Only the tokens of the lines that match are looked up. If one is a secret, other lines may match instead."""
        known, looked_up = self._in_env_files, set[str]()
        while True:
            masked = {path: redact(text, path, known) for path, text in texts.items() if isinstance(text, str)}
            found = [each for path, text in (texts | masked).items() for each in _find(path, text, wanted, prefix)]
            rows = {each.text for each in found if isinstance(each, Match) and not is_lock_file(each.path)} - looked_up
            looked_up |= rows
            known = self._secrets_of("\n".join(looked_up)) if rows else known
            if all(known.mask_copies(row, prose=True) == row for row in rows):
                return found

    def _secrets_of(self, text: str) -> KnownSecrets:
        """A value may be known as a secret only from another file."""
        found = self._in_env_files.copy()
        return found if learn_tokens(found, self.repository, self.head, text) else self._in_all_files

    @cached_property
    def _in_env_files(self) -> KnownSecrets:
        """These hold the passwords that do not look like tokens."""
        detector = Detector(self._found.copy())
        paths = sorted(filter(has_env_name, self._tree.paths))
        for path, text in self._texts(paths, self._sizes_of(paths)):
            if isinstance(text, str):
                detector.mask(text, path)
        detector.found.leave("\n".join(self._tree.paths))
        return detector.found

    @cached_property
    def _in_all_files(self) -> KnownSecrets:
        detector = Detector(self._found.copy())
        for _ in self._mask_all(detector, lambda _path, _text: False):
            pass
        return detector.found

    def _mask_all(self, detector: Detector, is_clean: IsClean) -> Iterator[tuple[str, str | Unreadable]]:
        for path, text in self._texts(self._ordered, self._sizes):
            yield path, text if isinstance(text, Unreadable) or is_clean(path, text) else detector.mask(text, path)
        detector.found.leave("\n".join(self._tree.paths))


def _find(path: str, text: str | Unreadable, wanted: str, prefix: str) -> Iterable[Match | Skipped]:
    return find_matches(path, text, wanted, prefix) if isinstance(text, str) else [Skipped(path, text)]


def _by_size(size: int | None) -> Unreadable | None:
    return Unreadable.MISSING if size is None else Unreadable.TOO_LARGE if size > MAX_FILE_BYTES else None


def _decode(path: str, data: bytes) -> str | Unreadable:
    """Text may hold a NUL too. Unlike a binary file, it is then valid UTF-8 or UTF-16, or named like source code."""
    is_text = b"\0" not in data[:_SNIFFED] or is_checked_language(path) or from_utf16(data)
    return to_text(data) if is_text or data.decode(errors="ignore").encode() == data else Unreadable.BINARY
