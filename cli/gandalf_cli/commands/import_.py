import gzip
import io
import zlib
from pathlib import Path
from typing import BinaryIO

import click

from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.errors import InputError, TooLargeError
from gandalf.scans.sarif import parse_sarif
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, target_options
from gandalf_cli.pipeline.target import choose_target
from gandalf_cli.scan_sources import Checkout, add_sources, count_unmatched
from gandalf_cli.terminal import json_option, show, show_json

_GZIP = b"\x1f\x8b"


@click.command("import")
@click.argument("sarif", metavar="FILE", type=click.File("rb"))
@click.option("--complete", is_flag=True, help="The scan covers the project: resolve what its tool no longer reports.")
@target_options
@json_option
def command(options: Options, sarif: BinaryIO, complete: bool, as_json: bool) -> None:
    """Import a scanner's SARIF, gzipped or not, into the Security Center. - is standard input."""
    if not uses_service():
        raise InputError("scans are kept by the service: set GANDALF_URL and GANDALF_TOKEN, or start `gandalf serve`")
    data = _read(sarif)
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


def _read(sarif: BinaryIO) -> bytes:
    data = sarif.read(MAX_DIFF_BYTES + 1)
    if data.startswith(_GZIP) and len(data) <= MAX_DIFF_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_DIFF_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError("the scan is cut short or is not valid gzip, so nothing was imported") from None
    if len(data) > MAX_DIFF_BYTES:
        raise TooLargeError(
            f"the scan is over the limit of {MAX_DIFF_BYTES // MEGABYTE} MB: scan fewer folders at once"
        )
    return data


def _with_sources(data: bytes, file: Path, root: Path, repository: Repository | None) -> tuple[bytes, int]:
    """The log to send, and how many of its results match no tracked file."""
    near = (each.resolve() for each in (Path.cwd(), root, file.parent))
    folders = [each.relative_to(root).as_posix() for each in near if each.is_relative_to(root)]
    tracked = repository.tree(head).paths if repository and (head := repository.lookup("HEAD")) else []
    checkout = Checkout(root, folders, tracked)
    log = add_sources(parse_sarif(data), checkout)
    return log.model_dump_json(by_alias=True, exclude_unset=True).encode(), count_unmatched(log, checkout)
