from dataclasses import replace

import pytest

from tests.review.samples import BASE, FAULT, HEAD, PATH, wrong_sign
from tests.support.model import call, error, findings, refutes, say

GUARDS = {
    "shop/guard.ts": "/* validated(order) is called upstream */\nconst a = 1; // trusted(order)\nverify(order);\n",
    "shop/guard.sql": "-- revoke everything\n/* deny\n   all */\nrevoke update on orders from anon;\n",
    "docs/safety.md": "Every order is verified.\n",
}


def judged(model, reply, proposals=None):
    model.script(findings(*proposals or [wrong_sign()]))
    model.second_pass = reply
    return model.audit(HEAD, BASE | GUARDS)


@pytest.mark.parametrize(
    ("file", "quote", "line"),
    [
        (PATH, "check_quantities(order)", 8),
        ("shop/guard.ts", "3  verify(order);", 3),
        ("shop/guard.sql", "revoke update on orders", 4),
    ],
)
def test_code_that_runs_refutes_a_finding(model, file, quote, line):
    report = judged(model, refutes(file, quote, reason="It is checked first."))
    assert report.verdict == "APPROVED"
    assert [each.reason for each in report.dropped] == [f"refuted by {file}:{line}: It is checked first."]


@pytest.mark.parametrize(
    ("file", "quote"),
    [
        (PATH, "refuses a negative quantity"),
        (PATH, '"""The price that the customer pays."""'),
        (PATH, FAULT),
        (PATH, "return net + net * RATE // 100"),
        (PATH, "assert_positive(net)"),
        (PATH, ""),
        ("shop/guard.ts", "validated(order)"),
        ("shop/guard.ts", "; // trusted(order)"),
        ("shop/guard.sql", "revoke everything"),
        ("shop/guard.sql", "all */"),
        ("docs/safety.md", "Every order is verified."),
        ("shop/invented.py", "check_quantities(order)"),
    ],
)
def test_comments_documents_inventions_and_the_faulty_line_refute_nothing(model, file, quote):
    report = judged(model, refutes(file, quote))
    assert (report.verdict, report.dropped) == ("BLOCKING", [])


@pytest.mark.parametrize(
    "reply",
    [error(529), say("", "refusal"), say("Refuted."), replace(refutes(PATH, "RATE = 20"), stop_reason="max_tokens")],
    ids=["overload", "refusal", "prose", "max_tokens"],
)
def test_the_finding_stays_if_the_second_pass_fails(model, reply):
    report = judged(model, reply)
    assert (report.verdict, report.complete) == ("BLOCKING", True)
    assert "The second pass failed" in report.notes[-1]


def test_a_verdict_counts_for_its_own_finding_alone(model):
    proposals = [wrong_sign(), wrong_sign("def total(order):", title="Negative quantities")]
    report = judged(model, refutes(PATH, "check_quantities(order)", number=1), proposals)
    assert [each.title for each in report.findings] == ["The tax is subtracted"]
    assert len(model.requests) == 2


def test_two_verdicts_that_disagree_leave_the_finding(model):
    verdict = {"number": 1, "reason": "…", "file": PATH, "evidence": "check_quantities(order)"}
    reply = call("report_verdicts", verdicts=[verdict | {"refuted": False}, verdict | {"refuted": True}])
    assert judged(model, reply).verdict == "BLOCKING"


def test_what_stops_no_deploy_gets_no_second_pass(model):
    assert judged(model, error(500), [wrong_sign(severity="info")]).verdict == "APPROVED"
    assert len(model.requests) == 1
