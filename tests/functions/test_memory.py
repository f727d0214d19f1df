import gzip
import sys

import pytest

from gandalf.code import parsing
from gandalf.service.api.capacity import memory_for
from gandalf_cli.local.template import Template, application_root
from tests.support.changes import make_bundle, make_diff
from tests.support.faults import until
from tests.support.processes import in_processes
from tests.support.stack import GATE, running_stack, stored

DEFAULT = Template({}).get("AuditFunction", "MemorySize")
MEGABYTE = 2**20
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells and caps another process's memory")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GANDALF_MEMORY_MB", DEFAULT)
        with running_stack(tmp_path_factory.mktemp("stack")) as running:
            yield running


def test_what_the_memory_cannot_hold_is_refused_with_the_parameter_to_raise(stack):
    calls, before = "f(a, b);\n" * 150_000, stored(stack.service)
    announced = {"size": 21 * MEGABYTE, "sha256": "0" * 64}
    refused = [
        stack.call("POST", GATE, make_diff({"lib/calls.ts": calls})),
        stack.call("POST", GATE, {"diff": make_diff({"lib/a.py": "a = 1\n"}), "files": {"lib/a.py": calls * 2}}),
        stack.call("POST", GATE, gzip.compress(bytes(MEGABYTE)) * 100),
        stack.call("POST", "/api/admin/audit/scans", gzip.compress(bytes(MEGABYTE)) * 21),
        stack.call("POST", f"{GATE}/uploads", announced),
    ]
    assert [(each.status, "MemorySize" in each.json()["error"]) for each in refused] == [(413, True)] * len(refused)
    assert len(stored(stack.service)) == len(before)
    assert stack.call("POST", GATE, make_diff({"README.md": "Call f(a, b, c, d, e, f, g);\n" * 60_000})).status == 200


@linux
def test_an_ordinary_audit_takes_under_half_of_the_default_memory(stack, model):
    shop, checks = application_root() / "examples/shop", application_root() / "layers/gandalf/gandalf/settings"
    sources = [*shop.rglob("*.ts"), *shop.rglob("*.sql"), *checks.glob("*.py")]
    files = {str(path.relative_to(application_root())): path.read_text() for path in sources}
    functions = ("WebhookFunction", "AuditFunction", "BackofficeFunction")
    with in_processes(stack, functions, model.env | {"GANDALF_CHECKS_ONLY": "false"}) as uses:
        audit_id = stack.submit(bundle := make_bundle(files))
        until(lambda: uses["AuditFunction"], 120)
        report = stack.call("GET", f"/api/admin/audit/reports/{audit_id}").json()["report"]
    assert (report["complete"], bool(model.requests)) == (True, True)
    peak = max(use.megabytes for name in functions for use in uses[name])
    assert peak < memory_for(bundle.diff, bundle.files) < int(DEFAULT) / 2


@linux
def test_a_trial_parse_leaves_half_of_a_lambdas_memory(monkeypatch):
    grammar, data = parsing.Grammar("tree_sitter_python"), b"a = [" + b"1," * 150_000 + b"]"
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "64")
    assert parsing.parse(grammar, data).has_error
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", DEFAULT)
    assert not parsing.parse(grammar, data + b"\n").has_error  # other bytes, since a stall is remembered


def test_the_estimate_counts_a_components_script_as_code():
    code = "f(a, b);\n" * 20_000
    assert memory_for("", {"a.vue": code}) == memory_for("", {"a.ts": code}) > memory_for("", {"a.md": code})
