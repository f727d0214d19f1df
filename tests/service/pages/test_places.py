"""A finding with several places is one entry of each page, and one decision."""

from playwright.sync_api import expect

from tests.support.changes import make_bundle, stripe_key

MONEY = {"lib/money.ts": "export function total(a: number) {\n  return a;\n}\n"}
WITH_TAX = {"lib/money.ts": "export function total(a: number, tax: number) {\n  return a + tax;\n}\n"}
CALLERS = {f"lib/{name}.ts": 'import { total } from "./money";\ntotal(1);\ntotal(2);\n' for name in ("cart", "order")}


def test_its_places_lead_to_their_code_and_one_dismissal_covers_them(office, stack):
    bundle = make_bundle(WITH_TAX, MONEY | CALLERS, checks_only=True, project="shop")
    report = stack.audit(bundle)
    page = office.open(f"audit/{report['id']}")
    expect(page.locator("details.finding")).to_have_count(1)
    expect(page.locator("#E-01 .places > li")).to_have_count(4)

    page.get_by_role("link", name="lib/order.ts:3").click()
    expect(page.locator(".diff h2")).to_have_text("lib/order.ts")
    expect(page.locator(".note:target")).to_contain_text("The call at lib/order.ts:3 lacks")

    page = office.open(f"audit/{report['id']}")
    office.press("Dismiss")
    expect(page.get_by_role("dialog")).to_contain_text("This covers its 5 places.")
    office.confirm("Dismiss", "The tax has a default at run time")
    expect(page.locator("#E-01.settled")).to_be_visible()
    assert stack.audit(bundle)["passed"]

    page = office.open("security?project=shop&file=order.ts")
    expect(page.locator(".tracked")).to_have_count(1)
    expect(page.locator(".tracked summary")).to_contain_text("lib/money.ts:1 and 4 more")


def test_a_status_in_the_security_center_covers_only_the_places_that_its_row_had(office, stack):
    def copies(names):
        files = {f"lib/{name}.ts": f'pay("{stripe_key(1)}");\n' for name in names}
        return stack.audit(make_bundle(files, checks_only=True, project="shop"))

    copies("a")
    page = office.open("security?project=shop")
    copies("ab")
    page.locator(".tracked > button").click()
    page.get_by_role("dialog").locator("input[value=false_positive]").check(force=True)
    office.confirm("Save", "It is a test key")
    expect(page.locator(".tracked.settled")).to_have_count(1)
    assert [each["file"] for each in copies("ab")["findings"]] == ["lib/b.ts"]
