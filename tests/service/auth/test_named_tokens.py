"""Creating, using and revoking named tokens, and the names that go on record."""

import json
import uuid

import pytest
from click.testing import CliRunner

from gandalf_cli.main import gandalf
from tests.support.access import Tab, issue
from tests.support.changes import make_diff, stripe_key
from tests.support.stack import stored

CLAIM = {"by": "Mallory", "reason": "Known"}


def listed(office, token):
    return next(each for each in office.get("/tokens")["tokens"] if each["id"] == token["id"])


def dismiss(office, report, token):
    change = {"project": office.project, "fingerprint": report["findings"][0]["fingerprint"], "status": "accepted_risk"}
    return office.call("PATCH", "/findings", change | CLAIM, token=token)


def test_a_token_is_shown_once_tells_its_last_use_and_stops_when_revoked(office):
    token = issue(office.stack, " Zoë ", "deploy", kind="pipeline")
    secret, _ = token.pop("token"), token.pop("warning")

    def use():
        return office.stack.call("GET", f"/api/deploys/{office.project}/production", token=secret)

    assert (listed(office, token), token["name"], token["last_used_at"]) == (token, "Zoë", None)
    assert use().status == 200
    first = listed(office, token)["last_used_at"]
    use()
    assert listed(office, token)["last_used_at"] == first
    office.clock.advance(minutes=2)
    use()
    assert listed(office, token)["last_used_at"] > first

    revoked = office.send("DELETE", f"/tokens/{token['id']}")
    assert (use().status, revoked["status"], revoked["revoked_by"]) == (401, "revoked", "admin")
    assert office.send("DELETE", f"/tokens/{token['id']}") == revoked
    assert office.call("DELETE", f"/tokens/{'0' * 12}").status == 404
    assert not [each for each in stored(office.stack.service) if secret.removeprefix("gandalf_") in each]


def test_a_token_expires(office):
    token = issue(office.stack, days=2)
    office.clock.advance(days=2)
    reply = office.call("GET", "/reports", token=token["token"])
    assert (reply.status, "has expired" in reply.json()["error"]) == (401, True)
    assert listed(office, token)["status"] == "expired"


def test_a_bad_request_makes_no_token(office):
    before = office.get("/tokens")
    names = [{"name": each} for each in (" ", "x" * 65, "a\nb", "a\u202eb", "Ada ✓", "Ada (admin)", stripe_key())]
    for bad in (*names, {"role": "owner"}, {"days": 0}, {"days": 10**9}, {"project": ""}, {"projects": "shop"}):
        reply = office.call("POST", "/tokens", {"name": "Ada", "kind": "person", "role": "member"} | bad)
        assert (reply.status, reply.json()["error"].partition(":")[0]) == (422, f"body.{next(iter(bad))}")
    assert office.get("/tokens") == before


def test_a_token_in_a_change_stops_it_and_is_masked(office):
    secret = issue(office.stack)["token"]
    report = office.audit({"deploy.ts": f'connect("{secret}");\n'}, checks_only=True)
    assert (report["verdict"], "[REDACTED:gandalf-token:" in json.dumps(report)) == ("BLOCKING", True)
    assert not [each for each in stored(office.stack.service) if secret in each]


def test_all_that_a_named_token_does_is_under_its_proven_name(office):
    token, target = issue(office.stack, role="admin")["token"], f"/api/deploys/{office.project}/production"
    first, second = office.stop(), office.stop(path="other.ts", environment="staging")
    override = {"id": str(uuid.uuid4()), "commit": "abc", "kind": "override"} | CLAIM
    patch = {"id": str(uuid.uuid4()), "project": office.project, "title": "Fix", "patch": make_diff({"a.ts": "a\n"})}
    patch |= {"patch_hash": "a" * 64, "tests": {"passed": True}, "by": "Mallory"}
    ruling = {"status": "approved", "patch_hash": "a" * 64} | CLAIM
    setting = {"project": office.project, "settings": {"rules": ["No floats"]}, "by": "Mallory"}

    def send(method, path, body):
        return office.send(method, path, body, token=token)

    names = [
        send("PATCH", "/reports", {"report_id": first["id"]} | CLAIM)["resolved_by"],
        send("POST", f"/reports/{second['id']}/close", CLAIM)["resolved_by"],
        dismiss(office, second, token).json()["history"][0]["by"],
        send("POST", "/proposals", patch)["by"],
        send("PATCH", f"/proposals/{patch['id']}", ruling)["decided_by"],
        *(each["changed_by"] for each in send("PATCH", "/settings", setting)["settings"] if each["name"] == "rules"),
        office.stack.call("POST", target, override, token=token).json()["by"],
        office.stack.call("PUT", f"{target}/lease", {"token": "t" * 16, "holder": "Mallory"}, token=token).json()[
            "holder"
        ],
        send("POST", "/tokens", {"name": "CI", "kind": "pipeline", "role": "deploy"})["created_by"],
    ]
    told = {each["kind"]: each["by"] for each in office.get("/notifications")["notifications"]}
    assert {*names, told["resolved"], told["override"]} == {"Grace ✓ (admin)"}

    Tab(office.stack, token, name="Mallory").post(f"settings?project={office.project}", enabled="off")
    assert not [each for each in stored(office.stack.service) if "Mallory" in each]


@pytest.mark.parametrize("claim", ["Grace ✓ (member)", "Grace ✔\n( member )", "Grace √ ((member))"])
def test_a_claimed_name_cannot_pass_for_a_proven_one(office, claim):
    target, shared = f"/api/deploys/{office.project}/production", {"token": office.stack.deploy_token}
    deploy = office.stack.call("POST", target, {"id": str(uuid.uuid4()), "commit": "abc", "by": claim}, **shared)
    lease = office.stack.call("PUT", f"{target}/lease", {"token": "t" * 16, "holder": claim}, **shared)
    changed = office.send("PATCH", "/settings", {"project": office.project, "settings": {"enabled": True}, "by": claim})
    assert deploy.json()["by"] == lease.json()["holder"] == "Grace [member]"
    assert {each["changed_by"] for each in changed["settings"]} == {None, "Grace [member] (admin)"}


def test_admin_resolves_only_keeps_a_member_from_resolving_and_dismissing(office):
    report, member = office.stop(), issue(office.stack)["token"]
    office.override(admin_resolves_only=True)
    assert (dismiss(office, report, member).status, office.resolve(report, token=member).status) == (403, 403)
    assert office.get("/findings")["findings"][0]["status"] == "open"
    assert dismiss(office, report, issue(office.stack, role="admin")["token"]).status == 200


def test_the_commands_make_a_member_who_dismisses_until_it_is_revoked(office, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def run(*words, env=office.stack.admin_env):
        return CliRunner().invoke(gandalf, words, env=env)

    def output(*words, **options):
        """The stack runs in this process, and logs to the same stream."""
        return [row for row in run(*words, **options).stdout.splitlines() if not row.startswith("{")]

    fingerprint = office.stop()["findings"][0]["fingerprint"]
    (secret,) = output("tokens", "create", "Lin", "--project", office.project, "--days", "7")
    member = office.stack.env | {"GANDALF_TOKEN": secret}
    dismissal = ("findings", "dismiss", fingerprint, "--project", office.project, "--reason", "It is a constant")

    assert run(*dismissal, env=member).exit_code == 0
    assert office.get("/findings")["findings"][0]["history"][0]["by"] == "Lin ✓ (member)"
    assert "403" in str(run("tokens", "list", env=member).exception)

    (row,) = (row.split() for row in output("tokens", "list") if office.project in row)
    assert (row[1:6], "never" in row) == (["Lin", "person", "member", "active", office.project], False)
    assert "revoked" in output("tokens", "revoke", row[0])[1]
    assert "was revoked" in str(run(*dismissal, env=member).exception)
    assert "No project is named `nosuch` yet" in run("tokens", "create", "Lin", "--project", "nosuch").stderr
    assert "set GANDALF_URL" in str(run("tokens", "list", env={}).exception)


def test_admin_resolves_only_keeps_a_member_from_deploying_under_settings_of_their_own(office):
    office.override(admin_resolves_only=True)
    member, own = issue(office.stack)["token"], {"settings": "", "own_settings": True}

    def submit(token, **fields):
        body = office.bundle({"README.md": "# Shop\n"}, **own | fields).model_dump_json()
        return office.stack.call("POST", "/api/cron/code-audit", body, token=token).status

    assert [submit(member), submit(member, experiment=True), submit(office.stack.admin_token)] == [403, 200, 200]


def test_a_record_that_is_sent_late_keeps_its_maker_and_only_its_own_commits(office):
    token, target = issue(office.stack)["token"], f"/api/deploys/{office.project}/production"
    office.stack.call("POST", target, {"id": str(uuid.uuid4()), "commit": "bbb"})
    office.clock.advance(minutes=1)
    late = {"id": str(uuid.uuid4()), "commit": "ccc", "by": "Bo", "at": office.clock().isoformat()}
    office.stack.call("POST", target, late | {"commits": ["ccc", "bbb", "aaa"]}, token=token)
    live = office.stack.call("GET", target).json()["live"]
    assert (live["by"], live["commit_count"]) == ("Bo via Grace ✓ (member)", 1)
