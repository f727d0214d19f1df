import pytest

from tests.support.changes import found
from tests.support.snippets import assert_passes, assert_stops, each, snippet

KEY = "const key = process.env.SUPABASE_SERVICE_ROLE_KEY;\n"
ADMIN = {"lib/admin.ts": "export const admin = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY!);\n"}

IN_BROWSER = {
    "read in a client component": snippet(
        "components/admin.tsx",
        """
        "use client";
        »const db = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY!);
        """,
    ),
    "component without a directive": snippet(
        "src/Users.jsx",
        """
        export function Users() {
          useEffect(() => {
            »list(process.env.SUPABASE_SERVICE_KEY);
          }, []);
        }
        """,
    ),
    "module of a component": snippet(
        "src/Users.jsx",
        """
        »const db = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
        export function Users() {
          useEffect(() => { db.from("users").select().then(show); }, []);
        }
        """,
    ),
    "imported client": snippet(
        "components/users.tsx",
        """
        "use client";
        import { admin } from "../lib/admin";
        »export const remove = (id) => admin.auth.admin.deleteUser(id);
        """,
        ADMIN,
    ),
    "imported factory": snippet(
        "components/users.tsx",
        """
        "use client";
        import connect from "../lib/admin";
        »export const list = () => connect().from("users").select();
        """,
        {"lib/admin.ts": KEY + "export default () => createClient(url, key);\n"},
    ),
    "browser client": snippet(
        "utils/supabase/client.ts",
        """
        -export const connect = () => createBrowserClient(url, process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY);
        +»export const connect = () => createBrowserClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
        """,
    ),
    "library that client code imports": snippet(
        "lib/db.ts",
        """
        -export const db = createClient(url, process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY);
        +»export const db = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
        """,
        {"components/list.tsx": '"use client";\nimport { db } from "../lib/db";\ndb.from("a");\n'},
    ),
    "file becomes a client component": snippet(
        "app/admin/page.tsx",
        """
        +"use client";
        »const db = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
        """,
    ),
}
ON_SERVER = {
    "route handler": snippet(
        "app/api/users/route.ts",
        """
        export const GET = () => createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY).from("users").select();
        """,
    ),
    "server action": snippet(
        "components/users.tsx",
        """
        "use client";
        import { wipe } from "../lib/admin";
        export const Wipe = () => <button onClick={() => wipe()} />;
        """,
        {"lib/admin.ts": f'"use server";\n{KEY}export const wipe = () => createClient(url, key);\n'},
    ),
    "another export of the same library": snippet(
        "components/list.tsx",
        """
        "use client";
        import { db } from "../lib/db";
        db.from("a");
        """,
        {"lib/db.ts": ADMIN["lib/admin.ts"] + "export const db = createClient(url, anon);\n"},
    ),
    "only its type": snippet(
        "components/users.tsx",
        """
        "use client";
        import type { admin } from "../lib/admin";
        type Admin = typeof admin;
        """,
        ADMIN,
    ),
    "getServerSideProps beside a component": snippet(
        "pages/users.tsx",
        """
        const db = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);
        export const getServerSideProps = async () => ({ props: await db.from("users").select() });
        export default function Users(props) {
          const [users] = useState(props.data);
        }
        """,
    ),
    "named in help text": snippet(
        "components/help.tsx",
        """
        "use client";
        export const Help = () => <code>process.env.SUPABASE_SERVICE_ROLE_KEY</code>;
        """,
    ),
}


@each(IN_BROWSER)
def test_a_service_key_in_client_code_stops(code):
    assert_stops("service_key_in_browser", code)


@each(ON_SERVER)
def test_a_service_key_on_the_server_passes(code):
    assert_passes("service_key_in_browser", code)


@pytest.mark.parametrize(
    "barrel",
    [
        'export * from "./admin";',
        'export { admin } from "./admin";',
        'import { admin } from "./admin";\nexports.admin = admin;',
    ],
)
def test_a_client_is_followed_through_a_module_that_passes_it_on(barrel):
    base = {
        "lib/admin.js": "export const admin = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY);\n",
        "lib/index.js": barrel + "\n",
    }
    page = '"use client";\nimport { admin } from "./lib";\nadmin.from("orders").delete();\n'
    assert [each.line for each in found("service_key_in_browser", {"page.js": page}, base)] == [3]


@pytest.mark.parametrize("name", ["functionsClient", "asyncClient", "classes"])
def test_a_default_export_whose_name_begins_like_a_keyword_is_followed(name):
    base = ADMIN | {"lib/index.ts": f'import {{ admin as {name} }} from "./admin";\nexport default {name};\n'}
    page = '"use client";\nimport admin from "./lib";\nadmin.from("orders").delete();\n'
    assert [each.line for each in found("service_key_in_browser", {"page.tsx": page}, base)] == [3]
