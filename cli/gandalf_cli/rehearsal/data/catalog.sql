-- One JSON value, in the form of `Catalog`.
with
own_schemas as (select oid, nspname from pg_namespace where nspname not in (:hidden) and nspname !~ '^pg_'),
from_extensions as (select objid from pg_depend where deptype = 'e'),
api_roles as (select oid, rolname from pg_roles where rolname in ('anon', 'authenticated')),
types as not materialized (
  select t.oid, b.typname, b.typcategory, t.typtypmod, t.typnotnull,
    case when b.typtype = 'e' then array(select enumlabel from pg_enum where enumtypid = b.oid order by enumsortorder)
    else '{}' end as labels
  from pg_type t join pg_type b on b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
),
relations as (
  select c.oid, c.oid::regclass::text as sql, n.nspname as schema_name, c.relname as name, c.relkind as kind,
    c.relrowsecurity as secured, c.relispartition as is_partition,
    (select option_value::boolean from pg_options_to_table(c.reloptions) where option_name = 'security_invoker')
      as runs_as_caller,
    case when c.relkind in ('v', 'm') then pg_get_viewdef(c.oid) else '' end as query,
    array(select p.proname from pg_trigger g join pg_proc p on p.oid = g.tgfoid
      where g.tgrelid = c.oid and not g.tgisinternal order by g.tgname) as triggers,
    array(select json_build_object(
        'name', attname, 'number', attnum, 'sql', quote_ident(attname), 'type', format_type(atttypid, atttypmod),
        'base_type', t.typname, 'category', t.typcategory, 'size', greatest(atttypmod, t.typtypmod), 'labels', t.labels,
        'required', attnotnull or t.typnotnull, 'has_default', atthasdef or attidentity <> '',
        'generated', attgenerated <> '', 'unique', attnum = any (u.numbers))
      from pg_attribute, lateral (select * from types where types.oid = atttypid offset 0) t
      where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum) as columns,
    array(select json_build_object(
        'parent', confrelid::regclass::text,
        'columns', array(select (select attname from pg_attribute where attrelid = conrelid and attnum = k) from unnest(conkey) k),
        'parent_columns', array(select (select attname from pg_attribute where attrelid = confrelid and attnum = k) from unnest(confkey) k))
      from pg_constraint where conrelid = c.oid and contype = 'f' order by conname) as keys,
    array(select json_build_object(
        'name', conname, 'sql', quote_ident(conname), 'definition', pg_get_constraintdef(oid),
        'columns', array(select attname from pg_attribute where attrelid = conrelid and attnum = any (conkey) order by attnum))
      from pg_constraint where conrelid = c.oid and contype = 'c' order by conname) as checks,
    array(select json_build_object(
        'name', polname, 'sql', quote_ident(polname), 'permissive', polpermissive,
        'command', case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'all' end,
        'roles', array(select case r when 0 then 'public' else pg_get_userbyid(r) end from unnest(polroles) r),
        'condition', concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)))
      from pg_policy where polrelid = c.oid order by polname) as policies,
    (select coalesce(json_object_agg(r.rolname || ' ' || command, array(
        select attname from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
          and case command when 'delete' then has_table_privilege(r.oid, c.oid, command)
            else has_column_privilege(r.oid, c.oid, attnum, command) end
        order by attnum)), '{}')
      from api_roles r, unnest('{select,insert,update,delete}'::text[]) command
      where has_schema_privilege(r.oid, n.oid, 'usage')) as grants
  from pg_class c join pg_namespace n on n.oid = c.relnamespace,
    lateral (select array(select unnest(indkey) from pg_index where indrelid = c.oid and indisunique) as numbers offset 0) u
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and c.oid not in (select objid from from_extensions)
    and (n.oid in (select oid from own_schemas) or c.oid in (to_regclass('auth.users'), to_regclass('storage.objects')))
),
functions as (
  select format('%I.%I', n.nspname, p.proname) as sql, n.nspname as schema_name, p.proname as name,
    p.oid::regprocedure::text as signature, l.lanname as language, p.prosecdef as definer,
    concat(p.proconfig, pg_get_userbyid(p.proowner), p.provolatile, p.proisstrict) as options,
    p.prorettype in ('trigger'::regtype, 'event_trigger'::regtype) as is_trigger,
    coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) as body,
    array(select json_build_object(
        'name', coalesce(names[a.number], ''), 'number', a.number, 'sql', '', 'type', format_type(a.type, null),
        'base_type', t.typname, 'category', t.typcategory, 'size', -1, 'labels', t.labels,
        'required', true, 'has_default', false, 'generated', false, 'unique', false)
      from unnest(p.proargtypes) with ordinality a (type, number),
        lateral (select * from types where types.oid = a.type offset 0) t
      where a.number <= p.pronargs - p.pronargdefaults order by a.number) as arguments,
    array(select rolname from api_roles r
      where has_function_privilege(r.oid, p.oid, 'execute') and has_schema_privilege(r.oid, n.oid, 'usage')) as callers,
    has_function_privilege('public', p.oid, 'execute') as open_to_public
  from pg_proc p join own_schemas n on n.oid = p.pronamespace join pg_language l on l.oid = p.prolang,
    lateral (select array(select name from unnest(p.proargnames, p.proargmodes) a (name, mode)
      where coalesce(mode, 'i') in ('i', 'b', 'v')) as names) named
  where p.prokind = 'f' and p.oid not in (select objid from from_extensions)
)
select json_build_object(
  'relations', (select coalesce(json_object_agg(sql, r order by sql), '{}') from relations r),
  'functions', (select coalesce(json_object_agg(signature, f order by signature), '{}') from functions f)
)
