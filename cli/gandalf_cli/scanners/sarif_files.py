"""The SARIF files that other steps of a pipeline wrote. A result in one is new if the change adds its line."""

import gzip
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.change.scanners import ScannerResult, ScannerRun
from gandalf.errors import InputError, TooLargeError
from gandalf.scans.sarif import SarifResult, SarifRun, parse_sarif
from gandalf.settings import Severity
from gandalf.settings.presets import MARKERS
from gandalf.settings.scanners import marker_of
from gandalf.translations import Message
from gandalf_cli.scanners.checkout import Checkout, paths_from_root
from gandalf_cli.scanners.results import ResultReader, find_failure
from gandalf_cli.scanners.suppressions import Suppressions, report_suppressions

_GZIP = b"\x1f\x8b"
# A longer result is about a whole job or function, and one added line inside it need not be its cause.
_MAX_STATEMENT_LINES = 10


def read_scan(sarif: BinaryIO) -> bytes:
    data = sarif.read(MAX_DIFF_BYTES + 1)
    if data.startswith(_GZIP) and len(data) <= MAX_DIFF_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_DIFF_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError("the scan is cut short or is not valid gzip") from None
    if len(data) > MAX_DIFF_BYTES:
        limit = MAX_DIFF_BYTES // MEGABYTE
        raise TooLargeError(f"the scan is over the limit of {limit} MB: scan fewer folders at once")
    return data


def read_sarif_files(
    sarif: Sequence[Path], files: Sequence[FileDiff], root: Path, tracked: Sequence[str], texts: Mapping[str, str]
) -> Iterator[ScannerRun]:
    """`texts` has the changed files at the head, as far as they are known."""
    at_head = {file.path: file for file in files if file.status is not FileStatus.DELETED}
    for path in dict.fromkeys(sarif):
        try:
            with path.open("rb") as stream:
                runs = parse_sarif(read_scan(stream)).runs
            if not runs:
                raise InputError("it holds no run of a scanner")
            checkout = Checkout.around(path, root, [*{*tracked, *at_head}])
            yield from (_read_run(run, at_head, checkout, texts) for run in runs)
        except (OSError, InputError) as error:
            raise InputError(f"--sarif {path}: {getattr(error, 'strerror', error)}") from None


def _read_run(run: SarifRun, files: Mapping[str, FileDiff], checkout: Checkout, texts: Mapping[str, str]) -> ScannerRun:
    name = _name(run)
    reader = ResultReader(run, name, files, texts)
    suppressions = Suppressions.find(list(files.values()), lambda _: marker_of(name)).lines
    problems = [each for each in run.results or [] if each.is_problem]
    numbered = [(number, place) for number, each in enumerate(problems) for place in each.at_each_place()]
    paths = paths_from_root(run, [place for _, place in numbered], checkout)
    counted: dict[int, list[ScannerResult]] = defaultdict(list)
    placed, stale, silenced = set(), set(), set()
    for (number, problem), written in zip(numbered, paths, strict=True):
        path = reader.changed_path(written) if written in files or not checkout.tracks(written) else written
        if checkout.tracks(path):
            placed.add(number)
        if path not in files:
            continue
        if reader.is_past_the_end(read := reader.read(problem, path)):
            stale.add(path)
        if result := _if_added(read, files[path]):
            if _is_newly_silenced(problem, files[path], suppressions.get(path, [])):
                silenced.add(path)
            elif not problem.stands:
                continue
            counted[number].append(result)
    # A result with several places counts once, at the first that is sure.
    results = [min(places, key=lambda each: each.severity is Severity.INFO) for places in counted.values()]
    # Any other scanner's comment would be taken for this one's.
    own = {path: lines for path, lines in suppressions.items() if name in MARKERS or path in silenced}
    return ScannerRun(
        name=name,
        declared=False,
        failure=find_failure(run, files),
        remarks=list(_remark(len(problems) - len(placed), sorted(stale))),
        results=[*dict.fromkeys(results), *report_suppressions(name, own)],
    )


def _remark(unplaced: int, stale: list[str]) -> Iterator[Message]:
    if unplaced:
        yield Message(
            "{n} result names no tracked file, and does not count.|{n} results name no tracked file, and do not count.",
            n=unplaced,
        )
    if stale:
        yield Message(
            "it names a line past the end of {path}, so it scanned another version: results may be missed.",
            path=stale[0],
        )


def _name(run: SarifRun) -> str:
    """Semgrep calls itself `Semgrep OSS` or `Semgrep PRO`."""
    name = re.sub(r"[^a-z0-9]+", "-", run.tool.driver.name.lower())[:64].strip("-") or "scanner"
    return next((known for known in MARKERS if f"{name}-".startswith(f"{known}-")), name)


def _if_added(result: ScannerResult, file: FileDiff) -> ScannerResult | None:
    """It is `info` where the diff cannot tell whether the change brings it."""
    if file.status is FileStatus.ADDED or result.line in file.added_numbers:
        return result
    unsure = result.model_copy(update={"severity": Severity.INFO})
    if file.abridged or not result.line:
        return unsure if file.abridged or (file.added and not result.package) else None
    if result.package or result.end_line - result.line < _MAX_STATEMENT_LINES:
        return None if file.added_numbers.isdisjoint(range(result.line, result.end_line + 1)) else result
    return unsure if any(result.line < line.new <= result.end_line for line in file.added) else None


def _is_newly_silenced(problem: SarifResult, file: FileDiff, suppressions: list[int]) -> bool:
    """In a new file every comment is new, whether or not its form is known."""
    is_new = file.status is FileStatus.ADDED or bool(suppressions and suppressions[0] <= problem.place.region.last_line)
    return is_new and problem.suppressed_by == {"inSource"}
