import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repo import Repo, Result
from tests.support.runner import Runner


@pytest.fixture
def root():
    return Path(__file__).parents[3]


@pytest.fixture
def defect():
    return {"supabase/migrations/1_notes.sql": "create table public.notes (id uuid primary key);\n"}


@pytest.fixture
def run(repo):
    """Runs a program in `repo`, where this environment's `gandalf` and `python` come first."""

    def run(*command, env=None, cwd=None):
        path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
        variables = os.environ | path | (env or {})
        done = subprocess.run(command, cwd=cwd or repo.path, env=variables, capture_output=True, text=True, timeout=180)
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def program():
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def origin(repo, tmp_path):
    """The bare origin of `repo`, with one commit on main."""
    repo.commit({"README.md": "# Shop\n"})
    bare = repo.clone(tmp_path / "server/shop.git", "--bare")
    repo.git("remote", "add", "origin", str(bare.path))
    repo.git("fetch", "--quiet", "origin")
    return Repo(bare.path)


@pytest.fixture
def runner(origin, tmp_path, capfd):
    return Runner(origin, tmp_path, capfd)


@pytest.fixture
def push(repo, origin):
    """Commits on a branch, which starts from main if it is new, and pushes it."""

    def push(files, branch="main"):
        repo.git("switch", "--quiet", *([branch] if repo.git("branch", "--list", branch) else ["-c", branch, "main"]))
        commit = repo.commit(files)
        repo.git("push", "--quiet", "origin", branch)
        return commit

    return push


@pytest.fixture
def adopt(gandalf, push):
    """Puts on main what `gandalf init` writes with these flags, and shares the state, with that commit live.
    The jobs run the checks alone, unless `--review` is among them."""

    def adopt(*flags, host="github", cwd=None):
        flags = flags if "--review" in flags else ("--checks-only", *flags)
        assert gandalf("init", "--host", host, "--source", "acme/gandalf@v1", *flags, cwd=cwd).code == 0
        live = push({})
        assert (gandalf("share", cwd=cwd).code, gandalf("deployed", cwd=cwd).code) == (0, 0)
        return live

    return adopt
