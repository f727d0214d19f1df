import gzip
import io
import posixpath
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

import click

from gandalf.change.diff import to_text
from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.change.secrets import redact
from gandalf.errors import InputError, TooLargeError
from gandalf.records.findings import MAX_TEXT
from gandalf.records.locations.code_index import CodeRows
from gandalf.report.finding import Category
from gandalf.scans.categories import categorise
from gandalf.scans.sarif import SarifLog, SarifRegion, SarifResult, SarifRun, SarifSource, is_absolute, parse_sarif
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, target_options
from gandalf_cli.pipeline.target import choose_target
from gandalf_cli.terminal import json_option, show, show_json

_GZIP = b"\x1f\x8b"
_MAX_FILE_BYTES = 2 * MEGABYTE
# So many of a scan's paths are enough to tell where it ran.
_SAMPLE = 200


class Checkout(NamedTuple):
    root: Path
    # Where the scanner may have run, from the root, the likeliest first.
    folders: Sequence[str]
    tracked: Sequence[str]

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


@click.command("import")
@click.argument("sarif", metavar="FILE", type=click.File("rb"))
@click.option("--complete", is_flag=True, help="The scan covers the project: resolve what its tool no longer reports.")
@target_options
@json_option
def command(options: Options, sarif: BinaryIO, complete: bool, as_json: bool) -> None:
    """Import a scanner's SARIF, gzipped or not, into the Security Center. - is standard input."""
    if not uses_service():
        raise InputError("scans are kept by the service: set GANDALF_URL and GANDALF_TOKEN, or start `gandalf serve`")
    data = _read_scan(sarif)
    repository = Repository.find()
    root = repository.root if repository else Path.cwd().resolve()
    query = {"project": choose_target(options, repository).project, "root": root, "complete": str(complete).lower()}
    log, unmatched = _with_sources(data, Path(getattr(sarif, "name", "-")), root, repository)
    result = ServiceClient.from_environment().call("POST", f"{ADMIN}/scans", gzip.compress(log), query=query)
    if as_json:
        return show_json(result | {"unmatched": unmatched})
    counts = ", ".join(f"{result[name]} {name}" for name in ("new", "reopened", "resolved", "skipped", "correlated"))
    lapsed = f" Dismissals that lapsed, as their code cannot be told: {n}." if (n := result.get("lapsed")) else ""
    show(f"Imported {result['results']} results of {', '.join(result['tools']) or 'no tool'}: {counts}.{lapsed}")
    if unmatched:
        show(
            f"{unmatched} of them matched no tracked file, and may not pair with an audit's findings. "
            "If a subfolder was scanned, import from that folder."
        )
    return None


def _read_scan(sarif: BinaryIO) -> bytes:
    data = sarif.read(MAX_DIFF_BYTES + 1)
    if data.startswith(_GZIP) and len(data) <= MAX_DIFF_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_DIFF_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError("the scan is cut short or is not valid gzip, so nothing was imported") from None
    if len(data) > MAX_DIFF_BYTES:
        limit = MAX_DIFF_BYTES // MEGABYTE
        raise TooLargeError(f"the scan is over the limit of {limit} MB: scan fewer folders at once")
    return data


def _with_sources(data: bytes, file: Path, root: Path, repository: Repository | None) -> tuple[bytes, int]:
    """The log to send, and how many of its results match no tracked file."""
    near = (each.resolve() for each in (Path.cwd(), root, file.parent))
    folders = [each.relative_to(root).as_posix() for each in near if each.is_relative_to(root)]
    tracked = repository.tree(head).paths if repository and (head := repository.lookup("HEAD")) else []
    checkout = Checkout(root, folders, tracked)
    log = add_sources(parse_sarif(data), checkout)
    paths = (each.source.path for run in log.runs for each in run.results or [] if each.stands and each.source.path)
    is_known = set(tracked).__contains__ if tracked else checkout.holds  # where git tracks nothing, any file will do
    return log.model_dump_json(by_alias=True, exclude_unset=True).encode(), sum(not is_known(path) for path in paths)


def add_sources(log: SarifLog, checkout: Checkout) -> SarifLog:
    """Adds what the checkout knows of each result: its path from the root, and its code."""
    return log.model_copy(update={"runs": [_add_to_run(run, checkout) if run.results else run for run in log.runs]})


def _add_to_run(run: SarifRun, checkout: Checkout) -> SarifRun:
    results = list(run.results or [])
    by_path = defaultdict(list)
    for index, path in enumerate(_from_root(run, results, checkout)):
        by_path[path].append(index)
    for path, indexes in by_path.items():
        secrets = (results[at].place.region for at in indexes if categorise(run, results[at]) is Category.SECRETS)
        rows = _read_redacted(checkout, path, list(secrets))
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


def _read_redacted(checkout: Checkout, path: str, secrets: list[SarifRegion]) -> list[str]:
    """What the scanner calls a secret is blanked too, since the detector may not know its shape."""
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
