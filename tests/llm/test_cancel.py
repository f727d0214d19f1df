import time

import pytest

from gandalf.llm import scheduler
from tests.review.samples import BASE, HEAD, PATH, by_model, causes, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore, stripe_key
from tests.support.model import broken, error, finding, findings

CAUSE = "the audit was cancelled by Ada"


def unreviewed(report):
    return {file.path for file in report.files if file.review == "unreviewed"}


def once_answered(store):
    return {"store": store, "cancelled_by": lambda: "Ada" if store else None}


def test_it_keeps_the_findings_of_the_checks_and_of_finished_batches(model):
    head = many_files(40) | {"pay.py": f'KEY = "{stripe_key()}"\n'}

    def one_finding(request):
        path = next(each for each in paths_in(request) if each.endswith(".rb"))
        return findings(finding(path, head[path].split("\n")[0]))

    model.default = one_finding
    report = model.audit(head, settings="concurrency = 1", run=once_answered(MemoryStore()))

    (request,), (found,) = model.requests, by_model(report)
    assert (report.verdict, len(report.findings), causes(report)) == ("BLOCKING", 2, CAUSE)
    assert unreviewed(report) == head.keys() - paths_in(request) | {found.file}
    assert report.usage.cost_usd > 0


def test_an_unverified_finding_stands_and_the_next_audit_judges_it(model):
    store = MemoryStore()
    model.script(findings(wrong_sign()))
    report = model.audit(HEAD | many_files(1), BASE, run=once_answered(store))
    assert (report.verdict, unreviewed(report), len(model.requests)) == ("BLOCKING", {PATH}, 1)

    again = model.audit(HEAD | many_files(1), BASE, run={"store": store})
    assert (again.reused, again.usage.stored_answers, model.requests[-1].is_second_pass) == (False, 1, True)


@pytest.mark.parametrize("checks_only", [False, True])
def test_one_that_is_cancelled_with_nothing_left_to_ask_neither_passes_nor_is_stored(model, checks_only):
    store, who = MemoryStore(), []
    late = {"store": store, "on_concluding": lambda: who.append("Ada"), "cancelled_by": lambda: "".join(who)}
    report = model.audit(HEAD, BASE, run=late, checks_only=checks_only)
    assert (report.verdict, report.passed, report.assessment, causes(report)) == ("INCOMPLETE", False, None, CAUSE)
    assert not model.audit(HEAD, BASE, run={"store": store}, checks_only=checks_only).reused


@pytest.mark.parametrize("reply", [broken(findings(), "stalled"), error(429, retry_after=20)], ids=["stream", "wait"])
def test_cancelling_ends_what_is_awaited(model, monkeypatch, reply):
    monkeypatch.setattr(scheduler, "_CANCEL_POLL_SECONDS", 0.2)
    model.default = reply

    def cancelled_by():
        return "Ada" if len(model.requests) > 1 and time.monotonic() > model.requests[1].arrived + 0.3 else None

    assert causes(model.audit(many_files(40), settings="concurrency = 2", run={"cancelled_by": cancelled_by})) == CAUSE
    assert len(model.requests) == 2
    assert time.monotonic() - model.requests[0].arrived < 10
    assert reply.status != 200 or model.hung_up.wait(5)
