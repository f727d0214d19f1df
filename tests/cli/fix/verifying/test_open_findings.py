import pytest

from tests.cli.fix.shop import COUPONS, SECURED, SHOP, proposes, script_agent
from tests.support.model import finding, findings, mends

QUERY = "return db.run('select * from orders where id = ' + key)"
ORDERS = f"def order(db, key):\n    db.open()\n    {QUERY}\n"
GUARD = "assert key.isdigit()"


@pytest.fixture(params=["standalone", "service"])
def env(request, model):
    if request.param == "standalone":
        return model.env
    stack = request.getfixturevalue("stack")
    stack.use_model(model)
    return model.env | stack.env


@pytest.fixture(params=["on record", "not on record"])
def fix(request, repo, gandalf, model, env):
    """The review raises the finding once, and is silent from then on."""
    repo.commit(SHOP)
    repo.commit({"orders.py": ORDERS})
    model.script(findings(finding("orders.py", QUERY, line=3)))
    if request.param == "on record":
        assert gandalf("audit", env=env).code == 1

    def run(line, *flags):
        script_agent(model, proposes(("orders.py", "    db.open()\n", f"{line}\n    db.open()\n")), proposes())
        model.second_pass = mends("orders.py", GUARD)
        return gandalf("fix", "--yes", "--format=json", *flags, env=env)

    return run


def test_a_guard_that_the_review_cites_is_green(fix):
    done = fix(f"    {GUARD}")
    assert (done.code, done.json["report"]["verdict"]) == (0, "APPROVED")
    assert [mend["evidence"] for mend in done.json["report"]["mends"]] == [GUARD]


def test_a_blank_line_is_not_green_although_the_review_is_silent(fix):
    done = fix("")
    assert (done.code, done.json["proposals"][0]["status"], done.json["report"]["verdict"]) == (1, "red", "BLOCKING")


@pytest.mark.parametrize("fix", ["on record"], indirect=True)
def test_a_loop_ends_on_the_guard(fix):
    assert fix(f"    {GUARD}", "--loop").json["outcome"] == "approved"


def test_a_finding_that_a_waiver_lets_through_is_still_fixed(shop, gandalf, env):
    report = gandalf("audit", "--checks-only", "--format=json", env=env).json
    assert gandalf("resolve", report["id"], "--reason", "Ship it today", env=env).code == 0
    assert gandalf("audit", "--checks-only", env=env).code == 0
    assert gandalf("fix", "--yes", "--checks-only", env=env).code == 0
    assert (shop.path / COUPONS).read_text() == SECURED
