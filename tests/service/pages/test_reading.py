"""What the pages show of a known history."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import accessibility_violations
from tests.support.shop_history import LEAK, QUERY


def figures(page, prefix, *names):
    return [page.locator(f"#{prefix}-{name} strong").inner_text() for name in names]


def test_the_dashboard_counts_the_known_audits(reader, shop):
    page = reader.open("audit?project=shop")
    iq = shop.call("GET", "/api/admin/audit/iq", project="shop").json()["score"]

    assert figures(page, "card", "audits", "approved", "blocking", "findings", "iq") == ["7", "3", "2", "5", str(iq)]
    assert figures(page, "trend", "time", "rounds", "correlations") == ["60 min", "1.0", "1"]
    expect(page.locator("#trend-saved")).to_contain_text("Estimate: 15 min a review")
    expect(page.locator("#modules li")).to_have_text(["orders3", "cart1", "supabase1"])
    expect(page.locator("#gate")).to_contain_text(re.compile("1 fix to.*production is stopped.*2 open reports", re.S))
    expect(page.locator(".environment .commit")).to_have_text(shop.history.approved["head"][:8])
    last, blocked = page.locator("#last-audit").inner_text(), shop.history.blocked
    assert all(
        fact in last for fact in ("Blocking", "Deploy", blocked["head"][:8], f"${blocked['usage']['cost_usd']:.4f}")
    )

    rows = page.locator("#history tbody tr")
    expect(rows).to_have_count(7)
    expect(rows.filter(has_text="Type the cart's total")).to_contain_text("Correction · i18n")
    expect(rows.filter(has_text="Show the cart's total")).to_contain_text(re.compile("Needs fix.*1W.*Passed", re.S))
    page.get_by_label("Verdict").select_option("Blocking")
    expect(rows).to_have_count(2)


def test_a_filter_that_is_chosen_before_the_script_arrives_is_applied(reader):
    page, held = reader.page, []
    page.route("**/pages.js*", lambda route: held.append(route))
    page.goto("/backoffice/audit?project=shop", wait_until="commit")
    page.get_by_label("Verdict").select_option("Blocking")
    (script,) = held
    script.continue_()
    expect(page.locator("#history tbody tr")).to_have_count(2)


def test_trends_follow_the_period_and_the_chart_tells_a_days_values(reader):
    page = reader.open("audit?project=shop")
    for days, rate, saved in ((7, "33%", "45 min"), (90, "50%", "1.5 h"), (30, "40%", "1.2 h")):
        page.get_by_role("link", name=f"{days} days", exact=True).click()
        expect(page.locator(".days > div")).to_have_count(days)
        assert figures(page, "trend", "approval", "saved") == [rate, saved]
        expect(page.locator(f"#days-{days}")).to_be_focused()

    page.locator(".days > div").last.hover()
    expect(page.locator(".tip:visible p")).to_have_text(["Blocking 2", "Approved 1"])
    expect(page.locator(".legend li")).to_have_text(["Blocking", "Needs fix", "Skipped", "Approved"])
    expect(page.locator(".ticks span")).to_have_text(["3", "2", "1", "0"])


def test_the_correlation_banner_leads_to_the_pairs(reader):
    page = reader.open("audit?project=shop")
    expect(page.locator("#correlations")).to_contain_text("1 pair of open findings")
    page.get_by_role("link", name="See the pairs").click()
    expect(page.locator(".correlation")).to_contain_text(re.compile("pasted into a query.*Scanner.*a string", re.S))


def test_a_report_is_read_copied_and_downloaded(reader, shop):
    page = reader.open("audit?project=shop")
    page.locator("#history").get_by_role("link", name="Search orders by note").click()
    expect(page.locator("#verdict")).to_have_text("Blocking")
    expect(page.locator(".severity-counts dd")).to_have_text(["1", "0", "1", "1"])
    expect(page.locator("#C-01 .faulty code")).to_have_text(QUERY)
    expect(page.locator("#C-01 .added code")).to_have_text("$1`, note")
    expect(page.get_by_text("The handler is small")).to_be_hidden()
    page.get_by_text("Positive points").click()
    expect(page.get_by_text("The handler is small")).to_be_visible()

    reader.press("Copy checklist")
    expect(page.get_by_role("status")).to_contain_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "- [ ] C-01 app/api/orders/route.ts:4" in copied

    with page.expect_download() as download:
        page.get_by_role("link", name="Download .md").click()
    assert re.fullmatch(r"[\d_-]+_BLOCKING\.md", download.value.suggested_filename)
    markdown = download.value.path().read_text()
    assert shop.history.blocked["id"] in markdown
    assert copied in markdown

    page.locator("#W-01").get_by_role("link", name="See in the code").click()
    expect(page.locator(".code > div:has(+ .note.warning) code")).to_have_text(LEAK)


def test_times_are_in_the_readers_zone(visit, shop):
    with visit(shop, timezone_id="Asia/Kolkata") as office:
        office.log_in()
        time = office.open("audit?project=shop").locator("#last-audit time")
        local = datetime.fromisoformat(time.get_attribute("datetime")).astimezone(UTC) + timedelta(hours=5.5)
        expect(time).to_contain_text(f"{local:%H:%M}")


def test_a_phone_reaches_every_page_by_its_menu_and_a_keyboard_by_its_keys(reader):
    page = reader.open("audit?project=shop")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("Audit the last change again?")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Run again")).to_be_focused()

    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.get_by_role("link", name="Security Center")).to_be_hidden()
    reader.press("Menu")
    page.get_by_role("link", name="Security Center").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Security Center")


# Each page, and what to open on it.
PAGES = {
    "audit?project=shop": None,
    "audit?project=shop&tab=intelligence": "#memory summary",
    "audit?project=shop&tab=findings": None,
    "audit?project=empty": None,
    "audit/{report}": "#open-push",
    "audit/{report}?tab=code": None,
    "audit/new?project=shop&audit={report}": None,
    "security?project=shop": ".tracked > button",
    "security?project=shop&tab=correlations": None,
    "ai-config?project=shop&tab=code_auditor": None,
    "settings?project=shop": None,
    "notifications?project=shop": None,
    "proposals?project=shop": None,
    "proposals/{proposal}": None,
    "login": None,
}


@pytest.mark.parametrize(("scheme", "language", "width"), [("light", "en", 1280), ("dark", "fr", 360)])
def test_every_page_is_accessible_and_fits_its_screen(visit, shop, scheme, language, width):
    with visit(shop, color_scheme=scheme, locale=language, viewport={"width": width, "height": 800}) as office:
        office.log_in()
        office.page.context.add_cookies([{"name": "gandalf_language", "value": language, "url": shop.url}])
        problems = []
        for address, control in PAGES.items():
            page = office.open(address.format(report=shop.history.blocked["id"], proposal=shop.history.proposal))
            assert page.locator("html").get_attribute("lang") == language
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                problems.append((address, "too wide"))
            violations = accessibility_violations(page)
            if control:
                page.locator(control).first.click()
                violations += accessibility_violations(page, "main [open]")
            problems += [(address, *each) for each in violations]
        assert not problems
