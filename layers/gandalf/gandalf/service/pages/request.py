"""A browser's request, before and after its user is known, and validating what it sent."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import parse_qs, urlencode

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from babel import negotiate_locale
from pydantic import BaseModel, ValidationError

from gandalf.change.limits import MEGABYTE
from gandalf.errors import InputError, describe, explain
from gandalf.records.state import State
from gandalf.service.api.bodies import read_body
from gandalf.service.auth.actor import Actor, Role
from gandalf.service.aws.service import Service
from gandalf.service.history.state import read_state
from gandalf.service.notifications.notification import Inbox, list_notifications
from gandalf.service.pages import rendering
from gandalf.service.pages.rendering import PageTranslator, Reply, preference, redirect, reply
from gandalf.service.project_settings import current_settings
from gandalf.service.projects import InProject, list_projects
from gandalf.settings import Settings
from gandalf.translations import Language, Message, look_up

HOME = "/backoffice/audit"
# All that a Lambda's event can hold.
_MAX_FORM_BYTES = 6 * MEGABYTE
_OUR_ADDRESS = re.compile(r"/backoffice/[!-~]*")

Model = TypeVar("Model", bound=BaseModel)
Choice = TypeVar("Choice", bound=StrEnum)


class Theme(StrEnum):
    LIGHT = "light"
    DARK = "dark"


class FieldError(InputError):
    """A field of a form or an address is invalid."""

    def __init__(self, error: ValidationError) -> None:
        super().__init__(describe(error))
        self._detail = error.errors()[0]

    def labelled(self, say: PageTranslator) -> str:
        """With the field's name in the reader's language."""
        label = ".".join(map(str, ("field", *self._detail["loc"][:1])))
        if look_up(label) is None:
            return str(self)
        return Message("{field}: {problem}", field=say(label), problem=explain(self._detail))


@dataclass
class PageRequest:
    service: Service
    event: APIGatewayProxyEventV2

    @cached_property
    def query(self) -> dict[str, str]:
        """A filter that was left blank is left out."""
        return {name: value for name, value in self.event.query_string_parameters.items() if value}

    @cached_property
    def form(self) -> dict[str, list[str]]:
        """Browsers send every line break as CRLF, whatever was typed."""
        fields = parse_qs(read_body(self.event, _MAX_FORM_BYTES).decode(errors="replace"), keep_blank_values=True)
        return {name: [value.replace("\r\n", "\n") for value in values] for name, values in fields.items()}

    def field(self, name: str) -> str:
        return self.form.get(name, [""])[-1]

    def fields(self, *names: str) -> dict[str, str]:
        return {name: self.field(name) for name in names}

    def header(self, name: str) -> str:
        return str(self.event.headers.get(name, ""))

    def preference(self, name: str) -> str:
        cookies = (cookie.strip().partition("=") for cookie in self.event.cookies)
        return next((value for key, _, value in cookies if key == f"gandalf_{name}"), "")

    @property
    def here(self) -> str:
        return self.event.path + (f"?{urlencode(self.query)}" if self.query else "")

    @property
    def back(self) -> str:
        """Where a form wants to return to, if that is a page of ours."""
        wanted = self.field("back") or self.query.get("back", "")
        return wanted if _OUR_ADDRESS.fullmatch(wanted) else HOME

    @property
    def theme(self) -> Theme | None:
        return choose(Theme, self.preference("theme"))

    @property
    def chosen_language(self) -> Language | None:
        return choose(Language, self.preference("language"))

    @cached_property
    def say(self) -> PageTranslator:
        return PageTranslator(self.chosen_language or self._usual_language())

    def render(self, template: str, status: HTTPStatus = HTTPStatus.OK, **values: object) -> Reply:
        return reply(rendering.render(template, request=self, say=self.say, **values), "text/html", status)

    def _usual_language(self) -> Language:
        """The language of the last page that this browser was shown, or else the browser's own."""
        if last := choose(Language, self.preference("last_language")):
            return last
        accepted = re.findall(r"(?:^|,)\s*([a-z]+)", self.header("accept-language").lower())
        return Language(negotiate_locale(accepted, list(Language), aliases={}) or Language.EN)


def choose(choices: type[Choice], text: str) -> Choice | None:
    return next((each for each in choices if each == text), None)


def validate(model: type[Model], /, **values: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise FieldError(error) from None


@dataclass
class UserRequest(PageRequest):
    """The request of a logged-in user, who is looking at one project."""

    actor: Actor
    csrf: str
    # The project of the report or proposal that is shown, whatever the address says.
    owner: str | None = None

    def within(self, project: str) -> "UserRequest":
        return replace(self, owner=project)

    @cached_property
    def projects(self) -> list[str]:
        return list_projects(self.service)

    @cached_property
    def project(self) -> str:
        """The one that was asked for, else the one that this browser saw last."""
        if name := self.owner or self.query.get("project"):
            return validate(InProject, project=name).project
        last = self.preference("project")
        return last if last in self.projects else next(iter(self.projects), self.service.project or InProject().project)

    @cached_property
    def settings(self) -> Settings:
        return current_settings(self.service, self.project)

    @cached_property
    def inbox(self) -> Inbox:
        return list_notifications(self.service, self.project)

    @cached_property
    def state(self) -> State:
        return read_state(self.service, self.project)

    @property
    def is_admin(self) -> bool:
        return self.actor.role is Role.ADMIN

    @property
    def may_decide(self) -> bool:
        return self.actor.may_decide(self.settings)

    @property
    def service_address(self) -> str:
        return f"{self.header('x-forwarded-proto') or 'https'}://{self.header('host')}"

    @property
    def confirmation(self) -> str:
        """The message that confirms the last form. It is shown once."""
        key = f"done.{self.preference('done')}"
        return self.say(key) if look_up(key) else ""

    def link(self, page: str, /, **query: object) -> str:
        given = {name: value for name, value in ({"project": self.project} | query).items() if value is not None}
        return f"/backoffice/{page}?{urlencode(given)}"

    def vary(self, /, **changes: object) -> str:
        """This page's address, with part of its query changed."""
        return self.link(self.event.path.removeprefix("/backoffice/"), **(self.query | changes))

    def confirm(self, done: str) -> Reply:
        """Return to the page that the form was on, which will say `done.<done>`."""
        return redirect(self.back, preference("done", done, seconds=60))

    def render(self, template: str, status: HTTPStatus = HTTPStatus.OK, **values: object) -> Reply:
        page = super().render(template, status, **values)
        page.cookies.append(preference("project", self.project))
        page.cookies.append(preference("last_language", self.say.language))
        if self.preference("done"):
            page.cookies.append(preference("done", "", seconds=0))
        return page

    def _usual_language(self) -> Language:
        return self.settings.language
