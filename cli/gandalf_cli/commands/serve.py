import gc
import json
import os
import shlex
import signal
import threading
from contextlib import suppress
from pathlib import Path

import click

from gandalf.errors import InputError
from gandalf.llm.provider import Provider
from gandalf_cli.storage import state_folder
from gandalf_cli.terminal import Exit, json_option, say, show


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65_535), default=8787, show_default=True, help="0 takes a free one.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where it keeps its data.  [default: ~/.local/state/gandalf/serve]",
)
@click.option("--checks-only", is_flag=True, help="Run the checks, and call no model.")
@json_option
def command(port: int, data: Path | None, checks_only: bool, as_json: bool) -> None:
    """Run the whole service on 127.0.0.1, with no AWS account and no Docker.

    It takes its tokens from GANDALF_TOKEN and GANDALF_ADMIN_TOKEN, or makes them. Ctrl-C stops it.
    """
    try:
        from gandalf_cli.local.stack import open_stack
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing: install Gandalf with its `local` extra") from None

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = (data or state_folder(None) / "serve").expanduser().resolve()
    with open_stack(folder, port, checks_only) as stack, suppress(KeyboardInterrupt):
        gc.freeze()  # each audit collects garbage, and would search all of moto
        if not (checks_only or Provider.from_environment(os.environ)):
            say("No model is configured, so a review ends INCOMPLETE: set ANTHROPIC_API_KEY, or pass --checks-only.")
        if as_json:  # on one line, so that a program can read it while the service goes on
            names = ("url", "deploy_token", "admin_token", "maildir", "log", "env_file")
            show(json.dumps({name: str(getattr(stack, name)) for name in names} | {"checks_only": checks_only}))
        else:
            show(f"Gandalf is serving{', with the checks only' if checks_only else ''}. In another terminal:")
            show(f"  export GANDALF_URL={stack.url} GANDALF_TOKEN={shlex.quote(stack.deploy_token)}")
            show(f"Back office   {stack.url}/backoffice")
            show(f"Admin token   {stack.admin_token}")
            show(f"Emails        {stack.maildir}")
            show(f"Log           {stack.log}")
            show(f"SAM env file  {stack.env_file}")
        threading.Event().wait()
    # Python would first wait for any call to the model. All is on disk, and the audit resumes at the next start.
    os._exit(Exit.PASSED)
