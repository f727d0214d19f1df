"""The projects, with their memory, settings and notifications."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import ConfigDict, Field

from gandalf.report.finding import Record
from gandalf.service.api.http import Api
from gandalf.service.api.routes import Routes
from gandalf.service.auth.actor import PersonName, Role
from gandalf.service.aws.service import connect
from gandalf.service.memory.iq import IQ, measure_iq
from gandalf.service.memory.modules import ModuleMemory, clear_memory, list_modules
from gandalf.service.notifications.notification import PAGE, Inbox, list_notifications, mark_read
from gandalf.service.project_settings import ProjectSettings, explain_settings, override_settings
from gandalf.service.projects import InProject, PageQuery, Position, list_projects
from gandalf.settings import Name


class Projects(Record):
    projects: list[str]


class Writing(Record):
    """The project has no default here, or a request that forgot it would quietly change another."""

    model_config = ConfigDict(extra="forbid")

    project: Name


class Overriding(Writing):
    settings: dict[str, Any] = Field(description="Top-level keys of `.gandalf.toml`. Null removes an override.")
    by: PersonName = ""


class Reading(Writing):
    ids: list[Position] | None = Field(None, max_length=PAGE, description="Without it, all of them.")


class Memories(Record):
    modules: list[ModuleMemory]


class Clearing(InProject):
    module: str | None = Field(None, description="Without it, every module's memory is cleared.")


class Cleared(Record):
    cleared: int


def add(api: Api) -> None:
    routes = Routes(api, "Memory")

    @routes.admin("GET", "/memory", Role.MEMBER)
    def read_memories(query: Annotated[InProject, Query()]) -> Memories:
        """Read each module's memory."""
        return Memories(modules=list_modules(connect(), query.project))

    @routes.admin("DELETE", "/memory", Role.ADMIN, 404)
    def clear_memories(query: Annotated[Clearing, Query()]) -> Cleared:
        """Clear a module's memory, so that its next audit reads the spec."""
        return Cleared(cleared=clear_memory(connect(), query.project, query.module))

    @routes.admin("GET", "/iq", Role.DEPLOY)
    def read_iq(query: Annotated[InProject, Query()]) -> IQ:
        """Read the IQ and its five axes."""
        return measure_iq(connect(), query.project)

    routes = Routes(api, "Projects")

    @routes.admin("GET", "/projects", Role.DEPLOY)
    def read_projects() -> Projects:
        """List the projects."""
        return Projects(projects=list_projects(connect()))

    @routes.admin("GET", "/settings", Role.MEMBER)
    def read_settings(query: Annotated[InProject, Query()]) -> ProjectSettings:
        """Read each setting, and where its value comes from."""
        return explain_settings(connect(), query.project)

    @routes.admin("PATCH", "/settings", Role.ADMIN)
    def change_settings(request: Overriding) -> ProjectSettings:
        """Override settings, all or none.

        `{"enabled": false}` switches the auditor off.
        """
        override_settings(connect(), request.project, request.settings, api.caller.named(request.by))
        return explain_settings(connect(), request.project)

    @routes.admin("GET", "/notifications", Role.MEMBER)
    def read_notifications(query: Annotated[PageQuery, Query()]) -> Inbox:
        """List the notifications, newest first."""
        return list_notifications(connect(), query.project, query.cursor)

    @routes.admin("PATCH", "/notifications", Role.ADMIN)
    def mark_notifications(request: Reading) -> Inbox:
        """Mark notifications as read."""
        mark_read(connect(), request.project, request.ids)
        return list_notifications(connect(), request.project)
