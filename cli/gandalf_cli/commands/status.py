import click

from gandalf.records.deploys import Deploy, Stage
from gandalf.records.reports import STATUS_ROWS, ProjectStatus
from gandalf.records.views.findings import join_tracked
from gandalf.records.views.outcomes import describe_shipping
from gandalf.report.formats.escaping import one_line
from gandalf.report.formats.summary import short_fingerprint
from gandalf_cli.commands.findings import show_findings
from gandalf_cli.commands.reports import show_reports
from gandalf_cli.gates.gate import DeployLog, Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.next_steps import write_command, write_late_audit
from gandalf_cli.pipeline.options import Options, target_options
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import ENGLISH, json_option, show, show_json, show_table

_MAX_SHOWN = 10


@click.command("status")
@target_options
@json_option
def command(options: Options, as_json: bool) -> None:
    """Show the live commit, what is waiting, the lock's holder, what is open and this month's cost."""
    repository = Repository.find()
    gate = connect(options, repository)
    log, status = gate.deploys(), gate.status()
    waiting = _waiting_commits(repository, log.live)
    if as_json:
        state = {"live": log.live, "history": log.history, "unreviewed": log.unreviewed, "lock": log.holder}
        return show_json(gate.target._asdict() | state | {"waiting": waiting} | dict(status))
    show_table(_describe(gate, options, log, waiting, status))
    if status.open_reports:
        show("")
        show_reports(status.open_reports[:_MAX_SHOWN], repository)
    if status.live_findings:
        show("")
        show_findings(join_tracked(status.live_findings)[:_MAX_SHOWN])
    return None


def _waiting_commits(repository: Repository | None, live: str | None) -> list[str] | None:
    """The commits that the head would ship, or nothing where this clone cannot tell."""
    if not (repository and live and repository.lookup(live) and repository.lookup("HEAD")):
        return None
    return repository.commits(live, "HEAD")


def _describe(
    gate: Gate, options: Options, log: DeployLog, waiting: list[str] | None, status: ProjectStatus
) -> list[tuple[str, str]]:
    repository, record = gate.repository, write_command(options, "deployed", "REV")

    def name(commit: str) -> str:
        return f"{commit[:12]} {repository.subject(commit) if repository and repository.lookup(commit) else ''}"

    audit = write_late_audit(options, log.unreviewed)
    month, live_findings = status.month, join_tracked(status.live_findings)
    off = "" if status.enabled else " (the auditor is switched off)"
    inferred = " (unless an unreviewed deploy fixed them)" if live_findings and log.unreviewed else ""
    plain = sum(each.is_idle for each in status.open_reports)
    idle = f" ({plain} of work that no deploy has tried to ship)" if plain else ""
    unpriced = f", and {month.unpriced} of unknown cost" if month.unpriced else ""
    shipped = [
        f"{short_fingerprint(each.fingerprint)} {describe_shipping(each.shipping, ENGLISH)}"
        for each in live_findings[:_MAX_SHOWN]
        if each.shipping
    ]
    return [
        ("Project", f"{status.project}/{status.environment}{off}"),
        ("Live", name(log.live) if log.live else f"not on record: run `{record}`"),
        *_labelled("Live before", [name(each) for each in log.history[: _MAX_SHOWN // 2] if each != log.live]),
        ("Waiting", "unknown" if waiting is None else f"{len(waiting)} commit{'s' * (len(waiting) != 1)}"),
        *_labelled("", [name(each) for each in (waiting or [])[:_MAX_SHOWN]]),
        *_labelled("Unreviewed", [*map(_unreviewed, log.unreviewed), *([f"To audit one: {audit}"] if audit else [])]),
        ("Records", "shared with the team" if gate.is_shared() else "in this clone only: `gandalf share` shares them"),
        ("Lock", f"held by {log.holder}" if log.holder else "free"),
        ("This month", f"${month.cost_usd:.2f} for {month.audits} audit{'s' * (month.audits != 1)}{unpriced}"),
        ("Open reports", f"{len(status.open_reports)}{' or more' if status.more_open else ''}{idle}"),
        ("Live findings", f"{len(live_findings)}{' or more' * (len(status.live_findings) == STATUS_ROWS)}{inferred}"),
        *_labelled("", shipped),
    ]


def _unreviewed(deploy: Deploy) -> str:
    unfinished = " (started, and not known to have ended)" if deploy.stage is Stage.STARTED else ""
    return f"{(deploy.base or '')[:12]}..{deploy.commit[:12]} by {deploy.by}: {deploy.reason}{unfinished}"


def _labelled(label: str, values: list[str]) -> list[tuple[str, str]]:
    return [("" if index else label, one_line(value)) for index, value in enumerate(values)]
