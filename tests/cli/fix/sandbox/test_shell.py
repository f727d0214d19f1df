import shutil
import subprocess

import pytest

from gandalf_cli.fix.sandbox.choice import Unconfined
from gandalf_cli.fix.sandbox.shell import shell_arguments
from gandalf_cli.fix.verifying.suite import Suite
from gandalf_cli.fix.workspace.patch import TreePatch


def run(command, **options):
    arguments = ["/bin/sh", *shell_arguments(command)]
    return subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize(
    "command",
    [
        "false 2>&1 | tail",
        "false | cat | cat",
        "cd . && false | tail -n 5 && true",
        'bash -c "false | cat"',
        "true; env A=1 bash -ec 'false | cat' | cat",
        "false; true",
        "false\ntrue",
        'false; echo "exit $?"',
        "false && true; true",
        "(false; true)",
        "false; exit 0",
        "true; false",
        "for each in 1 2; do [ $each = 2 ]; done",
        'out="$(false | cat)"',
        "(seq 200000; false) | head -n 1",
        "seq 3 | while read each; do grep -q x /dev/null || [ $each != 2 ]; done",
    ],
)
def test_a_failure_in_any_part_fails_the_command(command):
    assert run(command).returncode == 1


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("seq 200000 | head -n 1", "1\n"),
        ("seq 200000 | grep -q 1", ""),
        ("bash -c 'seq 200000 | head -n $1' name 1", "1\n"),
        ('bash -c "seq 200000 | grep -q 1"', ""),
        ("echo \"bash -c 'a | b'\"", "bash -c 'a | b'\n"),
        ("yes | head -n 1", "y\n"),
        ("false || true; echo a;", "a\n"),
        ("false; [ $? -eq 1 ]", ""),
        ("echo 'a; b | c' \"d;\" e\\; ; true", "a; b | c d; e;\n"),
        ("true &&\n  echo a |\n  cat\n\necho b\n", "a\nb\n"),
        ("if false; then echo a; else echo b; fi", "b\n"),
    ],
)
def test_a_command_that_works_still_does(command, output):
    done = run(command)
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "")


def test_a_script_file_keeps_its_own_options(tmp_path):
    (tmp_path / "test.sh").write_text("set -e\nseq 200000 | head -n 1\n")
    assert run("bash -c 'bash test.sh | cat' | cat", cwd=tmp_path).returncode == 0


def test_a_step_that_cleans_up_still_runs():
    assert run('false; echo "exit $?"').stdout == "exit 1\n"


def test_without_bash_a_pipe_still_hides_nothing(tmp_path):
    (tmp_path / "cat").symlink_to(shutil.which("cat"))
    assert run("false | cat", env={"PATH": str(tmp_path)}).returncode != 0


def test_it_holds_with_and_without_a_sandbox(copy, bubblewrap):
    snapshot = copy({"bad.sh": "if\n"}).snapshot
    for sandbox in (bubblewrap, Unconfined()):
        runs = Suite(snapshot, sandbox, ["sh -n bad.sh 2>&1 | tail", "seq 200000 | head"], 30).run(TreePatch())
        assert [each.result for each in runs] == ["failed", "passed"]
