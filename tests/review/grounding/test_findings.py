import pytest

from gandalf.audit import audit
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.settings import Settings
from tests.review.samples import BASE, BEFORE, FAULT, FAULT_LINE, HEAD, PATH, by_model, causes, wrong_sign
from tests.support.changes import make_run
from tests.support.model import error, findings


def grounded(model, proposal, head=HEAD, base=BASE, **options):
    """The model holds to its quote when it is asked again."""
    model.default = findings(proposal)
    return model.audit(head, base, **options)


@pytest.mark.parametrize("line", [FAULT_LINE - 2, FAULT_LINE + 2, 0, -4, 9000])
@pytest.mark.parametrize("bare", [False, True])
def test_a_wrong_line_is_moved_to_where_the_evidence_stands(model, line, bare):
    (found,) = grounded(model, wrong_sign(line=line), bare=bare).findings
    assert (found.line, found.end_line) == (FAULT_LINE, FAULT_LINE)


@pytest.mark.parametrize(
    "quote",
    [
        "net - net * RATE",
        "return net-net*RATE//100\r\n",
        f"10+     {FAULT}",
        f"+    {FAULT}",
        f"10: {FAULT}",
        f"`{FAULT}`",
        f"```python\n{FAULT}\n```",
    ],
)
def test_the_evidence_is_the_files_own_line_however_it_was_quoted(model, quote):
    (found,) = grounded(model, wrong_sign(quote)).findings
    assert (found.evidence, found.line) == (FAULT, FAULT_LINE)


def test_a_quote_of_both_sides_of_the_diff_has_the_fingerprint_of_the_new_side(model):
    both = grounded(model, wrong_sign(f"10-     return net + net * RATE // 100\n10+     {FAULT}")).findings
    assert [each.fingerprint for each in both] == [grounded(model, wrong_sign()).findings[0].fingerprint]


def test_a_quote_of_several_lines_gives_a_range(model):
    (found,) = grounded(model, wrong_sign(f"for line in order.lines)\n{FAULT}")).findings
    assert (found.line, found.end_line) == (FAULT_LINE - 1, FAULT_LINE)


@pytest.mark.parametrize("path", [f"b/{PATH}", f"./{PATH}", f"/{PATH}", "orders.py", "shop\\orders.py"])
def test_a_path_is_spelt_as_in_the_change(model, path):
    assert grounded(model, wrong_sign(file=path)).findings[0].file == PATH


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    "path", [f"src/{PATH}", f"/repo/{PATH}", f"{PATH}:10", PATH.upper(), "shop/orders.js", f"`{PATH}`", "shop/stock.py"]
)
def test_a_quote_of_changed_lines_is_placed_whatever_the_path(model, path, bare):
    (found,) = grounded(model, wrong_sign(file=path), bare=bare).stopping
    assert (found.file, found.line) == (PATH, FAULT_LINE)


def test_the_path_and_the_quote_may_both_slip(model):
    assert grounded(model, wrong_sign(FAULT.replace("RATE", "rate") + ";", "src/orders.js")).findings[0].file == PATH


def test_of_two_files_that_hold_the_quote_the_likelier_one_is_meant(model):
    head = {"cart.rb": "pay(order)\n", "refund.rb": "pay(order)\n"}
    assert grounded(model, wrong_sign("pay(order)", "src/Refund.rb"), head, {}).findings[0].file == "refund.rb"


def test_a_word_alone_moves_no_finding_to_another_file(model):
    assert grounded(model, wrong_sign("return", "invented.py")).verdict == "APPROVED"


@pytest.mark.parametrize(("code", "files"), [("system(params[:command_line])", ["new.rb"]), ("pay(order)", [])])
def test_old_code_counts_where_the_change_repeats_enough_of_it(model, code, files):
    report = grounded(model, wrong_sign(code, "old.rb"), {"new.rb": f"{code}\n"}, {"old.rb": f"{code}\n"})
    assert [each.file for each in report.findings] == files


def test_of_two_equal_lines_the_nearer_one_is_meant(model):
    head = {"a.rb": "pay(order)\n" + "rest\n" * 20 + "pay(order)\n"}
    assert grounded(model, wrong_sign("pay(order)", "a.rb", line=20), head, {}).findings[0].line == 22


def test_a_file_that_only_moves_can_hold_a_finding(model):
    diff = "diff --git a/middleware.ts b/old.ts\nsimilarity index 100%\nrename from middleware.ts\nrename to old.ts\n"
    model.script(findings(wrong_sign("renamed from middleware.ts", "middleware.ts")))
    report = audit(Change.read(Bundle(diff=diff), Settings()), make_run(provider=model.provider))
    assert "File: old.ts (renamed from middleware.ts, no line changed)" in model.requests[0].opening
    assert [(each.file, each.line) for each in by_model(report)] == [("old.ts", 1)]


def test_removed_code_is_placed_where_it_stood(model):
    head = {PATH: BEFORE.replace("    check_quantities(order)  # refuses a negative quantity\n", "")}
    (found,) = by_model(grounded(model, wrong_sign("check_quantities(order)"), head))
    assert found.line == 8


def test_a_deleted_file_can_hold_a_finding(model):
    report = grounded(
        model, wrong_sign("require_login", "guard.rb"), {"guard.rb": None}, {"guard.rb": "require_login\n"}
    )
    assert [(each.file, each.line) for each in by_model(report)] == [("guard.rb", 1)]


def test_an_unchanged_line_of_a_changed_function_is_affected(model):
    assert grounded(model, wrong_sign("def total(order):")).findings[0].line == 6


def test_a_line_that_uses_a_changed_constant_is_affected(model):
    report = grounded(model, wrong_sign("net + net * RATE"), {PATH: BEFORE.replace("RATE = 20", "RATE = 0.2")})
    assert report.findings[0].line == FAULT_LINE


def test_a_caller_outside_the_diff_is_affected(model):
    base = BASE | {
        "shop/cart.py": "from shop.orders import total\n" + "\n" * 9 + "def due(cart):\n    return total(cart)\n"
    }
    (found,) = grounded(model, wrong_sign("return total(cart)", "shop/cart.py"), HEAD, base).findings
    assert (found.file, found.line) == ("shop/cart.py", 12)


@pytest.mark.parametrize(
    ("proposal", "reason"),
    [
        (wrong_sign("os.system(order.name)", "shop/stock.py"), "does not stand in the file"),
        (wrong_sign("return [name, street, twon];"), "neither touches nor affects"),
        (wrong_sign("return [name, street, town]"), "neither touches nor affects"),
        (wrong_sign("return item.hold()", "shop/stock.py"), "neither touches nor affects"),
        (wrong_sign("os.system(order.name)", "shop/invented.py"), "not part of the change"),
    ],
)
def test_what_does_not_hold_after_one_more_chance_is_dropped_with_its_reason(model, proposal, reason):
    report = grounded(model, proposal)
    assert (report.verdict, len(model.requests)) == ("APPROVED", 2)
    assert reason in model.requests[1].last
    (dropped,) = report.dropped
    assert reason in dropped.reason


def test_a_finding_that_quotes_better_the_second_time_counts(model):
    other = wrong_sign("def total(order):", title="Another", severity="info")
    model.script(findings(wrong_sign("return net minus tax"), other), findings(wrong_sign()))
    report = model.audit(HEAD, BASE)
    assert ([each.id for each in report.findings], report.dropped) == (["C-01", "I-01"], [])


def test_quoting_again_cannot_withdraw_a_finding_that_held(model):
    model.script(
        findings(wrong_sign(), wrong_sign("os.system(order.name)", "invented.py", title="Invented")), findings()
    )
    report = model.audit(HEAD, BASE)
    assert (report.verdict, [each.finding.title for each in report.dropped]) == ("BLOCKING", ["Invented"])


def test_an_outage_while_quoting_again_does_not_turn_into_a_pass(model):
    model.script(findings(wrong_sign("return net minus tax")))
    model.default = error(529)
    report = model.audit(HEAD, BASE)
    assert report.verdict == "INCOMPLETE"
    assert "overloaded" in causes(report)


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({"severity": "info"}, ""),
        ({"severity": "warning"}, 'fail_on = "error"'),
        ({"scope": "db", "severity": "error"}, "scopes = []"),
    ],
)
def test_what_would_not_stop_the_deploy_gets_no_second_chance(model, fields, settings):
    report = grounded(model, wrong_sign("invented()", **fields), settings=settings)
    assert (len(report.dropped), len(model.requests)) == (1, 1)


def test_a_finding_in_a_scope_that_is_off_is_dropped(model):
    report = grounded(model, wrong_sign(scope="stripe", severity="error"), settings='scopes = ["rls"]')
    assert (report.verdict, report.dropped[0].reason) == ("APPROVED", "the scope stripe is switched off")


@pytest.mark.parametrize(
    ("severity", "category", "stands"),
    [
        ("critical", "Quality", True),
        ("error", "Injection", True),
        ("warning", "RLS", True),
        ("error", "Auth", False),
    ],
)
def test_a_label_alone_drops_no_critical_and_no_security_finding(model, severity, category, stands):
    proposal = wrong_sign(scope="stripe", severity=severity, category=category)
    assert grounded(model, proposal, settings='scopes = ["rls"]').passed is not stands


@pytest.mark.parametrize(("search", "kept"), [("net - net", True), ("net", False), ("absent", False), ("", False)])
def test_a_correction_is_kept_only_if_it_applies_in_one_place(model, search, kept):
    (found,) = grounded(model, wrong_sign(edits=[{"path": PATH, "search": search, "replace": "net + net"}])).findings
    assert bool(found.edits) is kept


def test_only_files_that_exist_are_named_as_impacted_or_as_tests(model):
    named = ["shop/stock.py", "shop/invented.py", "../outside"]
    model.script(findings(wrong_sign(impacted=named), tests=named))
    report = model.audit(HEAD, BASE)
    assert report.findings[0].impacted == report.tests == ["shop/stock.py"]
