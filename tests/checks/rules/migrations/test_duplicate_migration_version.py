import pytest

from gandalf.settings import Severity
from tests.support.changes import found
from tests.support.histories import CHECKS, NOTES, TAGS, revision
from tests.support.projects import Commit

CHECK, SUPABASE = "duplicate_migration_version", "supabase/migrations"
PAIR = {
    f"{SUPABASE}/10_notes.sql": NOTES,
    f"{SUPABASE}/10_tags.sql": TAGS,
    f"{SUPABASE}/30_z.sql": "create table z ();",
}


@pytest.mark.parametrize(
    ("shipped", "new", "marker"),
    [
        (f"{SUPABASE}/1_notes.sql", f"{SUPABASE}/1_a.sql", ""),
        (f"{SUPABASE}/1_notes.sql", f"{SUPABASE}/1_z.sql", ""),
        ("sql/V1__notes.sql", "sql/V01.0__tags.sql", ""),
        ("migrations/002_notes.sql", "migrations/2_tags.sql", "-- +goose Up\n"),
        ("migrations/2_notes.sql", "migrations/2_tags.sql", "-- migrate:up\n"),
        ("migrations/2_notes.up.sql", "migrations/2_tags.up.sql", ""),
    ],
)
def test_the_new_one_of_two_stops(shipped, new, marker):
    [finding] = Commit({shipped: marker + NOTES, "go.mod": "module shop\n"}, {new: TAGS}).found(*CHECKS)
    assert (finding.source, finding.file, finding.severity) == (f"check:{CHECK}", new, Severity.ERROR)
    assert shipped.rpartition("/")[2] in finding.explanation


@pytest.mark.parametrize("bare", [False, True])
def test_two_new_ones_are_one_finding(bare):
    assert [each.file for each in found(CHECK, PAIR, bare=bare)] == [f"{SUPABASE}/10_tags.sql"]


def test_a_rename_onto_a_taken_version_stops():
    base = {f"{SUPABASE}/1_notes.sql": NOTES, f"{SUPABASE}/2_tags.sql": TAGS}
    assert Commit(base, moves={f"{SUPABASE}/2_tags.sql": f"{SUPABASE}/1_tags.sql"}).stops(CHECK)


@pytest.mark.parametrize(
    "commit",
    [
        Commit(PAIR, moves={f"{SUPABASE}/10_tags.sql": f"{SUPABASE}/11_tags.sql"}),
        Commit(PAIR, moves={f"{SUPABASE}/10_tags.sql": f"{SUPABASE}/40_tags.sql"}),
        Commit(PAIR, {f"{SUPABASE}/10_tags.sql": None, f"{SUPABASE}/11_tags.sql": "create table t ();\n"}),
        Commit(PAIR, {f"{SUPABASE}/40_more.sql": "create table more ();\n"}),
        Commit(PAIR, moves={path: f"web/{path}" for path in PAIR}),
        Commit({"prisma/migrations/1_a/migration.sql": NOTES}, {"prisma/migrations/1_b/migration.sql": TAGS}),
        Commit({}, {"migrations/1_a.up.sql": NOTES, "migrations/1_a.down.sql": "drop table notes;\n"}),
        Commit({}, {"migrations/1_a/tables.sql": NOTES, "migrations/1_a/views.sql": TAGS}),
        Commit({"migrations/2026_01_01_a.sql": NOTES}, {"migrations/2026_01_02_b.sql": TAGS}),
    ],
    ids=["renamed", "renamed last", "rewritten", "old pair", "moved", "Prisma", "down", "one folder", "dates"],
)
def test_repairs_and_lookalikes_pass_every_check_of_the_order(commit):
    assert commit.found(*CHECKS) == []


def test_an_unknown_tool_gets_a_remark():
    assert Commit({"migrations/1_notes.sql": NOTES}, {"migrations/1_tags.sql": TAGS}).only_remarks(CHECK)


def test_so_does_a_project_that_has_gone_past_several_pairs():
    base = PAIR | {f"{SUPABASE}/20_{name}.sql": f"create table {name} ();" for name in "ab"}
    assert Commit(base, {f"{SUPABASE}/30_y.sql": "create table y ();"}).only_remarks(CHECK)


def test_a_copied_revision_is_one_finding():
    base = {"db/versions/a.py": revision("a"), "db/versions/b.py": revision("b", "a")}
    [finding] = Commit(base, {"db/versions/a2.py": revision("b", "a")}).found(*CHECKS)
    assert (finding.file, finding.title) == ("db/versions/a2.py", "Two migrations have the version b")
