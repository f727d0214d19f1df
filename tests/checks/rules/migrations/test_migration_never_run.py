import pytest

from tests.support.histories import NOTES, TAGS, journal
from tests.support.projects import Commit

CHECK = "migration_never_run"
SUPABASE = {"supabase/migrations/1_notes.sql": NOTES}
DRIZZLE = {"drizzle/0000_notes.sql": NOTES, "drizzle/meta/_journal.json": journal({"0000_notes": 1})}
FLYWAY = {"db/migration/V1__notes.sql": NOTES}


@pytest.mark.parametrize(
    ("base", "path"),
    [
        (SUPABASE, "supabase/migrations/add_tags.sql"),
        (SUPABASE, "supabase/migrations/2_tags.SQL"),
        (DRIZZLE, "drizzle/0001_tags.sql"),
        ({"prisma/migrations/1_notes/migration.sql": NOTES}, "prisma/migrations/2_tags.sql"),
        (FLYWAY, "db/migration/V2_tags.sql"),
        (FLYWAY, "db/migration/v2__tags.sql"),
    ],
)
def test_a_file_that_the_tool_passes_over_stops(base, path):
    assert Commit(base, {path: TAGS}).stops(CHECK) == [f"{path}:1"]


@pytest.mark.parametrize(
    ("base", "writes"),
    [
        (DRIZZLE, {"drizzle/1_tags.sql": TAGS, "drizzle/meta/_journal.json": journal({"0000_notes": 1, "1_tags": 2})}),
        (SUPABASE, {"supabase/migrations/inspect.sql": "select * from notes;\n"}),
        (SUPABASE, {"supabase/migrations/seed.sql": TAGS}),
        (FLYWAY, {"db/migration/R__views.sql": TAGS}),
        ({"migrations/1_notes.sql": NOTES}, {"migrations/tags.sql": TAGS}),
    ],
)
def test_others_pass(base, writes):
    assert Commit(base, writes).found(CHECK) == []


@pytest.mark.parametrize(
    ("base", "path"),
    [
        (DRIZZLE | {"wrangler.toml": ""}, "drizzle/0001_tags.sql"),
        (DRIZZLE | {"drizzle/by_hand.sql": "create table a ();"}, "drizzle/0001_tags.sql"),
        ({}, "supabase/migrations/tags.sql"),
    ],
)
def test_it_remarks_where_something_else_may_run_it(base, path):
    assert Commit(base, {path: TAGS}).only_remarks(CHECK)
