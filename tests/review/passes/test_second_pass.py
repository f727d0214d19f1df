import re
from dataclasses import replace

import pytest

from tests.review.samples import BASE, FAULT, HEAD, PATH, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import error, finding, findings, refutes, say, verdict, verdicts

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


@pytest.mark.parametrize("other", ["stands", "refuted", "lower"])
def test_two_verdicts_on_one_finding_leave_it(model, other):
    reply = verdicts(*(verdict(ruling, PATH, "check_quantities(order)") for ruling in (other, "refuted")))
    report = judged(model, reply, [wrong_sign(severity="warning")])
    assert [(each.severity, each.second_opinion) for each in report.findings] == [("warning", None)]


def test_what_stops_no_deploy_gets_no_second_pass(model):
    assert judged(model, error(500), [wrong_sign(severity="info")]).verdict == "APPROVED"
    assert len(model.requests) == 1


def fault_in_each_file(request):
    rows = re.findall(r"^File: (\S+) \(.*\n1\+ (.*)", request.opening, re.MULTILINE)
    return findings(*(finding(path, row, title=f"Fault in {path}") for path, row in rows))


def second_requests(model):
    return [request for request in model.requests if request.is_second_pass]


@pytest.mark.parametrize(("files", "sizes"), [(7, [7]), (20, [4, 16])])
def test_one_conversation_takes_as_many_of_a_batchs_findings_as_an_answer_holds(model, files, sizes):
    model.default = fault_in_each_file
    assert len(model.audit(many_files(files, rows=2)).findings) == files
    assert sorted(len(paths_in(request)) for request in second_requests(model)) == sizes


def test_a_correction_in_one_batch_leaves_the_others_second_requests_unchanged(model):
    head = {path: text + f"puts '{'and so on, ' * 100}'\n" * 5 for path, text in many_files(24, rows=2).items()}
    model.default, run = fault_in_each_file, {"store": MemoryStore()}
    model.audit(head, run=run)
    assert len(second_requests(model)) > 1
    model.requests.clear()
    path = next(iter(head))
    model.audit(head | {path: head[path] + "puts 'one more'\n"}, run=run)
    assert [path in paths_in(request) for request in second_requests(model)] == [True]


@pytest.mark.parametrize("stop", ["refusal", "max_tokens"])
def test_what_is_refused_or_too_long_is_halved(model, stop):
    def judge(request):
        reply = refutes(PATH, "check_quantities(order)")
        return replace(reply, stop_reason=stop) if "Negative quantities" in request.opening else reply

    report = judged(model, judge, [wrong_sign(), wrong_sign("def total(order):", title="Negative quantities")])
    assert [each.title for each in report.findings] == ["Negative quantities"]
    assert "The second pass failed" in report.notes[-1]


def test_it_is_told_the_severity_and_the_scenario(model):
    judged(model, verdicts(), [wrong_sign(severity="error", scenario="A customer pays 80 for 120.")])
    assert all(each in model.requests[-1].opening for each in ("rated `error`", "A customer pays 80 for 120.", FAULT))


def test_a_new_file_is_shown_once(model):
    model.default = fault_in_each_file
    model.audit(many_files(1, rows=3))
    assert model.requests[-1].opening.count("row 00002") == 1


def test_it_is_given_the_rules_for_the_findings_files(model):
    model.script(findings(wrong_sign()))
    model.audit(HEAD, BASE, settings='rules = [{ paths = ["shop/"], text = "Money is counted in cents." }]')
    assert (model.requests[-1].is_second_pass, "counted in cents" in model.requests[-1].opening) == (True, True)
