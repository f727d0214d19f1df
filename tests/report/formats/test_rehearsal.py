import json
import re

import pytest

from gandalf.records.sharing import Description, describe_report, strip_report, strip_state, strip_tracked
from gandalf.records.views.findings import list_tracked
from gandalf.report.finding import Proof
from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.checklist import list_tasks
from gandalf.report.report import Report
from tests.support.changes import make_change, recorded
from tests.support.markdown import HOSTILE, effects
from tests.support.rehearsals import (
    IN_FRENCH,
    KNOWN_SENTENCE,
    MIGRATION,
    POLICY,
    PROOF,
    UNKNOWN,
    full_rehearsal,
    hostile_rehearsals,
    locked,
    make_rehearsal,
    not_rehearsed,
    opened,
    proved_finding,
)
from tests.support.reports import make_report

TEXT, MARKDOWN = READABLE = [ReportFormat.TEXT, ReportFormat.MARKDOWN]
NOTHING_OPEN = "Nothing was found newly open"


def show(format, *rehearsals, findings=(), **fields):
    return render(make_report(*findings, rehearsals=list(rehearsals), **fields), format)


def test_a_terminal_shows_what_was_run_opened_locked_and_left_unknown():
    assert show(TEXT, full_rehearsal()).split("\n\n")[1].splitlines() == [
        "Rehearsal  supabase/migrations",
        "  Supabase · PostgreSQL 19.0 · 12 shipped migrations · 1 new one ran in full",
        "  Who can newly do what",
        "    Object          anon     Signed-in stranger",
        "    public.notes    insert   read, update",
        "    public.wipe()   call     –",
        "    “insert” means in another user's name, or into a table with no owner.",
        "  Locks on shipped tables",
        "    002_share.sql",
        "      public.orders   ACCESS EXCLUSIVE, rewrite, full scan, no lock_timeout",
        "      public.users    SHARE",
        "  What stayed unknown",
        f"    • {UNKNOWN}",
    ]


def test_markdown_has_the_same_and_a_column_for_the_owner_only_if_one_gains_something():
    shown = show(MARKDOWN, full_rehearsal())
    assert "| Object | anon | Signed-in stranger |\n| --- | --- | --- |\n| `public.notes` | insert | read, up" in shown
    assert "- `002_share.sql` · `public.orders` · ACCESS EXCLUSIVE, rewrite, full scan, no lock_timeout" in shown
    assert f"- {UNKNOWN}" in shown
    owned = show(MARKDOWN, make_rehearsal(access=[opened("t", "owner", "delete"), opened("t", "owner", "read")]))
    assert "| Owner |" in owned
    assert "| `t` | – | – | read, delete |" in owned


@pytest.mark.parametrize("format", READABLE)
def test_nothing_is_called_closed_unless_it_was_tried(format):
    assert NOTHING_OPEN in show(format, make_rehearsal())
    assert NOTHING_OPEN not in show(format, make_rehearsal(), findings=[proved_finding(source="check:migration_fails")])
    for rehearsal in (full_rehearsal(), make_rehearsal(tool="Prisma"), not_rehearsed()):
        assert NOTHING_OPEN not in show(format, rehearsal)
    assert "ehears" not in show(format)


@pytest.mark.parametrize("format", READABLE)
def test_a_folder_that_was_not_rehearsed_is_named_beside_the_verdict_with_its_reason(format):
    shown = show(format, not_rehearsed(unknown=[UNKNOWN]))
    for expected in ("APPROVED, not rehearsed", "Not rehearsed: 001_init.sql needs postgis", UNKNOWN):
        assert expected in shown
    shown = show(format, make_rehearsal(), not_rehearsed("it ran out of time", folder="db", outcome="failed"))
    assert "APPROVED, 1 folder not rehearsed" in shown
    assert "The rehearsal failed: it ran out of time" in shown


@pytest.mark.parametrize("format", READABLE)
def test_the_records_sentences_are_retold_in_french(format):
    rehearsals = full_rehearsal(unknown=[KNOWN_SENTENCE]), not_rehearsed(KNOWN_SENTENCE, folder="db")
    shown = show(format, *rehearsals, settings='language = "fr"')
    assert IN_FRENCH in shown
    assert "lire, modifier" in shown
    assert KNOWN_SENTENCE not in shown


@pytest.mark.parametrize(("format", "more"), [(TEXT, 285), (MARKDOWN, 200)])
def test_long_lists_are_cut_and_counted(format, more):
    names = [f"t{n}" for n in range(300)]
    access = [opened(each, "anon", "read") for each in names]
    long = make_rehearsal(access=access, locks=list(map(locked, names)), unknown=["?" * 9000, *names[1:]])
    shown = show(format, long, *[make_rehearsal(folder=each) for each in names[:20]], not_rehearsed(folder="last"))
    assert shown.count(f"and {more} more") == 3
    assert "12 more folders" in shown
    assert "needs postgis" in shown
    assert max(map(len, shown.splitlines())) < 700


@pytest.mark.parametrize("format", READABLE)
def test_a_finding_shows_the_proof_of_each_of_its_places(format):
    other = proved_finding(cause="notes", line=2, evidence="x", proof=Proof(answer="DELETE 1", sql="delete from t;"))
    shown = show(format, findings=[proved_finding(cause="notes"), other])
    for expected in ("UPDATE 1", *PROOF.sql.split("\n"), "DELETE 1", "delete from t;"):
        assert expected in shown


def test_the_checklist_quotes_the_proof_as_data():
    tasks = list_tasks(make_report(proved_finding()))
    assert "PostgreSQL answered:\n      > UPDATE 1\n      To reproduce it:\n      > set role" in tasks


def hostile_report(text):
    finding = proved_finding(proof=Proof(answer=text, sql=text))
    return make_report(finding, rehearsals=hostile_rehearsals(text))


@pytest.mark.parametrize("format", ReportFormat)
def test_no_control_character_of_a_rehearsal_reaches_the_output(format):
    assert not re.search("[\x1b\x07\r\x9b\u202e]", render(hostile_report("a\x1b[2J\x07\rb\x9b\u202ec"), format))


@pytest.mark.parametrize("text", [*HOSTILE, "a | b\n# c", "- x"])
def test_a_name_or_an_answer_stays_text_in_markdown(text):
    assert effects(render(hostile_report(text), MARKDOWN)) == effects(render(hostile_report("name"), MARKDOWN))


def test_json_reads_back_with_its_rehearsals_and_proofs():
    report = make_report(proved_finding(), rehearsals=[full_rehearsal()])
    assert Report.model_validate_json(render(report, ReportFormat.JSON)) == report


@pytest.mark.parametrize("format", [ReportFormat.SARIF, ReportFormat.RDJSON, ReportFormat.GITLAB])
def test_an_annotation_has_the_answer_and_where_lines_are_kept_the_sql(format):
    shown = show(format, not_rehearsed(), findings=[proved_finding()])
    assert "PostgreSQL answered: UPDATE 1" in shown
    assert (json.dumps(PROOF.sql)[1:-1] in shown) is (format is not ReportFormat.GITLAB)
    assert "supabase/migrations: Not rehearsed: 001_init.sql needs postgis" in shown


def test_a_missing_rehearsal_is_no_alert_of_code_scanning():
    (run,) = json.loads(show(ReportFormat.SARIF, not_rehearsed()))["runs"]
    assert (run["results"], len(run["invocations"][0]["toolExecutionNotifications"])) == ([], 1)


def test_the_teams_state_holds_no_proof_and_the_clone_that_made_it_keeps_it():
    report = make_report(proved_finding(), path=MIGRATION, rehearsals=[full_rehearsal(), not_rehearsed()])
    state = recorded(report, make_change({MIGRATION: f"{POLICY}\n"}))
    (tracked,) = list_tracked(state, None)
    assert tracked.proof == PROOF
    for stripped in (strip_report(report), strip_state(state), strip_tracked(tracked)):
        assert not re.search(r"proof|UPDATE|set role|public\.|postgis", stripped.model_dump_json())
    assert "APPROVED, not rehearsed" in render(strip_report(make_report(rehearsals=[not_rehearsed()])), TEXT)
    known = {tracked.fingerprint: Description.of(tracked)}
    assert describe_report(strip_report(report), known).findings[0].proof == PROOF
