"""Whether one can deploy to an environment."""

from enum import StrEnum
from typing import NamedTuple

from gandalf.change.bundle import Purpose
from gandalf.records.rules.decisions import waives
from gandalf.records.state import State, commit_key
from gandalf.report.finding import Finding
from gandalf.report.places import join_places


class Readiness(StrEnum):
    """The gravest first."""

    STOPPED = "stopped"
    # Another change has passed since the stop.
    LEFT_OPEN = "left_open"
    # An audit that was not for a deploy has ended the stop, and nothing has been deployed since.
    CORRECTED = "corrected"
    CLEAR = "clear"


class DeployObstacle(NamedTuple):
    """What would stop a report's change if it were deployed again now."""

    report_id: str
    findings: list[Finding]
    unreviewed: int
    overtaken: bool

    @property
    def readiness(self) -> Readiness:
        return Readiness.LEFT_OPEN if self.overtaken else Readiness.STOPPED


def find_obstacle(state: State, environment: str, live: str | None) -> DeployObstacle | None:
    """That of the latest stopped deploy that still has one.

    What is live, dismissed or let through stops nothing. A fix audited for another environment does not count.
    """
    waivers, live_key = state.waivers_in(environment), commit_key(live)
    obstacles = []
    for report_id, stop in reversed(state.stops_in(environment).items()):
        if stop.purpose is not Purpose.DEPLOY or stop.superseded:
            continue
        known = (state.findings[key] for key in stop.findings if key in state.findings)
        waiting = (each.finding for each in known if live_key not in each.holding)
        kept = (each for each in waiting if not state.status(each.fingerprint).dismisses)
        findings = [each for each in kept if not any(waives(state, waiver, each) for waiver in waivers)]
        unreviewed = 0 if stop.shipped else len(stop.unreviewed)
        if findings or unreviewed:
            obstacles.append(DeployObstacle(report_id, join_places(findings), unreviewed, stop.overtaken))
    return min(obstacles, key=lambda each: each.overtaken, default=None)
