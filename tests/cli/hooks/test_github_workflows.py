"""The workflows that `gandalf init` writes for GitHub."""

import json
from dataclasses import replace

import pytest
import yaml

from gandalf_cli.workflows.origin import Platform
from gandalf_cli.workflows.plan import WorkflowPlan
from gandalf_cli.workflows.source import parse_source
from tests.support.expressions import evaluate, expand
from tests.support.git_server import serve_git
from tests.support.runner import ACTION
from tests.support.scanners import declare

SHIP = "echo shipped $(git rev-parse HEAD)"
PLAIN = WorkflowPlan(Platform.GITHUB, parse_source("acme/gandalf@v1", Platform.GITHUB, None), "main", deploy=SHIP)
PLANS = [
    PLAIN,
    replace(PLAIN, folder="apps/my: app", checks_only=True, branch="release/c++", deploy="./a 'b' \"c\" #\nd"),
    replace(PLAIN, folder="api", service=True, secrets=("FLY_API_TOKEN",), scanners=("zizmor", "osv-scanner", "own")),
]


@pytest.fixture
def written(repo):
    files = {path: text for plan in PLANS for path, text in plan.render().items()}
    repo.write(files)
    return files


def test_they_and_the_action_fit_githubs_schemas(run, root, written):
    for schema, files in (("actions", [root / "action.yml"]), ("workflows", written)):
        result = run("check-jsonschema", "--builtin-schema", f"vendor.github-{schema}", *files)
        assert result.code == 0, result.out


def test_actionlint_accepts_them_with_the_action(run, root, repo, written, program):
    """actionlint reads no step of an action, so they are given to it as a workflow too."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    repo.write({path: text.replace("acme/gandalf@v1", "./") for path, text in written.items()})
    repo.write({".github/workflows/steps.yml": steps, "action.yml": (root / "action.yml").read_text()})
    result = run(program("actionlint"))
    assert (result.code, result.out) == (0, "")


def test_each_job_has_the_least_that_it_needs():
    check, comments, deploy = (job for text in PLAIN.render().values() for job in yaml.safe_load(text)["jobs"].values())
    assert check["permissions"] == {"contents": "write", "pull-requests": "write"}
    assert comments["permissions"] == check["permissions"] | {"actions": "write"}
    assert deploy["permissions"] == {"contents": "write"}
    assert "contents: read" in PLANS[2].render()[".github/workflows/gandalf-api-deploy.yml"]
    assert [job["steps"][0]["with"]["persist-credentials"] for job in (check, comments, deploy)] == [False] * 3
    assert ("secrets." in str(comments), "cache" in str(comments) + str(deploy)) == (False, False)


def test_a_scanners_finding_is_commented_on_and_dismissed_by_a_reply(adopt, runner, github, origin, push):
    adopt()
    push(declare())
    push({"a.ts": "danger();\n"}, "topic")
    pull = github.open(origin, "topic")
    stopped, [thread] = runner.on(pull), pull.inline
    assert (stopped.code, thread.path, "A call of danger" in pull.comments[0].body) == (1, "a.ts", True)
    pull.say("alice", "/gandalf dismiss It is safe here", thread)
    assert (runner.on(pull, "pull_request_review_comment").code, runner.on(pull).code) == (0, 0)


def test_a_finding_is_commented_on_dismissed_by_a_reply_and_deployed(adopt, runner, github, origin, push, defect, repo):
    adopt("--deploy", SHIP)
    push(defect, "topic")
    pull = github.open(origin, "topic")
    stopped = runner.on(pull)
    [summary], [thread] = pull.comments, pull.inline
    assert (stopped.code, "BLOCKING" in summary.body, thread.path) == (1, True, *defect)

    pull.say("alice", "/gandalf dismiss The notes are public", thread)
    answered = runner.on(pull, "pull_request_review_comment")
    assert (answered.code, [run.workflow for run in github.reruns]) == (0, ["gandalf.yml"])
    assert answered.checkout.git("rev-parse", "HEAD") == origin.git("rev-parse", "main")
    assert answered.concurrency != stopped.concurrency
    assert runner.on(pull).code == 0

    repo.git("push", "--quiet", "origin", "topic:main")
    deployed = runner.push()
    assert (deployed.code, f"shipped {pull.head}" in deployed.log) == (0, True)


def test_only_a_persons_command_on_a_pull_request_starts_a_job(adopt, runner, github, origin, push):
    adopt()
    push({"docs/a.md": "1\n"}, "topic")
    pull, fork = github.open(origin, "topic"), github.open(origin, "topic", fork=True)
    pull.say("bob", "Looks good")
    assert runner.on(pull, "issue_comment") is None
    pull.say(github.bot, "Answer with /gandalf dismiss")
    assert runner.on(pull, "issue_comment") is None
    fork.say("bob", "Thanks.\n/gandalf dismiss 0123456789ab It is public")
    assert runner.on(fork, "issue_comment", fill={"issue": {"number": 1}}) is None
    assert runner.on(fork, "pull_request_review_comment") is None
    assert (runner.on(fork, "issue_comment").code, fork.comments[-1].author) == (0, github.bot)


def test_a_failed_check_is_cached_so_that_running_it_again_is_free(adopt, runner, github, origin, push, defect, model):
    adopt("--review")
    runner.secrets = {"ANTHROPIC_API_KEY": model.env["ANTHROPIC_API_KEY"]}
    runner.environment = {"ANTHROPIC_BASE_URL": model.env["ANTHROPIC_BASE_URL"]}
    push(defect, "topic")
    pull = github.open(origin, "topic")
    first, paid = runner.on(pull), len(model.requests)
    again = runner.on(pull)
    assert (first.code, again.code, paid > 0, len(model.requests)) == (1, 1, True, paid)
    assert {ref: len(keys) for ref, keys in runner.caches.items()} == {"refs/pull/7/merge": 2}


def test_an_emergency_ships_by_hand_under_the_actors_name(adopt, runner, push, defect, gandalf):
    first = adopt("--deploy", SHIP)
    head = push(defect)
    stopped = runner.push()
    assert (stopped.code, "shipped" in stopped.log.split()) == (1, False)

    runner.environment = {"GITHUB_TRIGGERING_ACTOR": "maya"}
    reason = "--force; it's `down` $(now)"
    forced = runner.dispatch(override=reason)
    [deploy] = gandalf("status", "--format", "json").json["unreviewed"]
    assert (forced.code, f"shipped {head}" in forced.log) == (0, True)
    assert (deploy["commit"], deploy["by"], deploy["reason"]) == (head, "maya", reason)

    back = runner.dispatch(rollback=f" {first[:12]} ", override=" ")
    assert (back.code, f"shipped {first}" in back.log) == (0, True)
    assert (f"override for `{head[:12]}`" in forced.summary, "shipped with no audit" in back.summary) == (True, True)
    assert '"commit"' not in forced.log + back.log
    assert "give a commit's id" in runner.dispatch(rollback="yesterday").log
    assert len({stopped.concurrency, forced.concurrency, back.concurrency}) == 3
    push({}, "topic")
    assert (runner.dispatch("topic", override=reason), runner.push("topic")) == (None, None)


def test_a_rollback_runs_the_commits_own_script_or_borrows_one(gandalf, runner, push, repo):
    first, cwd = push({"my [web]/package.json": "{}"}), repo.path / "my [web]"
    flags = ("--host", "github", "--source", "acme/gandalf@v1", "--checks-only", "--deploy", "sh bin/ship.sh")
    for step in gandalf("init", *flags, "--format", "json", cwd=cwd).json["next"]:
        if step["command"].startswith("gandalf "):
            assert gandalf(*step["command"].split()[1:], cwd=cwd).code == 0
    second = push({"my [web]/bin/ship.sh": "echo by the old script\n"})
    assert runner.push().code == 0
    push({"my [web]/bin/ship.sh": "echo by the new script\n"})
    for commit, script in ((first, "new"), (second, "old")):
        back = runner.dispatch(rollback=commit)
        assert (back.code, f"by the {script} script" in back.log, "live in shop-my-web/" in back.log) == (0, True, True)


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("npm ci && STAGE=prod ./bin/ship --now; bash -eu 'after.sh'", ["bin/ship", "after.sh"]),
        ("wrangler deploy src/worker.js | /usr/bin/tee ./log", []),
    ],
)
def test_only_what_a_deploy_command_runs_is_its_script(command, scripts):
    assert replace(PLAIN, deploy=command).scripts == scripts


def test_a_branch_that_was_rewritten_ships_by_hand(adopt, runner, push, origin):
    first = adopt("--deploy", SHIP)
    push({"docs/a.md": "1\n"})
    assert runner.push().code == 0
    origin.git("update-ref", "refs/heads/main", first)
    older = runner.push()
    assert (older.code, "by hand as a rollback" in older.log, "--force" in older.log) == (2, True, False)
    assert f"shipped {first}" in runner.dispatch(force="true").log


def test_any_edit_of_an_open_pull_request_runs_the_check():
    workflow = yaml.safe_load(PLAIN.render()[PLAIN.path("check")])
    job = workflow["jobs"]["gandalf"]
    states = [{"github": {"event": {"pull_request": {"merged": merged}}}} for merged in (False, True)]
    assert "edited" in workflow[True]["pull_request"]["types"]
    found = [(evaluate(job["if"], state), expand(job["name"], state)) for state in states]
    assert found == [(True, "gandalf"), (False, "merged")]


def test_settings_that_are_not_live_yet_can_be_tried_by_hand(adopt, runner, push, defect):
    adopt("--deploy", SHIP)
    head = push(defect | {".gandalf.toml": '[checks]\ntable_without_rls = "off"\n'})
    assert runner.push().code == 1
    tried = runner.dispatch(config=".gandalf.toml")
    assert (tried.code, f"shipped {head}" in tried.log) == (0, True)


def test_the_state_is_reached_with_a_token_that_the_checkout_does_not_keep(adopt, runner, origin, push, gandalf):
    adopt("--deploy", "git ls-remote origin || echo no access")
    head = push({"docs/a.md": "1\n"})
    with serve_git(origin.path.parent, writer="the-jobs-own-token") as url:
        runner.url, runner.environment = f"{url}/shop.git", {"GITHUB_SERVER_URL": url, "GIT_TERMINAL_PROMPT": "0"}
        run = runner.push()
    assert (run.code, "no access" in run.log) == (0, True)
    assert "the-jobs-own-token" not in run.log + (run.checkout.path / ".git/config").read_text()
    assert head in json.dumps(gandalf("status", "--format", "json").json["live"])


def test_a_monorepos_folder_has_its_own_jobs(adopt, runner, github, origin, push, repo):
    push({"apps/web/package.json": "{}", "apps/api/pyproject.toml": ""})
    adopt("--deploy", "pwd", cwd=repo.path / "apps/web")
    push({"apps/web/a.ts": "export const a = 1\n", "apps/api/a.py": "a = 1\n"}, "topic")
    report = runner.on(github.open(origin, "topic"), workflow="gandalf-apps-web.yml").report
    assert (report["project"], [file["path"] for file in report["files"]]) == ("shop-web", ["apps/web/a.ts"])
    assert "/shop/apps/web\n" in runner.push().log
