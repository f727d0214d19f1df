import os
import subprocess

import pytest
import yaml

from gandalf_cli.workflows import source
from gandalf_cli.workflows.gitlab_main import choose_stages, may_skip_merge_requests, with_include
from tests.support.repo import Repo

SOURCE = ("--source", "acme/gandalf@v1")
CHECK, COMMENTS, DEPLOY = (f".github/workflows/gandalf{end}.yml" for end in ("", "-comments", "-deploy"))
INCLUDED = {"local": ".gitlab/gandalf*.yml"}


@pytest.fixture
def hosted(repo, tmp_path, monkeypatch):
    """Gives `repo` an origin at that address, which git is told to find in a folder. Its default branch is trunk."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    repo.git("branch", "--move", "trunk")
    repo.commit({"README.md": "# Shop\n"})
    bare = repo.clone(tmp_path / "shop.git", "--bare")

    def host(url="git@github.com:acme/shop.git"):
        repo.git("config", f"url.{bare.path}.insteadOf", url)
        repo.git("remote", "add", "origin", url)
        repo.git("fetch", "--quiet", "origin")
        return bare

    return host


@pytest.fixture
def installed(monkeypatch):
    return lambda record: monkeypatch.setattr(source, "read_install_record", lambda: record)


def plan(gandalf, *flags, **options):
    return gandalf("init", *flags, "--dry-run", "--format", "json", **options).json


def test_a_script_gets_a_workflow_only_by_a_flag_and_a_deploy_job_only_with_a_command(gandalf, hosted):
    hosted()
    assert list(plan(gandalf)["files"]) == [".gandalf.toml"]
    assert list(plan(gandalf, *SOURCE)["files"]) == [".gandalf.toml", CHECK, COMMENTS]
    deploy = yaml.safe_load(plan(gandalf, *SOURCE, "--deploy", "make 'it: go' #", "--secret", "FLY")["files"][DEPLOY])
    step = deploy["jobs"]["gandalf-deploy"]["steps"][-1]
    assert deploy[True]["push"] == {"branches": ["trunk"]}
    assert (step["with"]["deploy"], step["env"]) == ("make 'it: go' #", {"FLY": "${{ secrets.FLY }}"})


def test_the_jobs_review_unless_they_are_told_not_to(gandalf, hosted):
    def expected(*flags, **env):
        found = plan(gandalf, *SOURCE, *flags, env=env)
        inputs = yaml.safe_load(found["files"][CHECK])["jobs"]["gandalf"]["steps"][2]["with"]
        *steps, last = (step["command"] for step in found["next"])
        assert last == "gandalf scan"
        return list(inputs), [each for each in steps if each.startswith(("ga", "gh s"))]

    hosted()
    review = ["anthropic-api-key"], ["gandalf share", "gh secret set ANTHROPIC_API_KEY"]
    assert expected("--checks-only", ANTHROPIC_API_KEY="key") == (["checks-only"], ["gandalf share"])
    assert expected() == expected("--review") == review
    assert expected(GANDALF_URL="https://gandalf.example") == (["url", "token"], ["gh secret set GANDALF_TOKEN"])


@pytest.mark.parametrize(
    ("url", "files", "path"),
    [
        ("https://gitlab.com/acme/web/shop.git", {CHECK: ""}, ".gitlab/gandalf.yml"),
        ("ssh://git@code.example:2222/acme/shop", {".gitlab-ci.yml": ""}, ".gitlab/gandalf.yml"),
        ("https://code.example/github/shop", {".github/workflows/test.yml": ""}, CHECK),
    ],
)
def test_the_host_is_told_by_the_origin_or_else_by_the_files(gandalf, hosted, repo, url, files, path):
    hosted(url)
    repo.write(files)
    assert path in plan(gandalf, *SOURCE)["files"]


def test_the_jobs_get_gandalf_from_where_it_was_installed(gandalf, hosted, installed, tmp_path):
    hosted()
    address = "https://bob:" + "hunter2@github.com/acme/tools.git"
    installed({"url": address, "vcs_info": {"vcs": "git", "commit_id": "a" * 40}})
    assert f"uses: acme/tools@{'a' * 40}\n" in plan(gandalf, "--workflow")["files"][CHECK]
    assert f'/acme/tools.git@{"a" * 40}"' in str(plan(gandalf, "--host", "gitlab")["files"])

    clone = Repo.create(tmp_path / "my gandalf")
    commit = clone.commit({})
    installed({"url": clone.path.as_uri(), "dir_info": {}})
    assert "on no server" in gandalf("init", "--workflow").err
    clone.git("remote", "add", "origin", "git@gitlab.com:acme/gate.git")
    assert "is not on its origin" in gandalf("init", "--workflow").err
    clone.git("update-ref", "refs/remotes/origin/main", commit)
    assert "only from GitHub" in gandalf("init", "--workflow").err
    clone.git("remote", "set-url", "origin", "git@github.com:acme/gate.git")
    assert f"uses: acme/gate@{commit}\n" in plan(gandalf, "--workflow")["files"][CHECK]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--workflow"], "--host github or gitlab"),
        (["--host", "github"], "--source OWNER/NAME@COMMIT"),
        (["--host", "github", "--source", "acme/gandalf"], "OWNER/NAME@COMMIT"),
        (["--host", "github", "--source", "acme/gandalf@v1\nrun: x"], "OWNER/NAME@COMMIT"),
        (["--no-workflow", "--deploy", "make"], "one or the other"),
        (["--deploy", " "], "--deploy is empty"),
        (["--secret", "FLY"], "with --deploy"),
        (["--deploy", "make", "--secret", "FLY=abc"], "not its value"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(gandalf, repo, installed, flags, problem):
    installed({})
    result = gandalf("init", *flags)
    assert (result.code, problem in result.err, repo.git("status", "--porcelain")) == (2, True, "")


def test_a_terminal_is_asked(gandalf, hosted, installed, repo, monkeypatch):
    hosted()
    installed({})
    monkeypatch.setattr("gandalf_cli.commands.init.has_terminal", lambda: True)
    assert gandalf("init", stdin=b"y\n").code == 130
    assert (gandalf("init", stdin=b"n\n").code, repo.git("status", "--porcelain")) == (0, "?? .gandalf.toml")
    result = gandalf("init", stdin=b"\nnonsense\nacme/gandalf@v2\n\nfly deploy\nFLY_API_TOKEN, OTHER\n")
    assert (result.code, "with GitHub Actions?" in result.err, "Kept .gandalf.toml" in result.out) == (0, True, True)
    wanted = ("acme/gandalf@v2", "secrets.ANTHROPIC_API_KEY", '"fly deploy"', "secrets.OTHER")
    assert [each for each in wanted if each not in (repo.path / DEPLOY).read_text()] == []


def test_no_file_is_replaced_unasked(gandalf, hosted, repo):
    hosted()
    mine = {".gandalf.toml": 'project = "mine"\n', CHECK: "# Mine\n"}
    repo.write(mine)
    result = gandalf("init", *SOURCE, "--format", "json").json
    assert (list(result["files"]), result["kept"], result["written"]) == ([COMMENTS], list(mine), False)
    assert (gandalf("init", *SOURCE).code, {name: (repo.path / name).read_text() for name in mine}) == (2, mine)
    assert (gandalf("init", *SOURCE, "--force").code, "jobs:" in (repo.path / CHECK).read_text()) == (0, True)


@pytest.mark.parametrize(("server", "folder"), [("github", "."), ("gitlab", "apps/my web")])
def test_the_next_steps_lead_to_a_branch_that_passes(gandalf, hosted, repo, server, folder):
    origin = hosted(f"https://{server}.com/acme/shop.git")
    origin.git("config", "receive.advertisePushOptions", "true")
    repo.git("branch", "add-gandalf")
    repo.write({f"{folder}/unrelated.md": "Mine\n"})
    cwd = repo.path / folder
    gandalf("init", cwd=cwd)
    steps = gandalf("init", *SOURCE, "--checks-only", "--deploy", "make ship", "--format", "json", cwd=cwd).json["next"]
    for command in filter(None, (step["command"] for step in steps)):
        if command.startswith("gandalf "):
            assert gandalf(*command.split()[1:], cwd=cwd).code == 0
        else:
            subprocess.run(command, shell=True, cwd=cwd, check=True)
    assert origin.git("rev-parse", "add-gandalf-2") == repo.git("rev-parse", "HEAD")
    assert origin.git("for-each-ref", "refs/gandalf-team/state")
    assert [row[0] for row in repo.git("status", "--porcelain").splitlines()] == ["?"]
    result = gandalf("audit", "--checks-only", "--format", "json", cwd=cwd)
    assert (result.code, result.json["findings"], result.json["base"]) == (0, [], origin.git("rev-parse", "trunk"))


def test_gitlabs_own_file_gains_an_include_and_gives_the_stages(gandalf, repo):
    mine = "# Mine\r\nstages: [lint, release]\r\nlint:\r\n  stage: lint\r\n  script: make"
    repo.write({".gitlab-ci.yml": mine})
    assert gandalf("init", *SOURCE, "--deploy", "make ship").code == 0
    after = (repo.path / ".gitlab-ci.yml").read_bytes().decode()
    assert (after.startswith(mine), yaml.safe_load(after)["include"]) == (True, [INCLUDED])
    jobs = yaml.safe_load("".join(each.read_text() for each in repo.path.glob(INCLUDED["local"])))
    assert (jobs["gandalf"]["stage"], jobs["gandalf-deploy"]["stage"]) == ("lint", "release")

    repo.write({".gitlab-ci.yml": "include: mine.yml\n"})
    assert 'Add `local: ".gitlab/gandalf*.yml"`' in gandalf("init", *SOURCE, "--force").out
    assert (repo.path / ".gitlab-ci.yml").read_text() == "include: mine.yml\n"


@pytest.mark.parametrize("text", ["include:\n- a.yml\n", "include: # ours\n\n    # First\n    - a.yml\nb: {}\n"])
def test_a_list_of_includes_gains_one_entry(text):
    after = with_include(text)
    assert (yaml.safe_load(after)["include"], with_include(after)) == ([INCLUDED, "a.yml"], after)


@pytest.mark.parametrize(
    ("text", "stages"),
    [
        ("a:\n  stages: [x]\n", ("test", "deploy")),
        ("stages:\n- build\n\n- test # all\n- deploy\n- smoke\nb: {}\n", ("test", "deploy")),
        ("stages:\n  - .pre\n  - 'unit tests'\n  # - test\n  - go-live\n  - .post\n", ("unit tests", "go-live")),
        ('stages: [\n  "a",\n  b\n]\n', ("a", "b")),
    ],
)
def test_the_jobs_take_stages_that_the_project_has(text, stages):
    assert choose_stages({".gitlab-ci.yml": text}) == (*stages, False)


@pytest.mark.parametrize(
    ("main", "stages"),
    [
        ("include: ci/base.yml\n", ("build", "release", False)),
        ("include:\n  - ci/base.yml\n  - local: '/ci/**.yaml'\n", ("deep", "deep", False)),
        ("include: [ci/nested.yml]\n", ("build", "release", False)),
        ("include:\n  - ci/base.yml\n  - template: A.yml\nstages: [own]\n", ("own", "own", False)),
        ("include:\n  - project: acme/ci\n    file: ci/base.yml\n", ("test", "deploy", True)),
    ],
)
def test_stages_may_come_from_an_included_file(main, stages):
    files = {"ci/base.yml": "stages: [build, verify, release]\n", "ci/a/b.yaml": "stages: [deep]\n"}
    files |= {"ci/nested.yml": "include: [ci/base.yml, ci/nested.yml]\n", ".gitlab-ci.yml": main}
    assert choose_stages(files) == stages


def test_a_gitlab_job_gets_a_source_that_it_can_reach(gandalf, hosted, repo, tmp_path):
    def found(source):
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        result = plan(gandalf, "--source", source, "--deploy", "make", env={"PATH": path})
        jobs = yaml.safe_load("".join(text for name, text in result["files"].items() if name.startswith(".gitlab/")))
        assert ("inputs" in jobs["gandalf-deploy"], "files from elsewhere" in str(result["next"])) == (True, True)
        return jobs[".gandalf"]["variables"]["GANDALF_SOURCE"], "Job token permissions" in str(result["next"])

    (tmp_path / "ssh").write_text("#!/bin/sh\necho hostname altssh.gitlab.com\n")
    (tmp_path / "ssh").chmod(0o755)
    hosted("git@work:acme/shop.git")
    repo.write({".gitlab-ci.yml": "include:\n  - template: A.yml\n"})
    assert found("https://gitlab.com/acme/gate@v1") == ("git+$CI_SERVER_URL/acme/gate.git@v1", True)
    assert found("https://github.com/acme/gate@v1") == ("git+https://github.com/acme/gate.git@v1", False)


def test_rules_that_may_leave_out_merge_requests_are_noticed():
    rules = "workflow:\n  rules:\n    - if: $CI_COMMIT_BRANCH\n"
    texts = [rules, rules + "    - if: $CI_MERGE_REQUEST_IID\n", "workflow:\n  name: a\nb:\n  rules: []\n"]
    assert list(map(may_skip_merge_requests, texts)) == [True, False, False]
