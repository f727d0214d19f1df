import json

import urllib3

from gandalf.report.formats import ReportFormat, render
from gandalf.report.report import Report
from tests.support.rehearsals import MIGRATION, POLICY, PROOF, full_rehearsal, let_checks_find, proved_finding

HEAD = {MIGRATION: f"{POLICY}\n"}


def test_rehearsals_and_proofs_are_stored_served_rerun_and_tracked(office, monkeypatch):
    let_checks_find(monkeypatch, proved_finding())
    report = office.audit(HEAD, checks_only=True, rehearsals=[full_rehearsal()], commits=["share"])
    again = office.stack.wait(office.send("POST", "/rerun", {"report_id": report["id"]})["id"])
    for each in (office.get(f"/reports/{report['id']}")["report"], again):
        assert each["rehearsals"] == [full_rehearsal().model_dump(mode="json")]
        assert PROOF.model_dump() in [finding.get("proof") for finding in each["findings"]]
    assert json.dumps(PROOF.sql) in json.dumps(office.get("/findings"))

    log = render(Report.model_validate(report), ReportFormat.SARIF)
    assert office.send("POST", "/scans", log.encode())["results"] == len(report["findings"])


def test_a_large_rehearsal_is_served_by_a_link_and_an_absurd_one_is_refused(office):
    large = full_rehearsal(unknown=["A long remark. " * 200_000])
    served = office.get(f"/reports/{office.audit({'README.md': 'Shop'}, rehearsals=[large])['id']}")
    assert urllib3.request("GET", served["report_url"]).json()["rehearsals"][0]["unknown"] == large.unknown

    body = office.bundle(HEAD, rehearsals=[large, large]).model_dump(mode="json")
    refused = office.stack.call("POST", "/api/cron/code-audit", body)
    assert refused.status == 413
    assert "the record of the rehearsal is over the limit of 4 MB" in refused.data.decode()
