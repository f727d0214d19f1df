from dataclasses import replace
from typing import get_args

import anthropic.types
import pytest

from gandalf.llm.cost import is_priced
from gandalf.settings import Settings
from tests.review.samples import BASE, HEAD, causes, many_files, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import call, findings, say


def weighted_input(usage):
    return usage.input_tokens + 1.25 * usage.cache_write_tokens + 0.1 * usage.cache_read_tokens


@pytest.mark.parametrize(
    ("settings", "price_in", "price_out"),
    [
        ("", 2, 10),
        ('model = "claude-sonnet-4-6"', 3, 15),
        ('model = "claude-opus-5-6"', 4, 20),
        ('model = "claude-fable-5-2"', 8, 40),
        ('model = "eu.anthropic.claude-haiku-5-5-20261001-v1:0"', 0.11, 0.55),
        ('model = "global.anthropic.claude-opus-4-6-v1"', 5, 25),
        ('model = "own"\nprices.own = {input = 7, output = 9}', 7, 9),
    ],
)
def test_the_cost_covers_both_passes_and_the_cache(model, settings, price_in, price_out):
    model.script(findings(wrong_sign()))
    usage = model.audit(HEAD, BASE, settings=settings).usage
    assert (usage.requests, usage.output_tokens) == (2, 200)
    assert usage.cache_read_tokens > 0
    assert usage.cost_usd == pytest.approx((weighted_input(usage) * price_in + 200 * price_out) / 1e6, abs=1e-6)


def test_every_model_that_the_sdk_names_has_a_price():
    names = get_args(get_args(anthropic.types.Model)[0])
    assert Settings().model in names
    assert [name for name in names if not is_priced(Settings(model=name))] == []


def test_the_cost_of_an_unpriced_model_is_unknown_and_still_bounded(model):
    assert model.audit(HEAD, BASE, settings='model = "own"').usage.cost_usd is None
    assert "[prices]" in causes(model.audit(HEAD, BASE, settings='model = "own"\nmax_cost_usd = 0.5'))


def test_nothing_is_sent_that_could_pass_the_limit(model):
    report = model.audit(HEAD, BASE, settings="max_cost_usd = 0.01")
    assert (report.verdict, model.requests) == ("INCOMPLETE", [])
    assert "max_cost_usd ($0.01)" in causes(report)


def test_batches_side_by_side_stay_within_the_limit_and_a_second_audit_goes_on(model):
    model.default = replace(findings(), output_tokens=16_000)
    files, options = many_files(50), {"settings": "max_cost_usd = 0.8", "run": {"store": MemoryStore()}}
    first = model.audit(files, **options)
    assert first.verdict == "INCOMPLETE"
    assert 0.4 < first.usage.cost_usd <= 0.8

    second = model.audit(files, **options)
    assert second.usage.stored_answers == first.usage.requests
    assert len({request.raw for request in model.requests}) == len(model.requests) > first.usage.requests


def test_exploring_stops_at_the_limit(model):
    model.default = replace(call("list_files", prefix=""), output_tokens=16_000)
    report = model.audit(HEAD, BASE, settings="max_cost_usd = 0.4")
    assert "max_cost_usd" in causes(report)
    assert len(model.requests) == 2


def test_a_stored_finding_cannot_be_rolled_away_by_a_retry(model):
    files, run = many_files(30) | HEAD, {"store": MemoryStore()}
    model.default = lambda request: findings(wrong_sign()) if "net - net" in request.opening else say("", "refusal")
    assert not model.audit(files, BASE, run=run).complete

    model.default = findings()
    retried = model.audit(files, BASE, run=run)
    assert (retried.complete, retried.verdict) == (True, "BLOCKING")


def test_a_fresh_audit_asks_again(model):
    run = {"store": MemoryStore()}
    model.audit(HEAD, BASE, run=run)
    model.audit(HEAD, BASE, run=run | {"fresh": True})
    assert model.requests[0].raw == model.requests[1].raw


def test_a_damaged_stored_answer_is_bought_again(model):
    store = MemoryStore()
    model.audit(HEAD, BASE, run={"store": store})
    damaged = MemoryStore({key: value[:20] for key, value in store.items() if key.startswith("answers/")})
    assert model.audit(HEAD, BASE, run={"store": damaged}).usage.requests == 1


def test_a_request_does_not_depend_on_the_commit_or_where_it_goes(model):
    model.audit(HEAD, BASE)
    model.audit(HEAD, BASE, commits=["0123abcd"], subject="Mend the tax", environment="staging")
    assert model.requests[0].raw == model.requests[1].raw


def test_a_bundles_cap_only_lowers_the_limit(model):
    assert "--max-cost" in causes(model.audit(HEAD, BASE, max_cost_usd=0.01))
    assert "max_cost_usd ($0.01)" in causes(model.audit(HEAD, BASE, settings="max_cost_usd = 0.01", max_cost_usd=9))
    assert not model.requests


def test_the_same_change_is_paid_for_once_whatever_its_cap(model):
    run = {"store": MemoryStore()}
    model.audit(HEAD, BASE, run=run, max_cost_usd=1)
    assert model.audit(HEAD, BASE, run=run).reused


def test_a_second_pass_that_the_limit_prevents_is_left_to_the_next_audit(model):
    run, model.default = {"store": MemoryStore()}, replace(findings(wrong_sign()), output_tokens=16_000)
    capped = model.audit(HEAD, BASE, run=run, max_cost_usd=0.3)
    assert (capped.verdict, capped.complete) == ("BLOCKING", False)
    assert model.audit(HEAD, BASE, run=run).complete
    assert [request.is_second_pass for request in model.requests] == [False, True]
