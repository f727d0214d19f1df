"""Runs each built function under its own role, with IAM enforced, and then asks each role for what it must not have.

    uv venv /tmp/ministack && uv pip install --python /tmp/ministack ministack==1.5.33 aws-sam-translator
    .venv/bin/python -m benchmarks.service_permissions --python PYTHON --ministack /tmp/ministack/bin/ministack

benchmarks/service.py says how to make the build and that Python. It exits 1 if a role has too little or too much.
"""

import hashlib
import sys
import tempfile
import uuid
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import urllib3
from botocore.exceptions import ClientError

from benchmarks import service_ministack
from benchmarks.service_runtime import Runtime, parser_for
from gandalf.service.queue.lane import experiments_lane
from gandalf_cli.local.gateway import Gateway
from gandalf_cli.local.http_server import HttpServer
from gandalf_cli.local.template import FUNCTION, Template
from tests.support.changes import make_bundle, make_diff, stripe_key
from tests.support.faults import code
from tests.support.model import API_KEY, ScriptedModel
from tests.support.stack import ADMIN_TOKEN, DEPLOY_TOKEN, GATE, Client

ADMIN = "/api/admin/audit"
DEPLOYS = "/api/deploys/default/production"


def use_everything(client, invoke, uploads):
    """A refusal by IAM shows as a 503, or as a function's error."""

    def call(method, path, body=None, **query):
        reply = client.call(method, path, body, **query)
        assert reply.status < 300, (method, path, reply.data)
        return reply

    def drain():
        for lane in ("default", experiments_lane("default")):
            for audit_id in invoke("LaneFunction", {"step": "load", "project": lane})["ids"]:
                invoke("AuditFunction", {"project": lane, "id": audit_id})
            invoke("LaneFunction", {"step": "hand_off", "project": lane, "turn": "0"})

    leak = make_bundle({"src/pay.ts": f'const key = "{stripe_key()}"\n'})
    ids = [client.submit(leak), client.submit(code("trial"), trial="true")]
    ids.append(client.submit(b"", upload=upload(call, uploads)))
    ids.append(client.submit(code("reading"), snapshot=snapshot(call)))
    invoke("LaneFunction", {"step": "sweep"})
    drain()
    assert [client.wait(each)["verdict"] for each in ids] == ["BLOCKING", "APPROVED", "APPROVED", "APPROVED"]
    for trial in ("true", "false"):
        assert client.audit(make_diff({"README.md": "Shop\n"}), trial=trial)["verdict"] == "SKIP"

    call("PUT", f"{DEPLOYS}/lease", {"token": "t" * 16, "holder": "check"})
    call("POST", DEPLOYS, {"id": ids[0], "commit": "abc", "kind": "override", "reason": "A check"})
    call("DELETE", f"{DEPLOYS}/lease?token={'t' * 16}")

    new = {"name": "A check", "kind": "pipeline", "role": "deploy", "project": "default"}
    named = call("POST", f"{ADMIN}/tokens", new).json()
    assert Client(client.url, named["token"]).audit(make_diff({"README.md": "Named\n"}))["verdict"] == "SKIP"
    call("DELETE", f"{ADMIN}/tokens/{named['id']}")

    proposal = {"id": str(uuid.uuid4()), "title": "A check", "patch": code("a"), "patch_hash": "0" * 64}
    call("POST", f"{ADMIN}/proposals", proposal | {"tests": {"passed": True, "commands": ["true"], "output": ""}})
    call("GET", f"{ADMIN}/proposals/{proposal['id']}")
    call("POST", f"{ADMIN}/chat", {"title": "A check", "diff": code("manual")}, wait=0)
    call("POST", f"{ADMIN}/rerun", {"report_id": ids[0]})
    call("POST", f"{ADMIN}/rerun", {"report_id": ids[-1]})
    call("DELETE", f"{ADMIN}/chat/{client.submit(code('cancelled'))}")
    drain()
    call("PATCH", f"{ADMIN}/reports", {"report_id": ids[0], "reason": "A check"})
    call("POST", f"{ADMIN}/scans", next(Path("tests/service/findings/scans").glob("*.sarif")).read_bytes())
    call("POST", f"{ADMIN}/diagnosis/email")
    for path, methods in call("GET", "/openapi.json").json()["paths"].items():
        if "get" in methods and "{" not in path and "diagnosis" not in path:
            call("GET", path)
    call("GET", f"{ADMIN}/reports/{ids[0]}")
    invoke("WatchFunction", {})


def upload(call, uploads):
    body = code("uploaded").encode()
    ticket = call("POST", f"{GATE}/uploads", {"size": len(body), "sha256": hashlib.sha256(body).hexdigest()}).json()
    posted = uploads.request("POST", ticket["url"], fields=ticket["fields"] | {"file": ("bundle", body)})
    assert posted.status == 204, posted.data
    return ticket["id"]


def snapshot(call):
    route = f"{GATE}/snapshots/default"
    call("GET", route)
    pack = call("POST", f"{route}/packs", {"parts": [{"path": "README.md", "text": "Shop"}]}).json()
    return call("POST", route, {"packs": [pack["id"]]}).json()["id"]


def probes(aws, model_secret):
    """What is asked, who alone may have it, and the call."""
    table, bucket = {"TableName": aws.resources["Table"]}, {"Bucket": aws.resources["Bucket"]}
    doors = {"Webhook", "Backoffice"}
    yield "read the model's key", {"Audit"}, "secretsmanager", "get_secret_value", {"SecretId": model_secret}
    yield "read a token", doors, "secretsmanager", "get_secret_value", {"SecretId": aws.resources["AdminToken"]}
    replacement = {"SecretId": aws.resources["AdminToken"], "SecretString": "mine"}
    yield "replace a token", set(), "secretsmanager", "put_secret_value", replacement
    yield "read an unredacted upload", doors, "s3", "get_object", bucket | {"Key": "uploads/none"}
    yield "read a stored change", {"Audit", "Backoffice"}, "s3", "get_object", bucket | {"Key": "bundles/none"}
    yield "read a snapshot", doors | {"Audit"}, "s3", "get_object", bucket | {"Key": "snapshots/none"}
    yield "write a snapshot", doors, "s3", "put_object", bucket | {"Key": "snapshots/none", "Body": b""}
    yield "write a stored answer", {"Audit"}, "s3", "put_object", bucket | {"Key": "answers/none", "Body": b""}
    yield "delete a report", set(), "s3", "delete_object", bucket | {"Key": "reports/none"}
    yield "scan the table", set(), "dynamodb", "scan", table
    start = {"stateMachineArn": aws.resources["Workflow"], "input": '{"project": "none", "turn": "0"}'}
    yield "start the workflow", doors | {"Lane"}, "stepfunctions", "start_execution", start
    yield "call a function", {"Workflow"}, "lambda", "invoke", {"FunctionName": aws.resources["AuditFunction"]}


def is_allowed(client, operation, parameters):
    try:
        getattr(client, operation)(**parameters)
    except ClientError as error:
        return "AccessDenied" not in error.response["Error"]["Code"]
    return True


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--ministack", required=True, help="its command")
    options = parser.parse_args()
    with ExitStack() as opened:
        scratch = Path(opened.enter_context(tempfile.TemporaryDirectory()))
        aws = opened.enter_context(service_ministack.started(options.ministack, scratch))
        model, secrets = opened.enter_context(ScriptedModel()), aws.client("secretsmanager")
        model_secret = secrets.create_secret(Name="key", SecretString=API_KEY)["ARN"]
        aws.deploy(AlertEmail="admin@localhost", AnthropicKeySecret=model_secret)
        for name, token in (("DeployToken", DEPLOY_TOKEN), ("AdminToken", ADMIN_TOKEN)):
            secrets.put_secret_value(SecretId=aws.resources[name], SecretString=token)

        template, runtimes = Template({}, aws.resources), {}
        keys = {name: aws.key_of(name) for name in [*template.names(FUNCTION), "Workflow"]}
        for name in template.names(FUNCTION):
            variables = aws.variables(name) | keys[name] | {"ANTHROPIC_BASE_URL": model.url}
            runtimes[name] = opened.enter_context(Runtime(options, name, variables))
        functions = SimpleNamespace(invoke=lambda name, event: runtimes[name].invoke(event))
        server = opened.enter_context(closing(HttpServer(0)))
        server.answers[""] = Gateway(template, functions).answer
        opened.enter_context(server.serving())
        use_everything(Client(server.url), functions.invoke, urllib3.PoolManager(ca_certs=str(aws.certificate)))
        print("Every function did its work under its own role.\n\n| May | Roles | As intended |\n|---|---|---|")

        wrong = 0
        for asked, intended, service, *call in probes(aws, model_secret):
            allowed = {n.removesuffix("Function") for n, k in keys.items() if is_allowed(aws.client(service, k), *call)}
            print(f"| {asked} | {', '.join(sorted(allowed)) or 'none'} | {'yes' if allowed == intended else 'NO'} |")
            wrong += allowed != intended
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
