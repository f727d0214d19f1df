import click

from gandalf.errors import InputError
from gandalf.records.deploys import DeployKind
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.deploying import describe_deploy, show_deploy_json, warn_if_unpushed
from gandalf_cli.pipeline.next_steps import write_late_audit
from gandalf_cli.pipeline.options import Options, ask_reason, target_options
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import json_option, say, show


@click.command("deployed")
@click.argument("revision", metavar="[REV]", default="HEAD")
@click.option("--reason", help="Why it went out this way. It goes on record where no audit covers it.")
@target_options
@json_option
def command(options: Options, revision: str, reason: str | None, as_json: bool) -> None:
    """Record that REV (by default HEAD) is live, after a deploy made some other way."""
    repository = Repository.open()
    commit = repository.lookup(repository.resolve(revision))
    if not commit:
        raise InputError(f"{revision} is no commit: name the commit that is live")
    gate, why = connect(options, repository), "" if reason is None else ask_reason(reason, repository)
    gate.record(deploy := describe_deploy(repository, commit, gate.live(), DeployKind.DEPLOY, why))
    if as_json:
        return show_deploy_json(gate, deploy)
    show(f"{commit[:12]} is live in {gate.target}.")
    warn_if_unpushed(gate, repository, commit)
    if audit := write_late_audit(options, (each for each in gate.deploys().unreviewed if each.id == deploy.id)):
        say(f"No audit has passed it, so it is on record as unreviewed: {audit}")
    return None if gate.is_shared() else say("Only this clone knows that. To tell every clone: gandalf share")
