"""Settings, the switch, and what one browser prefers."""

import json

from playwright.sync_api import expect

from gandalf.service.pages.settings_form import FIELDS
from gandalf.service.project_settings import CLIENT_SIDE
from gandalf.settings import Settings
from tests.support.shop_history import OPEN_TABLE, SILENCED, change, harmless

FILE = 'max_cost_usd = 2\neffort = "high"\nrules = ["""\nOne rule\non two lines.\n"""]\n[guards]\nhelpers = ["toast"]\n'


def overrides(stack):
    settings = stack.call("GET", "/api/admin/audit/settings", project="shop").json()["settings"]
    return {each["name"]: each["value"] for each in settings if each["source"] == "override"}


def test_every_setting_has_a_field_or_is_the_clients():
    assert {field.setting for field in FIELDS} | CLIENT_SIDE == set(Settings.model_fields)


def test_the_next_audit_obeys_a_setting_until_its_override_is_removed(office, stack):
    total = change(SILENCED, "Show the cart's total", settings=FILE)
    assert not stack.audit(total)["passed"]
    page = office.open("ai-config?tab=code_auditor")
    expect(page.locator("#setting-max_cost_usd .origin")).to_have_text(".gandalf.toml")
    expect(page.locator("#setting-fail_on .origin")).to_have_text("Default")

    page.get_by_label("Stop a deploy from").select_option("Error")
    office.press("Save changes")
    expect(page.locator("#setting-fail_on .origin")).to_have_text("Back office")
    assert overrides(stack) == {"fail_on": "error"}
    assert stack.audit(total)["passed"]

    office.press("Remove the override (warning)")
    expect(page.locator("#setting-fail_on .origin")).to_have_text("Default")
    assert not stack.audit(total)["passed"]


def test_a_rule_with_paths_is_written_as_in_the_file(office, stack):
    written = '{ paths = ["app/api/"], text = "Call \\"limit\\" first." }'
    stack.audit(harmless("reduced", settings=f'rules = ["No floats.", {written}]'))
    page = office.open("ai-config")
    rules = page.get_by_label("Project rules", exact=True)
    expect(rules).to_have_value(f"No floats.\n{written}")
    expect(page.locator("#hint-rules")).to_contain_text('only: { paths = ["app/api/"], text')

    rules.fill("{ paths = app/ }")
    office.press("Save changes")
    expect(page.get_by_role("alert")).to_contain_text("A rule with paths is written so")
    office.expect_refusal(400)
    rules.fill(f"{written}\n{{braces}} are fine.")
    page.get_by_label("Paths hidden from the model", exact=True).fill("customers/")
    office.press("Save changes")
    expect(page.locator("#setting-rules .origin")).to_have_text("Back office")
    assert overrides(stack) == {
        "rules": [{"paths": ["app/api/"], "text": 'Call "limit" first.'}, "{braces} are fine."],
        "hide_from_model": ["customers/"],
    }


def test_a_bad_value_loses_nothing_and_a_save_undoes_nobodys_change(office, stack):
    stack.audit(harmless("reduced", settings=FILE))
    page = office.open("ai-config")
    stack.call("PATCH", "/api/admin/audit/settings", {"project": "shop", "settings": {"concurrency": 3}})

    page.get_by_label("Your own guards").fill("Prices are in cents.\n\n  IDs are UUIDs. ")
    page.get_by_role("checkbox", name="client_toasts").uncheck()
    page.get_by_role("switch", name="Save reports").uncheck()
    for label, bad, good, cause in (
        ("Longest answer", "12", "8192", "max_tokens"),
        ("Prices", "{cheap", "", "not valid JSON"),
        ("Checks", '{"sql_injecton": "off"}', "", "did you mean sql_injection?"),
    ):
        page.get_by_label(label, exact=True).fill(bad)
        office.press("Save changes")
        expect(page.get_by_role("alert")).to_contain_text(cause)
        office.expect_refusal(400)
        page.get_by_label(label, exact=True).fill(good)
    page.get_by_label("Longest answer").press("Enter")

    expect(page.get_by_role("status")).to_contain_text("Saved")
    guards = {"off": ["client_toasts"], "extra": ["Prices are in cents.", "IDs are UUIDs."], "helpers": ["toast"]}
    assert overrides(stack) == {
        "concurrency": 3,
        "max_tokens": 8192,
        "auto_save": False,
        "guards": guards | {"single_language": []},
    }

    theirs = {"project": "shop", "settings": {"checks": {"sql_injection": "critical"}}, "by": "Grace"}
    stack.call("PATCH", "/api/admin/audit/settings", theirs)
    checks, both = page.get_by_label("Checks", exact=True), '{"sql_injection": "critical", "missing_export": "off"}'
    checks.fill('{"missing_export": "off"}')
    office.press("Save changes")
    expect(page.get_by_role("alert")).to_contain_text("Grace (admin) changed “checks” since you opened this page")
    expect(page.locator("#setting-checks .conflict")).to_contain_text('"sql_injection": "critical"')
    expect(checks).to_have_value('{"missing_export": "off"}')
    assert overrides(stack)["checks"] == {"sql_injection": "critical"}
    checks.fill(both)
    office.press("Save changes")
    expect(page.locator("#unsaved")).to_have_count(0)
    assert overrides(stack)["checks"] == json.loads(both)


def test_each_control_does_what_it_says_and_nothing_else(office, stack, model):
    stack.use_model(model)
    stack.audit(harmless("reduced", settings=FILE + '[checks]\nsql_injection = "off"'))
    page = office.open("ai-config")
    office.press("Pin this value", page.locator("#setting-enabled"))
    expect(page.locator("#setting-enabled .origin")).to_have_text("Back office")

    page.get_by_label("Effort", exact=True).select_option("By priority")
    page.get_by_label("Checks", exact=True).fill("")
    office.press("Pin this value", page.locator("#setting-max_cost_usd"))
    expect(page.locator("#unsaved")).to_contain_text("Your 2 edits below are not saved yet")
    assert overrides(stack) == {"enabled": True, "max_cost_usd": 2}
    office.press("Remove the override (2.0)")
    expect(page.locator("#unsaved")).to_contain_text("The override is removed. Your 2 edits")
    assert overrides(stack) == {"enabled": True}

    office.press("Save changes")
    expect(page.locator("#toast")).to_contain_text("Saved")
    expect(page.get_by_label("Effort", exact=True)).to_have_value("")
    stack.audit(harmless("usual", settings=FILE))
    assert [each.body["output_config"]["effort"] == "high" for each in model.requests] == [True, False]

    office.open("settings").get_by_role("switch").click()
    office.confirm("Switch it off")
    expect(page.get_by_role("switch")).not_to_be_checked()
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    assert overrides(stack) == {"enabled": True, "effort": None, "checks": {}}


def test_switched_off_the_gate_skips_and_no_manual_audit_starts(office, stack):
    coupons = change(OPEN_TABLE, "Add coupons")
    page = office.open("settings?project=shop")
    page.get_by_role("switch").click()
    office.confirm("Switch it off")
    expect(page.get_by_role("switch")).not_to_be_checked()

    assert stack.audit(coupons)["verdict"] == "SKIP"
    expect(office.open("audit/new").get_by_role("button", name="Run the audit")).to_be_disabled()
    expect(office.open("audit").locator("#gate")).to_contain_text("The auditor is off")

    page.get_by_role("link", name="Switch it on").click()
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    assert overrides(stack) == {}
    assert stack.audit(coupons)["verdict"] == "BLOCKING"


def test_each_project_has_its_language_and_a_browser_may_choose_its_own(office, stack):
    stack.audit(harmless("reduced", project="boutique", settings='language = "fr"'))
    stack.audit(harmless("reduced"))
    page = office.open("audit?project=shop")
    page.locator(".switcher summary").click()
    page.get_by_role("link", name="boutique").click()
    expect(page.locator("#last-audit")).to_contain_text("Approuvé")

    office.open("settings")
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    office.press("Sombre")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    office.press("English")
    expect(page.get_by_role("heading", name="The auditor is on for boutique")).to_be_visible()
