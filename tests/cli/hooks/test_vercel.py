"""The recipe of docs/vercel.md, against a stand-in for Vercel's command."""

import json
import os
import re
import shlex

import pytest

# A production build is served at once only while `auto-assign` exists, and an Instant Rollback takes that away.
STAND_IN = """#!/bin/sh
set -eu
[ "$1 $2" = "--yes vercel@64" ] && [ "$VERCEL_TOKEN $VERCEL_PROJECT_ID" = "token project" ] || exit 1
shift 2
case "$*" in *"--scope team") ;; *) echo "Error: Deployment belongs to a different team" >&2; exit 1 ;; esac
[ ! -e "$VERCEL/$1-fails" ] || exit 1
case "$*" in
  "deploy --prod"*)
    build=$(git rev-parse HEAD)
    cp -R . "$VERCEL/$build"
    case "$*" in *--skip-domain*) ;; *) [ ! -e "$VERCEL/auto-assign" ] || echo "$build" >"$VERCEL/served" ;; esac
    echo "Building" >&2
    printf 'https://%s' "$build" ;;
  "promote https://"*) [ -d "$VERCEL/${2#https://}" ] && echo "${2#https://}" >"$VERCEL/served" ;;
  *) exit 1 ;;
esac
"""


@pytest.fixture
def vercel(adopt, runner, repo, root, tmp_path):
    """Follows the page's own command, and gives the folder of what the stand-in has built and serves."""
    folder = tmp_path / "vercel"
    folder.mkdir()
    (folder / "npx").write_text(STAND_IN)
    (folder / "npx").chmod(0o755)
    page = (root / "docs/vercel.md").read_text().replace("\\\n", "")
    live = adopt(*shlex.split(re.search(r"gandalf init (--deploy.*)", page)[1]))
    # What is live is older than the script.
    repo.write({"vercel-deploy.sh": (root / "examples/hooks/vercel-deploy.sh").read_text()})
    (folder / "served").write_text(f"{live}\n")
    runner.secrets = {"VERCEL_TOKEN": "token", "VERCEL_ORG_ID": "team", "VERCEL_PROJECT_ID": "project"}
    runner.environment = {"VERCEL": str(folder), "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    return folder


@pytest.fixture
def live(vercel, gandalf):
    """The commit that Vercel serves, which must be the one that Gandalf has on record."""

    def live():
        served = (vercel / "served").read_text().strip()
        assert served in json.dumps(gandalf("status", "--format", "json").json["live"])
        return served

    return live


def test_vercel_serves_what_passed_or_was_overridden_and_nothing_else(runner, push, defect, live, vercel):
    first, good = live(), push({"docs/a.md": "1\n"})
    assert (runner.push().code, live()) == (0, good)
    bad = push(defect)
    assert (runner.push().code, live(), (vercel / bad).exists()) == (1, good, False)
    assert (runner.dispatch(override="The shop is down").code, live()) == (0, bad)
    assert (runner.dispatch(rollback=first).code, live()) == (0, first)


def test_a_deploy_that_fails_at_any_step_is_not_recorded(runner, push, live, vercel):
    before = live()
    push({"docs/a.md": "1\n"})
    (vercel / "auto-assign").touch()
    for step in ("promote", "deploy"):
        (vercel / f"{step}-fails").touch()
        assert (runner.push().code, live()) == (1, before)
    del runner.secrets["VERCEL_PROJECT_ID"]
    assert "VERCEL_PROJECT_ID: is not set" in runner.push().log


def test_shellcheck_accepts_the_script(run, root, program):
    result = run(program("shellcheck"), root / "examples/hooks/vercel-deploy.sh")
    assert result.code == 0, result.out
