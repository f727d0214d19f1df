"""Finding Node, and installing the engine's pinned packages in the user's cache."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gandalf.translations import Message
from gandalf_cli.rehearsal.connection import EngineError

_SOURCE = Path(__file__).with_name("engine")
_FILES = ("package.json", "package-lock.json", "server.mjs")
# The first with a permission model.
OLDEST_NODE = 20
_INSTALL_SECONDS = 600


class Node(NamedTuple):
    program: str
    version: tuple[int, ...]


class Installation(NamedTuple):
    node: Node
    folder: Path

    @property
    def empty_database(self) -> Path:
        """A snapshot, which starts in a third of the time that making a database takes."""
        return self.folder / "empty.tar"


def cache_folder() -> Path:
    """Named after the engine's files, so that two versions of Gandalf each have their own."""
    digest = hashlib.sha256(b"".join((_SOURCE / name).read_bytes() for name in _FILES)).hexdigest()[:16]
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "gandalf/rehearsal" / digest


def find_node() -> Node:
    """Version managers put a shim on the PATH, which needs the environment that the engine is not given.

    A shim is asked outside the project, where no file of a pull request can choose the program.
    """
    asking = [shutil.which("node") or "node", "--print", "process.versions.node + ' ' + process.execPath"]
    try:
        printed = subprocess.run(asking, cwd=os.sep, capture_output=True, text=True, check=True, timeout=30).stdout
        version, program = printed.strip().split(" ", 1)
        node = Node(program, tuple(int(part) for part in version.split(".")[:2]))
    except (OSError, ValueError, subprocess.SubprocessError):
        raise EngineError(
            Message(
                "Node could not be run: install Node {oldest} or later, then run `gandalf rehearse --install`",
                oldest=OLDEST_NODE,
            )
        ) from None
    if node.version[0] < OLDEST_NODE:
        problem = Message("Node {version} is too old: install {oldest} or later", version=version, oldest=OLDEST_NODE)
        raise EngineError(problem)
    return node


def find_installation() -> Installation:
    if not (installation := Installation(find_node(), cache_folder())).empty_database.is_file():
        raise EngineError(Message("the engine is not installed: run `gandalf rehearse --install`"))
    return installation


def install() -> bool:
    """Returns whether it had to. An installation that does not start is made anew."""
    from gandalf_cli.rehearsal.pglite import engine_version, make_empty_database  # it starts what this module finds

    node, folder = find_node(), cache_folder()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            try:
                engine_version()
            except EngineError:
                with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                    draft = Installation(node, Path(scratch, "engine"))
                    _fetch_packages(draft.folder)
                    draft.empty_database.write_bytes(make_empty_database(draft))
                    shutil.rmtree(folder, ignore_errors=True)
                    draft.folder.rename(folder)
                return True
    except OSError as error:
        raise EngineError(Message("the engine could not be installed: {error}", error=error)) from None
    return False


def _fetch_packages(folder: Path) -> None:
    """npm checks each package against the lock file's hash. In this folder, it reads no setting of the project."""
    folder.mkdir()
    for name in _FILES:
        shutil.copyfile(_SOURCE / name, folder / name)
    if not (npm := shutil.which("npm")):
        raise EngineError(Message("npm is missing: install it, then run `gandalf rehearse --install`"))
    # A cache inside the project could otherwise be taken for one of its workspaces.
    command = [npm, "ci", "--ignore-scripts", "--workspaces=false", "--no-audit", "--no-fund", "--loglevel=error"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=_INSTALL_SECONDS)
    except subprocess.TimeoutExpired:
        raise EngineError(Message("`{command}` did not answer in time", command="npm ci")) from None
    if done.returncode:
        cause = " ".join(
            row.removeprefix("npm error ").removeprefix("npm ERR! ") for row in done.stderr.split("\n")[:3]
        )
        raise EngineError(Message("the engine could not be installed: {error}", error=f"npm: {cause.strip()}"))
