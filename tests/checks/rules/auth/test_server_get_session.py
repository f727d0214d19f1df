from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet, stopping

TRUSTED = {
    "route handler": snippet(
        "app/api/me/route.ts",
        """
        export async function GET() {
          »const { data: { session } } = await supabase.auth.getSession();
          if (!session) return new Response(null, { status: 401 });
          return Response.json(await load(session.user.id));
        }
        """,
    ),
    "server component": snippet(
        "src/app/(shop)/orders/page.tsx",
        """
        export default async function Page() {
          »const { data } = await createClient().auth.getSession();
          return <Orders owner={data.session?.user.id} />;
        }
        """,
    ),
    "async component outside app": snippet(
        "components/navbar.tsx",
        """
        export async function Navbar() {
          »const session = (await supabase.auth.getSession()).data.session;
          return <nav>{session ? <Account /> : <SignIn />}</nav>;
        }
        """,
    ),
    "server action": snippet(
        "lib/orders.ts",
        """
        "use server";
        export async function cancel(id) {
          »const { data } = await supabase.auth.getSession();
          await remove(id, data.session.user.id);
        }
        """,
    ),
    "getServerSideProps": snippet(
        "pages/account.jsx",
        """
        export const getServerSideProps = async (context) => {
          »const { data } = await connect(context).auth.getSession();
          return { props: { user: data.session.user } };
        };
        export default function Account({ user }) {
          const [name] = useState(user.name);
          return <p>{name}</p>;
        }
        """,
    ),
    "library on a server client": snippet(
        "lib/current.ts",
        """
        import { createClient } from "@/utils/supabase/server";
        export const current = cache(async () => {
          »const { data } = await createClient().auth.getSession();
          return data.session?.user;
        });
        """,
    ),
    "library whose client reads cookies": snippet(
        "lib/current.ts",
        """
        import { connect } from "./db";
        export async function current() {
          const supabase = await connect();
          »const { data } = await supabase.auth.getSession();
          return data.session?.user;
        }
        """,
        {"lib/db.ts": 'import { cookies } from "next/headers";\nexport const connect = () => make(cookies());\n'},
    ),
    "auth taken out of the client": snippet(
        "app/actions.ts",
        """
        import { createClient } from "@/lib/supabase/server";
        export async function whoami() {
          const { auth } = createClient();
          »return (await auth.getSession()).data.session.user;
        }
        """,
    ),
    "middleware": snippet(
        "src/middleware.ts",
        """
        export async function middleware(request) {
        -  const { data } = await supabase.auth.getUser();
        -  if (!data.user) return toLogin(request);
        +  »const { data } = await supabase.auth.getSession();
        +  if (!data.session) return toLogin(request);
        }
        """,
    ),
    "token forwarded but user trusted too": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          »const { data: { session } } = await supabase.auth.getSession();
          return fetchFor(session.user.id, session.access_token);
        }
        """,
    ),
    "token forwarded and user destructured": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          »const { data: { session } } = await supabase.auth.getSession();
          const { user } = session;
          return fetchFor(user.id, session.access_token);
        }
        """,
    ),
    "an unrelated verify": snippet(
        "app/api/x/route.ts",
        """
        export async function POST(request) {
          await captcha.verify(request);
          »const { data } = await supabase.auth.getSession();
          return save(data.session.user.id);
        }
        """,
    ),
    "beside an action that signs in": snippet(
        "app/login/page.tsx",
        """
        export default async function Login() {
          »const { data } = await supabase.auth.getSession();
          if (data.session) redirect("/");
          const signIn = async (form) => { "use server"; await supabase.auth.signInWithPassword(form); };
        }
        """,
    ),
    "library that redirects": snippet(
        "lib/auth.ts",
        """
        import { redirect } from "next/navigation";
        export async function requireUser(supabase) {
          »if (!(await supabase.auth.getSession()).data.session) redirect("/login");
        }
        """,
    ),
    "SvelteKit": snippet(
        "src/hooks.server.ts",
        """
        export const handle = async ({ event }) => {
          »event.locals.user = (await event.locals.supabase.auth.getSession()).data.session?.user;
        };
        """,
    ),
    "Remix loader": snippet(
        "app/routes/account.tsx",
        """
        export async function loader({ request }) {
          »const { data } = await client(request).auth.getSession();
          return { id: data.session.user.id };
        }
        """,
    ),
    "Python": snippet(
        "app/deps.py",
        """
        def current_user(supabase):
            »return supabase.auth.get_session().user
        """,
    ),
}
FINE = {
    "use client above the hunk": snippet(
        "app/account/page.tsx",
        """
        "use client";
        import a from "a";
        import b from "b";
        import c from "c";
        import d from "d";
        export default function Page() {
          async function load() {
        +    const { data } = await supabase.auth.getSession();
        +    show(data.session.user);
          }
        }
        """,
    ),
    "hook": snippet(
        "hooks/use-user.ts",
        """
        export function useUser() {
          useEffect(() => { supabase.auth.getSession().then(({ data }) => keep(data.session)); }, []);
        }
        """,
    ),
    "shared library": snippet(
        "lib/session.ts", "export const session = async () => (await supabase.auth.getSession()).data.session;"
    ),
    "comment": snippet("middleware.ts", "// const { data } = await supabase.auth.getSession();"),
    "only refreshes the cookie": snippet(
        "middleware.ts", "export async function middleware() { await supabase.auth.getSession(); }"
    ),
    "verified as well": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          const { data: { session } } = await supabase.auth.getSession();
          const { data: { user } } = await supabase.auth.getUser();
          return answer(user, session);
        }
        """,
    ),
    "only forwards the token": snippet(
        "app/api/x/route.ts",
        """
        export async function GET() {
          const { data: { session } } = await supabase.auth.getSession();
          return fetch(url, { headers: { authorization: `Bearer ${session?.access_token}` } });
        }
        """,
    ),
    "forwards the token in one expression": snippet(
        "app/api/x/route.ts",
        "export const GET = async () => call((await supabase.auth.getSession()).data.session?.access_token);",
    ),
    "just signed in": snippet(
        "app/auth/callback/route.ts",
        """
        export async function GET(request) {
          await supabase.auth.exchangeCodeForSession(codeOf(request));
          const { data: { session } } = await supabase.auth.getSession();
          return welcome(session.user);
        }
        """,
    ),
    "NextAuth": snippet("pages/api/me.ts", "export default async (req, res) => res.json(await getSession({ req }));"),
    "Better Auth": snippet(
        "app/api/me/route.ts",
        "export const GET = async ({ headers }) => Response.json(await auth.api.getSession({ headers }));",
    ),
    "another library that takes the request": snippet(
        "server/me.ts", "export const me = async (context, request) => (await context.auth.getSession(request)).user;"
    ),
    "test": snippet("app/api/me/route.test.ts", "const { data } = await supabase.auth.getSession();"),
}


@each(TRUSTED)
def test_a_session_trusted_on_the_server_stops(code):
    assert_stops("server_get_session", code)


@each(FINE)
def test_a_session_that_decides_nothing_on_the_server_passes(code):
    assert_passes("server_get_session", code)


def test_the_correction_asks_for_the_user():
    text = corrected("server_get_session", TRUSTED["route handler"])
    assert "const { data: { user } } = await supabase.auth.getUser();" in text
    assert "if (!user)" in text
    assert "load(user.id)" in text


def test_the_correction_follows_a_session_that_is_read_from_data():
    text = corrected("server_get_session", TRUSTED["server component"])
    assert "auth.getUser()" in text
    assert "owner={data.user?.id}" in text


def test_a_route_is_known_from_a_bare_diff():
    code = TRUSTED["middleware"]
    assert len(stopping("server_get_session", code.head, code.base, bare=True)) == 1
