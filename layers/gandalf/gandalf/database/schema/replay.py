"""Applying operations to a schema, as the database would."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from gandalf.database import operations as op
from gandalf.database.operations import Protection, QualifiedName, Step
from gandalf.database.schema.granting import apply_grant, revoke, rights_of
from gandalf.database.schema.model import API_ROLES, Defined, Schema, Table, TypeChange
from gandalf.database.sql.statements import protections_in, words_in

_TABLE_CATALOGS = frozenset({"pg_tables", "pg_class", "pg_views", "information_schema"})
_FUNCTION_CATALOGS = frozenset({"pg_proc", "information_schema"})

# Whether what a step makes in `public` is granted to the API's roles unasked. Nothing if that is unknown.
DefaultGrants = Callable[[Step], bool | None]


def replay(steps: Iterable[Step], has_default_grants: DefaultGrants) -> Schema:
    schema = Schema()
    for step in steps:
        _prepare(schema, step, has_default_grants)
        match operation := step.operation:
            case op.OnColumn():
                _change_column(schema.table(operation.table), operation, step)
            case op.OnPolicy():
                _change_policy(schema, operation, step)
            case op.OnTable():
                _change_table(schema, operation, step)
            case op.OnFunction():
                _change_function(schema, operation, step)
            case op.Grant() | op.GrantExecute() | op.GrantUsage():
                apply_grant(schema, operation, step)
            case op.DropSchema(name):
                _drop_schema(schema, name, step)
            case op.CreateEventTrigger(function):
                schema.on_new_table |= schema.protecting_functions.get(function.name, frozenset())
            case op.RunCode():
                _run_code(schema, operation, step)
    return schema


def _prepare(schema: Schema, step: Step, has_default_grants: DefaultGrants) -> None:
    """Give a new object its first grants, which one that is replaced keeps, and note what bears on types."""
    match operation := step.operation:
        case op.CreateTable(name) | op.CreateView(name):
            schema.table(name, has_default_grants(step))
        case op.CreateFunction(name, arity) if arity not in schema.functions.get(name, ()):
            schema.function_grants[name, arity] = schema.new_grants(name, [op.EXECUTE], has_default_grants(step))
        case op.AlterColumn(name, column) if operation.type and (known := schema.table(name).columns.get(column)):
            schema.type_changes.append(TypeChange(known.value, operation, step))
        case op.CreateEnum(name):
            schema.enums.add(name.name)
        case op.CreateCast():
            schema.has_own_casts = True


def _change_table(schema: Schema, operation: op.OnTable, step: Step) -> None:
    name = operation.table
    match operation:
        case op.CreateTable(temporary=temporary):
            schema.former_tables.pop(name, None)
            if not (table := schema.table(name)).created:
                table.created, table.temporary = step, temporary
                _protect(table, schema.on_new_table, step)
        case op.CreateView():  # replacing a view keeps its grants, and forgets its options
            schema.former_tables.pop(name, None)
            schema.table(name).view = Defined(operation, step)
        case op.DropTable() | op.DropView():
            _drop_table(schema, name, step)
        case op.RenameTable(to=to):
            table = schema.table(name)
            _drop_table(schema, name, step)
            table.name, schema.tables[to] = to, table
            schema.former_tables.pop(to, None)
        case op.AddForeignKey(name=key):
            schema.table(name).foreign_keys[key] = Defined(operation, step)
        case op.DropConstraint(name=key) if schema.table(name).foreign_keys.pop(key, None):
            schema.table(name).dropped_keys[key] = step
        case op.SetSecurity(enabled=enabled):
            schema.table(name).security = Defined(enabled, step)
        case op.SetInvoker(invoker=invoker) if (known := schema.tables.get(name)) and known.view:
            known.view = Defined(replace(known.view.value, invoker=invoker), step)


def _drop_table(schema: Schema, name: QualifiedName, step: Step) -> None:
    if schema.tables.pop(name, None) or name not in schema.former_tables:
        schema.former_tables[name] = step


def _drop_schema(schema: Schema, dropped: str, step: Step) -> None:
    for name in [name for name in schema.tables if name.schema == dropped]:
        _drop_table(schema, name, step)
    schema.functions = {name: each for name, each in schema.functions.items() if name.schema != dropped}


def _change_column(table: Table, operation: op.OnColumn, step: Step) -> None:
    name, keys = operation.column, table.foreign_keys
    match operation:
        case op.AddColumn():
            table.columns.setdefault(name, Defined(operation, step))
            table.former_columns.pop(name, None)
        case op.AlterColumn() if column := table.columns.get(name):
            changes = _given(type=operation.type, required=operation.required, has_default=operation.has_default)
            changes |= _given(has_literal_default=operation.has_literal_default)
            table.columns[name] = Defined(replace(column.value, **changes), column.step)
        case op.DropColumn():
            table.columns.pop(name, None)
            table.former_columns.setdefault(name, step)
            table.foreign_keys = {key_name: key for key_name, key in keys.items() if name not in key.value.columns}
        case op.RenameColumn(to=to):
            if column := table.columns.pop(name, None):
                table.columns[to] = Defined(replace(column.value, column=to), column.step)
            table.former_columns[name] = step
            table.former_columns.pop(to, None)
            for key_name, key in keys.items():
                if name in key.value.columns:
                    columns = tuple(to if each == name else each for each in key.value.columns)
                    keys[key_name] = Defined(replace(key.value, columns=columns), key.step)


def _change_policy(schema: Schema, operation: op.OnPolicy, step: Step) -> None:
    match operation:
        case op.CreatePolicy(table, name):
            schema.table(table).policies[name] = Defined(operation, step)
        case op.AlterPolicy(table, name, to, roles, using, check):
            known = schema.table(table).policies.pop(name, None)
            policy = known.value if known else op.CreatePolicy(table, "", "", frozenset(), None, None, False)
            changes = _given(roles=roles or None, using=using, check=check)
            last_step = known.step if known and not changes else step  # a new name changes nobody's access
            schema.table(table).policies[to] = Defined(replace(policy, name=to, **changes), last_step)
        case op.DropPolicy(table, name) if table in schema.tables:
            schema.tables[table].policies.pop(name, None)


def _change_function(schema: Schema, operation: op.OnFunction, step: Step) -> None:
    if isinstance(operation, op.CreateFunction):
        schema.functions.setdefault(operation.function, {})[operation.arity] = Defined(operation, step)
        if "execute" in operation.body.lower() and (protections := protections_in(operation.body)):
            schema.protecting_functions[operation.function.name] = protections
        return
    overloads = schema.functions.get(operation.function, {})
    for arity in [arity for arity in overloads if operation.arity in (None, arity)]:
        function = overloads.pop(arity).value
        if isinstance(operation, op.AlterFunction):
            changes = _given(definer=operation.definer, has_search_path=operation.has_search_path)
            overloads[arity] = Defined(replace(function, **changes), step)


def _run_code(schema: Schema, code: op.RunCode, step: Step) -> None:
    """Code that builds SQL is taken to protect what it names, or everything if it reads a system catalog."""
    called = code.words & schema.protecting_functions.keys()
    protections = code.protections.union(*(schema.protecting_functions[name] for name in called))
    if not protections:
        return
    bodies = [each.value.body.lower() for each in schema.all_functions() if each.value.function.name in called]
    words = code.words.union(*map(words_in, bodies))
    for table in schema.tables.values():
        if not words.isdisjoint(_TABLE_CATALOGS) or table.name.name.lower() in code.words:
            _protect(table, protections, step)
    for name in schema.functions:
        if not words.isdisjoint(_FUNCTION_CATALOGS) or name.name.lower() in code.words:
            _protect_function(schema, name, protections, words, step)


def _protect_function(
    schema: Schema, name: QualifiedName, protections: frozenset[Protection], words: frozenset[str], step: Step
) -> None:
    if Protection.SEARCH_PATH in protections:
        _change_function(schema, op.AlterFunction(name, None, definer=None, has_search_path=True), step)
    for arity in schema.functions[name] if protections & {Protection.REVOKE, Protection.REVOKE_EXECUTE} else ():
        revoke(schema.function_grants[name, arity], rights_of(API_ROLES & words, [op.EXECUTE]))


def _protect(table: Table, protections: frozenset[Protection], step: Step) -> None:
    if Protection.SECURITY in protections and not table.secured:
        table.security = Defined(True, step)
    if Protection.INVOKER in protections and table.view:
        table.view = Defined(replace(table.view.value, invoker=True), step)
    if Protection.REVOKE in protections:
        revoke(table.grants, table.rights)
    if Protection.GRANT in protections:
        table.grants.is_built_at_run_time = True
    if Protection.DROP_POLICY in protections:
        table.policies.clear()


def _given(**changes: object) -> dict[str, Any]:
    return {name: value for name, value in changes.items() if value is not None}
