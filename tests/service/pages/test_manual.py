"""The manual audit."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.changes import make_bundle, make_diff, stripe_key
from tests.support.faults import until
from tests.support.model import broken, finding, findings
from tests.support.shop import REVIEWS, open_table
from tests.support.shop_history import OPEN_TABLE, SILENCED

NOTE_TOASTS = """() => {
  const toast = document.getElementById("toast");
  window.toasts = [];
  new MutationObserver(() => toasts.push(toast.textContent)).observe(toast, { childList: true });
}"""


@pytest.fixture
def office(visit, shared_stack, model):
    shared_stack.use_model(model)
    with visit(shared_stack) as office:
        office.log_in()
        yield office


def paste(office, title, text):
    office.page.get_by_label("Title").fill(title)
    office.page.get_by_label("File or code").check()
    office.page.get_by_label("Text to audit").fill(text)
    office.press("Run the audit")


def test_a_report_grows_beside_the_form(office, model):
    released = threading.Event()
    ((path, code),) = SILENCED.items()
    reviewed = findings(finding(path, "window.cart.sum", title="The total comes from the browser"))
    model.script(lambda _: released.wait(60) and reviewed)

    page = office.open("audit/new?project=shop")
    page.get_by_label("Title").fill("The cart's total")
    page.get_by_label("File or code").check()
    page.get_by_label("Path").fill(path)
    page.get_by_label("Text to audit").fill(code)
    page.get_by_label("Context").fill("Prices are in cents.")
    office.press("Run the audit")
    page.evaluate(NOTE_TOASTS)
    try:
        expect(page.locator("#live .finding")).to_contain_text("@ts-nocheck")
        expect(page.locator("#progress")).to_be_visible()
    finally:
        released.set()

    expect(page.locator("#live #verdict")).to_have_text("Blocking")
    expect(page.locator("#live .finding")).to_contain_text(["The total comes from the browser", "@ts-nocheck"])
    expect(page.get_by_label("Text to audit")).to_have_value(code)
    assert "Prices are in cents." in model.requests[0].system + model.requests[0].opening
    assert page.evaluate("toasts") == []
    page.get_by_role("link", name="Open the report").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("The cart's total")
    expect(page.locator("#outcome")).to_contain_text("No deploy was waiting")


def test_text_that_is_no_diff_is_refused_and_a_utf16_diff_is_read(office):
    page = office.open("audit/new?project=shop")
    page.get_by_label("Title").fill("Coupons")
    page.get_by_label("Text to audit").fill("Please look at my coupons.")
    office.press("Run the audit")
    expect(page.get_by_role("alert")).to_contain_text("diff")
    expect(page.get_by_label("Text to audit")).to_have_value("Please look at my coupons.")
    office.expect_refusal(400)

    picker = page.get_by_label("Open a file")
    picker.set_input_files({"name": "huge.diff", "mimeType": "text/plain", "buffer": b"+" * 4_000_001})
    expect(page.get_by_role("alert")).to_contain_text("too large")

    saved = make_diff(OPEN_TABLE).replace("\n", "\r\n").encode("utf-16")
    picker.set_input_files({"name": "coupons.diff", "mimeType": "text/plain", "buffer": saved})
    expect(page.get_by_label("Text to audit")).to_have_value(make_diff(OPEN_TABLE))
    office.press("Run the audit")
    expect(page.locator("#live .finding")).to_contain_text("coupons has no row level security")


def test_the_pane_says_what_it_audited_and_what_was_left_out(office):
    page = office.open("audit/new?project=pasting")
    paste(office, "Reviews", open_table())
    expect(page.locator("#live #verdict")).to_have_text("Approved")
    expect(page.locator("#audited")).to_have_text("Reviews")
    expect(page.locator("#live").get_by_text("With no path, the checks of SQL")).to_be_visible()

    def open_file(name, text):
        page.get_by_label("Open a file").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})
        expect(page.get_by_label("Text to audit")).to_have_value(text)

    open_file("first.sql", "select 1;")
    open_file("second.sql", "select 2;")
    expect(page.get_by_label("Path")).to_have_value("second.sql")
    page.get_by_label("Path").fill(REVIEWS)
    open_file("tables.sql", "".join(open_table(f"table{number}") for number in range(60)))
    expect(page.get_by_label("Path")).to_have_value(REVIEWS)
    office.press("Run the audit")
    expect(page.locator("#live #verdict")).to_have_text("Blocking")
    expect(page.locator("#more-found")).to_contain_text("the first 50 of 60")

    page.get_by_role("radio", name="Diff").check()
    office.press("Run the audit")
    expect(page.get_by_role("alert")).to_contain_text("diff")
    expect(page.locator("#live")).to_contain_text("The report grows here")
    office.expect_refusal(400)


def test_a_page_that_was_offline_as_its_audit_ended_catches_up(office, model):
    released = threading.Event()
    model.script(lambda _: released.wait(60) and findings())
    page = office.open("audit/new?project=offline")
    page.evaluate(NOTE_TOASTS)
    paste(office, "Totals", "total = price * 2")
    expect(page.locator("[aria-current=step]")).to_contain_text("Review")

    page.context.set_offline(True)
    released.set()
    office.stack.wait(page.url.rpartition("=")[2])
    expect(page.locator("#reconnecting")).to_be_visible()
    page.context.set_offline(False)

    expect(page.locator("#live #verdict")).to_have_text("Approved")
    assert page.evaluate("toasts") == []
    office.errors[:] = [each for each in office.errors if "ERR_INTERNET_DISCONNECTED" not in each]


def test_a_stalled_deploy_shows_its_time_and_is_cancelled_and_a_cancelled_dialog_forgets(office, model):
    model.script(broken(findings(), "stalled"))
    files = {"cart/tax.ts": f'export const key = "{stripe_key()}";\n'}
    audit_id = office.stack.submit(make_bundle(files, project="stalled", subject="Add the tax", purpose="advisory"))
    until(lambda: model.requests)
    office.stack.service.clock.advance(minutes=2)

    page = office.open("audit/new?project=stalled")
    page.get_by_role("link", name="Add the tax").click()
    timer = page.get_by_role("timer")
    expect(timer).to_contain_text("2:")
    expect(timer).not_to_have_text(timer.inner_text())
    expect(page.locator("#cancel-hint")).to_contain_text("it still ships")
    office.press("Cancel the audit")
    expect(page.locator("#verdict")).to_have_text("Blocking")
    expect(page.locator("main")).to_contain_text("cancelled by Ada")
    assert not office.stack.wait(audit_id)["passed"]

    page.locator("[id^=open-resolve]").click()
    page.get_by_role("dialog").get_by_label("Reason").fill("Not meant")
    office.press("Cancel", page.get_by_role("dialog"))
    page.locator("[id^=open-resolve]").click()
    expect(page.get_by_role("dialog").get_by_label("Reason")).to_have_value("")
