from dataclasses import replace

import pytest

from tests.cli.fix.shop import CART, SHOP, proposes
from tests.support.model import finding, findings

FLAGS = [f"FLAG_{number} = True\n" for number in range(3)]
# About $0.16 with the default model, and $0.80 with one that has no price.
DEAR = 16_000


@pytest.fixture
def dear(repo, model):
    """Every request costs nearly the most that it can, and each patch mends one of three findings."""

    def answer(request):
        left = [flag for flag in FLAGS if flag.strip() in request.opening]
        if "propose_edits" in request.tools:
            reply = proposes() if request.step else proposes(("cart.py", left[0], ""))
        else:
            reply = findings(*(finding("cart.py", flag.strip()) for flag in left))
        return replace(reply, output_tokens=DEAR)

    def commit(settings=""):
        repo.commit(SHOP | {".gandalf.toml": settings + SHOP[".gandalf.toml"]})
        repo.commit({"cart.py": CART + "".join(FLAGS)})

    model.default, model.second_pass = answer, replace(model.second_pass, output_tokens=DEAR)
    return commit


@pytest.mark.parametrize(("limit", "requests"), [(0.05, 0), (0.6, 3), (0.9, 5)])
def test_the_limit_holds_for_the_audits_and_the_agent_together(dear, gandalf, model, limit, requests):
    dear()
    done = gandalf("fix", "--loop", "--yes", f"--max-cost={limit}", "--format=json", env=model.env)
    assert (done.code, len(model.requests)) == (1, requests)
    assert done.json["cost_usd"] <= limit
    assert "raise --max-cost" in done.out + done.err


def test_the_service_keeps_to_it(dear, gandalf, model, stack):
    stack.use_model(model)
    dear()
    done = gandalf("fix", "--yes", "--max-cost=0.05", env=stack.env | model.env)
    assert (done.code, model.requests) == (1, [])
    assert "raise --max-cost" in done.out


def test_a_model_with_no_price_counts_too(dear, gandalf, model):
    dear("model = 'claude-unlisted'\n")
    gandalf("fix", "--yes", "--max-cost=2", env=model.env)
    assert len(model.requests) == 2
