"""`gandalf init` and the rehearsal of migrations."""

import pytest

from gandalf.settings import parse_settings
from tests.support.node import ScriptedNode

PLAIN = "create table notes (id integer primary key);\n"
SUPABASE = {"supabase/migrations/1_notes.sql": PLAIN}
INSTALL = "gandalf rehearse --install"
GITLAB = ("--host", "gitlab", "--source", "acme/gate@v1", "--format", "json")


@pytest.fixture
def node(tmp_path):
    return ScriptedNode(tmp_path)


def rehearses(folder):
    return parse_settings((folder / ".gandalf.toml").read_text()).database.rehearse


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (SUPABASE | {"sqlite/migrations/1.sql": PLAIN}, "on, for supabase/migrations\n"),
        ({"migrations/1.sql": PLAIN, "requirements.txt": "pymysql"}, "off, since"),
        ({"migrations/1.sql": PLAIN}, "off: if migrations is for PostgreSQL"),
        ({"shop/migrations/0001_initial.py": "", "requirements.txt": "psycopg"}, ""),
    ],
)
def test_it_is_turned_on_only_for_sql_migrations_on_postgresql(gandalf, repo, node, files, said):
    repo.write(files)
    out, is_on = gandalf("init", env=node.env).out, said.startswith("on")
    assert (rehearses(repo.path), INSTALL in out, f"Rehearsal  {said}" in out) == (is_on, is_on, bool(said))
    assert ("Install Node" in out, any("npm" in call for call in node.calls)) == (False, False)


def test_a_machine_with_an_old_node_is_told_what_to_install(gandalf, repo, tmp_path):
    repo.write(SUPABASE)
    out = gandalf("init", env=ScriptedNode(tmp_path, "18.19.0").env).out
    assert (rehearses(repo.path), out.index("Install Node 20") < out.index(INSTALL)) == (True, True)


def test_a_project_of_a_monorepo_counts_its_own_and_shared_migrations_alone(gandalf, repo, node):
    web = repo.path / "apps/web"
    repo.write({"apps/web/package.json": "{}", "apps/api/supabase/migrations/1_notes.sql": PLAIN})
    gandalf("init", cwd=web, env=node.env)
    assert not rehearses(web)
    repo.write(SUPABASE)
    gandalf("init", "--force", cwd=web, env=node.env)
    assert rehearses(web)


@pytest.mark.parametrize(("kept", "is_on"), [('project = "mine"', False), ("database.rehearse = true", True)])
def test_settings_that_are_kept_decide_whether_gitlabs_jobs_get_node(gandalf, repo, node, kept, is_on):
    repo.write({".gandalf.toml": kept} | ({} if is_on else SUPABASE))
    found = gandalf("init", *GITLAB, env=node.env).json
    assert (repo.path / ".gandalf.toml").read_text() == kept
    assert ("apt-get" in found["files"][".gitlab/gandalf.yml"], INSTALL in str(found["next"])) == (is_on, is_on)
