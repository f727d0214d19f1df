"""A value from the request is pasted into a PostgREST filter, such as Supabase's `.or()`.

A comma in it adds a condition of the caller's own, which can select other rows or test a column that is never sent.

It leaves alone `.eq()` and its kin, values that are cleaned or tested, and code that runs in the browser, whose user
can send any filter anyway.

In `app/api/products/route.ts`:
    export async function GET(request: NextRequest) {
      const text = request.nextUrl.searchParams.get("q");
  -   return Response.json(await supabase.from("products").select().or(`name.ilike.%${text}%,sku.eq.${text}`));
  +   return Response.json(await supabase.from("products").select().ilike("name", `%${text}%`));
    }
"""

from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Hazard, flow_check, if_sent, report
from gandalf.code.flow.sinks import call_to

_FILTER = lazy_regex(r"[\w}][.=](?:not\.)?(?:n?eq|[gl]te?|i?like|i?match|in|is|cs|cd|ov|\w*fts)\.")
_HAZARD = Hazard(
    (call_to("or or_"), call_to("fetch", lambda file, _: "/rest/v1/" in file.text)),
    lambda _, arrival: if_sent(arrival, _FILTER.search(arrival.flow.prefix)),
    lambda value: Message("{value} is pasted into a PostgREST filter", value=value),
    Message("The caller can add conditions of their own, which select other rows or test a column that is never sent."),
    Message("Pass it to `.eq()` or `.ilike()`. Or take out commas, brackets and quotes, or test that it is an id."),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.WARNING, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
