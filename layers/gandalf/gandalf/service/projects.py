"""The list of known projects, and the query fields that name one."""

from typing import Annotated

from pydantic import StringConstraints

from gandalf.report.finding import Record
from gandalf.service.aws.items import Item, Put
from gandalf.service.aws.service import Service
from gandalf.settings import Name

# A record's place in a list that is ordered by time: that time, then its id.
Position = Annotated[str, StringConstraints(pattern="^[0-9TZ:.-]{27}_[0-9a-z_-]{1,64}$")]


class InProject(Record):
    project: Name = "default"


class PageQuery(InProject):
    cursor: Position | None = None


class KnownProject(Item):
    KEY = "projects", "{name}"
    name: str


def list_projects(service: Service) -> list[str]:
    return [project.name for project in service.table.query(KnownProject, "projects")]


def register_project(service: Service, name: str) -> None:
    service.table.write(Put(KnownProject(name=name)))
