import pytest

from tests.cli.fix.shop import SHOP, script_agent
from tests.support.model import say
from tests.support.rehearsals import FOLDER, MIGRATION, POLICY, PROOF, let_checks_find, proved_finding


@pytest.mark.parametrize(("hidden", "is_shown"), [("private/", True), ("001_*", False)])
def test_the_agent_gets_a_proof_unless_it_may_quote_a_hidden_file(repo, gandalf, model, monkeypatch, hidden, is_shown):
    let_checks_find(monkeypatch, proved_finding())
    settings = SHOP[".gandalf.toml"].replace("[fix]", f'hide_from_model = ["{hidden}"]\n[fix]')
    repo.commit(SHOP | {".gandalf.toml": settings, f"{FOLDER}/001_init.sql": "select 1;\n"})
    repo.commit({MIGRATION: f"{POLICY}\n"})
    asked = script_agent(model, say("", "refusal"))

    done = gandalf("fix", "--yes", env=model.env)

    assert [f"{PROOF.sql}\nIt answered: UPDATE 1" in each.opening for each in asked[:1]] == [True] * is_shown
    assert any(b"UPDATE 1" in each.raw for each in model.requests) is is_shown
    assert ("keeps a migration from the model" in done.out + done.err) is not is_shown
