create table profiles (
  id uuid primary key references auth.users on delete cascade,
  username text unique check (char_length(username) >= 3),
  role text not null default 'user' check (role in ('user', 'admin'))
);
create function add_profile() returns trigger language plpgsql security definer set search_path = '' as $$
begin insert into public.profiles (id) values (new.id); return new; end $$;
create trigger add_profile after insert on auth.users for each row execute function add_profile();

create type team_role as enum ('owner', 'admin', 'member');
create table teams (id uuid primary key default gen_random_uuid(), name text not null);
create table members (
  team_id uuid references teams, user_id uuid references profiles, role team_role not null default 'member',
  primary key (team_id, user_id)
);
create function is_member(team uuid) returns boolean language sql stable security definer set search_path = ''
  return exists (select from public.members where team_id = team and user_id = auth.uid());
create table admins (user_id uuid primary key references auth.users);
create table user_roles (
  id serial primary key, user_id uuid references auth.users, role text not null check (role in ('admin', 'editor'))
);

create table docs (
  id bigserial primary key, team_id uuid not null references teams, title text not null,
  status text not null default 'draft' check (status in ('draft', 'published')), is_public boolean default false
);
create table boards (id uuid primary key default gen_random_uuid(), team_id uuid references teams, title text);
create table plans (id uuid primary key, team_id uuid references teams, title text, is_public boolean default false);
create table notes (
  id bigint generated always as identity primary key, user_id uuid not null default auth.uid() references auth.users,
  body text, views int default 0
);
create table drafts (id int primary key, user_id uuid references auth.users, body text);
create table diaries (id int primary key, user_id uuid references auth.users, body text);
create table visits (id int primary key, user_id uuid references auth.users, page text);
create table "Letters" (
  id int primary key, sender_id uuid not null references profiles, recipient_id uuid not null references profiles,
  code char(2) not null check (code ~ '^[A-Z]{2}$'), sent timestamptz not null, due timestamptz not null,
  check (sender_id <> recipient_id), check (sent < due)
);
create table seats (
  team_id uuid not null references teams, user_id uuid not null references auth.users, role team_role not null
);
create table rooms (id int primary key, team_id uuid not null references teams, name text);
create table tasks (id int primary key, team_id uuid not null references teams, created_by uuid references auth.users);
create table gifts (id int primary key, sender_id uuid references auth.users, recipient_id uuid references auth.users);
create table todos (id int primary key, user_id text not null default auth.jwt() ->> 'sub', is_deleted boolean default false);
create table hall (id int primary key, user_id uuid references auth.users, body text);

do $$ declare name text; begin
  for name in select tablename from pg_tables where schemaname = 'public' loop
    execute format('alter table %I enable row level security', name);
  end loop;
end $$;
create policy "All" on profiles for select using (true);
create policy "Team" on teams for select using (is_member(id));
create policy "Team" on members for select using (is_member(team_id));
create policy "Team" on docs for select using (is_member(team_id));
create policy "Team" on boards for select using (is_member(team_id));
create policy "Own" on seats for select using (user_id = auth.uid());
create policy "Seated" on rooms for select using (team_id in (select team_id from seats where user_id = auth.uid()));
create policy "Team" on tasks for select using (is_member(team_id));
create policy "Own" on admins for select using (user_id = auth.uid());
create policy "Own" on user_roles for select using (user_id = auth.uid());
create policy "Own" on notes for select using (user_id = auth.uid());
create policy "Own" on diaries for select using (user_id = auth.uid());
create policy "Own" on visits using (user_id = auth.uid());
create policy "A hole that has shipped" on hall using (true);

insert into storage.buckets (id, name, public) values ('files', 'files', false), ('scans', 'scans', false),
  ('avatars', 'avatars', true);
create policy "Own files" on storage.objects for select
  using (bucket_id = 'files' and (storage.foldername(name))[1] = auth.uid()::text);
