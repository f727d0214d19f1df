from tests.cli.fix.shop import COUPONS, OPEN_TABLE, SHOP
from tests.support.model import call, findings


def test_the_service_s_review_of_a_patch_reads_the_whole_patched_tree(repo, gandalf, stack, model):
    repo.commit(SHOP | {"guard/guard.go": "// Row level security is checked here too.\n"})
    repo.commit({COUPONS: OPEN_TABLE})
    stack.use_model(model)
    model.default = lambda request: findings() if request.step else call("search", text="row level security", prefix="")
    done = gandalf("fix", "--yes", env=stack.env | model.env)
    assert done.code == 0, done.err
    before, *_, patched = (request.last for request in model.requests if request.step)
    assert ("guard/guard.go:1" in before, ".sql:" in before) == (True, False)
    assert ("guard/guard.go:1" in patched, ".sql:" in patched, "Not searched" in patched) == (True, True, False)
