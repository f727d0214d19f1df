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
    is_rehearsed = "This step is left out: " not in shown
    assert verdicts[:3] == ["SKIP", "BLOCKING", "APPROVED"]
    assert verdicts[-2:] == ["APPROVED", "BLOCKING"] if is_rehearsed else verdicts[-1] == "APPROVED"
    assert ("A stranger can change and delete another user's row in addresses" in shown) == is_rehearsed
    assert is_rehearsed or not os.environ.get("NO_SKIPS")
    assert shown.count("\n(the deploy command runs here)\n") == 3
    assert "checks only" in shown.splitlines()[0]
    assert "/backoffice/audit?project=shop" in shown
