import uuid
from datetime import UTC, datetime

import pytest

from tests.support.office import CART

FIXED = {CART: "export const total = price;\n"}


@pytest.fixture(autouse=True)
def at_ten_in_the_morning(clock):
    clock.set(datetime.now(UTC).replace(hour=10, minute=0))


def fire_schedule(office):
    office.stack.invoke("WatchFunction", {})


def notified(office, kind):
    return [each for each in office.get("/notifications")["notifications"] if each["kind"] == kind]


def subjects(office):
    return [email["Subject"].removeprefix(f"[Gandalf] {office.project}: ") for email in office.emails]


def test_open_warnings_raise_one_notification_after_48_hours_which_the_approval_clears(office):
    warned = office.stop("warning")
    office.clock.advance(hours=47)
    fire_schedule(office)
    assert notified(office, "overdue") == []

    office.clock.advance(hours=2)
    fire_schedule(office)
    assert [each["report_id"] for each in notified(office, "overdue")] == [warned["id"]]

    office.clock.advance(hours=2)
    fire_schedule(office)
    assert len(notified(office, "overdue")) == 1

    office.audit(FIXED)
    fire_schedule(office)
    assert notified(office, "overdue") == []
    assert subjects(office) == [
        "A deploy to production was stopped",
        "Warnings in production are still open after 48 hours",
    ]


def test_resolving_clears_it_too_and_a_graver_report_raises_none(office):
    warned = office.stop("warning")
    office.stop("error", path="search/rank.ts")
    office.clock.advance(hours=49)
    fire_schedule(office)
    assert [each["report_id"] for each in notified(office, "overdue")] == [warned["id"]]

    office.resolve(warned)
    assert notified(office, "overdue") == []


def test_a_stopped_deploy_is_emailed_with_its_facts_and_a_link_and_a_pass_is_not(office):
    office.audit({"search/rank.ts": "export const rank = 1;\n"})
    blocked = office.stop(commits=["abc123"], subject="Double the\ndiscount")

    (email,) = office.emails
    assert email["To"] == "admin@localhost"
    assert email.get_content().splitlines()[1:4] == [
        f"Commit: {blocked['head'][:12]} Double the discount",
        "Findings: BLOCKING (1 critical)",
        f"{office.stack.url}/backoffice/audit/{blocked['id']}",
    ]


def test_one_email_an_hour_goes_out_and_the_daily_digest_holds_the_rest(office):
    office.stop(path="a/first.ts")
    office.clock.advance(minutes=58)
    held = [office.stop(path=f"a/{name}.ts") for name in ("second", "third")]
    assert len(office.emails) == 1

    office.clock.advance(minutes=3)
    fire_schedule(office)
    assert len(office.emails) == 1
    last = office.stop(path="a/fourth.ts")
    assert len(office.emails) == 2

    office.clock.advance(hours=21)
    fire_schedule(office)
    office.clock.advance(hours=24)
    fire_schedule(office)

    assert subjects(office)[2:] == ["Daily digest: 2 held back"]
    digest = office.emails[2].get_content()
    assert [each["id"] in digest for each in (*held, last)] == [True, True, False]
    assert len(notified(office, "stopped")) == 4


def test_the_digest_waits_for_the_cooldown_too(office):
    office.clock.advance(hours=21, minutes=30)
    office.stop(path="a/first.ts")
    office.stop(path="a/second.ts")

    office.clock.advance(minutes=45)
    fire_schedule(office)
    assert len(office.emails) == 1

    office.clock.advance(hours=1)
    fire_schedule(office)
    assert subjects(office)[1:] == ["Daily digest: 1 held back"]


def test_each_project_has_its_own_hour_and_language(office):
    office.stop()
    office.stop(project=f"{office.project}-fr", settings='language = "fr"')
    assert office.emails[1]["Subject"].endswith("-fr: Un déploiement vers production a été arrêté")


def test_an_email_that_fails_stops_no_audit_and_goes_into_the_digest(office):
    def refuse_mail(call, proceed):
        return (
            (403, {}, "<ErrorResponse><Error><Code>Denied</Code></Error></ErrorResponse>")
            if call.service == "sns"
            else proceed()
        )

    office.stack.cloud.layers.insert(0, refuse_mail)
    try:
        blocked = office.stop()
    finally:
        office.stack.cloud.layers.remove(refuse_mail)
    assert office.emails == []

    office.clock.advance(days=1)
    fire_schedule(office)
    assert blocked["id"] in office.emails[0].get_content()


def test_an_override_is_told_once_with_who_and_why(office):
    deploy = {"id": str(uuid.uuid4()), "commit": "abc123", "kind": "override", "by": "Ada", "reason": "Site is down"}
    for _ in range(2):
        assert office.stack.call("POST", f"/api/deploys/{office.project}/production", deploy).status == 200

    assert len(notified(office, "override")) == 1
    assert "By: Ada\nReason: Site is down" in office.emails[0].get_content()


def test_notifications_are_marked_read_one_by_one_or_all_at_once(office):
    office.resolve(office.stop())
    newest = office.get("/notifications")["notifications"][0]["id"]

    assert office.send("PATCH", "/notifications", {"project": office.project, "ids": [newest]})["unread"] == 1
    assert office.send("PATCH", "/notifications", {"project": office.project})["unread"] == 0
