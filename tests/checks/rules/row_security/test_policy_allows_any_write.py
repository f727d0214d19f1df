import pytest

from tests.support.migrations import NEW, SECURED, migrating

CHECK = "policy_allows_any_write"
OPEN = "create policy p on notes for update using (true);"


@pytest.mark.parametrize(
    "clauses",
    [
        "using (true)",
        "for all to authenticated using (true) with check (true)",
        "for insert with check ((TRUE))",
        "for delete to anon using (1 = 1)",
        "for update using (auth.uid() = user_id or true)",
    ],
)
def test_an_always_true_policy_for_writes_stops(clauses):
    assert migrating(f'create policy "Edit" on notes {clauses};', after=SECURED).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql",
    [
        "create policy p on notes for select using (true);",
        "create policy p on notes to service_role using (true);",
        "create policy p on notes as restrictive using (true);",
        "create policy p on notes using (auth.uid() = user_id and true);",
        "create policy p on notes for update using (is_public = true);",
        f"{OPEN}\ndrop policy p on notes;",
        f"{OPEN}\nrevoke update on notes from anon, authenticated;",
    ],
)
def test_a_policy_that_opens_no_write_is_fine(sql):
    assert not migrating(sql, after=SECURED).found(CHECK)


def test_widening_a_policy_that_has_shipped_stops():
    shipped = SECURED + "create policy p on notes for update using (auth.uid() = user_id);"
    assert migrating("alter policy p on notes using (true);", after=shipped).stops(CHECK) == [f"{NEW}:1"]


def test_an_open_policy_that_has_shipped_is_not_this_changes():
    assert not migrating(f"drop policy p on notes;\n{OPEN}", after=SECURED + OPEN).found(CHECK)


def test_a_form_that_anyone_may_send_is_only_pointed_out():
    sql = (
        'create table waitlist (email text);\ncreate policy "Anyone can join" on waitlist for insert with check (true);'
    )
    assert migrating(sql).only_remarks(CHECK)


@pytest.mark.parametrize(
    ("sql", "corrected"),
    [
        (OPEN, "create policy p on notes for update using ((select auth.uid()) = user_id);"),
        (
            'create policy "Service" on notes using (true);',
            'create policy "Service" on notes to service_role using (true);',
        ),
    ],
)
def test_the_correction_ties_the_policy_to_the_owner_or_the_server(sql, corrected):
    assert migrating(sql, after=SECURED).corrected(CHECK) == {NEW: f"{corrected}\n"}
