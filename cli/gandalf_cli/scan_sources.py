"""What the checkout adds to a scanner's results: each one's path from the root, and its code."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gandalf.change.diff import to_text
from gandalf.change.limits import MEGABYTE
from gandalf.change.secrets import redact
from gandalf.records.findings import MAX_TEXT
from gandalf.records.locations.code_index import CodeRows
from gandalf.report.finding import Category
from gandalf.scans.categories import categorise
from gandalf.scans.sarif import SarifLog, SarifRegion, SarifResult, SarifRun, SarifSource, is_absolute

_MAX_FILE_BYTES = 2 * MEGABYTE
# So many of a scan's paths are enough to tell where it ran.
_SAMPLE = 200


class Checkout(NamedTuple):
    root: Path
    # Where the scanner may have run, from the root, the likeliest first.
    folders: Sequence[str]
    tracked: Sequence[str]

    def holds(self, path: str) -> bool:
        """A scan is no leave to read outside the checkout, by `..` or by a link."""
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


def add_sources(log: SarifLog, checkout: Checkout) -> SarifLog:
    return log.model_copy(update={"runs": [_add_to_run(run, checkout) if run.results else run for run in log.runs]})


def count_unmatched(log: SarifLog, checkout: Checkout) -> int:
    """Of the results that `add_sources` gave a path. Where git tracks nothing, any file of the folder will do."""
    paths = (each.source.path for run in log.runs for each in run.results or [] if each.stands and each.source.path)
    is_known = set(checkout.tracked).__contains__ if checkout.tracked else checkout.holds
    return sum(not is_known(path) for path in paths)


def _add_to_run(run: SarifRun, checkout: Checkout) -> SarifRun:
    results = list(run.results or [])
    by_path = defaultdict(list)
    for index, path in enumerate(_from_root(run, results, checkout)):
        by_path[path].append(index)
    for path, indexes in by_path.items():
        secrets = (results[at].place.region for at in indexes if categorise(run, results[at]) is Category.SECRETS)
        rows = _read(checkout, path, list(secrets))
        listing = CodeRows(enumerate(rows, 1))
        for index in indexes:
            results[index] = results[index].with_source(_source(path, results[index].place.region, rows, listing))
    return run.model_copy(update={"results": results})


def _from_root(run: SarifRun, results: list[SarifResult], checkout: Checkout) -> list[str]:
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
    shared = [_shared_end(path, file) for path in paths if checkout.holds(file := origin.apply(path))]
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


def _read(checkout: Checkout, path: str, secrets: list[SarifRegion]) -> list[str]:
    """Redacted. What the scanner calls a secret is blanked too, since the detector may not know its shape."""
    try:
        fits = checkout.holds(path) and (checkout.root / path).stat().st_size <= _MAX_FILE_BYTES
        text = to_text((checkout.root / path).read_bytes()) if fits else ""
    except OSError:
        return []
    written, rows = text.split("\n"), redact(text, path).split("\n")
    starts: dict[int, int] = {}
    for region in secrets:
        for line in range(max(region.start_line, 1), min(region.last_line, len(written), len(rows)) + 1):
            start = max(region.start_column - 1, 0) if line == region.start_line else 0
            starts[line - 1] = min(start, starts.get(line - 1, start))
    for index, start in starts.items():
        rows[index] = redact(written[index][:start], path) + "*" * len(written[index][start:])
    return rows


def _source(path: str, region: SarifRegion, rows: list[str], listing: CodeRows) -> SarifSource:
    first, last = region.start_line, region.last_line
    if not 0 < first <= len(rows):
        return SarifSource(path=path)
    scope = next((each.scope for each in listing.find(listing.between(first, first)) if each.line == first), "")
    code = "" if region.snippet.text else "\n".join(rows[first - 1 : last])[:MAX_TEXT]
    return SarifSource(path=path, code=code, scope=scope or "top")
