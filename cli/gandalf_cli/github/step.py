"""The step from start to end: read the inputs, refuse what is unsafe, run the command, publish its report."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from gandalf.errors import InputError, UnavailableError
from gandalf.report.report import Report
from gandalf_cli.git.repository import Repository
from gandalf_cli.github.credentials import git_variables
from gandalf_cli.github.event import WorkflowEvent
from gandalf_cli.github.inputs import Inputs
from gandalf_cli.github.publishing import logged, publish, publish_remark, publish_unaudited
from gandalf_cli.github.request import arguments, withheld_secrets
from gandalf_cli.github.trust import refuse_untrusted
from gandalf_cli.terminal import Exit


def run_step() -> int:
    saved = Path(tempfile.mkdtemp(prefix="gandalf-report-", dir=os.environ["RUNNER_TEMP"]), "report.json")
    try:
        inputs, event = Inputs.read(), WorkflowEvent.read()
        os.environ.update(inputs.variables)
        private = git_variables(inputs.github_token)
        if inputs.github_token and not inputs.deploy:
            private["GITHUB_TOKEN"] = inputs.github_token
        undo = _undoing(private)
        os.environ.update(private)
        refuse_untrusted(inputs, event)
        if remark := withheld_secrets(inputs, event):
            os.environ.pop("GANDALF_URL", None)
            publish_remark("warning", remark)
        words, commit = arguments(inputs, event, saved), Repository.open().resolve("HEAD")
    except (InputError, UnavailableError) as error:
        publish_remark("error", str(error))
        return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.UNREVIEWED
    if inputs.deploy:
        words += ["--", *undo, "bash", "-eo", "pipefail", "-c", inputs.deploy]
    with logged(saved) as log:
        code = run_gandalf(words, log)
    if saved.is_file():
        publish(Report.model_validate_json(saved.read_bytes()), saved)
    elif inputs.skips_audit:
        publish_unaudited(inputs.rollback, commit, code)
    return code


def run_gandalf(words: list[str], log: int) -> int:
    return subprocess.run([sys.executable, "-I", "-m", "gandalf_cli", *words], stdout=log, stderr=log).returncode


def _undoing(variables: dict[str, str]) -> list[str]:
    """The start of a command line that runs the rest with these variables as the job has them."""
    restored = [f"{name}={os.environ[name]}" for name in variables if name in os.environ]
    return ["env", *(word for name in variables for word in ("-u", name)), *restored]
