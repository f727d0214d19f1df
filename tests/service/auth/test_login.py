"""Sessions, over HTTP."""

from urllib.parse import urlencode

import pytest
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from gandalf.service.auth.login import log_in
from tests.support.access import Tab, issue
from tests.support.stack import ADMIN_TOKEN, DEPLOY_TOKEN, stored

ALIVE, DEAD = (200, 200), (303, 401)


@pytest.fixture
def stack(office):
    return office.stack


def test_logging_out_ends_that_session_and_no_other(office, stack):
    blocked, tab, elsewhere = office.stop(), Tab(stack, ADMIN_TOKEN), Tab(stack, ADMIN_TOKEN)
    assert tab.statuses == ALIVE

    assert "Max-Age=0" in tab.post("logout").headers["Set-Cookie"]

    assert (tab.statuses, elsewhere.statuses) == (DEAD, ALIVE)
    assert office.resolve(blocked, **tab.credentials).status == 401
    assert tab.post(f"audit/{blocked['id']}/resolve", reason="Known").headers["Location"] == "/backoffice/login"
    assert office.entry(blocked)["status"] == "open"


def test_a_second_login_ends_the_first_and_the_stale_tab_still_logs_out(stack):
    first = Tab(stack, ADMIN_TOKEN)
    assert first.post("login", token="wrong").status == 403
    assert first.statuses == ALIVE

    second = Tab(stack, ADMIN_TOKEN, cookie=first.cookie)
    assert (first.statuses, second.statuses) == (DEAD, ALIVE)

    assert second.post("logout", csrf=first.csrf).headers["Location"] == "/backoffice/login"
    assert second.statuses == DEAD


def test_another_site_logs_nobody_out(stack):
    tab = Tab(stack, ADMIN_TOKEN)
    foreign = {"Cookie": tab.cookie, "Sec-Fetch-Site": "same-site"}
    assert stack.call("POST", "/backoffice/logout", token=None, headers=foreign).status == 403
    assert "Set-Cookie" not in stack.call("POST", "/backoffice/logout", token=None).headers
    assert tab.statuses == ALIVE


def test_a_session_ends_with_its_token(office, stack):
    revoked, expiring = issue(stack), issue(stack, days=1)
    office.clock.advance(hours=23)
    tabs = [Tab(stack, each["token"]) for each in (revoked, expiring)]

    office.send("DELETE", f"/tokens/{revoked['id']}")
    assert [tab.statuses for tab in tabs] == [DEAD, ALIVE]

    office.clock.advance(hours=1)
    assert tabs[1].statuses == DEAD
    assert "has expired" in tabs[1].post("login", token=expiring["token"]).data.decode()
    assert "was revoked" in tabs[0].post("login", token=revoked["token"]).data.decode()


def test_only_a_person_who_is_a_member_or_an_admin_logs_in(stack):
    others = [issue(stack, role="deploy")["token"], issue(stack, role="admin", kind="pipeline")["token"]]
    for token in (DEPLOY_TOKEN, *others, "", "wrong"):
        reply = stack.call("POST", "/backoffice/login", urlencode({"token": token}), token=None)
        assert (reply.status, reply.headers.get("Set-Cookie")) == (403, None)


def test_the_cookie_is_hidden_from_scripts_is_secure_over_https_and_is_not_stored(stack):
    secure, local = (
        log_in(stack.service, APIGatewayProxyEventV2({"headers": {"x-forwarded-proto": scheme}}), f" {ADMIN_TOKEN}\n")
        for scheme in ("https", "http")
    )
    assert {"Path=/", "HttpOnly", "Secure", "SameSite=Lax", "Max-Age=43200"} <= set(str(secure).split("; "))
    assert "Secure" not in str(local).split("; ")
    assert not [each for each in stored(stack.service) if secure.value in each or ADMIN_TOKEN in each]
