import shutil

import pytest

from tests.support.model_rules import RETIRED


def test_a_sound_set_up_passes(gandalf, repo, model):
    live = repo.commit({".gandalf.toml": 'project = "till"'})
    gandalf("deployed")
    result = gandalf("doctor", env=model.env)
    assert result.code == 0
    assert "ok       model       claude-sonnet-5-6 is served with no known retirement date\n" in result.out
    assert f"ok       deploys     {live[:12]} is live in till/production\n" in result.out
    assert len(model.requests) == 1


def test_a_lost_key_fails_unless_none_is_expected(doctor, repo):
    assert doctor()["model"].startswith("failed: no model is configured")
    assert (doctor()["code"], doctor("--checks-only")["code"]) == (1, 0)
    repo.write({".gandalf.toml": "require_review = true"})
    assert doctor("--checks-only")["model"].startswith("failed: `require_review`")


def test_a_wrong_key_is_named_and_not_shown(doctor, model):
    found = doctor(env=model.env | {"ANTHROPIC_API_KEY": "not-the-key"})["model"]
    assert "refused the credentials" in found
    assert "not-the-key" not in found


@pytest.mark.parametrize(
    ("name", "lifecycle", "retires", "found"),
    [
        ("claude-sonnet-5-6", "active", "2999-01-01T00:00:00Z", "ok: claude-sonnet-5-6 is served until 2999-01-01"),
        ("claude-sonnet-5-6", "deprecated", "2999-01-01T00:00:00Z", "warning: claude-sonnet-5-6 is served until 2999"),
        (RETIRED, "active", None, f"failed: {RETIRED}: the model is retired"),
        ("claude-unlisted", "active", None, "warning: claude-unlisted is served with no known retirement date, but"),
    ],
)
def test_the_models_lifecycle_shows(doctor, repo, model, name, lifecycle, retires, found):
    repo.write({".gandalf.toml": f'model = "{name}"'})
    model.catalogue = {"lifecycle": lifecycle, "retires_at": retires}
    assert doctor(env=model.env)["model"].startswith(found)


def test_broken_settings_fail_and_the_rest_is_still_examined(doctor, repo):
    repo.write({".gandalf.toml": "temperature = 0"})
    found = doctor("--checks-only")
    assert (found["code"], found["settings"][:6], found["git"][:2]) == (1, "failed", "ok")
    assert "temperature" in found["settings"]
    assert "sandbox" in found


def test_settings_that_will_not_do_what_they_say_get_a_warning(doctor, repo):
    repo.write(
        {".gandalf.toml": 'enabled = false\nchecks.nope = "off"\nmodules.pay = {paths = "pay/", spec = "pay.md"}'}
    )
    found = doctor("--checks-only")
    assert found["code"] == 0
    for doubt in ("`enabled` is false", "`checks.nope`", "names pay.md, which is not there", "is not committed"):
        assert doubt in found["settings"]


def test_a_clone_that_cannot_give_the_base_gets_a_warning(doctor, repo, tmp_path):
    repo.commit({})
    repo.commit({})
    found = doctor("--checks-only", cwd=repo.clone(tmp_path / "shallow", "--depth=1").path)
    assert "git fetch --unshallow" in found["git"]
    assert "gandalf deployed" in found["deploys"]
    assert "no repository" in doctor("--checks-only", cwd=tmp_path)["git"]


def test_programs_that_are_missing_or_old_are_named(doctor, tmp_path):
    (tmp_path / "bin").mkdir()
    shell, path = shutil.which("sh"), {"PATH": str(tmp_path / "bin")}
    found = doctor("--checks-only", env=path)
    assert "install git" in found["git"]
    assert found["sandbox"].startswith("warning: only `gandalf fix` needs one")

    (tmp_path / "bin/git").write_text(f"#!{shell}\necho 'git version 2.30.1 (Apple Git-130)'\n")
    (tmp_path / "bin/git").chmod(0o755)
    assert doctor("--checks-only", env=path)["git"] == "failed: git 2.30.1 is too old: install 2.32 or later"


def test_the_smoke_test_needs_a_service(gandalf):
    result = gandalf("doctor", "--smoke")
    assert (result.code, result.out) == (2, "")
    assert "GANDALF_ADMIN_TOKEN" in result.err


def test_an_unaudited_deploy_comes_with_the_audit_that_settles_it(doctor, gandalf, repo):
    def deploys():
        return doctor("--checks-only", *qa)["deploys"]

    qa = ("--environment", "qa")
    repo.commit({})
    assert "`gandalf deployed REV --environment qa`" in deploys()
    gandalf("deployed", *qa)
    repo.commit({"intro.lottie": b"\0\1"})
    stopped = gandalf("audit", "--checks-only", "--format", "json", *qa).json
    gandalf("resolve", stopped["id"], "--reason", "It is the intro")
    assert gandalf("deploy", "--checks-only", *qa, "--", "true").code == 0
    assert deploys().startswith("ok")

    repo.commit({"README.md": "# Shop\n"})
    gandalf("deployed", *qa)
    repo.commit({"lib/later.ts": "export const later = 1;\n"})
    assert gandalf(*deploys().split("`")[1].split()[1:]).code == 0
    assert deploys().startswith("ok")
