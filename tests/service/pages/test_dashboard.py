"""A deployer's three questions, and the figures, over a history that the real client makes."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import accessibility_violations
from tests.support.deploy_history import play
from tests.support.model import ScriptedModel
from tests.support.stack import running_stack

ADMIN = "/api/admin/audit"


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack")) as stack, ScriptedModel() as model:
        stack.history = SimpleNamespace(**play(stack, model, tmp_path_factory.mktemp("clone") / "shop"))
        yield stack


@pytest.fixture
def admin(visit, week):
    with visit(week) as office:
        office.log_in()
        yield office


def test_the_figures_are_those_of_the_count_beside_the_history(admin, week):
    page = admin.open("audit?project=shop")
    cards = {name: page.locator(f"#card-{name} strong").inner_text() for name in ("audits", "approved", "blocking")}
    assert cards == {"audits": "12", "approved": "3", "blocking": "5"}
    trends = {name: page.locator(f"#trend-{name} strong").inner_text() for name in ("approval", "rounds", "saved")}
    assert trends == {"approval": "30%", "rounds": "1.0", "saved": "2.2 h"}
    expect(page.locator("#trend-time")).to_contain_text(re.compile("2 hr.*Mean of 1 fix"))
    figures = week.call("GET", f"{ADMIN}/statistics", project="shop").json()
    assert figures["all_time"]["cost_usd"] == pytest.approx(week.history.cost, abs=1e-4)

    for name, count in cards.items():
        admin.open("audit?project=shop").locator(f"#card-{name}").click()
        expect(page.locator("#history tbody tr")).to_have_count(int(count))
    expect(page.locator("#card-findings strong")).to_have_text("8")
    page.locator("#card-findings").click()
    expect(page.locator("#raised tbody tr")).to_have_count(8)


def test_each_environment_has_its_line_and_the_stopped_one_is_first(admin, week):
    page = admin.open("audit?project=shop")
    lines = ["A deploy to production is stopped", "Nothing holds back a deploy to staging"]
    expect(page.locator(".environment h3")).to_have_text(lines)
    production = page.locator("#environment-production")
    expect(production).to_contain_text(re.compile("Live.*Critical.*Refunds need no login.*3 findings are live", re.S))
    expect(production.locator(".commit")).to_have_text(week.history.live[:8])


def test_what_is_live_names_who_let_it_through_and_the_timeline_how_each_deploy_went(admin):
    page = admin.open("audit?project=shop")
    told = ["Override by Ada.*The shop is down", "Let through by Ada.*Only staff", "Advisory deploy by Ada"]
    expect(page.locator("#live-findings li .muted")).to_contain_text([re.compile(each) for each in told])

    page.locator("#timeline").get_by_role("link", name="See all").click()
    routes = ["Rollback", "Checks only", "Overridden", "Needed no audit", "Advisory", "Let through"]
    routes += ["Reviewed", "Reviewed", "Recorded"]
    expect(page.locator("#timeline li .badge")).to_have_text(routes)
    rows = page.locator("#timeline li")
    expect(rows.filter(has_text="Rolled back")).to_contain_text(["Round the prices"])
    waived = rows.nth(5)
    waived.get_by_text("and 1 more commit").click()
    expect(waived.locator(".clip")).to_have_text(["Describe the search", "Search the orders"])
    waived.get_by_role("link", name="Audit: Blocking").click()
    expect(page.locator("#ending")).to_contain_text("Let through by Ada")

    admin.open("audit?project=shop&tab=deploys").get_by_role("link", name="staging").click()
    expect(page.locator("#timeline li .badge")).to_have_text(["Needed no audit", "Recorded"])


def test_only_a_stopped_deploy_is_told_of_as_stopped(admin, week):
    page = admin.open("notifications?project=shop")
    stopped, shipped = "A deploy to production was stopped", "A deploy to production shipped, though"
    told = [
        stopped,
        "went out by override, past its audit",
        stopped,
        stopped,
        shipped,
        "resolved by hand",
        stopped,
        stopped,
    ]
    expect(page.locator(".notice h2")).to_contain_text(told)
    expect(page.locator(".notice")).to_have_count(len(told))
    expect(page.locator(".notice").nth(4)).to_contain_text(re.compile("Log the cart.*1W", re.S))


def test_a_report_and_its_download_say_what_became_of_it(admin, week):
    page = admin.open("audit?project=shop")
    row = page.locator("#history tbody tr").filter(has_text="Search the orders").last
    expect(row).to_contain_text("Let through by Ada")
    expect(page.locator("#history")).not_to_contain_text("Corrections applied")
    for name, said in {"waived": "Let through by Ada", "overridden": "It went live all the same. Override"}.items():
        address = f"audit/{getattr(week.history, name)}"
        expect(admin.open(address).locator("#outcome")).to_contain_text(said)
        markdown = page.request.get(f"/backoffice/{address}/markdown").text()
        assert said in markdown and "stops the deploy" not in markdown + page.locator("main").inner_text()


@pytest.mark.parametrize(("scheme", "language", "width"), [("dark", "en", 1280), ("light", "fr", 360)])
def test_they_are_accessible_and_fit_their_screen(visit, week, scheme, language, width):
    with visit(week, color_scheme=scheme, viewport={"width": width, "height": 800}) as office:
        office.log_in()
        office.page.context.add_cookies([{"name": "gandalf_language", "value": language, "url": week.url}])
        for address in ("audit?project=shop", "audit?project=shop&tab=deploys"):
            page = office.open(address)
            assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
            assert accessibility_violations(page) == []
