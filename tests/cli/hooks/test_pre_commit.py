import pytest
import yaml

from gandalf_cli.gates.standalone.gate import StandaloneGate
from tests.support.changes import stripe_key
from tests.support.rehearsals import UNKNOWN, make_rehearsal, not_rehearsed
from tests.support.reports import make_report

MANIFEST = ".pre-commit-hooks.yaml"


def test_the_manifest_is_valid(run, root, tmp_path):
    result = run("pre-commit", "validate-manifest", root / MANIFEST, env={"PRE_COMMIT_HOME": tmp_path / "cache"})
    assert result.code == 0, result.out


def test_a_commit_with_a_secret_is_refused(run, root, repo, gandalf, tmp_path):
    """This environment stands in for the one that pre-commit would install."""
    [hook] = yaml.safe_load((root / MANIFEST).read_text())
    settings = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
    first = repo.commit({".pre-commit-config.yaml": yaml.dump(settings), "pay.py": "key = None\n"})
    cache = {"PRE_COMMIT_HOME": tmp_path / "cache"}
    run("pre-commit", "install", env=cache)

    repo.write({"pay.py": f"key = '{stripe_key()}'\n"})
    refused = run("git", "commit", "--all", "--message", "Pay", env=cache)
    assert (refused.code, repo.git("rev-parse", "HEAD")) == (1, first)
    assert "pay.py:1" in refused.err
    assert "stops the deploy" not in refused.err
    assert stripe_key() not in refused.err
    assert gandalf("status", "--format", "json").json["open_reports"] == []

    repo.write({"pay.py": "key = read_key()\n"})
    assert run("git", "commit", "--all", "--message", "Pay", env=cache).code == 0


def test_a_clean_commit_gets_one_line_and_leaves_no_file(repo, gandalf):
    repo.commit({"pay.py": "key = None\n"})
    repo.write({"pay.py": "key = read_key()\n"})
    repo.git("add", "--all")
    passed = gandalf("audit", "--staged", "--checks-only", "--environment", "commit")
    assert (passed.code, passed.out) == (0, "Gandalf: APPROVED (checks only), no findings\n")
    assert "Saved" not in passed.err and not list(repo.path.glob(".git/gandalf/reports/*"))


@pytest.mark.parametrize(
    ("rehearsal", "shown"),
    [
        (make_rehearsal(), "Gandalf: APPROVED, no findings\n"),
        (not_rehearsed(), "Not rehearsed: 001_init.sql needs postgis"),
        (make_rehearsal(unknown=[UNKNOWN]), UNKNOWN),
    ],
)
def test_one_line_is_enough_only_if_the_rehearsal_has_nothing_to_tell(repo, gandalf, monkeypatch, rehearsal, shown):
    monkeypatch.setattr(StandaloneGate, "audit", lambda *_: make_report(rehearsals=[rehearsal]))
    repo.commit({"pay.py": "key = None\n"})
    assert shown in gandalf("audit", "--staged", "--checks-only", "--environment", "commit").out
