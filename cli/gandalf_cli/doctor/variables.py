"""Whether this machine can list the environment's variables."""

from pathlib import Path

from gandalf.settings import Settings
from gandalf_cli.doctor.probe import OK, SKIPPED, Diagnosis
from gandalf_cli.git.repository import Repository
from gandalf_cli.variables.listing import Lister


def check_variables(settings: Settings, repository: Repository, environment: str) -> Diagnosis:
    if not (listings := settings.variables.get(environment)):
        return (
            SKIPPED,
            f"to stop a deploy that needs one which {environment} lacks, set `{environment}` under [variables]",
        )
    lister = Lister(environment, repository.root, Path.cwd())
    counts = (f"`{each.source}` lists {len(lister.names(each))}" for each in listings)
    return OK, f"for {environment}, {', '.join(counts)}"
