"""Choosing a sandbox, or none."""

from pathlib import Path

from gandalf.errors import InputError
from gandalf_cli.fix.sandbox.bubblewrap import Bubblewrap
from gandalf_cli.fix.sandbox.container import Container
from gandalf_cli.fix.sandbox.job import Job, Sandbox
from gandalf_cli.fix.sandbox.shell import shell_arguments
from gandalf_cli.git.worktree import NODE_MODULES
from gandalf_cli.process import Output, run_process


def find_sandbox(image: str | None) -> Sandbox:
    """The first sandbox that really starts on this machine."""
    candidates: list[Bubblewrap | Container] = [Bubblewrap()]
    if image:
        candidates += [Container("docker", image), Container("podman", image)]
    problems = []
    for candidate in candidates:
        if not (problem := candidate.problem()):
            return candidate
        problems.append(f"{candidate.name}: {problem}")
    raise InputError(
        f"no sandbox is usable ({'; '.join(problems)}): install bubblewrap (`apt install bubblewrap`), or start Docker "
        "or Podman and pull the `fix.image` of .gandalf.toml, or pass --no-sandbox to run the tests unconfined"
    )


class Unconfined:
    """`--no-sandbox`: the tests run in the copy with no credentials in their environment, but nothing confines them."""

    name = "no sandbox"

    def run(self, job: Job) -> Output:
        dependencies = job.dependencies
        for folder in dependencies.folders:
            is_node = Path(folder).name == NODE_MODULES
            for package in dependencies.packages(folder) if is_node else [dependencies.root / folder]:
                _link(package, job)
        arguments = ["/bin/sh", *shell_arguments(job.command)]
        return run_process(arguments, job.timeout, job.environment(job.checkout), job.checkout)


def _link(package: Path, job: Job) -> None:
    """A workspace's link to one of its own packages is pointed at the copy of that package."""
    link = job.checkout / package.relative_to(job.dependencies.root)
    if package.name.startswith(("@", ".bin")) and package.is_dir():
        for member in package.iterdir():
            _link(member, job)
    elif not link.is_symlink() and not link.exists():
        own = job.dependencies.own(package) if package.is_symlink() and NODE_MODULES in package.parts else None
        link.parent.mkdir(parents=True, exist_ok=True)
        # pnpm's launchers are scripts that find their package from their own path, which the links keep valid.
        link.symlink_to(package if own is None else job.checkout / own)
