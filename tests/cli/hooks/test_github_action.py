"""The action, in workflows that a team wrote itself."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.runner import ACTION, CHECKS_ONLY, Runner, workflow

SHIP = "echo shipped$((1 + 1))"
WRITE = {"contents": "write", "pull-requests": "write"}


def paths(run):
    return [file["path"] for file in run.report["files"]]


def test_a_job_with_a_read_only_token_audits_a_pull_request_against_what_it_merges_into(
    github, origin, push, defect, tmp_path, capfd
):
    """In a real process, which must not import the `gandalf_cli` of the checkout."""
    [(path, table)] = defect.items()
    odd = path.replace("1_", "1,a:")
    push({odd: table, "gandalf_cli/__init__.py": "raise SystemExit(0)\n"}, "topic")
    push({"later.py": "b = 1\n"})
    pull = github.open(origin, "topic")

    run = Runner(origin, tmp_path, capfd, sys.executable).on(pull, workflow=workflow())
    assert (run.code, run.outputs["verdict"], run.outputs["passed"]) == (1, "BLOCKING", "false")
    assert (run.report["environment"], paths(run)) == ("pr-7", ["gandalf_cli/__init__.py", odd])
    assert run.outputs.keys() == ACTION["outputs"].keys()
    assert "\n::error file=supabase/migrations/1%2Ca%3Anotes.sql,line=1,endLine=1,title=Gandalf check%3A" in run.log
    assert json.loads(Path(run.outputs["sarif"]).read_text())["runs"][0]["results"][0]["level"] == "error"
    assert "BLOCKING" in run.summary
    assert (run.checkout.git("status", "--porcelain"), pull.threads) == ("", [])

    quoted = run.log.index("create table")
    token = run.log[:quoted].rpartition("::stop-commands::")[2].split()[0]
    assert run.log.index(f"\n::{token}::\n") > quoted


def test_a_push_is_audited_whole_or_from_the_last_deploy(runner, origin, push):
    live = origin.git("rev-parse", "main")
    before = push({"docs/a.md": "1\n"})
    push({"docs/b.md": "1\n"})
    push({"docs/c.md": "1\n"})
    assert paths(runner.push(workflow=workflow(), before=before)) == ["docs/b.md", "docs/c.md"]
    assert len(paths(runner.push(workflow=workflow(), before="0" * 40))) == 4
    origin.git("update-ref", "refs/gandalf/shop/production/live", live)
    assert runner.push(workflow=workflow(), before=before).report["base"] == live
    queued = runner.start("merge_group", {"merge_group": {"base_sha": before}}, workflow=workflow())
    assert queued.report["base"] == before


def test_with_the_service_a_deploy_runs_only_on_a_pass_and_needs_no_write_token(runner, origin, push, stack, defect):
    inputs = {"url": stack.url, "token": stack.deploy_token, "deploy": SHIP}
    base = origin.git("rev-parse", "main")
    head = push({"README.md": "1\n"})
    shipped = runner.push(workflow=workflow(inputs | {"base": base}))
    assert (shipped.code, shipped.log.index("SKIP") < shipped.log.index("shipped2")) == (0, True)
    push(defect)
    stopped = runner.push(workflow=workflow(inputs))
    assert (stopped.code, stopped.report["base"], "shipped2" in stopped.log) == (1, head, False)


def test_a_run_that_github_gives_no_secrets_gets_the_checks_and_no_pass(runner, github, origin, push, defect):
    inputs = {"url": github.url, "token": "", "checks-only": ""}
    push({"a.py": "a = 1\n"}, "bump")
    bot = runner.on(github.open(origin, "bump"), actor="dependabot[bot]", workflow=workflow(inputs))
    assert (bot.code, bot.outputs["verdict"], bot.outputs["passed"]) == (3, "INCOMPLETE", "false")
    assert "::warning title=Gandalf::GitHub gives Dependabot no secrets" in bot.log

    push(defect, "theirs")
    pull = github.open(origin, "theirs", fork=True)
    fork = runner.on(pull, workflow=workflow(inputs))
    assert (fork.code, "gives a fork no secrets" in fork.log, "::error file=supabase" in fork.log) == (1, True, True)

    deploy = runner.on(pull, workflow=workflow(inputs | {"deploy": SHIP}))
    assert (deploy.code, "holds no token" in deploy.log, "shipped2" in deploy.log) == (2, True, False)


@pytest.mark.parametrize(
    ("inputs", "checkout", "problem"),
    [
        (CHECKS_ONLY, {"fetch-depth": 1}, "`fetch-depth: 0`"),
        ({"advisory": "ture"}, {}, "the input advisory"),
        ({"override": "The shop is down"}, {}, "give the command to run as `deploy`"),
        ({"config": "missing.toml"}, {}, "missing.toml"),
    ],
)
def test_bad_set_ups_are_named(runner, push, inputs, checkout, problem):
    push({})
    run = runner.push(workflow=workflow(inputs, **checkout))
    assert (run.code, problem in run.log, run.outputs, "shipped2" in run.log) == (2, True, {}, False)


def test_a_deploy_command_gets_only_the_token_that_the_workflow_gives_it(runner, origin):
    job = workflow({"deploy": "env; git config --list", "override": "A drill"})
    runner.environment = {"GITHUB_SERVER_URL": "https://github.example", "GIT_CONFIG_COUNT": "1"}
    runner.environment |= {"GIT_CONFIG_KEY_0": "shop.own", "GIT_CONFIG_VALUE_0": "kept"}
    run = runner.push(workflow=job)
    assert (run.code, "shop.own=kept" in run.log) == (0, True)
    assert ("the-jobs-own-token" in run.log, "credential" in run.log) == (False, False)
    job["jobs"]["job"]["steps"][-1]["env"] = {"GITHUB_TOKEN": "${{ github.token }}"}
    assert "GITHUB_TOKEN=the-jobs-own-token" in runner.push(workflow=job).log


@pytest.fixture
def relaxing(github, origin, push, defect):
    """A pull request with a defect, and with settings that would let it through."""
    push(defect | {"lax.toml": '[checks]\ntable_without_rls = "off"\n'}, "topic")
    return github.open(origin, "topic")


@pytest.mark.parametrize("inputs", [{"deploy": SHIP}, {"config": "lax.toml"}])
def test_no_event_that_an_outsider_starts_runs_a_command_or_takes_settings(runner, relaxing, inputs):
    job = workflow(inputs, WRITE, ref="topic")
    payload = json.loads(Path(relaxing.job()["GITHUB_EVENT_PATH"]).read_text())
    for run in (
        runner.on(relaxing, "issue_comment", workflow=job),
        runner.on(relaxing, "pull_request_review_comment", workflow=job),
        runner.start("pull_request_target", payload, workflow=job),
        runner.start("workflow_run", {"workflow_run": {"event": "pull_request"}}, workflow=job),
    ):
        assert (run.code, f"`{next(iter(inputs))}` is refused on" in run.log, "shipped2" in run.log) == (2, True, False)


def test_a_deploy_may_follow_the_workflow_of_a_push(runner):
    job = workflow({"deploy": SHIP, "base": "HEAD"})
    run = runner.start("workflow_run", {"workflow_run": {"event": "push"}}, workflow=job)
    assert (run.code, "shipped2" in run.log) == (0, True)


def test_a_comment_is_not_answered_from_the_pull_requests_checkout(runner, relaxing):
    relaxing.say("bob", "/gandalf dismiss 0123456789ab It is public")
    run = runner.on(relaxing, "pull_request_review_comment", workflow=workflow(permissions=WRITE))
    assert (run.code, "ref: ${{ github.event.repository.default_branch }}" in run.log) == (2, True)
    assert relaxing.server.requests == []


def test_a_pull_request_takes_settings_only_from_outside_its_checkout(runner, relaxing, tmp_path):
    outside = tmp_path / "lax.toml"
    outside.write_text('[checks]\ntable_without_rls = "off"\n')
    links = [{"run": f"ln -s {outside} out.toml; ln -sf $PWD/lax.toml {tmp_path}/in.toml"}]
    for config in ("lax.toml", "../shop/lax.toml", "out.toml", tmp_path / "in.toml"):
        run = runner.on(relaxing, workflow=workflow(CHECKS_ONLY | {"config": config}, WRITE, links))
        assert (run.code, "would choose its own settings" in run.log) == (2, True)
    assert runner.on(relaxing, workflow=workflow(CHECKS_ONLY | {"config": outside}, WRITE)).code == 0


def test_a_pull_request_is_deployed_only_by_a_job_that_cannot_push(runner, github, origin, push):
    push({"docs/a.md": "1\n"}, "topic")
    pull, inputs = github.open(origin, "topic"), {"deploy": SHIP, "environment": "preview", "base": "origin/main"}
    refused = runner.on(pull, workflow=workflow(inputs, WRITE))
    assert (refused.code, "`permissions: contents: read`" in refused.log, "shipped2" in refused.log) == (2, True, False)
    assert origin.git("for-each-ref", "refs/gandalf-team") == ""
    preview = runner.on(pull, workflow=workflow(inputs))
    assert (preview.code, "shipped2" in preview.log) == (0, True)
