"""CI jobs install the rehearsal's engine, when a change needs it."""

import pytest

from tests.support.node import ScriptedNode
from tests.support.runner import CHECKS_ONLY, workflow
from tests.support.shop import secured_table

SHIP = "echo shipped$((1 + 1))"
ON, OFF = ({".gandalf.toml": f"[database]\nrehearse = {value}\n"} for value in ("true", "false"))
MIGRATION = {"supabase/migrations/1_reviews.sql": secured_table()}


@pytest.fixture
def node(runner, tmp_path):
    node = ScriptedNode(tmp_path)
    runner.environment = node.env
    return node


def test_a_fork_cannot_turn_it_off_and_a_failed_install_is_incomplete(runner, github, origin, push, node):
    push(ON)
    push(OFF | MIGRATION, "theirs")
    run = runner.on(github.open(origin, "theirs", fork=True), workflow=workflow())
    assert (run.code, run.outputs["verdict"], "network is down" in run.summary) == (3, "INCOMPLETE", True)
    assert {call.split()[0] for call in node.calls} == {"node", "npm"}
    assert str(run.checkout.path) not in str(node.calls)


def test_nothing_is_installed_unless_it_is_on_and_a_migration_changes(runner, origin, push, node):
    before, turned_on = origin.git("rev-parse", "main"), push(ON | MIGRATION)
    assert runner.push(workflow=workflow(), before=before).code == 0
    push({"a.py": "a = 1\n"})
    assert (runner.push(workflow=workflow(), before=turned_on).code, node.calls) == (0, [])


@pytest.mark.parametrize("asking", [{"rehearse": True}, {"config": ".gandalf.toml"}])
def test_the_input_or_a_config_asks_for_it_and_nothing_ships_unrehearsed(runner, origin, push, node, asking):
    inputs = CHECKS_ONLY | asking | {"deploy": SHIP, "base": origin.git("rev-parse", "main")}
    push(ON | MIGRATION)
    run = runner.push(workflow=workflow(inputs))
    assert (run.code, "network is down" in run.log, "shipped2" in run.log) == (3, True, False)
