"""The server fetches whatever address the request names (SSRF).

The caller can then reach what only the server can, such as a cloud's metadata service or an internal admin page.

It leaves alone a value that follows a fixed host and a slash, or whose host is tested. It gives `info` for an
address that comes from the database or from an admin, or that names a service to connect.

In `app/api/preview/route.ts`:
    export async function POST(request: Request) {
      const { url } = await request.json();
  +   if (!HOSTS.includes(new URL(url).hostname)) return new Response(null, { status: 400 });
      return fetch(url);
    }
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, if_sent, report
from gandalf.code.flow.model import SENT, FlowSource
from gandalf.code.flow.sinks import Arrival, call_to
from gandalf.code.scope import binding_of

_CLIENTS = lazy_regex(r"(?:axios|got|ky|https?|superagent|needle|undici|requests|httpx|aiohttp|this\.httpService)\b")
_LEAVES_THE_HOST = lazy_regex(r"|(?:https?|\{\w*\})://")
_SAYS_NOTHING_OF_THE_HOST = lazy_regex(
    r"""(?is)^[\w.()]+\.(?:hostname|netloc)$|^(?!.*(?:host|netloc|domain|origin)).*(?:protocol|scheme|canParse|ends_?with|\^https\?:[\\/]*i?\."""
    r"""|starts_?with\(\(?["'](?:https?(?::(?://)?)?|data:\w*|/)["'])"""
)
# Where users connect a service of their own, it is often meant to be on a private network.
_A_SERVICE = lazy_regex(r"(?i)\w*(?:base|api|server|instance)_?(?:url|base)")
# A proxy sets these, and code that reads them calls its own site.
_OWN_HOST = lazy_regex(r"(?i)host|origin|referer|forwarded")


def _is_a_client(_: File, call: Node) -> bool:
    """The library itself, or a session of it that has no address of its own."""
    made = binding_of(call.callee["object"]).value.awaited
    return bool(_CLIENTS.match((made or call).dotted)) and not re.search(r"(?i)base_?url|prefixUrl", made.text)


_SINKS = (
    call_to("fetch $fetch ofetch axios got ky", lambda _, call: call.callee.type == "identifier", (0, "url")),
    call_to("get post put patch delete head", _is_a_client, (0, "url")),
    call_to("request stream", _is_a_client, (0, 1, "url")),
    call_to("urlopen urlretrieve"),
    call_to("goto", lambda _, call: call.callee["object"].name == "page"),
)


def _judge(_: File, arrival: Arrival) -> Harm:
    flow = arrival.flow
    if not _LEAVES_THE_HOST.fullmatch(flow.prefix) or (
        flow.source is FlowSource.HEADER and _OWN_HOST.search(flow.field)
    ):
        return Harm.NONE
    if flow.source is FlowSource.STORED:
        return Harm.POSSIBLE if re.search(r"(?i)hook|callback|^url$|^endpoint$", flow.field) else Harm.NONE
    if flow.source in SENT and _A_SERVICE.fullmatch(flow.field):
        return Harm.POSSIBLE
    return if_sent(arrival, flow.source is not FlowSource.SEGMENT or flow.prefix)


_HAZARD = Hazard(
    _SINKS,
    _judge,
    lambda value: Message("{value} chooses what the server fetches", value=value),
    Message("Whoever sets it can reach what only the server can, such as a metadata service or an internal page."),
    Message("Allow a list of hosts. Or resolve the name, refuse private addresses, and follow no redirects."),
    admins_may=True,
    weak_tests=_SAYS_NOTHING_OF_THE_HOST,
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.ERROR, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
