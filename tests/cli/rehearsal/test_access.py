"""Default grants, declarations, sign-up, and facts in the place of guesses."""

from gandalf.audit import audit
from tests.support.changes import dismissing, make_run
from tests.support.postgres import Rehearsed
from tests.support.projects import Commit

TABLES = """create table jobs (id int primary key, user_id uuid);
grant all on jobs to service_role;
create table notes (id int primary key, user_id uuid);
create table tags (id int primary key, user_id uuid); alter table tags enable row level security;
create policy "Own" on tags for select to authenticated using (user_id = auth.uid());
"""


def rehearsed(sql, settings=""):
    return Rehearsed(Commit({}, {"supabase/migrations/20261201000000_a.sql": sql}), settings)


def test_where_default_grants_are_unknown_an_explicit_grant_is_taken_at_its_word():
    unknown = rehearsed(TABLES)
    assert unknown.facts == [("stranger_writes", 1, False), ("stranger_writes", 3, True)]
    assert "database.default_grants" in " ".join(unknown.record.unknown)


def test_without_default_grants_a_policy_needs_a_grant():
    assert rehearsed(TABLES, "[database]\ndefault_grants = false").stops == [("owner_refused", 5)]


def test_a_project_declares_what_is_meant():
    sql = """create table wiki (id int primary key, user_id uuid, token text);
    alter table wiki enable row level security;
    create policy "Staff" on wiki to authenticated using (true);
    create table board (id int primary key, user_id uuid); alter table board enable row level security;
    create policy "Anyone" on board using (true);"""
    declared = rehearsed(sql, '[database]\nshared = ["wiki", "board"]\npublic = ["board"]\ndefault_grants = true')
    assert [each.line for each in declared.report.stopping] == [5]
    assert ("wiki", "stranger") in {(each.subject, each.actor) for each in declared.record.access}


def test_a_guess_that_is_borne_out_keeps_its_fingerprint_and_its_correction():
    both = rehearsed("create table notes (id int primary key, user_id uuid);", "[database]\ndefault_grants = true")
    (guess,), (proved,) = both.commit.found("table_without_rls"), both.report.findings
    assert (proved.fingerprint, proved.edits, proved.proof.answer) == (guess.fingerprint, guess.edits, "UPDATE 1")
    assert audit(both.change(), make_run(), dismissing(guess)).passed


def test_a_change_to_a_function_is_followed_to_the_tables_whose_policies_lead_to_it():
    shipped = """create function may(who uuid) returns boolean language sql return who = auth.uid();
    create table notes (id int primary key, user_id uuid); alter table notes enable row level security;
    create policy "Own" on notes for select using (may(user_id));
    create table tags (id int primary key, note_id int references notes); alter table tags enable row level security;
    create policy "Of visible notes" on tags for delete using (note_id in (select id from notes));"""
    loosened = "\ncreate or replace function may(who uuid) returns boolean language sql return true;"
    files = {"supabase/migrations/1_a.sql": shipped}, {"supabase/migrations/2_b.sql": loosened}
    found = Rehearsed(Commit(*files)).record.facts
    assert [(each.kind, each.subject, each.line) for each in found] == [
        ("stranger_reads", "notes", 2),
        ("stranger_writes", "tags", 2),
    ]


def test_what_signing_up_does_with_the_form_and_with_a_new_column():
    shipped = """create table profiles (id uuid primary key references auth.users, role text default 'user');
    alter table profiles enable row level security;
    create policy "Admins" on profiles for select using (role = 'admin' and id = auth.uid());
    create function welcome() returns trigger language plpgsql security definer set search_path = '' as $$
    begin insert into public.profiles (id, role) values (new.id, 'user'); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();"""

    def stops(sql):
        return Rehearsed(Commit({"supabase/migrations/1_a.sql": shipped}, {"supabase/migrations/2_b.sql": sql})).stops

    trusting = shipped[shipped.index("create function") : shipped.index("create trigger")]
    trusting = trusting.replace("create", "create or replace").replace("'user'", "new.raw_user_meta_data ->> 'role'")
    assert stops(trusting) == [("self_promotion", 1)]
    required = "alter table profiles add name text not null default '';\nalter table profiles alter name drop default;"
    assert [kind for kind, _ in stops(required)] == ["query_fails"]


def test_a_failing_statement_is_told_where_default_grants_are_tried_both_ways():
    failing = rehearsed(TABLES + "\ncreate index on tags (absent);")
    assert "migration_fails" in dict(failing.stops)
