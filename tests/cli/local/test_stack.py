import socket
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from gandalf.errors import InputError
from gandalf_cli.local import cloud
from gandalf_cli.local.stack import open_stack
from tests.support.changes import make_diff, stripe_key
from tests.support.faults import code, until
from tests.support.stack import GATE, running_stack, stored


def test_everything_survives_a_restart(tmp_path):
    with running_stack(tmp_path) as stack:
        report = stack.audit(make_diff({"README.md": stripe_key()}))
        stack.call("PUT", "/api/deploys/a/b/lease", {"token": "t" * 16, "holder": "gone"})
        stack.call("DELETE", f"/api/deploys/a/b/lease?token={'t' * 16}")
        before = [text for text in stored(stack.service) if '"lanes"' not in text]
    with running_stack(tmp_path) as stack:
        assert sorted(text for text in stored(stack.service) if '"lanes"' not in text) == sorted(before)
        assert stack.wait(report["id"]) == report
        assert len(stack.emails) == 1


def test_a_diff_expires_and_its_report_stays(stack, clock):
    report = stack.audit(code("a"))
    clock.advance(days=29)
    stack.expire()
    assert any("export const a" in text for text in stored(stack.service))
    clock.advance(days=2)
    stack.expire()
    assert not any("export const a" in text for text in stored(stack.service))
    assert stack.call("GET", f"{GATE}/{report['id']}").status == 404
    assert stack.call("GET", f"/api/admin/audit/reports/{report['id']}").json()["report"]["verdict"] == "APPROVED"


def test_the_tokens_that_it_makes_are_kept_and_private(tmp_path):
    made = []
    for _ in range(2):
        with open_stack(tmp_path) as stack:
            made.append((stack.deploy_token, stack.admin_token))
    assert made[0] == made[1]
    assert made[0][0] != made[0][1]
    assert stack.env_file.parent.stat().st_mode & 0o077 == 0


def test_the_cloud_behind_the_door_opens_only_at_the_address_in_the_env_file(stack):
    signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=a/20260101/eu-west-1/secretsmanager/aws4_request"}
    assert stack.call("POST", "/_aws/", b"{}", headers=signed).status == 404
    assert stack.call("GET", "/_s3/reports").status == 403


def test_what_keeps_it_from_starting_is_named(tmp_path, monkeypatch):
    def refusal(data, port=0):
        with pytest.raises(InputError) as caught, open_stack(tmp_path / data, port):
            pass
        return str(caught.value)

    with open_stack(tmp_path / "used"):
        assert "another `gandalf serve`" in refusal("used")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("used", taken.getsockname()[1])
    with closing(sqlite3.connect(tmp_path / "used/gandalf.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "a later Gandalf" in refusal("used")
    (tmp_path / "used/gandalf.sqlite").write_text("no database" * 100)
    assert "cannot be read" in refusal("used")
    monkeypatch.setenv("GANDALF_TOKEN", "one")
    monkeypatch.setenv("GANDALF_ADMIN_TOKEN", "one")
    assert "are the same" in refusal("new")


def test_tidying_lets_go_of_old_executions_and_keeps_a_running_one(stack, faults, held, monkeypatch):
    monkeypatch.setattr(cloud, "_CLOSED_EXECUTIONS_KEPT", timedelta())
    audit_id = stack.submit(code("a"))
    stack.cloud.free_memory()
    assert len(faults.executions()) == 1
    held.set()
    stack.wait(audit_id)
    until(lambda: not faults.executions(statusFilter="RUNNING"))
    stack.cloud.free_memory()
    assert faults.executions() == []
