"""What the standalone gate stores: one file for each project, and one for each report."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gandalf.errors import InputError, describe
from gandalf.records.deploys import Deploy
from gandalf.records.findings import HISTORY_KEPT, Decision, Sighting, Tracked
from gandalf.records.reports import ReportEntry, ReportStatus, Source
from gandalf.records.rules.upgrade import build_state
from gandalf.records.state import State, StateUpdate
from gandalf.report.finding import Finding
from gandalf.report.report import Report, Resolution
from gandalf_cli.gates.gate import DeployTarget
from gandalf_cli.gates.standalone.refs import DeployRefs, WentLive
from gandalf_cli.git.repository import Repository
from gandalf_cli.storage import state_folder, write_whole

Result = TypeVar("Result")


class DamagedError(InputError):
    """A file of the ledger cannot be read."""


class ProjectRecord(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: Literal[2] = 2
    # The text of the last known settings, under which a bare diff is audited.
    settings: str = ""
    entries: list[ReportEntry] = []
    # By a retry's id, that of its first try.
    retries: dict[str, str] = {}
    gate: State = Field(default_factory=State)
    decided: dict[str, Tracked] = {}
    # By environment, the deploys that went out unreviewed.
    deploys: dict[str, list[Deploy]] = {}
    # The ids of the unreviewed deploys that an audit has covered since.
    reviewed: list[str] = []
    # By environment, the oldest first. Only a team's record has them here: a clone's own are refs.
    live: dict[str, list[WentLive]] = {}
    # By a head's tree and a change's digest, the last report that reviewed them. A clone's own has their assessments.
    reviews: dict[str, str] = {}

    @property
    def state(self) -> State:
        return self.gate.model_copy(update={"decided": self.decided})

    @property
    def latest(self) -> Iterator[ReportEntry]:
        """The history, the newest first. It leaves out retries, which are kept only for their cost."""
        return (each for each in reversed(self.entries) if each.saved)

    def history(self, environment: str, before: datetime | None = None) -> list[str]:
        """The commits that have been live, the latest first."""
        timeline = reversed(self.live.get(environment, []))
        return list(dict.fromkeys(each.commit for each in timeline if before is None or each.at < before))

    def unreviewed(self, environment: str) -> list[Deploy]:
        return [each for each in self.deploys.get(environment, []) if str(each.id) not in self.reviewed]

    def apply(self, update: StateUpdate) -> None:
        self.gate, endings = update.state, update.endings
        self.entries = [each.ended(endings[each.id]) if each.id in endings else each for each in self.entries]
        for index, entry in enumerate(self.entries):
            if shipping := update.shipped.get(entry.id):
                self.entries[index] = entry.model_copy(update={"shipping": shipping})
        for sighting, decision in update.decisions:
            self.decide(sighting, decision)

    def decide(self, sighting: Sighting, decision: Decision) -> Tracked:
        known = self.decided.get(sighting.fingerprint)
        if known and decision in known.history:  # it was sent again
            return known
        history = [decision, *(known.history if known else [])][: max(HISTORY_KEPT, len(known.history) if known else 0)]
        tracked = Tracked.model_validate(dict(sighting, status=decision.status, history=history))
        self.decided[sighting.fingerprint] = tracked
        return tracked


class Ledger:
    """This clone's own."""

    def __init__(self, project: str, repository: Repository | None) -> None:
        self.project, self._repository = project, repository
        self.folder = _projects_folder(repository) / project
        self._path = self.folder / "ledger.json"

    @property
    def own(self) -> "Ledger":
        return self

    def read(self) -> ProjectRecord:
        build_models()
        try:
            stored = json.loads(self._path.read_bytes()) if self._path.exists() else {"format": 2}
            return self._from_format_1(stored) if stored["format"] == 1 else ProjectRecord.model_validate(stored)
        except (ValueError, LookupError, TypeError) as error:
            cause = describe(error) if isinstance(error, ValidationError) else "it is not whole"
            problem = f"{self._path} is damaged, or from a newer Gandalf ({cause})"
            raise DamagedError(f"{problem}: upgrade, or move the file away to start a new history") from None

    def update(self, edit: Callable[[ProjectRecord], Result]) -> Result:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "ledger.lock"):
            result = edit(record := self.read())
            write_whole(self._path, record.model_dump_json().encode())
        return result

    def history(self, environment: str) -> list[str]:
        """The commits that have been live, the latest first."""
        return self.refs(environment).history() if self._repository else []

    def live(self, environment: str) -> str | None:
        return next(iter(self.history(environment)), None)

    def refs(self, environment: str) -> DeployRefs:
        if not self._repository:
            raise InputError("with no service, deploys are recorded in a git repository: run this in one")
        return DeployRefs(self._repository, DeployTarget(self.project, environment))

    def report(self, report_id: str) -> Report:
        if report := self.find_report(report_id):
            return report
        raise DamagedError(f"{self._report_path(report_id)} is damaged or missing: audit that change again")

    def find_report(self, report_id: str) -> Report | None:
        """In any project's folder, since a change that renames its project is filed under the old name."""
        for path in (self._report_path(report_id), *self.folder.parent.glob(f"*/reports/{report_id}.json")):
            try:
                return Report.model_validate_json(path.read_bytes())
            except (FileNotFoundError, ValidationError):
                continue
        return None

    def save_report(self, report: Report) -> None:
        write_whole(self._report_path(report.id), report.model_dump_json().encode())

    def _report_path(self, report_id: str) -> Path:
        return self.folder / "reports" / f"{report_id}.json"

    def _from_format_1(self, stored: dict[str, Any]) -> ProjectRecord:
        """Format 1 has shorter entries, histories with the oldest first, and no state but the reports themselves."""
        entries: list[ReportEntry] = []
        raised_in: dict[str, ReportEntry] = {}
        for old in stored["entries"]:
            report = self.find_report(old["id"])
            given = {name: value for name, value in old.items() if value != ""}
            made = dict(ReportEntry.of(report, Source.AUTO, report.created_at)) if report else {}
            entries.append(ReportEntry.model_validate({"source": Source.AUTO, "priority": "MEDIUM"} | made | given))
            raised_in |= {each.fingerprint: entries[-1] for each in report.counted} if report else {}
        decided = {}
        for fingerprint, old in stored["tracked"].items():
            history, entry = (
                [Decision.model_validate(each) for each in reversed(old["history"])],
                raised_in.get(fingerprint),
            )
            finding = Finding.model_validate(old["finding"])
            sighting = Sighting.of(finding, entry.id if entry else None, entry.created_at if entry else history[-1].at)
            tracked = dict(finding) | dict(sighting) | {"status": history[0].status, "history": history}
            decided[fingerprint] = Tracked.model_validate(tracked)
        stopped = (each for each in entries if not each.passed)
        return ProjectRecord(
            settings=stored["settings"],
            entries=entries,
            gate=build_state(((each, _waiver_of(each)) for each in stopped), self.find_report),
            decided=decided,
            deploys=stored["overrides"],
            reviewed=stored["reviewed"],
        )


def list_projects(repository: Repository) -> list[str]:
    return [path.parent.name for path in _projects_folder(repository).glob("*/ledger.json")]


def build_models() -> None:
    """Pydantic would build each again for every model that holds it."""
    for part in (Finding, ReportEntry, State):
        part.model_rebuild()


def _projects_folder(repository: Repository | None) -> Path:
    return state_folder(repository) / "projects"


def _waiver_of(entry: ReportEntry) -> Resolution | None:
    if entry.status is not ReportStatus.RESOLVED or entry.resolved_at is None:
        return None
    by, reason = entry.resolved_by or "", entry.reason or ""
    return Resolution(report_id=entry.id, resolved_at=entry.resolved_at, resolved_by=by, reason=reason)
