import pytest

from tests.support.changes import found
from tests.support.projects import Commit

CHECK = "dead_route"
PAGE = "export default function Page() {}\n"
APP = {
    "package.json": '{"dependencies": {"next": "15"}}\n',
    "app/page.tsx": PAGE,
    "app/(auth)/sign-in/page.tsx": PAGE,
    "app/orders/[id]/page.tsx": PAGE,
    "app/docs/[[...slug]]/page.tsx": PAGE,
    "app/_parts/page.tsx": PAGE,
    "app/api/orders/route.ts": "export function GET() {}\n",
    "pages/legal/index.tsx": PAGE,
}
IMPORTS = 'import { redirect, useRouter } from "next/navigation"; import Link from "next/link";\n'


def writing(code, extra=None):
    return Commit(APP | (extra or {}), {"app/guard.tsx": f"{IMPORTS}{code}\n"})


@pytest.mark.parametrize(
    "code",
    [
        'redirect("/nowhere");',
        'redirect(done ? "/" : "/orders");',
        "redirect(`/order/${id}`);",
        'router.push("/orders/1/edit?tab=2");',
        'NextResponse.redirect(new URL("/nowhere", request.url));',
        "NextResponse.redirect(`${origin}/nowhere`);",
        'url.pathname = "/nowhere"; NextResponse.redirect(url);',
        'const props = { redirect: { destination: "/nowhere" } };',
        'fetch("/api/order");',
    ],
)
def test_a_new_way_to_no_route_stops(code):
    assert writing(code).stops(CHECK) == ["app/guard.tsx:2"]


@pytest.mark.parametrize(
    "url",
    [
        "/",
        "/sign-in?next=/x#top",
        "/orders/7",
        "/orders/${id}",
        "/docs",
        "/docs/a/b",
        "/legal/",
        "/${to}",
        "/terms.pdf",
        "https://example.com/x",
        "//example.com/x",
    ],
)
def test_a_url_that_is_served_or_may_be_is_fine(url):
    assert not writing(f"redirect(`{url}`);").found(CHECK)


@pytest.mark.parametrize("code", ['// redirect("/nowhere");', 'readFile("/nowhere");', 'fetch(new URL("/x", API));'])
def test_a_path_that_is_no_destination_is_fine(code):
    assert not writing(code).found(CHECK)


@pytest.mark.parametrize(
    "extra",
    [
        {"next.config.js": 'module.exports = { redirects: () => [{ source: "/blog/:post", destination: "/" }] };\n'},
        {"vercel.json": '{"rewrites": [{"source": "/blog/(.*)", "destination": "https://example.com"}]}\n'},
        {"app/[locale]/blog/[post]/page.tsx": PAGE},
        {"public/blog/first.html": "<p>\n"},
    ],
)
def test_whatever_else_serves_the_url_counts(extra):
    assert not writing('redirect("/blog/first");', extra).found(CHECK)


def test_middleware_that_rewrites_may_serve_anything():
    extra = {"middleware.ts": "export default (request) => NextResponse.rewrite(tenant(request));\n"}
    assert writing('redirect("/nowhere");', extra).only_remarks(CHECK)


def test_a_link_that_is_written_ahead_of_its_page_is_only_pointed_out():
    assert writing('const link = <Link href="/pricing" />;').only_remarks(CHECK)


def test_a_link_that_is_misspelt_or_added_to_a_file_that_has_shipped_stops():
    assert writing('const link = <Link href="/legals" />;').stops(CHECK)
    assert writing('const link = <Link href="/pricing" />;', {"app/guard.tsx": IMPORTS}).stops(CHECK)


@pytest.mark.parametrize(("test", "stops"), [('!url.pathname.startsWith("/join")', True), ('path === "/join"', False)])
def test_middleware_may_serve_a_path_that_it_asks_for(test, stops):
    commit = writing('redirect("/join");', {"middleware.ts": f"if ({test}) go();\n"})
    assert commit.stops(CHECK) if stops else commit.only_remarks(CHECK)


def test_a_proxy_may_answer_where_the_browser_is_sent():
    assert writing('window.location.href = "/blog";').only_remarks(CHECK)


def test_an_api_route_redirects_within_the_app():
    assert Commit(APP, {"pages/api/done.js": 'res.redirect(302, "/thanks");\n'}).stops(CHECK)


def test_a_route_that_is_taken_away_stops_at_the_link_that_stays():
    base = APP | {"app/nav.tsx": f'{IMPORTS}const link = <Link href="/legal" />;\n'}
    assert Commit(base, {"pages/legal/index.tsx": None}).stops(CHECK) == ["app/nav.tsx:2"]


def test_a_route_that_nothing_names_may_go():
    assert not Commit(APP, {"app/api/orders/route.ts": None}).found(CHECK)


def test_a_route_may_move_between_groups():
    base = APP | {"app/nav.tsx": f'{IMPORTS}redirect("/sign-in");\n'}
    assert not Commit(base, moves={"app/(auth)/sign-in/page.tsx": "app/(public)/sign-in/page.tsx"}).found(CHECK)


def test_links_follow_a_route_that_moves():
    base = APP | {"app/nav.tsx": f'{IMPORTS}redirect("/legal#terms");\n'}
    commit = Commit(base, moves={"pages/legal/index.tsx": "app/about/law/page.tsx"})
    assert commit.corrected(CHECK) == {"app/nav.tsx": f'{IMPORTS}redirect("/about/law#terms");\n'}


@pytest.mark.parametrize("url", ["/login", "/sign-inn"])
def test_the_one_route_that_can_be_meant_is_the_correction(url):
    assert writing(f'redirect("{url}");').corrected(CHECK) == {"app/guard.tsx": f'{IMPORTS}redirect("/sign-in");\n'}


def test_a_dead_url_that_only_moves_is_not_this_changes():
    code = f'{IMPORTS}redirect("/nowhere");\n'
    assert not Commit(APP | {"app/a.ts": code}, {"app/a.ts": "export {};\n", "app/b.ts": code}).found(CHECK)


def test_each_app_of_a_monorepo_has_its_own_routes():
    base = {f"apps/{app}/{path}": text for app in ("web", "admin") for path, text in APP.items()}
    code = f'{IMPORTS}redirect("/users");\n'
    writes = {"apps/web/app/a.ts": code, "apps/admin/app/a.ts": code, "packages/ui/a.ts": code}
    assert Commit(base | {"apps/admin/app/users/page.tsx": PAGE}, writes).stops(CHECK) == ["apps/web/app/a.ts:2"]


def test_a_pages_folder_outside_next_names_no_routes():
    assert not Commit({"src/pages/Home.tsx": PAGE}, {"src/a.ts": 'router.push("/nowhere");\n'}).found(CHECK)


def test_a_bare_diff_does_not_say_which_routes_exist():
    assert not found(CHECK, {"app/a/page.tsx": f'{IMPORTS}redirect("/nowhere");\n'}, bare=True)
