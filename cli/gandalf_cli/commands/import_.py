import gzip
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

import click

from gandalf.change.diff import to_text
from gandalf.change.limits import MEGABYTE
from gandalf.change.secrets import redact
from gandalf.errors import InputError
from gandalf.records.findings import MAX_TEXT
from gandalf.records.locations.code_index import CodeRows
from gandalf.report.finding import Category
from gandalf.scans.categories import categorise
from gandalf.scans.sarif import SarifLog, SarifRegion, SarifRun, SarifSource, parse_sarif
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, target_options
from gandalf_cli.pipeline.target import choose_target
from gandalf_cli.scanners.checkout import Checkout, paths_from_root
from gandalf_cli.scanners.sarif_files import read_scan
from gandalf_cli.terminal import json_option, show, show_json

_MAX_FILE_BYTES = 2 * MEGABYTE


@click.command("import")
@click.argument("scan", metavar="FILE", type=click.File("rb"))
@click.option("--complete", is_flag=True, help="The scan covers the project: resolve what its tool no longer reports.")
@target_options
@json_option
def command(options: Options, scan: BinaryIO, complete: bool, as_json: bool) -> None:
    """Import a scanner's SARIF, gzipped or not, into the Security Center. - is standard input."""
    if not uses_service():
        raise InputError("scans are kept by the service: set GANDALF_URL and GANDALF_TOKEN, or start `gandalf serve`")
    data = read_scan(scan)
    repository = Repository.find()
    root = repository.root if repository else Path.cwd().resolve()
    query = {"project": choose_target(options, repository).project, "root": root, "complete": str(complete).lower()}
    log, unmatched = _with_sources(data, Path(getattr(scan, "name", "-")), root, repository)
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


def _with_sources(data: bytes, file: Path, root: Path, repository: Repository | None) -> tuple[bytes, int]:
    """The log to send, and how many of its results match no tracked file."""
    tracked = repository.tree(head).paths if repository and (head := repository.lookup("HEAD")) else []
    checkout = Checkout.around(file, root, tracked)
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
    for index, path in enumerate(paths_from_root(run, results, checkout)):
        by_path[path].append(index)
    for path, indexes in by_path.items():
        secrets = (results[at].place.region for at in indexes if categorise(run, results[at]) is Category.SECRETS)
        rows = _read_redacted(checkout, path, list(secrets))
        listing = CodeRows(enumerate(rows, 1))
        for index in indexes:
            results[index] = results[index].with_source(_source(path, results[index].place.region, rows, listing))
    return run.model_copy(update={"results": results})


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
