"""The environments in which a finding's code is live."""

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.records.findings import Tracked
from gandalf.records.state import State
from gandalf.records.views.findings import add_known_facts
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.service import Service


def live_in(service: Service, project: str, state: State, findings: list[Tracked]) -> dict[str, list[str]]:
    """By fingerprint."""
    names = dict.fromkeys([DEFAULT_ENVIRONMENT, *state.environments]) if findings else {}
    commits = {name: live_commit(service, project, name) for name in names}
    return {
        each.fingerprint: [name for name, commit in commits.items() if add_known_facts(state, each, commit).live]
        for each in findings
    }
