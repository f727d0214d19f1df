"""The event that started the workflow."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gandalf_cli.pull_requests.job import PullJob, read_job


@dataclass(frozen=True)
class WorkflowEvent:
    name: str
    payload: dict[str, Any]

    @classmethod
    def read(cls) -> "WorkflowEvent":
        return cls(os.environ["GITHUB_EVENT_NAME"], json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))

    @property
    def pull_request(self) -> dict[str, Any]:
        """Empty for other events, and for a comment in the conversation, which comes as one on an issue."""
        return self.payload.get("pull_request") or {}

    @cached_property
    def job(self) -> PullJob | None:
        """None unless the event is about a pull request."""
        return read_job() if self.pull_request or "pull_request" in self.payload.get("issue", {}) else None

    @property
    def is_comment(self) -> bool:
        """On a pull request, in its conversation or on its diff."""
        return bool(self.job and self.job.is_for_comment)

    @property
    def default_branch(self) -> str:
        return str(self.payload["repository"]["default_branch"])
