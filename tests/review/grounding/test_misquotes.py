import pytest

from gandalf.code.project import Project
from gandalf.review.grounding.findings import ground
from gandalf.review.requests.answers import ProposedFinding
from tests.review.samples import BASE, FAULT, FAULT_LINE, HEAD, PATH, wrong_sign
from tests.support.changes import make_change
from tests.support.model import finding, findings, refutes

QUERY = """const rows = await db.query("select * from users where name = '" + req.query.name + "'");"""
CALL = "await audit.record({\n    user: req.user.id,\n    action: 'search',\n    rows,\n  });"
CODE = f"export async function search(req, res) {{\n  {QUERY}\n  {CALL}\n  res.json(rows);\n}}\n"


def placed(quote, head=CODE, base=None, line=1):
    change = make_change({"search.js": head}, base and {"search.js": base})
    return ground(ProposedFinding(**finding("search.js", quote, line=line)), Project(change))


@pytest.mark.parametrize(
    "quote",
    [
        QUERY.replace('"', "'"),
        QUERY.replace('"', "`"),
        QUERY.replace('"', "”").replace("'", "’"),
        QUERY.replace('"', '\\"'),
        QUERY.replace('"', "&quot;"),
        QUERY.replace("'", "\\u0027"),
        QUERY.replace(";", "."),
        QUERY + "\\n",
        QUERY + " // injectable",
        'db.query("select ... " + req.query.name + "\'")',
        "const rows = await db.query(…)",
        QUERY.replace("const", "let"),
        QUERY.replace("await ", ""),
        QUERY.replace("req.query", "request.query"),
        QUERY.replace("select * from", "SELECT * FROM"),
        "2+   " + QUERY.replace('"', "'"),
    ],
)
def test_a_misquote_is_placed_on_the_files_own_line(quote):
    found = placed(quote)
    assert (found.line, found.end_line, found.evidence) == (2, 2, QUERY)


@pytest.mark.parametrize(
    "quote",
    [
        "await audit.record({\n  // ... the other fields\n  rows,\n});",
        "await audit.record({\n  user: req.user.id,\n  rows,\n});",
        'await audit.record({ user: req.user.id, action: "search", rows })',
    ],
)
def test_a_quote_that_leaves_lines_out_has_the_evidence_of_the_whole_one(quote):
    assert placed(quote).evidence == placed(CALL).evidence


def test_a_misquote_of_a_new_line_is_not_taken_for_its_old_twin():
    old = "function a() {\n  run('rm ' + name);\n}\n" + "\n" * 20
    assert placed("run('rm ' + name);", old + 'function b() {\n  run("rm " + name);\n}\n', old, line=25).line == 25


def test_in_a_very_long_line_the_evidence_is_the_files_own_too():
    head = "a();" * 200 + 'run("rm "+name);' + "b();" * 200
    assert placed("run('rm '+name);", head).evidence == placed('run("rm "+name);', head).evidence


@pytest.mark.parametrize("quote", ["return net minus the tax", "", ")"])
@pytest.mark.parametrize("again", ["the same", "left out", "in another file"])
def test_a_stopping_finding_that_no_quote_places_stands_on_a_changed_line(model, quote, again):
    answers = {"the same": [wrong_sign(quote)], "left out": [], "in another file": [wrong_sign("a()", "b.py")]}
    model.script(findings(wrong_sign(quote)), findings(*answers[again]))
    report = model.audit(HEAD, BASE)
    assert [(each.line, each.evidence) for each in report.stopping] == [(FAULT_LINE, FAULT)]
    assert "does not stand in" in report.notes[-1]
    assert model.requests[-1].is_second_pass


def test_the_second_pass_can_refute_it(model):
    model.default, model.second_pass = findings(wrong_sign("invented()")), refutes(PATH, "check_quantities(order)")
    assert model.audit(HEAD, BASE).verdict == "APPROVED"


def test_the_model_can_withdraw_it_by_saying_so(model):
    withdrawal = wrong_sign("", severity="info", explanation="I misread the sign.", scenario="")
    model.script(findings(wrong_sign("invented()")), findings(withdrawal))
    report = model.audit(HEAD, BASE)
    assert (report.verdict, report.findings) == ("APPROVED", [])
    assert [each.reason.partition(": ")[2] for each in report.dropped] == ["I misread the sign."]


def test_a_better_quote_under_another_title_is_the_same_finding(model):
    model.script(findings(wrong_sign("invented()")), findings(wrong_sign(title="Wrong sign")))
    report = model.audit(HEAD, BASE)
    assert ([each.title for each in report.findings], report.dropped, report.notes) == (["Wrong sign"], [], [])


def test_a_better_quote_can_show_that_the_problem_is_an_old_one(model):
    model.script(findings(wrong_sign("invented()")), findings(wrong_sign("return [name, street, town]", line=17)))
    assert model.audit(HEAD, BASE).verdict == "APPROVED"
