import gzip
import json
import uuid

import pytest

from gandalf.service.api import audit_replies
from tests.support.changes import make_bundle, make_diff, stripe_key
from tests.support.faults import code, refuse, storing
from tests.support.stack import DEPLOY_TOKEN, GATE, stored

OPEN_TABLE = {"supabase/migrations/001_orders.sql": "create table public.orders (id uuid primary key, user_id uuid);\n"}
DOCS = make_diff({"README.md": "Hello\n"})


def test_a_raw_diff_as_curl_posts_it_is_queued_and_then_has_its_verdict(stack):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    labels = {"project": "shop", "environment": "staging", "base": "abc", "head": "def"}
    reply = stack.call("POST", GATE, make_diff(OPEN_TABLE), token=DEPLOY_TOKEN, headers=form, **labels)
    assert reply.status == 202
    report = stack.wait(reply.json()["id"])
    assert (report["verdict"], report["passed"], report["schema"]) == ("BLOCKING", False, 1)
    assert labels.items() <= report.items()


def test_a_diff_has_one_meaning_however_it_was_saved_or_sent(stack):
    diff = make_diff({"docs/café.md": "Déjà vu\n"})
    forms = [
        (diff, {"Content-Type": "text/plain"}),
        ("\ufeff" + diff.replace("\n", "\r\n"), {}),
        (gzip.compress(diff.encode()), {"Content-Type": "application/gzip"}),
        (gzip.compress(diff.encode()), {}),
        ({"diff": diff}, {}),
        ("\ufeff\r\n" + json.dumps({"diff": diff}), {}),
    ]
    reports = [stack.call("POST", GATE, body, headers=headers).json() for body, headers in forms]
    assert {(each["verdict"], each["files"][0]["path"]) for each in reports} == {("SKIP", "docs/café.md")}


def test_a_skip_is_answered_at_once_and_enters_no_lane(stack):
    started = []
    stack.cloud.observers.append(lambda call: call.service == "sfn" and started.append(call))
    for body in (DOCS, b""):
        reply = stack.call("POST", GATE, body, allow_empty="true")
        assert (reply.status, reply.json()["verdict"], reply.json()["passed"]) == (200, "SKIP", True)
    assert not started


@pytest.mark.parametrize("token", [None, "wrong"])
def test_without_the_token_nothing_is_stored_or_told(stack, token):
    requests = [
        ("POST", GATE),
        ("POST", f"{GATE}/uploads"),
        ("GET", f"{GATE}/{uuid.uuid4()}"),
        *((method, "/api/deploys/shop/production") for method in ("GET", "POST")),
        *((method, "/api/deploys/shop/production/lease") for method in ("PUT", "DELETE")),
    ]
    assert {stack.call(*each, make_diff(OPEN_TABLE), token=token).status for each in requests} == {401}
    assert stored(stack.service) == []
    assert stack.call("GET", "/health", token=token).json()["status"] == "ok"


def test_bad_input_is_refused_with_its_cause_and_nothing_is_stored(stack):
    cut = make_diff({"a.ts": "one\ntwo\nthree\n"}).rpartition("+three")[0]
    refusals = [
        ("hello", {}, 400, "diff"),
        (cut, {}, 400, "cut short"),
        (gzip.compress(DOCS.encode())[:-9], {}, 400, "gzip"),
        ('{"diff": ', {}, 400, "not valid JSON"),
        ({"diff": DOCS, "colour": 1}, {}, 400, "colour"),
        ({"diff": DOCS, "schema": 2}, {}, 400, "schema"),
        (DOCS, {"project": "a/b"}, 422, "project"),
        (DOCS, {"build_passed": "perhaps"}, 422, "build_passed"),
        (DOCS, {"enviroment": "staging"}, 400, "enviroment"),
        (b"x" * 5_000_000, {}, 413, "uploads"),
    ]
    for body, query, status, cause in refusals:
        reply = stack.call("POST", GATE, body, **query)
        assert (reply.status, cause in reply.json()["error"]) == (status, True), reply.data
    assert stored(stack.service) == []


def test_a_poll_of_no_audit_says_so(stack):
    assert stack.call("GET", f"{GATE}/{uuid.uuid4()}").status == 404
    assert stack.call("GET", f"{GATE}/42").status == 422
    assert stack.call("GET", f"{GATE}/{uuid.uuid4()}", wait="nan").status == 422
    assert stack.call("GET", "/elsewhere").status == 404


def test_a_key_names_one_audit_of_one_change(stack):
    key = {"Idempotency-Key": "deploy-42"}
    first = stack.submit(code("a"), headers=key)
    assert stack.submit(code("a"), headers=key) == first
    assert stack.call("POST", GATE, code("b"), headers=key).status == 409
    stack.wait(first)
    again = stack.call("POST", GATE, code("a"), headers=key)
    assert (again.status, again.json()["id"], again.json()["verdict"]) == (200, first, "APPROVED")
    assert len(stack.call("GET", "/api/admin/audit/reports").json()["reports"]) == 1


def test_a_trial_leaves_no_record_and_tells_nobody(stack):
    assert stack.audit(make_bundle(OPEN_TABLE), trial="true")["verdict"] == "BLOCKING"
    assert stack.audit(DOCS, trial="true")["verdict"] == "SKIP"
    assert stack.call("GET", "/api/admin/audit/reports").json()["reports"] == stack.emails == []


def test_a_poll_with_a_count_brings_each_event_once(stack, model, held):
    audit_id = stack.submit(make_diff(OPEN_TABLE))
    standing = {"events": []}
    while not standing["events"]:
        standing = stack.call("GET", f"{GATE}/{audit_id}", wait=20, after=0).json()
    assert (standing["status"], standing["events"][0]["stage"]) == ("running", "checks")
    assert standing["events"][0]["findings"]
    later = stack.call("GET", f"{GATE}/{audit_id}", after=standing["next"]).json()
    assert "checks" not in [each["stage"] for each in later["events"]]


def test_a_report_too_large_for_a_reply_comes_as_a_link(stack, monkeypatch):
    monkeypatch.setattr(audit_replies, "_MAX_REPLY_BYTES", 100)
    report = stack.audit(make_diff({"README.md": stripe_key()}))
    assert (report["verdict"], report["passed"], report["findings"]) == ("BLOCKING", False, [])
    link = report["report_url"].removeprefix(stack.url)
    assert len(stack.call("GET", link, token=None).json()["findings"]) == 1
    assert stack.call("POST", link, token=None).status == 403


def test_a_storage_outage_is_a_503_and_the_retry_is_taken(stack, faults):
    faults.at(storing("bundles/"), refuse)
    assert stack.call("POST", GATE, DOCS).status == 503
    assert stack.call("POST", GATE, DOCS).status == 200
