import json
import os
from pathlib import Path

import jsonschema
import pytest

from gandalf.change.priority.classifier import Review
from gandalf.report.formats import ReportFormat, render

UNREVIEWED = (Review.UNREVIEWED, "the model did not answer")


def read(report, format):
    return json.loads(render(report, format))


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="set SARIF_SCHEMA to a copy of the SARIF 2.1.0 schema")
def test_sarif_is_valid_against_its_schema(make_report, make_finding):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    odd = make_finding(file="app/[slug]/Ávila page.tsx", line=0, end_line=0, severity="info", category="Quality")
    for report in (
        make_report(),
        make_report(make_finding(source="check:dead_route"), checks_only=True),
        make_report(make_finding(), make_finding(severity="warning"), odd, coverage=UNREVIEWED),
    ):
        jsonschema.validate(read(report, ReportFormat.SARIF), schema, format_checker=jsonschema.FormatChecker())


def test_a_sarif_result_has_its_rule_uri_and_fingerprint(make_report, make_finding):
    report = make_report(make_finding(file="app/[id]/é.ts", line=4, end_line=6, title="See [this](/page)"))
    [run] = read(report, ReportFormat.SARIF)["runs"]
    [result], [rule] = run["results"], run["tool"]["driver"]["rules"]
    place = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == (rule["id"], "error")
    assert "security" in rule["properties"]["tags"]
    assert place["artifactLocation"]["uri"] == "app/%5Bid%5D/%C3%A9.ts"
    assert place["region"] == {"startLine": 4, "endLine": 6}
    assert result["partialFingerprints"] == {"primaryLocationLineHash": report.findings[0].fingerprint}
    assert result["message"]["text"].startswith(r"See \[this\](/page)")


def test_an_incomplete_audit_does_not_look_clean(make_report):
    report = make_report(coverage=UNREVIEWED)
    [run] = read(report, ReportFormat.SARIF)["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False
    assert [result["level"] for result in run["results"]] == ["error"]
    assert [issue["severity"] for issue in read(report, ReportFormat.GITLAB)] == ["major"]
    assert [each["severity"] for each in read(report, ReportFormat.RDJSON)["diagnostics"]] == ["ERROR"]


def test_an_approval_has_nothing_to_say(make_report):
    assert read(make_report(), ReportFormat.SARIF)["runs"][0]["results"] == []
    assert read(make_report(), ReportFormat.GITLAB) == []
    assert read(make_report(), ReportFormat.RDJSON)["diagnostics"] == []


def test_gitlab_gets_one_issue_a_finding_each_with_its_own_fingerprint(make_report, make_finding):
    first, twin = read(make_report(make_finding(), make_finding()), ReportFormat.GITLAB)
    assert first["location"] == {"path": "app/refund.ts", "lines": {"begin": 1, "end": 1}}
    assert (first["severity"], first["check_name"]) == ("blocker", "model:auth:Auth")
    assert first["description"].startswith("Anyone can refund an order — A visitor")
    assert first["fingerprint"] != twin["fingerprint"]


def test_a_reviewdog_comment_loads_no_image(make_report, make_finding):
    [diagnostic] = read(make_report(make_finding(explanation="![a](/b.png)")), ReportFormat.RDJSON)["diagnostics"]
    assert r"!\[a\](/b.png)" in diagnostic["message"]
    assert diagnostic["location"] == {"path": "app/refund.ts", "range": {"start": {"line": 1}, "end": {"line": 1}}}
