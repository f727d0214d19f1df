"""The dashboard and the next deploy agree, whatever has happened."""

import threading
import uuid

import pytest

from gandalf.service.aws.items import Put
from gandalf.service.deploys.environments import list_environments, read_timeline
from gandalf.service.history.deploy_log import DeployItem, Shipment, partition_of
from gandalf.service.history.state import read_state
from tests.support.model import finding, findings, say
from tests.support.office import CART, FLAW

CHANGE = {"head": {CART: f"{FLAW}\n"}, "commits": ["a"]}


def production(office):
    service = office.stack.service
    lines = list_environments(service, office.project, read_state(service, office.project))
    return next(each for each in lines if each.name == "production")


def commit(name):
    return name.encode().hex().ljust(40, "0")


def ship(office, name, **fields):
    deploy = {"id": str(uuid.uuid4()), "commit": commit(name), "commits": [commit(name)], "by": "Ada"} | fields
    assert office.stack.call("POST", f"/api/deploys/{office.project}/production", deploy).status == 200


def mend(office, **fields):
    return office.audit({CART: "export const total = 1;\n"}, commits=["a", "b"], **fields)


def rerun(office, reply):
    office.model.default = reply
    report = office.stack.wait(office.send("POST", "/rerun", {"project": office.project, "fresh": True})["id"])
    office.model.default = findings()
    return report


def told(office):
    return [each["kind"] for each in office.get("/notifications")["notifications"]]


def test_a_rerun_s_critical_stops_the_environment_until_it_is_let_through(office):
    assert office.audit(**CHANGE)["passed"]
    found = rerun(office, findings(finding(CART, FLAW)))

    assert (production(office).readiness, production(office).report.id) == ("stopped", found["id"])
    assert told(office) == ["rerun"]
    assert not office.audit(**CHANGE)["passed"]

    assert office.resolve(found).status == 200
    assert production(office).readiness == "clear"
    assert office.audit(**CHANGE)["passed"]


def test_a_rerun_s_critical_in_what_is_live_is_shown_as_live_and_stops_nothing(office):
    office.audit(**CHANGE)
    ship(office, "a")
    rerun(office, findings(finding(CART, FLAW)))

    line = production(office)
    assert (line.readiness, [(each.severity, each.shipping) for each in line.live_findings]) == (
        "clear",
        [("critical", None)],
    )


def test_a_rerun_that_fails_leaves_the_earlier_verdict(office):
    office.audit(**CHANGE)
    failed = rerun(office, say("No.", "refusal"))

    assert (failed["verdict"], office.entry(failed)["status"], told(office)) == ("INCOMPLETE", None, [])
    assert production(office).readiness == "clear"
    assert office.audit(**CHANGE)["passed"]


def test_a_dismissal_clears_the_line_and_is_no_fix(office):
    office.decide(office.stop(commits=["a"])["findings"][0], "false_positive")
    assert production(office).readiness == "clear"
    assert office.audit(**CHANGE)["passed"]
    assert office.get("/statistics")["fixes"] == 0


@pytest.mark.parametrize("purpose", ["audit", "advisory"])
def test_no_deploy_is_said_to_be_stopped_by_an_audit_that_stopped_none(office, purpose):
    office.stop(purpose=purpose)
    assert (production(office).readiness, told(office), office.emails) == ("clear", [], [])


def test_of_two_who_resolve_at_once_one_is_told_of_the_other(office):
    report, replies = office.stop(), {}

    def resolve(name):
        request = {"report_id": report["id"], "by": name, "reason": f"{name} has checked"}
        replies[name] = office.call("PATCH", "/reports", request)

    people = [threading.Thread(target=resolve, args=(name,)) for name in ("Ada", "Bo")]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, people))

    first, second = sorted(replies, key=lambda name: replies[name].status)
    assert (replies[first].status, replies[second].status) == (200, 409)
    assert replies[second].json()["error"].startswith(f"Already resolved by {first}")
    assert office.entry(report)["reason"] == f"{first} has checked"
    assert office.audit({CART: f"{FLAW}\n"})["resolution"]["reason"] == f"{first} has checked"


def test_a_fix_in_a_pull_request_leaves_production_stopped_and_is_counted_once(office):
    office.stop(commits=["a"])
    assert mend(office, environment="pr-5", purpose="audit")["passed"]
    assert production(office).readiness == "stopped"
    assert not office.audit(**CHANGE)["passed"]

    assert mend(office)["passed"]
    figures = office.get("/statistics")
    assert (production(office).readiness, figures["all_time"]["blocking"], figures["fixes"]) == ("clear", 1, 1)


def test_a_correction_that_is_only_audited_waits_to_be_deployed(office):
    office.stop(commits=["a"])
    correction = mend(office, purpose="audit")
    assert (production(office).readiness, production(office).report.id) == ("corrected", correction["id"])
    ship(office, "b")
    assert production(office).readiness == "clear"


def test_a_stop_that_is_closed_and_tried_again_counts_once(office):
    report = office.stop(commits=["a"])
    office.send("POST", f"/reports/{report['id']}/close", {"reason": "Dropped"})
    assert not office.audit(**CHANGE)["passed"]
    mend(office)
    figures = office.get("/statistics")
    assert (figures["all_time"]["blocking"], figures["approval_rate"], figures["fixes"]) == (1, 0.5, 1)


def test_an_override_s_finding_is_open_and_its_own_for_as_long_as_it_is_live(office):
    ship(office, "z")
    ship(office, "a", kind="override", reason="The shop is down")
    office.model.script(findings(finding(CART, FLAW)))
    later = office.stack.audit(office.bundle(CHANGE["head"]), base=commit("z"), head=commit("a"), purpose="audit")
    assert office.entry(later)["shipping"]["reason"] == "The shop is down"
    (row, _) = read_timeline(office.stack.service, office.project, production(office), 5)
    assert (str(row.deploy.report_id), row.unreviewed) == (later["id"], True)

    mend(office, environment="staging")
    assert [each["status"] for each in office.get("/findings", status="open")["findings"]] == ["open"]

    ship(office, "z", kind="rollback")
    assert (production(office).live_findings, production(office).unreviewed) == ([], [])
    assert [each["status"] for each in office.get("/findings")["findings"]] == ["resolved"]
    ship(office, "a", kind="rollback")
    assert [each.shipping.reason for each in production(office).live_findings] == ["The shop is down"]


def test_a_dismissal_that_is_taken_back_says_who_let_the_finding_go_live(office):
    (found,) = office.stop(commits=["a"])["findings"]
    office.decide(found, "accepted_risk", "Only staff can reach it")
    office.audit(**CHANGE)
    ship(office, "a")
    office.decide(found, "open")
    assert [each.shipping.reason for each in production(office).live_findings] == ["Only staff can reach it"]


def test_a_deploy_with_no_audit_is_told_of_unless_the_auditor_is_off(office):
    for name in "za":
        ship(office, name)
    office.override(enabled=False)
    ship(office, "b")
    assert told(office) == ["override"]


def test_what_an_advisory_deploy_of_format_1_shipped_is_live(office):
    report, service = office.stop(commits=["a"]), office.stack.service
    for day, (base, name) in enumerate(["za", "ab"], 1):
        deploy = Shipment(id=uuid.uuid4(), commit=commit(name), base=commit(base), by="Ada", at=office.clock())
        service.table.write(
            Put(DeployItem(target=partition_of(office.project, "production"), place=f"at#{day}", deploy=deploy))
        )
    service.bucket.delete(f"state/{office.project}.json")

    (live,) = production(office).live_findings
    assert (live.shipping.route, office.entry(report)["shipping"]["by"]) == ("advisory", "Ada")


def test_a_stop_of_format_1_that_a_later_change_passed_is_only_left_open(office):
    office.stop(commits=["a"])
    office.audit({"search/rank.ts": "export const rank = 1;\n"}, commits=["b"])
    office.stack.service.bucket.delete(f"state/{office.project}.json")
    assert production(office).readiness == "left_open"
