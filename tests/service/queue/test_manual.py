import threading

import pytest

from tests.support.changes import make_diff, stripe_key
from tests.support.faults import until
from tests.support.model import broken, error, finding, findings
from tests.support.office import ADMIN, CART, FLAW, read_events
from tests.support.shop import REVIEWS, open_table
from tests.support.stack import GATE


def chat(office, wait=20, **fields):
    return office.call("POST", "/chat", {"project": office.project, "title": "A try"} | fields, wait=wait)


def report_of(office, **fields):
    name, _, report = read_events(chat(office, **fields))[-1]
    assert name == "done"
    return report


def rerun(office, token=None, **fields):
    return office.call("POST", "/rerun", {"project": office.project} | fields, token=token or office.stack.admin_token)


def test_a_file_s_progress_findings_and_report_arrive_as_events(office):
    reply = chat(office, content=open_table(), path=REVIEWS, context="Only staff read it")

    events = read_events(reply)
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    assert [name for name, _, _ in events] == ["status", *["progress"] * (len(events) - 2), "done"]
    assert (events[1][2]["stage"], events[1][2]["findings"][0]["category"]) == ("checks", "RLS")
    report = events[-1][2]
    assert (report["verdict"], report["subject"], report["findings"][0]["line"]) == ("BLOCKING", "A try", 1)
    assert "Only staff read it" in office.prompt


def test_a_browser_that_reconnects_gets_each_event_once_while_the_audit_runs(office):
    go_on = threading.Event()
    office.model.script(lambda _: go_on.wait(30) and findings(finding("pasted", FLAW)))
    reply = chat(office, wait=0, content=FLAW)
    location, events = reply.headers["Location"].removeprefix(ADMIN), read_events(reply)

    while events[-1][0] != "done":
        if any(name == "progress" for name, _, _ in events):
            go_on.set()
        events += read_events(office.call("GET", location, headers={"Last-Event-ID": events[-1][1]}))

    progress = [(int(number), data) for name, number, data in events if name == "progress"]
    assert [number for number, _ in progress] == list(range(1, len(progress) + 1))
    assert [each["evidence"] for _, data in progress for each in data["findings"]] == [FLAW]
    assert "running" in [data["status"] for name, _, data in events if name == "status"]
    assert office.call("GET", location, headers={"Last-Event-ID": "done"}).status == 204


def test_experiments_take_turns_in_a_lane_that_no_deploy_waits_in(office):
    go_on = threading.Event()
    office.model.script(lambda _: go_on.wait(30) and findings())
    tried = office.stack.submit(office.bundle({CART: "export const total = 1;\n"}, experiment=True))
    until(lambda: office.model.requests)

    ((_, _, standing),) = read_events(chat(office, wait=0, content=FLAW))
    deployed = office.audit({"search/rank.ts": "export const rank = 1;\n"})
    stalled = office.stack.call("GET", f"{GATE}/{tried}").json()
    go_on.set()

    assert (deployed["verdict"], stalled["status"], standing["position"]) == ("APPROVED", "running", 2)
    assert office.stack.wait(standing["id"])["verdict"] == "APPROVED"


def test_pasted_code_says_which_checks_its_path_kept_from_running(office):
    def audit_as(path):
        report = report_of(office, content=open_table(), path=path, checks_only=True)
        return report["verdict"], report["notes"][0]

    told = {"": "With no path, the checks of SQL", "a.go": "a.go is in none of", "a.sql": "not under supabase/"}
    for path, words in told.items():
        verdict, note = audit_as(path)
        assert (verdict, words in note) == ("APPROVED", True)
    assert audit_as("..\\" + REVIEWS.replace("/", "\\"))[0] == "BLOCKING"


def test_an_experiment_teaches_nothing_and_moves_no_finding(office):
    blocked = office.stop()
    office.decide(blocked["findings"][0], "resolved")
    before = office.get("/findings"), office.get("/memory"), office.get("/iq")

    office.model.script(findings(finding(CART, FLAW, line=3)))
    assert report_of(office, content=f"\n\n{FLAW}", path=CART)["verdict"] == "BLOCKING"
    assert report_of(office, content="export const total = 1;", path=CART)["verdict"] == "APPROVED"
    assert office.audit({"search/rank.ts": "export const rank = 1;\n"}, experiment=True)["verdict"] == "APPROVED"

    assert (office.get("/findings"), office.get("/memory"), office.get("/iq")) == before


@pytest.mark.parametrize("experiment", [True, False], ids=["audit", "deploy"])
def test_settings_given_with_config_hold_for_that_audit_alone(office, experiment):
    office.audit({"README.md": "# Shop\n"}, settings='fail_on = "error"')
    before = office.get("/settings")
    tried = 'language = "fr"\nenabled = false\n[modules.tried]\npaths = ["supabase/"]'

    report = office.audit({REVIEWS: open_table()}, settings=tried, own_settings=True, experiment=experiment)
    assert (report["verdict"], report["language"], office.get("/memory")["modules"]) == ("SKIP", "fr", [])

    again = office.stack.wait(rerun(office, report_id=report["id"]).json()["id"])
    assert (again["verdict"], again["language"]) == (("SKIP", "fr") if experiment else ("BLOCKING", "en"))
    assert office.get("/settings") == before


def test_text_from_a_form_is_read_as_clean_text(office):
    diff = make_diff({CART: f"{FLAW}\n"})
    texts = [{"diff": diff}, {"diff": "\ufeff" + diff.replace("\n", "\r\n").rstrip()}]
    texts += [{"content": f"{FLAW}\r\n", "path": f" {CART} "}, {"content": FLAW, "path": CART, "diff": "\r\n"}]
    assert len({report_of(office, **text)["change"] for text in texts}) == 1


def test_a_pasted_secret_blocks_and_reaches_neither_the_model_nor_the_reply(office):
    reply = chat(office, content=f'key = "{stripe_key()}"', context=f"Is {stripe_key()} fine?", title=stripe_key())
    assert read_events(reply)[-1][2]["verdict"] == "BLOCKING"
    assert not any(stripe_key().encode() in text for text in (reply.data, *(r.raw for r in office.model.requests)))


@pytest.mark.parametrize(
    ("fields", "status"),
    [({}, 422), ({"diff": "a", "content": "b"}, 422), ({"content": "a", "title": ""}, 422), ({"diff": "prose"}, 400)],
)
def test_a_request_with_nothing_to_audit_is_refused(office, fields, status):
    assert chat(office, **fields).status == status


def test_a_manual_audit_is_in_the_history_but_opens_closes_and_announces_nothing(office):
    blocked = office.stop()
    failed = report_of(office, content=open_table(), path=REVIEWS)
    approved = report_of(office, content="export const total = 1;", path=CART)

    assert (approved["fixed"], failed["findings"][0]["round"]) == ([], None)
    entries = [office.entry(each) for each in (blocked, failed, approved)]
    assert [(e["source"], e["status"]) for e in entries] == [("auto", "open"), ("manual", None), ("manual", "passed")]
    assert len(office.get("/notifications")["notifications"]) == 1


def test_without_auto_save_it_can_be_read_and_is_paid_for_but_is_not_in_the_history(office):
    office.override(auto_save=False)
    report = report_of(office, content=open_table(), path=REVIEWS)

    assert office.entry(report)["saved"] is False
    assert office.get("/reports")["reports"] == office.get("/findings")["findings"] == []
    month = office.get("/status")["month"]
    assert (month["audits"], month["cost_usd"]) == (0, pytest.approx(report["usage"]["cost_usd"], abs=1e-6))


def test_a_rerun_audits_the_last_deploy_s_change_and_cannot_roll_a_pass(office):
    blocked = office.stop()
    report_of(office, content="run(text)")
    asked, token = len(office.model.requests), office.stack.deploy_token

    again = office.stack.wait(rerun(office, token).json()["id"])

    assert (again["change"], again["verdict"], len(office.model.requests)) == (blocked["change"], "BLOCKING", asked)
    assert (office.entry(again)["source"], len(office.get("/status")["open_reports"])) == ("rerun", 1)
    assert rerun(office, token, fresh=True).status == 403


def test_an_admin_s_fresh_rerun_asks_the_model_again_and_takes_no_finding_away(office):
    blocked = office.stop()
    office.audit({"search/rank.ts": "export const rank = 1;\n"})

    again = office.stack.wait(rerun(office, report_id=blocked["id"], fresh=True).json()["id"])

    assert (again["verdict"], again["usage"]["requests"], office.entry(blocked)["status"]) == ("BLOCKING", 1, "open")
    assert office.audit({CART: f"{FLAW}\n"})["verdict"] == "BLOCKING"


def test_a_fresh_rerun_of_a_checks_only_audit_asks_the_model_or_says_that_there_is_none(office):
    office.audit({CART: f"{FLAW}\n"}, checks_only=True)
    office.model.script(findings(finding(CART, FLAW)))

    again = office.stack.wait(rerun(office, fresh=True).json()["id"])
    assert (again["verdict"], again["checks_only"]) == ("BLOCKING", False)

    service = office.stack.service
    service.config = service.config.model_copy(update={"checks_only": True})
    refusal = rerun(office, fresh=True)
    assert (refusal.status, "has no model" in refusal.json()["error"]) == (409, True)


def test_a_rerun_needs_an_earlier_audit(office):
    office.stop()
    assert rerun(office, environment="staging").status == 404


def cancel(office, audit_id):
    return office.call("DELETE", f"/chat/{audit_id}")


def test_a_queued_audit_is_cancelled_at_once_and_a_running_one_keeps_its_findings_and_its_cost(office):
    office.model.script(findings(finding(CART, FLAW)))
    office.model.second_pass = broken(office.model.second_pass, "stalled")
    running = office.stack.submit(office.bundle({CART: f"{FLAW}\n"}))
    queued = office.stack.submit(office.bundle({"a/a.ts": "export const a = 1;\n"}, settings='language = "fr"'))
    last = office.stack.submit(office.bundle({"b/b.ts": "export const b = 1;\n"}))
    until(lambda: len(office.model.requests) == 2)

    assert cancel(office, queued).json()["status"] == "done"
    assert office.stack.wait(queued)["files"][0]["reason"].endswith("aucun contrôle n’a été exécuté")
    assert office.stack.call("GET", f"{GATE}/{last}").json()["position"] == 2

    assert [cancel(office, running).status for _ in range(2)] == [200, 200]
    report = office.stack.wait(running)
    assert (report["verdict"], report["passed"], office.entry(report)["status"]) == ("BLOCKING", False, "open")
    assert report["files"][0]["reason"] == "the audit was cancelled by admin"
    assert [each["fingerprint"] for each in office.get("/findings")["findings"]] == [
        report["findings"][0]["fingerprint"]
    ]

    spent = [report["usage"]["cost_usd"], office.stack.wait(last)["usage"]["cost_usd"]]
    assert min(spent) > 0
    assert office.get("/status")["month"]["cost_usd"] == pytest.approx(sum(spent), abs=1e-5)
    assert (cancel(office, last).status, len(office.model.requests)) == (409, 3)


def test_an_audit_that_is_cancelled_as_it_ends_does_not_pass_even_under_a_waiver(office):
    office.model.script(error(401))
    change = {CART: "export const total = 1;\n"}
    assert office.resolve(office.audit(change)).status == 200

    ids = []
    office.model.script(lambda _: cancel(office, until(lambda: ids)[0]) and findings())
    ids.append(office.stack.submit(office.bundle(change)))

    report = office.stack.wait(ids[0])
    assert (report["verdict"], report["passed"]) == ("INCOMPLETE", False)
    assert office.audit(change)["verdict"] == "APPROVED"
