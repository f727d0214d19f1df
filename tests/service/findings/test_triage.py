import threading

from tests.support.changes import stripe_key
from tests.support.model import finding, findings
from tests.support.office import CART, FLAW


def statuses(office, **query):
    return [each["status"] for each in office.get("/findings", **query)["findings"]]


def test_a_false_positive_stays_quiet_when_it_moves_and_is_reworded_and_the_next_prompt_has_it(office):
    (raised,) = office.stop()["findings"]
    office.decide(raised, "false_positive", "The discount is doubled on purpose")

    office.model.script(findings(finding(CART, FLAW, title="Quite another title")))
    moved = office.audit({CART: f"// The cart.\n\n\n{FLAW}\n"})

    assert (moved["verdict"], moved["findings"]) == ("APPROVED", [])
    (dismissed,) = moved["dismissed"]
    assert (dismissed["finding"]["line"], dismissed["reason"]) == (4, "The discount is doubled on purpose")
    assert f"{raised['fingerprint']} [Injection]" in office.prompt
    assert "The discount is doubled on purpose" in office.prompt


def test_a_different_secret_on_a_dismissed_line_blocks(office):
    def leak(seed):
        return office.audit({"pay/key.ts": f'export const key = "{stripe_key(seed)}";\n'})

    office.decide(leak(1)["findings"][0], "accepted_risk")

    assert (leak(1)["verdict"], leak(2)["verdict"]) == ("APPROVED", "BLOCKING")
    assert stripe_key(1).encode() not in office.call("GET", "/findings").data


def test_a_dismissal_made_during_an_audit_is_not_undone_by_it(office):
    (raised,) = office.stop()["findings"]
    asked, dismissed = threading.Event(), threading.Event()

    def answer_late(_request):
        asked.set()
        dismissed.wait(30)
        return findings(finding(CART, FLAW))

    office.model.script(answer_late)
    moved = {CART: f"\n{FLAW}\n"}
    running = office.stack.submit(office.bundle(moved))
    assert asked.wait(30)
    office.decide(raised, "false_positive")
    dismissed.set()
    office.stack.wait(running)

    assert statuses(office) == ["false_positive"]
    assert office.audit(moved)["verdict"] == "APPROVED"


def test_each_status_is_kept_with_who_when_and_why_and_open_undoes_a_dismissal(office):
    (raised,) = office.stop()["findings"]
    for status in ("in_progress", "accepted_risk"):
        office.decide(raised, status, f"Now {status}")
    change = {"project": office.project, "fingerprint": raised["fingerprint"][3:11], "status": "open", "by": "Ada"}

    history = office.send("PATCH", "/findings", change)["history"]

    assert [(each["status"], each["by"], each["reason"]) for each in history] == [
        ("open", "Ada (admin)", ""),
        ("accepted_risk", "admin", "Now accepted_risk"),
        ("in_progress", "admin", "Now in_progress"),
    ]
    assert history[0]["at"] > history[1]["at"]
    assert office.audit({CART: f"{FLAW}\n"})["verdict"] == "BLOCKING"


def test_a_finding_that_was_never_pushed_can_be_dismissed(office):
    report = office.stop("warning", category="Quality")
    assert statuses(office) == []

    office.decide(report["findings"][0], "false_positive")
    assert office.audit({CART: f"{FLAW}\n"})["verdict"] == "APPROVED"

    by_number = {"report_id": report["id"], "fingerprint": "W-01", "status": "open"}
    assert office.send("PATCH", "/findings", by_number)["fingerprint"] == report["findings"][0]["fingerprint"]


def test_a_dismissal_needs_a_reason_and_a_finding_of_that_project(office):
    (raised,) = office.stop()["findings"]
    change = {"project": office.project, "fingerprint": raised["fingerprint"], "status": "false_positive"}

    assert "needs a reason" in office.call("PATCH", "/findings", change | {"reason": " "}).json()["error"]
    assert office.call("PATCH", "/findings", change | {"reason": "Fine", "project": "other"}).status == 404
    assert office.call("PATCH", "/findings", change | {"reason": "Fine", "fingerprint": "C-01"}).status == 400
    assert statuses(office) == ["open"]


def test_a_secret_in_a_reason_is_not_kept(office):
    (raised,) = office.stop()["findings"]
    decided = office.decide(raised, "accepted_risk", f"We revoked {stripe_key()}")
    assert decided["history"][0]["reason"].startswith("We revoked ")
    assert stripe_key() not in decided["history"][0]["reason"]
