"""Which of a checkout's files a scanner's paths mean, wherever the scanner ran."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gandalf.scans.sarif import SarifResult, SarifRun, is_absolute

# So many of a scan's paths are enough to tell where it ran.
_SAMPLE = 200


@dataclass(frozen=True)
class Checkout:
    root: Path
    # Where the scanner may have run, from the root, the likeliest first.
    folders: Sequence[str]
    tracked: Sequence[str]

    @classmethod
    def around(cls, scan: Path, root: Path, tracked: Sequence[str]) -> "Checkout":
        near = (each.resolve() for each in (Path.cwd(), root, scan.parent))
        return cls(root, [each.relative_to(root).as_posix() for each in near if each.is_relative_to(root)], tracked)

    def tracks(self, path: str) -> bool:
        return path in self._tracked

    @cached_property
    def _tracked(self) -> set[str]:
        return set(self.tracked)

    def holds(self, path: str) -> bool:
        """A scan must not lead to a file outside the checkout, by `..` or by a link."""
        try:
            file = (self.root / path).resolve()
            return file.is_relative_to(self.root) and file.is_file()
        except (OSError, ValueError, RuntimeError):
            return False


class _Origin(NamedTuple):
    """The scanner's `prefix` is the checkout's `folder`."""

    prefix: str
    folder: str

    def apply(self, path: str) -> str:
        if not (path and path.startswith(self.prefix)):
            return path
        return posixpath.normpath(posixpath.join(self.folder, path.removeprefix(self.prefix)))


def paths_from_root(run: SarifRun, results: list[SarifResult], checkout: Checkout) -> list[str]:
    """A scanner writes paths from the folder that it ran in, or whole ones, which may be another machine's."""
    root = f"{checkout.root.as_posix().rstrip('/')}/"
    paths = [run.whole_path(each) for each in results]
    relative = sorted({path for path in paths if path and not is_absolute(path)})[:_SAMPLE]
    absolute = sorted(set(filter(is_absolute, paths)))[:_SAMPLE]
    for_relative = _likeliest(relative, [_Origin("", folder) for folder in checkout.folders], checkout)
    for_absolute = _Origin(root, "")
    if not any(path.startswith(root) for path in paths):
        for_absolute = _likeliest(absolute, [for_absolute, *_other_roots(absolute, checkout)], checkout)
    found = [(for_absolute if is_absolute(path) else for_relative).apply(path) for path in paths]
    return [run.path(each, "") if is_absolute(path) else path for path, each in zip(found, results, strict=True)]


def _likeliest(paths: list[str], near: list[_Origin], checkout: Checkout) -> _Origin:
    """Of several that fit equally well, a `near` one is taken. Between others, no guess is made."""
    fits = {origin: _fit(origin, paths, checkout) for origin in [*near, *_tracked_origins(paths, checkout)]}
    closest = max(fits.values())
    best, *as_good = (origin for origin, fit in fits.items() if fit == closest)
    return best if best in near or not as_good else near[0]


def _fit(origin: _Origin, paths: list[str], checkout: Checkout) -> tuple[int, int]:
    """How many of the paths lead to a file, and then how much of them those files repeat."""
    files = {path: origin.apply(path) for path in paths}
    shared = [_shared_end(path, file) for path, file in files.items() if checkout.tracks(file) or checkout.holds(file)]
    return len(shared), sum(shared)


def _tracked_origins(paths: list[str], checkout: Checkout) -> list[_Origin]:
    """Those that lead the most paths to tracked files, if that is over half. A relative path must match whole."""
    by_name = defaultdict(list)
    for file in checkout.tracked:
        by_name[posixpath.basename(file)].append(file)
    origins = (_between(path, file) for path in paths for file in by_name[posixpath.basename(path)])
    counts = Counter(origin for origin in origins if not origin.prefix or is_absolute(origin.prefix))
    most = max(counts.values(), default=0)
    return [origin for origin, count in counts.items() if count == most > len(paths) / 2]


def _between(path: str, file: str) -> _Origin:
    shared = _shared_end(path, file)
    prefix, folder = ("".join(f"{part}/" for part in each.split("/")[:-shared]) for each in (path, file))
    return _Origin(prefix, folder)


def _shared_end(path: str, file: str) -> int:
    """How many names they both end in."""
    pairs = zip(reversed(path.split("/")), reversed(file.split("/")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _other_roots(paths: list[str], checkout: Checkout) -> Iterator[_Origin]:
    for parent in reversed(PurePosixPath(paths[0]).parents) if paths else ():
        yield from (_Origin(f"{str(parent).rstrip('/')}/", folder) for folder in checkout.folders)
