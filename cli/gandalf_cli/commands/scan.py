import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus

import click

from gandalf.change.change import Change
from gandalf.errors import InputError, TooLargeError
from gandalf.records.rules.decisions import REASON_PLACEHOLDER
from gandalf.report.finding import Category
from gandalf.report.formats import summary
from gandalf.report.report import Estimate, Report
from gandalf.settings import SETTINGS_FILE, Severity
from gandalf_cli.gates.gate import Gate, uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import check_output, run_audit, show_report
from gandalf_cli.pipeline.next_steps import write_command, write_step
from gandalf_cli.pipeline.options import Options, scan_options
from gandalf_cli.pipeline.target import connect
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import ENGLISH, Exit, say

_EPILOG = """\b
Exit codes:
  0  it was scanned, whatever was found
  2  bad usage, settings or input
  3  part was not scanned, or the service did not answer"""
_MAX_FOLDERS = 3


@click.command("scan", epilog=_EPILOG)
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--yes", is_flag=True, help="Pay for the model's review, up to max_cost_usd, without being asked.")
@scan_options
def command(options: Options, paths: tuple[str, ...], yes: bool) -> Exit:
    """Audit the whole tree as it stands, stop nothing, and put what is found on record as live."""
    from gandalf.review.estimate import estimate_review  # `gandalf --help` does not wait for the engine to load
    from gandalf_cli.pipeline.scanning import select_scan

    if yes and options.checks_only:
        raise click.UsageError("--yes pays for a review, and --checks-only calls no model: give one of them.")
    check_output(options)
    gate = connect(options, repository := Repository.open())
    say("Reading the tree. A large one takes a minute or two")
    try:
        change = select_scan(options, gate, repository, paths)
        estimate = estimate_review(change, FolderStore(repository))
        is_reviewed = _agrees_to_pay(estimate, gate, options, yes)
        report = run_audit(_limited(change, estimate, is_reviewed), gate, options).copy_with(estimate=estimate)
    except InputError as error:
        if not _is_too_large(error):
            raise
        cause = str(error).partition(": deploy it in")[0].replace(", or deploy in smaller steps", "")
        raise TooLargeError(f"{cause}. Scan a part at a time: {_write_parts(options, repository, paths)}") from None
    show_report(report, options)
    if steps := list(_list_steps(report, gate, options, paths)):
        for line in ("", "What to do next:", *steps):
            say(line)
    return Exit.PASSED if report.passed else Exit.UNREVIEWED


def _agrees_to_pay(estimate: Estimate, gate: Gate, options: Options, yes: bool) -> bool:
    """With `--yes` and no model the scan is incomplete, so that a lost key does not go unnoticed."""
    if options.checks_only or not estimate.files or not (yes or gate.has_model()):
        return False
    say(summary.estimate(estimate, ENGLISH))
    if estimate.low_usd > estimate.max_cost_usd:
        say(f"It would stop short at that limit. Raise max_cost_usd in {SETTINGS_FILE}, or name the paths to scan.")
    if yes or (sys.stdin.isatty() and click.confirm("Pay for this review?", default=False, err=True)):
        return True
    say("Nothing is spent, and only the checks run. To pay for the review: --yes")
    return False


def _limited(change: Change, estimate: Estimate, is_reviewed: bool) -> Change:
    """The service spends no more than the limit that was shown, whatever its admins have set."""
    terms = {"checks_only": not is_reviewed, "max_cost_usd": estimate.max_cost_usd}
    return replace(change, bundle=change.bundle.model_copy(update=terms))


def _is_too_large(error: InputError) -> bool:
    return isinstance(error, TooLargeError) or getattr(error, "status", None) == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


def _write_parts(options: Options, repository: Repository, typed: tuple[str, ...]) -> str:
    """Commands for the folders with the most files, one level under what was asked for."""
    above = f"{typed[0].rstrip('/')}/" if len(typed) == 1 and typed[0] != "." else ""
    start, paths = repository.prefix + above, repository.tree(repository.resolve(options.head or "HEAD")).paths
    inside = (path.removeprefix(start).partition("/") for path in paths if path.startswith(start))
    folders = Counter(above + name for name, slash, _ in inside if slash and name[0] != ".").most_common(_MAX_FOLDERS)
    names = typed[:_MAX_FOLDERS] if typed[1:] else [name for name, _ in folders] or ["PATH"]
    return ", ".join(f"`{_write_scan(options, name)}`" for name in names)


def _write_scan(options: Options, *words: str) -> str:
    return write_command(options, "scan", *words, *(["--head", options.head] if options.head else []))


def _list_steps(report: Report, gate: Gate, options: Options, paths: tuple[str, ...]) -> Iterator[str]:
    target = Options(options.project, options.environment)
    if first := next((each for each in report.findings if each.severity is not Severity.INFO), None):
        short = summary.short_fingerprint(first.fingerprint)
        if first.category is Category.SECRETS:  # no patch takes it out of the history
            yield write_step(
                f"Once {first.id} is replaced", write_command(target, "findings", "set", short, "resolved")
            )
        else:
            yield write_step(f"Fix {first.id}", write_command(target, "fix", "--finding", short))
        dismiss = write_command(target, "findings", "dismiss", short, "--reason", REASON_PLACEHOLDER)
        yield write_step("Or dismiss it", dismiss)
        yield write_step("List them again", write_command(target, "findings"))
    if report.lacks_review and report.estimate and report.estimate.files:
        yield write_step("Have Claude review it", _write_scan(options, *paths, "--yes"))
        if not gate.has_model():
            yield "For that, the service needs a model." if uses_service() else "For that, set ANTHROPIC_API_KEY."
    elif not report.complete and report.usage.requests:
        yield write_step("Go on from here", _write_scan(options, *paths, "--yes"))
