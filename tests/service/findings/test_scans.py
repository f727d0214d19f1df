import gzip
import json
from pathlib import Path

import pytest

from tests.support.changes import random_text, stripe_key

SCANS = Path(__file__).parent / "scans"
SEMGREP, BANDIT = ((SCANS / f"{tool}.sarif").read_bytes() for tool in ("semgrep", "bandit"))
FLAWS = (SCANS / "flaws.diff").read_text()


def scan(office, sarif, **query):
    return office.send("POST", "/scans", sarif, token=office.stack.deploy_token, **query)


def scanned(office, *fields, **query):
    found = office.get("/findings", origin="scan", **query)["findings"]
    return [tuple(each[field] for field in fields) for each in found]


def pairs(office):
    found = office.get("/correlations")["correlations"]
    return sorted((each["file"], each["code"]["rule"], each["scan"]["rule"]) for each in found)


def edited(sarif, edit):
    log = json.loads(sarif)
    edit(log["runs"][0])
    return log


def result(rule="rule", uri="a.py", snippet="", **fields):
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": 3, "snippet": {"text": snippet}}}
    return {"ruleId": rule, "message": {"text": "Wrong"}, "locations": [{"physicalLocation": place}]} | fields


def log_of(*results, rules=()):
    return {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "Scan", "rules": rules}}, "results": results}]}


@pytest.mark.parametrize("audit_first", [True, False])
def test_two_real_scanners_import_and_correlate_whichever_comes_first(office, audit_first):
    if audit_first:
        office.stack.audit(FLAWS, project=office.project)
    semgrep, bandit = scan(office, SEMGREP), scan(office, gzip.compress(BANDIT))
    if not audit_first:
        office.stack.audit(FLAWS, project=office.project)

    assert [(each["tools"], each["new"]) for each in (semgrep, bandit)] == [(["Semgrep OSS"], 7), (["Bandit"], 2)]
    assert scanned(office, "rule", "line", "category", "owasp", severity="error") == [
        ("template-in-query", 7, "Injection", "A05"),
        ("f-string-in-execute", 15, "Injection", "A05"),
        ("B324", 19, "Cryptography", "A04"),
    ]
    assert pairs(office) == [
        ("app/api/search/route.ts", "check:sql_injection", "template-in-query"),
        ("reports/export.py", "check:sql_injection", "B608"),
        ("reports/export.py", "check:sql_injection", "f-string-in-execute"),
    ]
    statistics = office.get("/statistics")
    assert (statistics["correlations"], statistics["open_correlations"]) == (3, 3)


def test_a_pair_needs_the_same_place_and_weakness_and_ends_when_one_side_is_dismissed(office):
    (raised,) = office.stop(path="a.py", code="run(text)")["findings"]
    far = result("sql-injection")
    far["locations"][0]["physicalLocation"]["region"]["startLine"] = 40
    scan(office, log_of(result("sqli"), result("weak-cipher"), result("sqli", "b.py"), far))
    assert pairs(office) == [("a.py", "model", "sqli")]

    office.decide(raised, "false_positive")
    assert pairs(office) == []


def test_the_review_is_told_of_the_open_weaknesses_of_its_own_files(office):
    scan(office, SEMGREP)
    scan(office, BANDIT)
    (md5,) = office.get("/findings", category="Cryptography")["findings"]
    office.decide(md5, "accepted_risk")

    office.audit({"reports/export.py": "LIMIT = 2\n"}, {"reports/export.py": "LIMIT = 1\n"})

    assert "reports/export.py:15 Possible SQL injection" in office.prompt
    assert "B324" not in office.prompt
    assert "template-in-query" not in office.prompt


def test_importing_again_adds_nothing_though_lines_move_or_paths_are_absolute(office):
    def move(run):
        for each in run["results"]:
            place = each["locations"][0]["physicalLocation"]
            place["region"]["startLine"] += 10
            place["artifactLocation"]["uri"] = "file:///home/ci/my%20shop/reports/export.py"

    scan(office, BANDIT)
    assert scan(office, edited(BANDIT, move), root="/home/ci/my shop")["new"] == 0
    assert scanned(office, "file", "line") == [("reports/export.py", 29), ("reports/export.py", 25)]


def test_a_complete_scan_resolves_what_its_own_tool_no_longer_finds_and_a_later_one_reopens_it(office):
    scan(office, SEMGREP)
    scan(office, BANDIT)
    clean = edited(BANDIT, lambda run: run.update(results=[]))
    crashed = edited(BANDIT, lambda run: run.update(results=[], invocations=[{"executionSuccessful": False}]))

    assert scan(office, clean)["resolved"] == scan(office, crashed, complete="true")["resolved"] == 0
    assert scan(office, clean, complete="true")["resolved"] == 2
    assert set(scanned(office, "tool", status="open")) == {("Semgrep OSS",)}
    assert scan(office, BANDIT)["reopened"] == 2


@pytest.mark.parametrize(
    "broken",
    [
        SEMGREP[:-200],
        gzip.compress(SEMGREP)[:-20],
        b"",
        b"[]",
        SEMGREP.replace(b'"2.1.0"', b'"1.0.0"'),
        edited(SEMGREP, lambda run: run["results"][-1].pop("message")),
        edited(SEMGREP, lambda run: run["results"][-1].update(level="grave")),
        log_of(result(), result(locations=[{"physicalLocation": {"artifactLocation": {"index": 3}}}])),
    ],
    ids=["cut", "cut gzip", "empty", "no log", "version", "last message", "last level", "last artifact"],
)
def test_broken_sarif_is_refused_whole(office, broken):
    reply = office.call("POST", "/scans", broken)
    assert (reply.status, scanned(office, "rule")) == (400, [])


def test_a_scan_past_the_limit_is_refused(office):
    assert office.call("POST", "/scans", log_of(*[result()] * 5001)).status == 413


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sarif_as_windows_saves_it_is_read(office, encoding):
    assert scan(office, BANDIT.decode().replace("\n", "\r\n").encode(encoding))["new"] == 2


def test_results_that_do_not_stand_are_skipped(office):
    quiet = [result(suppressions=[{"kind": "inSource"}]), result(kind="pass"), result(baselineState="absent")]
    imported = scan(office, log_of(result(), *quiet))
    assert (imported["results"], imported["skipped"]) == (1, 3)


def test_a_rule_s_score_and_cwe_give_its_severity_and_category(office):
    rule = {"id": "js/tainted", "properties": {"security-severity": "9.8", "tags": ["external/cwe/cwe-089"]}}
    scan(office, log_of(result("js/tainted"), result("CVE-2024-1", level="note"), rules=[rule]))
    assert scanned(office, "severity", "category") == [("critical", "Injection"), ("info", "DependencyRisk")]


def test_a_secret_that_a_scanner_quotes_is_not_kept(office):
    unknown = random_text(12)
    told = result("hardcoded-password", snippet=f"pin = {unknown}", message={"text": f"Found {unknown}"})
    scan(office, log_of(told, result(snippet=f'pay("{stripe_key()}")')))

    listed = office.call("GET", "/findings")
    assert listed.json()["total"] == 2
    assert unknown.encode() not in listed.data
    assert stripe_key().encode() not in listed.data


def test_the_command_imports_a_scan_gzipped_or_not_and_refuses_a_broken_one(office, repo, gandalf):
    def send(sarif):
        return gandalf("import", "-", "--project", office.project, env=office.stack.env, stdin=sarif)

    assert "2 results of Bandit: 2 new" in send(gzip.compress(BANDIT)).out
    assert "2 results of Bandit: 0 new" in send(BANDIT).out
    assert send(BANDIT[:900]).code == 2
