"""Everything in a changed file is checked, or its reason says what was not."""

import pytest

from gandalf.audit import audit
from tests.support.changes import found, make_change, make_run, run_checks
from tests.support.migrations import FIRST, NEW, SECURED, alembic

DROP = "drop table notes;\n"
INJECTION = "import os\n# Runs it\ndef run(request):\n    os.system('ls ' + request.args['name'])\n"
CALLBACK = "users.forEach(async (user) => { await send(user); });\n"


def drops(name, text=DROP, beside=()):
    head = dict.fromkeys((f"supabase/migrations/{each}" for each in beside), "select 1;\n")
    return len(found("destructive_migration", head | {f"supabase/migrations/{name}": text}, {FIRST: SECURED}))


@pytest.mark.parametrize("name", ["3_scale_down.sql", "3-add-undo.sql", "V3__ab_test.sql", "3_after_rollback.sql"])
def test_a_migrations_title_may_end_in_any_word(name):
    assert drops(name, beside=["2_scale_up.sql"]) == 1


@pytest.mark.parametrize(
    ("name", "forward"),
    [("2_x_down.sql", "2_x_up.sql"), ("2_x_rollback.sql", "2_x.sql"), ("2_down.sql", "2_add_x.sql")],
)
def test_a_file_that_undoes_its_neighbour_is_no_migration(name, forward):
    assert drops(name, beside=[forward]) == 0


def test_only_the_down_part_of_a_migration_is_left_out():
    assert drops("2_x.sql", "-- Down migration: none\n" + DROP) == 1
    assert drops("2_x.sql", "-- migrate:down\nselect 1;\n-- migrate:up\n" + DROP) == 1
    assert drops("2_x.sql", "-- Up\nselect 1;\n-- Down\n" + DROP) == 0


def test_a_call_on_a_long_line_is_checked():
    [finding] = found("async_callback", {"a.ts": f'const logo = "{"a " * 6000}"; {CALLBACK}'})
    assert "forEach" in finding.evidence


LEFT_OUT = {
    "minified code (line 2)": ("a.js", "a();\n" + "a(b);" * 300),
    "does not parse (line 2)": ("a.py", "a = 1\ndef (:\n"),
    "nested too deep": ("a.ts", "a.forEach(async () =>\n" * 100 + "1" + ")" * 100),
    "named as a test": ("vendor/a.ts", CALLBACK),
    "named as a rollback": ("supabase/migrations/2_x.down.sql", DROP),
    "down part (line 2)": (NEW, "select 1;\n-- +goose Down\n" + DROP),
    "cannot be read (line 2)": (NEW, "select 1;\ndrop table {{ name }};\n"),
    "over 200 kB": (NEW, "create table a ($" + "a int,\n" * 30_000 + "b int);"),
    "built at run time (line 2)": (NEW, "do $$ begin\nexecute format('drop table %I', name); end $$;"),
    "built at run time (line 5)": ("alembic/versions/a.py", alembic("op.drop_table(NAME)")),
    "outside upgrade()": ("alembic/versions/a.py", alembic("clean()") + "def clean():\n    op.drop_table('a')\n"),
}


@pytest.mark.parametrize("what", LEFT_OUT)
def test_what_is_left_out_is_named(what):
    [file] = run_checks(dict([LEFT_OUT[what]])).files
    assert file.reason.startswith("checks only; the checks left out ")
    assert what in file.reason


def test_a_file_that_is_checked_whole_has_no_remark():
    assert {file.reason for file in run_checks({NEW: SECURED, "a.py": INJECTION}).files} == {"checks only"}


def test_a_file_that_exhausts_the_parsers_memory_is_unreviewed():
    report = audit(make_change({"a.ts": "a<b,\n" * 5000, "b.ts": "a(b, c);\n" * 5000}, checks_only=True), make_run())
    assert [file.review for file in report.files] == ["unreviewed", "checks"]
