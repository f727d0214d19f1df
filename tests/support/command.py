"""The command, run in this process to save an interpreter's start. `Repo.gandalf` starts a process of its own."""

import io
import re
import sys

import pytest

from gandalf_cli import main
from tests.support.repo import Result

# What the functions of a stack in this same process print.
_SERVICE_LOG = re.compile(r'^\{"(?:_aws|level)".*\n?', re.MULTILINE)


def run_command(words, cwd, env=None, stdin=b""):
    """Gives the exit code."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.chdir(cwd)
        patch.setattr(sys, "argv", ["gandalf", *map(str, words)])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        for name, value in (env or {}).items():
            patch.setenv(name, value)
        main.run()
    return ended.value.code or 0


def pytest_configure(config):
    config.addinivalue_line("markers", "supervised: a deploy by the fixture `gandalf` starts the supervisor's process")


@pytest.fixture
def gandalf(request, repo, monkeypatch, capfd, tmp_path):
    """It works in `repo` unless told otherwise. It runs a deploy's command itself, unless the test is `supervised`."""
    from gandalf_cli.pipeline import deploying

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    if not request.node.get_closest_marker("supervised"):
        monkeypatch.setattr(deploying, "supervise", lambda command, stdout, **_: deploying.execute(command, stdout))

    def run(*words, cwd=None, env=None, stdin=b""):
        capfd.readouterr()
        code = run_command(words, cwd or repo.path, env, stdin)
        return Result(code, *(_SERVICE_LOG.sub("", text) for text in capfd.readouterr()))

    return run
