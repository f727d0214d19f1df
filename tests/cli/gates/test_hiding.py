"""What `hide_from_model` names reaches the model by no road, behind either gate."""

import pytest

from tests.cli.gates.team import search
from tests.support.model import Reply, call, finding, findings
from tests.support.office import ADMIN

MARK = "margin of 42"
PRIVATE = f'export const note = "{MARK}";\n'
HIDING = {".gandalf.toml": 'hide_from_model = ["private/"]\n'}
EDIT = search("count(name);")
with_service = pytest.mark.parametrize("team", ["service"], indirect=True)


def read(team, *paths):
    """From now on the model asks for these files, as they are and as they were, and searches."""
    calls = [call("read_file", path=path, before=before) for path in paths for before in (False, True)]
    asking = Reply([block for each in [*calls, call("search", text="margin of")] for block in each.blocks])
    team.model.requests.clear()
    team.model.default = lambda request: findings() if request.step else asking


def audit(team, *paths, flags=(), **options):
    read(team, *paths)
    return team.ask("audit", "--base", "HEAD~1", *flags, **options)


def sent(team):
    assert team.model.requests
    return "".join(request.raw.decode() for request in team.model.requests)


def override(team, *patterns):
    changes = {"project": team.repo.path.name, "settings": {"hide_from_model": patterns}}
    assert "error" not in team.stack.call("PATCH", f"{ADMIN}/settings", changes).json()


def link(team, name, target):
    (team.repo.path / name).symlink_to(target)


MONOREPO = HIDING | {
    "private/a.ts": PRIVATE,
    "apps/web/.gandalf.toml": 'project = "web"\npaths = ["apps/web/"]\nhide_from_model = ["src/keys/"]\n',
    "apps/web/src/keys/b.ts": PRIVATE,
    "apps/admin/.gandalf.toml": 'project = "admin"\nhide_from_model = ["lib/rates/"]\n',
    "apps/admin/lib/rates/c.ts": PRIVATE,
}
IN_MONOREPO = [path for path, text in MONOREPO.items() if text == PRIVATE]


def test_every_settings_file_of_a_monorepo_hides(team):
    team.repo.commit(MONOREPO)
    team.repo.commit({"apps/web/a.ts": "export const a = 1;\n"})
    report = audit(team, *IN_MONOREPO, cwd=team.repo.path / "apps/web")
    assert {each["asked"] for each in report["refused_reads"]} == set(IN_MONOREPO)
    assert MARK not in sent(team)


@pytest.mark.parametrize("team", ["standalone"], indirect=True)
def test_a_replay_hides_what_is_hidden_today(team):
    team.repo.commit(dict.fromkeys(IN_MONOREPO, PRIVATE) | {"apps/web/a.ts": "export const a = 1;\n"})
    team.repo.commit(MONOREPO)
    read(team, *IN_MONOREPO)
    team.ask("replay", "--last", "2", cwd=team.repo.path / "apps/web")
    assert "export const a" in sent(team)
    assert MARK not in sent(team)


def test_other_settings_unhide_nothing(team, tmp_path):
    team.repo.commit(HIDING)
    team.repo.commit(EDIT | {"private/a.ts": PRIVATE})
    (config := tmp_path / "other.toml").write_text('hide_from_model = ["!private/"]\n')
    audit(team, "private/a.ts", flags=["--config", config])
    assert MARK not in sent(team)


def test_a_new_pattern_hides_at_once_what_the_change_leaves_alone(team):
    team.repo.commit({"private/a.ts": PRIVATE})
    team.repo.commit(HIDING | {"private/new.ts": "export const brought = 1;\n"})
    audit(team, "private/a.ts")
    assert "const brought" in sent(team)
    assert MARK not in sent(team)


def test_a_misplaced_list_hides_and_is_told_of(team):
    team.repo.commit({".gandalf.toml": '[checks]\nhide_from_model = ["private/"]\n', "private/a.ts": PRIVATE})
    team.repo.commit(EDIT)
    assert ".gandalf.toml is taken to hide private/ from the model." in audit(team, "private/a.ts")["notes"]
    assert MARK not in sent(team)


def test_a_list_that_cannot_be_read_lets_only_its_repair_be_reviewed(team):
    team.repo.commit({".gandalf.toml": 'hide_from_model = ["private/"\n', "private/a.ts": PRIVATE})
    team.repo.commit(EDIT)
    report = audit(team)
    assert (report["verdict"], team.model.requests) == ("INCOMPLETE", [])
    assert "hide_from_model cannot be read in .gandalf.toml" in report["files"][0]["reason"]
    assert audit(team, flags=["--checks-only"])["passed"]

    team.repo.commit(HIDING)
    assert audit(team, "private/a.ts")["verdict"] == "APPROVED"
    assert MARK not in sent(team)


class TestMovingIntoHiding:
    @pytest.fixture(autouse=True)
    def moved(self, team):
        team.repo.commit(HIDING | {"lib/guard.ts": PRIVATE})
        team.repo.commit({"lib/guard.ts": None, "private/guard.ts": PRIVATE})

    def test_the_review_learns_of_it_without_the_text_and_the_report_counts_it(self, team):
        files = {each["path"]: each for each in audit(team, "lib/guard.ts")["files"]}
        assert "File: lib/guard.ts (deleted)" in sent(team)
        assert MARK not in sent(team)
        assert files["private/guard.ts"]["unread"]
        assert "moved from lib/guard.ts" in files["private/guard.ts"]["reason"]

    def test_the_review_can_stop_it(self, team):
        gone = finding("lib/guard.ts", "[This file was moved to a path that is kept from you, with its text.]")
        for _ in range(2):
            assert not team.audit("--base", "HEAD~1", finds=[gone])["passed"]
        assert MARK not in sent(team)


@with_service
class TestOverride:
    def test_it_holds_beside_the_file(self, team):
        team.repo.commit(HIDING)
        team.repo.commit(EDIT | {"private/a.ts": PRIVATE, "other/b.ts": PRIVATE})
        override(team, "other/", "!private/")
        audit(team, "private/a.ts", "other/b.ts")
        assert MARK not in sent(team)

    def test_a_manual_audit_heeds_the_last_file_too(self, team):
        team.repo.commit(HIDING)
        team.gandalf("deployed")
        team.repo.commit(EDIT)
        audit(team)
        override(team, "other/")
        pasted = {"project": team.repo.path.name, "title": "Try", "path": "private/a.ts", "content": PRIVATE}
        assert "settings: hide_from_model" in team.stack.call("POST", f"{ADMIN}/chat", pasted).data.decode()
        assert MARK not in sent(team)

    def test_a_rerun_heeds_what_the_file_has_hidden_since(self, team):
        team.repo.commit(EDIT | {"private/a.ts": PRIVATE})
        old = audit(team)
        team.repo.commit(HIDING)
        team.gandalf("deployed")
        team.repo.commit(search())
        audit(team, "private/a.ts")
        again = team.stack.call("POST", f"{ADMIN}/rerun", {"report_id": old["id"], "fresh": True})
        team.stack.wait(again.json()["id"])
        assert "+   count(name);" in sent(team)
        assert MARK not in sent(team)

    def test_no_link_gives_a_hidden_text_another_name(self, team):
        link(team, "AGENTS.md", "private/notes.md")
        link(team, "lib/notes.ts", "../private/notes.md")
        team.repo.commit({"private/notes.md": f"You must know the {MARK}.\n"})
        team.repo.commit(EDIT | {"private/notes.md": f"You must keep the {MARK}.\n"})
        override(team, "private/")
        audit(team)
        assert MARK not in sent(team)

    def test_a_file_that_is_moved_out_is_reviewed(self, team):
        team.repo.commit({"private/a.ts": PRIVATE})
        team.repo.commit({"private/a.ts": None, "lib/a.ts": PRIVATE})
        override(team, "private/")
        assert audit(team)["verdict"] == "APPROVED"
        assert "File: lib/a.ts (new)" in sent(team)

    def test_the_fix_agent_heeds_it_and_every_settings_file(self, team):
        team.repo.commit(MONOREPO | {"other/d.ts": PRIVATE})
        override(team, "other/")
        read(team, *IN_MONOREPO, "other/d.ts")
        team.gandalf("fix", "--issue", "The search is slow", "--test", "true", "--no-sandbox", "--no-wait")
        assert "kept from the model" in sent(team)
        assert MARK not in sent(team)

    def test_a_memory_starts_again_once_more_is_hidden(self, team):
        def approve(number, positive):
            team.repo.commit({"lib/rates.ts" if number == 1 else "lib/a.ts": f"export const a = {number};\n"})
            team.model.requests.clear()
            team.model.default = findings(positives=[positive])
            team.ask("audit", "--base", "HEAD~1")
            return sent(team)

        approve(1, f"The {MARK} is a constant")
        assert MARK in approve(2, "It is short")
        override(team, "lib/rates.ts")
        assert MARK not in approve(3, "It is plain")
        later = approve(4, "It is clear")
        assert "It is plain" in later
        assert MARK not in later
