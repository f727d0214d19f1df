import os

import pytest

from gandalf.errors import UnavailableError
from gandalf_cli.process import run_declared


def test_a_declared_command_gets_no_token_of_gandalfs(tmp_path):
    own = dict.fromkeys(["GANDALF_TOKEN", "GANDALF_GIT_TOKEN", "ANTHROPIC_API_KEY", "GITHUB_TOKEN"], "private")
    output = run_declared(["env"], 10, tmp_path, own | {"PATH": os.environ["PATH"], "VERCEL_TOKEN": "its own"})
    assert b"private" not in output.stdout and b"VERCEL_TOKEN=its own" in output.stdout


def test_a_program_is_never_taken_from_the_folder_that_it_runs_in(tmp_path):
    (tmp_path / "lister").write_text("#!/bin/sh\n")
    (tmp_path / "lister").chmod(0o755)
    with pytest.raises(UnavailableError, match="`lister` is not installed"):
        run_declared(["lister"], 10, tmp_path, {"PATH": f".::{os.environ['PATH']}"})


def test_a_long_output_is_kept_whole(tmp_path):
    assert len(run_declared(["head", "-c", "300000", "/dev/zero"], 10, tmp_path).stdout) == 300_000


def test_a_command_that_does_not_end_is_an_error(tmp_path):
    with pytest.raises(UnavailableError, match=r"did not end within 0\.1 s"):
        run_declared(["sleep", "30"], 0.1, tmp_path)
