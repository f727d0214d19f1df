"""The ledger of a team that shares its state through `origin`.

The state's commit has one file for each project, and one for each report. What they leave out stays in this clone: the
descriptions of the findings that it raised, its experiments, and the last known settings.
"""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gandalf.errors import describe
from gandalf.records.findings import Tracked
from gandalf.records.reports import ReportEntry, ReportStatus, Source
from gandalf.records.sharing import (
    Description,
    describe_report,
    describe_state,
    strip_entry,
    strip_report,
    strip_state,
    strip_tracked,
)
from gandalf.report.finding import Finding
from gandalf.report.report import Report
from gandalf_cli.gates.standalone.ledger import DamagedError, Ledger, ProjectRecord, Result, build_models
from gandalf_cli.gates.standalone.origin import STATE, TEAM_REFS, GitOrigin
from gandalf_cli.storage import state_folder, write_whole

# Of a project's reports, the team keeps these latest ones and those that are open. Every entry stays.
REPORTS_KEPT = 200
_LEDGER = "ledger-{}.json"


class TeamLedger(Ledger):
    def __init__(self, project: str, origin: GitOrigin) -> None:
        super().__init__(project, origin.repository)
        self._own, self.origin, self.file = Ledger(project, origin.repository), origin, _LEDGER.format(project)
        self._descriptions: Path = state_folder(origin.repository) / "descriptions" / f"{project}.json"
        self._list_files, self.parse = cache(origin.list_files), cache(self._parse_blob)

    @property
    def own(self) -> Ledger:
        return self._own

    def read(self) -> ProjectRecord:
        """The team's record, with this clone's other audits as experiments."""
        shared, own = self.shared(), self.own.read()
        listed = {each.id: each for each in own.entries}
        entries = [each.copy_with(subject=listed.pop(each.id, each).subject) for each in shared.entries]
        entries = sorted([*entries, *map(as_experiment, listed.values())], key=lambda each: each.created_at)
        state = describe_state(shared.state, self._read_descriptions())
        changed = {"settings": own.settings, "entries": entries, "gate": state, "decided": state.decided}
        # An edit changes these in place, and must not reach the copy that is cached.
        lists = shared.model_dump(include={"retries", "reviewed"}) | {
            "deploys": dict(shared.deploys),
            "live": dict(shared.live),
        }
        return shared.model_copy(update=changed | lists)

    def shared(self) -> ProjectRecord:
        return self.parse(self._files.get(self.file))

    def update(self, edit: Callable[[ProjectRecord], Result]) -> Result:
        """`edit` is run again whenever another clone has written first."""
        for _ in self.origin.tries():
            record = self.read()
            settings, listed = record.settings, {each.id for each in self.shared().entries}
            private = {each.id: each for each in record.entries if each.id not in listed}
            result = edit(record)
            self.keep_descriptions(record)
            entries = [each for each in record.entries if private.get(each.id) != each]
            if self.publish(record.model_copy(update={"entries": entries})):
                break
        if record.settings != settings:
            self.own.update(lambda own: setattr(own, "settings", record.settings))
        return result

    def publish(self, record: ProjectRecord) -> bool:
        """False if another clone has written first."""
        files = dict(self._files)
        files[self.file] = self.write(record)
        listed, kept = {each.id for each in self.shared().entries}, _reports_kept(record)
        for entry in record.entries:
            if entry.id not in kept:
                files.pop(_name_report(entry.id), None)
            elif entry.id not in listed and (report := self.own.find_report(entry.id)):
                files[_name_report(entry.id)] = self.origin.write(strip_report(report).model_dump_json().encode())
        return files == self._files or self.origin.write_state(files)

    def write(self, record: ProjectRecord) -> str:
        return self.origin.write(_strip(record).model_dump_json().encode())

    def history(self, environment: str) -> list[str]:
        return self.shared().history(environment)

    def has_report(self, report_id: str) -> bool:
        return _name_report(report_id) in self._files

    def find_report(self, report_id: str) -> Report | None:
        if (report := self.own.find_report(report_id)) or not (blob := self._files.get(_name_report(report_id))):
            return report
        try:
            return describe_report(Report.model_validate_json(self.origin.read(blob)), self._read_descriptions())
        except ValidationError:
            return None

    def report(self, report_id: str) -> Report:
        if report := self.find_report(report_id):
            return report
        kept = f"the team keeps the open reports and the last {REPORTS_KEPT}"
        raise DamagedError(f"the report {report_id} is no longer kept ({kept}): audit that change again")

    @property
    def _files(self) -> dict[str, str]:
        return self._list_files(self.origin.state) if self.origin.state else {}

    def _parse_blob(self, blob: str | None) -> ProjectRecord:
        build_models()
        try:
            return ProjectRecord.model_validate_json(self.origin.read(blob)) if blob else ProjectRecord()
        except ValidationError as error:
            problem = (
                f"{self.file} in origin's {TEAM_REFS}/{STATE} is from a newer Gandalf, or damaged ({describe(error)})"
            )
            anew = f"`git push origin :{TEAM_REFS}/{STATE}` and `gandalf share`"
            raise DamagedError(f"{problem}: upgrade, or if it is damaged replace it by {anew}") from None

    def _read_descriptions(self) -> dict[str, Description]:
        """They only add words, so a file that cannot be read is as none."""
        try:
            return _description_file().validate_json(self._descriptions.read_bytes())
        except (OSError, ValidationError):
            return {}

    def keep_descriptions(self, record: ProjectRecord) -> None:
        findings: list[Finding | Tracked] = [*record.decided.values()]
        findings += (each.finding for each in record.gate.findings.values())
        known = {each.fingerprint: Description.of(each) for each in findings if each.explanation}
        if known != self._read_descriptions():
            write_whole(self._descriptions, _description_file().dump_json(known))


def list_shared_projects(files: Iterable[str]) -> list[str]:
    start, _, end = _LEDGER.partition("{}")
    return [name.removeprefix(start).removesuffix(end) for name in files if name.startswith(start)]


def as_experiment(entry: ReportEntry) -> ReportEntry:
    """An audit that the team's record lacks has opened nothing there."""
    status = None if entry.status is ReportStatus.OPEN else entry.status
    return entry.copy_with(source=Source.EXPERIMENT, status=status)


def _strip(record: ProjectRecord) -> ProjectRecord:
    kept = _reports_kept(record)
    return ProjectRecord(
        entries=list(map(strip_entry, record.entries)),
        retries=record.retries,
        gate=strip_state(record.gate),
        decided={key: strip_tracked(each) for key, each in record.decided.items()},
        deploys=record.deploys,
        reviewed=record.reviewed,
        live=record.live,
        reviews={name: report_id for name, report_id in record.reviews.items() if report_id in kept},
    )


def _reports_kept(record: ProjectRecord) -> set[str]:
    """A retry's is kept too, since a deploy names it."""
    return {*record.gate.stops, *(each.id for each in record.entries[-REPORTS_KEPT:])}


def _name_report(report_id: str) -> str:
    return f"report-{report_id}.json"


@cache
def _description_file() -> TypeAdapter[dict[str, Description]]:
    return TypeAdapter(dict[str, Description])
