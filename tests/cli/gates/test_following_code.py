"""A finding follows its own code, and not a copy of it, through what formatters and people do to a file."""

import pytest

from tests.cli.gates.team import FLAW, GUARD, SEARCH, flaw, search, shipped
from tests.support.model import mends
from tests.support.shop import REVIEWS, open_table

# The same rules follow it in every store. This is the hardest, since it has only digests of the code.
pytestmark = pytest.mark.parametrize("team", ["shared"], indirect=True)


def function(name, *rows):
    return search(*rows)[SEARCH].replace("search(", f"{name}(")


def go_live(team, files):
    team.repo.commit(files)
    team.gandalf("deployed")


def test_a_formatter_that_wraps_the_line_fixes_nothing(team):
    team.block(files=search("await send(folder + name, headers);"), evidence="await send(folder + name, headers);")
    team.repo.commit(search("await send(", "  folder + name,", "  headers,", ");"))
    assert [(each["line"], each["end_line"]) for each in team.audit("--checks-only")["findings"]] == [(3, 5)]


def test_a_removed_guard_is_not_put_back_by_another_functions(team):
    go_live(team, search(GUARD, FLAW))
    team.block(files=search(FLAW), evidence=GUARD)
    team.repo.commit({SEARCH: function("search", FLAW) + function("count", GUARD)})
    assert not team.audit()["passed"]
    team.repo.commit({SEARCH: function("search", "try {", f"  {GUARD}", "} finally {}", FLAW)})
    assert team.audit("--checks-only")["passed"]


def test_deleting_its_guarded_twin_fixes_nothing(team):
    go_live(team, search(GUARD, FLAW))
    team.block(files={SEARCH: function("search", GUARD, FLAW) + function("browse", FLAW)}, line=9)
    team.repo.commit({SEARCH: function("browse", FLAW)})
    assert not team.audit()["passed"]


def test_it_is_followed_into_a_squash_that_renames_its_file(team):
    team.block(files={"lib/old.ts": function("browse", FLAW)}, file="lib/old.ts")
    team.repo.git("reset", "--quiet", "--hard", "HEAD~1")
    team.repo.commit({"lib/guarded.ts": function("count", GUARD, FLAW)}, "Someone else's work")
    assert team.audit()["passed"]
    team.repo.commit({"lib/new.ts": function("browse", FLAW)}, "Browse (#9)")
    assert [each["file"] for each in team.audit()["findings"]] == ["lib/new.ts"]


def test_moving_the_file_that_breaks_a_caller_fixes_nothing(team):
    price = "export function price(order) {{\n  const cents = total(order.items);\n  return {};\n}}\n".format
    caller, call = 'import {{ price }} from "./{}";\nexport function pay(order) {{\n  {}\n}}\n', "charge(price(order));"
    go_live(team, {"lib/price.ts": price("cents / 100"), "lib/pay.ts": caller.format("price", call)})
    team.block(files={"lib/price.ts": price("cents")}, file="lib/pay.ts", evidence=call)
    moved = {"lib/money/price.ts": price("cents"), "lib/pay.ts": caller.format("money/price", call)}
    team.repo.commit(moved | {"lib/price.ts": None})
    assert not team.audit()["passed"]


@pytest.mark.parametrize(
    ("before", "after", "cited"),
    [
        ([FLAW, GUARD], [GUARD, FLAW], GUARD),
        (["for (const item of items) {", f"  {FLAW}", "}"], ["for (const item of items) {", "}", FLAW], FLAW),
        ([FLAW, "count(rows);"], [FLAW.replace('"', "'"), "count(rows);"], FLAW.replace('"', "'")),
    ],
    ids=["order", "depth", "quotes"],
)
def test_a_correction_that_only_rearranges_can_be_cited_and_undone(team, before, after, cited):
    team.block(files=search(*before))
    team.model.second_pass = mends(SEARCH, cited)
    team.repo.commit({"lib/more.ts": "export const more = 1;\n"})
    assert not team.audit()["passed"]
    team.repo.commit(search(*after))
    assert shipped(team.deploy())
    team.repo.commit(search(*before))
    assert not shipped(team.deploy("--checks-only"))


@pytest.mark.parametrize("decision", ["resolve", "dismiss", "advisory"])
def test_a_new_copy_above_one_that_was_let_through_is_a_new_finding(team, decision):
    blocked = team.block()
    (first,) = blocked["findings"]
    if decision != "advisory":
        team.do(
            *{"resolve": ["resolve", blocked["id"]], "dismiss": ["findings", "dismiss", first["fingerprint"]]}[decision]
        )
    assert shipped(team.deploy("--advisory"))
    team.repo.commit({SEARCH: function("browse", FLAW) + function("search", FLAW)})
    reports = [team.audit(finds=[flaw()]), team.audit(finds=[flaw()]), team.audit("--checks-only")]
    ((passed, line, mark),) = {(r["passed"], f["line"], f["fingerprint"]) for r in reports for f in r["findings"]}
    assert (passed, line, mark == first["fingerprint"]) == (False, 3, False)


def test_a_waived_check_finding_stays_waived_when_its_migration_is_renumbered(team):
    team.repo.commit({REVIEWS: open_table()})
    team.do("resolve", team.audit("--checks-only")["id"])
    team.repo.commit({REVIEWS: None, "supabase/migrations/0009_reviews.sql": open_table()})
    report = team.audit("--checks-only")
    assert (report["passed"], len(report["waived"]), report["fixed"]) == (True, 1, [])


def test_moving_it_to_another_file_and_wrapping_it_at_once_fixes_nothing(team):
    call, wrapped = "await send(folder + name, headers);", ("await send(", "  folder + name,", "  headers,", ");")
    go_live(team, {"lib/more.ts": function("count")})
    team.block(files=search(call), evidence=call)
    team.repo.commit(search() | {"lib/more.ts": function("count") + function("browse", *wrapped)})
    assert [each["file"] for each in team.audit()["findings"]] == ["lib/more.ts"]
