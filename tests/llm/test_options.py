"""Servers that reject the optional fields of a request."""

from dataclasses import replace

import pytest

from gandalf.llm.provider import Provider
from gandalf.review.model_probe import describe_model
from tests.review.samples import BASE, HEAD, causes, many_files, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import call, error, findings

EAGER, MODEL = "eager_input_streaming", "claude-sonnet-5-6"


@pytest.fixture(params=["anthropic", "bedrock"])
def provider(request, model):
    return model.provider if request.param == "anthropic" else Provider(base_url=model.url, bedrock=True)


def has_options(request):
    return "thinking" in request.body and all(tool.get(EAGER) for tool in request.body["tools"])


@pytest.mark.parametrize("unknown", [(), (EAGER,), ("thinking",), ("thinking", EAGER)])
def test_one_request_is_rejected_however_many_batches_start_together(model, provider, unknown):
    model.unknown = unknown
    assert model.audit(many_files(30), run={"provider": provider}).verdict == "APPROVED"
    assert len(model.requests) > 1
    assert (len(model.unknown_seen), set(map(has_options, model.requests))) == (bool(unknown), {not unknown})


def test_a_rejection_need_not_name_the_field_nor_come_first(model):
    model.script(error(529))
    model.default = lambda request: error(422, message="Bad request") if has_options(request) else findings()
    assert model.audit(many_files(30)).verdict == "APPROVED"
    assert sum(map(has_options, model.requests)) == 2


def test_a_server_that_buffers_its_answer_may_be_silent_for_long(model):
    model.unknown = (EAGER,)
    model.audit(HEAD, BASE)  # loads the review, which must not count against the patience
    model.default = replace(findings(), seconds=0.7)
    assert model.audit(HEAD, BASE, run={"provider": replace(model.provider, patience=0.5)}).verdict == "APPROVED"


@pytest.mark.parametrize("later", [(EAGER,), ()], ids=["still rejects", "now accepts"])
def test_a_conversation_goes_on_from_its_stored_answers(model, later):
    run, model.unknown = {"store": MemoryStore()}, (EAGER,)
    model.script(call("read_file", path="shop/stock.py"), error(401), findings(wrong_sign()))
    assert not model.audit(HEAD, BASE, run=run).complete

    model.unknown = later
    report = model.audit(HEAD, BASE, run=run)
    assert (report.verdict, report.complete, report.usage.stored_answers) == ("BLOCKING", True, 1)
    assert has_options(model.requests[-1]) == (not later)


def test_the_doctor_asks_as_a_review_does_and_fails_when_one_would(model, provider):
    def shape(request):
        return {name: request.body[name] for name in request.body.keys() - {"system", "messages", "output_config"}}

    for model.unknown in ((), (EAGER,)):
        assert model.audit(HEAD, BASE, run={"provider": provider}).complete
        assert describe_model(provider, MODEL, 16384).served
        assert shape(model.requests[-1]) == shape(model.requests[-2])

    model.unknown = ("output_config",)
    status = describe_model(provider, MODEL, 16384)
    assert (status.served, status.problem) == (False, causes(model.audit(HEAD, BASE, run={"provider": provider})))
    assert "output_config" in status.problem
