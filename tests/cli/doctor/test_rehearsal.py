import pytest

from gandalf_cli.doctor import rehearsal
from gandalf_cli.rehearsal.engine.connection import EngineError
from gandalf_cli.rehearsal.engine.location import cache_folder, find_installation
from tests.support.node import ScriptedNode

ON = {".gandalf.toml": "[database]\nrehearse = true\n"}
MIGRATION = {"supabase/migrations/1_notes.sql": "create table notes (id int);\n"}


def test_where_it_is_off_and_could_be_on_there_is_a_hint_that_fails_nothing(doctor, repo, tmp_path):
    node = ScriptedNode(tmp_path)
    repo.write(MIGRATION)
    found = doctor("--checks-only", env=node.env)
    assert found["rehearsal"].startswith("skipped: it is off: to have PostgreSQL run supabase/migrations")
    assert (found["code"], node.calls) == (0, [])


@pytest.mark.parametrize(("version", "remedy"), [("18.19.0", "install 20"), ("22.14.0", "gandalf rehearse --install")])
def test_what_is_missing_fails_with_its_remedy(doctor, repo, tmp_path, version, remedy):
    repo.write(ON | MIGRATION)
    found = doctor("--checks-only", env=ScriptedNode(tmp_path, version).env)
    assert (found["code"], found["rehearsal"][:6], remedy in found["rehearsal"]) == (1, "failed", True)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """As it looks from outside. Its Node starts nothing."""
    for name, value in ScriptedNode(tmp_path).env.items():
        monkeypatch.setenv(name, value)
    cache_folder().mkdir(parents=True)
    (cache_folder() / "empty.tar").touch()


def test_an_installation_that_does_not_start_fails(doctor, repo, installed):
    repo.write(ON | MIGRATION)
    found = doctor("--checks-only")
    assert (found["code"], "installs it anew" in found["rehearsal"]) == (1, True)


def test_a_project_with_nothing_to_rehearse_is_warned(doctor, repo, installed, monkeypatch):
    monkeypatch.setattr(rehearsal, "engine_version", lambda: "PostgreSQL 19.0")
    repo.write(ON | {"shop/migrations/0001_initial.py": ""})
    assert doctor("--checks-only")["rehearsal"].startswith("warning: PostgreSQL 19.0 starts under Node 22.14, but")


@pytest.mark.slow
def test_a_sound_installation_is_really_started(doctor, repo):
    try:
        find_installation()
    except EngineError as error:
        pytest.skip(str(error))
    repo.write(ON | MIGRATION)
    assert doctor("--checks-only")["rehearsal"].startswith("ok: PostgreSQL ")
