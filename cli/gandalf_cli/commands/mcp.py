import contextlib
import gc
from pathlib import Path

import click

from gandalf.errors import InputError
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, agent_options


@click.command("mcp")
@agent_options
@click.option(
    "--directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The project's folder, for a client that starts the server elsewhere.",
)
def command(options: Options, directory: Path) -> None:
    """Serve a coding agent over MCP, on standard input and output.

    It can audit the work tree, read a report and ask what a check means. It cannot dismiss, resolve or deploy.
    """
    try:
        from gandalf_cli.agent.mcp_server import serve
    except ImportError as error:  # the SDK is missing, or is another major version
        raise InputError(f"{error.name} is missing or too old: install Gandalf with its `mcp` extra") from None

    if not Repository.find(directory):
        raise InputError(f"{directory.resolve()} is not in a git repository: name the project's with --directory")
    gc.freeze()  # each audit collects garbage, and would search all of the SDK
    with contextlib.chdir(directory):
        serve(options)
