import socket

from gandalf.service.queue import probes
from gandalf_cli.doctor import smoke
from gandalf_cli.doctor.probe import ProbeStatus
from gandalf_cli.doctor.smoke import HandOffTest
from gandalf_cli.gates.remote.client import ServiceClient
from tests.support.model import error
from tests.support.model_rules import RETIRED

ADMIN = "/api/admin/audit"


def test_the_smoke_test_passes_on_the_local_stack_and_leaves_no_record(doctor, stack, model):
    stack.use_model(model)
    found = doctor("--smoke", "--hand-offs", 1, env=stack.admin_env)
    steps = ("service", "email", "model", "tokens", "audit", "upload", "order", "lock", "hand-offs", "executions")
    assert {name: found[name] for name in (*steps, "review", "test email") if found[name][:2] != "ok"} == {}
    assert [email["subject"] for email in stack.emails] == ["Gandalf: a test message"]
    assert len(model.requests) == 2
    assert stack.call("GET", f"{ADMIN}/projects").json() == {"projects": []}


def test_the_service_is_asked_about_the_model_that_it_would_use(doctor, stack, model):
    assert doctor(env=stack.env)["model"] == "skipped: checks only"
    stack.use_model(None)
    assert "AnthropicKeySecret" in doctor(env=stack.env)["model"]
    stack.use_model(model)
    stack.call("PATCH", f"{ADMIN}/settings", {"project": "shop", "settings": {"model": RETIRED, "enabled": False}})
    found = doctor(env=stack.env)
    assert found["model"].startswith(f"failed: {RETIRED}: the model is retired")
    assert found["service"].startswith("warning: the auditor is switched off for shop")


def test_a_bedrock_account_that_lacks_the_model_fails_with_the_steps_to_take(doctor, stack, model, monkeypatch):
    stack.use_model(None)
    monkeypatch.setenv("GANDALF_PROVIDER", "bedrock")
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", model.url)
    model.default = error(403, message="Model access is denied: not authorized to perform aws-marketplace:Subscribe")
    found = doctor(env=stack.env)
    assert (found["code"], "subscribe" in found["model"], "use case form" in found["model"]) == (1, True, True)


def test_functions_that_start_too_slowly_for_one_request_are_asked_again(doctor, stack, model, monkeypatch):
    asked = []

    def join(*place):
        asked.append(place)
        monkeypatch.setattr(probes, "_WAIT_SECONDS", 0 if len(asked) == 1 else 30)
        return original(*place)

    stack.use_model(model)
    original = probes.join
    monkeypatch.setattr(probes, "join", join)
    assert (doctor(env=stack.env)["model"][:2], len(asked)) == ("ok", 2)


def test_an_address_that_gets_no_alerts_fails(doctor, stack, monkeypatch):
    for listed, cause in (([{"SubscriptionArn": "PendingConfirmation"}], "is not confirmed"), ([], "nobody gets")):
        reply = {"Subscriptions": listed}
        monkeypatch.setattr(stack.service.sns, "list_subscriptions_by_topic", lambda r=reply, **_: r)
        found = doctor(env=stack.env)
        assert found["code"] == 1
        assert cause in found["email"]


def test_a_wrong_token_is_named(doctor, stack):
    found = doctor(env=stack.env | {"GANDALF_TOKEN": "not-the-token"})
    assert found["service"].startswith("failed: the service answered 401")
    assert (found["email"], "deploys" in found) == ("skipped: only the service can tell", False)


def test_a_service_that_is_down_is_named(doctor):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    found = doctor("--smoke", env={"GANDALF_URL": url, "GANDALF_ADMIN_TOKEN": "any"})
    assert found["service"].startswith("failed: the service did not answer")
    assert "--override" not in found["service"]
    assert (found["code"], "audit" in found) == (1, False)


def test_only_an_admin_may_start_a_drill_or_send_email(stack):
    for path, body in (("drill", {"hand_offs": 1}), ("email", None)):
        assert stack.call("POST", f"{ADMIN}/diagnosis/{path}", body, token=stack.deploy_token).status == 403


def test_a_lane_that_stalls_fails_the_drill(stack, monkeypatch):
    monkeypatch.setattr(smoke, "_STALL_SECONDS", 0)
    monkeypatch.setattr(stack.service.workflows, "start_execution", lambda **_: None)
    health, detail = HandOffTest(ServiceClient(stack.url, stack.admin_token), 20).hand_off_in_a_row()
    assert health is ProbeStatus.FAILED
    assert "stalled after 0 of 201 steps" in detail


def test_a_closed_name_that_is_not_refused_fails_the_drill(stack, monkeypatch):
    """Step Functions is made to take a repeated name in silence."""
    workflows, names = stack.service.workflows, set()
    start = workflows.start_execution

    def start_once(name, **request):
        if name not in names:
            names.add(name)
            start(name=name, **request)

    monkeypatch.setattr(workflows, "start_execution", start_once)
    tried = HandOffTest(ServiceClient(stack.url, stack.admin_token), 1)
    assert tried.hand_off_in_a_row()[0] is ProbeStatus.OK
    monkeypatch.setattr(smoke, "_STALL_SECONDS", 0)
    health, detail = tried.reuse_names()
    assert health is ProbeStatus.FAILED
    assert "closed execution's name" in detail
