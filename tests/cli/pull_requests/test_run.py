"""The command, against the loopback hosts and a bare origin."""

import pytest

from tests.support import model as scripted
from tests.support.markdown import HOSTILE, effects
from tests.support.rehearsals import MIGRATION, POLICY, PROOF, let_checks_find, proved_finding

CHECKS = "--checks-only"
TABLE = "supabase/migrations/001_orders.sql"
OPEN_TABLE = "create table public.orders (id int);\n"
SAFE_TABLE = OPEN_TABLE + "alter table public.orders enable row level security;\n"
SILENCED = {"lib/cart.ts": "export function total() {\n\t// @ts-nocheck\n\treturn 1;\n}\n"}
QUERY = "export const find = (db, name) => db.run(name);\n"
BINARY = {"public/intro.lottie": b"PK\x03\x04\0\0\x01\x02\xff"}


def test_a_finding_is_posted_once_with_its_correction_then_marked_mended_and_reopened(make_team, host_server):
    team = make_team(host_server)
    head = team.push({TABLE: OPEN_TABLE})
    result = team.check(CHECKS, "--format", "json")
    assert (result.code, result.json["environment"]) == (1, "pr-7" if host_server.name == "github" else "mr-7")
    assert "BLOCKING (checks only)" in team.summary and f"`{head[:8]}`" in team.summary
    (thread,) = team.pull.inline
    posted = thread.body.partition("\n\n")[2]
    assert (thread.path, thread.first) == (TABLE, 1) and "```suggestion" in posted

    team.push({TABLE: "-- Orders\n" + OPEN_TABLE})
    assert team.check(CHECKS).code == 1
    team.push({TABLE: SAFE_TABLE})
    assert team.check(CHECKS).code == 0
    assert thread.resolved and "**Mended**" in thread.body and "APPROVED" in team.summary

    team.push({TABLE: OPEN_TABLE})
    assert team.check(CHECKS).code == 1
    assert not thread.resolved and "counts again" in thread.body and "Mended" not in thread.body
    assert thread.body.endswith(posted) and team.pull.inline == [thread] and len(team.pull.comments) == 1


def test_a_rewritten_line_that_is_still_at_fault_keeps_its_thread_under_its_new_id(make_team, host_server):
    team, moved = make_team(host_server), TABLE.replace("001", "002")
    notes = "".join(f"-- Note {n} on the orders of the shop\n" for n in range(9))
    team.push({TABLE: notes + OPEN_TABLE})
    team.check(CHECKS)
    (thread,), (before,) = team.pull.inline, team.commands()
    wider = OPEN_TABLE.replace("int", "int, body text")
    team.push({TABLE: None, moved: "-- Orders\n" + notes + wider})
    assert team.check(CHECKS).code == 1
    (after,) = team.commands()
    assert team.pull.inline == [thread] and not thread.resolved and "Mended" not in thread.body
    assert after.split()[2] in thread.body and before.split()[2] not in thread.body
    assert f"Now at: `{moved}:11`" in thread.body and "```suggestion" not in thread.body

    # The same check, elsewhere in the file, is another finding.
    safe = wider + SAFE_TABLE.removeprefix(OPEN_TABLE)
    team.push({moved: "create table public.carts (id int);\n-- Orders\n" + notes + safe})
    team.check(CHECKS)
    assert "**Mended**" in thread.body and [each.resolved for each in team.pull.inline] == [True, False]


def test_the_models_finding_keeps_one_thread_through_an_amend_and_another_category(make_team, github, model):
    team = make_team(github)

    def review(text, *findings, amend=False):
        model.script(scripted.findings(*findings))
        if amend:
            team.laptop.git("reset", "--quiet", "--hard", "main")
        head = team.push({"app/find.ts": text})
        clone = team.origin.clone(team.laptop.path.parent / head, "--no-local", "--branch=work")
        return team.check(env=model.env, clone=clone).code

    review(QUERY, scripted.finding("app/find.ts", "db.run(name)"))
    renamed, again = QUERY.replace("name", "who"), scripted.finding("app/find.ts", "db.run(who)", title="Still open")
    review("// Finds\n" + renamed, again, amend=True)
    (thread,) = team.pull.inline
    assert "Still open" in thread.body and team.commands()[0].split()[2] in thread.body and not thread.resolved

    review("// Finds one\n" + renamed, again | {"category": "DataExposure", "title": "Rows leak"})
    (row,) = (each for each in team.summary.split("\n") if "/gandalf dismiss" in each)
    assert "Still open" in row and "Rows leak" in row and len(team.commands(row)) == 2
    assert team.pull.inline == [thread]

    assert review(QUERY.replace("name", "whom")) == 0
    assert "as far as a review can tell" in thread.body


def test_a_command_in_a_review_is_read_though_github_does_not_say_which_comments_are_the_tokens(make_team, github):
    team, github.tells_authorship = make_team(github), False
    team.push({TABLE: OPEN_TABLE})
    team.check(CHECKS)
    team.pull.review("maya", "")
    team.pull.review("bob", f"Looks good.\n{team.commands()[0]}")
    assert team.check(CHECKS).code == 0
    assert team.decisions() == [("false_positive", "bob", "only a test")]
    assert "Dismissed by" in team.summary and len(team.said("answer")) == len(team.pull.inline) == 1


def test_the_pull_request_that_adds_gandalf_is_told_in_its_own_terms(make_team, github):
    team = make_team(github, shared=False)
    team.push({".gandalf.toml": 'fail_on = "error"\n'})
    assert team.check(CHECKS).code == 0
    assert team.summary.startswith("### ✅ Gandalf: APPROVED (checks only)\n\nThis pull request passes.\n\n1 file")
    assert "once this pull request is merged" in team.summary and "deploy" not in team.summary


def test_a_project_that_is_not_touched_posts_nothing_and_leaves_the_commands_to_the_others(make_team, gitlab):
    projects = {f"{name}/.gandalf.toml": f'project = "{name}"\npaths = ["{name}/"]\n' for name in ("web", "api")}
    team = make_team(gitlab, base=projects)
    clone = team.clone(team.push({f"web/{TABLE}": OPEN_TABLE}))

    def check(name):
        return team.gandalf("pull-request", CHECKS, cwd=clone.path / name, env=team.pull.job()).code

    assert check("web") == 1
    team.comment("alice", "/gandalf dismiss C-01 it is public")
    assert (check("api"), check("web")) == (0, 0)
    assert "`web`" in team.summary and [each.partition(":")[0] for each in team.said("answer")] == ["Recorded"]


def test_decisions_are_recorded_once_under_the_login_and_follow_a_squash_to_the_deploy(make_team, host_server, gandalf):
    team = make_team(host_server)
    assert gandalf("deployed").code == 0
    team.push({TABLE: OPEN_TABLE} | BINARY)
    assert team.check(CHECKS).code == 1
    dismiss, accept = team.commands()
    for text in (team.summary, team.pull.inline[0].body):
        assert ("run the job again" in text) is (host_server.name == "gitlab")
    team.comment("bob", f"{accept}\r\n{dismiss}", CHECKS)
    assert team.check(CHECKS).code == 0

    (answer,) = team.said("answer")
    assert "`bob` dismissed" in answer and "let 1 unreviewed file through" in answer
    assert team.decisions() == [("false_positive", "bob", "only a test")]
    assert "Dismissed by `bob`: only a test" in team.summary
    assert "INCOMPLETE" in team.summary and "✅" not in team.summary and "passes. Let through by `bob`" in team.summary
    assert team.pull.inline[0].resolved and "Dismissed by `bob`: only a test" in team.pull.inline[0].body
    assert host_server.name == "gitlab" or len(host_server.reruns) == 1

    team.laptop.git("checkout", "--quiet", "main")
    team.laptop.commit({"README.md": "Our shop\n"})
    team.laptop.git("merge", "--squash", "work")
    team.laptop.commit({}, "Add orders (#7)")
    team.laptop.git("push", "--quiet", "origin", "main")
    assert gandalf("deploy", CHECKS, "--", "true", cwd=team.clone().path).code == 0


def test_each_refusal_is_answered_without_its_text_and_records_nothing(make_team, gitlab):
    team = make_team(gitlab)
    team.push({TABLE: OPEN_TABLE} | BINARY)
    team.check(CHECKS)
    dismiss, accept = team.commands(reason="echo")
    refused = {
        "/gandalf dismis echo": "write `/gandalf dismiss ID <why>`",
        "/gandalf dismiss echo": "write `/gandalf dismiss ID <why>`",
        "/gandalf dismiss 0123456789ab echo": "no such ID",
        "/gandalf dismiss W-07 echo": "no such ID",
        dismiss.replace("echo", "<why>"): "say why",
        dismiss.replace("echo", "reason"): "say why",
        dismiss + "o" * 500: "say why",
        accept: "findings stop that report too",
    }
    for body in refused:
        team.comment("alice", body)
    team.pull.edit(team.pull.say("alice", "Looks good"), dismiss)
    team.comment(gitlab.bot, dismiss)
    team.comment("alice", f"> {dismiss}")
    team.comment("alice", f"LGTM. {dismiss}")
    team.comment("rita", f"LGTM. {dismiss}")
    assert team.check(CHECKS).code == 1
    answers = team.said("answer")
    for expected, answer in zip(
        [*refused.values(), "edited", "start its line", "its own account"], answers, strict=True
    ):
        assert answer.startswith("Not recorded") and expected in answer and "echo" not in answer
    assert team.decisions() == []


def test_strangers_cannot_flood_forge_a_mark_or_decide_once_they_are_let_in(make_team, github):
    team = make_team(github)
    team.push({TABLE: OPEN_TABLE})
    team.check(CHECKS)
    forged = team.pull.say("eve", team.pull.comments[0].body)
    for author in ["rita", "rita", "tom", "eve", "mallory", "rita"]:
        team.pull.say(author, team.commands()[0])
    team.comment("trudy", team.commands()[0])
    assert len(team.said("answer")) == 3 and not github.reruns

    github.roles |= dict.fromkeys(["rita", "mallory", "trudy"], "write")
    assert team.check(CHECKS).code == 1
    assert len(team.said("answer")) == 3 and not forged.edited_by


def test_a_reply_decides_on_its_thread_and_a_lost_answer_does_not_undo_a_later_decision(make_team, github, gandalf):
    team = make_team(github)
    team.push({TABLE: OPEN_TABLE})
    team.check(CHECKS)
    (thread,), token = team.pull.inline, "ghp_" + "a1B2c3D4e5F6" * 3
    github.permissions.remove("actions")
    team.comment("maya", f"/gandalf accept staging has {token}", thread=thread)
    ((status, by, reason),) = team.decisions()
    assert (status, by) == ("accepted_risk", "maya") and "REDACTED" in reason and token not in reason
    assert "accepted the risk" in thread.notes.pop().body and "Run it again" in team.said("answer")[-1]

    assert gandalf("findings", "set", team.commands()[0].split()[2], "open").code == 0
    assert team.check(CHECKS).code == 1


def test_a_number_means_the_finding_that_the_summary_showed_when_it_was_written(make_team, gitlab, model):
    team = make_team(gitlab)
    team.push({TABLE: OPEN_TABLE})
    team.check(CHECKS)
    shown = team.commands()[0].split()[2]
    team.push({"app/find.ts": QUERY})
    model.script(
        lambda _: (
            team.pull.say("alice", "/gandalf dismiss c-1 private")
            and scripted.findings(scripted.finding("app/find.ts", "db.run(name)"))
        )
    )
    assert team.check("--format", "json", env=model.env).json["findings"][0]["file"] == "app/find.ts"
    assert team.check(CHECKS).code == 1
    assert team.said("answer") == [f"Recorded: `alice` dismissed `{shown}`."]


def test_a_finding_keeps_its_words_and_its_thread_while_reviews_are_silent_or_fail(make_team, github, model):
    team = make_team(github)
    team.push({"app/find.ts": QUERY})
    model.script(scripted.findings(scripted.finding("app/find.ts", "db.run(name)", title=HOSTILE[0], fix=HOSTILE[4])))
    assert team.check(env=model.env).code == 1
    (thread,) = team.pull.inline
    posted = thread.body
    assert effects(posted)[1:] == effects(team.summary)[1:] == ([], [])

    team.push({".gandalf.toml": "fail_on = 3"})
    assert team.check(CHECKS).code == 2
    assert "could not run" in team.summary and "BLOCKING" not in team.summary
    team.push({".gandalf.toml": "", "app/more.ts": "export const a = 1;\n"})
    assert team.check(env=model.env).code == 1
    assert "`@octocat`" in team.summary and thread.body == posted and not thread.resolved


def test_an_old_verdict_is_taken_down_first_and_an_overtaken_run_publishes_nothing(make_team, github, model):
    team = make_team(github)
    team.push({"lib/a.ts": "export const a = 1;\n"})
    assert team.check(CHECKS).code == 0
    team.push({"app/find.ts": QUERY})

    def push_meanwhile(_request):
        team.push({"app/find.ts": None})
        return scripted.findings(scripted.finding("app/find.ts", "db.run(name)"))

    model.script(push_meanwhile)
    result = team.check(env=model.env)
    assert result.code == 1 and "newer commit" in result.err
    assert "has no verdict yet" in team.summary and not team.pull.inline


def test_threads_are_bounded_and_follow_a_waiver_and_a_fix_that_no_run_published(make_team, github, gandalf):
    team = make_team(github)
    team.push({f"lib/cart{n:02}.ts": SILENCED["lib/cart.ts"] for n in range(22)})
    team.check(CHECKS)
    assert len(team.pull.inline) == 20 and len(team.commands()) == 22

    team.push({"lib/cart00.ts": "export const total = 1;\n"})
    report = team.check(CHECKS, "--format", "json", job=team.pull.job(read_only=True)).json
    team.laptop.git("config", "user.name", "Ada")
    assert gandalf("resolve", report["id"], "--all-environments", "--reason", "old code").code == 0
    assert team.check(CHECKS).code == 0
    mended, *waived = team.pull.inline
    assert "**Mended**" in mended.body and len(waived) == 19
    assert all(each.resolved and "Let through by `Ada`: old code" in each.body for each in waived)


def test_lines_are_those_of_the_head_when_a_merge_is_checked_out(make_team, github):
    rows = "".join(f"export const v{n} = {n};\n" for n in range(12))
    team = make_team(github, base={"lib/cart.ts": rows})
    team.laptop.git("checkout", "--quiet", "main")
    team.laptop.commit({"lib/cart.ts": "// One\n// Two\n" + rows, "docs/a.md": "Not of this pull request\n"})
    team.laptop.git("checkout", "--quiet", "work")
    head = team.push({"lib/cart.ts": rows + SILENCED["lib/cart.ts"]})
    (clone := team.clone()).git("merge", "--quiet", "--no-edit", head)
    report = team.check(CHECKS, "--format", "json", clone=clone).json
    assert [each["path"] for each in report["files"]] == ["lib/cart.ts"] and report["findings"][0]["line"] == 16
    assert [(each.first, each.last) for each in team.pull.inline] == [(14, 14)]


def test_secrets_and_findings_that_the_host_refuses_go_to_the_summary(make_team, github):
    team, token = make_team(github), "ghp_" + "a1B2c3D4e5F6" * 3
    team.push({"lib/cart.ts": f'export const key = "{token}";\n' + SILENCED["lib/cart.ts"], TABLE: OPEN_TABLE})
    github.fail(422, times=9, on="POST .*/pulls/7/comments")
    assert team.check(CHECKS).code == 1
    assert {each.body.get("path") for each in github.writes} == {TABLE, None}
    assert "Details of 3 findings that have no comment" in team.summary and token not in str(github.writes)


def test_with_nothing_shared_the_summary_gives_the_step_and_no_command_in_the_reports_language(make_team, github):
    team = make_team(github, shared=False, settings='language = "fr"')
    team.push({TABLE: OPEN_TABLE})
    assert team.check(CHECKS).code == 1
    assert "BLOQUANT" in team.summary and "/gandalf" not in team.summary + team.pull.inline[0].body
    team.comment("alice", "/gandalf dismiss C-01 un essai")
    assert all("Lancez une fois `gandalf share`" in text for text in (team.summary, *team.said("answer")))


@pytest.mark.parametrize("setting", ["url", "pushurl"])
def test_a_job_that_cannot_reach_or_push_the_state_says_so_and_gives_no_command(make_team, gitlab, setting):
    team = make_team(gitlab)
    clone = team.clone(team.push({TABLE: OPEN_TABLE}))
    clone.git("config", f"remote.origin.{setting}", str(clone.path / "gone" / "shop.git"))
    assert team.check(CHECKS, clone=clone).code == 1
    assert "could not be put on record" in team.summary and "/gandalf" not in team.summary


def test_a_maintainer_gets_a_fork_through_with_the_printed_comments_under_the_targets_settings(
    make_team, github, model
):
    team = make_team(github, fork=True)
    team.push({TABLE: OPEN_TABLE, "app/find.ts": QUERY, ".gandalf.toml": 'project = "mine"\nenabled = false\n'})
    team.laptop.git("checkout", "--quiet", "main")
    main = team.laptop.commit({"README.md": "Our shop\n"})
    team.laptop.git("push", "--quiet", "origin", "main")
    result = team.check()
    assert result.code == 1 and not team.pull.threads and "a fork's job may not write" in result.err

    team.comment("alice", "\n".join(team.commands(result.err)), env=model.env)
    assert team.said("answer")[0].count("Recorded") == 2 and not model.requests and not team.said("summary")
    assert (team.last_clone.git("rev-parse", "HEAD"), team.last_clone.git("status", "--porcelain")) == (main, "")
    assert len(github.reruns) == 1 and team.check().code == 0


def test_a_forks_finding_with_several_places_is_decided_for_one_commit(make_team, github):
    uses = {f"lib/{name}.ts": 'import { pay } from "./pay";\npay();\n' for name in "ab"}
    team = make_team(github, fork=True, base=uses | {"lib/pay.ts": "export function pay() {}\n"})
    team.push({"lib/pay.ts": "export function settle() {}\n"})
    (seen,) = team.commands(team.check(CHECKS).err)
    team.push({"lib/c.ts": uses["lib/a.ts"]})
    team.comment("alice", seen, CHECKS)
    assert team.decisions() == []
    team.comment("alice", team.commands(team.said("answer")[0])[0], CHECKS)
    assert len(team.decisions()) == 4


def test_a_fork_on_gitlab_is_given_no_comment_since_no_job_would_read_it(make_team, gitlab):
    team = make_team(gitlab, fork=True)
    team.push({TABLE: OPEN_TABLE})
    result = team.check(CHECKS)
    assert result.code == 1 and "push its commits to a branch" in result.err and not team.commands(result.err)


@pytest.mark.parametrize("trouble", ["no token", "read-only", "down"])
def test_the_verdict_does_not_depend_on_the_host(make_team, gitlab, trouble):
    team = make_team(gitlab, shared=False)
    team.push({TABLE: OPEN_TABLE})
    gitlab.fail(503, times=99 * (trouble == "down"))
    job = team.pull.job(read_only=True) | ({"GITLAB_TOKEN": ""} if trouble == "no token" else {})
    result = team.check(CHECKS, job=job)
    assert result.code == 1 and "BLOCKING" in result.out and "comments are not up to date" in result.err


def test_each_project_of_a_monorepo_has_its_own_summary_and_answers_its_own_commands(make_team, gitlab):
    team = make_team(gitlab)
    team.push(SILENCED)
    team.check(CHECKS)
    (dismiss,), job = team.commands(), team.pull.job()
    team.comment("alice", dismiss)
    team.laptop.write({"../other.toml": "enabled = false"})
    assert team.check(CHECKS, "--project", "web", "--config", team.laptop.path.parent / "other.toml", job=job).code == 0
    assert len(team.said("summary")) == 2 and not team.said("answer")
    team.comment("alice", "/gandalf accept W-01 each project has one")
    assert team.check(CHECKS).code == 0
    assert [each.partition(":")[0] for each in team.said("answer")] == ["Recorded", "Not recorded (`w-01`)"]


@pytest.mark.slow
def test_with_the_service_a_dismissal_takes_a_members_token(make_team, github, stack):
    team = make_team(github, shared=False)
    team.push({TABLE: OPEN_TABLE})
    assert team.check(CHECKS, env=stack.env).code == 1
    team.comment("bob", team.commands()[0], env=stack.env)
    assert "needs a member" in team.said("answer")[0]
    team.comment("bob", team.commands()[0], env=stack.admin_env)
    assert team.decisions(stack.env) == [("false_positive", "bob (admin)", "only a test (bob)")]
    assert team.check(CHECKS, env=stack.env).code == 0


def test_a_job_that_is_not_fit_for_it_is_refused_with_the_remedy(make_team, github, gandalf):
    assert "use `gandalf audit`" in gandalf("pull-request").err
    team = make_team(github, shared=False)
    team.push(SILENCED)
    assert "names its own head" in team.check("--staged").err
    assert "does not hold the pull request" in team.check(clone=team.clone()).err
    shallow = team.origin.clone(team.laptop.path.parent / "shallow", "--depth=1", "--branch=work")
    result = team.check(clone=shallow)
    assert result.code == 2 and "`fetch-depth: 0`" in result.err


def test_a_thread_shows_its_findings_proof(make_team, github, monkeypatch):
    let_checks_find(monkeypatch, proved_finding())
    team = make_team(github)
    team.push({MIGRATION: f"{POLICY}\n"})
    assert team.check(CHECKS).code == 1
    assert any(f"`UPDATE 1`\n\n**To reproduce it**:\n\n```sql\n{PROOF.sql}\n```" in t.body for t in team.pull.inline)
