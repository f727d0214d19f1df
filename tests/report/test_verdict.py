from pathlib import Path

import pytest

from gandalf import audit as engine
from gandalf.audit import audit
from gandalf.report.formats.summary import outcome
from tests.support.changes import dismissing, make_change, make_run, recorded, run_checks, stripe_key
from tests.support.shop import REVIEWS, SHOP, open_table, secured_table

OPEN, SECURED = {REVIEWS: open_table()}, {REVIEWS: secured_table()}


def at(severity, more=""):
    return run_checks(OPEN, SHOP, settings=f'{more}\nchecks.table_without_rls = "{severity}"')


def remembering(head, state):
    return audit(make_change(head, SHOP, checks_only=True), make_run(), state)


@pytest.mark.parametrize(
    ("severity", "verdict", "ids"),
    [
        ("critical", "BLOCKING", ["C-01"]),
        ("error", "NEEDS_FIX", ["E-01"]),
        ("warning", "NEEDS_FIX", ["W-01"]),
        ("info", "APPROVED", ["I-01"]),
        ("off", "APPROVED", []),
    ],
)
def test_the_worst_finding_gives_the_verdict(severity, verdict, ids):
    report = at(severity)
    assert (report.verdict, report.passed) == (verdict, verdict == "APPROVED")
    assert [finding.id for finding in report.findings] == ids


def test_the_thresholds_leave_the_verdict_alone():
    lenient, quiet = at("warning", 'fail_on = "error"'), at("warning", 'report_threshold = "error"')
    assert (lenient.verdict, lenient.passed) == ("NEEDS_FIX", True)
    assert (quiet.verdict, quiet.passed, quiet.findings) == ("NEEDS_FIX", False, [])


def test_with_no_model_the_best_result_is_incomplete():
    report = audit(make_change(SECURED, SHOP), make_run())
    assert (report.verdict, report.passed, report.files[0].review) == ("INCOMPLETE", False, "unreviewed")
    assert "--checks-only" in report.files[0].reason


def test_require_review_refuses_a_checks_only_pass():
    report = audit(make_change(SECURED, SHOP, checks_only=True, settings="require_review = true"), make_run())
    assert (report.verdict, report.passed) == ("INCOMPLETE", False)


def test_documents_and_a_switched_off_auditor_are_skipped():
    assert run_checks({"README.md": "New\n"}, SHOP).verdict == "SKIP"
    off = run_checks(OPEN, SHOP, settings="enabled = false")
    assert (off.verdict, outcome(off)) == ("SKIP", "The deploy may go ahead unaudited.")


def test_a_file_that_stalls_the_parser_is_named_and_never_passes(monkeypatch):
    monkeypatch.setattr("gandalf.code.parsing._SECONDS_PER_MEGABYTE", 0.2)
    report = audit(
        make_change({"jobs/a.py": "import a\n" + "<!--" * 10_000, "jobs/b.py": "b = 1\n"}, checks_only=True), make_run()
    )
    assert (report.verdict, report.passed) == ("INCOMPLETE", False)
    assert [file.path for file in report.files if file.review == "unreviewed"] == ["jobs/a.py"]


def test_only_a_complete_audit_is_reused_and_with_todays_dismissals():
    run, checked = make_run(), make_change(OPEN, SHOP, checks_only=True)
    assert [audit(make_change(OPEN, SHOP), run).reused for _ in range(2)] == [False, False]
    state = dismissing(audit(checked, run).findings[0], reason="Public data")
    again = audit(checked, make_run(store=run.store), state)
    assert (again.reused, again.verdict, again.dismissed[0].reason) == (True, "APPROVED", "Public data")


@pytest.mark.parametrize("cut", [slice(None), slice(3, 15)], ids=["whole", "as printed"])
def test_the_settings_dismiss_by_fingerprint(cut):
    mark = run_checks(OPEN, SHOP).findings[0].fingerprint[cut]
    settings = f'[[dismissed]]\nfingerprint = "{mark}"\nreason = "Public data"'
    assert run_checks({REVIEWS: "-- Reviews\n" + open_table()}, SHOP, settings=settings).verdict == "APPROVED"


def test_a_twin_of_a_dismissed_finding_counts():
    row = f'pay("{stripe_key()}");\n'
    state = dismissing(run_checks({"a.ts": row}).findings[0], reason="Revoked")
    assert [finding.line for finding in remembering({"a.ts": row * 2}, state).findings] == [2]


def test_a_chain_marks_what_is_new_remaining_and_fixed():
    head = {REVIEWS: open_table("a") + open_table("b")}
    first = run_checks(head, SHOP)
    state = recorded(first, make_change(head, SHOP))
    second = remembering({REVIEWS: secured_table("a") + open_table("b") + open_table("c")}, state)
    assert [finding.round for finding in second.findings] == ["remaining", "new"]
    assert [finding.fingerprint for finding in second.fixed] == [first.findings[0].fingerprint]


def test_a_changed_engine_audits_afresh(monkeypatch):
    run, change = make_run(), make_change(OPEN, SHOP, checks_only=True)
    assert [audit(change, run).reused for _ in range(2)] == [False, True]
    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"# new" * (path.name == "table_without_rls.py"))
    monkeypatch.setattr(engine, "_engine_digest", engine._engine_digest.__wrapped__)
    assert not audit(change, run).reused


def test_a_check_that_crashes_cannot_pass(monkeypatch):
    monkeypatch.setattr("gandalf.checks.rules.secrets.hardcoded_secret.find_leaks", lambda _file: 1 / 0)
    report = audit(make_change(SECURED, SHOP, checks_only=True), make_run())
    assert (report.verdict, report.passed) == ("INCOMPLETE", False)
    assert "hardcoded_secret" in report.files[0].reason
