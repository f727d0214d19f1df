import uuid

import pytest

from tests.support.changes import make_diff, stripe_key

HASH = "a" * 64


@pytest.fixture
def proposal(office):
    return {
        "id": str(uuid.uuid4()),
        "project": office.project,
        "title": "Read the key from the environment",
        "patch": make_diff({"pay.ts": "const key = readKey();\n"}, {"pay.ts": f'const key = "{stripe_key()}";\n'}),
        "patch_hash": HASH,
        "tests": {"passed": True, "commands": ["npm test"], "output": f"Paid with {stripe_key()}"},
    }


def post(office, proposal):
    return office.call("POST", "/proposals", proposal, token=office.stack.deploy_token)


def rule(office, proposal, status, *, agent=False, **fields):
    token = office.stack.deploy_token if agent else office.stack.admin_token
    ruling = {"status": status, "patch_hash": HASH} | fields
    return office.call("PATCH", f"/proposals/{proposal['id']}", ruling, token=token)


def test_an_admin_approves_the_agent_applies_and_the_approver_stays_on_record(office, proposal):
    assert post(office, proposal).json()["status"] == "pending"
    assert rule(office, proposal, "approved", agent=True).status == 403

    assert rule(office, proposal, "approved", by="Ada").status == 200
    assert rule(office, proposal, "applied", agent=True).status == 200

    (listed,) = office.get("/proposals")["proposals"]
    assert (listed["status"], listed["decided_by"]) == ("applied", "Ada (admin)")


def test_a_proposal_keeps_no_secret(office, proposal):
    post(office, proposal)
    stored = office.call("GET", f"/proposals/{proposal['id']}")
    assert "+const key = readKey();" in stored.json()["patch"]
    assert stripe_key().encode() not in stored.data


def test_posting_it_again_changes_nothing_and_its_id_takes_no_other_patch(office, proposal):
    post(office, proposal)
    rule(office, proposal, "approved")

    assert post(office, proposal).json()["status"] == "approved"
    assert post(office, proposal | {"patch": make_diff({"pay.ts": "steal();\n"})}).status == 409
    assert len(office.get("/proposals")["proposals"]) == 1


def test_a_decision_is_bound_to_the_patch_and_is_final(office, proposal):
    post(office, proposal)
    assert rule(office, proposal, "approved", patch_hash="b" * 64).status == 409
    assert [rule(office, proposal, each).status for each in ("rejected", "rejected", "approved")] == [200, 200, 409]


def test_a_red_patch_cannot_be_approved_and_prose_is_no_patch(office, proposal):
    assert post(office, proposal | {"patch": "Trust me"}).status == 400
    assert rule(office, proposal, "approved").status == 404
    post(office, proposal | {"tests": {"passed": False}})
    assert rule(office, proposal, "approved").status == 409


def standing(office, proposal):
    (listed,) = (each for each in office.get("/proposals")["proposals"] if each["id"] == proposal["id"])
    return listed["status"], listed["stale"]


def note(office, proposal, **fields):
    route, body = f"/proposals/{proposal['id']}/agent", {"patch_hash": HASH} | fields
    return office.call("POST", route, body, token=office.stack.deploy_token)


def test_a_second_admin_is_told_who_decided_and_a_withdrawal_is_its_makers(office, proposal):
    post(office, proposal)
    rule(office, proposal, "approved", by="Ada", reason="Sound")
    assert "already approved, by Ada (admin)" in rule(office, proposal, "approved", by="Bob").json()["error"]

    shown = rule(office, proposal, "withdrawn", agent=True, by="Cy", reason="Done by hand").json()
    assert (shown["decided_by"], shown["reason"]) == ("Cy (deploy)", "Done by hand")
    assert (shown["approval"]["by"], shown["approval"]["reason"]) == ("Ada (admin)", "Sound")


def test_it_stops_waiting_when_its_agent_is_silent_its_tree_changes_or_a_week_passes(office, proposal):
    post(office, proposal)
    office.clock.advance(hours=5)
    assert standing(office, proposal) == ("pending", None)
    note(office, proposal, waiting=True)
    office.clock.advance(minutes=2)
    assert standing(office, proposal) == ("stale", "agent_gone")

    assert note(office, proposal, waiting=True, obstacle={"changed": ["pay.ts"]}).json()["stale"] == "tree_changed"
    assert note(office, proposal, patch_hash="b" * 64).status == 409
    assert note(office, proposal, waiting=True).json()["status"] == "pending"
    office.clock.advance(days=7)
    assert standing(office, proposal) == ("stale", "expired")
    assert rule(office, proposal, "applied", agent=True).json()["status"] == "applied"


def test_it_stops_waiting_for_a_newer_one_or_a_report_that_ends_after_it(office, proposal):
    report = office.stop()
    first, second, red, issue, later = (
        proposal | {"id": str(uuid.uuid4()), "report_id": report["id"]} | own
        for own in ({}, {}, {"tests": {"passed": False}}, {"report_id": None}, {})
    )
    for each in (first, second, red, issue):
        post(office, each)
    assert [standing(office, each)[1] for each in (first, second, issue)] == ["replaced", None, None]

    office.resolve(report)
    assert standing(office, second) == ("stale", "report_ended")
    assert post(office, later).json()["status"] == "pending"
