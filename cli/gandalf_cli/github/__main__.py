import os
import subprocess
import sys
import tempfile
from pathlib import Path

from gandalf.errors import InputError, UnavailableError
from gandalf.report.report import Report
from gandalf_cli.github.publishing import logged, publish, publish_remark
from gandalf_cli.github.request import Inputs, arguments, withheld_secrets
from gandalf_cli.terminal import Exit


def main() -> int:
    saved = Path(tempfile.mkdtemp(prefix="gandalf-report-", dir=os.environ["RUNNER_TEMP"]), "report.json")
    try:
        inputs = Inputs.read()
        os.environ.update(inputs.variables)
        if remark := withheld_secrets(inputs):
            os.environ.pop("GANDALF_URL", None)
            publish_remark("warning", remark)
        command = [sys.executable, "-I", "-m", "gandalf_cli", *arguments(inputs, saved)]
    except (InputError, UnavailableError) as error:
        publish_remark("error", str(error))
        return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.UNREVIEWED
    with logged(saved) as log:
        code = subprocess.run(command, stdout=log, stderr=log).returncode
    if saved.is_file():
        publish(Report.model_validate_json(saved.read_bytes()), saved)
    return code


sys.exit(main())
