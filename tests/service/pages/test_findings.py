"""A finding's code, what has become of it, and reopening it."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from gandalf.change.unified_diff.reader import read_diff
from gandalf.report.finding import Finding
from gandalf.service.pages.code_listing import ExcerptSource, show_file
from tests.support.access import Tab, issue
from tests.support.changes import make_bundle, make_diff
from tests.support.model import finding, findings
from tests.support.shop_history import BOUND, LEAK, OPEN_TABLE, ORDERS, QUERY, ROUTE, change, faulty_search
from tests.support.stack import running_stack

ROWS = [f"export const rate{number} = {number}\n" for number in range(1, 2601)]
SEARCH = change({ROUTE: ORDERS}, "Search orders by note")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Each test has a project of its own on it."""
    with running_stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


def located(line, evidence, **fields):
    told = finding("rates.ts", evidence, line=line, end_line=line, source="model", id=f"C-{line}")
    return Finding.model_validate(told | fields)


def test_see_in_the_code_shows_it_far_down_and_in_an_unchanged_file(office, stack, model):
    stack.use_model(model)
    caller = "from shop.orders import total\n" + "\n" * 9 + "def due(cart):\n    return total(cart)\n"
    base = {"shop/orders.py": "def total(order):\n    return order.net\n", "shop/cart.py": caller}
    for head, path, line, code in (
        ({"lib/rates.ts": "".join(ROWS)}, "lib/rates.ts", 2500, ROWS[2499].strip()),
        ({"shop/orders.py": "def total(order):\n    return -order.net\n"}, "shop/cart.py", 12, "return total(cart)"),
    ):
        model.script(findings(finding(path, code, line=line)))
        report = stack.audit(make_bundle(head, base, project="code"))
        page = office.open(f"audit/{report['id']}")
        page.locator("#C-01").get_by_role("link", name="See in the code").click()
        expect(page.locator(".diff h2")).to_have_text(path)
        row = page.locator("#C-01").locator("xpath=preceding-sibling::div[1]")
        expect(row).to_contain_text(re.compile(rf"{line}\W*{re.escape(code)}"))
        expect(row).to_be_in_viewport()
        expect(page.locator(".note:target")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("shown", "has_file", "expired", "whence"),
    [
        (located(40, ROWS[39]), True, False, ExcerptSource.FILE),
        (located(40, ROWS[39], carried_from="earlier"), True, False, ExcerptSource.FILE),
        (located(40, ROWS[39]), False, False, ExcerptSource.NOT_SENT),
        (located(1, ROWS[39], carried_from="earlier"), True, False, ExcerptSource.EARLIER),
        (located(0, ROWS[39]), True, False, ExcerptSource.NO_LINE),
        (located(40, ROWS[39]), False, True, ExcerptSource.EXPIRED),
    ],
)
def test_a_finding_outside_the_hunks_stands_under_its_own_code(shown, has_file, expired, whence):
    text = "".join(ROWS[:60])
    (diff,) = read_diff(make_diff({"rates.ts": text}, {"rates.ts": text.replace("rate1 ", "first ")}))
    listing = show_file("rates.ts", None if expired else diff, text if has_file else None, [shown], expired)
    (excerpt,) = listing.excerpts
    assert (listing.findings, excerpt.source, excerpt.above[-1].code.striptags()) == ({}, whence, ROWS[39].strip())


def test_a_report_says_what_became_of_each_finding_and_its_checklist_drops_it(office, stack, model):
    stack.use_model(model)
    model.script(faulty_search())
    report = stack.audit(SEARCH)
    page = office.open(f"audit/{report['id']}")
    office.press("Dismiss", page.locator("#W-01"))
    office.confirm("Dismiss", reason="It is the caller's own.\n<b>Asked</b> Lin.")
    expect(page.locator("#W-01 .decision")).to_contain_text(re.compile(r"False positive\s+Ada \(admin\)"))
    assert page.locator("#W-01 .decision").inner_text().endswith("It is the caller's own.\n<b>Asked</b> Lin.")
    expect(page.locator("#checklist-text")).to_contain_text(QUERY)
    expect(page.locator("#checklist-text")).not_to_contain_text(LEAK)
    checklist = page.request.get(f"{page.url.partition('#')[0]}/markdown").text().partition("## Checklist")[2]
    assert QUERY in checklist and LEAK not in checklist

    mended = change({ROUTE: BOUND}, "Bind the note")
    assert stack.audit(mended.model_copy(update={"commits": [mended.head, SEARCH.head]}))["passed"]
    page.reload()
    expect(page.locator("#C-01 summary .state")).to_have_text("Fixed")
    assert QUERY not in "".join(page.locator("#checklist-text").all_text_contents())


def test_reopening_says_what_it_stops_and_where_the_code_is_live(office, stack):
    def dismiss_and_reopen():
        dismissal = {"project": "live", "fingerprint": mark, "status": "accepted_risk", "reason": "For now"}
        assert stack.call("PATCH", "/api/admin/audit/findings", dismissal).status == 200
        page = office.open("security?project=live&status=accepted_risk&file=COUPONS.sql:1")
        office.press("Accepted risk")
        page.get_by_role("radio", name="Open It needs").check()
        office.confirm("Save")
        return page

    coupons = change(OPEN_TABLE, "Add coupons", project="live", checks_only=True)
    mark = stack.audit(coupons)["findings"][0]["fingerprint"]
    page = dismiss_and_reopen()
    expect(page.get_by_role("status")).to_have_text("Reopened. It stops any deploy that would ship its code.")
    expect(page.locator("#reopened")).to_have_count(0)

    for environment in ("production", "staging"):
        shipped = {"id": str(uuid.uuid4()), "commit": coupons.head, "kind": "override", "reason": "Checkout is down"}
        assert stack.call("POST", f"/api/deploys/live/{environment}", shipped).status in (200, 201)
    dismiss_and_reopen()
    expect(page.get_by_role("status")).to_contain_text("already live, and it stops nothing")
    expect(page.locator("#reopened")).to_contain_text("live in production, staging. It stops nothing there")
    expect(office.open("security").locator(".tag.live")).to_have_text("Live in production, staging")


def test_a_member_reads_the_settings_and_dismisses_unless_admins_alone_decide(stack):
    report = stack.audit(change(OPEN_TABLE, "Add coupons", project="team", checks_only=True))
    token = issue(stack)["token"]
    tab, pages = Tab(stack, token), (f"audit/{report['id']}", "security?project=team")
    dismissal = {
        "fingerprint": report["findings"][0]["fingerprint"],
        "status": "false_positive",
        "reason": "Not served",
    }

    def holding(text, *addresses):
        return [text in tab.get(each).data.decode() for each in addresses]

    def dismiss():
        by_api = stack.call("PATCH", "/api/admin/audit/findings", dismissal | {"project": "team"}, token=token)
        return by_api.status, tab.post("security/status?project=team", **dismissal).status

    def admins_only(value):
        stack.call(
            "PATCH", "/api/admin/audit/settings", {"project": "team", "settings": {"admin_resolves_only": value}}
        )

    assert holding("Only an admin can", "ai-config?project=team", "settings?project=team") == [True, True]
    assert holding('id="open-push"', pages[0]) + holding('name="pin"', "ai-config?project=team") == [False, False]
    admins_only(True)
    assert (holding("security/status", *pages), dismiss()) == ([False, False], (403, 403))
    admins_only(None)
    assert (holding("security/status", *pages), dismiss()) == ([True, True], (200, 303))
