"""The client against the service."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.repo import GANDALF
from tests.support.shop import REVIEWS, SHOP, open_table, secured_table

AUDIT, SHIP = ("audit", "--checks-only", "--format", "json"), ("--", "echo", "shipped")


@pytest.fixture
def shop(repo, gandalf, stack, monkeypatch):
    for name, value in stack.env.items():
        monkeypatch.setenv(name, value)
    repo.commit(SHOP)
    assert gandalf("deployed").code == 0
    return repo


@pytest.fixture
def down():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield {"GANDALF_URL": f"http://127.0.0.1:{held.getsockname()[1]}"}


def state(gandalf):
    return gandalf("status", "--format", "json").json


def test_the_service_finds_what_the_client_finds_alone(shop, gandalf):
    shop.commit({REVIEWS: open_table()})
    served, alone = gandalf(*AUDIT), gandalf(*AUDIT, env={"GANDALF_URL": ""})
    assert (served.code, alone.code, served.json["findings"]) == (1, 1, alone.json["findings"])


def test_a_large_bundle_goes_through_the_bucket(shop, gandalf, stack, monkeypatch):
    monkeypatch.setattr("gandalf_cli.gates.remote.client._MAX_INLINE_BYTES", 100)
    shop.commit({REVIEWS: open_table()})
    result = gandalf(*AUDIT)
    assert result.code == 1, result.err


def test_a_wrong_token_is_exit_2_and_an_outage_exit_3(shop, gandalf, down, monkeypatch):
    monkeypatch.setattr("gandalf_cli.gates.remote.client._RETRY_SECONDS", 0.5)
    refused, unanswered = gandalf(*AUDIT, env={"GANDALF_TOKEN": "wrong"}), gandalf(*AUDIT, env=down)
    assert (refused.code, "GANDALF_TOKEN" in refused.err) == (2, True)
    assert (unanswered.code, "--override" in unanswered.err) == (3, True)


def test_an_override_ships_with_a_token_that_has_expired_and_is_recorded_later(shop, gandalf):
    head = shop.commit({REVIEWS: open_table()})
    result = gandalf("deploy", "--override", "The shop is down", *SHIP, env={"GANDALF_TOKEN": "expired"})
    assert (result.code, "shipped" in result.out, "refused the token" in result.err) == (0, True, True)
    assert [(each["commit"], each["stage"]) for each in state(gandalf)["unreviewed"]] == [(head, "done")]


def test_the_deploy_token_is_told_what_dismissing_needs(shop, gandalf):
    shop.commit({REVIEWS: open_table()})
    result = gandalf("findings", "dismiss", gandalf(*AUDIT).json["findings"][0]["fingerprint"], "--reason", "Fine")
    assert (result.code, "GANDALF_ADMIN_TOKEN" in result.err) == (2, True)


def test_deploys_from_two_clones_take_turns(shop, tmp_path):
    log, clones = tmp_path / "log", [shop, shop.clone(tmp_path / "other")]
    command = ("deploy", "--", "sh", "-c", 'echo in >> "$0"; sleep 1; echo out >> "$0"', str(log))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda clone: clone.gandalf(*command), clones))
    assert ([each.code for each in results], log.read_text().split()) == ([0, 0], ["in", "out"] * 2)


def test_a_killed_deploy_frees_the_lease(shop, gandalf, clock):
    command = [*GANDALF, "deploy", "--", sys.executable, "-uc", "print('held'); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=shop.path, start_new_session=True, **pipes) as holder:
        next(row for row in holder.stdout if row.strip() == b"held")
        os.killpg(holder.pid, signal.SIGKILL)
    waiter = gandalf("deploy", "--timeout", "0.1", *SHIP)
    assert (waiter.code, f"process {holder.pid}" in waiter.err) == (3, True)
    clock.advance(seconds=31)
    assert gandalf("deploy", "--timeout", "0.1", "--rollback", *SHIP).code == 0


def test_a_rollback_passes_with_the_model_down(shop, gandalf, stack):
    stack.use_model(None)
    old = state(gandalf)["live"]
    shop.commit({REVIEWS: secured_table()})
    assert gandalf("deploy", *SHIP).code == 3
    gandalf("deployed")
    shop.git("checkout", "--quiet", old)
    assert (gandalf("deploy", "--rollback", *SHIP).code, state(gandalf)["live"]) == (0, old)


def test_an_override_works_with_the_service_down_and_is_on_record_once_it_is_back(shop, gandalf, stack, down, clock):
    clock.advance(minutes=-1)
    gandalf("deployed")
    head = shop.commit({REVIEWS: open_table()})
    result = gandalf("deploy", "--override", "Checkout is down", *SHIP, env=down)
    assert (result.code, result.out) == (0, "shipped\n")
    clock.advance(minutes=5)
    back = state(gandalf)
    assert (back["live"], [each["reason"] for each in back["unreviewed"]]) == (head, ["Checkout is down"])
    assert "Checkout is down" in stack.emails[-1].get_content()
