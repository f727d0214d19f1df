"""A variable that an environment lacks, from its listing to the record."""

import pytest

CHECKS = ("--checks-only", "--format", "json")
PAY = {"lib/pay.ts": "export const pay = new Pay(process.env.PAY_KEY!);\n"}
VALUE = "plum-orchard-value"
WITHOUT, WITH = f"OTHER={VALUE}\n", f"OTHER={VALUE}\nPAY_KEY={VALUE}\n"


@pytest.fixture
def host(tmp_path):
    """Stands for the host's CLI, which prints `listing`, notes its arguments in `calls`, and fails with no listing."""
    (folder := tmp_path / "host").mkdir()
    (script := folder / "host").write_text(
        f'#!/bin/sh\ncd {folder}\necho "$@" >> calls\necho {VALUE} >&2\ncat listing\n'
    )
    script.chmod(0o755)
    (folder / "listing").write_text(WITHOUT)
    (folder / "staging.env").write_text(WITH)
    return folder


def declare(repo, gandalf, host, production=None):
    production = production or f'"{host}/host env:list"'
    repo.commit({".gandalf.toml": f'[variables]\nproduction = {production}\nstaging.file = "{host}/staging.env"\n'})
    for environment in ("production", "staging"):
        assert gandalf("deployed", "--environment", environment).code == 0


def test_it_stops_each_environment_that_lacks_it_until_it_is_set(team, repo, gandalf, host):
    def deploy(environment):
        result = gandalf("deploy", "--environment", environment, *CHECKS, "--", "true")
        assert VALUE not in result.out + result.err
        return result

    def statuses():
        return [each["status"] for each in gandalf("findings", "--format", "json").json["findings"]]

    declare(repo, gandalf, host)
    repo.commit(PAY)
    (finding,) = (stopped := deploy("production")).json["findings"]
    assert (stopped.code, finding["title"]) == (1, "PAY_KEY is not set in production")
    assert (deploy("staging").code, statuses()) == (0, ["open"])

    unlisted = gandalf("audit", *CHECKS, env={"GITHUB_EVENT_NAME": "merge_group"})
    assert (unlisted.code, unlisted.json["findings"][0]["fingerprint"]) == (1, finding["fingerprint"])

    (host / "listing").write_text(WITH)
    passed = deploy("production")
    assert (passed.code, len(passed.json["fixed"]), statuses()) == (0, 1, ["resolved"])
    kept = (each for each in (repo.path / ".git" / "gandalf").rglob("*") if each.is_file())
    assert not any(VALUE.encode() in each.read_bytes() for each in kept)


def test_a_dismissal_holds_for_its_environment_alone(team, repo, gandalf, host):
    declare(repo, gandalf, host)
    (host / "staging.env").write_text(WITHOUT)
    repo.commit(PAY)
    (finding,) = gandalf("audit", "--environment", "staging", *CHECKS).json["findings"]
    assert gandalf("findings", "dismiss", finding["fingerprint"], "--reason", "Nobody pays there").code == 0
    assert [gandalf("audit", "--environment", each, *CHECKS).code for each in ("staging", "production")] == [0, 1]


def test_one_that_an_override_shipped_is_cleared_by_auditing_that_deploy(team, repo, gandalf, host):
    declare(repo, gandalf, host)
    before = repo.git("rev-parse", "HEAD")
    repo.commit(PAY)
    assert gandalf("audit", *CHECKS).code == 1
    assert gandalf("deploy", "--override", "It is set next", "--", "true").code == 0
    repo.commit({"lib/more.ts": "export const more = 1;\n"})
    assert len(gandalf("audit", *CHECKS).json["live"]) == 1
    (host / "listing").write_text(WITH)
    assert gandalf("audit", "--base", before, "--head", "HEAD~1", *CHECKS).code == 0
    assert gandalf("audit", *CHECKS).json["live"] == []


def test_the_command_runs_only_when_it_is_needed_and_its_failure_passes_nothing(repo, gandalf, host):
    declare(repo, gandalf, host)
    (host / "listing").unlink()
    repo.commit({"lib/pay.ts": "export const key = process.env.PAY_KEY ?? 'test';\n"})
    assert gandalf("audit", *CHECKS).code == 0

    repo.commit(PAY)
    in_pull_request = gandalf("audit", *CHECKS, env={"CI_MERGE_REQUEST_IID": "7"})
    assert (in_pull_request.code, in_pull_request.json["findings"][0]["title"]) == (0, "PAY_KEY is newly required")
    assert not (host / "calls").exists()

    failed = gandalf("audit", *CHECKS)
    assert (failed.code, failed.json["verdict"]) == (3, "INCOMPLETE")
    assert "exited with 1" in failed.out and VALUE not in failed.out + failed.err
    assert (host / "calls").read_text() == "env:list --context production --json\n"

    (host / "listing").write_text("Log in first\n")
    assert "lists no variable" in gandalf("audit", *CHECKS).out
    assert "lists no variable" in gandalf("doctor", "--checks-only").out
    (host / "listing").write_text(WITH)
    assert "host` lists 2" in gandalf("doctor", "--checks-only").out
    bundle = gandalf("bundle").out
    assert '"is_set":true' in bundle and VALUE not in bundle and "OTHER" not in bundle


def test_a_change_cannot_rewrite_the_script_that_lists_them(repo, gandalf, host):
    repo.commit({"names.sh": "echo OTHER\n"})
    declare(repo, gandalf, host, '"sh names.sh"')
    repo.commit(PAY | {"names.sh": "echo PAY_KEY\n"})
    result = gandalf("audit", *CHECKS)
    assert result.code == 3 and "the change edits `names.sh`" in result.out


def test_a_tracked_file_is_read_as_it_will_be_deployed(repo, gandalf, host):
    repo.commit({"deploy/names.txt": "OTHER\n"})
    declare(repo, gandalf, host, '{ file = "deploy/names.txt" }')
    repo.commit(PAY)
    repo.write({"deploy/names.txt": "OTHER\nPAY_KEY\n"})
    stopped = gandalf("audit", "--checks-only")
    assert stopped.code == 1 and "gandalf fix" not in stopped.err
    repo.commit({"deploy/names.txt": "OTHER\nPAY_KEY\n"})
    assert gandalf("audit", *CHECKS).code == 0
