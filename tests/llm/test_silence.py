"""The patience here is 0.5 s, so an answer may pause for 2 s."""

import time
from dataclasses import replace

import pytest

from gandalf.llm.provider import Provider
from tests.review.samples import BASE, HEAD, causes
from tests.support.model import broken, findings


@pytest.fixture(params=["anthropic", "bedrock"])
def audit(request, model):
    provider = model.provider if request.param == "anthropic" else Provider(base_url=model.url, bedrock=True)
    model.audit(HEAD, BASE, run={"provider": provider})  # loads the SDK, which must not count against the patience
    model.requests.clear()
    hasty = replace(provider, patience=0.5)
    return lambda: model.audit(HEAD, BASE, run={"provider": hasty, "deadline": time.monotonic() + 20})


def test_pauses_and_long_thinking_and_writing_are_no_outage(model, audit):
    model.default = replace(findings(), pause=0.7, seconds=1.6)
    assert (audit().verdict, len(model.requests)) == ("APPROVED", 1)


def test_a_stream_of_nothing_but_pings_is_given_up_before_the_deadline(model, audit):
    model.default = broken(findings(), "stalled")
    assert (causes(audit()), len(model.requests)) == ("the model's API did not answer in time", 1)
    assert model.hung_up.wait(5)
