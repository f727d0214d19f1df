"""The review through the real command. The variants are tested in memory, which is faster."""

import signal
import subprocess
import threading

import pytest

from tests.review.samples import BASE, FAULT_LINE, HEAD, PATH, wrong_sign
from tests.support.model import broken, error, findings, refutes
from tests.support.repo import GANDALF

pytestmark = pytest.mark.slow


def test_a_finding_blocks_and_an_outage_or_a_lost_key_never_passes(model, repo, gandalf):
    repo.commit(BASE)
    repo.commit(HEAD)
    assert gandalf("audit").code == 3

    model.default = error(529)
    outage = gandalf("audit", env=model.env)
    assert outage.code == 3
    assert "overloaded (529)" in outage.out

    model.default = findings(wrong_sign(line=2))
    blocked = repo.gandalf("audit", "--format", "json", env=model.env)
    assert (blocked.code, blocked.json["verdict"]) == (1, "BLOCKING")
    assert [(each["file"], each["line"]) for each in blocked.json["findings"]] == [(PATH, FAULT_LINE)]


def test_an_interrupt_does_not_wait_for_the_model(model, repo, monkeypatch):
    repo.commit(BASE)
    repo.commit(HEAD)
    asked = threading.Event()
    model.default = lambda _: asked.set() or broken(findings(), "stalled")
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    with subprocess.Popen([*GANDALF, "audit"], cwd=repo.path, stderr=subprocess.DEVNULL) as process:
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()


def test_a_guard_outside_the_bundle_refutes_a_finding_only_while_it_is_there(model, repo, gandalf):
    guard = "server/limits.go"
    repo.commit(BASE | {guard: "package server\n\nfunc init() {\n\trouter.Use(refuseDiscounts)\n}\n"})
    repo.commit(HEAD)
    model.default, model.second_pass = findings(wrong_sign()), refutes(guard, "router.Use(refuseDiscounts)")
    assert gandalf("audit", env=model.env).code == 0

    repo.commit(BASE | {guard: "package server\n\nfunc init() {\n\t// router.Use(refuseDiscounts)\n}\n"})
    repo.commit(HEAD)
    assert gandalf("audit", "--base", "HEAD~1", env=model.env).code == 1
