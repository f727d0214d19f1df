import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from tests.support.faults import code
from tests.support.stack import DEPLOY_TOKEN

TARGET = "/api/deploys/shop/production"
LEASE = f"{TARGET}/lease"


def record(stack, commit, **fields):
    return stack.call("POST", TARGET, {"id": str(uuid.uuid4()), "commit": commit} | fields, token=DEPLOY_TOKEN)


def state(stack, **query):
    return stack.call("GET", TARGET, token=DEPLOY_TOKEN, **query).json()


def lease(stack, holder, **fields):
    return stack.call("PUT", LEASE, {"token": holder * 16, "holder": holder} | fields, token=DEPLOY_TOKEN)


def test_the_last_deploy_is_live_and_the_earlier_ones_were(stack):
    assert state(stack)["live"] is None
    record(stack, "one")
    record(stack, "two")
    assert record(stack, "one", kind="rollback").json()["base"] == "two"
    assert [each["commit"] for each in state(stack)["history"]] == ["one", "two", "one"]
    assert [state(stack, commit=each)["was_live"] for each in ("two", "three")] == [True, False]
    assert stack.call("GET", "/api/deploys/shop/staging").json()["live"] is None


def test_a_record_sent_again_changes_nothing(stack):
    override = {"id": str(uuid.uuid4()), "kind": "override", "reason": "Checkout is down", "by": "ops"}
    first = record(stack, "one", **override).json()
    record(stack, "two")
    assert record(stack, "one", **override).json() == first
    assert record(stack, "three", **override).status == 409
    assert (state(stack)["live"]["commit"], len(state(stack)["history"])) == ("two", 2)
    (email,) = stack.emails
    assert "Checkout is down" in email.get_content()


def test_a_late_record_takes_its_place_and_never_replaces_a_newer_one(stack, clock):
    record(stack, "one")
    clock.advance(hours=2)
    record(stack, "three")
    assert record(stack, "two", at=(clock() - timedelta(hours=1)).isoformat()).json()["base"] == "one"
    record(stack, "ancient", at="0001-01-01T00:00:00+14:00")
    record(stack, "four", at="9999-12-31T23:59:59-14:00")
    record(stack, "five")
    assert [each["commit"] for each in state(stack)["history"]] == ["five", "four", "three", "two", "one", "ancient"]


def test_an_override_is_unreviewed_until_an_audit_covers_its_whole_range(stack):
    record(stack, "one")
    assert record(stack, "two", kind="override", reason=" ").status == 422
    record(stack, "two", kind="override", reason="Checkout is down")
    for labels in ({"base": "two", "head": "three"}, {"base": "one", "head": "two", "trial": "true"}):
        stack.audit(code("a"), project="shop", **labels)
        assert [(each["base"], each["commit"]) for each in state(stack)["unreviewed"]] == [("one", "two")]
    stack.audit(code("a"), project="shop", base="one", head="two")
    assert state(stack)["unreviewed"] == []


def test_an_incomplete_audit_leaves_an_override_unreviewed(stack):
    stack.use_model(None)
    record(stack, "two", base="one", kind="override", reason="Checkout is down")
    assert stack.audit(code("a"), project="shop", base="one", head="two")["verdict"] == "INCOMPLETE"
    assert len(state(stack)["unreviewed"]) == 1


def test_one_of_many_gets_the_lease_and_the_others_see_who(stack):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda holder: lease(stack, holder), "abcdefgh"))
    assert sorted(each.status for each in replies) == [200, *[409] * 7]
    holder = state(stack)["lease"]["holder"]
    assert all(each.json()["error"].startswith(f"{holder} has held") for each in replies if each.status == 409)
    assert holder * 16 not in str(state(stack))


def test_a_lease_lasts_while_it_is_renewed_and_a_dead_holder_frees_it(stack, clock):
    since = lease(stack, "a").json()["since"]
    clock.advance(seconds=20)
    assert lease(stack, "a", renew=True).json()["since"] == since
    clock.advance(seconds=20)
    assert lease(stack, "b").status == 409
    clock.advance(seconds=11)
    assert state(stack)["lease"] is None
    assert lease(stack, "b").status == 200


def test_only_its_holder_releases_a_lease_and_a_lost_one_cannot_be_renewed(stack, clock):
    lease(stack, "a")
    clock.advance(minutes=1)
    lease(stack, "b")
    assert stack.call("DELETE", f"{LEASE}?token={'a' * 16}").status == 204
    assert state(stack)["lease"]["holder"] == "b"
    stack.call("DELETE", f"{LEASE}?token={'b' * 16}")
    assert state(stack)["lease"] is None
    assert lease(stack, "a", renew=True).status == 409


def test_a_body_that_is_no_record_is_refused(stack):
    as_json = {"Content-Type": "application/json"}
    half_a_character = b'{"token": "0123456789abcdef", "holder": "\\ud800"}'
    for body in (b"", b"[]", b"{", b"\xff", b"null", b"[" * 5000, half_a_character):
        for method, path in (("POST", TARGET), ("PUT", LEASE)):
            for headers in (as_json, {}):
                assert stack.call(method, path, body, headers=headers).status in (400, 415, 422), body
