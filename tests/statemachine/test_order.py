import re
from concurrent.futures import ThreadPoolExecutor

from gandalf.service.queue import lane
from tests.support.faults import code, refuse, replacing_turn, starting, until
from tests.support.stack import GATE


def test_ten_at_once_take_turns_and_hold_up_no_other_project(stack, model, faults, held):
    with ThreadPoolExecutor(10) as pool:
        ids = list(pool.map(lambda number: stack.submit(code(f"change{number}x"), project="shop"), range(10)))
    until(lambda: model.requests)

    assert stack.audit(code("elsewhere"), project="blog")["verdict"] == "APPROVED"
    standings = [stack.call("GET", f"{GATE}/{each}").json() for each in faults.arrivals["shop"]]
    assert [each["position"] for each in standings] == [None, *range(2, 11)]
    assert [each["status"] for each in standings] == ["running", *["queued"] * 9]
    assert len(model.requests) == 2

    held.set()
    stack.wait(faults.arrivals["shop"][-1])
    assert [stack.wait(each)["files"][0]["path"] for each in ids] == [f"src/change{n}x.ts" for n in range(10)]
    asked = [ids[n] for request in model.requests for n in range(10) if f"const change{n}x" in request.opening]
    assert asked == faults.verdicts["shop"] == faults.arrivals["shop"]
    assert not faults.errors


def test_a_lane_longer_than_one_execution_drains_with_nobody_polling(stack, faults, held, monkeypatch):
    monkeypatch.setattr(lane, "BATCH", 1)
    ids = [stack.submit(code(name)) for name in "abc"]
    held.set()
    until(lambda: faults.verdicts["default"] == ids)
    assert len(faults.executions()) == 3


def test_one_that_arrives_just_before_the_hand_off_is_audited(stack, faults):
    late = []
    faults.at(replacing_turn, lambda proceed: late.append(stack.submit(code("late"))) or proceed())
    first = stack.submit(code("first"))
    until(lambda: late and faults.verdicts["default"] == [first, *late])


def test_one_that_arrives_just_after_the_hand_off_is_audited_once(stack, faults):
    late = []
    faults.at(replacing_turn, lambda proceed: (proceed(), late.append(stack.submit(code("late"))))[0])
    first = stack.submit(code("first"))
    until(lambda: late and faults.verdicts["default"] == [first, *late])
    assert len(faults.executions()) == 2


def test_the_sweep_starts_a_lane_whose_start_failed(stack, faults):
    faults.at(starting, refuse)
    audit_id = stack.submit(code("a"))
    assert not faults.executions()
    assert faults.sweep() == 1
    until(lambda: faults.verdicts["default"] == [audit_id])


def test_an_experiment_that_format_1_left_in_the_project_s_lane_is_served_there(stack, faults, monkeypatch):
    faults.at(starting, refuse)
    with monkeypatch.context() as patch:
        patch.setattr(lane, "experiments_lane", lambda _: None)
        audit_id = stack.submit(code("a"), trial="true")
    assert stack.wait(audit_id)["verdict"] == "APPROVED"
    assert faults.verdicts == {"default": [audit_id]}


def test_a_head_that_is_cancelled_before_it_starts_ends_once_and_the_lane_moves_on(stack, faults):
    faults.at(starting, refuse)
    cancelled = stack.submit(code("a"))
    assert stack.call("DELETE", f"/api/admin/audit/chat/{cancelled}").json()["status"] == "done"
    assert stack.audit(code("b"))["verdict"] == "APPROVED"
    assert stack.wait(cancelled)["verdict"] == "INCOMPLETE"
    assert len(stack.call("GET", "/api/admin/audit/reports").json()["reports"]) == 2


def test_a_full_lane_refuses_the_next_and_loses_none(stack, faults, held, monkeypatch):
    monkeypatch.setattr(lane, "MAX_WAITING", 2)
    ids = [stack.submit(code(name)) for name in "ab"]
    refused = stack.call("POST", GATE, code("c"))
    assert (refused.status, refused.headers["Retry-After"]) == (429, "30")
    held.set()
    stack.wait(ids[-1])
    assert faults.verdicts["default"] == ids


def test_the_longest_project_name_makes_a_valid_execution_name(stack, faults):
    for trial in ("false", "true"):
        assert stack.audit(code("a"), project="a.b_c-" + "x" * 58, trial=trial)["verdict"] == "APPROVED"
    assert len(faults.verdicts) == 2
    assert all(re.fullmatch(r"[\w-]{1,80}", each["name"]) for each in faults.executions())
