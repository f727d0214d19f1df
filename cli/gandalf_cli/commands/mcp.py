import contextlib
import gc
import shlex
import sys
from pathlib import Path

import click

from gandalf.errors import InputError
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, agent_options

_SDK = "mcp>=2.4,<3"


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
        remedy = f"install Gandalf with its `mcp` extra, or run `{shlex.quote(sys.executable)} -m pip install '{_SDK}'`"
        raise InputError(f"{error.name} is missing or too old: {remedy}") from None

    if not Repository.find(directory):
        raise InputError(f"{directory.resolve()} is not in a git repository: name the project's with --directory")
    gc.freeze()  # each audit collects garbage, and would search all of the SDK
    with contextlib.chdir(directory):
        serve(options)
