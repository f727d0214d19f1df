import pytest

from tests.review.samples import BASE, FAULT, HEAD, PATH, wrong_sign
from tests.support.changes import MemoryStore, make_change, recorded
from tests.support.model import findings

FIRST = {PATH: HEAD[PATH].replace("customer.town", "customer.city")}
SECOND = {PATH: FIRST[PATH] + "\n\nLIMIT = 5\n"}


def two_rounds(model, first, second, head=SECOND):
    model.script(findings(first), findings(second))
    store = MemoryStore()
    stopped = model.audit(FIRST, BASE, run={"store": store})
    return model.audit(head, BASE, run={"store": store}, state=recorded(stopped, make_change(FIRST, BASE)))


def test_a_late_warning_on_code_that_an_earlier_round_read_is_info(model):
    late, corrected = (
        wrong_sign("order.customer.city", severity="warning"),
        FIRST[PATH].replace("net - net", "net + net"),
    )
    report = two_rounds(model, wrong_sign(severity="warning"), late, {PATH: corrected})
    assert (report.passed, [each.severity for each in report.findings]) == (True, ["info"])


@pytest.mark.parametrize(
    "first", [{}, {"category": "TypeSafety"}, {"evidence": f"for line in order.lines)\n{FAULT}"}], ids=str
)
def test_a_warning_that_was_not_corrected_stands_however_it_is_quoted_or_classed(model, first):
    report = two_rounds(model, wrong_sign(severity="warning", **first), wrong_sign(severity="warning"))
    assert (report.passed, {each.severity for each in report.findings}) == (False, {"warning"})
