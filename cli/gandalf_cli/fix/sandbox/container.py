"""The sandbox where there is no bubblewrap: Docker or Podman, with the image that the settings name."""

import math
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gandalf_cli.fix.sandbox.job import QUIET, Job
from gandalf_cli.fix.sandbox.shell import shell_arguments
from gandalf_cli.git.worktree import NODE_MODULES
from gandalf_cli.process import Output, probe, run_process

_CONFINED = (
    "--rm --init --pull=never --network=none --read-only --cap-drop=ALL --security-opt=no-new-privileges "
    "--pids-limit=2048 --tmpfs=/tmp:exec --env=HOME=/tmp"
)
# The container ends itself this long after the limit, should Gandalf have been killed meanwhile.
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Container:
    name: str
    image: str

    def problem(self) -> str | None:
        return probe([self.name, "image", "inspect", "--", self.image])

    def run(self, job: Job) -> Output:
        container = f"gandalf-{uuid.uuid4().hex[:12]}"
        try:
            return run_process([self.name, "run", f"--name={container}", *self._arguments(job)], job.timeout)
        finally:  # killing the client leaves the container running
            probe([self.name, "rm", "--force", container])

    def _arguments(self, job: Job) -> Iterator[str]:
        root = job.dependencies.root
        yield from _CONFINED.split()
        # Podman hands the machine's proxy variables on, passwords and all.
        yield from ("--userns=keep-id", "--http-proxy=false") if self.name == "podman" else ()
        yield f"--user={os.getuid()}:{os.getgid()}"
        yield _mount(job.checkout, root)
        for folder in job.dependencies.folders:
            (job.checkout / folder).mkdir(parents=True, exist_ok=True)
            yield _mount(root / folder, root / folder) + ",readonly"
        yield from (f"--env={name}={value}" for name, value in _environment(job).items())
        yield from (f"--workdir={root}", "--entrypoint=timeout", "--", self.image)
        yield from ("-s", "KILL", str(math.ceil(job.timeout) + _GRACE_SECONDS))
        yield from ("sh", *shell_arguments(job.command, prelude=f'PATH="$PWD/{NODE_MODULES}/.bin:$PATH"\n'))


def _mount(source: Path, target: Path) -> str:
    """The option is a row of CSV, and a path may hold a comma."""
    fields = (f"source={source}".replace('"', '""'), f"target={target}".replace('"', '""'))
    return '--mount=type=bind,"{}","{}"'.format(*fields)


def _environment(job: Job) -> dict[str, str]:
    """A virtual environment's interpreter is the machine's, so the image's own Python gets its packages."""
    dependencies = job.dependencies
    imports = [
        *dependencies.import_path(dependencies.root),
        *(path for path in dependencies.site_packages if path.is_relative_to(dependencies.root)),
    ]
    # Docker fills these in from the user's own configuration, unless they are set.
    proxies = {
        name: "" for kind in ("http", "https", "ftp", "all") for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")
    }
    return QUIET | proxies | ({"PYTHONPATH": ":".join(map(str, imports))} if imports else {})
