-- stops: stranger_writes
create policy "The inner column hides the outer" on docs for update
  using (exists (select 1 from members m where m.team_id = team_id and m.user_id = auth.uid()));
create policy "A sound one beside it" on docs for update using (is_member(team_id));

-- stops: stranger_writes
create policy "An admin of any team" on boards for delete
  using (exists (select 1 from members where user_id = auth.uid() and role = 'admin'));

-- stops: stranger_writes
-- remarks: stranger_reads
create policy "Meant for reading" on plans using (is_public or is_member(team_id));

-- stops: stranger_writes
create policy "Taken over" on drafts for update using (true) with check (user_id = auth.uid());

-- stops: stranger_reads
create policy "Signed in" on diaries for select to authenticated using (auth.uid() is not null);

-- stops: forged_insert
create policy "In any name" on "Letters" for insert with check (auth.role() = 'authenticated');

create table invoices (id uuid primary key default gen_random_uuid(), team_id uuid references teams, total numeric);
alter table invoices enable row level security;
-- stops: stranger_reads
create policy "A member of anything" on invoices for select
  using (exists (select 1 from members where user_id = auth.uid()));

create table addresses (id int primary key, user_id uuid references auth.users, street text);
alter table addresses enable row level security;
-- stops: stranger_reads
create policy "Whoever has a note" on addresses for select
  using (exists (select from notes n where n.user_id = user_id and n.user_id = auth.uid()));
-- stops: stranger_writes
create policy "Whoever has visited" on addresses for delete
  using (exists (select from visits where visits.user_id = auth.uid()));

-- stops: self_promotion
create policy "Own profile" on profiles for update using (id = auth.uid());

-- stops: self_promotion
create policy "Own role" on user_roles for insert with check (user_id = auth.uid());

-- stops: self_promotion
create policy "Any team" on members for insert with check (user_id = auth.uid());

-- stops: stranger_reads
alter table profiles add column github_token text;

-- stops: stranger_reads
create policy "Any file" on storage.objects for select to authenticated using (bucket_id = 'files');
-- stops: stranger_writes
create policy "Delete any file" on storage.objects for delete to authenticated using (bucket_id = 'files');

-- stops: stranger_writes
create view all_notes as select * from notes;

-- stops: stranger_reads
create materialized view emails as select id, email from auth.users;

-- stops: open_function
create function edit_note(p_id bigint, p_body text) returns void language plpgsql security definer as $$
begin
  if (select user_id from notes where id = p_id) <> auth.uid() then raise exception 'not yours'; end if;
  update notes set body = p_body where id = p_id;
end $$;

-- stops: open_function
create function notes_of(person uuid) returns setof notes language sql security definer
  as 'select * from notes where user_id = person';

-- stops: open_function
create function purge_file(path text) returns int language sql security definer
  as $$ select status from extensions.http(('DELETE', path, null, null, null)::extensions.http_request) $$;

-- stops: open_function
create function count_notes() returns bigint language sql security definer as 'select count(*) from notes';
revoke execute on function count_notes() from public;

-- stops: query_fails
create function touch() returns trigger language plpgsql as 'begin new.updated_at = now(); return new; end';
create trigger touch before update on visits for each row execute function touch();

-- stops: query_fails
create or replace function add_profile() returns trigger language plpgsql security definer as $$
begin insert into profiles (id) values (new.id); return new; end $$;

create table crew (boat_id bigint, user_id uuid, primary key (boat_id, user_id));
alter table crew enable row level security;
-- stops: query_fails
create policy "Crewmates" on crew for select using (boat_id in (select boat_id from crew where user_id = auth.uid()));

create table tickets (id int primary key, user_id uuid, body text);
alter table tickets enable row level security;
revoke all on tickets from anon, authenticated;
-- stops: owner_refused
create policy "Own" on tickets for select to authenticated using (user_id = auth.uid());

set check_function_bodies = off;
-- stops: query_fails
create function broken() returns trigger language plpgsql as 'begin return new end';

create table settings (id int primary key default 1 check (id = 1), banner text);
insert into settings default values;
alter table settings enable row level security;
-- stops: stranger_writes
create policy "Signed in" on settings for update using (auth.role() = 'authenticated');

-- stops: self_promotion
create policy "Own seat, with its role and its team" on seats for update using (user_id = auth.uid());

-- stops: forged_insert
create policy "In any team" on tasks for insert with check (created_by = auth.uid());

-- stops: forged_insert
create policy "Either end" on gifts for insert with check (auth.uid() in (sender_id, recipient_id));

-- stops: stranger_reads
create policy "Meant to be restrictive" on todos for select using (not is_deleted);

-- stops: stranger_reads
update storage.buckets set public = true where id = 'scans';

-- stops: self_promotion
create function set_role(wanted text) returns void language sql security definer
  as 'insert into user_roles (user_id, role) values (auth.uid(), wanted)';

-- stops: open_function
create function join_team(team uuid) returns void language sql security definer
  as $$ insert into seats values (team, auth.uid(), 'member') $$;

-- stops: open_function
create function search_notes(q text) returns setof notes language sql security definer
  as $$ select * from notes where body ilike '%' || q || '%' $$;
