import gzip
from pathlib import Path
from typing import BinaryIO

import click

from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.errors import InputError, TooLargeError
from gandalf_cli.gates.opening import uses_service
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient
from gandalf_cli.git.repository import Repository
from gandalf_cli.options import Options, target_options
from gandalf_cli.selection import choose_target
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
    data = sarif.read(MAX_DIFF_BYTES + 1)
    if len(data) > MAX_DIFF_BYTES:
        raise TooLargeError(
            f"the scan is over the limit of {MAX_DIFF_BYTES // MEGABYTE} MB: scan fewer folders at once"
        )
    repository = Repository.find(Path.cwd())
    root = repository.root if repository else Path.cwd()
    query = {"project": choose_target(options, repository).project, "root": root, "complete": str(complete).lower()}
    packed = data if data.startswith(_GZIP) else gzip.compress(data)
    result = ServiceClient.from_environment().call(
        "POST", f"{ADMIN}/scans", packed, query=query, headers={"Content-Encoding": "gzip"}
    )
    if as_json:
        return show_json(result)
    counts = ", ".join(f"{result[name]} {name}" for name in ("new", "reopened", "resolved", "skipped", "correlated"))
    return show(f"Imported {result['results']} results of {', '.join(result['tools']) or 'no tool'}: {counts}.")
