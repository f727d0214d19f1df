"""The example of twenty mistakes, with the real scanners and the rehearsal."""

import re
import shutil
from pathlib import Path

import pytest

from gandalf.settings.presets import PRESETS
from tests.support.postgres import need_engine
from tests.support.scanners import write_advisory

EXAMPLES = Path(__file__).parents[1] / "examples"
TABLE = re.findall(r"(?m)^\| [^|]+ \| `(.+)` \| (?:`(.+)`|Nothing) \|$", (EXAMPLES / "mistakes/README.md").read_text())


@pytest.fixture
def audit(repo, tmp_path):
    need_engine()
    if missing := [name for name in PRESETS if not shutil.which(name)]:
        pytest.skip(f"{missing[0]} is not installed")
    env = write_advisory(tmp_path / "advisories", "lodash", fixed="4.17.21")

    def commit(*folders):
        for folder in folders:
            shutil.copytree(EXAMPLES / folder, repo.path, dirs_exist_ok=True)
        repo.commit({})

    def run(version):
        commit("shop", "mistakes/before")
        commit(f"mistakes/{version}")
        return repo.gandalf("audit", "--checks-only", "--format", "json", env=env).json

    return run


@pytest.mark.slow
def test_the_mistakes_stop_the_deploy_as_the_table_says(audit):
    stopping = (each for each in audit("faulty")["findings"] if each["severity"] != "info")
    reported = {(each["file"], each["source"].split(":")[1]) for each in stopping}
    expected = {(path, reporter) for path, reporter in TABLE if reporter}
    assert (len(TABLE), expected - reported) == (20, set())
    assert len(expected) >= 16


@pytest.mark.slow
def test_their_corrected_twin_passes(audit):
    report = audit("corrected")
    assert (report["verdict"], report["complete"]) == ("APPROVED", True)
