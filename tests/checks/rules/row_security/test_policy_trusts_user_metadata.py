import pytest

from tests.support.migrations import NEW, SECURED, migrating

CHECK = "policy_trusts_user_metadata"


@pytest.mark.parametrize(("claim", "stops"), [("user_metadata", [f"{NEW}:1"]), ("app_metadata", [])])
def test_a_policy_may_trust_only_what_the_server_writes(claim, stops):
    sql = f"create policy p on notes using (auth.jwt() -> '{claim}' ->> 'role' = 'admin');"
    assert migrating(sql, after=SECURED).stops(CHECK) == stops


def test_metadata_behind_a_function_counts():
    function = "create function is_admin() returns bool as $$ select auth.jwt() -> 'user_metadata' ? 'admin' $$;"
    assert migrating("create policy p on notes using (is_admin());", after=SECURED + function).stops(CHECK)


def test_a_trigger_may_copy_a_name_from_the_metadata():
    sql = "create function greet() returns trigger as $$ select new.raw_user_meta_data ->> 'name' $$;"
    assert not migrating(sql, after=SECURED).found(CHECK)
