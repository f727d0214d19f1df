-- What is allowed, and unwise: a row for each case, with its `kind`, the `name` to look for in the migrations, and a
-- `subject` to show. `:served` stands for the schemas that an API serves.
select 'no_policy' as kind, relname as name, relname as subject
from pg_class c join pg_namespace n on n.oid = relnamespace
where relrowsecurity and relkind in ('r', 'p') and nspname in (:served) and not exists (select from pg_policy where polrelid = c.oid and polpermissive)
union all
select 'idle_policy', relname, relname from pg_class c
where not relrowsecurity and exists (select from pg_policy where polrelid = c.oid)
union all
-- Only where `using` ties the row to its owner: a policy for admins may well let them write anything.
select 'unchecked_update', policyname, tablename || ': ' || policyname from pg_policies
where schemaname in (:served) and cmd = 'UPDATE' and permissive = 'PERMISSIVE' and with_check = 'true'
  and roles && '{public,authenticated}' and qual ~ '^\((\w+ = (\( SELECT )?auth\.uid\(\)|(\( SELECT )?auth\.uid\(\)( AS uid\))? = \w+\))'
union all
select 'extension', extname, extname from pg_extension join pg_namespace n on n.oid = extnamespace
where nspname in (:served)
union all
select 'oid_column', attname, relname || '.' || attname
from pg_attribute join pg_class c on c.oid = attrelid join pg_type t on t.oid = atttypid
where c.oid >= 16384 and relkind = 'r' and not attisdropped
  and typname in ('regcollation', 'regconfig', 'regdictionary', 'regnamespace', 'regoper', 'regoperator', 'regproc', 'regprocedure')
union all
select 'auth_key', c.relname, c.relname from pg_constraint join pg_class c on c.oid = conrelid join pg_index on indexrelid = conindid
where contype = 'f' and confrelid = to_regclass('auth.users') and not indisprimary
union all
select 'checked_domain', typname, typname from pg_type t
where t.oid >= 16384 and typtype = 'd' and exists (select from pg_constraint where contypid = t.oid and contype = 'c')
union all
select 'owner_view', relname, relname from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('v', 'm') and nspname in (:served) and not exists (select from pg_depend where objid = c.oid and deptype = 'e')
  and not exists (select from pg_options_to_table(reloptions) where option_name = 'security_invoker' and option_value ~* '^(t|on|y|1)')
  and exists (select from pg_roles r where rolname in ('anon', 'authenticated') and has_table_privilege(r.oid, c.oid, 'select'))
union all
select 'owner_function', proname, proname from pg_proc p join pg_namespace n on n.oid = pronamespace
where prosecdef and nspname in (:served) and prorettype not in ('trigger'::regtype, 'event_trigger'::regtype)
  and exists (select from pg_roles r where rolname in ('anon', 'authenticated') and has_function_privilege(r.oid, p.oid, 'execute'))
order by 1, 3
