import json

import pytest

from gandalf.settings import Severity
from tests.support.changes import found
from tests.support.histories import NOTES, TAGS, django_migration, journal, revision
from tests.support.projects import Commit

CHECK, SUPABASE = "migration_out_of_order", "supabase/migrations"
GOOSE, GO = "-- +goose Up\n", {"go.mod": "module shop\n"}
SHIPPED, LATE = {f"{SUPABASE}/20260302000000_notes.sql": NOTES}, f"{SUPABASE}/20260301000000_tags.sql"


@pytest.mark.parametrize(
    ("base", "path", "says"),
    [
        (SHIPPED, LATE, "Supabase refuses"),
        ({f"{SUPABASE}/9_notes.sql": NOTES}, f"{SUPABASE}/10_tags.sql", "Supabase refuses"),
        ({f"{SUPABASE}/20260301_notes.sql": NOTES}, f"{SUPABASE}/20260301120000_tags.sql", "Supabase refuses"),
        ({"sql/V1_10__notes.sql": NOTES}, "sql/V1.9__tags.sql", "Flyway refuses"),
        ({"migrations/00010_notes.sql": GOOSE + NOTES}, "migrations/9_tags.sql", "goose refuses"),
        ({"migrations/3_notes.up.sql": NOTES} | GO, "migrations/2_tags.up.sql", "golang-migrate passes over"),
    ],
)
def test_a_tool_that_refuses_or_skips_a_late_migration_stops_it(base, path, says):
    [finding] = Commit(base, {path: "-- Tags\n" + TAGS}).found(CHECK)
    assert (finding.file, finding.line, finding.severity) == (path, 2, Severity.ERROR)
    assert says in finding.explanation


@pytest.mark.parametrize(
    ("base", "writes"),
    [
        (SHIPPED, {f"{SUPABASE}/20260304000000_b.sql": TAGS, f"{SUPABASE}/20260303000000_a.sql": TAGS}),
        ({"sql/V1__notes.sql": NOTES}, {"sql/V1_1__tags.sql": TAGS}),
        ({"migrations/9_notes.sql": NOTES}, {"migrations/10_tags.sql": TAGS}),
        (SHIPPED, {f"other/{LATE}": TAGS}),
        (SHIPPED, {LATE: "-- The database has this version.\ndo $$ begin end $$;\n"}),
        (SHIPPED, {f"{SUPABASE}/20260302000000_a.sql": TAGS}),
    ],
    ids=["later", "a point release", "a longer number", "another database", "a placeholder", "a duplicate"],
)
def test_others_pass(base, writes):
    assert Commit(base, writes).found(CHECK) == []


@pytest.mark.parametrize(
    "commit",
    [
        Commit({"migrations/3_notes.sql": NOTES}, {"migrations/2_tags.sql": TAGS}),
        Commit({"migrations/3_notes.up.sql": NOTES}, {"migrations/2_tags.up.sql": TAGS}),
        Commit({"prisma/migrations/3_a/migration.sql": NOTES}, {"prisma/migrations/2_b/migration.sql": TAGS}),
        Commit(SHIPPED | {".github/workflows/db.yml": "run: supabase db push --include-all\n"}, {LATE: TAGS}),
        Commit({"sql/V3__a.sql": NOTES, "flyway.conf": "flyway.outOfOrder=true\n"}, {"sql/V2__b.sql": TAGS}),
        Commit(SHIPPED | {f"{SUPABASE}/1_old.sql": "create table a ();"}, {f"{SUPABASE}/1_old.sql": None, LATE: TAGS}),
        Commit(SHIPPED | {f"{SUPABASE}/1_tags.sql": TAGS}, moves={f"{SUPABASE}/1_tags.sql": LATE}),
    ],
    ids=["unknown tool", "not Go", "Prisma", "include-all", "outOfOrder", "a squash", "a rename"],
)
def test_it_only_remarks_where_the_tool_may_apply_it(commit):
    assert commit.only_remarks(CHECK)


@pytest.mark.parametrize("option", ["# flyway.outOfOrder=true", "flyway.outOfOrder=false"])
def test_an_option_that_is_off_changes_nothing(option):
    assert Commit({"sql/V3__a.sql": NOTES, "flyway.conf": option}, {"sql/V2__b.sql": TAGS}).stops(CHECK)


def test_prisma_stops_when_a_new_database_would_lack_the_table():
    late = {"prisma/migrations/2_b/migration.sql": "alter table notes add column title text;\n"}
    [finding] = Commit({"prisma/migrations/3_a/migration.sql": NOTES}, late).found(CHECK)
    assert finding.severity is Severity.ERROR
    assert "a table that 3_a/migration.sql makes" in finding.explanation


def drizzle(when, base=None):
    first = {"drizzle/0000_notes.sql": NOTES, "drizzle/meta/_journal.json": journal({"0000_notes": 500})}
    entries = journal({"0000_notes": 500, "0001_tags": when})
    return Commit(first | (base or {}), {"drizzle/0001_tags.sql": TAGS, "drizzle/meta/_journal.json": entries})


@pytest.mark.parametrize(("when", "stops"), [(499, True), (500, True), (501, False)])
def test_drizzle_goes_by_the_journals_times(when, stops):
    assert drizzle(when).stops(CHECK) == ["drizzle/0001_tags.sql:1"] * stops


def test_listing_a_file_that_was_run_by_hand_is_a_remark():
    assert drizzle(499, {"drizzle/0001_tags.sql": TAGS}).only_remarks(CHECK)


def test_a_broken_journal_says_nothing():
    commit = drizzle(1)
    commit.writes["drizzle/meta/_journal.json"] = json.dumps({"entries": [{"tag": 1}]})
    assert commit.found(CHECK) == []


def test_a_revision_put_before_a_shipped_one_stops():
    base = {"db/versions/a.py": revision("a"), "db/versions/b.py": revision("b", "a")}
    writes = {"db/versions/c.py": revision("c", "a"), "db/versions/b.py": revision("b", "c")}
    assert Commit(base, writes).stops(CHECK) == ["db/versions/c.py:3"]


def test_django_refuses_a_new_dependency_of_a_shipped_migration():
    first, second = "shop/migrations/0001_a.py", "shop/migrations/0002_b.py"
    base = {first: django_migration(), second: django_migration("0001_a")}
    writes = {"shop/migrations/0002_c.py": django_migration("0001_a"), second: django_migration("0002_c")}
    assert Commit(base, writes).stops(CHECK) == ["shop/migrations/0002_c.py:2"]


def test_a_bare_diff_proves_it_only_if_it_shows_the_shipped_file():
    assert found(CHECK, {LATE: TAGS}, SHIPPED, bare=True) == []
    edited = dict.fromkeys(SHIPPED, NOTES + "-- Notes\n")
    assert [each.file for each in found(CHECK, {LATE: TAGS} | edited, SHIPPED, bare=True)] == [LATE]
