"""Putting deploys on record with no service, and keeping those that cannot go on it yet."""

import shlex
from collections.abc import Callable
from datetime import UTC, datetime

from gandalf.errors import UnavailableError
from gandalf.records.deploys import DeployKind, NewDeploy, Stage
from gandalf.records.rules.deploys import audits_of, classify_deploy, mark_live
from gandalf.report.report import Report
from gandalf_cli.gates.gate import DeployTarget
from gandalf_cli.gates.outbox import Outbox
from gandalf_cli.gates.standalone.ledger import DamagedError, Ledger, ProjectRecord
from gandalf_cli.gates.standalone.refs import WentLive, date_after
from gandalf_cli.gates.standalone.team_ledger import TeamLedger
from gandalf_cli.terminal import say


class DeployRecord:
    def __init__(self, target: DeployTarget, ledger: Ledger) -> None:
        self._target, self._ledger = target, ledger
        # For when this clone's ledger is damaged, and for when the team's is out of reach.
        self._outbox, self.unsent = (Outbox(ledger.folder / name, target) for name in ("outbox", "unsent"))

    def add(self, deploy: NewDeploy) -> None:
        self.send()
        if isinstance(self._ledger, TeamLedger):
            return self._add_for_team(self._target, deploy, is_late=False)
        refs = self._ledger.refs(self._target.environment)
        history = refs.history()
        self._ledger.update(lambda record: _add(record, self._target, deploy, history, self._ledger.find_report))
        return refs.record(deploy.commit) if deploy.stage is Stage.DONE else None

    def add_or_keep(self, deploy: NewDeploy) -> None:
        try:
            self.add(deploy)
        except (DamagedError, UnavailableError) as error:
            if isinstance(self._ledger, TeamLedger):
                return self.keep_for_team(deploy, str(error))
            self._outbox.keep(deploy)
            if deploy.stage is Stage.DONE:
                self._ledger.refs(self._target.environment).record(deploy.commit)
                say(f"Warning: {error}. The rest of this deploy's record waits until then.")
        return None

    def keep_for_team(self, deploy: NewDeploy, cause: str | None) -> None:
        self.unsent.keep(deploy)
        if cause and deploy.stage is Stage.DONE:
            words = ["gandalf", "deployed", deploy.commit[:12], "--project", self._target.project]
            words += [
                "--environment",
                self._target.environment,
                *(["--reason", deploy.reason] if deploy.reason else []),
            ]
            command = f"git fetch && {shlex.join(words)}"
            say(f"Warning: {cause}. The record is kept here: `gandalf status`, or the next audit, sends it.")
            say(f"If this clone is thrown away, as a CI job's is, run this before the next deploy: {command}")

    def send(self) -> None:
        """Adds the deploys that were kept. Those of this clone's own record have their refs already."""
        if isinstance(self._ledger, TeamLedger):
            for outbox in (self._outbox, self.unsent):
                outbox.send(lambda target, kept: self._add_for_team(target, kept, is_late=True))
        else:
            self._outbox.send(self._add_late)

    def keep_unsent_here(self) -> None:
        """Once there is no team to send them to."""

        def add(target: DeployTarget, kept: NewDeploy) -> None:
            self._add_late(target, kept)
            if kept.stage is Stage.DONE and kept.at:
                self._ledger.refs(target.environment).add([WentLive(kept.at, kept.commit)])

        self.unsent.send(add)

    def _add_late(self, target: DeployTarget, kept: NewDeploy) -> None:
        history = [*filter(None, [kept.base]), *[kept.commit] * (kept.kind is DeployKind.ROLLBACK)]
        self._ledger.update(lambda record: _add(record, target, kept, history, self._ledger.find_report))

    def _add_for_team(self, target: DeployTarget, deploy: NewDeploy, is_late: bool) -> None:
        """A late record takes its place by its time, and so never replaces a newer one."""
        now, environment = datetime.now(UTC), target.environment
        at = min(deploy.at or now, now)

        def edit(record: ProjectRecord) -> None:
            timeline = record.live.get(environment, [])
            if any(each.deploy == str(deploy.id) for each in timeline):  # its push landed, and the answer was lost
                return
            went = WentLive(at if is_late else date_after(timeline), deploy.commit, str(deploy.id))
            _add(record, target, deploy, record.history(environment, before=went.at), self._ledger.find_report)
            if deploy.stage is Stage.DONE:
                record.live[environment] = sorted([*timeline, went])

        self._ledger.update(edit)


def _add(
    record: ProjectRecord,
    target: DeployTarget,
    new: NewDeploy,
    history: list[str],
    find_report: Callable[[str], Report | None],
) -> None:
    audits = audits_of(new, record.latest, find_report)
    deploy, unreviewed = classify_deploy(new, next(iter(history), None), new.commit in history, audits)
    others = [each for each in record.deploys.get(target.environment, []) if each.id != deploy.id]
    record.deploys[target.environment] = others + [deploy] * unreviewed
    if deploy.stage is Stage.DONE:
        record.apply(mark_live(record.state, target.environment, deploy, new.commits))
