"""A real git repository, and the real command run in it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

GANDALF = [sys.executable, "-m", "gandalf_cli"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Repo:
    path: Path

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--initial-branch=main")
        return repo

    def clone(self, path, *options):
        self.git("clone", "--quiet", *options, self.path.as_uri(), str(path))
        return Repo(path)

    def git(self, *args):
        return self.git_bytes(*args).decode().strip()

    def git_bytes(self, *args):
        return subprocess.run(["git", *args], cwd=self.path, check=True, capture_output=True).stdout

    def write(self, files):
        """`None` deletes a file."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def gandalf(self, *args, env=None, stdin=b""):
        done = subprocess.run(
            [*GANDALF, *args],
            cwd=self.path,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            timeout=180,
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())
