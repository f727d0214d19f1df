"""Today's code reads all that the release wrote."""

from gandalf.service.history.counters import read_total
from gandalf.service.statistics import list_raised
from tests.released import shop
from tests.released.answers import lost, lost_findings, lost_keys, without
from tests.released.shop import ADMIN, SECURITY, SHIP, TABLE


def chosen_settings(answer):
    return {row["name"]: row for row in answer["settings"] if row["source"] != "default"}


def test_the_commands_print_all_that_the_release_printed(upgraded):
    standalone, lines = upgraded.stack is None, []
    for each in upgraded.printed["commands"]:
        words, released = each["words"], each["json"]
        result = upgraded.gandalf(*words)
        assert result.code == 0, (words, result.err)
        if words == ["findings"]:
            lines += lost_findings(released["findings"], result.json["findings"], any_history_order=standalone)
        elif words[0] == "status" and standalone:  # its month is the real one
            lines += lost(without(released, "month"), result.json, "status") + lost_keys(released, result.json)
        else:
            lines += lost(released, result.json, " ".join(words))
    assert lines == []


def test_the_routes_answer_all_that_the_release_answered(upgrade):
    upgraded, lines = upgrade("service"), []
    for each in upgraded.printed["routes"]:
        path, released = each["path"], each["json"]
        today = upgraded.stack.call("GET", path, project="shop").json()
        if path == f"{ADMIN}/findings":
            lines += lost_findings(released["findings"], today["findings"]) + lost_keys(released, today)
        elif path == f"{ADMIN}/settings":  # a default is not a record, and may change
            lines += lost(chosen_settings(released), chosen_settings(today), path)
        else:
            lines += lost(released, today, path)
    assert lines == []


def test_the_commands_that_write_print_what_they_did(upgraded):
    wrote, first = upgraded.printed["wrote"], upgraded.printed["changes"]

    resolved = upgraded.gandalf("resolve", first["search"]["id"], "--reason", "The term is checked.").json
    assert lost_keys(wrote["resolve"], resolved) == []
    assert (resolved["id"], resolved["status"]) == (first["search"]["id"], "resolved")

    fingerprint = first["wishlists"]["findings"][0]["fingerprint"]
    dismissed = upgraded.gandalf("findings", "dismiss", fingerprint, "--reason", "They are public.").json
    assert lost_keys(wrote["dismiss"], dismissed) == []
    assert (dismissed["fingerprint"], dismissed["status"]) == (fingerprint, "false_positive")

    deployed = upgraded.gandalf("deployed", wrote["deployed"]["commit"]).json
    assert lost(without(wrote["deployed"], "id", "at", "base"), deployed) + lost_keys(wrote["deployed"], deployed) == []


def test_the_override_is_unreviewed_until_an_audit_covers_it(upgraded):
    override, staging = upgraded.printed["wrote"]["override"], ["--environment", "staging"]
    status = " ".join(upgraded.gandalf("status", *staging, "--format=text").out.split())
    assert f"Live {override['commit'][:12]}" in status
    assert f"Unreviewed {override['base'][:12]}..{override['commit'][:12]} by Ada" in status
    assert override["reason"] in status

    assert upgraded.gandalf("audit", *staging, "--base", override["base"], "--head", override["commit"]).code == 0
    assert upgraded.gandalf("status", *staging).json["unreviewed"] == []


def test_a_commit_that_was_live_under_the_release_can_be_rolled_back_to(upgraded):
    commit = upgraded.check_out("cart")["head"]
    result = upgraded.gandalf("deploy", "--rollback", *SHIP)
    assert result.code == 0, result.err
    assert upgraded.gandalf("status").json["live"] == commit


def test_a_review_is_given_the_released_override_memory_and_scan(upgrade, model):
    upgraded = upgrade("service")
    upgraded.check_out("search")
    shop.commit(upgraded.repo, {"lib/cart.ts": "export const empty = 0;\n"}, "Empty the cart")
    upgraded.gandalf("audit")
    asked = "\n".join(request.system + request.opening for request in model.requests)
    assert [text for text in (shop.RULE, shop.PRAISE, "A filter is built from input") if text not in asked] == []


def test_the_record_of_an_outage_is_sent_once(upgrade):
    upgraded = upgrade("service", outbox=True)
    outage = upgraded.printed["wrote"]["outage"]
    for _ in range(2):
        assert upgraded.gandalf("status").code == 0
    staging = upgraded.stack.call("GET", "/api/deploys/shop/staging").json()
    assert (staging["live"]["commit"], staging["live"]["reason"]) == (outage["commit"], outage["reason"])
    assert {each["id"] for each in staging["unreviewed"]} == {outage["id"], upgraded.printed["wrote"]["override"]["id"]}
    assert [each["id"] for each in staging["history"]].count(outage["id"]) == 1
    assert list(upgraded.repo.path.glob(".git/gandalf/outbox/*.json")) == []


def test_the_proposal_is_approved_and_its_commit_closes_the_report(upgraded):
    report, proposal = upgraded.check_out("wishlists"), upgraded.printed["proposal"]
    approved = upgraded.gandalf("fix", "approve", proposal["id"])
    assert approved.code == 0, approved.err
    assert approved.json["status"] == "applied"
    patched = (upgraded.repo.path / proposal["files"][0]).read_text()
    assert sorted(patched.split()) == sorted((TABLE + SECURITY).format("wishlists").split())
    if upgraded.stack:
        assert upgraded.stack.call("GET", f"{ADMIN}/proposals/{proposal['id']}").json()["status"] == "applied"

    shop.commit(upgraded.repo, {}, "Secure the wish lists")
    assert upgraded.gandalf("deploy", *SHIP).code == 0
    assert report["id"] not in upgraded.open_reports()


def test_the_findings_that_the_release_counted_are_listed(upgrade):
    service = upgrade("service").stack.service
    listed = sum(len(found) for _, found in list_raised(service, "shop", None).reports)
    assert listed == read_total(service, "shop").findings > 0
