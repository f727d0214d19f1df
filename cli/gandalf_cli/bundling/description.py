"""The title and description of the pull request that a job runs for."""

import json
import os
from contextlib import suppress
from pathlib import Path

from gandalf.change.diff import to_text

# In characters. A request shows less, but is cut after redaction.
MAX_MESSAGE = 8_000


def read_description(file: Path | None) -> str:
    """From the file that was given, or else from GitHub's event or GitLab's variables."""
    text = to_text(file.read_bytes()) if file else _from_github() or _from_gitlab()
    # JSON and the environment can both hold half of a character.
    return whole_rows(to_text(text.encode(errors="replace")), MAX_MESSAGE).strip()


def whole_rows(text: str, limit: int) -> str:
    """A cut inside a row could leave a part of a secret, which redaction would not know."""
    return text if len(text) <= limit else text[: text.rfind("\n", 0, limit) + 1]


def _from_github() -> str:
    """The audit does not depend on it, so an event that cannot be read gives none."""
    with suppress(KeyError, OSError, TypeError, ValueError):
        pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
        return "\n\n".join(filter(None, (pull["title"], pull["body"])))
    return ""


def _from_gitlab() -> str:
    parts = (os.environ.get(f"CI_MERGE_REQUEST_{name}") for name in ("TITLE", "DESCRIPTION"))
    return "\n\n".join(filter(None, parts))
