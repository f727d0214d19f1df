from functools import partial

import pytest

from gandalf.service.aws.items import Update
from gandalf.service.queue import attempt
from gandalf.service.queue.audits import Audit
from gandalf.service.queue.lane import read_lane
from tests.support import faults as fault
from tests.support.changes import make_diff, stripe_key
from tests.support.faults import CRASHES, code, until
from tests.support.model import finding, findings
from tests.support.stack import GATE


def history(stack):
    listed = stack.call("GET", "/api/admin/audit/reports").json()["reports"]
    return [each["id"] for each in reversed(listed)]


@pytest.mark.parametrize("moment", CRASHES)
def test_a_crash_loses_nothing_and_no_stored_answer_is_paid_for_again(stack, model, faults, moment):
    stack.use_model(model)
    model.default = findings(finding("src/a.ts", "export const a = 1", severity="info"))
    faults.at(*CRASHES[moment])
    report = stack.audit(code("a"))
    until(lambda: not faults.executions(statusFilter="RUNNING"))

    assert (report["verdict"], report["counts"]["info"]) == ("APPROVED", 1)
    assert faults.errors == ["Runtime.ExitError"]
    assert history(stack) == faults.verdicts["default"] == [report["id"]]
    assert len(model.requests) == (2 if moment == "after the model call" else 1)


def test_a_dead_function_holds_its_lane_until_its_deadline(stack, faults, clock):
    faults.hurry = False
    faults.at(fault.noting_checks, fault.die_before)
    ids = [stack.submit(code(name)) for name in "ab"]
    until(lambda: faults.errors)
    clock.advance(minutes=14)
    faults.errors.clear()
    until(lambda: faults.errors.count("BusyError") >= 2)
    assert not faults.verdicts
    clock.advance(minutes=1)
    assert [stack.wait(each)["verdict"] for each in ids] == ["APPROVED", "APPROVED"]


def test_two_crashes_are_incomplete_on_record_and_the_lane_moves_on(stack, faults):
    faults.at(fault.noting_checks, fault.die_before, times=2)
    first, second = (stack.wait(each) for each in [stack.submit(code(name)) for name in "ab"])
    assert (first["verdict"], first["passed"], second["verdict"]) == ("INCOMPLETE", False, "APPROVED")
    assert "crashed twice" in first["files"][0]["reason"]
    assert history(stack) == [first["id"], second["id"]]


def test_a_head_whose_change_cannot_be_read_is_incomplete_and_the_lane_moves_on(stack, faults):
    faults.at(fault.storing("bundles/"), lambda _: fault.AwsReply(200, {}, b""))
    first, second = (stack.wait(each) for each in [stack.submit(code(name)) for name in "ab"])
    assert (first["verdict"], first["passed"], second["verdict"]) == ("INCOMPLETE", False, "APPROVED")
    assert history(stack) == [first["id"], second["id"]]


def test_a_head_that_cannot_even_be_put_on_record_is_incomplete(stack, faults):
    faults.at(fault.recording, fault.refuse, times=4)
    first, second = (stack.wait(each) for each in [stack.submit(code(name)) for name in "ab"])
    assert (first["verdict"], first["passed"], second["verdict"]) == ("INCOMPLETE", False, "APPROVED")


def test_a_head_written_by_a_later_release_is_dropped_and_never_passes(stack, faults):
    faults.at(fault.starting, fault.refuse)
    poisoned = stack.submit(code("a"))
    stack.service.table.write(Update(Audit.key_of(id=poisoned), set={"terms": "of a later release"}))
    assert stack.call("GET", f"{GATE}/{poisoned}").status == 503
    assert stack.audit(code("b"))["verdict"] == "APPROVED"
    assert stack.call("GET", f"{GATE}/{poisoned}").status == 404


def test_a_retry_waits_for_the_function_that_still_lives(stack, model, faults, held):
    faults.at(fault.invoking_audit, partial(fault.disown, once=lambda: model.requests))
    ids = [stack.submit(code(name)) for name in "ab"]
    until(lambda: model.requests and faults.errors.count("BusyError") >= 2)
    assert len(faults.executions()) == 1
    held.set()
    stack.wait(ids[-1])
    assert history(stack) == faults.verdicts["default"] == ids
    assert (len(model.requests), model.most_at_once) == (2, 1)


def test_after_an_abort_the_next_execution_waits_for_the_function_that_still_lives(stack, model, faults, held):
    ids = [stack.submit(code(name)) for name in "ab"]
    until(lambda: model.requests)
    assert faults.abort("default") == 1
    faults.sweep()
    until(lambda: "BusyError" in faults.errors)
    held.set()
    until(lambda: faults.verdicts["default"] == ids)
    assert (len(model.requests), model.most_at_once) == (2, 1)


def test_a_failed_execution_is_followed_by_another(stack, faults):
    faults.at(fault.invoking_audit, fault.refuse, times=6)
    audit_id = stack.submit(code("a"))
    until(lambda: faults.executions(statusFilter="FAILED"))
    assert stack.wait(audit_id)["verdict"] == "APPROVED"


@pytest.mark.parametrize("effect", [fault.conflict, fault.lose_reply])
def test_a_write_that_conflicts_or_loses_its_reply_is_made_once(stack, faults, effect):
    for moment in (fault.joining, fault.claiming, fault.recording, fault.finishing, fault.replacing_turn):
        faults.at(moment, effect)
    report = stack.audit(make_diff({"README.md": stripe_key()}))
    until(lambda: not faults.executions(statusFilter="RUNNING"))

    assert report["verdict"] == "BLOCKING"
    assert history(stack) == faults.arrivals["default"] == faults.verdicts["default"] == [report["id"]]
    assert stack.call("GET", "/api/admin/audit/status").json()["month"]["audits"] == len(stack.emails) == 1
    assert not read_lane(stack.service, "default").pending


def test_a_postponed_audit_keeps_its_place_and_is_no_crash(stack, model, faults, monkeypatch):
    stack.use_model(model)
    with monkeypatch.context() as patch:
        patch.setattr(attempt, "_RESERVE_SECONDS", 900)
        ids = [stack.submit(code(name)) for name in "ab"]
        until(lambda: faults.errors.count("PostponedError") > attempt.MAX_CRASHES)
    assert [stack.wait(each)["verdict"] for each in ids] == ["APPROVED", "APPROVED"]
    assert faults.verdicts["default"] == ids


def test_an_audit_that_is_postponed_for_too_long_is_incomplete(stack, model, faults, clock, monkeypatch):
    stack.use_model(model)
    monkeypatch.setattr(attempt, "_RESERVE_SECONDS", 900)
    audit_id = stack.submit(code("a"))
    until(lambda: "PostponedError" in faults.errors)
    clock.advance(minutes=31)
    assert stack.wait(audit_id)["verdict"] == "INCOMPLETE"
