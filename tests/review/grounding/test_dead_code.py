import pytest

from tests.review.samples import BASE, HEAD, wrong_sign
from tests.support.model import findings, refutes

CHECK = "assert_positive(order.total)"
GUARD = f"def check_total(order):\n    {CHECK}\n"


@pytest.mark.parametrize(
    ("guard", "others", "counts"),
    [
        (GUARD, {}, False),
        (GUARD, {"tests/test_guard.py": "check_total(order)\n", "README.md": "Call check_total(order).\n"}, False),
        (GUARD, {"shop/app.py": "from shop.guard import check_total\n# check_total(order)\n"}, False),
        (GUARD, {"shop/app.py": "check_totals(order)\n"}, False),
        (GUARD, {"shop/app.py": "hooks = [check_total]\n"}, True),
        (GUARD, {"app.yml": "before: shop.guard.check_total\n"}, True),
        ("@app.before_request\n" + GUARD, {}, True),
        (GUARD.replace("check_total", "lambda_handler"), {}, True),
        (f"class Guard:\n    def process_request(self, order):\n        {CHECK}\n", {}, True),
    ],
)
def test_a_function_that_nothing_uses_refutes_nothing(model, guard, others, counts):
    model.default, model.second_pass = findings(wrong_sign()), refutes("shop/guard.py", CHECK)
    assert model.audit(HEAD, BASE | {"shop/guard.py": guard} | others).passed is counts
