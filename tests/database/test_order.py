import json

import pytest

from gandalf.code.project import Project
from gandalf.database.schema.databases import changed_databases
from gandalf.database.tools import MigrationTool, in_tool_order
from tests.support.changes import make_change
from tests.support.projects import Commit


def database(folder, names, files=None):
    head = {f"{folder}/{name}": "select 1;\n" for name in sorted(names)}
    return changed_databases(Project(make_change(head, files)))[0]


def journal(*tags):
    return json.dumps({"entries": [{"tag": tag, "when": when} for when, tag in enumerate(tags)]}, indent=1) + "\n"


@pytest.mark.parametrize(
    ("folder", "tool", "names"),
    [
        (
            "supabase/migrations",
            MigrationTool.SUPABASE,
            ["10_a.sql", "20260113091000_a.sql", "20260131_b.sql", "2_b.sql"],
        ),
        ("prisma/migrations", MigrationTool.PRISMA, ["10_a/migration.sql", "2_b/migration.sql"]),
        ("db/migrations", MigrationTool.SQL, ["2_b.sql", "10_a.sql", "20260113091000_a.sql", "20260131_b.sql"]),
    ],
)
def test_files_run_in_the_order_of_their_tool(folder, tool, names):
    found = database(folder, names)
    assert (found.tool, [file.path for file in found.files]) == (tool, [f"{folder}/{name}" for name in names])


def test_drizzle_goes_by_its_journal():
    found = database("db", ["0001_a.sql", "0001_b.sql"], {"db/meta/_journal.json": journal("0001_b", "0001_a")})
    assert (found.tool, found.journal) == (MigrationTool.DRIZZLE, {"db/0001_b.sql": 0, "db/0001_a.sql": 1})
    assert [file.path for file in found.files] == list(found.journal)


def test_a_journal_that_the_change_leaves_alone_is_in_the_bundle():
    base = {
        "drizzle/meta/_journal.json": journal("0001_b", "0001_a", "0002_c"),
        "drizzle/0001_b.sql": "create table a (id int references b on delete restrict);\n",
        "drizzle/0001_a.sql": "alter table a drop constraint a_id_fkey, add foreign key (id) references b "
        "on delete cascade;\n",
    }
    commit = Commit(base, {"drizzle/0002_c.sql": "alter table a drop constraint a_id_fkey;\n"})
    assert commit.stops("foreign_key_loses_cascade") == ["drizzle/0002_c.sql:1"]


def test_flyway_runs_a_version_before_its_parts_and_repeatable_files_last():
    names = [f"db/migration/{name}.sql" for name in ("V1__a", "V1.1__b", "V1_2__c", "V1.10__d", "V2__e", "R__views")]
    assert in_tool_order(sorted(names), MigrationTool.SQL) == names
