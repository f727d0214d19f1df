"""The deploys' items in the table: what is live in each environment, what was, and what went live with no audit."""

from datetime import UTC, datetime

from pydantic import Field

from gandalf.records.deploys import MAX_SUBJECTS, Deploy
from gandalf.report.finding import Record
from gandalf.report.report import Verdict
from gandalf.service.aws.items import Item, Key, sortable
from gandalf.service.aws.service import Service

# A time is part of a key, where it sorts only with a year of four digits.
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


class Commit(Record):
    id: str
    subject: str = ""


class Shipment(Deploy):
    """A deploy in the history."""

    commits: list[Commit] = Field([], description=f"The latest {MAX_SUBJECTS} that it shipped, where they were told.")
    commit_count: int = 0
    verdict: Verdict | None = Field(None, description="Its audit's.")


class DeployItem(Item):
    """`deploys#<project>#<environment>` / one of these, each with the whole deploy:

    `at#<time>#<id>`, the history, whose last is what is live; `id#<id>`; `commit#<commit>`; `unreviewed#<id>`.
    """

    KEY = "{target}", "{place}"
    target: str
    place: str
    deploy: Shipment


def partition_of(project: str, environment: str) -> str:
    return f"deploys#{project}#{environment}"


def list_deploys(service: Service, project: str, environment: str, limit: int) -> list[Shipment]:
    """The newest first."""
    latest = service.table.query(
        DeployItem, partition_of(project, environment), prefix="at#", reverse=True, limit=limit
    )
    return [entry.deploy for entry in latest]


def list_unreviewed(service: Service, project: str, environment: str) -> list[Deploy]:
    found = service.table.query(DeployItem, partition_of(project, environment), prefix="unreviewed#")
    return sorted((entry.deploy for entry in found), key=lambda deploy: deploy.at or EARLIEST)


def live_commit(service: Service, project: str, environment: str) -> str | None:
    return next((each.commit for each in list_deploys(service, project, environment, 1)), None)


def was_ever_live(service: Service, target: str, commit: str) -> bool:
    return service.table.get(DeployItem, Key(target, f"commit#{commit}")) is not None


def live_at(service: Service, target: str, moment: datetime) -> str | None:
    earlier = service.table.query(DeployItem, target, between=("at#", f"at#{sortable(moment)}"), reverse=True, limit=1)
    return next((entry.deploy.commit for entry in earlier), None)
