from tests.support.snippets import assert_passes, assert_stops, each, snippet

ROUTE = 'app.post("/hook", express.raw({ type: "*/*" }), (req) => stripe.webhooks.constructEvent(req.body, sig, key));'
PARSED = {
    "by Express": snippet("server.js", f'»app.use(express.json({{ limit: "1mb" }}));\n{ROUTE}'),
    "by the handler": snippet(
        "app/api/hook/route.ts",
        "export async function POST(req) {\nconst body = await req.json();\n»constructEvent(body, sig, key);\n}",
    ),
}
RAW = {
    "the parser comes after": snippet("server.js", f"{ROUTE}\napp.use(express.json());"),
    "it has its own path": snippet("server.js", f'app.use("/api", express.json());\n{ROUTE}'),
    "a raw parser comes first": snippet(
        "server.js", f'app.use("/hook", express.raw());\napp.use(express.json());\n{ROUTE}'
    ),
    "it is another router's": snippet("server.js", f"api.use(express.json());\n{ROUTE}"),
}


@each(PARSED)
def test_a_parsed_body_stops(code):
    assert_stops("webhook_body_parsed", code)


@each(RAW)
def test_a_raw_body_passes(code):
    assert_passes("webhook_body_parsed", code)
