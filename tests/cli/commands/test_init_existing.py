"""`gandalf init` beside jobs that already run Gandalf."""

import pytest
import yaml

CHECK, COMMENTS, DEPLOY = (f".github/workflows/gandalf{end}.yml" for end in ("", "-comments", "-deploy"))
SHIP = ("--deploy", "make ship")
SERVICE = {"GANDALF_URL": "https://gandalf.example"}
AUDITS = """on: [pull_request, push]
jobs:
  audit:
    steps:
      - uses: acme/gandalf@v0
        with:
          url: ${{ secrets.GATE }}
          token: ${{ secrets.GATE_TOKEN }}
          project: store
          rehearse: true
          checks-only: ${{ github.event.pull_request.head.repo.fork }}
"""
DEPLOYS = """  deploy:
    steps:
      - uses: acme/gandalf@v0
        with:
          deploy: ./ship.sh
"""


@pytest.fixture
def init(gandalf):
    def init(*flags, host="github", **options):
        return gandalf("init", "--host", host, "--source", "acme/gate@v1", *flags, "--format", "json", **options)

    return init


def inputs(text):
    [job] = yaml.safe_load(text)["jobs"].values()
    return next(step["with"] for step in job["steps"] if step.get("uses") == "acme/gate@v1")


def commands(result):
    return [step["command"] for step in result.json["next"]]


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_a_deploy_job_reviews_as_the_check_of_its_own_project_does(init, repo, host):
    def adds_checks_only(**options):
        [text] = init(*SHIP, host=host, **options).json["files"].values()
        return "checks-only" in text

    repo.write({"my web/a.md": ""})
    init("--review", host=host)
    init("--checks-only", host=host, cwd=repo.path / "my web")
    refused = init("--checks-only", *SHIP, host=host)
    assert (refused.code, "leave out --checks-only" in refused.err) == (2, True)
    assert (adds_checks_only(), adds_checks_only(cwd=repo.path / "my web")) == (False, True)
    assert "checks-only" not in str(init("--force", *SHIP, host=host).json["files"])
    assert init("--force", "--checks-only", *SHIP, host=host).code == 0


def test_a_deploy_job_keeps_the_checks_records_whatever_this_shell_uses(init, repo):
    init()
    added = init(*SHIP, env=SERVICE)
    assert ("url" in inputs(added.json["files"][DEPLOY]), commands(added)[1]) == (False, "unset GANDALF_URL")

    (repo.path / DEPLOY).unlink()
    init("--force", env=SERVICE)
    added = init(*SHIP)
    assert ("url" in inputs(added.json["files"][DEPLOY]), "gandalf share" in commands(added)) == (True, False)


def test_a_check_of_the_teams_own_gains_only_a_deploy_job(init, repo):
    repo.commit({".gandalf.toml": "", ".github/workflows/ci.yaml": AUDITS})
    assert "ci.yaml already audits" in init().err
    added = init(*SHIP)
    given = inputs(added.json["files"][DEPLOY])
    assert (list(added.json["files"]), "checks-only" in given, given["rehearse"]) == ([DEPLOY], False, True)
    assert (given["url"], given["token"]) == ("${{ secrets.GATE }}", "${{ secrets.GATE_TOKEN }}")
    assert (given["project"], "gandalf deployed origin/main --project store" in commands(added)) == ("store", True)


def test_a_job_that_deploys_is_neither_doubled_nor_dropped_and_its_heirs_keep_its_records(init, repo):
    repo.commit({CHECK: AUDITS + DEPLOYS})
    assert ("already deploys" in init(*SHIP).err, "would lose that job" in init("--force").err) == (True, True)
    assert repo.git("status", "--porcelain") == ""
    (repo.path / CHECK).unlink()
    files = init(*SHIP).json["files"]
    assert {inputs(files[path])["url"] for path in (CHECK, COMMENTS, DEPLOY)} == {"${{ secrets.GATE }}"}


def test_gitlab_jobs_of_the_teams_own_are_found_in_an_included_file(init, repo):
    jobs = "gate:\n  script:\n    - gandalf deploy --project store -- ./ship.sh\n"
    repo.write({".gitlab-ci.yml": "include:\n  - ci/*.yml\n", "ci/ship.yml": jobs})
    assert "ci/ship.yml already deploys" in init(*SHIP, host="gitlab").err
    assert "gandalf pull-request --project store " in init(host="gitlab").json["files"][".gitlab/gandalf.yml"]
