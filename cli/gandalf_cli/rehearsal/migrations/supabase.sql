-- Stand-ins for what Supabase makes before a project's first migration: the same names, and only as much behaviour as
-- policies and triggers depend on. What would leave the database is written to net.http_request_queue.

create role anon noinherit;
create role authenticated noinherit;
create role service_role noinherit bypassrls;
create role authenticator noinherit in role anon, authenticated, service_role;
create role supabase_admin superuser;
create role supabase_auth_admin noinherit;
create role supabase_storage_admin noinherit;
create role supabase_functions_admin noinherit;
create role supabase_realtime_admin noinherit;
create role supabase_replication_admin;
create role supabase_read_only_user bypassrls;
create role dashboard_user;
create role pgbouncer;
create role pgsodium_keyholder;
create role pgsodium_keyiduser;
create role pgsodium_keymaker;

create schema auth;
create schema cron;
create schema extensions;
create schema graphql;
create schema graphql_public;
create schema net;
create schema pgmq;
create schema pgsodium;
create schema realtime;
create schema storage;
create schema supabase_functions;
create schema supabase_migrations;
create schema vault;
grant usage on schema public, auth, extensions, net, realtime, storage, supabase_functions
  to anon, authenticated, service_role;

create extension pgcrypto schema extensions;
create extension "uuid-ossp" schema extensions;
create publication supabase_realtime;
create table supabase_migrations.schema_migrations (version text primary key, statements text[], name text);

-- Sign-in

create type auth.aal_level as enum ('aal1', 'aal2', 'aal3');
create type auth.factor_status as enum ('unverified', 'verified');
create type auth.factor_type as enum ('totp', 'webauthn', 'phone');
create table auth.users (
  id uuid primary key, instance_id uuid, aud varchar(255), role varchar(255), email varchar(255), phone text unique,
  encrypted_password varchar(255), raw_app_meta_data jsonb, raw_user_meta_data jsonb, is_super_admin boolean,
  is_sso_user boolean not null default false, is_anonymous boolean not null default false,
  confirmation_token varchar(255), recovery_token varchar(255), reauthentication_token varchar(255),
  email_change varchar(255), email_change_token_new varchar(255), email_change_token_current varchar(255),
  email_change_confirm_status smallint, phone_change text, phone_change_token varchar(255),
  created_at timestamptz, updated_at timestamptz, deleted_at timestamptz, invited_at timestamptz,
  last_sign_in_at timestamptz, banned_until timestamptz, email_confirmed_at timestamptz, phone_confirmed_at timestamptz,
  confirmation_sent_at timestamptz, recovery_sent_at timestamptz, email_change_sent_at timestamptz,
  phone_change_sent_at timestamptz, reauthentication_sent_at timestamptz,
  confirmed_at timestamptz generated always as (least(email_confirmed_at, phone_confirmed_at)) stored
);
create unique index users_email_partial_key on auth.users (email) where not is_sso_user;
create table auth.identities (
  id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users on delete cascade,
  provider text not null, provider_id text, identity_data jsonb not null, last_sign_in_at timestamptz,
  created_at timestamptz, updated_at timestamptz, unique (provider_id, provider),
  email text generated always as (lower(identity_data ->> 'email')) stored
);
create table auth.sessions (
  id uuid primary key, user_id uuid not null references auth.users on delete cascade, factor_id uuid,
  aal auth.aal_level, not_after timestamptz, refreshed_at timestamp, user_agent text, ip inet, tag text,
  created_at timestamptz, updated_at timestamptz
);
create table auth.refresh_tokens (
  id bigserial primary key, instance_id uuid, user_id varchar(255), session_id uuid, token varchar(255),
  parent varchar(255), revoked boolean, created_at timestamptz, updated_at timestamptz
);
create table auth.mfa_factors (
  id uuid primary key, user_id uuid not null references auth.users on delete cascade, friendly_name text,
  factor_type auth.factor_type not null, status auth.factor_status not null, secret text, phone text,
  last_challenged_at timestamptz, created_at timestamptz, updated_at timestamptz
);
create table auth.audit_log_entries (
  id uuid primary key, instance_id uuid, payload json, ip_address varchar(64), created_at timestamptz
);
grant usage on schema auth to supabase_auth_admin;
grant all on all tables in schema auth to supabase_auth_admin;
alter table auth.users owner to supabase_auth_admin;

create function auth.jwt() returns jsonb language sql stable
  return nullif(current_setting('request.jwt.claims', true), '')::jsonb;
create function auth.uid() returns uuid language sql stable return (auth.jwt() ->> 'sub')::uuid;
create function auth.role() returns text language sql stable return auth.jwt() ->> 'role';
create function auth.email() returns text language sql stable return auth.jwt() ->> 'email';

-- Storage

create type storage.buckettype as enum ('STANDARD', 'ANALYTICS', 'VECTOR');
create table storage.buckets (
  id text primary key, name text not null unique, public boolean default false, owner uuid, owner_id text,
  type storage.buckettype not null default 'STANDARD', avif_autodetection boolean default false,
  file_size_limit bigint, allowed_mime_types text[], created_at timestamptz default now(),
  updated_at timestamptz default now()
);
create table storage.objects (
  id uuid primary key default gen_random_uuid(), bucket_id text references storage.buckets, name text, owner uuid,
  owner_id text, metadata jsonb, user_metadata jsonb, version text, created_at timestamptz default now(),
  updated_at timestamptz default now(), last_accessed_at timestamptz default now(), unique (bucket_id, name),
  path_tokens text[] generated always as (string_to_array(name, '/')) stored
);
alter table storage.buckets enable row level security;
alter table storage.objects enable row level security;
grant all on all tables in schema storage to anon, authenticated, service_role;

create function storage.foldername(name text) returns text[] language sql immutable
  return trim_array(string_to_array(name, '/'), 1);
create function storage.filename(name text) returns text language sql immutable return split_part(name, '/', -1);
create function storage.extension(name text) returns text language sql immutable
  return split_part(storage.filename(name), '.', -1);

-- Realtime

create table realtime.messages (
  id uuid primary key default gen_random_uuid(), topic text not null, extension text not null, event text,
  payload jsonb, private boolean default false, inserted_at timestamp default now(), updated_at timestamp default now()
);
alter table realtime.messages enable row level security;
create function realtime.topic() returns text language sql stable return current_setting('realtime.topic', true);
create function realtime.send(payload jsonb, event text, topic text, private boolean default true) returns void
  language sql as '';
create function realtime.broadcast_changes(
  topic_name text, event_name text, operation text, table_name text, table_schema text, new record, old record,
  level text default 'ROW'
) returns void language plpgsql as 'begin end';

-- pg_net, http and webhooks

create table net.http_request_queue (id bigserial primary key, method text, url text, headers jsonb, body bytea);
create table net._http_response (
  id bigint, status_code integer, content_type text, headers jsonb, content text, timed_out boolean, error_msg text,
  created timestamptz
);
grant all on all tables in schema net to public;
grant all on all sequences in schema net to public;
create function net.http_get(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds integer default 5000
) returns bigint language sql as $$ insert into net.http_request_queue (method, url) values ('GET', url) returning id $$;
create function net.http_delete(
  url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds integer default 5000,
  body jsonb default null
) returns bigint language sql
  as $$ insert into net.http_request_queue (method, url) values ('DELETE', url) returning id $$;
create function net.http_post(
  url text, body jsonb default '{}', params jsonb default '{}', headers jsonb default '{}',
  timeout_milliseconds integer default 5000
) returns bigint language sql as $$ insert into net.http_request_queue (method, url) values ('POST', url) returning id $$;
create function supabase_functions.http_request() returns trigger language plpgsql as 'begin return new; end';

create domain extensions.http_method as text;
create type extensions.http_header as (field varchar, value varchar);
create type extensions.http_request as (
  method extensions.http_method, uri varchar, headers extensions.http_header[], content_type varchar, content varchar
);
create type extensions.http_response as (
  status integer, content_type varchar, headers extensions.http_header[], content varchar
);
create function extensions.http_header(field varchar, value varchar) returns extensions.http_header language sql
  return row(field, value)::extensions.http_header;
create function extensions.http(request extensions.http_request) returns extensions.http_response language sql as $$
  insert into net.http_request_queue (method, url) values (request.method, request.uri);
  select 200, null::varchar, null::extensions.http_header[], '{}'::varchar
$$;

-- pg_cron. No job ever runs.

create table cron.job (
  jobid bigserial primary key, jobname text unique, schedule text not null, command text not null, database text,
  username text, nodename text, nodeport integer, active boolean not null default true
);
create table cron.job_run_details (
  runid bigserial primary key, jobid bigint, job_pid integer, database text, username text, command text, status text,
  return_message text, start_time timestamptz, end_time timestamptz
);
create function cron.schedule(job_name text, schedule text, command text) returns bigint language sql as $$
  insert into cron.job (jobname, schedule, command) values ($1, $2, $3)
  on conflict (jobname) do update set schedule = $2, command = $3 returning jobid
$$;
create function cron.schedule(schedule text, command text) returns bigint language sql return cron.schedule(null, $1, $2);
create function cron.unschedule(job_name text) returns boolean language sql
  as 'delete from cron.job where jobname = $1; select true';
create function cron.unschedule(job_id bigint) returns boolean language sql
  as 'delete from cron.job where jobid = $1; select true';
create function cron.alter_job(
  job_id bigint, schedule text default null, command text default null, database text default null,
  username text default null, active boolean default null
) returns void language sql as '';

-- Vault

create table vault.secrets (
  id uuid primary key default gen_random_uuid(), name text unique, description text, secret text not null, key_id uuid,
  nonce bytea, created_at timestamptz default now(), updated_at timestamptz default now()
);
create view vault.decrypted_secrets as select *, secret as decrypted_secret from vault.secrets;
create function vault.create_secret(
  new_secret text, new_name text default null, new_description text default '', new_key_id uuid default null
) returns uuid language sql as 'insert into vault.secrets (secret, name, description) values ($1, $2, $3) returning id';
create function vault.update_secret(
  secret_id uuid, new_secret text default null, new_name text default null, new_description text default null,
  new_key_id uuid default null
) returns void language sql as 'update vault.secrets set secret = coalesce($2, secret) where id = $1';

-- Queues

create type pgmq.message_record as (
  msg_id bigint, read_ct integer, enqueued_at timestamptz, vt timestamptz, message jsonb, headers jsonb
);
create table pgmq.meta (queue_name varchar primary key, is_partitioned boolean, is_unlogged boolean, created_at timestamptz);
create function pgmq.create(queue_name text) returns void language plpgsql as $$
begin
  execute format('create table if not exists pgmq.%I of pgmq.message_record', 'q_' || queue_name);
  execute format('create table if not exists pgmq.%I of pgmq.message_record', 'a_' || queue_name);
  insert into pgmq.meta values (queue_name, false, false, now()) on conflict do nothing;
end $$;
