import click

from gandalf.errors import InputError
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.gates.standalone.ledger import ProjectRecord
from gandalf_cli.gates.standalone.ledgers import Ledgers
from gandalf_cli.gates.standalone.origin import STATE, TEAM_REFS
from gandalf_cli.gates.standalone.sharing import start_sharing, stop_sharing
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import choose_target
from gandalf_cli.terminal import json_option, show, show_json, show_table

_REF = f"{TEAM_REFS}/{STATE}"
_WHAT_IT_HOLDS = (
    "Whoever can read the repository can read it: where each finding is, its kind and its severity,",
    "and people's names and reasons. It holds no code, no secret, and no finding's title or explanation.",
)


@click.command("share")
@click.option("--stop", is_flag=True, help="Copy the team's state into this clone, and take it off the origin.")
@json_option
def command(stop: bool, as_json: bool) -> None:
    """Keep the deploy record, decisions, open findings and lock on the git remote, for every clone and CI job."""
    repository = Repository.open()
    if stop:
        stop_sharing(repository)
        left = "The team's state is now in this clone alone. `gandalf share` puts it back."
        return show_json({"shared": False, "ref": _REF, "projects": {}}) if as_json else show(left)
    if uses_service():
        raise InputError("the service shares the state already: unset GANDALF_URL to share it through git instead")
    target = choose_target(Options(), repository)
    records = start_sharing(repository, target.project)
    projects = {name: _count(record) for name, record in records.items()}
    if as_json:
        return show_json({"shared": True, "ref": _REF, "projects": projects})
    show(f"The team's state is on origin, as {_REF}. Every clone and CI job now uses it.")
    show_table(
        [
            ["  Project", "Deploys", "Open findings", "Decisions"],
            *([f"  {name}", *map(str, counts.values())] for name, counts in projects.items()),
        ]
    )
    for line in _WHAT_IT_HOLDS:
        show(line)
    Ledgers(target, repository, emergency=False).tell_of_unshared()
    return None


def _count(record: ProjectRecord) -> dict[str, int]:
    state = record.state
    return {
        "deploys": sum(map(len, record.live.values())),
        "open_findings": sum(state.status(key).active for key in state.findings),
        "decisions": sum(each.settled_by_hand for each in state.decided.values()) + len(state.waivers),
    }
