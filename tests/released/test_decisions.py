"""What people decided under the release still holds, and what they left open is still open."""

import shutil

import pytest

from tests.released import shop
from tests.released.answers import lost, lost_keys
from tests.released.shop import REPORTED, SECRETS
from tests.support.model import findings


def audit(upgraded, model, name, *flags):
    model.default = findings(*REPORTED.get(name, []))
    return upgraded.gandalf("audit", *flags)


def places(report):
    return sorted((each["file"], each["line"]) for each in shop.raised(report))


def test_each_dismissal_holds_for_the_same_change(upgraded, model):
    for name in ("catalogue", "pricing", *SECRETS):
        released = upgraded.check_out(name)
        result = audit(upgraded, model, name, "--base", released["base"])
        assert (name, result.code, result.json["findings"]) == (name, 0, [])
        assert places(result.json) == places(released)


@pytest.mark.parametrize("mode", ["standalone", "service"])
def test_each_dismissal_holds_long_after_and_in_a_change_that_the_release_never_saw(upgrade, model, mode):
    upgraded = upgrade(mode, expired=True)
    names = ("coupons", "pricing", *SECRETS)
    upgraded.repo.git("merge", "--quiet", "--no-edit", *names)
    result = audit(upgraded, model, "pricing", "--base", upgraded.printed["changes"]["catalogue"]["base"])
    assert (result.code, result.json["findings"]) == (0, [])
    assert len(result.json["dismissed"]) == 6


def test_a_dismissed_password_does_not_excuse_another_one(upgrade):
    upgraded = upgrade("standalone")
    upgraded.check_out("weak-password")
    changed = {path: text.replace("2019", "2020") for path, text in SECRETS["weak-password"].items()}
    shop.commit(upgraded.repo, changed, "Change the password")
    result = upgraded.gandalf("audit")
    assert result.code == 1
    assert [each["source"] for each in result.json["findings"]] == ["check:hardcoded_secret"]


@pytest.mark.parametrize("mode", ["standalone", "service"])
def test_a_resolved_change_passes_long_after_and_behind_other_work(upgrade, model, mode):
    upgraded = upgrade(mode, expired=True)
    for name, verdict in (("firmware", "INCOMPLETE"), ("export", "BLOCKING")):
        released = upgraded.check_out(name)
        result = audit(upgraded, model, name)
        assert (result.code, result.json["verdict"]) == (0, verdict)
        assert result.json["resolution"]["report_id"] == released["id"]

    shop.commit(upgraded.repo, {"lib/more.ts": "export const more = 1;\n"}, "Add more")
    assert audit(upgraded, model, "export").code == 0


def test_the_open_report_outlives_another_branchs_approval_and_stops_its_own(upgraded, model):
    approved = upgraded.gandalf("audit")
    assert (approved.code, approved.json["verdict"]) == (0, "APPROVED")

    released = upgraded.check_out("search")
    assert released["id"] in upgraded.open_reports()
    result = audit(upgraded, model, "search")
    assert result.code == 1
    same = ("schema", "project", "environment", "base", "head", "verdict", "complete", "passed", "counts", "files")
    assert lost({key: released[key] for key in same}, result.json) + lost_keys(released, result.json) == []
    (found,) = result.json["findings"]
    assert found["fingerprint"] == released["findings"][0]["fingerprint"]


def test_a_released_dismissal_can_be_undone(upgraded, model):
    critical, _ = upgraded.check_out("pricing")["findings"]
    row = upgraded.gandalf("findings", "set", critical["fingerprint"], "open").json
    assert row["status"] == upgraded.findings()[critical["fingerprint"]]["status"] == "open"
    result = audit(upgraded, model, "pricing")
    assert result.code == 1
    assert [each["fingerprint"] for each in result.json["findings"]] == [critical["fingerprint"]]


def test_the_dismissals_and_the_live_commit_hold_in_a_fresh_clone_once_they_are_shared(upgrade, model, tmp_path):
    upgraded, origin = upgrade("standalone"), tmp_path / "remote" / "shop.git"
    before = upgraded.gandalf("status").json
    upgraded.repo.git("init", "--quiet", "--bare", str(origin))
    upgraded.repo.git("remote", "add", "origin", str(origin))
    assert upgraded.gandalf("share").code == 0
    shutil.rmtree(upgraded.repo.path / ".git/gandalf")
    after = upgraded.gandalf("status").json
    assert [after[key] for key in ("live", "history", "unreviewed")] == [
        before[key] for key in ("live", "history", "unreviewed")
    ]
    assert upgraded.open_reports() == [each["id"] for each in before["open_reports"]]
    test_each_dismissal_holds_for_the_same_change(upgraded, model)
