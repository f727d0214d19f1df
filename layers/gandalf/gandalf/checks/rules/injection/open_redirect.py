"""A redirect goes wherever the request says.

A link to your own site then leads to another, which can ask for the password that the visitor has just typed.

It leaves alone a value that follows a path, or that is tested for its host. A test for a leading slash is enough only
after your own origin: by itself, `//evil.example` passes it.

In `app/auth/callback/route.ts`:
    export async function GET(request: Request) {
      const next = new URL(request.url).searchParams.get("next") ?? "/";
  -   return Response.redirect(new URL(next, request.url));
  +   return Response.redirect(new URL(PAGES.includes(next) ? next : "/", request.url));
    }
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, report
from gandalf.code.flow.model import FlowSource
from gandalf.code.flow.sinks import Arrival, call_to, value_for
from gandalf.code.imports.definitions import imported_modules

_ORIGIN = lazy_regex(r"(?i)(?:https?:)?//[^/?#]+|\{\w*(?:origin|(?:site|app|base|frontend|client)_?url)\}")
_LEADING_SLASH = r"""(?i)(?:^|\.)starts_?with\(["']/["']\)$"""


def _is_nexts_router(file: File, call: Node) -> bool:
    """Vue's and React Router's stay on the site."""
    return call.callee["object"].name == "router" and bool({"next/navigation", "next/router"} & imported_modules(file))


_SINKS = (
    call_to(
        "redirect permanentRedirect RedirectResponse HttpResponseRedirect HttpResponsePermanentRedirect",
        takes=(0, "url", "location", "redirect_to"),
    ),
    call_to(
        "redirect sendRedirect", lambda _, call: call.argument(0).type == "number" or call.name != "redirect", (1,)
    ),
    call_to("assign replace", lambda _, call: call.callee["object"].name == "location"),
    call_to("push replace", _is_nexts_router),
    value_for(
        "href location",
        lambda _, site: re.fullmatch(r"(?:window\.location|(?:\w+\.)?location\.href)", site.first.dotted),
    ),
    value_for("Location"),
    value_for("destination", lambda _, site: site.parent.parent.key == "redirect"),
)


def _judge(_: File, arrival: Arrival) -> Harm:
    """Nobody can send a victim a link that sets a header. A server action's argument is whatever its page passes."""
    flow, keys = arrival.flow, arrival.flow.origin.keys
    if flow.source is FlowSource.ARGUMENT and not flow.prefix:
        return Harm.POSSIBLE
    if flow.source not in (FlowSource.FIELD, FlowSource.ADDRESS) or "pathname" in keys or "path" in keys[2:]:
        return Harm.NONE
    if not flow.prefix:
        return Harm.CERTAIN
    # After an origin, `@evil.example` and `.evil.example` both change the host.
    has_a_slash = any(re.search(_LEADING_SLASH, each) for each in flow.tests)
    return Harm.CERTAIN if _ORIGIN.fullmatch(flow.prefix) and not has_a_slash else Harm.NONE


_HAZARD = Hazard(
    _SINKS,
    _judge,
    lambda value: Message("{value} chooses where a redirect goes", value=value),
    Message("A link to this site can then send a visitor on to any other."),
    Message("Resolve it against this site's address and compare the origins, or choose from a list of paths."),
    weak_tests=lazy_regex(_LEADING_SLASH),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.ERROR, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
