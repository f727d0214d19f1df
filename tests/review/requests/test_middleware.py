"""What the model is shown of the code that runs before a changed route."""

import pytest

ROUTE = {"app/api/orders/route.ts": "export async function GET() {\n  return Response.json([]);\n}\n"}
MATCHER = 'export const config = { matcher: ["/admin/:path*"] };\n'
MIDDLEWARE = "export function middleware(request) {\n  // Who is it?\n  return requireUser(request);\n}\n"


def section(model, head, base, **options):
    model.audit(head, base, **options)
    return model.requests[0].opening.partition('kind="middleware">\n')[2].partition("\n</data")[0]


@pytest.mark.parametrize("name", ["middleware.ts", "src/proxy.ts"])
def test_a_next_route_comes_with_the_middleware_and_its_matcher(model, name):
    assert section(model, ROUTE, {name: MIDDLEWARE + MATCHER}).splitlines() == [
        f"File: {name}",
        "1  export function middleware(request) {",
        "3  return requireUser(request);",
        "4  }",
        f"5  {MATCHER.strip()}",
    ]


def test_a_long_middleware_is_cut_and_keeps_its_matcher(model):
    long = MIDDLEWARE.replace("  // Who is it?\n", "  doSomethingFirst(request);\n" * 500)
    text = section(model, ROUTE, {"middleware.ts": long + MATCHER})
    assert "function middleware" in text and "/admin/:path*" in text and len(text) < 2_000


def test_the_lack_of_a_middleware_is_told_only_where_it_is_certain(model):
    assert "has no middleware" in section(model, ROUTE, {"other/middleware.ts": MIDDLEWARE})
    for base, options in [
        ({}, {"bare": True}),
        ({"middleware.ts": MIDDLEWARE}, {"settings": 'hide_from_model = "m*"'}),
    ]:
        model.requests.clear()
        assert not section(model, ROUTE, base, **options)


def test_a_file_that_is_no_route_gets_none(model):
    assert not section(model, {"lib/a.ts": "run();\n"}, ROUTE | {"middleware.ts": MIDDLEWARE})


@pytest.mark.parametrize(
    ("head", "base", "rows"),
    [
        (
            {"orders.js": 'router.get("/", list);\nmodule.exports = router;\n'},
            {
                "api.js": 'const orders = require("./orders");\napi.use("/orders", orders);\nmodule.exports = api;\n',
                "app.js": 'import api from "./api";\napp.use(json());\napp.use(requireAuth);\n'
                'app.use("/auth", authRoutes);\napp.use("/api", api);\n',
            },
            ['2  api.use("/orders", orders);', "3  app.use(requireAuth);", '5  app.use("/api", api);'],
        ),
        (
            {"routes/items.py": "router = APIRouter()\n"},
            {
                "routes/__init__.py": "",
                "routes/users.py": "router = APIRouter()\n",
                "main.py": "from routes import items, users\napp.include_router(users.router)\n"
                "app.include_router(items.router, dependencies=[Depends(admin)])\n",
            },
            ["3  app.include_router(items.router, dependencies=[Depends(admin)])"],
        ),
        (
            {"shop/views.py": "from django.http import JsonResponse\ndef pay(request): ...\n"},
            {
                "shop/urls.py": 'from shop.views import pay\nurlpatterns = [\n  path("pay", login_required(pay)),\n]\n',
                "site/settings.py": 'MIDDLEWARE = [\n  "a.CommonMiddleware",\n  "a.LoginRequiredMiddleware",\n]\n',
            },
            ['3  path("pay", login_required(pay)),', '3  "a.LoginRequiredMiddleware",'],
        ),
        (
            {"src/a/a.controller.ts": '@Controller("a")\nexport class A {}\n'},
            {"src/main.ts": "app.enableCors();\napp.useGlobalGuards(new JwtGuard());\n"},
            ["2  app.useGlobalGuards(new JwtGuard());"],
        ),
    ],
    ids=["express", "fastapi", "django", "nest"],
)
def test_a_router_comes_with_where_it_is_mounted_and_guarded(model, head, base, rows):
    assert [row for row in section(model, head, base).splitlines() if not row.startswith("File: ")] == rows


def test_sveltekit_and_nuxt_routes_come_with_their_server_hooks(model):
    hook, route = "export const handle = guard();\n", "export const GET = list;\n"
    assert section(model, {"src/routes/a/+server.ts": route}, {"src/hooks.server.ts": hook}).startswith(
        "File: src/hooks"
    )
    for config, expected in [("nuxt.config.ts", f"File: server/middleware/auth.ts\n1  {hook.strip()}"), ("a.ts", "")]:
        model.requests.clear()
        assert section(model, {"server/api/a.ts": route}, {config: "\n", "server/middleware/auth.ts": hook}) == expected
