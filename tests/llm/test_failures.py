import socket
import time
from dataclasses import replace

import pytest

from gandalf.llm.errors import PostponedError
from gandalf.llm.provider import PATIENCE, Provider
from tests.review.samples import BASE, HEAD, causes, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import API_KEY, Reply, ScriptedModel, broken, call, error, findings, overflowing, say
from tests.support.model_rules import RETIRED

TWICE = Reply(findings().blocks * 2)
FAILURES = {
    "401": (error(401), "ANTHROPIC_API_KEY"),
    "402": (error(402), "billing"),
    "403": (error(403), "permissions"),
    "404": (error(404), "unknown or retired"),
    "400": (error(400, message="Your credit balance is too low"), "credit balance is too low"),
    "429": (error(429), "rate-limited (429)"),
    "500": (error(500), "failed (500)"),
    "529": (error(529), "overloaded (529)"),
    "cut stream": (broken(findings()), "broke off"),
    "overload in mid-stream": (broken(findings(), "overloaded"), "overloaded (529)"),
    "refusal": (say("", "refusal"), "declined"),
    "refusal after a whole answer": (replace(findings(), stop_reason="refusal"), "declined"),
    "pause": (replace(findings(), stop_reason="pause_turn"), "pause_turn"),
    "schema failure": (replace(findings(), stop_reason="schema_enforcement_failed"), "schema_enforcement_failed"),
    "unknown stop reason": (replace(findings(), stop_reason="something_new"), "something_new"),
    "context exceeded": (say("", "model_context_window_exceeded"), "did not fit"),
    "max_tokens": (overflowing(findings(wrong_sign())), "raise max_tokens"),
    "prose": (say("It all looks fine."), "report_findings was not called"),
    "nothing": (Reply(stop_reason="end_turn"), "report_findings was not called"),
    "no list": (call("report_findings"), "findings: it is missing"),
    "no object": (Reply([{"type": "tool_use", "name": "report_findings", "json": "[]"}]), "invalid"),
    "cut arguments": (replace(overflowing(findings(wrong_sign())), stop_reason="tool_use"), "invalid"),
    "unknown severity": (findings(wrong_sign(severity="fatal")), "findings.0.severity"),
    "unknown tool": (call("approve"), "report_findings was not called"),
    "two answers": (TWICE, "more than once"),
}


@pytest.fixture(scope="module", autouse=True)
def loaded():
    """The seconds that the review and the checks take to load count against no test's deadline."""
    with ScriptedModel() as server:
        server.audit(HEAD, BASE)


def hasty(model, seconds=5):
    return {"provider": replace(model.provider, patience=seconds)}


@pytest.mark.parametrize(("reply", "cause"), FAILURES.values(), ids=FAILURES)
def test_a_lasting_failure_is_incomplete_with_its_cause_and_is_not_replayed(model, reply, cause):
    run = hasty(model) | {"store": MemoryStore()}
    model.default = reply
    report = model.audit(HEAD, BASE, run=run)
    assert (report.verdict, report.passed, report.findings) == ("INCOMPLETE", False, [])
    assert cause in causes(report)

    model.default = findings(wrong_sign())
    assert model.audit(HEAD, BASE, run=run).verdict == "BLOCKING"


@pytest.mark.parametrize("name", ["429", "500", "529", "cut stream", "overload in mid-stream", "prose", "no list"])
def test_a_passing_failure_is_overcome(model, name):
    model.script(FAILURES[name][0], findings(wrong_sign()))
    assert model.audit(HEAD, BASE, run=hasty(model)).verdict == "BLOCKING"


def test_a_missing_key_offers_checks_only(model):
    report = model.audit(HEAD, BASE, run={"provider": None})
    assert report.verdict == "INCOMPLETE"
    assert "--checks-only" in causes(report)


def test_a_retired_model_is_named_as_the_cause(model):
    report = model.audit(HEAD, BASE, settings=f'model = "{RETIRED}"')
    assert report.verdict == "INCOMPLETE"
    assert f"retired (404): check the `model` setting with `gandalf doctor` [model: {RETIRED}]" in causes(report)


@pytest.mark.parametrize("reply", [error(401), error(429, code="enforced_spend_limit_reached")], ids=["key", "spend"])
def test_what_no_retry_can_mend_is_sent_once_for_all_batches(model, reply):
    model.default = reply
    report = model.audit(many_files(40), settings="concurrency = 1")
    assert {file.review for file in report.files} == {"unreviewed"}
    assert len(model.requests) == 1


def test_broken_streams_are_not_paid_for_in_every_batch(model):
    model.default = broken(findings())
    report = model.audit(many_files(80), settings="concurrency = 1", run=hasty(model))
    assert {file.review for file in report.files} == {"unreviewed"}
    assert len(model.requests) == report.usage.requests == 9


def test_one_refused_file_leaves_the_others_reviewed(model):
    files = many_files(40)
    first = next(iter(files))
    model.default = lambda request: say("", "refusal") if first in paths_in(request) else findings()
    report = model.audit(files)
    assert report.verdict == "INCOMPLETE"
    assert {file.path for file in report.files if file.review == "unreviewed"} == {first}


def test_a_key_that_the_server_echoes_stays_out_of_the_report(model):
    model.default = error(401, message=f"invalid key {API_KEY}")
    report = model.audit(HEAD, BASE)
    assert "invalid key" in causes(report)
    assert API_KEY not in report.model_dump_json()


def test_the_wait_that_a_rate_limit_asks_for_is_kept(model):
    model.script(error(429, retry_after=0.3))
    assert model.audit(HEAD, BASE).verdict == "APPROVED"
    assert model.requests[1].arrived - model.requests[0].arrived >= 0.3


@pytest.mark.parametrize("postpones", [False, True])
def test_a_wait_longer_than_the_patience_is_not_begun(model, postpones):
    model.default = error(429, retry_after=PATIENCE + 1)
    now = time.monotonic()
    report = model.audit(HEAD, BASE, run={"deadline": now + 1800, "postpone_at": now + 800 if postpones else None})
    assert "rate-limited" in causes(report)
    assert len(model.requests) == 1


@pytest.mark.parametrize("silence", ["before the answer", "in mid-stream"])
def test_silence_is_an_outage_once_for_the_whole_change(model, silence):
    model.delay, model.default = 60 * (silence == "before the answer"), broken(findings(), "silent")
    report = model.audit(many_files(40), settings="concurrency = 2", run=hasty(model, 1))
    assert causes(report) == "the model's API did not answer in time"
    assert len(model.requests) <= 2


def test_an_address_where_nothing_listens_is_an_outage(model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        provider = Provider(API_KEY, f"http://127.0.0.1:{closed.getsockname()[1]}", patience=3)
        assert "could not be reached" in causes(model.audit(HEAD, BASE, run={"provider": provider}))


def test_an_address_with_no_scheme_is_named(model):
    provider = replace(model.provider, base_url=model.url.removeprefix("http://"))
    assert "ANTHROPIC_BASE_URL" in causes(model.audit(HEAD, BASE, run={"provider": provider}))


def test_an_answer_that_never_ends_stops_at_the_deadline(model):
    model.default = broken(findings(), "stalled")
    assert "raise --timeout" in causes(model.audit(HEAD, BASE, run={"deadline": time.monotonic() + 1}))


def test_a_postponed_audit_resumes_and_pays_for_each_answer_once(model):
    run = {"store": MemoryStore(), "id": "audit-1"}
    model.script(call("read_file", path="shop/stock.py"), broken(findings(), "stalled"), findings(wrong_sign()))
    with pytest.raises(PostponedError):
        model.audit(HEAD, BASE, run=run | {"postpone_at": time.monotonic() + 2})
    report = model.audit(HEAD, BASE, run=run)

    assert report.verdict == "BLOCKING"
    assert [request.step for request in model.requests] == [0, 1, 1, 0]
    assert (report.usage.requests, report.usage.stored_answers) == (3, 0)
