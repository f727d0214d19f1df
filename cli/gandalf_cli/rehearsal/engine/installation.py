"""Installing the engine's pinned packages in the user's cache."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from gandalf.translations import Message
from gandalf_cli.rehearsal.engine.connection import EngineError
from gandalf_cli.rehearsal.engine.location import FILES, SOURCE, Installation, cache_folder, find_node
from gandalf_cli.rehearsal.engine.pglite import engine_version, make_empty_database

_INSTALL_SECONDS = 600


def install() -> bool:
    """Returns whether it had to. An installation that does not start is made anew."""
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
        raise EngineError(Message("PGlite could not be installed: {error}", error=error)) from None
    return False


def _fetch_packages(folder: Path) -> None:
    """npm checks each package against the lock file's hash. In this folder, it reads no setting of the project."""
    folder.mkdir()
    for name in FILES:
        shutil.copyfile(SOURCE / name, folder / name)
    if not (npm := shutil.which("npm")):
        raise EngineError(Message("npm is missing: install it, then run `gandalf rehearse --install`"))
    # A cache inside the project could otherwise be taken for one of its workspaces.
    command = [npm, "ci", "--ignore-scripts", "--workspaces=false", "--no-audit", "--no-fund", "--loglevel=error"]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {"NODE_OPTIONS": ""},
            capture_output=True,
            text=True,
            timeout=_INSTALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise EngineError(Message("`{command}` did not answer in time", command="npm ci")) from None
    if done.returncode:
        cause = " ".join(
            row.removeprefix("npm error ").removeprefix("npm ERR! ") for row in done.stderr.split("\n")[:3]
        )
        raise EngineError(Message("PGlite could not be installed: {error}", error=f"npm: {cause.strip()}"))
