create policy "Team writes" on docs using (is_member(team_id));
create policy "Own" on drafts using (user_id = auth.uid());
create policy "Own" on "Letters" for insert with check (sender_id = auth.uid());

-- remarks: stranger_reads
create policy "Published" on docs for select using (status = 'published');

-- remarks: stranger_writes
create policy "Listed admins" on diaries using (exists (select from admins where user_id = auth.uid()));
-- remarks: stranger_writes
create policy "Editors" on boards
  using (exists (select from user_roles where user_id = auth.uid() and role = 'editor'));
create policy "Admins by profile" on plans
  using (exists (select from profiles where id = auth.uid() and role = 'admin'));

create policy "Own profile" on profiles for update using (id = auth.uid());
revoke update on profiles from anon, authenticated;
grant update (username) on profiles to authenticated;

create function set_owner() returns trigger language plpgsql as 'begin new.user_id = auth.uid(); return new; end';
create trigger set_owner before insert on notes for each row execute function set_owner();
create policy "A trigger sets the owner" on notes for insert to authenticated with check (true);

-- remarks: schema_advice
create policy "Edit own notes" on notes for update using ((select auth.uid()) = user_id) with check (true);

create table products (id int primary key, name text not null);
alter table products enable row level security;
create policy "A catalogue" on products for select using (true);

-- remarks: schema_advice
alter table hall rename to forum;
alter table visits rename to page_views;
create view visits with (security_invoker) as select * from page_views;

-- remarks: stranger_reads
create policy "A public bucket" on storage.objects for select using (bucket_id = 'avatars');
create policy "Own folder" on storage.objects for insert
  with check (bucket_id = 'files' and (storage.foldername(name))[1] = auth.uid()::text);

create view own_notes with (security_invoker) as select * from notes;
-- remarks: schema_advice
create view usernames as select distinct username from profiles;

-- remarks: schema_advice
create function my_notes() returns setof notes language sql security definer set search_path = ''
  as 'select * from public.notes where user_id = auth.uid()';
-- remarks: open_function
create function count_view(note bigint) returns void language sql security definer set search_path = ''
  as 'update public.notes set views = views + 1 where id = note';
create function clear_notes(person uuid) returns void language sql security definer set search_path = ''
  as 'delete from public.notes where user_id = person';
revoke execute on function clear_notes from public, anon, authenticated;
create function first_of(items anyarray) returns anyelement language plpgsql as 'begin return items[1]; end';
create function greet(name text) returns text language plpgsql as 'begin return name; end';
create function greet(name text, loud boolean default false) returns text language plpgsql as 'begin return name; end';
create function spin() returns void language plpgsql as 'begin loop end loop; end';

select cron.schedule('nightly', '0 3 * * *', 'select 1');

alter table auth.users enable row level security;
-- remarks: query_fails
create view accounts with (security_invoker) as select id from auth.users;

create policy "Own team" on tasks for insert with check (created_by = auth.uid() and is_member(team_id));
create policy "Sender" on gifts for insert with check (sender_id = auth.uid());
create policy "Own" on todos for select using (user_id = auth.jwt() ->> 'sub' and not is_deleted);

create table users (id uuid primary key references auth.users, role text not null check (role in ('teacher', 'pupil')));
alter table users enable row level security;
create policy "Own" on users for select using (id = auth.uid());
-- remarks: stranger_writes
create policy "Teachers" on gifts for delete using ((select role from users where id = auth.uid()) = 'teacher');
