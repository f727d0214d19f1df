"""The SARIF files that other steps of a pipeline wrote. A result in one is new if the change adds its line."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.change.scanners import ScannerResult, ScannerRun
from gandalf.errors import InputError, TooLargeError
from gandalf.scans.sarif import SarifResult, SarifRun, parse_sarif
from gandalf.settings import Severity
from gandalf.settings.presets import ANY_MARKER, MARKERS
from gandalf.translations import Message
from gandalf_cli.scanners.checkout import Checkout, paths_from_root
from gandalf_cli.scanners.results import ResultReader, find_failure
from gandalf_cli.scanners.suppressions import find_suppressions, report_suppressions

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
    sarif: Sequence[Path], files: Sequence[FileDiff], root: Path, tracked: Sequence[str]
) -> Iterator[ScannerRun]:
    at_head = {file.path: file for file in files if file.status is not FileStatus.DELETED}
    for path in dict.fromkeys(sarif):
        try:
            with path.open("rb") as stream:
                runs = parse_sarif(read_scan(stream)).runs
            if not runs:
                raise InputError("it holds no run of a scanner")
            checkout = Checkout.around(path, root, [*{*tracked, *at_head}])
            yield from (_read_run(run, at_head, checkout) for run in runs)
        except (OSError, InputError) as error:
            raise InputError(f"--sarif {path}: {getattr(error, 'strerror', error)}") from None


def _read_run(run: SarifRun, files: Mapping[str, FileDiff], checkout: Checkout) -> ScannerRun:
    name = _name(run)
    marker = MARKERS.get(name, ANY_MARKER)
    suppressions, reader = find_suppressions(list(files.values()), marker), ResultReader(run, name, files)
    problems = [each for each in run.results or [] if each.is_problem]
    results, unplaced, silenced = [], 0, set()
    for problem, written in zip(problems, paths_from_root(run, problems, checkout), strict=True):
        path = reader.changed_path(written) if written in files or not checkout.tracks(written) else written
        unplaced += not checkout.tracks(path)
        if path in files and (result := _if_added(reader.read(problem, path), files[path])):
            if _is_newly_silenced(problem, files[path], suppressions.get(path, [])):
                silenced.add(path)
            elif not problem.stands:
                continue
            results.append(result)
    # Any other scanner's comment would be taken for this one's.
    own = {path: lines for path, lines in suppressions.items() if name in MARKERS or path in silenced}
    remark = Message(
        "{n} result names no tracked file, and does not count.|{n} results name no tracked file, and do not count.",
        n=unplaced,
    )
    return ScannerRun(
        name=name,
        declared=False,
        failure=find_failure(run, files),
        remarks=[remark] if unplaced else [],
        results=[*dict.fromkeys(results), *report_suppressions(name, own)],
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
