"""The jobs that `gandalf init` writes for GitLab."""

import itertools
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from gandalf_cli.workflows.origin import Platform
from gandalf_cli.workflows.plan import WorkflowPlan
from gandalf_cli.workflows.source import parse_source
from tests.support.git_server import serve_git
from tests.support.host_server import WRITE_TOKEN
from tests.support.node import ScriptedNode
from tests.support.shop import secured_table

SHIP = 'echo "shipped $(git rev-parse HEAD) with [${GITLAB_TOKEN:-}]"'
JOB_TOKEN = "the-jobs-own-token"


@pytest.fixture
def job(run, origin, tmp_path):
    """Runs a job as a runner does: in a new clone whose token may only fetch, in one shell that stops at a failure."""
    programs, numbers = tmp_path / "programs", itertools.count()
    programs.mkdir()
    (programs / "pip").write_text('#!/bin/sh\necho "pip $*"\n')
    (programs / "pip").chmod(0o755)
    node = ScriptedNode(tmp_path).env
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), node.pop("PATH")])

    def job(name, branch="main", inputs=None, **variables):
        clone = origin.clone(tmp_path / f"job-{next(numbers)}", "--branch", branch)
        clone.git("remote", "set-url", "origin", f"{url}/shop.git")
        clone.git("config", f"url.{url.replace('://', f'://gitlab-ci-token:{JOB_TOKEN}@')}.insteadOf", url)
        [include] = yaml.safe_load((clone.path / ".gitlab-ci.yml").read_text())["include"]
        jobs = yaml.safe_load("\n".join(each.read_text() for each in clone.path.glob(include["local"])))
        whole = jobs.get(jobs[name].get("extends"), {}) | jobs[name]
        variables |= {"CI_SERVER_URL": url, "CI_PROJECT_URL": f"{url}/shop", "CI_PROJECT_DIR": str(clone.path)}
        variables |= {"CI_JOB_TOKEN": JOB_TOKEN, "GITLAB_USER_LOGIN": "maya", "PATH": path, "TMPDIR": str(tmp_path)}
        script = "\n".join(whole.get("before_script", []) + whole["script"])
        # Without `inputs` it is a runner that knows none.
        for field, about in whole["inputs"].items() if inputs else ():
            script = script.replace(f"${{{{ job.inputs.{field} }}}}", inputs.get(field, about["default"]))
        own = {key: value.replace("$CI_SERVER_URL", url) for key, value in whole["variables"].items()}
        result = run("bash", "-eo", "pipefail", "-c", script, env=own | node | variables, cwd=clone.path)
        assert WRITE_TOKEN not in result.out + result.err + (clone.path / ".git/config").read_text()
        saved = clone.path / "gl-code-quality-report.json"
        result.issues = json.loads(saved.read_text()) if saved.is_file() else None
        return result

    with serve_git(origin.path.parent, writer=WRITE_TOKEN, reader=JOB_TOKEN) as url:
        yield job


def test_they_fit_gitlabs_schema(run, repo):
    plain = WorkflowPlan(Platform.GITLAB, parse_source("acme/gandalf@v1", Platform.GITLAB, None), "main", deploy=SHIP)
    plans = [plain, replace(plain, folder="my: app", checks_only=True), replace(plain, folder="api", service=True)]
    plans.append(replace(plain, folder="db", needs_node=True))
    plans.append(replace(plain, folder="own", server="https://code.example", deploy="./ship.sh"))
    repo.write(files := {path: text for plan in plans for path, text in plan.render().items()})
    result = run("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", *files)
    assert result.code == 0, result.out
    assert "inputs" not in files[".gitlab/gandalf-own-deploy.yml"]


def test_only_a_push_or_a_person_starts_a_deploy():
    plan = WorkflowPlan(Platform.GITLAB, parse_source("acme/gandalf@v1", Platform.GITLAB, None), "main", deploy=SHIP)
    [rule] = yaml.safe_load(plan.render()[plan.path("deploy")])["gandalf-deploy"]["rules"]
    pattern = rule["if"].partition("&& $CI_PIPELINE_SOURCE =~ ")[2].strip("/")
    sources = ["push", "web", "schedule", "trigger", "api", "pipeline", "webide"]
    assert [source for source in sources if re.search(pattern, source)] == ["push", "web"]


def test_a_merge_request_gets_its_comments_its_report_and_a_record(adopt, job, gitlab, origin, push, defect, gandalf):
    adopt(host="gitlab")
    push(defect, "topic")
    pull = gitlab.open(origin, "topic")
    result = job("gandalf", "topic", **pull.job())
    issue = result.issues[0]
    assert (result.code, "BLOCKING" in result.out, "BLOCKING" in pull.comments[0].body) == (1, True, True)
    assert (issue["check_name"], issue["location"]["path"]) == ("check:table_without_rls", *defect)
    assert re.search(r"pip install --quiet git\+http://127.0.0.1:\d+/acme/gandalf.git@v1", result.out)
    assert next(iter(defect)) in gandalf("findings").out

    baseline = job("gandalf-baseline")
    assert (baseline.code, baseline.issues) == (0, [])


def test_a_fork_gets_the_checks_and_no_pass_and_a_job_that_cannot_audit_fails(adopt, job, gitlab, origin, push):
    adopt("--review", host="gitlab")
    push({"a.py": "a = 1\n"}, "topic")
    variables = gitlab.open(origin, "topic", fork=True).job() | {"GANDALF_URL": gitlab.url}
    result = job("gandalf", "topic", **variables)
    assert (result.code, "protected" in result.out, "INCOMPLETE" in result.out) == (3, True, True)
    assert result.issues[0]["location"]["path"] == "a.py"
    failed = job("gandalf", "main", **variables)
    assert (failed.code, "does not hold" in failed.err, failed.issues) == (2, True, None)


def test_the_deploy_job_ships_a_pass_an_override_and_a_rollback(adopt, job, push, defect, gandalf):
    def deploy(**variables):
        result = job("gandalf-deploy", GITLAB_TOKEN=WRITE_TOKEN, **variables)
        return result.code, [row for row in result.out.splitlines() if row.startswith("shipped")]

    first = adopt("--deploy", "sh ship.sh", host="gitlab")
    lax = push(defect | {"ship.sh": SHIP, "lax.toml": '[checks]\ntable_without_rls = "off"\n'})
    assert deploy() == (1, [])
    assert deploy(GANDALF_CONFIG="lax.toml") == (0, [f"shipped {lax} with []"])
    head = push({"a.py": "a = 1\n"})
    assert deploy(inputs={"override": """It's "$down" `now`"""}) == (0, [f"shipped {head} with []"])
    [record] = gandalf("status", "--format", "json").json["unreviewed"]
    assert (record["by"], record["reason"]) == ("maya", """It's "$down" `now`""")
    assert deploy(inputs={"rollback": f" {first[:12]} "}) == (0, [f"shipped {first} with []"])


def test_the_deploy_job_installs_the_engine_and_ships_nothing_if_that_fails(adopt, job, push):
    push({"supabase/migrations/1_orders.sql": secured_table("orders")})
    adopt("--deploy", SHIP, host="gitlab")
    push({"supabase/migrations/2_reviews.sql": secured_table()})
    result = job("gandalf-deploy", GITLAB_TOKEN=WRITE_TOKEN)
    assert (result.code, "network is down" in result.out, "\nshipped" in result.out) == (3, True, False)


def test_a_job_with_no_node_asks_debian_for_it_and_goes_on_without(run, tmp_path):
    plan = WorkflowPlan(
        Platform.GITLAB, parse_source("acme/gandalf@v1", Platform.GITLAB, None), "main", needs_node=True
    )
    [step] = (
        each for each in yaml.safe_load(plan.render()[plan.path("check")])[".gandalf"]["before_script"] if "npm" in each
    )
    apt = 'apt-get() { echo "$*" >&2; [ "$1" = update ]; }'
    result = run("bash", "-eo", "pipefail", "-c", f"PATH=/nowhere; {apt}\n{step}")
    assert (result.code, result.err.split()[-1], "could not be installed" in result.out) == (0, "npm", True)
