"""Who may call what. The routes come from the OpenAPI document, so a new one cannot be forgotten here."""

import re
import uuid

import pytest

from tests.support.access import Tab, issue
from tests.support.office import ADMIN

ADMIN_ONLY = {
    ("PATCH", "/findings"),
    ("POST", "/reports/{id}/push"),
    ("POST", "/chat"),
    ("DELETE", "/chat/{id}"),
    ("GET", "/settings"),
    ("PATCH", "/settings"),
    ("GET", "/memory"),
    ("DELETE", "/memory"),
    ("GET", "/notifications"),
    ("PATCH", "/notifications"),
    ("POST", "/diagnosis/email"),
    ("POST", "/diagnosis/drill"),
    ("GET", "/diagnosis/drill"),
    ("GET", "/tokens"),
    ("POST", "/tokens"),
    ("DELETE", "/tokens/{id}"),
}


@pytest.fixture
def answers(office):
    """The status that each route but /health gives a request with these credentials and no body."""
    paths = office.stack.call("GET", "/openapi.json", token=None).json()["paths"]
    routes = [(method.upper(), path) for path in paths.keys() - {"/health"} for method in paths[path]]
    assert len(routes) > 25

    def ask(method, path, **credentials):
        return office.stack.call(method, re.sub(r"{\w+}", str(uuid.uuid4()), path), **credentials).status

    return lambda **credentials: {route: ask(*route, **credentials) for route in routes}


@pytest.fixture
def tab(office):
    return Tab(office.stack, office.stack.admin_token, "Ada")


def refused(statuses):
    return {(method, path.removeprefix(ADMIN)) for (method, path), status in statuses.items() if status in (401, 403)}


@pytest.mark.parametrize("token", [None, "wrong"])
def test_every_route_refuses_a_missing_or_wrong_token(answers, token):
    assert set(answers(token=token).values()) == {401}


def test_every_route_refuses_an_expired_cookie(office, answers, tab):
    office.clock.advance(hours=11, minutes=59)
    assert office.call("GET", "/settings", **tab.credentials).status == 200

    office.clock.advance(minutes=2)
    assert set(answers(**tab.credentials).values()) == {401}


def test_a_cookie_that_was_altered_is_refused(tab):
    tab.cookie += "x"
    assert tab.statuses == (303, 401)


def test_the_deploy_token_is_refused_what_only_admins_do_and_nothing_else(office, answers):
    statuses = answers(token=office.stack.deploy_token)
    assert refused(statuses) == ADMIN_ONLY
    assert max(statuses.values()) < 500


def test_a_member_does_what_the_deploy_token_does_reads_and_sets_a_finding_s_status(office, answers):
    token = issue(office.stack)["token"]
    reads = {("GET", path) for path in ("/settings", "/memory", "/notifications")}
    assert refused(answers(token=token)) == ADMIN_ONLY - reads - {("PATCH", "/findings")}

    tab = Tab(office.stack, token)
    assert office.call("GET", "/tokens", **tab.credentials).status == 403
    assert [tab.get(page).status for page in ("security", "ai-config", "tokens", "audit/new")] == [200, 200, 403, 403]
    assert tab.post("settings", enabled="off").status == 403


def test_a_refusal_is_in_the_language_of_the_project_s_pages(office):
    office.override(language="fr")
    tab = Tab(office.stack, issue(office.stack, project=office.project)["token"])
    assert "réservé aux admins" in tab.get("tokens").data.decode()
    assert "choisissez 7, 30 ou 90" in tab.get("audit?days=12").data.decode()
    assert "reaches only the project" in tab.get("audit?project=other").data.decode()


def test_the_deploy_token_can_neither_change_settings_nor_dismiss(office):
    (raised,) = office.stop()["findings"]
    off = {"project": office.project, "settings": {"enabled": False}}
    quiet = {"project": office.project, "fingerprint": raised["fingerprint"], "status": "accepted_risk", "reason": "x"}

    for route, body in (("/settings", off), ("/findings", quiet)):
        refusal = office.call("PATCH", route, body, token=office.stack.deploy_token)
        assert (refusal.status, "GANDALF_ADMIN_TOKEN" in refusal.json()["error"]) == (403, True)

    assert office.get("/status")["enabled"]
    assert office.get("/findings")["findings"][0]["status"] == "open"


def test_the_admin_token_opens_every_route(answers):
    assert not {401, 403} & set(answers().values())


def test_a_write_by_cookie_needs_the_session_s_csrf_token_and_is_signed_with_its_name(office, tab):
    request = {"report_id": office.stop()["id"]}

    assert office.call("PATCH", "/reports", request, token=None, headers={"Cookie": tab.cookie}).status == 403
    assert office.send("PATCH", "/reports", request, **tab.credentials)["resolved_by"] == "Ada (admin)"


def test_a_wrong_token_is_not_saved_by_a_good_cookie(office, tab):
    assert office.call("GET", "/reports", **tab.credentials | {"token": "wrong"}).status == 401
