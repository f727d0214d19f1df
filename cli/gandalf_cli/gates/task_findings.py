"""What the audits of one agent's task have raised. The gate's rules follow it, and no record of the project has it."""

from collections.abc import Container
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, Field

from gandalf.change.change import Change
from gandalf.records.findings import Tracked
from gandalf.records.reports import ReportEntry, Source
from gandalf.records.rules.recording import record_audit
from gandalf.records.state import State
from gandalf.report.report import Report


class TaskFindings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    state: State = Field(default_factory=State)
    # The statuses that its audits gave. A person's are on the project's record.
    decided: dict[str, Tracked] = {}

    def added_to(self, project: State) -> State:
        """The state that the task's next audit goes by. Of two statuses of a finding, the later holds."""
        decided = sorted([*self.decided.values(), *project.decided.values()], key=lambda each: each.history[0].at)
        return project.copy_with(
            findings=project.findings | self.state.findings,
            lines=project.lines | self.state.lines,
            decided={each.fingerprint: each for each in decided},
        )

    def record(self, state: State, change: Change, report: Report) -> None:
        """`state` is the one that the audit went by. To the task, the audit is no experiment."""
        now = datetime.now(UTC)
        update = record_audit(state, change, report, ReportEntry.of(report, Source.AUTO, now), (), now)
        self.keep(update.state, {*self.state.findings, *(each.fingerprint for each in report.counted)})
        for sighting, decision in update.decisions:
            if sighting.fingerprint in self.state.findings:
                tracked = dict(sighting, status=decision.status, history=[decision])
                self.decided[sighting.fingerprint] = Tracked.model_validate(tracked)

    def keep(self, state: State, fingerprints: Container[str]) -> None:
        findings = {key: each for key, each in state.findings.items() if key in fingerprints}
        raising = {each.raised_in for each in findings.values()}
        self.state = State(findings=findings, lines={key: each for key, each in state.lines.items() if key in raising})
