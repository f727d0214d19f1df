from playwright.sync_api import expect

from gandalf.report.finding import Proof
from tests.support.accessibility import accessibility_violations
from tests.support.changes import make_bundle
from tests.support.rehearsals import (
    MIGRATION,
    POLICY,
    UNKNOWN,
    full_rehearsal,
    hostile_rehearsals,
    let_checks_find,
    not_rehearsed,
    proved_finding,
)

MARKUP = "<img src=x onerror=alert(1)>" + "x" * 80


def test_a_report_shows_its_proofs_and_its_rehearsals_as_text(office, stack, monkeypatch):
    hostile = proved_finding(source="check:query_fails", severity="error", proof=Proof(answer=MARKUP, sql=MARKUP))
    let_checks_find(monkeypatch, proved_finding(), hostile)
    rehearsals = [full_rehearsal(), not_rehearsed(folder="db"), *hostile_rehearsals(MARKUP)]
    bundle = make_bundle({MIGRATION: f"{POLICY}\n"}, checks_only=True, project="shop", rehearsals=rehearsals)
    page = office.open(f"audit/{stack.audit(bundle)['id']}")

    expect(page.locator("#verdict")).to_contain_text("2 folders not rehearsed")
    expect(page.locator(".banner").first).to_have_text("db: Not rehearsed: 001_init.sql needs postgis")
    expect(page.locator(".finding", has_text="UPDATE 1")).to_contain_text("update public.notes set body = body;")
    section = page.locator("#rehearsal")
    expect(section.locator("tr", has_text="notes").locator("td")).to_have_text(
        ["public.notes", "insert", "read, update"]
    )
    expect(section).to_contain_text("public.orders · ACCESS EXCLUSIVE, rewrite, full scan, no lock_timeout")
    expect(section).to_contain_text(UNKNOWN)
    expect(page.locator("main img")).to_have_count(0)
    assert accessibility_violations(page) == []
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    expect(office.open("security?project=shop").locator("main")).to_contain_text("UPDATE 1")
