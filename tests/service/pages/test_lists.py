"""The history, the notifications and the proposals, each in a project of its own."""

import re
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from gandalf.change.bundle import Purpose
from gandalf.service.history.reports import load_entry
from gandalf.service.notifications.notification import Notification
from tests.support.accessibility import accessibility_violations
from tests.support.shop_history import OPEN_TABLE, change, propose
from tests.support.stack import running_stack

ADMIN = "/api/admin/audit"
PHONE = {"width": 360, "height": 800}
LONG_SUBJECT = "Déploie la règle des remises pour les paniers de plus de cent euros"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


def stopped(stack, project):
    return load_entry(stack.service, stack.audit(change(OPEN_TABLE, "Add coupons", project=project))["id"])


def assert_accessible(page, part):
    assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
    assert accessibility_violations(page, part) == []


def test_the_history_is_searched_filtered_and_paged_both_ways(office, stack):
    real, start = stopped(stack, "history"), datetime(2024, 1, 1, tzinfo=UTC)
    odd = {0: {"subject": LONG_SUBJECT, "purpose": Purpose.ADVISORY}, 1: {"environment": "staging", "repeat": True}}
    own = ({"id": str(uuid.uuid4()), "created_at": start + timedelta(days=n), "subject": f"Day {n}"} for n in range(42))
    older = [real.model_copy(update=each | {"status": None} | odd.get(n, {})) for n, each in enumerate(own)]
    stack.service.table.put_all(older)
    page = office.open("audit?project=history")
    subjects = page.locator("#history tbody .subject > a")

    for link, first in [("Next", "Day 22"), ("Next", "Day 2"), ("Previous", "Day 22"), ("Previous", "Add coupons")]:
        page.get_by_role("link", name=f"{link} page").click()
        expect(subjects.first).to_have_text(first)
    expect(page.get_by_role("link", name="Previous page")).to_have_count(0)

    page.get_by_role("link", name="Next page").click()
    page.get_by_label("From (UTC)").fill("2024-01-31")
    page.get_by_label("To (UTC)").fill("2024-02-01")
    office.press("Search")
    expect(subjects).to_have_text(["Day 31", "Day 30"])

    office.open("audit?project=history&environment=staging&counted=false")
    expect(page.locator("#history tbody tr")).to_have_text([re.compile("Day 1.*Repeat", re.S)])
    page.get_by_role("link", name="Remove the filter: Not counted").click()
    expect(page).not_to_have_url(re.compile("counted"))
    page.get_by_label("Environment", exact=True).select_option("")
    expect(subjects).to_have_count(20)

    page.set_viewport_size(PHONE)
    page.get_by_role("searchbox").fill("REGLE deploie")
    page.keyboard.press("Enter")
    expect(subjects).to_have_text([LONG_SUBJECT])
    expect(page.locator("#history tbody")).to_contain_text("Advisory deploy")
    assert subjects.evaluate("link => link.scrollWidth <= link.clientWidth")
    assert_accessible(page, "#history")


def test_opening_reads_one_notification_and_marking_all_reads_every_page(office, stack):
    def tell(*hours):
        older = (entry.model_copy(update={"created_at": entry.created_at - timedelta(hours=n)}) for n in hours)
        stack.service.table.put_all(map(Notification.opened, older))

    def unread():
        return stack.call("GET", f"{ADMIN}/notifications", project="inbox").json()["unread"]

    entry = stopped(stack, "inbox")
    tell(*range(1, 105))
    page = office.open("notifications?project=inbox")
    link = page.locator(".notice h2 a").first
    page.request.get(link.get_attribute("href"), headers={"Sec-Fetch-Site": "cross-site"}, max_redirects=0)
    assert unread() == 105

    link.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Add coupons")
    page.get_by_role("link", name="Notifications 104").click()
    expect(page.locator(".notice.unread")).to_have_count(99)
    tell(-1)
    office.press("Mark all as read")
    expect(page.locator(".notice.unread")).to_have_count(1)
    assert unread() == 1

    tell(200)
    assert stack.call("PATCH", f"{ADMIN}/notifications", {"project": "inbox"}).json()["unread"] == 0


def test_a_proposals_page_tells_what_happened(office, stack):
    def send(method, route, **body):
        patch_hash = stack.call("GET", f"{ADMIN}/proposals/{proposal}").json()["patch_hash"]
        reply = stack.call(method, f"{ADMIN}/proposals/{proposal}{route}", body | {"patch_hash": patch_hash})
        assert reply.status == 200

    left = {"severity": "error", "title": "Coupons are open to all", "file": "coupons.sql", "line": 3}
    partial = propose(stack, project="fixes", tree="same", verdict="NEEDS_FIX", remaining=[left])
    proposal = propose(stack, project="fixes", tree="same", verdict="APPROVED", checks_only=True)
    page = office.open(f"proposals/{partial}")
    outcome = page.locator("#outcome")
    expect(page.locator("#remaining")).to_contain_text(re.compile("Leaves 1 finding.*open to all.*sql:3", re.S))
    expect(outcome).to_contain_text(re.compile("No longer waiting.*A newer proposal", re.S))
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    assert_accessible(page, "main")

    page.get_by_role("link", name="See the newer one").click()
    expect(outcome).to_contain_text(re.compile("no model reviewed.*Checks passed", re.S))
    expect(outcome).not_to_contain_text("Approved")
    office.press("Approve")
    office.confirm("Approve")
    expect(outcome).to_contain_text("Approved by Ada (admin)")

    send("POST", "/agent", obstacle={"changed": ["cart.ts"]})
    office.open("proposals?project=fixes")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("tested: cart.ts.*Could not be applied", re.S))
    send("PATCH", "", status="withdrawn", by="Cy", reason="Done by hand")
    office.open(f"proposals/{proposal}")
    expect(outcome).to_contain_text(re.compile("Approved by Ada.*Withdrawn by Cy.*Done by hand", re.S))
