from datetime import UTC, datetime

import pytest

from tests.support.office import CART, FLAW


@pytest.fixture(autouse=True)
def at_noon_in_mid_month(clock):
    clock.set(datetime.now(UTC).replace(day=15, hour=12))


def test_the_figures_of_a_worked_week(office):
    old = office.stop(path="legacy/export.ts")
    office.clock.advance(days=8)
    reports = [office.stop(), office.audit({CART: f"{FLAW}\n"}), office.stop("warning", code="export const a = 1;")]
    office.clock.advance(hours=2)
    reports += [office.audit({CART: "export const total = 1;\n"}), office.audit({"README.md": "# Shop\n"})]
    cost = sum(each["usage"]["cost_usd"] for each in reports)

    week, month = (office.get("/statistics", days=days) for days in (7, 30))

    counts = {"audits": 4, "approved": 1, "blocking": 1, "findings": 2, "unpriced": 0}
    assert week["period"] == counts | {"cost_usd": pytest.approx(cost, abs=1e-5)}
    assert week["all_time"] == month["period"] == office.get("/status")["month"]
    assert month["period"]["cost_usd"] == pytest.approx(cost + old["usage"]["cost_usd"], abs=1e-5)
    assert (week["approval_rate"], week["fixes"], week["mean_rounds_to_fix"]) == (1 / 3, 1, 2)
    assert week["mean_seconds_to_fix"] == pytest.approx(7200, abs=60)
    assert (week["minutes_saved"], week["minutes_per_review"]) == (45, 15)
    assert [sum(day["verdicts"].values()) for day in week["by_day"]] == [0, 0, 0, 0, 0, 0, 4]
    assert month["modules"] == [{"module": "cart", "findings": 2}, {"module": "legacy", "findings": 1}]
    assert week["last"]["id"] == reports[-1]["id"]


def test_a_module_may_have_any_folder_s_name(office):
    for folder in ("[slug]", "été 100%"):
        office.stop(path=f"app/{folder}/total.ts")
    assert {each["module"] for each in office.get("/statistics")["modules"]} == {"[slug]", "été 100%"}


def test_a_project_with_no_audit_has_no_rates(office):
    figures = office.get("/statistics", days=90)
    assert [figures[name] for name in ("approval_rate", "mean_seconds_to_fix", "last")] == [None] * 3
    assert (len(figures["by_day"]), office.call("GET", "/statistics", days=8).status) == (90, 422)


def test_an_unknown_price_is_counted_apart_and_never_as_free(office):
    office.override(model="claude-of-next-year")
    assert office.audit({CART: "export const total = 1;\n"})["usage"]["cost_usd"] is None
    assert office.get("/status")["month"]["unpriced"] == 1


def test_the_history_is_filtered_by_verdict_status_environment_and_day(office):
    blocked = office.stop()
    office.clock.advance(days=1)
    staged = office.audit({"search/rank.ts": "export const rank = 1;\n"}, environment="staging")
    today, yesterday = (office.entry(each)["created_at"][:10] for each in (staged, blocked))

    def listed(**filters):
        return [each["id"] for each in office.get("/reports", **filters)["reports"]]

    assert listed() == listed(source="auto") == [staged["id"], blocked["id"]]
    assert listed(verdict="BLOCKING") == listed(status="open") == listed(until=yesterday) == [blocked["id"]]
    assert listed(status="passed") == listed(environment="staging") == listed(since=today) == [staged["id"]]
    assert listed(since=today, until=yesterday) == listed(source="manual") == []
