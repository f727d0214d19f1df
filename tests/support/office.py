"""A project of its own for each test, on one local stack for each test module."""

import json
import uuid
import zlib
from dataclasses import dataclass

import pytest

from tests.support.changes import make_bundle
from tests.support.stack import Clock, running_stack

ADMIN = "/api/admin/audit"
CART = "cart/total.ts"
FLAW = "export const total = price - discount * 2;"


@dataclass
class Office:
    stack: object
    model: object
    clock: Clock
    project: str

    def bundle(self, head, base=None, **fields):
        return make_bundle(head, base, **{"project": self.project} | fields)

    def audit(self, head, base=None, **fields):
        """The JSON report of a change that a deploy hook sends. `commits` name its own, and the last is its head."""
        bundle = self.bundle(head, base, **fields)
        ids = [name.encode().hex().ljust(40, "0") for name in bundle.commits]
        return self.stack.audit(bundle.model_copy(update={"head": ids[-1], "commits": ids} if ids else {}))

    def stop(self, severity="critical", *, path=CART, code=None, category="Injection", **fields):
        """The report of a new file in which the model finds one fault."""
        from tests.support.model import finding, findings

        # The same file under another name would be the same finding.
        code = code or (FLAW if path == CART else FLAW.replace("total", f"total{zlib.crc32(path.encode())}"))
        self.model.script(findings(finding(path, code, severity=severity, category=category)))
        report = self.audit({path: f"{code}\n"}, **fields)
        assert [each["severity"] for each in report["findings"]] == [severity], json.dumps(report)
        return report

    def call(self, method, path, body=None, **options):
        return self.stack.call(method, ADMIN + path, body, **{"project": self.project} | options)

    def send(self, method, path, body=None, **options):
        reply = self.call(method, path, body, **options)
        assert reply.status == 200, reply.data
        return reply.json()

    def get(self, path, **options):
        return self.send("GET", path, **options)

    def entry(self, report):
        return self.get(f"/reports/{report['id']}")["entry"]

    def override(self, **settings):
        return self.send("PATCH", "/settings", {"project": self.project, "settings": settings})

    def decide(self, finding, status, reason="Checked"):
        change = {"project": self.project, "fingerprint": finding["fingerprint"], "status": status, "reason": reason}
        return self.send("PATCH", "/findings", change)

    def resolve(self, report, **options):
        return self.call("PATCH", "/reports", {"report_id": report["id"], "reason": "Known", "by": "Ada"}, **options)

    @property
    def prompt(self):
        """What the model was last asked to review."""
        return [request for request in self.model.requests if not request.is_second_pass][-1].opening

    @property
    def emails(self):
        return [email for email in self.stack.emails if self.project in email["Subject"]]


def read_events(reply):
    """A reply's server-sent events, as (name, id, data)."""
    blocks = [dict(row.split(": ", 1) for row in block.split("\n")) for block in reply.data.decode().split("\n\n")[:-1]]
    return [(block["event"], block["id"], json.loads(block["data"])) for block in blocks]


@pytest.fixture(scope="module")
def shared_stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.fixture
def office(shared_stack, model, clock):
    """The model's answers are stored by request, whatever the project, so those of earlier tests are deleted."""
    bucket = shared_stack.service.bucket
    for stored in bucket.client.list_objects_v2(Bucket=bucket.name, Prefix="answers/").get("Contents", []):
        bucket.delete(stored["Key"])
    shared_stack.service.clock = clock
    shared_stack.use_model(model)
    return Office(shared_stack, model, clock, f"shop-{uuid.uuid4().hex[:8]}")
