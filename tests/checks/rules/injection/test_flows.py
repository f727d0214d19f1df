"""How a value travels, tried on one check. The others' files have their sinks and what makes each safe."""

import time

import pytest

from tests.support.changes import found
from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

CHECK = "request_forgery"
ROUTE = "app/api/preview/route.ts"


def route(body, **files):
    return snippet(ROUTE, f"export async function POST(request) {{\n{body}\n}}", **files)


def fastapi(parameters, body="»return httpx.get(url)", models=""):
    return snippet("main.py", f'{models}\n@app.post("/preview")\ndef preview({parameters}):\n    {body}')


def trpc(schema, mark="»"):
    return snippet(
        "router.ts", f"const Link = {schema};\n{mark}procedure.input(Link).query(({{ input }}) => fetch(input.url));"
    )


def nest(parameter, value, field="url: string", mark="»"):
    controller = f"@Controller() class A {{\n{mark}@Post() f({parameter}) {{ fetch({value}); }}\n}}"
    return snippet("a.controller.ts", f"class Link {{ {field} }}\n{controller}")


SOURCES = {
    "a Next.js route's query": route("const { searchParams } = new URL(request.url);\n»fetch(searchParams.get('u'));"),
    "a body that may not parse": route("const body = await request.json().catch(() => null);\n»fetch(body?.url);"),
    "a server action": snippet("app/actions.ts", "'use server';\n»export const preview = async (url) => fetch(url);"),
    "a wrapped route": snippet(ROUTE, "»export const GET = withTeam(({ searchParams: { u } }) => fetch(u));"),
    "tRPC": trpc("z.object({ url: z.string().url() })"),
    "Express": snippet("routes.js", "»app.get('/a', ({ query: { url } }, res) => axios.get(url));"),
    "Hono": snippet("routes.ts", "»app.get('/a', (c) => fetch(c.req.query('url')));"),
    "a NestJS query": nest("@Query('url') url: string", "url"),
    "a NestJS body": nest("@Body() link: Link", "link.url"),
    "an Edge Function": snippet(
        "supabase/functions/a/index.ts", "»Deno.serve(async (r) => fetch((await r.json()).u));"
    ),
    "a FastAPI query": fastapi("url: str | None = Query(None)"),
    "a FastAPI body": fastapi("link: Link", "»return httpx.get(link.url)", "class Link(BaseModel):\n    url: HttpUrl"),
    "Flask": snippet("app.py", "def preview():\n    »return requests.get(url=request.form['url'])"),
    "Django": snippet("views.py", "class A:\n    def get(self):\n        »urlopen(self.request.GET.get('url'))"),
}
WAYS = {
    "a lenient schema": route(
        "const parsed = z.object({ u: z.string() }).safeParse(await request.json());\n"
        "if (!parsed.success) return;\n»fetch(parsed.data.u);"
    ),
    "a serialiser": snippet(
        "views.py",
        "class Link(Serializer):\n    url = URLField()\ndef view(request):\n    link = Link(data=request.data)\n"
        "    link.is_valid()\n    »requests.get(link.validated_data['url'])",
    ),
    "a helper that only sounds safe": route("»fetch(safe((await request.json()).u));\n}\nfunction safe(u) { return u;"),
    "CommonJS": snippet(
        "app.js",
        "const { load } = require('./pages');\nconst Pages = require('./class');\n"
        "»app.get('/a', (req) => load(req.query.u));\n»app.get('/b', (req) => new Pages().load(req.query.u));",
        {
            "pages.js": "exports.load = (u) => fetch(u);",
            "class.js": "module.exports = class { load(u) { fetch(u); } };",
        },
    ),
    "wrappers": route("const { u } = await request.json();\n»fetch(new URL(decodeURIComponent(u.trim())).href);"),
    "an object": route("const job = { id: 1, ...(await request.json()) };\n»fetch(job.url);"),
    "a callback": route("const { urls } = await request.json();\n»await Promise.all(urls.map((each) => fetch(each)));"),
    "one branch": route("let url = HOME;\nif (live) url = (await request.json()).url;\n»fetch(url);"),
    "a default": route("let { url } = await request.json();\nif (!url) url = HOME;\n»fetch(url);"),
    "a test that it is there": route(
        "const { u } = await request.json();\nif (typeof u !== 'string') return;\n»fetch(u);"
    ),
    "a test of another field": route(
        "const b = await request.json();\nif (!isAllowed(b.kind)) return;\n»fetch(b.url);"
    ),
    "a test that comes too late": route(
        "const { u } = await request.json();\n»await fetch(u);\nif (!isAllowed(u)) return;"
    ),
    "a function's result": route(
        "»fetch(tidy((await request.json()).url));\n}\nimport { tidy } from './tidy';\n{",
        unchanged={"app/api/preview/tidy.ts": "export const tidy = (text) => text.trim();\n"},
    ),
    "a validator that looks at nothing": route(
        "const { u } = await request.json();\nif (!isUrl(u)) return;\n»fetch(u);\n}\n"
        "function isUrl(text) { return new URL(text).protocol === 'https:';"
    ),
}
SAFE = {
    "a call out of sight": route("»fetch(resolveLink((await request.json()).url));"),
    "another field": route("const job = { url: HOME, name: (await request.json()).name };\nfetch(job.url);"),
    "overwritten": route("let { url } = await request.json();\nurl = HOME;\nfetch(url);"),
    "cleaned where it is set": route("let { u } = await request.json();\nif (u) u = clean(u);\nfetch(u);"),
    "another block's variable": route("const url = HOME;\n{ const url = (await request.json()).url; }\nfetch(url);"),
    "a part is tested": route("const { u } = await request.json();\nif (new URL(u).host !== HOST) return;\nfetch(u);"),
    "a list of two": route("const { u } = await request.json();\nif (u !== 'a' && u !== 'b') return;\nfetch(u);"),
    "the project's test": route(
        "const { u } = await request.json();\nrefuse(u);\nfetch(u);\n}\n"
        "function refuse(text) { if (!HOSTS.has(new URL(text).host)) throw new Error();"
    ),
    "a signed body": route("const raw = await request.text();\nverifySignature(raw);\nfetch(JSON.parse(raw).url);"),
    "an enum": trpc("z.object({ url: z.enum(LINKS) })", ""),
    "a NestJS validator": nest("@Body() link: Link", "link.url", "@IsIn(LINKS) url: string", ""),
    "a FastAPI dependency": fastapi("url: str = Depends(mirror)"),
    "an alias of one": fastapi("url: Mirror", models="Mirror = Annotated[str, Depends(mirror)]"),
    "a literal": fastapi("url: Literal['a', 'b']"),
    "a request that is a row": route("const req = await load();\nfetch(req.body.url);"),
    "a function that calls itself": route("fetch(f(HOME));\n}\nfunction f(a) { return f(a) || f(a + a);"),
}
UNSURE = {
    "a server action that only the server calls": snippet(
        "lib/pages.ts",
        "'use server';\n»export const preview = async (url) => fetch(url);",
        changed={"lib/links.ts": "'use server';\nexport const refresh = async () => preview(HOME);"},
    ),
    "middleware": snippet("app.js", "»app.get('/a', requireLogin, validate(Link), (req) => fetch(req.query.u));"),
    "a router's middleware": snippet(
        "links.js",
        "»export const show = (req) => fetch(req.query.u);",
        changed={"routes.js": "router.get('/a', validate(Link), links.show);"},
    ),
    "an admin": fastapi("url: str, user=Depends(require_admin)"),
    "a schema out of sight": route("const { url } = Link.parse(await request.json());\n»fetch(url);"),
    "a row vouches for it": route(
        "const { url } = await request.json();\nconst row = await db.link.findFirst({ where: { url } });\n"
        "if (!row) return;\n»fetch(url);"
    ),
}


@each(SOURCES | WAYS)
def test_a_senders_value_is_followed(code):
    assert_stops(CHECK, code)


@each(SAFE)
def test_a_value_that_is_vetted_or_not_the_senders_passes(code):
    assert found(CHECK, code.head, code.base) == []
    assert_passes(CHECK, code)


@each(UNSURE)
def test_a_value_that_may_be_vetted_is_left_to_the_review(code):
    assert_suspects(CHECK, code)


CALLER = """\
import { Pages } from "../../../lib/pages";
export async function POST(request) {
  const { link } = await request.json();
  return new Pages().load({ url: link });
}
"""
PAGES = """\
export class Pages {
  load({ url }) {
    return this.get(url);
  }
  get(address) {
    GUARD;
    return fetch(address);
  }
}
"""
OPEN, GUARDED = (PAGES.replace("GUARD", each) for each in ("log()", "assertPublic(address)"))


def test_a_finding_shows_its_path_and_has_the_sink_as_a_further_place():
    [finding] = found(CHECK, {ROUTE: CALLER}, {"lib/pages.ts": OPEN})
    assert [each.location for each in finding.places] == [f"{ROUTE}:4", "lib/pages.ts:7"]
    assert finding.explanation.endswith(
        f"`request.json()` ({ROUTE}:3) → `link` → `load()` → `url` (lib/pages.ts:2) → `get()` → `address` → "
        "`fetch()` (lib/pages.ts:7)."
    )


def test_taking_the_test_out_of_a_function_is_reported_once_for_all_its_callers():
    base = {ROUTE: CALLER, "app/api/card/route.ts": CALLER, "lib/pages.ts": GUARDED}
    [finding] = found(CHECK, {"lib/pages.ts": OPEN}, base)
    assert sorted(each.location for each in finding.places) == [
        "app/api/card/route.ts:4",
        f"{ROUTE}:4",
        "lib/pages.ts:7",
    ]


def test_an_old_flow_is_not_new_when_either_end_is_edited():
    base = {ROUTE: CALLER, "lib/pages.ts": OPEN}
    assert found(CHECK, {"lib/pages.ts": OPEN.replace("address", "target")}, base) == []
    assert found(CHECK, {ROUTE: CALLER.replace("link", "page")}, base) == []


def test_an_old_flow_is_not_new_when_its_sink_moves_to_a_function():
    inline = CALLER.replace("new Pages().load({ url: link })", "fetch(link)")
    assert found(CHECK, {ROUTE: CALLER, "lib/pages.ts": OPEN}, {ROUTE: inline}) == []


def test_an_old_flow_that_is_reworked_and_not_mended_stops():
    inline = CALLER.replace("new Pages().load({ url: link })", "fetch(link)")
    tried = inline.replace("return fetch(link)", "const safe = link.startsWith('https') ? link : HOME;\nfetch(safe)")
    assert [(each.line, each.severity) for each in found(CHECK, {ROUTE: tried}, {ROUTE: inline})] == [(5, "error")]


def test_loosening_a_schema_is_reported_in_the_handler_that_uses_it():
    caller = 'import { Link } from "./link";\nexport const POST = async (r) => fetch(Link.parse(await r.json()).url);'
    path, schema = "app/api/preview/link.ts", "export const Link = z.object({ url: z.enum(LINKS) });\n"
    [finding] = found(CHECK, {path: schema.replace("enum(LINKS)", "string()")}, {ROUTE: caller, path: schema})
    assert (finding.location, finding.title) == (f"{ROUTE}:2", "The request's `url` chooses what the server fetches")


def test_a_python_service_is_followed_through_a_keyword_argument():
    service = "class Pages:\n    def load(self, timeout=1, url=''):\n        return requests.get(url)\n"
    view = "from pages import Pages\npages = Pages()\ndef view():\n    return pages.load(url=request.args['u'])\n"
    [finding] = found(CHECK, {"app.py": view, "pages.py": service})
    assert [each.location for each in finding.places] == ["app.py:4", "pages.py:3"]


HOSTILE = {
    "doubling variables": lambda n: "".join(f"const v{i + 1} = v{i} + v{i};\nfetch(v{i});\n" for i in range(n)),
    "one variable": lambda n: "if (a) v0 = v0 + b;\nv0 += v0;\nif (v0.endsWith('a')) fetch(v0);\n" * n,
    "doubling functions": lambda n: "".join(
        f"function f{i}(a) {{ f{i + 1}(a); return f{i + 1}(a) + fetch(a); }}\nf{i}(v0);\n" for i in range(n)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("write", HOSTILE.values(), ids=HOSTILE)
def test_time_is_linear_in_the_code(write):
    def seconds(size):
        code, started = route("let v0 = (await request.json()).url;\n" + write(size)), time.process_time()
        assert found(CHECK, code.head)
        return time.process_time() - started

    assert seconds(100) < 8 * seconds(25) + 0.3
