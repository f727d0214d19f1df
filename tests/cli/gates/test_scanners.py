"""A scanner's finding under the gate's rules."""

import json

import pytest

from tests.cli.gates.team import SEARCH, search, served, shipped
from tests.support.scanners import declare, result, sarif

DANGER = "danger(name);"


@pytest.fixture
def scanned(team):
    team.repo.commit(declare(), "Declare a scanner")
    team.gandalf("deployed")
    team.repo.commit(search(DANGER), "Add the search")
    return team


def test_it_stops_until_it_is_corrected(scanned):
    assert not shipped(scanned.deploy("--checks-only"))
    scanned.repo.commit(search(DANGER, "guard(name);"))
    report = scanned.audit("--checks-only")
    assert (report["passed"], [each["source"] for each in report["fixed"]]) == (True, ["scanner:toy:danger"])


def test_a_dismissal_follows_its_code(scanned):
    scanned.do("findings", "dismiss", scanned.audit("--checks-only")["findings"][0]["fingerprint"])
    scanned.repo.commit(search("log(name);", DANGER))
    assert shipped(scanned.deploy("--checks-only"))


def test_an_audit_without_its_scanner_closes_nothing(team, tmp_path):
    def audit(*results):
        (tmp_path / "scan").write_text(sarif(*results))
        return team.audit("--checks-only", "--sarif", tmp_path / "scan")

    team.repo.commit(search(DANGER), "Add the search")
    first = audit(result(SEARCH, 3))
    assert team.audit("--checks-only")["findings"][0]["carried_from"] == first["id"]
    team.repo.commit(search("danger(name.trim());"))
    rewritten = team.audit("--checks-only")
    assert (rewritten["fixed"], "its scanner has not read the new code" in str(rewritten["notes"])) == ([], True)
    assert len(audit()["fixed"]) == 1


@served
def test_the_service_passes_no_bundle_that_lacks_a_declared_scanners_results(scanned):
    bundle = scanned.ask("bundle", "--checks-only")
    del bundle["scanners"]
    assert scanned.stack.audit(json.dumps(bundle))["verdict"] == "INCOMPLETE"
