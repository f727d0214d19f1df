import pytest

from tests.support.model import error, findings
from tests.support.office import CART, FLAW

FIXED = {CART: "export const total = price - discount;\n"}
OTHER_FLAW = FLAW.replace("2", "3")
ELSEWHERE = {"search/rank.ts": "export const rank = 1;\n"}


def test_a_change_is_blocked_corrected_and_approved_and_the_first_report_reads_passed(office):
    blocked = office.stop(commits=["a1"])
    assert (blocked["verdict"], office.entry(blocked)["status"]) == ("BLOCKING", "open")
    assert [each["id"] for each in office.get("/status")["open_reports"]] == [blocked["id"]]

    approved = office.audit(FIXED, commits=["a1", "a2"])

    assert approved["verdict"] == "APPROVED"
    assert [each["fingerprint"] for each in approved["fixed"]] == [blocked["findings"][0]["fingerprint"]]
    first, second = office.entry(blocked), office.entry(approved)
    assert (first["verdict"], first["status"], first["closed_by"]) == ("BLOCKING", "passed", approved["id"])
    assert (first["correction"], second["correction"]) == (False, True)
    assert office.get("/status")["open_reports"] == []


def test_what_does_not_cover_a_report_leaves_it_open(office):
    blocked = office.stop(commits=["a1"])

    docs = office.audit({"README.md": "# Shop\n"}, commits=["d1"])
    sibling = office.audit(ELSEWHERE, commits=["b1"])
    weaker = office.audit(FIXED, commits=["a1", "a2"], checks_only=True)
    staging = office.audit(FIXED, commits=["a1", "a2"], environment="staging")

    assert [each["verdict"] for each in (docs, sibling, weaker, staging)] == ["SKIP", *["APPROVED"] * 3]
    assert office.entry(blocked)["status"] == "open"


@pytest.mark.parametrize(
    ("head", "commits", "status"), [(FIXED, ["amended"], "passed"), (ELSEWHERE, ["a1", "revert"], "closed")]
)
def test_an_approval_covers_a_report_by_its_files_or_by_its_commit(office, head, commits, status):
    blocked = office.stop(commits=["a1"])
    office.audit(head, commits=commits)
    assert office.entry(blocked)["status"] == status


def test_an_outage_stops_a_deploy_and_the_retry_closes_its_report(office):
    office.model.default = error(400)
    incomplete = office.audit(FIXED)
    assert (incomplete["verdict"], office.entry(incomplete)["status"]) == ("INCOMPLETE", "open")

    office.model.default = findings()
    assert office.audit(FIXED)["verdict"] == "APPROVED"
    assert office.entry(incomplete)["status"] == "passed"


def test_the_same_change_gets_the_same_report_at_no_cost_after_memory_has_grown(office):
    first = office.stop()
    office.model.script(findings(positives=["Taxes are whole cents"]))
    office.audit({"cart/tax.ts": "export const tax = 20;\n"})
    assert "Taxes are whole cents" in office.get("/memory")["modules"][0]["text"]
    asked = len(office.model.requests)

    again = office.audit({CART: f"{FLAW}\n"})

    assert first["usage"]["cost_usd"] > 0
    assert (len(office.model.requests), again["usage"]["cost_usd"], again["reused"]) == (asked, 0, True)
    assert again["verdict"] == first["verdict"]
    assert again["findings"] == [each | {"round": "remaining"} for each in first["findings"]]


def test_resolving_goes_on_record_and_lets_only_its_findings_through_there(office):
    blocked = office.stop()

    entry = office.resolve(blocked, token=office.stack.deploy_token).json()

    assert (entry["status"], entry["resolved_by"], entry["reason"]) == ("resolved", "Ada (deploy)", "Known")
    assert entry["resolved_at"]
    again = office.audit({CART: f"{FLAW}\n"})
    assert (again["verdict"], again["passed"], again["resolution"]["report_id"]) == ("BLOCKING", True, blocked["id"])
    assert office.get("/status")["open_reports"] == []
    assert not office.audit({CART: f"{FLAW}\n"}, environment="staging")["passed"]
    assert not office.stop(code=OTHER_FLAW)["passed"]


def test_resolving_twice_tells_the_admins_once(office):
    blocked = office.stop()
    first, second = office.resolve(blocked).json(), office.resolve(blocked).json()
    assert first == second
    assert [each["kind"] for each in office.get("/notifications")["notifications"]] == ["resolved", "stopped"]


def test_resolving_ends_the_earlier_rounds_but_gives_their_changes_no_pass(office):
    first = office.stop(commits=["a1"])
    sibling = office.stop(path="search/rank.ts", commits=["b1"])
    second = office.stop(code=OTHER_FLAW, commits=["a1", "a2"])

    office.resolve(second)

    assert [office.entry(each)["status"] for each in (first, sibling, second)] == ["resolved", "open", "resolved"]
    assert office.resolve(first).status == 409
    assert not office.audit({CART: f"{FLAW}\n"})["passed"]


def test_only_an_open_report_can_be_resolved(office):
    approved = office.audit(FIXED)
    assert office.resolve(approved).status == 409
    assert office.resolve({"id": "00000000-0000-4000-8000-000000000000"}).status == 404
    assert office.resolve({"id": "42"}).status == 422


def test_a_project_can_keep_resolving_for_admins(office):
    blocked = office.stop(settings="admin_resolves_only = true")
    assert office.resolve(blocked, token=office.stack.deploy_token).status == 403
    assert office.resolve(blocked).json()["resolved_by"] == "Ada (admin)"


def test_a_correction_that_changes_translations_is_marked(office):
    office.stop()
    entry = office.entry(office.audit(FIXED | {"messages/fr.json": '{"total": "Total"}\n'}))
    assert (entry["correction"], entry["translations"]) == (True, True)
