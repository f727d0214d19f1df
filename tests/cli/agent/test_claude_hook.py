"""The hook gets the events that Claude Code documents, through the commands of the example's settings."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.cli.gates.team import FLAW, GUARD, SEARCH, flaw, printed, search
from tests.support.changes import stripe_key
from tests.support.model import findings, mends
from tests.support.repo import Repo
from tests.support.shop import REVIEWS, open_table, secured_table

HOOKS = json.loads((Path(__file__).parents[3] / "examples/hooks/claude-settings.json").read_text())["hooks"]


@dataclass
class Claude:
    gandalf: object
    project: Path
    flags: tuple = ("--checks-only",)
    session: str = "../abc123"
    cwd: Path | None = None
    is_continuing: bool = False

    def send(self, name, **fields):
        event = {"session_id": self.session, "transcript_path": "/nowhere.jsonl", "cwd": str(self.cwd or self.project)}
        event |= {"permission_mode": "default", "hook_event_name": name} | fields
        words = shlex.split(HOOKS[name][0]["hooks"][0]["command"])[1:]
        env = {"CLAUDE_PROJECT_DIR": str(self.project)}
        done = self.gandalf(*words, *self.flags, stdin=json.dumps(event).encode(), env=env, cwd=event["cwd"])
        assert done.code == 0, done.err
        return done.json if done.out else {}

    def prompt(self):
        self.is_continuing = False
        assert self.send("UserPromptSubmit", prompt="Add reviews") == {}

    def stop(self):
        reply = self.send("Stop", stop_hook_active=self.is_continuing, last_assistant_message="Done.")
        self.is_continuing = reply.get("decision") == "block"
        return reply

    def is_sent_back(self):
        return "decision" in self.stop()

    def told(self):
        """What the person reads, when the agent is let go."""
        reply = self.stop()
        assert set(reply) == {"systemMessage"}
        return reply["systemMessage"]


@pytest.fixture
def claude(shop, gandalf):
    (claude := Claude(gandalf, shop.path)).prompt()
    return claude


def test_the_agent_gets_the_checklist_and_stops_once_it_has_corrected_it(shop, claude):
    shop.write({REVIEWS: open_table()})
    reply = claude.stop()
    assert reply["decision"] == "block" and f"- [ ] C-01 {REVIEWS}:1" in reply["reason"]
    shop.write({REVIEWS: secured_table()})
    assert claude.told().startswith("Gandalf: APPROVED")


def test_rounds_are_bounded_for_each_session_and_task_and_the_person_is_told_what_is_left(shop, claude, gandalf):
    other = Claude(gandalf, shop.path, session="other")
    other.prompt()
    for number in range(3):
        shop.write({REVIEWS: open_table(f"try_{number}")})
        assert f"round {number + 1} of 3" in claude.stop()["reason"]
    shop.commit({REVIEWS: open_table()})
    told = claude.told()
    assert "did not pass" in told and f"C-01 {REVIEWS}:1" in told
    assert gandalf(*printed(told, "what to do")).code == 1

    claude.is_continuing = True  # another hook keeps it going
    shop.write({"lib/price.ts": "export const price = 2;\n"})
    assert not claude.is_sent_back()
    assert "round 1 of 3" in other.stop()["reason"]
    claude.prompt()
    shop.write({"lib/price.ts": "export const price = 3;\n"})
    assert "round 1 of 3" in claude.stop()["reason"]


def test_an_unchanged_tree_is_not_audited_again(shop, claude, gandalf, model, monkeypatch):
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    claude.flags, model.default = (), findings(flaw())
    assert claude.stop() == {}
    claude.prompt()
    shop.write(search(FLAW))
    assert claude.is_sent_back()
    assert "Input reaches a query" in claude.told()

    shop.write({REVIEWS: open_table()})  # the person's own edit, and then a question
    claude.prompt()
    assert claude.stop() == {}
    assert (len(model.requests), len(gandalf("reports", "--format=json").json["reports"])) == (2, 1)


def test_what_no_edit_mends_goes_to_the_person(shop, claude):
    claude.flags = ()
    shop.write(search("log(name);") | {"public/intro.lottie": b"PK\0\1"})
    told = claude.told()
    assert all(part in told for part in ("did not pass", "INCOMPLETE", "ANTHROPIC_API_KEY", "intro.lottie"))

    claude.prompt()
    shop.commit({"lib/pay.ts": f'export const key = "{stripe_key()}";\n'})
    shop.write({"lib/pay.ts": "export const key = process.env.KEY;\n"})
    assert "It must be revoked" in claude.told()


@pytest.mark.parametrize(
    ("path", "text"),
    [(".gandalf.toml", "fail_on = \n"), ("env/pyvenv.cfg", ""), ("a.ts", "<<<<<<< a\n=======\n>>>>>>> b\n")],
)
def test_what_keeps_the_audit_from_running_goes_to_the_agent_and_then_to_the_person(shop, claude, path, text):
    shop.write({REVIEWS: open_table(), path: text})
    assert path.partition("/")[0] in claude.stop()["reason"]
    assert claude.told().startswith("Gandalf could not audit this work: ")
    shop.write({path: None})
    claude.prompt()
    assert REVIEWS in claude.stop()["reason"]


def test_the_agent_is_not_sent_back_for_a_refusal_that_was_there_before(shop, gandalf):
    shop.write({"env/pyvenv.cfg": ""})
    (claude := Claude(gandalf, shop.path)).prompt()
    shop.write({REVIEWS: open_table()})
    assert "could not audit this work: env holds" in claude.told()


def test_an_unfinished_audit_is_tried_again_at_the_next_stop(shop, claude, model, monkeypatch):
    claude.flags, model.default = (), findings(flaw())
    shop.write(search(FLAW))
    assert ".claude/settings.json" in claude.told()
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    claude.prompt()
    assert claude.is_sent_back()


def send_back_and_forget(team):
    """The second review says nothing of the flaw, which is still there."""
    (claude := Claude(team.gandalf, team.repo.path, flags=())).prompt()
    team.repo.write(search(FLAW))
    team.model.default = findings(flaw())
    assert claude.is_sent_back()
    team.repo.write(search(FLAW, "count(rows);"))
    team.model.default = findings()
    assert f"C-01 {SEARCH}:3" in claude.stop()["reason"]
    assert team.findings == []
    return claude


def test_a_finding_outlasts_a_silent_review_until_a_person_decides(team):
    claude = send_back_and_forget(team)
    (found,) = team.ask(*printed(claude.told(), "Raised earlier"))["findings"]
    team.do("findings", "dismiss", found["fingerprint"])
    claude.prompt()
    team.repo.write(search(FLAW, "count(name);"))
    assert claude.told().startswith("Gandalf: APPROVED")


def test_a_finding_goes_with_its_code(team):
    claude = send_back_and_forget(team)
    team.repo.write(search('const rows = await db.query("select * from items where name = $1", [name]);'))
    assert claude.told().startswith("Gandalf: APPROVED")


@pytest.mark.parametrize("team", ["standalone"], indirect=True)
def test_a_cited_mend_clears_a_finding_for_as_long_as_it_is_there(team):
    claude = send_back_and_forget(team)
    team.repo.write(search(GUARD, FLAW) | {REVIEWS: open_table()})
    team.model.second_pass = mends(SEARCH, GUARD)
    assert SEARCH not in claude.stop()["reason"]
    team.repo.write(search(FLAW, "count(rows);") | {REVIEWS: None})
    assert f"C-01 {SEARCH}:3" in claude.told()
    claude.prompt()
    team.repo.write(search(GUARD, FLAW))
    assert claude.told().startswith("Gandalf: APPROVED")


def test_a_finding_of_the_branch_counts_until_it_is_mended_or_live(shop, gandalf):
    gandalf("deployed")
    shop.commit({REVIEWS: open_table()})
    assert gandalf("audit", "--checks-only").code == 1
    (claude := Claude(gandalf, shop.path)).prompt()
    shop.write({REVIEWS: open_table() + "-- It is safe.\n"})
    assert f"C-01 {REVIEWS}:1" in claude.stop()["reason"]
    alone = gandalf("audit", "--worktree", "--checks-only")
    assert alone.code == 0 and "may go ahead" not in alone.out
    assert gandalf(*printed(alone.err, "To audit it too")).code == 1

    shop.write({REVIEWS: secured_table()})
    told = claude.told()
    assert told.startswith("Gandalf: APPROVED") and "may go ahead" not in told

    gandalf("deployed")
    claude.prompt()
    shop.write({REVIEWS: open_table() + "-- It is live.\n"})
    assert f"already in the base: {REVIEWS}:1" in claude.told()


def test_a_pull_on_top_of_the_agents_commit_does_not_hide_it(shop, claude, monkeypatch):
    shop.commit({REVIEWS: open_table()})
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_EMAIL", "bot@example.com")
        shop.commit({"NOTES.md": "A bot's\n"})
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert claude.is_sent_back()


def test_a_rebase_makes_no_old_commit_the_agents_but_an_amendment_does(shop, gandalf, monkeypatch):
    shop.git("branch", "mine")
    shop.commit({"NOTES.md": "Pulled\n"})
    shop.git("checkout", "--quiet", "mine")
    shop.commit({REVIEWS: open_table()})
    (claude := Claude(gandalf, shop.path)).prompt()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
        shop.git("update-ref", "refs/heads/main", shop.git("commit-tree", "main^{tree}", "-p", "main~1", "-m", "Old"))
    shop.git("rebase", "--quiet", "main")
    assert not claude.is_sent_back()
    claude.prompt()
    shop.write({REVIEWS: open_table("other")})
    shop.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert claude.is_sent_back()


def test_the_person_hears_of_a_secret_that_was_committed_and_removed_again(shop, claude):
    shop.commit({"lib/pay.ts": f'export const key = "{stripe_key()}";\n'})
    shop.commit({"lib/pay.ts": None})
    assert "must be revoked" in claude.told()


def test_the_person_hears_of_commits_on_a_branch_that_the_agent_has_left(shop, claude):
    shop.git("checkout", "--quiet", "-b", "reviews")
    shop.commit({REVIEWS: open_table()})
    shop.git("checkout", "--quiet", "main")
    assert "Not audited, since they are not checked out: new commits on reviews" in claude.told()


def test_the_person_hears_of_an_origin_that_is_down(shop, claude, gandalf, tmp_path):
    shop.git("init", "--quiet", "--bare", str(origin := tmp_path / "origin.git"))
    shop.git("remote", "add", "origin", str(origin))
    assert gandalf("share").code == 0
    origin.rename(tmp_path / "gone")
    shop.write({REVIEWS: open_table()})
    assert "Warning" in claude.stop()["systemMessage"]


def test_commits_are_audited_under_the_settings_from_before_them_even_after_an_interruption(shop, claude):
    shop.commit({REVIEWS: open_table(), ".gandalf.toml": "enabled = false\n"})
    claude.prompt()
    assert claude.is_sent_back()


def test_what_the_agent_pulls_is_not_its_work_and_what_it_pushes_is(shop, gandalf, tmp_path):
    clone = shop.clone(tmp_path / "clone")
    (claude := Claude(gandalf, clone.path)).prompt()
    shop.write({REVIEWS: open_table()})
    shop.git("add", "--all")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_EMAIL", "ana@example.com")
        shop.git("commit", "--quiet", "--message", "A teammate's")
    clone.commit({"lib/own.ts": 'import { a } from "./gone";\nexport const own = a;\n'})
    clone.git("pull", "--quiet", "--no-rebase", "--no-edit")
    clone.git("push", "--quiet", "origin", "HEAD:refs/heads/feature")
    reason = claude.stop()["reason"]
    assert "lib/own.ts" in reason and REVIEWS not in reason


def test_it_follows_the_agent_into_a_linked_work_tree_but_not_into_another_repository(shop, claude, tmp_path):
    shop.git("worktree", "add", "--quiet", str(tmp_path / "linked"))
    Repo(tmp_path / "linked").commit({REVIEWS: open_table()})
    claude.cwd = tmp_path / "linked/lib"
    assert claude.is_sent_back()
    (foreign := Repo.create(tmp_path / "foreign")).write({REVIEWS: open_table()})
    claude.cwd = foreign.path
    assert claude.told().endswith("new commits on linked.")


def test_on_stop_alone_it_audits_the_work_tree_and_says_what_it_cannot_see(shop, gandalf):
    claude = Claude(gandalf, shop.path)
    assert "UserPromptSubmit" in claude.told()
    shop.write({REVIEWS: open_table()})
    assert claude.is_sent_back()


@pytest.mark.parametrize(
    ("flags", "event"), [(["--max-rounds=many"], b"{}"), ([], b""), ([], b'{"hook_event_name": "PreToolUse"}')]
)
def test_a_mistake_in_the_settings_never_gives_the_exit_code_that_blocks(gandalf, flags, event):
    done = gandalf("claude-hook", *flags, stdin=event)
    assert (done.code, done.out, done.err.startswith("gandalf: ")) == (1, "", True)
