import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_demo_skips_blocks_passes_and_fixes(tmp_path):
    demo = Path(__file__).parents[1] / "examples/demo.py"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, demo], env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    shown = done.stdout.decode()
    assert done.returncode == 0, shown + done.stderr.decode()
    verdicts = re.findall(r"^(SKIP|BLOCKING|APPROVED)\b", shown, re.MULTILINE)
    assert (verdicts[:3], verdicts[-1]) == (["SKIP", "BLOCKING", "APPROVED"], "APPROVED")
    assert shown.count("\n(the deploy command runs here)\n") == 3
    assert "checks only" in shown.splitlines()[0]
    assert "/backoffice/audit?project=shop" in shown
