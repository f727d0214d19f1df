import pytest

from tests.support.changes import run_checks
from tests.support.migrations import FIRST, NEW, NOTES, SECURED, migrating

FOR_SERVER = "grant all on notes to service_role;\n"
READS = "create policy reads on notes for select to authenticated using (user_id = auth.uid());\n"
WRITES = "create policy writes on notes for update using (true);\n"
VIEW = "create view recent as select * from notes;\n"
NO_DEFAULTS = "alter default privileges in schema public revoke all on tables from anon, authenticated;\n"


def reported(sql, default_grants=None, path=NEW, shipped=""):
    settings = "" if default_grants is None else f"[database]\ndefault_grants = {str(default_grants).lower()}\n"
    report = run_checks({path: sql}, {FIRST: shipped} if shipped else {}, settings=settings)
    return [(each.source.removeprefix("check:"), each.severity) for each in report.findings]


@pytest.mark.parametrize(
    ("sql", "check", "severities"),
    [
        (NOTES, "table_without_rls", ("critical", "critical", None)),
        (NOTES + FOR_SERVER, "table_without_rls", ("critical", "info", None)),
        (NOTES + "grant all on notes to anon;", "table_without_rls", ("critical", "critical", "critical")),
        (SECURED + VIEW, "view_bypasses_rls", ("error", "error", None)),
        (SECURED + VIEW + "grant select on recent to service_role;", "view_bypasses_rls", ("error", "info", None)),
        (SECURED + WRITES + FOR_SERVER, "policy_allows_any_write", ("critical", "info", None)),
        (SECURED + READS, "policy_without_grant", (None, "info", "error")),
        (SECURED + READS + "grant insert on notes to authenticated;", "policy_without_grant", (None, "info", "error")),
        (NO_DEFAULTS + SECURED + READS, "policy_without_grant", ("error", "error", "error")),
    ],
)
def test_a_finding_with_default_grants_with_unknown_ones_and_with_none(sql, check, severities):
    assert tuple(dict(reported(sql, each)).get(check) for each in (True, None, False)) == severities


def test_an_old_migration_had_default_grants():
    path = "supabase/migrations/20250101000000_notes.sql"
    assert reported(NOTES + FOR_SERVER, path=path) == [("table_without_rls", "critical")]
    assert reported(SECURED + READS, path=path) == []


@pytest.mark.parametrize(
    "sql",
    [
        READS + "grant select (id, body) on notes to authenticated;",
        READS.replace("for select to authenticated", "") + "grant select on notes to authenticated;",
        READS + "grant select on all tables in schema public to public;",
        READS + "do $$ begin execute format('grant select on %I to authenticated', 'notes'); end $$;",
        READS.replace("authenticated", "service_role"),
        "create policy server on notes using (auth.role() = 'service_role');",
        "create policy nobody on notes for delete to anon using (false);",
    ],
)
def test_a_policy_that_has_its_grant_or_needs_none_is_fine(sql):
    assert reported(SECURED + sql, default_grants=False) == []


def test_default_privileges_of_the_migrations_own_are_known():
    shipped = "alter default privileges in schema public grant all on tables to anon, authenticated;\n"
    assert reported(SECURED + READS, False, shipped=shipped) == []
    assert reported(NOTES, False, shipped=shipped) == [("table_without_rls", "critical")]


def test_unknown_grants_get_one_remark_for_all_tables():
    (finding,) = migrating(SECURED + READS + (SECURED + READS).replace("notes", "tags")).found("policy_without_grant")
    assert "notes, tags" in finding.explanation
    assert "database.default_grants" in finding.fix


@pytest.mark.parametrize(
    ("shipped", "check"),
    [
        (NOTES + FOR_SERVER, "table_without_rls"),
        (SECURED + WRITES + FOR_SERVER, "policy_allows_any_write"),
        (NO_DEFAULTS + SECURED + VIEW, "view_bypasses_rls"),
    ],
)
def test_a_grant_that_opens_what_shipped_closed_stops(shipped, check):
    sql = "select 1;\ngrant all on all tables in schema public to anon;"
    assert migrating(sql, after=shipped).stops(check) == [f"{NEW}:2"]
