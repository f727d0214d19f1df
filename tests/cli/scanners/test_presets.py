"""The presets, with the real programs. None of these needs a network."""

import json
import shutil
from pathlib import Path

import pytest

from gandalf.settings.presets import PRESETS
from tests.support.scanners import places, write_advisory

pytestmark = pytest.mark.slow

WORKFLOW = """\
on: issues
permissions: {}
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.body }}"
"""
INJECTABLE = '      - run: echo "${{ github.event.issue.title }}" # zizmor: ignore[template-injection]\n'


@pytest.fixture
def turn_on(repo):
    def run(name, files, settings=""):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")
        repo.commit({".gandalf.toml": f"[scanners.{name}]\n{settings}"} | files)

    return run


def lock(**versions):
    packages = {f"node_modules/{name}": {"version": version} for name, version in versions.items()}
    return {"package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages}, indent=2)}


def test_ci_installs_the_versions_that_the_jobs_do():
    script = (Path(__file__).parents[3] / ".ci/run").read_text()
    pins = [
        f"{each.package}=={each.version}" if each.package else f"{name}={each.version}"
        for name, each in PRESETS.items()
    ]
    assert [pin for pin in pins if pin not in script] == []


def test_zizmor_finds_a_new_injection_whatever_the_change_silences(turn_on, audit):
    path, relaxed = ".github/workflows/zizmor.yml", "rules:\n  template-injection:\n    disable: true\n"
    turn_on("zizmor", {path: WORKFLOW})
    report = audit({path: WORKFLOW + INJECTABLE, ".github/zizmor.yml": relaxed})
    expected = [
        ("config-edited", ".github/zizmor.yml", 1),
        ("suppression-added", path, 8),
        ("template-injection", path, 8),
    ]
    assert (report["code"], places(report)) == (1, expected)
    assert audit({".github/workflows/other.yml": WORKFLOW})["findings"] == []
    assert audit({path: "on: [\n", ".github/workflows/other.yml": WORKFLOW + "\n"})["verdict"] == "INCOMPLETE"
    mended = audit({path: WORKFLOW})
    assert (mended["verdict"], mended["files"][0]["unread"]) == ("APPROVED", False)
    assert audit({path: "# on: issues\n", "config/action.yml": "colour: red\n"})["verdict"] == "APPROVED"


def test_osv_scanner_finds_a_package_that_becomes_vulnerable(turn_on, audit, tmp_path):
    env = write_advisory(tmp_path / "database", "padder", fixed="2.0.0")
    turn_on("osv-scanner", lock(other="1.0.0"), 'args = ["--offline"]')
    ignoring = {"osv-scanner.toml": '[[IgnoredVulns]]\nid = "TEST-2026-1"\n'}
    finding = audit(lock(other="1.0.0", padder="1.0.0") | ignoring, env=env)["findings"][0]
    assert (finding["severity"], finding["line"], finding["fix"]) == (
        "critical",
        7,
        "Upgrade padder to a version with the fix: 2.0.0.",
    )
    audit({"osv-scanner.toml": None}, env=env)
    assert audit(lock(other="1.0.1", padder="1.5.0"), env=env)["findings"] == []
    shrinkwrap = {"app/npm-shrinkwrap.json": lock(padder="1.0.0")["package-lock.json"]}
    assert audit(shrinkwrap | lock(other="1.0.1", padder="2.0.0"), env=env)["code"] == 1
    no_database = dict.fromkeys(env, str(tmp_path))
    assert audit(lock(other="1.0.2"), env=no_database)["verdict"] == "INCOMPLETE"


def test_ast_grep_runs_the_rules_of_the_base_in_any_language(turn_on, audit):
    rule = "id: no-panic\nlanguage: Go\nseverity: error\nmessage: Return an error\nrule: {pattern: 'panic($A)'}\n"
    rules = {"lint/sgconfig.yml": "ruleDirs:\n  - our-rules # the team's\n", "lint/our-rules/panic.yml": rule}
    turn_on("ast-grep", rules, 'config = "lint/sgconfig.yml"')
    code = b"package a\n// caf\xe9\nfunc f() {\n\t// ast-grep-ignore\n\tpanic(1)\n}\n"
    report = audit({"lint/our-rules/panic.yml": None, ".hidden/-a.go": code, ".gitignore": "*.txt\n"})
    assert places(report) == [
        ("config-edited", "lint/our-rules/panic.yml", 0),
        ("no-panic", ".hidden/-a.go", 5),
        ("suppression-added", ".hidden/-a.go", 4),
    ]


def test_semgrep_runs_the_rules_of_the_base(turn_on, audit):
    rule = "rules:\n- {id: no-exec, languages: [python], severity: ERROR, message: No exec, pattern: 'exec(...)'}\n"
    turn_on("semgrep", {".semgrep.yml": rule})
    report = audit({".semgrepignore": "*.py\n", "build/a%20b.py": "exec(text)  # NOSEMGREP\n"})
    expected = [
        ("config-edited", ".semgrepignore", 1),
        ("no-exec", "build/a%20b.py", 1),
        ("suppression-added", "build/a%20b.py", 1),
    ]
    assert places(report) == expected
