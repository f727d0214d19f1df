"""`gandalf init` and `gandalf doctor` with scanners."""

import pytest
import yaml

from gandalf.settings import load_settings, parse_settings
from tests.support.scanners import declare, sarif

FITTING = {".github/workflows/ci.yml": "on: push\n", "uv.lock": "", "a.py": ""}


def scanners_in(folder):
    return parse_settings((folder / ".gandalf.toml").read_text()).scanners


def test_those_that_fit_are_offered_and_none_is_turned_on_unasked(gandalf, repo):
    repo.write(FITTING)
    assert "to turn on in .gandalf.toml: zizmor, osv-scanner\n" in gandalf("init").out
    text = (repo.path / ".gandalf.toml").read_text()
    assert not parse_settings(text).scanners
    assert list(parse_settings(text.replace("# [scanners", "[scanners")).scanners) == ["zizmor", "osv-scanner"]


def test_a_terminal_is_asked_and_a_monorepos_rules_are_found(gandalf, repo, monkeypatch):
    repo.write(FITTING | {"apps/web/sgconfig.yml": ""})
    monkeypatch.setattr("gandalf_cli.commands.init.has_terminal", lambda: True)
    gandalf("init", "--no-workflow", stdin=b"y\nn\ny\n", cwd=repo.path / "apps/web")
    chosen = {name: each.config for name, each in scanners_in(repo.path / "apps/web").items()}
    assert chosen == {"zizmor": [], "ast-grep": ["apps/web/sgconfig.yml"]}


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_each_job_installs_them(gandalf, repo, host):
    flags = ("--host", host, "--source", "acme/gate@v1", "--checks-only", "--scanner", "zizmor", "--format", "json")
    files = gandalf("init", *flags).json["files"]
    jobs = [yaml.safe_load(text) for name, text in files.items() if "/gandalf" in name]
    assert jobs and all("pip install --quiet zizmor==" in str(job) for job in jobs)


def test_a_flag_that_cannot_take_effect_is_refused(gandalf, repo):
    repo.write({".gandalf.toml": ""})
    assert "add the line `[scanners.zizmor]`" in gandalf("init", "--scanner", "zizmor").err


def test_a_preset_that_has_no_rules_is_refused(gandalf, repo):
    repo.write(FITTING)
    assert "your rules in .semgrep.yml" in gandalf("init", "--scanner", "semgrep").err
    assert not (repo.path / ".gandalf.toml").exists()


def test_flags_that_contradict_each_other_are_named(gandalf, repo):
    assert "--no-workflow does not go with --checks-only" in gandalf("init", "--checks-only", "--no-workflow").err


def test_a_misspelt_preset_is_named_and_takes_no_other_with_it():
    settings, problems = load_settings("[scanners.zizmor]\n[scanners.semgrp]\n")
    assert (list(settings.scanners), "`scanners.semgrp`: give a `command`" in problems[0]) == (["zizmor"], True)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (declare() | {"a.ts": ""}, "ok: toy works"),
        (declare(), "warning: toy reads no committed file"),
        (declare(["false"]) | {"a.ts": ""}, "failed: toy fails on a.ts"),
        (declare(["sh", "-c", 'test -e b.ts || echo "$0"', sarif()]) | {"a.ts": "", "b.ts": ""}, "failed: toy"),
        (FITTING, "skipped: none is declared: to add one that fits, put `[scanners.zizmor]` or"),
    ],
)
def test_doctor_tries_each_scanner(gandalf, repo, files, said):
    repo.commit(files)
    results = gandalf("doctor", "--checks-only", "--format", "json").json["results"]
    assert next(f"{each['status']}: {each['detail']}" for each in results if each["name"] == "scanners").startswith(
        said
    )
