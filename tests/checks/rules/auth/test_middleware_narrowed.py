from tests.support.projects import Commit
from tests.support.snippets import assert_passes, assert_stops, assert_suspects, snippet

PAGE = "export default async function Page() { return <List rows={await load()} />; }\n"
GUARDED = "export default async function Page() { await requireUser(); return <List />; }\n"


def opening(name, files):
    text = f"""
        -const OPEN = ["/login"];
        +»const OPEN = ["/login", "/{name}"];
        export function middleware(request) {{
          if (OPEN.some((path) => request.nextUrl.pathname.startsWith(path))) return NextResponse.next();
          if (!token) return NextResponse.redirect(new URL("/login", request.url));
        }}
        """
    return snippet("middleware.ts", text, files)


def test_a_private_page_that_joins_the_public_ones_stops():
    assert_stops("middleware_narrowed", opening("dashboard", {"app/dashboard/page.tsx": PAGE}))


def test_a_matcher_that_leaves_out_the_api_stops():
    text = """
        export { default } from "next-auth/middleware";
        -export const config = { matcher: ["/((?!_next).*)"] };
        +»export const config = { matcher: ["/((?!api|_next).*)"] };
        """
    files = {"app/api/notes/route.ts": "export async function DELETE() { await wipe(); }\n"}
    assert_stops("middleware_narrowed", snippet("middleware.ts", text, files))


def test_a_page_whose_layout_has_a_guard_passes():
    files = {"app/dashboard/page.tsx": PAGE, "app/dashboard/layout.tsx": GUARDED}
    assert_passes("middleware_narrowed", opening("dashboard", files))


def test_any_other_page_is_only_suspected():
    assert_suspects("middleware_narrowed", opening("pricing", {"app/pricing/page.tsx": PAGE}))


CLERK = "export default clerkMiddleware(async (auth) => { await auth.protect(); });\n"
APP = {"middleware.ts": CLERK, "app/(staff)/admin/[id]/page.tsx": PAGE}


def test_deleted_middleware_stops_and_names_the_route_as_it_is_written():
    [finding] = Commit(APP, {"middleware.ts": None}).found("middleware_narrowed")
    assert (finding.severity, finding.title) == ("error", "The middleware no longer guards /admin/[id]")
    assert finding.explanation.startswith("The change removes this.")


def test_middleware_that_is_renamed_stops_only_where_it_no_longer_runs():
    assert Commit(APP, moves={"middleware.ts": "middleware.off.ts"}).stops("middleware_narrowed")
    assert not Commit(APP, moves={"middleware.ts": "proxy.ts"}).found("middleware_narrowed")
