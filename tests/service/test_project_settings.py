import pytest

from tests.support.changes import make_diff, stripe_key
from tests.support.office import CART

CHANGE = {CART: "export const total = 1;\n"}


def explained(office):
    return {each["name"]: each for each in office.get("/settings")["settings"]}


def test_an_override_wins_over_the_file_which_wins_over_the_default(office):
    office.override(fail_on="critical")
    warned = office.stop("warning", settings='fail_on = "info"\nlanguage = "fr"')

    assert (warned["passed"], warned["fail_on"], warned["language"]) == (True, "critical", "fr")
    shown = explained(office)
    assert [(shown[name]["value"], shown[name]["source"]) for name in ("fail_on", "language", "max_tokens")] == [
        ("critical", "override"),
        ("fr", "file"),
        (16384, "default"),
    ]
    assert (shown["fail_on"]["inherited"], shown["fail_on"]["changed_by"]) == ("info", "admin")

    office.override(fail_on=None)
    assert explained(office)["fail_on"]["source"] == "file"


def test_a_bare_diff_is_audited_under_the_last_known_file(office):
    office.audit(CHANGE, settings='rules = ["Amounts are whole cents."]\nmax_tokens = 5')

    office.stack.audit(make_diff({"cart/tax.ts": "export const tax = 1;\n"}), project=office.project)

    assert "Amounts are whole cents." in office.model.requests[-1].system
    assert "`max_tokens`" in office.get("/settings")["problems"][0]


def test_switched_off_the_gate_answers_skip_and_manual_audits_are_forbidden(office):
    blocked = office.stop()
    office.override(enabled=False)
    asked, manual = len(office.model.requests), {"project": office.project, "title": "Try", "content": "run(text)"}

    reply = office.stack.call("POST", "/api/cron/code-audit", make_diff(CHANGE), project=office.project)

    assert (reply.status, reply.json()["verdict"], len(office.model.requests)) == (200, "SKIP", asked)
    assert office.call("POST", "/chat", manual).status == 403
    assert office.call("POST", "/rerun", {"project": office.project}).status == 403
    assert (office.get("/status")["enabled"], office.entry(blocked)["status"]) == (False, "open")
    assert office.get("/status", project="another")["enabled"]

    office.override(enabled=None)
    assert office.audit(CHANGE)["verdict"] == "APPROVED"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"max_tokens": 10}, "`max_tokens`"),
        ({"fail_om": "error"}, "did you mean the top-level `fail_on`"),
        ({"checks": {"SQL-injection": "off"}}, "did you mean `sql_injection`"),
        ({"temperature": 0}, "no longer takes a temperature"),
        ({"paths": ["web/"]}, "set it in .gandalf.toml"),
        ({"database": {"rehearse": True}}, "set it in .gandalf.toml"),
        ({"system_prompt": "x " * 60_000}, "shorten it"),
    ],
)
def test_one_bad_value_is_named_and_nothing_is_changed(office, bad, cause):
    reply = office.call("PATCH", "/settings", {"project": office.project, "settings": {"language": "fr"} | bad})
    assert (reply.status, cause in reply.json()["error"]) == (400, True)
    assert explained(office)["language"]["source"] == "default"


def test_an_override_must_name_its_project_in_the_body(office):
    reply = office.call("PATCH", "/settings", {"settings": {"enabled": False}})
    assert (reply.status, "project" in reply.json()["error"]) == (422, True)


def test_tables_and_decimals_are_kept_and_secrets_are_not(office):
    office.override(max_cost_usd=0.25, guards={"off": ["helpers"]}, rules=[f"Our key is {stripe_key()}"])
    shown = explained(office)
    assert (shown["max_cost_usd"]["value"], shown["guards"]["value"]["off"]) == (0.25, ["helpers"])
    assert stripe_key() not in shown["rules"]["value"][0]
    assert office.project in office.get("/projects")["projects"]
