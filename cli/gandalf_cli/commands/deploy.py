import shutil

import click

from gandalf.errors import InputError
from gandalf.records.deploys import DeployKind
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.deploying import Deployment
from gandalf_cli.pipeline.options import Options, ask_reason, audit_options
from gandalf_cli.terminal import EXIT_CODES_HELP


@click.command("deploy", epilog=EXIT_CODES_HELP + "\n  A build or a deploy command that fails passes on its own code.")
@audit_options
@click.option("--build", metavar="CMD", help="A shell command to run first. Its success is attested to the audit.")
@click.option("--force", is_flag=True, help="Deploy a head that lacks the live commit.")
@click.option("--rollback", is_flag=True, help="Ship a commit that was live here before, with no audit.")
@click.option("--override", metavar="REASON", help="Ship with no audit, on record. Works with the service down.")
@click.argument("words", metavar="-- CMD...", nargs=-1, required=True)
def command(
    options: Options, build: str | None, force: bool, rollback: bool, override: str | None, words: tuple[str, ...]
) -> int:
    """Audit what has changed since the last deploy, and run CMD only on a pass."""
    if override is not None and rollback:
        raise InputError("--override and --rollback do not go together: give one")
    if not build and not shutil.which(words[0]):
        raise InputError(f"the deploy command {words[0]} is not found, or may not be run: check its path and mode")
    deployment = Deployment(Repository.open(), options, words, build, force)
    if override is not None:
        return deployment.run(DeployKind.OVERRIDE, ask_reason(override, deployment.repository, "--override"))
    return deployment.run(DeployKind.ROLLBACK if rollback else DeployKind.DEPLOY)
