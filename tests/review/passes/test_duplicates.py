import pytest

from tests.review.samples import BASE, HEAD, PATH, wrong_sign
from tests.support.changes import dismissing, stripe_key
from tests.support.model import finding, findings, refutes

LEAK = {"pay.rb": f'charge("{stripe_key()}")\n'}


def test_the_same_lines_and_explanation_are_one_defect_whatever_the_title(model):
    milder = wrong_sign(title="Customers pay too little", severity="warning", impacted=["shop/stock.py"])
    model.script(findings(milder, wrong_sign("net - net")))
    report = model.audit(HEAD, BASE)
    assert [(each.severity, each.impacted) for each in report.findings] == [("critical", ["shop/stock.py"])]
    assert "a duplicate of “The tax is subtracted”" in report.dropped[0].reason


def test_two_kinds_of_defect_on_one_line_stay_two(model):
    model.script(findings(wrong_sign(), wrong_sign(title="The rate is read twice", category="RaceCondition")))
    assert len(model.audit(HEAD, BASE).findings) == 2


def test_one_kind_of_defect_in_two_places_stays_two(model):
    model.script(findings(wrong_sign(), wrong_sign("def total(order):")))
    assert len(model.audit(HEAD, BASE).findings) == 2


def test_a_checks_finding_replaces_the_models_and_never_meets_the_second_pass(model):
    model.script(findings(finding("pay.rb", "charge(", category="Secrets", scope="env")))
    report = model.audit(LEAK)
    assert [each.source.partition(":")[0] for each in report.findings] == ["check"]
    assert len(model.requests) == 1


def test_a_checks_suspicion_does_not_swallow_the_models_certainty(model):
    model.script(findings(finding("pay.rb", "charge(", category="Secrets", scope="env")))
    name = model.audit(LEAK, checks_only=True).findings[0].source.removeprefix("check:")
    report = model.audit(LEAK, settings=f'checks."{name}" = "info"')
    assert [each.severity for each in report.findings] == ["critical", "info"]
    assert "The checks' suspicions" in model.requests[0].opening


ROUNDING = {"title": "Cents are rounded down", "explanation": "`//` floors.", "scenario": "An order loses a cent."}


@pytest.mark.parametrize(
    "other", [ROUNDING, {"title": "Cents are rounded down"}, ROUNDING | {"title": "The tax is subtracted"}]
)
@pytest.mark.parametrize("number", [1, 2])
def test_refuting_one_defect_leaves_the_other_on_its_line(model, other, number):
    model.script(findings(wrong_sign(), wrong_sign(**other)))
    model.second_pass = refutes(PATH, "check_quantities(order)", number)
    report = model.audit(HEAD, BASE)
    assert (report.verdict, len(report.findings), len(report.dropped)) == ("BLOCKING", 1, 1)


def test_two_defects_of_one_category_on_one_line_can_be_dismissed_apart(model):
    model.script(findings(wrong_sign(), wrong_sign(**ROUNDING)))
    assert len({each.fingerprint for each in model.audit(HEAD, BASE).findings}) == 2


def test_a_finding_that_is_given_twice_is_judged_once(model):
    model.script(findings(wrong_sign(), wrong_sign("net - net")))
    model.second_pass = refutes(PATH, "check_quantities(order)")
    assert model.audit(HEAD, BASE).verdict == "APPROVED"


def test_a_longer_title_for_the_same_defect_is_one_finding(model):
    model.script(findings(wrong_sign(), wrong_sign(**ROUNDING | {"title": "total() subtracts the tax"})))
    assert len(model.audit(HEAD, BASE).findings) == 1


def test_dismissing_a_checks_finding_leaves_the_models_other_defect_on_that_line(model):
    state = dismissing(model.audit(LEAK, checks_only=True).findings[0], reason="Revoked")
    model.script(findings(finding("pay.rb", "charge(", category="Secrets", title="The key is written to the log")))
    report = model.audit(LEAK, state=state)
    assert (report.verdict, [each.source for each in report.findings]) == ("BLOCKING", ["model"])


@pytest.mark.parametrize(("title", "count"), [("Row level security is not enabled", 1), ("Anon may truncate it", 2)])
def test_a_check_replaces_only_the_defect_that_it_names(model, title, count):
    path, sql = (
        "supabase/migrations/1_notes.sql",
        "create table notes (id int primary key); grant all on notes to anon;",
    )
    model.script(findings(finding(path, sql, category="RLS", scope="rls", title=title, severity="warning")))
    assert sum(each.category == "RLS" for each in model.audit({path: sql + "\n"}).findings) == count
