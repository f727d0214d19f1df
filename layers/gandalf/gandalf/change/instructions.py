"""Where a project keeps its instructions for reviewers and coding agents."""

from collections.abc import Iterable
from pathlib import PurePosixPath

_NAMES = ("REVIEW.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")


def instruction_paths(paths: Iterable[str]) -> list[str]:
    """Those that would apply to these files, the nearest first."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    return [str(each / name) for each in sorted(folders, key=lambda each: (-len(each.parts), each)) for name in _NAMES]
