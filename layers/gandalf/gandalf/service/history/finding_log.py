"""The Security Center's items: the latest sighting of each finding and, in a separate item, the decisions about it.

Audits and scans change a status only if it is still the one that they read, so they never overwrite a person's
decision that they have not seen.
"""

from collections.abc import Callable

from boto3.dynamodb.conditions import Attr

from gandalf.errors import UnavailableError
from gandalf.records.findings import HISTORY_KEPT, SYSTEM, Decision, FindingStatus, Origin, Sighting, Tracked
from gandalf.report.finding import Category, Record
from gandalf.service.aws.items import ABSENT, Item, Put
from gandalf.service.aws.service import Service
from gandalf.translations import Message

_TRIES = 5


class Twins(Record):
    """How a scan's identical results were laid out: see `findings/identity.py`. `detail` is empty if unknown."""

    layout: str
    detail: str = ""

    def agree(self, other: "Twins | None") -> bool:
        if other is None or self.layout != other.layout:
            return False
        return self.detail == other.detail or not (self.detail and other.detail)


class StoredFinding(Item):
    KEY = "finding#{project}#{sighting.origin}", "{sighting.fingerprint}"
    project: str
    sighting: Sighting
    # Only for a scanner's result: see `findings/identity.py`.
    identity: str | None = None
    twins: Twins | None = None


class Triage(Item):
    """The decisions about one finding, newest first."""

    KEY = "decision#{project}#{origin}", "{fingerprint}"
    project: str
    fingerprint: str
    origin: Origin
    category: Category
    title: str
    file: str
    history: list[Decision]
    revision: int

    @property
    def latest(self) -> Decision:
        return self.history[0]


def read_sightings(service: Service, project: str, origin: Origin, prefix: str = "") -> dict[str, Sighting]:
    return {fingerprint: each.sighting for fingerprint, each in read_stored(service, project, origin, prefix).items()}


def read_stored(service: Service, project: str, origin: Origin, prefix: str = "") -> dict[str, StoredFinding]:
    found = service.table.query(StoredFinding, f"finding#{project}#{origin}", prefix=prefix)
    return {each.sighting.fingerprint: each for each in found}


def read_triage(service: Service, project: str, origin: Origin) -> dict[str, Triage]:
    return {each.fingerprint: each for each in service.table.query(Triage, f"decision#{project}#{origin}")}


def read_tracked(service: Service, project: str, origin: Origin) -> list[Tracked]:
    triage, sightings = read_triage(service, project, origin), read_sightings(service, project, origin).values()
    return [to_tracked(each, triage.get(each.fingerprint)) for each in sightings]


def to_tracked(sighting: Sighting, triage: Triage | None) -> Tracked:
    return Tracked.model_validate(dict(sighting, status=status_of(triage), history=triage.history if triage else []))


def status_of(triage: Triage | None) -> FindingStatus:
    return triage.latest.status if triage else FindingStatus.OPEN


def decide(service: Service, project: str, sighting: Sighting, decision: Decision) -> Triage:
    """Stores a person's decision, whatever the current status."""
    key = Triage.key_of(project=project, origin=sighting.origin, fingerprint=sighting.fingerprint)
    for _ in range(_TRIES):
        if decided := try_decide(service, project, sighting, service.table.get(Triage, key), decision):
            return decided
    raise UnavailableError(Message("others are changing this finding's status: try again"))


def set_statuses(
    service: Service,
    project: str,
    sightings: list[Sighting],
    status: FindingStatus,
    cause: str,
    when: Callable[[Tracked], bool],
) -> int:
    """Gandalf's own change of status, for those findings of one origin that meet `when`. Returns how many changed."""
    triage = read_triage(service, project, sightings[0].origin) if sightings else {}
    decision = Decision(status=status, by=SYSTEM, at=service.now(), reason=cause)
    due = [each for each in sightings if when(to_tracked(each, triage.get(each.fingerprint)))]
    return sum(bool(try_decide(service, project, each, triage.get(each.fingerprint), decision)) for each in due)


def try_decide(
    service: Service, project: str, sighting: Sighting, known: Triage | None, decision: Decision
) -> Triage | None:
    """Stores a decision only if the finding's decisions are still `known`. Returns None otherwise."""
    triage = Triage(
        **sighting.model_dump(include={"fingerprint", "origin", "category", "title", "file"}),
        project=project,
        history=[decision, *(known.history if known else [])][:HISTORY_KEPT],
        revision=known.revision + 1 if known else 1,
    )
    unchanged = Attr("revision").eq(known.revision) if known else ABSENT
    return triage if service.table.write(Put(triage, when=unchanged)) else None
