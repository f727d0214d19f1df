"""A value from the request is written into a page as HTML (XSS).

A link can then run a script as whoever opens it.

It leaves alone a value that is escaped or sanitised. It gives `info` for one that comes from the database or from a
component's props, and for the HTML of an email.

In `app/search/page.tsx`:
    export default function Search({ searchParams }) {
  -   return <p dangerouslySetInnerHTML={{ __html: `Results for ${searchParams.q}` }} />;
  +   return <p>Results for {searchParams.q}</p>;
    }
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, report
from gandalf.code.flow.model import FlowSource
from gandalf.code.flow.sinks import Arrival, Sink, Use, call_to, value_for
from gandalf.code.frameworks.handlers import Framework, handlers_in
from gandalf.code.languages import PYTHON

_TAG = lazy_regex(r"(?i)<(?:!doctype|[a-z]\w*)[\s>]")


def _returned_as_html(file: File) -> list[Use]:
    """Flask sends any text as HTML, and FastAPI does where it is told to."""
    is_python = file.language is PYTHON and "<" in file.text
    handlers = [
        each
        for each in (handlers_in(file) if is_python else ())
        if each.framework is Framework.FLASK or "HTMLResponse" in each.declaration.first.text
    ]
    returns = (each for handler in handlers for each in handler.function.own("return_statement"))
    return [Use(each, each.first.first if each.first.type == "expression_list" else each.first) for each in returns]


def _sends_html(_: File, call: Node) -> bool:
    return call.dotted.startswith("res.") or "text/html" in call["arguments"].last.text


_PROPS = value_for(
    "__html", lambda _, site: site.inside("jsx_self_closing_element", "jsx_opening_element").first.text != "style"
)
_EMAIL = value_for("html")
# These send HTML only if it is what they are given.
_RESPONSES = (
    call_to("send end write Response NextResponse", _sends_html),
    Sink(_returned_as_html),
    call_to("HttpResponse make_response"),
)
_MARKUP = (
    value_for("innerHTML outerHTML"),
    call_to("insertAdjacentHTML", takes=(1,)),
    call_to("write html", lambda _, call: call.dotted in ("document.write", "c.html")),
    call_to("mark_safe Markup render_template_string HTMLResponse", takes=(0, "content")),
)


def _judge(_: File, arrival: Arrival) -> Harm:
    flow, sink = arrival.flow, arrival.sink
    if sink in (_EMAIL, *_RESPONSES) and not _TAG.search(flow.prefix):
        return Harm.NONE
    if flow.source in (FlowSource.STORED, FlowSource.PARAMETER):
        return Harm.POSSIBLE if sink is _PROPS else Harm.NONE
    if sink is _EMAIL:
        return Harm.NONE if flow.is_doubtful or re.search(r"(?:\b|_)id$|Id$", flow.field) else Harm.POSSIBLE
    return Harm.POSSIBLE if flow.source in (FlowSource.HEADER, FlowSource.ARGUMENT) else Harm.CERTAIN


_HAZARD = Hazard(
    (_PROPS, _EMAIL, *_RESPONSES, *_MARKUP),
    _judge,
    lambda value: Message("{value} is written as HTML", value=value),
    Message("Whoever chooses this text can add links and scripts, which act as whoever reads it."),
    Message("Write it as text, or escape it. If it has to hold markup, pass it through a sanitiser such as DOMPurify."),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.ERROR, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
