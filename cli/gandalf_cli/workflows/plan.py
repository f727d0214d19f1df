"""What a team wants of its pipeline, and the files that do it."""

import json
import re
import shlex
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf_cli.workflows.gitlab_main import JobStages
from gandalf_cli.workflows.origin import Platform
from gandalf_cli.workflows.source import GandalfSource

_FOLDERS = {Platform.GITHUB: ".github/workflows", Platform.GITLAB: ".gitlab"}


@dataclass(frozen=True)
class WorkflowPlan:
    platform: Platform
    source: GandalfSource
    branch: str
    # The project's folder in a monorepo, from the root and with no slash at its end.
    folder: str = ""
    service: bool = False
    checks_only: bool = False
    deploy: str = ""
    # The names of the secrets that the deploy command reads.
    secrets: tuple[str, ...] = ()
    stages: JobStages = field(default_factory=JobStages)

    @property
    def name(self) -> str:
        """Of the check and its file. Each project of a monorepo has its own."""
        return re.sub(r"[^A-Za-z0-9_]+", "-", f"gandalf-{self.folder}").strip("-")

    def render(self) -> dict[str, str]:
        """By its path from the root, the text of each file."""
        suffixes = {"check": ""}
        suffixes |= {"comments": "-comments"} if self.platform is Platform.GITHUB else {}
        suffixes |= {"deploy": "-deploy"} if self.deploy else {}
        values = vars(self) | {
            "name": self.name,
            "title": self.name.replace("gandalf", "Gandalf", 1).replace("-", " ", 1),
            # GitHub takes a branch's name for a pattern.
            "branch_pattern": re.sub(r"[+!]", r"\\\g<0>", self.branch),
        }
        jinja, start = _templates(), f"{_FOLDERS[self.platform]}/{self.name}"
        return {
            f"{start}{suffix}.yml": jinja.get_template(f"{self.platform}/{job}.yml.j2").render(values)
            for job, suffix in suffixes.items()
        }


def _templates() -> Environment:
    """Jinja's own marks are those of GitHub's expressions."""
    jinja = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        loader=PackageLoader("gandalf_cli.workflows"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # A JSON string is a YAML string.
    jinja.filters |= {"quoted": lambda text: json.dumps(text, ensure_ascii=False), "shell": shlex.quote}
    return jinja
