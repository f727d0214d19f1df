"""Where Node is, and the engine's packages."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from gandalf.translations import Message
from gandalf_cli.rehearsal.engine.connection import EngineError

SOURCE = Path(__file__).parent
FILES = ("package.json", "package-lock.json", "offline.mjs", "server.mjs")
# The first with a permission model.
OLDEST_NODE = 20


class NodeProgram(NamedTuple):
    program: str
    version: tuple[int, ...]


class Installation(NamedTuple):
    node: NodeProgram
    folder: Path

    @property
    def empty_database(self) -> Path:
        """A snapshot, which starts in a third of the time that making a database takes."""
        return self.folder / "empty.tar"


def cache_folder() -> Path:
    """Named after the engine's files, so that two versions of Gandalf each have their own."""
    digest = hashlib.sha256(b"".join((SOURCE / name).read_bytes() for name in FILES)).hexdigest()[:16]
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "gandalf/rehearsal" / digest


def find_node() -> NodeProgram:
    """Version managers put a shim on the PATH, which needs the environment that the engine is not given.

    A shim is asked outside the project, where no file of a pull request can choose the program.
    """
    environment = os.environ | {"NODE_OPTIONS": ""}
    asking = [shutil.which("node") or "node", "--print", "process.versions.node + ' ' + process.execPath"]
    try:
        printed = subprocess.run(
            asking, env=environment, cwd=os.sep, capture_output=True, text=True, check=True, timeout=30
        ).stdout
        version, program = printed.strip().split(" ", 1)
        node = NodeProgram(program, tuple(int(part) for part in version.split(".")[:2]))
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
        raise EngineError(Message("PGlite is not installed: run `gandalf rehearse --install`"))
    return installation
