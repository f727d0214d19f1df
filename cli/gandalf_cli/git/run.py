"""Running git."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gandalf.errors import InputError
from gandalf.translations import Message

# `git replace` would show the audit one commit and ship another.
_ALWAYS = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
# For Gandalf's own commits, since a clone may have no user.
OWN_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Gandalf"), ("EMAIL", "gandalf@localhost"))
}


class GitError(InputError):
    def __init__(self, stderr: bytes) -> None:
        rows = stderr.decode(errors="replace").splitlines() or ["failed"]
        cause = next((row for row in rows if row.startswith(("fatal:", "error:"))), rows[0])
        super().__init__(f"git: {cause.removeprefix('fatal: ')}")


def run_git(
    folder: Path,
    *args: str,
    stdin: bytes = b"",
    fine: tuple[int, ...] = (0,),
    timeout: float | None = None,
    variables: dict[str, str] | None = None,
) -> bytes:
    """`fine` lists the exit codes that are no failure."""
    env = git_environment() | (variables or {})
    try:
        done = subprocess.run(["git", *args], cwd=folder, input=stdin, capture_output=True, env=env, timeout=timeout)
    except FileNotFoundError:
        problem = Message("git could not be run in {folder}: install git, and check the folder", folder=folder)
        raise InputError(problem) from None
    except subprocess.TimeoutExpired:
        command = args[2] if args[0] == "-c" else args[0]
        raise GitError(Message("`{command}` did not answer in time", command=command).encode()) from None
    if done.returncode not in fine:
        raise GitError(done.stderr)
    return done.stdout


@contextmanager
def stream_git(
    folder: Path, args: list[str], rows: Iterable[str], env: dict[str, str], timeout: float = threading.TIMEOUT_MAX
) -> Iterator[IO[bytes]]:
    """For output that may be too large to read whole. `rows` are git's input. A failure is raised on leaving."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.write(os.fsencode("".join(f"{row}\n" for row in rows)))
        given.seek(0)
        git = subprocess.Popen(["git", *args], cwd=folder, env=env, stdin=given, stdout=subprocess.PIPE, stderr=errors)
        assert git.stdout
        (timer := threading.Timer(timeout, git.kill)).start()
        try:
            with git:
                yield git.stdout
        finally:
            timer.cancel()
        if git.returncode:
            errors.seek(0)
            raise GitError(errors.read())


def git_environment() -> dict[str, str]:
    return os.environ | _ALWAYS
