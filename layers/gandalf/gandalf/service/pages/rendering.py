"""Making a reply: templates, static files, headers and cookies. Templates escape all but what `markup.py` made."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from functools import cache
from http import HTTPStatus
from importlib.resources import files

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.shared.cookies import Cookie, SameSite
from babel.dates import format_skeleton, format_timedelta
from babel.numbers import format_percent
from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf.records.deploys import Shipping
from gandalf.records.findings import SYSTEM, FindingStatus
from gandalf.records.reports import ReportEntry
from gandalf.records.views.outcomes import describe_outcome, describe_shipping
from gandalf.report.formats import rehearsal, summary
from gandalf.report.formats.escaping import printable
from gandalf.report.report import Verdict
from gandalf.service.errors import NotFoundError
from gandalf.service.pages import markup
from gandalf.settings import Severity
from gandalf.translations import Message, Translator

# Each asset's content type, and the files of static/ that are joined into it, in this order.
_ASSETS = {
    "pages.css": ("text/css", ["base", "controls", "content", "dashboard", "history", "views", "live", "tokens"]),
    "pages.js": ("text/javascript", ["redraw", "live", "forms", "text"]),
    "icon.svg": ("image/svg+xml", ["icon"]),
}
Reply = Response[str]

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
NO_VALUE = "–"


class PageTranslator(Translator):
    """Adds dates and figures to the translator. Templates know it as `say`."""

    def outcome(self, entry: ReportEntry) -> str:
        return describe_outcome(entry, self)

    def shipping(self, shipping: Shipping) -> str:
        return describe_shipping(shipping, self)

    def day(self, day: date) -> str:
        return format_skeleton("MMMd", datetime(day.year, day.month, day.day), locale=self.language.value)

    def moment(self, moment: datetime) -> str:
        """The page's script writes it again in the reader's own time zone."""
        return f"{self.day(moment.astimezone(UTC))}, {moment.astimezone(UTC):%H:%M} UTC"

    def duration(self, seconds: float | None) -> str:
        if seconds is None:
            return NO_VALUE
        return format_timedelta(timedelta(seconds=seconds), threshold=2, format="short", locale=self.language.value)

    def work(self, minutes: int) -> str:
        """In hours however many, since a day of work is not 24 of them."""
        return f"{self.number(minutes / 60, 1)} h" if minutes >= 60 else f"{minutes} min"

    def share(self, share: float | None) -> str:
        return NO_VALUE if share is None else format_percent(share, locale=self.language.value)

    def mean(self, value: float | None) -> str:
        return NO_VALUE if value is None else self.number(value, 1)


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def serve_asset(_request: object, name: str) -> Reply:
    if name not in _ASSETS:
        raise NotFoundError(Message("there is no such file"))
    return reply(_read_asset(name), _ASSETS[name][0], headers={"Cache-Control": "public, max-age=31536000, immutable"})


def reply(body: str, kind: str, status: HTTPStatus = HTTPStatus.OK, headers: Mapping[str, str] | None = None) -> Reply:
    return Response(status.value, f"{kind}; charset=utf-8", body, {**_HEADERS, **(headers or {})}, compress=bool(body))


def redirect(address: str, *cookies: Cookie) -> Reply:
    moved = reply("", "text/plain", HTTPStatus.SEE_OTHER, {"Location": address})
    moved.cookies.extend(cookies)
    return moved


def preference(name: str, value: str, seconds: int = 365 * 24 * 3600) -> Cookie:
    """A cookie that holds a preference. It is not secret, and is validated when it is read."""
    return Cookie(
        f"gandalf_{name}",
        value,
        path="/backoffice",
        secure=False,
        http_only=True,
        max_age=seconds,
        same_site=SameSite.LAX_MODE,
    )


@cache
def _asset_address(name: str) -> str:
    """It changes with the content, so a browser may cache the file for ever."""
    return f"/backoffice/static/{name}?v={hashlib.sha256(_read_asset(name).encode()).hexdigest()[:12]}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "printable": printable,
        "inline": markup.inline,
        "prose": markup.prose,
        "lines": markup.with_breaks,
    }
    environment.globals |= {
        "asset": _asset_address,
        "markup": markup,
        "summary": summary,
        "rehearsal": rehearsal,
        "SYSTEM": SYSTEM,
        "VERDICTS": list(Verdict),
        "SEVERITIES": list(reversed(Severity)),
        "FINDING_STATUSES": list(FindingStatus),
    }
    return environment


@cache
def _read_asset(name: str) -> str:
    folder, suffix = files(__package__) / "static", name.rpartition(".")[2]
    return "\n".join((folder / f"{part}.{suffix}").read_text("utf-8") for part in _ASSETS[name][1])
