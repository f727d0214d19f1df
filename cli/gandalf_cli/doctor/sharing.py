"""Whether the team shares its state through the git remote, and whether this clone can read and write it."""

import uuid

from gandalf_cli.doctor.probe import FAILED, OK, SKIPPED, WARNING, Diagnosis
from gandalf_cli.gates.standalone.origin import STATE, TEAM_REFS, GitOrigin, RefusedPushError
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.next_steps import in_ci


def check_sharing(repository: Repository) -> Diagnosis:
    if not (origin := GitOrigin.find(repository)):
        return SKIPPED, "this clone has no remote named origin, so the state is its own"
    origin.refresh()
    if origin.has_lost_records:
        return FAILED, str(origin.problem)
    if origin.problem and origin.state:
        return FAILED, f"the state is shared, but {origin.problem}: mend what `git ls-remote origin` reports"
    if origin.problem:
        return WARNING, f"{origin.problem}, so a shared state cannot be seen: mend what `git ls-remote origin` reports"
    if not origin.state and in_ci():
        return WARNING, "the state is not shared, so it ends with this job: run `gandalf share` in your own clone"
    if not origin.state:
        return SKIPPED, "the state is this clone's alone: `gandalf share` gives it to every clone and CI job"
    try:
        _try_writing(origin)
    except RefusedPushError as error:
        return FAILED, f"this clone reads the shared state, and can record no decision or deploy: {error}"
    return OK, f"this clone reads and writes the team's state, {TEAM_REFS}/{STATE} on origin"


def _try_writing(origin: GitOrigin) -> None:
    """A dry run would pass a host's hooks and rules by, so this pushes a ref beside the state, and deletes it."""
    name = f"doctor-{uuid.uuid4().hex}"
    if not (origin.swap(name, None, origin.state) and origin.swap(name, origin.state, None)):
        raise RefusedPushError(f"{TEAM_REFS}/{name} could not be made and deleted")
