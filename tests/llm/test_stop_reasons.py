"""Answers that end without a result: out of room, with thinking alone, refused, or not JSON."""

import json
from dataclasses import replace

import pytest

from tests.review.samples import BASE, HEAD, PATH, causes, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import Reply, call, findings, overflowing, refutes, say

HIGH = 'effort = "high"'
THINKING_ALONE = Reply(stop_reason="end_turn")


def thinking(reply, high, low):
    return replace(reply, thinking={"high": high, "low": low})


def allowances(model):
    return [(request.body["max_tokens"], request.effort) for request in model.requests]


def unreviewed(report):
    return {file.path for file in report.files if file.review == "unreviewed"}


def refusing(paths):
    return lambda request: say("", "refusal") if set(paths) & set(paths_in(request)) else findings()


@pytest.mark.parametrize("tokens", [20_000, 16_350], ids=["no answer begun", "the answer is cut"])
def test_long_thinking_gets_more_room_at_the_same_effort(model, tokens):
    model.default = thinking(findings(), tokens, tokens)
    report = model.audit(many_files(8, 2), settings=HIGH)
    assert (report.verdict, report.notes) == ("APPROVED", [])
    assert allowances(model) == [(16_384, "high"), (32_768, "high")]


def test_thinking_that_no_room_holds_is_lowered_with_a_note_and_paid_for_once(model):
    files, run = many_files(8, 2), {"store": MemoryStore()}
    model.default = thinking(findings(), 200_000, 2_000)
    report = model.audit(files, settings=HIGH, run=run)
    assert report.verdict == "APPROVED"
    assert "low effort" in report.notes[0]
    assert model.audit(files, {"unchanged.rb": "puts 1\n"}, settings=HIGH, run=run).usage.stored_answers == 3
    assert allowances(model) == [(16_384, "high"), (32_768, "high"), (64_000, "low")]


def test_endless_thinking_costs_three_requests_and_only_the_last_is_bought_again(model):
    files, run = many_files(8, 2), {"store": MemoryStore()}
    model.default = thinking(findings(), 200_000, 200_000)
    report = model.audit(files, settings=HIGH, run=run)
    assert (report.verdict, len(model.requests)) == ("INCOMPLETE", 3)
    assert "thinking left no room" in causes(report)
    assert model.audit(files, settings=HIGH, run=run).usage.requests == 1


def test_room_that_the_limit_cannot_pay_for_gives_way_to_less_effort(model):
    model.default = thinking(findings(), 20_000, 2_000)
    report = model.audit(HEAD, BASE, settings=HIGH + "\nmax_cost_usd = 0.45")
    assert report.verdict == "APPROVED"
    assert allowances(model) == [(16_384, "high"), (16_384, "low")]


def test_the_second_pass_gets_more_room_too(model):
    verdict = refutes(PATH, "check_quantities(order)")
    model.script(findings(wrong_sign()))
    model.second_pass = lambda request: verdict if request.body["max_tokens"] > 16_384 else overflowing(verdict)
    assert model.audit(HEAD, BASE).verdict == "APPROVED"


def test_a_turn_of_thinking_alone_is_not_sent_back_in_either_pass(model):
    verdicts = [THINKING_ALONE, refutes(PATH, "check_quantities(order)")]
    model.script(call("read_file", path=PATH), THINKING_ALONE, findings(wrong_sign()))
    model.second_pass = lambda _: verdicts.pop(0)
    report = model.audit(HEAD, BASE)
    assert (report.verdict, len(report.dropped)) == ("APPROVED", 1)
    assert [request.step for request in model.requests] == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("count", "refused", "most_requests"), [(8, [3], 9), (8, range(7), 15), (30, [0, 17], 25), (30, range(10), 35)]
)
def test_a_refusal_loses_only_the_files_that_cause_it(model, count, refused, most_requests):
    files = many_files(count, 2)
    paths = {sorted(files)[index] for index in refused}
    model.default = refusing(paths)
    report = model.audit(files)
    assert (report.verdict, unreviewed(report)) == ("INCOMPLETE", paths)
    assert "declined to answer" in causes(report)
    assert len(model.requests) <= most_requests


def test_a_retry_asks_only_about_the_refused_file(model):
    files, run = many_files(8, 2), {"store": MemoryStore()}
    model.default = refusing([min(files)])
    model.audit(files, run=run)
    model.default = findings()
    again = model.audit(files, run=run)
    assert (again.verdict, again.usage.requests, paths_in(model.requests[-1])) == ("APPROVED", 1, [min(files)])


def test_a_model_that_refuses_everything_is_not_asked_about_every_file(model):
    files, model.default = many_files(100, 1), say("", "refusal")
    assert unreviewed(model.audit(files)) == set(files)
    assert len(model.requests) < 45


@pytest.mark.parametrize("ending", ["", '], "findings": []}', ",]}"], ids=["cut", "a second list", "a stray comma"])
def test_input_that_is_not_json_never_passes_and_goes_back_to_the_model(model, ending):
    text = '{"findings": [' + json.dumps(wrong_sign()) + ending
    model.default = Reply([{"type": "tool_use", "name": "report_findings", "json": text}])
    report = model.audit(HEAD, BASE)
    assert (report.verdict, "invalid JSON" in causes(report)) == ("INCOMPLETE", True)
    assert model.requests[1].body["messages"][1]["content"][-1]["input"] == {"INVALID_JSON": text}
