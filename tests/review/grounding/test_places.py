"""The model's finding with several places: each is grounded, judged and followed by itself."""

import pytest

from gandalf.report.finding import Finding
from gandalf.review.passes.duplicates import share_causes
from gandalf.review.run import RaisedIn
from tests.review.samples import BASE, FAULT, HEAD, PATH, wrong_sign
from tests.support.changes import make_change, recorded
from tests.support.model import finding, findings, refutes

TOWN, STREET = "town = order.customer.city", "street = order.customer.road"
THREE = {PATH: HEAD[PATH].replace("customer.town", "customer.city").replace("customer.street", "customer.road")}


def at(*quotes):
    return wrong_sign(quotes[0], other_places=[{"file": PATH, "line": 1, "evidence": each} for each in quotes[1:]])


def quoted(report):
    return [[place.evidence.strip() for place in each.places] for each in report.findings]


def test_each_place_is_put_on_its_own_line(model):
    model.script(findings(at(FAULT, TOWN, STREET)))
    report = model.audit(THREE, BASE)
    assert ([each.line for each in report.findings[0].places], report.counts.critical) == ([10, 15, 16], 1)


def test_a_place_whose_quote_fails_is_asked_for_again(model):
    model.script(findings(at(FAULT, "nothing like this stands there")), findings(at(FAULT, TOWN)))
    assert quoted(model.audit(THREE, BASE)) == [[FAULT, TOWN]]


def test_a_place_in_no_file_is_dropped_and_the_others_stay(model):
    answer = findings(wrong_sign(other_places=[{"file": "shop/none.py", "line": 1, "evidence": "invented(code)"}]))
    model.script(answer, answer)
    report = model.audit(THREE, BASE)
    assert (quoted(report), [each.finding.file for each in report.dropped]) == ([[FAULT]], ["shop/none.py"])


def test_a_place_that_no_import_ties_to_the_change_is_an_impacted_file(model):
    call = 'show(fetch("/total"))'
    model.script(findings(wrong_sign(other_places=[{"file": "web/cart.js", "line": 1, "evidence": call}])))
    report = model.audit(THREE, BASE | {"web/cart.js": call})
    assert (quoted(report), report.findings[0].impacted, report.dropped) == ([[FAULT]], ["web/cart.js"], [])
    assert sum(not each.is_second_pass for each in model.requests) == 1


def test_refuting_the_first_place_leaves_the_others(model):
    model.script(findings(at(FAULT, TOWN, STREET)))
    model.second_pass = refutes(PATH, "check_quantities(order)", number=1)
    assert quoted(model.audit(THREE, BASE)) == [[STREET, TOWN]]


@pytest.mark.parametrize("again", [[], [TOWN], [TOWN, STREET]])
def test_the_rest_stay_one_old_finding_whatever_the_next_review_says(model, again):
    model.script(findings(at(FAULT, TOWN, STREET)))
    state = recorded(model.audit(THREE, BASE), make_change(THREE, BASE))
    model.script(findings(*([at(*again) | {"title": "In other words"}] if again else [])))
    report = model.audit({PATH: THREE[PATH].replace("net - net", "net + net")}, BASE, state=state)
    assert ([sorted(each) for each in quoted(report)], report.first_raised) == ([[STREET, TOWN]], [])


def raised(file, title, impacted="", category="Injection"):
    fields = finding(file, "code", title=title, impacted=impacted.split(), category=category)
    return Finding(**fields, end_line=1, source="model")


STORED, SHOWN = raised("api", "HTML is stored as it comes", "page"), raised("page", "Raw markup is rendered", "api")


@pytest.mark.parametrize(
    ("found", "joined"),
    [
        ([STORED, SHOWN], 2),
        ([STORED, raised("page", STORED.title)], 2),
        ([STORED.copy_with(impacted=["page", "admin"]), SHOWN, raised("admin", "Scripts run for admins", "api")], 3),
        ([STORED, raised("page", SHOWN.title)], 0),
        ([STORED, raised("page", SHOWN.title, "api", category="Auth")], 0),
        ([raised("api", "A call is not awaited"), raised("page", "A call is not awaited")], 0),
        ([STORED, SHOWN, raised("page", "A link is not checked", "api")], 0),
    ],
)
def test_two_batches_report_one_cause_only_where_each_points_to_the_other(found, joined):
    origins = {(each.file, each.title): RaisedIn((each.file,), frozenset()) for each in found}
    causes = [each.cause for each in share_causes(found, origins) if each.cause]
    assert (len(causes), len(set(causes))) == (joined, min(joined, 1))


def test_two_findings_of_one_conversation_stay_two():
    origins = {(each.file, each.title): RaisedIn(("api", "page"), frozenset()) for each in (STORED, SHOWN)}
    assert share_causes([STORED, SHOWN], origins) == [STORED, SHOWN]
