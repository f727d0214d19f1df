import pytest

from gandalf.audit import audit
from tests.review.samples import BASE, BEFORE, FAULT, HEAD, PATH, wrong_sign
from tests.support.changes import MemoryStore, dismissing, make_change, make_run, recorded, stripe_key
from tests.support.model import findings, verdict, verdicts

GUARD = "check_quantities(order)"
OLD_LINE = "net = sum(line.price * line.quantity for line in order.lines)"
LONGER = {PATH: BEFORE.replace("    return net +", "    notify()\n    return net +")}
LOWER = verdict("lower", PATH, GUARD, reason="Only a cent is lost.")
WAS_THERE = verdict("preexisting", PATH, OLD_LINE, reason="The sum is as it was.")


def judged(model, given, head=HEAD, options=None, **fields):
    model.default, model.second_pass = findings(wrong_sign(**{"severity": "warning"} | fields)), verdicts(given)
    return model.audit(head, BASE, **options or {})


def test_a_lowered_warning_stops_nothing_and_keeps_its_reason(model):
    report = judged(model, LOWER)
    [finding] = report.findings
    assert (report.passed, finding.severity) == (True, "info")
    assert finding.second_opinion.model_dump() == {
        "was": "warning",
        "preexisting": False,
        "reason": "Only a cent is lost.",
        "file": PATH,
        "line": 8,
        "evidence": f"{GUARD}  # refuses a negative quantity",
    }


def test_a_warning_that_was_there_before_stops_nothing(model):
    report = judged(model, WAS_THERE, LONGER, evidence=OLD_LINE)
    opinion = report.findings[0].second_opinion
    assert (report.passed, opinion.preexisting, opinion.line, opinion.evidence) == (True, True, 9, OLD_LINE)


@pytest.mark.parametrize(
    "given",
    [
        verdict("lower"),
        verdict("lower", PATH, "invented(order)"),
        verdict("lower", PATH, "refuses a negative quantity"),
        verdict("lower", PATH, GUARD, reason=" "),
        verdict("lower", "shop/stock.py", FAULT),
        verdict("stands", PATH, GUARD),
        verdict("preexisting", PATH, GUARD),
        verdict("preexisting", PATH, "return net + net * RATE // 100"),
        verdict("preexisting", PATH, FAULT),
        LOWER | {"number": 2},
    ],
)
def test_without_a_reason_and_a_true_citation_nothing_moves(model, given):
    assert [(each.severity, each.second_opinion) for each in judged(model, given).findings] == [("warning", None)]


@pytest.mark.parametrize("quote", [GUARD, "line.price", "RATE = 20"])
def test_another_old_line_does_not_show_that_the_fault_is_old(model, quote):
    assert not judged(model, WAS_THERE | {"evidence": quote}, LONGER, evidence=OLD_LINE).passed


@pytest.mark.parametrize(("category", "passes"), [("Quality", True), ("Auth", False)])
def test_its_own_lines_can_show_a_fault_to_be_slight_unless_it_is_about_security(model, category, passes):
    assert judged(model, verdict("lower", PATH, FAULT), category=category).passed is passes


@pytest.mark.parametrize("given", [LOWER, WAS_THERE], ids=["lower", "preexisting"])
@pytest.mark.parametrize(
    ("severity", "fail_on"),
    [("error", each) for each in ("info", "warning", "error")]
    + [("critical", each) for each in ("info", "warning", "error", "critical")],
)
def test_an_error_or_a_critical_finding_is_marked_and_still_stops(model, given, severity, fail_on):
    options = {"settings": f'fail_on = "{fail_on}"'}
    report = judged(model, given, LONGER, options, evidence=OLD_LINE, severity=severity)
    [finding] = report.stopping
    assert (report.passed, finding.severity, finding.second_opinion.was) == (False, severity, severity)


def test_a_warnings_dismissal_does_not_cover_an_error_that_it_would_lower(model):
    state = dismissing(judged(model, verdict("stands")).findings[0])
    assert not judged(model, LOWER, options={"state": state}, severity="error").passed


def test_a_reused_report_keeps_the_opinion(model):
    options = {"run": {"store": MemoryStore()}}
    first, again = (judged(model, LOWER, options=options) for _ in range(2))
    assert (again.reused, again.findings) == (True, first.findings)


def test_lowering_one_wording_of_a_defect_leaves_the_other(model):
    other = wrong_sign(severity="warning", title="total() subtracts the tax", explanation="The sign is wrong.")
    model.script(findings(wrong_sign(severity="warning"), other))
    model.second_pass = verdicts(LOWER)
    assert [each.severity for each in model.audit(HEAD, BASE).stopping] == ["warning"]


def after_an_open(model, severity):
    model.script(findings(wrong_sign(severity=severity)))
    change = make_change(HEAD, BASE)
    return {"state": recorded(audit(change, make_run(provider=model.provider)), change)}


def test_an_open_finding_is_not_lowered_by_being_reported_again(model):
    assert not judged(model, LOWER, options=after_an_open(model, "warning")).passed


def test_nor_is_an_open_error_whose_line_was_rewritten(model):
    rewritten = FAULT.replace("net * RATE", "RATE * net")
    head = {PATH: HEAD[PATH].replace(FAULT, rewritten)}
    report = judged(model, LOWER, head, after_an_open(model, "error"), evidence=rewritten)
    assert [each.evidence for each in report.stopping] == [rewritten]


def test_the_reason_is_one_line_with_no_secret(model):
    reason = judged(model, LOWER | {"reason": f"It is\n\n{stripe_key()}"}).findings[0].second_opinion.reason
    assert reason.startswith("It is [REDACTED:") and stripe_key() not in reason


def test_the_citation_of_an_old_line_needs_no_comment(model):
    head = {PATH: BEFORE.replace("    net = sum", "    notify()\n    net = sum")}
    assert judged(model, verdict("preexisting", PATH, GUARD), head, evidence=GUARD).passed


def test_a_remark_on_the_same_line_does_not_hide_why_a_warning_was_lowered(model):
    remark = wrong_sign(severity="info", explanation="A sign is off.")
    model.script(findings(remark, wrong_sign(severity="warning", title=f"{remark['title']} here")))
    model.second_pass = verdicts(LOWER)
    assert [each.second_opinion.reason for each in model.audit(HEAD, BASE).findings] == ["Only a cent is lost."]
