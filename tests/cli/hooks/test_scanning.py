"""Scanners in CI jobs."""

from tests.support.runner import CHECKS_ONLY, workflow
from tests.support.scanners import declare, places, result, sarif


def test_the_action_takes_sarif_files_one_a_line(runner, origin, push, tmp_path):
    before = origin.git("rev-parse", "main")
    push({"a.ts": "danger();\n"})
    (tmp_path / "a scan").write_text(sarif(result("a.ts", 1)))
    (tmp_path / "clean").write_text(sarif(tool="Clean"))
    inputs = CHECKS_ONLY | {"sarif": f"{tmp_path}/clean\n{tmp_path}/a scan\n"}
    run = runner.push(workflow=workflow(inputs), before=before)
    assert (run.code, places(run.report)) == (1, [("danger", "a.ts", 1)])


def test_a_fork_is_scanned_by_the_bases_script(runner, github, origin, push):
    push(declare())
    push({".gandalf.toml": "", "tools/toy.py": f"print({sarif()!r})", "a.ts": "danger();\n"}, "theirs")
    run = runner.on(github.open(origin, "theirs", fork=True), workflow=workflow())
    assert (run.code, "A call of danger" in run.summary) == (1, True)
