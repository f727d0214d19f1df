"""What an admin does to reports, findings and proposals."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model import finding, findings
from tests.support.shop_history import OPEN_TABLE, ORDERS, ROUTE, change, faulty_search, harmless, propose, scan

SEARCH = change({ROUTE: ORDERS}, "Search orders by note")


@pytest.fixture
def blocked(stack, model):
    stack.use_model(model)
    model.script(faulty_search())
    return stack.audit(SEARCH)


def tracked(stack):
    listed = stack.call("GET", "/api/admin/audit/findings", project="shop").json()["findings"]
    return {each["category"]: each["status"] for each in listed}


def test_chosen_findings_are_pushed_and_a_dismissed_one_stops_counting(office, stack, blocked):
    page = office.open(f"audit/{blocked['id']}")
    office.press("Push findings")
    expect(page.get_by_role("checkbox", name="C-01")).to_be_disabled()
    expect(page.get_by_role("checkbox", name="I-01")).to_have_count(0)
    page.get_by_role("checkbox", name="W-01").check()
    office.confirm("Push")
    expect(page.get_by_role("status")).to_contain_text("Pushed")
    assert tracked(stack) == {"Injection": "open", "DataExposure": "open"}

    office.press("Dismiss", page.locator("#C-01"))
    page.get_by_role("radio", name="Accepted risk").check()
    office.confirm("Dismiss", reason="Only admins can search")
    expect(page.locator("#C-01 summary")).to_contain_text("Accepted risk")

    office.open("audit")
    office.press("Run again")
    office.confirm("Run again")
    expect(page.locator("#verdict")).to_have_text("Needs fix")
    expect(page.locator("#dismissed")).to_contain_text("Only admins can search")


def test_a_report_is_closed_with_no_pass(office, stack, blocked):
    page = office.open(f"audit/{blocked['id']}")
    office.press("Close with no pass")
    office.confirm("Close with no pass", reason="The branch was dropped")
    expect(page.locator("#ending")).to_contain_text(re.compile("Corrections applied.*The branch was dropped.*no pass"))
    assert not stack.audit(SEARCH)["passed"]


def test_the_security_center_filters_and_changes_a_status_in_place(office, stack, blocked):
    stack.audit(change(OPEN_TABLE, "Add coupons"))
    stack.call("POST", "/api/admin/audit/scans", scan(), project="shop")
    page = office.open("security")
    expect(page.locator(".tracked")).to_have_count(2)
    page.get_by_label("Category").select_option("RLS")
    expect(page.locator(".tracked")).to_have_count(1)
    page.evaluate("window.stayed = true")
    page.locator(".tracked summary").click()

    office.press("Open")
    page.get_by_role("radio", name="False positive").check()
    office.confirm("Save")
    expect(page.get_by_role("alert")).to_have_text("Give a reason for dismissing it.")
    office.expect_refusal(400)
    office.confirm("Save", reason="The table is not served")

    expect(page.get_by_role("button", name="False positive")).to_be_focused()
    expect(page.locator(".decision:visible")).to_contain_text(re.compile(r"Ada \(admin\).*The table is not served"))
    assert page.evaluate("window.stayed")
    assert tracked(stack)["RLS"] == "false_positive"

    page.get_by_role("link", name="Scans").click()
    expect(page.locator(".tracked summary")).to_contain_text(re.compile("built from a string.*Correlated", re.S))


def test_resolving_needs_a_confirmation_and_lets_the_change_through(office, stack):
    coupons = change(OPEN_TABLE, "Add coupons")
    report = stack.audit(coupons)
    page = office.open("audit")
    expect(page.locator("#last-audit")).to_contain_text("checks only")

    office.press("Resolve")
    office.confirm("Cancel")
    office.press("Resolve")
    office.confirm("Resolve and let it through", reason="")
    expect(page.get_by_role("dialog")).to_be_visible()
    assert not stack.audit(coupons, trial="true")["passed"]

    office.confirm("Resolve and let it through", reason="Coupons are public")
    expect(page.locator("#history tbody")).to_contain_text("Let through by Ada (admin)")
    expect(page.locator("#gate")).to_contain_text("Nothing holds back a deploy to production")
    assert stack.audit(coupons)["passed"]
    closure = office.open(f"audit/{report['id']}").locator("#ending")
    expect(closure).to_contain_text(re.compile(r"Ada \(admin\).*Coupons are public"))

    page.get_by_role("link", name="Notifications 2").click()
    expect(page.locator(".notice h2")).to_contain_text(["resolved by hand", "was stopped"])
    page.get_by_role("button", name="Mark as read").first.click()
    expect(page.get_by_role("link", name="Notifications 1")).to_be_visible()
    office.press("Mark all as read")
    expect(page.get_by_role("link", name="Notifications", exact=True)).to_be_visible()


def test_the_dashboard_refreshes_after_five_minutes_but_not_under_a_dialog(office, stack):
    stack.audit(change(OPEN_TABLE, "Add coupons"))
    office.page.clock.install()
    page = office.open("audit")
    office.press("Resolve")
    page.get_by_role("dialog").get_by_label("Reason").fill("Half a sente")
    page.clock.fast_forward("05:01")
    stack.audit(harmless("reduced"))
    expect(page.get_by_role("dialog").get_by_label("Reason")).to_have_value("Half a sente")

    office.confirm("Cancel")
    expect(page.locator("#card-audits strong")).to_have_text("1")
    page.clock.fast_forward("05:01")
    expect(page.locator("#card-audits strong")).to_have_text("2")
    expect(page.locator("#gate")).to_contain_text("The last change for production passed, but an earlier stop is open")


def test_only_a_green_patch_can_be_approved(office, stack):
    green = propose(stack)
    red = propose(stack, title="A failed attempt", tests={"passed": False, "output": "1 failed"})
    page = office.open("proposals")
    page.get_by_role("link", name="Bind the note").click()
    expect(page.locator(".diff .added")).to_contain_text("note = $1")
    office.press("Approve")
    office.confirm("Approve")
    expect(page.locator("#standing")).to_have_text("Approved, not applied yet")

    office.open(f"proposals/{red}")
    expect(page.get_by_text("1 failed")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    office.press("Reject")
    office.confirm("Reject", reason="It breaks the search")
    expect(page.locator("#standing")).to_have_text("Rejected")
    decided = [stack.call("GET", f"/api/admin/audit/proposals/{each}").json() for each in (green, red)]
    assert [(each["status"], each["decided_by"]) for each in decided] == [
        ("approved", "Ada (admin)"),
        ("rejected", "Ada (admin)"),
    ]


def test_a_modules_memory_is_read_and_cleared(office, stack, model):
    stack.use_model(model)
    model.script(findings(positives=["Rates are named constants."]))
    stack.audit(harmless("reduced"))
    page = office.open("audit?tab=intelligence")
    expect(page.locator("#axis-coverage .points")).to_have_text("40 / 40")
    page.locator("#memory summary").click()
    expect(page.get_by_text("Rates are named constants.")).to_be_visible()
    office.press("Clear")
    office.confirm("Clear")
    expect(page.locator("#axis-coverage .points")).to_have_text("0 / 40")


SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
LINKS = "[go](javascript:alert(3)) ![seen](http://127.0.0.1:1/pixel.png) <javascript:alert(4)>"


def test_markup_in_a_report_stays_text_on_every_page(office, stack, model):
    path, line, text = 'src/"><img src=x onerror=alert(5)>/a.ts', f"const a = '{SCRIPT} {LINKS}'", f"{SCRIPT} {LINKS}"
    hostile = finding(path, line, title=text, explanation=f'```"><b>\n{text}\n```\n{text}', fix=text, impacted=[path])
    stack.use_model(model)
    model.script(findings(hostile, positives=[text], cascade=[{"subject": text, "scenario": text}]))
    report = stack.audit(change({path: f"{line}\n"}, text))
    stack.call("POST", "/api/admin/audit/scans", scan(path, 1, text), project="shop")
    proposal = propose(stack, title=text, summary=text, flags=[text], tests={"passed": False, "output": text})

    page = office.open(f"audit/{report['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text(text)
    expect(page.locator("#C-01 h3")).to_have_text(text)
    expect(page.locator("#C-01 summary .path")).to_have_text(f"{path}:1")
    expect(page.locator("#C-01 .faulty code")).to_have_text(line)

    addresses = ["audit", f"audit/{report['id']}", f"audit/{report['id']}?tab=code", f"audit/new?audit={report['id']}"]
    addresses += ["security", "security?tab=scans", "security?tab=correlations", "notifications"]
    for address in (*addresses, "proposals", f"proposals/{proposal}"):
        main = office.open(address).locator("main")
        expect(main).to_contain_text(text)
        expect(main.locator("script, img, [onerror], a:not([href^='/backoffice/'], [href^='#'])")).to_have_count(0)


def test_whoever_resolves_second_is_told_who_did_and_keeps_what_they_typed(office, stack):
    report = stack.audit(change(OPEN_TABLE, "Add coupons"))
    page = office.open(f"audit/{report['id']}")
    office.press("Resolve")
    stack.call(
        "PATCH", "/api/admin/audit/reports", {"report_id": report["id"], "by": "Bo", "reason": "They are public"}
    )
    office.confirm("Resolve and let it through", reason="It holds no data")
    expect(page.get_by_role("alert").filter(has_text="Already resolved by Bo")).to_contain_text("They are public")
    expect(page.get_by_role("dialog").get_by_label("Reason")).to_have_value("It holds no data")
    office.expect_refusal(409)
