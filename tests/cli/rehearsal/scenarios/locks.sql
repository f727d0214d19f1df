create table fresh (id int);
create index on fresh (id);
alter table fresh alter id type bigint;
revoke all on fresh from anon, authenticated;

-- remarks: blocking_lock
create index on notes (body);
-- remarks: blocking_lock
alter table docs add constraint titled check (title <> '');
alter table boards add constraint titled check (title <> '') not valid;
set lock_timeout = '2s';
alter table plans add column seen boolean not null default false;
-- stops: table_rewrite
alter table drafts add column key uuid default gen_random_uuid();
-- stops: table_rewrite
alter table diaries alter id type bigint;
alter table visits alter page type varchar;
truncate hall;
alter table teams add constraint named check (name <> '') not valid;
-- remarks: blocking_lock
alter table teams validate constraint named;
