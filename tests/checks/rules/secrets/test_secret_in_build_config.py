import pytest

from tests.support.changes import found
from tests.support.projects import Commit
from tests.support.snippets import assert_passes, assert_stops, assert_suspects, corrected, each, snippet, stopping

CHECK = "secret_in_build_config"
INLINED = {
    "env block": snippet(
        "next.config.js",
        """
        module.exports = {
          env: {
            SITE_URL: process.env.SITE_URL,
            »STRIPE_SECRET_KEY: process.env.STRIPE_SECRET_KEY,
          },
        };
        """,
    ),
    "under another name": snippet(
        "apps/web/next.config.mjs",
        """
        export default withPlugins({
          env: {
            »db: process.env.DATABASE_URL,
          },
        });
        """,
    ),
    "block in a variable": snippet(
        "next.config.ts",
        """
        const env = {
          »MAILER_API_KEY: process.env.MAILER_API_KEY ?? "",
        };
        export default { env };
        """,
    ),
    "in lower case": snippet(
        "next.config.js",
        """
        module.exports = { env: {
          »jwtSecret: settings.jwt,
        } };
        """,
    ),
    "assigned": snippet(
        "next.config.js",
        """
        config.env = {
          »SENDGRID_API_KEY: process.env.SENDGRID_API_KEY,
        };
        """,
    ),
    "whole environment": snippet("next.config.js", "»module.exports = { env: { ...process.env } };"),
    "whole env file": snippet(
        "next.config.js",
        """
        const { parsed } = require("dotenv").config();
        »module.exports = { env: parsed };
        """,
    ),
    "Vite": snippet(
        "vite.config.ts",
        """
        export default defineConfig({
          »define: { "process.env.GEMINI_API_KEY": JSON.stringify(env.GEMINI_API_KEY) },
        });
        """,
    ),
}
NOT_INLINED = {
    "public values": snippet(
        "next.config.js",
        "module.exports = { env: { version: pkg.version, SUPABASE_ANON_KEY: process.env.SUPABASE_ANON_KEY } };",
    ),
    "only whether it is set": snippet(
        "next.config.js", "module.exports = { env: { hasBilling: String(!!process.env.STRIPE_SECRET_KEY) } };"
    ),
    "chosen by whether it is set": snippet(
        "next.config.js", 'module.exports = { env: { BILLING: process.env.STRIPE_SECRET_KEY ? "on" : "off" } };'
    ),
    "server configuration": snippet(
        "next.config.js", "module.exports = { serverRuntimeConfig: { secret: process.env.JWT_SECRET } };"
    ),
    "another file": snippet("scripts/run.js", 'spawn("node", { env: { JWT_SECRET: process.env.JWT_SECRET } });'),
}
NAMES = ("STRIPE_SECRET_KEY", "db", "MAILER_API_KEY", "jwtSecret", "SENDGRID_API_KEY", "GEMINI_API_KEY")
READS_ALL = {"apps/web/pay.tsx": '"use client";\n' + "".join(f"send(process.env.{name});\n" for name in NAMES)}

NEXT = {"next.config.js": "module.exports = { env: { PAY_KEY: process.env.STRIPE_SECRET_KEY } };\n"}
VITE = {"vite.config.ts": "export default { define: { __KEY__: JSON.stringify(process.env.OPENAI_API_KEY) } };\n"}
WHOLE = {"vite.config.ts": 'export default { define: { "process.env": process.env } };\n'}
PAGE = {"index.html": '<script type="module" src="/src/main.ts"></script>\n'}
ASK = "export const ask = () => chat(__KEY__);\n"
PAY = "export const pay = () => charge(process.env.PAY_KEY);\nexport const total = () => 1;\n"
CLIENT = "export const client = new Client(process.env.PAY_KEY);\nexport const total = () => 1;\n"


def button(name, module="../lib/pay"):
    return f'"use client";\nimport {{ {name} }} from "{module}";\nexport const B = () => <a onClick={{{name}}} />;\n'


def page(body, props="1"):
    return (
        f'import {{ pay }} from "../lib/pay";\nexport const getServerSideProps = () => {props};\n'
        f"export default function Page() {{ return <p>{{{body}}}</p>; }}\n"
    )


# The configuration, the code that was there, and the client's file, which comes last.
READ = {
    "itself": (NEXT, {}, {"ui/b.tsx": '"use client";\nsend(process.env["PAY_KEY"]);\n'}),
    "through an import": (NEXT, {"lib/pay.ts": PAY}, {"ui/b.tsx": button("pay")}),
    "through a barrel and a function": (
        NEXT,
        {
            "lib/pay.ts": PAY,
            "lib/index.ts": 'export * from "./pay";\n',
            "cart/buy.ts": 'import { pay } from "../lib";\nconst go = () => pay();\nexport const buy = () => go();\n',
        },
        {"ui/b.tsx": button("buy", "../cart/buy")},
    ),
    "run on import": (NEXT, {"lib/pay.ts": CLIENT}, {"ui/b.tsx": button("total")}),
    "a page of the pages router": (NEXT, {"lib/pay.ts": PAY}, {"pages/index.tsx": page("pay()")}),
    "a Vite app": (
        VITE,
        {"src/ask.ts": "export const ask = () => chat(__KEY__);\n"},
        {"src/main.ts": 'import { ask } from "./ask";\ndocument.body.onclick = ask;\n'},
    ),
    "the whole environment": (WHOLE, {}, {"src/App.tsx": "export const App = () => <p>{process.env.TITLE}</p>;\n"}),
}
UNREAD = {
    "a route": (NEXT, {"app/api/pay/route.ts": PAY}),
    "a server component": (NEXT, {"app/page.tsx": "export default () => <p>{sum(process.env.PAY_KEY)}</p>;\n"}),
    "a server action": (NEXT, {"lib/pay.ts": '"use server";\n' + PAY, "ui/b.tsx": button("pay")}),
    "another export": (NEXT, {"lib/pay.ts": PAY, "ui/b.tsx": button("total")}),
    "a type": (NEXT, {"lib/pay.ts": CLIENT, "ui/b.tsx": '"use client";\nimport type { T } from "../lib/pay";\n'}),
    "a page's server side": (NEXT, {"lib/pay.ts": PAY, "pages/index.tsx": page("1", "pay()")}),
    "a test of it": (NEXT, {"ui/b.tsx": '"use client";\nif (process.env.PAY_KEY) show();\n'}),
    "destructured": (NEXT, {"ui/b.tsx": '"use client";\nconst { PAY_KEY } = process.env;\n'}),
    "another app": (NEXT, {"admin/next.config.js": "\n", "admin/b.tsx": '"use client";\n' + PAY}),
    "only declared": (VITE, {"src/App.tsx": "declare const __KEY__: string;\nexport const App = () => <p />;\n"}),
    "a Vite app's backend": (VITE, PAGE | {"api/ask.ts": ASK}),
    "a Vite app's script": (VITE, PAGE | {"scripts/ask.ts": ASK}),
    "only imported by a server": (VITE, PAGE | {"src/ask.ts": ASK, "server/index.ts": 'import "../src/ask";\n'}),
    "only while rendering on a server": (VITE, PAGE | {"src/main.ts": "if (import.meta.env.SSR) chat(__KEY__);\n"}),
    "a framework's loader": (VITE, {"app/routes/a.tsx": "export const loader = () => chat(__KEY__);\n"}),
    "a framework's server module": (VITE, {"app/ask.server.ts": ASK, "app/root.tsx": 'import "./ask.server";\n'}),
    "a page that is only copied": (VITE, {"public/a.html": '<script type="module">chat(__KEY__)</script>\n'}),
}
IN_VITE = {
    "the entry": PAGE | {"src/main.ts": 'auth(__KEY__);\ncreateApp({}).mount("#app");\n'},
    "imported for its effect": PAGE | {"src/main.ts": 'import "./api";\n', "src/api.ts": "axios.key = __KEY__;\n"},
    "an inline script": {"index.html": '<script type="module">\nchat(__KEY__);\n</script>\n'},
    "loaded in a way that is not seen": {"src/plugins/ask.ts": ASK},
    "a router's loader": PAGE | {"src/main.ts": "route({ loader: () => chat(__KEY__) });\n"},
    "named like a server's": PAGE | {"src/main.ts": 'import("./server/ask");\n', "src/server/ask.ts": ASK},
    "named like a tool": {"index.html": "<script type=module src=./scripts/a.js></script>\n", "scripts/a.js": ASK},
    "shared with a server": PAGE
    | {"src/ask.ts": ASK, "server/index.ts": 'import "../src/ask";\n', "src/main.ts": 'import "./ask";\n'},
    "in a cycle": {"src/a.ts": 'import "./b";\n' + ASK, "src/b.ts": 'import "./a";\n'},
}


@pytest.mark.parametrize("code", IN_VITE.values(), ids=IN_VITE)
@pytest.mark.parametrize("folder", ["", "apps/web/"])
def test_a_vite_apps_code_is_the_browsers_unless_something_shows_it_is_not(code, folder):
    config, code = ({folder + path: text for path, text in each.items()} for each in (VITE, code))
    assert Commit(code, config).stops(CHECK) == [f"{folder}vite.config.ts:1"]
    assert len(Commit(config, code).stops(CHECK)) == 1
    assert Commit(config | code, {path: "\n" + text for path, text in code.items()}).stops(CHECK) == []


def test_a_vite_app_that_starts_to_import_its_servers_module_stops():
    base = VITE | PAGE | {"src/ask.ts": ASK, "server/index.ts": 'import "../src/ask";\n', "src/main.ts": "\n"}
    assert Commit(base, {"src/main.ts": 'import "./ask";\n'}).stops(CHECK) == ["src/ask.ts:1"]


@each(INLINED)
def test_a_secret_that_client_code_reads_stops(code):
    assert_stops(CHECK, code._replace(base=READS_ALL))


@each(INLINED)
def test_one_that_it_does_not_read_is_info(code):
    assert_suspects(CHECK, code)


@each(NOT_INLINED)
def test_a_build_without_secrets_passes(code):
    assert_passes(CHECK, code._replace(base=READS_ALL))


@pytest.mark.parametrize(("config", "modules", "client"), READ.values(), ids=READ)
def test_whichever_comes_last_of_the_entry_and_the_read_stops(config, modules, client):
    def reported(head, base):
        return [each.partition(":")[0] for each in Commit(base, head).stops(CHECK)]

    assert reported(config, modules | client) == list(config)
    assert reported(client, config | modules) == list(client)
    assert reported({path: "\n" + text for path, text in client.items()}, config | modules | client) == []


@pytest.mark.parametrize(("config", "code"), UNREAD.values(), ids=UNREAD)
def test_a_read_that_the_browser_never_gets_claims_no_leak(config, code):
    (finding,) = found(CHECK, config, code)
    assert finding.severity == "info" and "browser" not in finding.title
    assert found(CHECK, code, config) == []


def test_the_runtime_configuration_is_sent_unread():
    config = {"next.config.js": "module.exports = { publicRuntimeConfig: { key: process.env.JWT_SECRET } };\n"}
    assert [each.title for each in stopping(CHECK, config, {})] == ["JWT_SECRET is sent to the browser"]


def test_the_correction_takes_the_secret_out_of_the_block():
    assert "STRIPE" not in corrected(CHECK, INLINED["env block"])
