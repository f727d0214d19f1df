"""Logging in and out, and a browser's theme and language."""

from http import HTTPStatus

from gandalf.service.auth import login
from gandalf.service.auth.actor import Act
from gandalf.service.errors import ForbiddenError, UnauthorizedError
from gandalf.service.pages.rendering import Reply, preference, redirect
from gandalf.service.pages.request import HOME, PageRequest, Theme, UserRequest, choose, validate
from gandalf.translations import Language


def go_home(request: PageRequest) -> Reply:
    return redirect(HOME + request.here.removeprefix(request.event.path))


def show_login(request: PageRequest) -> Reply:
    return request.render("login.html", refusal="")


def log_in(request: PageRequest) -> Reply:
    name = validate(Act, by=request.field("name")).by
    try:
        cookie = login.log_in(request.service, request.event, request.field("token"), name)
    except (UnauthorizedError, ForbiddenError) as error:
        return request.render("login.html", HTTPStatus.FORBIDDEN, refusal=request.say.tell(error))
    return redirect(request.back, cookie)


def log_out(request: PageRequest) -> Reply:
    """Needs no CSRF token, since a stale tab has an earlier session's. A post from another site has no cookie."""
    ended = [login.log_out(request.service, request.event)] if login.has_cookie(request.event) else []
    return redirect("/backoffice/login", *ended)


def keep_preferences(request: UserRequest) -> Reply:
    """Anything but a known value means: follow the system, or the project."""
    chosen = {"theme": choose(Theme, request.field("theme")), "language": choose(Language, request.field("language"))}
    return redirect(
        request.back, *(preference(name, value or "") for name, value in chosen.items() if name in request.form)
    )
