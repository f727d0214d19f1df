import json

import pytest

from tests.support import model as scripted
from tests.support.changes import make_bundle, stripe_key
from tests.support.faults import code
from tests.support.stack import running_stack, stored

QUERY = "rows = db.run('select * from orders where id = ' + order)"


def test_a_finding_of_the_model_stops_the_command(stack, model, repo):
    stack.use_model(model)
    model.script(scripted.findings(scripted.finding("orders.py", QUERY)))
    base = repo.commit({"README.md": "Shop\n"})
    repo.commit({"orders.py": QUERY + "\n"})
    result = repo.gandalf("audit", "--base", base, "--format", "json", env=stack.env)
    assert (result.code, result.json["verdict"]) == (1, "BLOCKING")
    assert "model" in [each["source"] for each in result.json["findings"]]


def test_a_model_that_fails_in_any_way_never_lets_a_change_pass(stack, model):
    stack.use_model(None)
    reports = [stack.audit(code("keyless"))]
    stack.use_model(model)
    failures = [
        *map(scripted.error, (401, 404, 429, 529)),
        scripted.broken(scripted.findings()),
        scripted.say("", "refusal"),
        scripted.call("report_findings", findings="none"),
    ]
    for model.default in failures:
        reports.append(stack.audit(code("a")))
    assert {(each["verdict"], each["passed"]) for each in reports} == {("INCOMPLETE", False)}

    model.default = scripted.findings()
    assert stack.audit(code("a"))["verdict"] == "APPROVED"


def test_a_planted_secret_reaches_no_request_object_item_report_email_or_file(stack, model):
    stack.use_model(model)
    key = stripe_key()
    head = {"src/pay.ts": f'import "./old"\nconst key = "{key}"\n', ".env": "DATABASE_PASSWORD=correct-horse-battery\n"}
    texts = {"subject": key, "context": key, "notes": [key], "specs": {"docs/pay.md": key}}
    bundle = make_bundle(head, {"src/old.ts": f"// {key}\n"}, settings=f'rules = "{key}"', **texts)
    report = stack.audit(bundle)
    override = {"id": report["id"], "commit": "abc", "kind": "override", "reason": key, "by": key}
    assert stack.call("POST", "/api/deploys/shop/production", override).status == 200
    assert stack.call("PUT", "/api/deploys/shop/production/lease", {"token": "t" * 16, "holder": key}).status == 200

    assert (report["verdict"], bool(model.requests), bool(stack.emails)) == ("BLOCKING", True, True)
    files = [path.read_bytes().decode("latin-1") for path in stack.log.parent.rglob("*") if path.is_file()]
    everything = [json.dumps(report), *stored(stack.service), *files, *(each.raw.decode() for each in model.requests)]
    assert not [text for text in everything if key in text or "correct-horse-battery" in text]


def test_the_stacks_workspace_reaches_the_model(tmp_path, model, monkeypatch):
    model.workspaces = ("wrkspc_shop", "wrkspc_other")
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_shop")
    with running_stack(tmp_path) as stack:
        assert json.loads(stack.env_file.read_text())["Parameters"]["ANTHROPIC_WORKSPACE_ID"] == "wrkspc_shop"
        stack.use_model(model)
        assert stack.audit(code("a"))["verdict"] == "APPROVED"


@pytest.mark.parametrize("form", ["%s\n", '{"ANTHROPIC_API_KEY": "%s"}'])
def test_the_key_is_read_from_its_secret_as_people_save_it(stack, model, monkeypatch, form):
    stack.use_model(model)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    stack.service.config = stack.service.config.model_copy(update={"model_secret": "key"})
    assert stack.audit(code("a"))["verdict"] == "INCOMPLETE"
    stack.service.secrets.create_secret(Name="key", SecretString=form % scripted.API_KEY)
    assert stack.audit(code("a"))["verdict"] == "APPROVED"
