"""What a team wants of its pipeline, and the files that do it."""

import json
import posixpath
import re
import shlex
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf.settings import SETTINGS_FILE
from gandalf.settings.presets import PRESETS
from gandalf_cli.workflows.gitlab_main import JobStages
from gandalf_cli.workflows.origin import Platform
from gandalf_cli.workflows.source import GandalfSource

_FOLDERS = {Platform.GITHUB: ".github/workflows", Platform.GITLAB: ".gitlab"}
_EMERGENCIES = {
    "override": "To ship with no audit, say why. It goes on record with your name.",
    "config": "To audit with settings that are not live yet, name their file, such as .gandalf.toml.",
    "rollback": "To ship a commit that was live before, give its id.",
    "force": "To ship a branch that lacks the live commit, as after a forced push, enter true.",
}
# A file that a shell command runs: after an interpreter and its options, or by its own path.
_SCRIPT = re.compile(
    r"""(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*
    (?:(?:(?:ba|da|z)?sh|source|python3?|node|bun|ruby|(?:npx\s+)?tsx)\s+(?:-\S+\s+)*|(?=\S*/))
    ["']?([\w.][\w./-]*)""",
    re.VERBOSE,
)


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
    # The origin's, if it has one.
    server: str = ""
    # What the jobs that are there give the Action, as they write it.
    inputs: dict[str, str] = field(default_factory=dict)
    # False beside a check of the team's own making.
    with_check: bool = True
    # For the rehearsal. GitHub's runners have it.
    needs_node: bool = False
    # The scanners that the settings declare. The jobs install those that have a preset.
    scanners: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Of the check and its file. Each project of a monorepo has its own."""
        return re.sub(r"[^A-Za-z0-9_]+", "-", f"gandalf-{self.folder}").strip("-")

    @property
    def scripts(self) -> list[str]:
        """The files that the deploy command runs, from the root."""
        return [posixpath.normpath(posixpath.join(self.folder, path)) for path in _SCRIPT.findall(self.deploy)]

    @property
    def has_source_nearby(self) -> bool:
        """Whether the copy of Gandalf is on the server that runs the jobs."""
        return self.source.address.server == (self.server or self.platform.server)

    @property
    def jobs(self) -> list[str]:
        check = ["check", "comments"] if self.platform is Platform.GITHUB else ["check"]
        return check * self.with_check + ["deploy"] * bool(self.deploy)

    def path(self, job: str) -> str:
        """Of its file, from the root."""
        return f"{_FOLDERS[self.platform]}/{self.name}{'' if job == 'check' else f'-{job}'}.yml"

    def render(self) -> dict[str, str]:
        """By its path, the text of each file."""
        # A job knows its own server's address, which that of SSH need not tell.
        server = "$CI_SERVER_URL" if self.has_source_nearby else self.source.address.server
        project = f" --project {self.inputs['project']}" if "project" in self.inputs else ""
        values = vars(self) | {
            "emergencies": _EMERGENCIES,
            "presets": {name: PRESETS[name] for name in self.scanners if name in PRESETS},
            # In a monorepo only the settings name the project, whose record a rollback needs.
            "needed": self.scripts + [f"{self.folder}/{SETTINGS_FILE}"] * bool(self.folder),
            "requirement": f"git+{server}/{self.source.address.path}.git@{self.source.revision}",
            "flags": " --checks-only" * self.checks_only + project,
            # There a new project takes no variables by hand. Another server may be too old for a job's inputs.
            "on_gitlab_com": self.server in ("", Platform.GITLAB.server),
            "name": self.name,
            "title": self.name.replace("gandalf", "Gandalf", 1).replace("-", " ", 1),
            # GitHub takes a branch's name for a pattern.
            "branch_pattern": re.sub(r"[+!]", r"\\\g<0>", self.branch),
        }
        jinja = _templates()
        return {self.path(job): jinja.get_template(f"{self.platform}/{job}.yml.j2").render(values) for job in self.jobs}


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
