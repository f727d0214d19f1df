import pytest

from tests.review.samples import BASE, HEAD, PATH, wrong_sign
from tests.support.changes import make_change, recorded
from tests.support.model import findings, mends

GUARD = "refuse_small_totals(order)"


def corrected(model, path, hidden="nothing"):
    """The audit after a guard was added in another file, where the model cites that guard."""
    model.script(findings(wrong_sign()))
    state = recorded(model.audit(HEAD, BASE), make_change(HEAD, BASE))
    model.requests.clear()
    model.second_pass = mends(path, GUARD)
    head = HEAD | {path: f"{GUARD}\n", "shop/more.py": "count()\n"}
    return model.audit(head, BASE, state=state, settings=f'hide_from_model = ["{hidden}"]')


@pytest.mark.parametrize(("path", "is_mended"), [("shop/checkout.py", True), ("tests/test_checkout.py", False)])
def test_new_code_mends_a_finding_and_a_new_test_does_not(model, path, is_mended):
    assert corrected(model, path).passed is is_mended


def test_a_hidden_file_is_not_shown_and_mends_nothing(model):
    report = corrected(model, "shop/checkout.py", hidden="shop/checkout.py")
    assert (report.passed, model.requests[-1].is_second_pass) == (False, True)
    assert not any(GUARD.encode() in request.raw for request in model.requests)


def test_a_finding_in_a_hidden_file_is_not_asked_about(model):
    assert not corrected(model, "shop/checkout.py", hidden=PATH).passed
    assert not any(request.is_second_pass or b"net - net" in request.raw for request in model.requests)
