"""A machine whose Node and npm are scripts, and whose cache is empty. Nothing is downloaded on it."""

import os
from pathlib import Path

_NODE = '#!/bin/sh\necho "node in $PWD" >> "${0%/*}/calls"\n[ "$1" = --print ] && echo "VERSION $0"\n'
_NPM = '#!/bin/sh\necho "npm in $PWD" >> "${0%/*}/calls"\necho "npm error network is down" >&2\nexit 1\n'


class ScriptedNode:
    """Node tells its version and runs nothing, and npm cannot reach its registry."""

    def __init__(self, folder: Path, version: str = "22.14.0") -> None:
        self._programs = folder / f"node-{version}"
        self._programs.mkdir()
        for name, script in {"node": _NODE.replace("VERSION", version), "npm": _NPM, "calls": ""}.items():
            (self._programs / name).write_text(script)
            (self._programs / name).chmod(0o755)
        path = os.pathsep.join([str(self._programs), os.environ["PATH"]])
        self.env = {"PATH": path, "XDG_CACHE_HOME": str(folder / "cache")}

    @property
    def calls(self) -> list[str]:
        """Each with the folder that it ran in."""
        return (self._programs / "calls").read_text().splitlines()
