import os

import click

from gandalf.errors import InputError
from gandalf.report.formats.text import Style
from gandalf_cli.doctor.examination import examine_all
from gandalf_cli.doctor.probe import FAILED, OK, SKIPPED, WARNING
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.pipeline.options import Options, target_options
from gandalf_cli.terminal import Exit, json_option, show_json, wants_colour, without_controls

_EXITS = """\b
Exit codes:
  0  nothing failed, though there may be warnings
  1  something failed
  2  bad usage"""
_STYLES = {OK: Style.GREEN, WARNING: Style.YELLOW, FAILED: Style.RED, SKIPPED: Style.DIM}


@click.command("doctor", epilog=_EXITS)
@target_options
@click.option("--checks-only", is_flag=True, help="Expect no model.")
@click.option("--smoke", is_flag=True, help="Also try the deployed service from end to end. Needs GANDALF_ADMIN_TOKEN.")
@click.option(
    "--hand-offs", type=click.IntRange(1, 30), default=20, metavar="N", help="How many --smoke tries.  [default: 20]"
)
@json_option
def command(options: Options, smoke: bool, hand_offs: int, as_json: bool) -> Exit:
    """Check git, the settings, the service, email, the model, sharing, the rehearsal, the scanners and the sandbox."""
    if smoke and not (uses_service() and os.environ.get("GANDALF_ADMIN_TOKEN", "").strip()):
        raise InputError("--smoke tries a deployed service: set GANDALF_URL and GANDALF_ADMIN_TOKEN")
    results = []
    for result in examine_all(options, hand_offs if smoke else None):
        results.append(result)
        if not as_json:
            status = _STYLES[result.status].paint(f"{result.status:<7}", wants_colour())
            click.echo(f"{status}  {result.name:<10}  {without_controls(result.detail)}")
    passed = all(result.status is not FAILED for result in results)
    if as_json:
        show_json({"passed": passed, "results": results})
    return Exit.PASSED if passed else Exit.STOPPED
