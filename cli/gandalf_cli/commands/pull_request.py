from dataclasses import replace

import click
from click.core import ParameterSource

from gandalf_cli.pipeline.options import Options, audit_options
from gandalf_cli.terminal import EXIT_CODES_HELP, Exit


@click.command("pull-request", epilog=EXIT_CODES_HELP)
@audit_options
def command(options: Options) -> Exit:
    """In a CI job: audit the pull request, comment on it, and act on its /gandalf comments.

    The base is by default where it forks from its target, and the environment is pr-NUMBER, or mr-NUMBER on GitLab.
    It implies --install-rehearsal.
    """
    from gandalf_cli.pull_requests.job import read_job  # `gandalf --help` does not wait for the hosts' clients
    from gandalf_cli.pull_requests.run import run_job

    job = read_job()
    if click.get_current_context().get_parameter_source("environment") is ParameterSource.DEFAULT:
        options = replace(options, environment=job.environment)
    return run_job(job, replace(options, install_rehearsal=True))
