"""Applying operations to a schema, as the database would."""

from collections.abc import Iterable
from dataclasses import replace
from functools import singledispatch
from typing import Any

from gandalf.database import operations as op
from gandalf.database.operations import Protection, Step
from gandalf.database.readers.sql import protections_in
from gandalf.database.schema.model import API_ROLES, Defined, Right, Schema, Table

_CATALOGUES = frozenset({"pg_tables", "pg_class", "pg_views", "pg_proc", "information_schema"})


def replay(steps: Iterable[Step]) -> Schema:
    schema = Schema()
    for step in steps:
        _apply(step.operation, step, schema)
    return schema


@singledispatch
def _apply(operation: op.Operation, step: Step, schema: Schema) -> None:
    """An operation that is not registered below leaves the schema as it is."""


@_apply.register
def _create_table(operation: op.CreateTable, step: Step, schema: Schema) -> None:
    table = schema.table(operation.table)
    schema.lost_tables.pop(table.name, None)
    if not table.created:
        table.created, table.temporary = step, operation.temporary
        _protect(table, schema.on_create, step)


@_apply.register
def _drop_table(operation: op.DropTable | op.DropView, step: Step, schema: Schema) -> None:
    if schema.tables.pop(operation.table, None) or operation.table not in schema.lost_tables:
        schema.lost_tables[operation.table] = step


@_apply.register
def _drop_schema(operation: op.DropSchema, step: Step, schema: Schema) -> None:
    for name in [name for name in schema.tables if name.schema == operation.schema]:
        _drop_table(op.DropTable(name), step, schema)
    schema.functions = {name: each for name, each in schema.functions.items() if name.schema != operation.schema}


@_apply.register
def _rename_table(operation: op.RenameTable, step: Step, schema: Schema) -> None:
    table = schema.table(operation.table)
    _drop_table(op.DropTable(table.name), step, schema)
    table.name, schema.tables[operation.to] = operation.to, table
    schema.lost_tables.pop(operation.to, None)


@_apply.register
def _add_column(operation: op.AddColumn, step: Step, schema: Schema) -> None:
    table = schema.table(operation.table)
    table.columns.setdefault(operation.column, Defined(operation, step))
    table.lost_columns.pop(operation.column, None)


@_apply.register
def _drop_column(operation: op.DropColumn, step: Step, schema: Schema) -> None:
    table = schema.table(operation.table)
    table.columns.pop(operation.column, None)
    table.lost_columns.setdefault(operation.column, step)
    table.foreign_keys = {k: key for k, key in table.foreign_keys.items() if operation.column not in key.what.columns}


@_apply.register
def _rename_column(operation: op.RenameColumn, step: Step, schema: Schema) -> None:
    table, old, new = schema.table(operation.table), operation.column, operation.to
    if column := table.columns.pop(old, None):
        table.columns[new] = Defined(replace(column.what, column=new), column.step)
    table.lost_columns[old] = step
    table.lost_columns.pop(new, None)
    for name, key in table.foreign_keys.items():
        if old in key.what.columns:
            columns = tuple(new if each == old else each for each in key.what.columns)
            table.foreign_keys[name] = Defined(replace(key.what, columns=columns), key.step)


@_apply.register
def _alter_column(operation: op.AlterColumn, step: Step, schema: Schema) -> None:
    columns = schema.table(operation.table).columns
    if column := columns.get(operation.column):
        changes = _given(type=operation.type, required=operation.required, filled=operation.filled)
        columns[operation.column] = Defined(replace(column.what, **changes), column.step)


@_apply.register
def _add_foreign_key(operation: op.AddForeignKey, step: Step, schema: Schema) -> None:
    schema.table(operation.table).foreign_keys[operation.name] = Defined(operation, step)


@_apply.register
def _drop_constraint(operation: op.DropConstraint, step: Step, schema: Schema) -> None:
    table = schema.table(operation.table)
    if table.foreign_keys.pop(operation.name, None):
        table.lost_keys[operation.name] = step


@_apply.register
def _set_security(operation: op.SetSecurity, step: Step, schema: Schema) -> None:
    schema.table(operation.table).security = Defined(operation.enabled, step)


@_apply.register
def _create_policy(operation: op.CreatePolicy, step: Step, schema: Schema) -> None:
    schema.table(operation.table).policies[operation.name] = Defined(operation, step)


@_apply.register
def _alter_policy(operation: op.AlterPolicy, step: Step, schema: Schema) -> None:
    policies = schema.table(operation.table).policies
    known = policies.pop(operation.name, None)
    policy = known.what if known else op.CreatePolicy(operation.table, "", "", frozenset(), None, None, False)
    changes = _given(name=operation.to, roles=operation.roles or None, using=operation.using, check=operation.check)
    policies[operation.to] = Defined(replace(policy, **changes), known.step if known and len(changes) == 1 else step)


@_apply.register
def _drop_policy(operation: op.DropPolicy, step: Step, schema: Schema) -> None:
    if table := schema.tables.get(operation.table):
        table.policies.pop(operation.name, None)


@_apply.register
def _create_view(operation: op.CreateView, step: Step, schema: Schema) -> None:
    """Replacing a view keeps its grants, and forgets its options."""
    schema.table(operation.table).view = Defined(operation, step)
    schema.lost_tables.pop(operation.table, None)


@_apply.register
def _set_invoker(operation: op.SetInvoker, step: Step, schema: Schema) -> None:
    table = schema.tables.get(operation.table)
    if table and table.view:
        table.view = Defined(replace(table.view.what, invoker=operation.invoker), step)


@_apply.register
def _grant(operation: op.Grant, step: Step, schema: Schema) -> None:
    rights = {Right(role, privilege) for role in operation.roles & API_ROLES for privilege in operation.privileges}
    if operation.future:
        holders = [schema.default_rights[name] for name in operation.schemas]
    elif operation.schemas:
        holders = [table.rights for table in schema.tables.values() if table.name.schema in operation.schemas]
    else:
        holders = [schema.table(name).rights for name in operation.tables]
    for held in holders:
        (held.update if operation.allowed else held.difference_update)(rights)


@_apply.register
def _create_function(operation: op.CreateFunction, step: Step, schema: Schema) -> None:
    schema.functions.setdefault(operation.function, {})[operation.arity] = Defined(operation, step)
    if "execute" in operation.body.lower() and (protections := protections_in(operation.body)):
        schema.protectors[operation.function.name] = protections


@_apply.register
def _alter_function(operation: op.AlterFunction | op.DropFunction, step: Step, schema: Schema) -> None:
    overloads = schema.functions.get(operation.function, {})
    for arity in [arity for arity in overloads if operation.arity in (None, arity)]:
        function = overloads.pop(arity).what
        if isinstance(operation, op.AlterFunction):
            changes = _given(definer=operation.definer, pinned=operation.pinned)
            overloads[arity] = Defined(replace(function, **changes), step)


@_apply.register
def _create_event_trigger(operation: op.CreateEventTrigger, step: Step, schema: Schema) -> None:
    schema.on_create |= schema.protectors.get(operation.function.name, frozenset())


@_apply.register
def _run(operation: op.Run, step: Step, schema: Schema) -> None:
    """Code that builds SQL protects what it names, or everything if it goes through the catalogue."""
    called = operation.words & schema.protectors.keys()
    protections = operation.protections.union(*(schema.protectors[name] for name in called))
    if not protections:
        return
    bodies = [each.what.body.lower() for each in schema.all_functions() if each.what.function.name in called]
    everything = any(name in operation.words or any(name in body for body in bodies) for name in _CATALOGUES)
    for table in schema.tables.values():
        if everything or table.name.name.lower() in operation.words:
            _protect(table, protections, step)
    for name in schema.functions if Protection.SEARCH_PATH in protections else ():
        if everything or name.name.lower() in operation.words:
            _alter_function(op.AlterFunction(name, None, None, True), step, schema)


def _protect(table: Table, protections: frozenset[Protection], step: Step) -> None:
    if Protection.SECURITY in protections and not table.secured:
        table.security = Defined(True, step)
    if Protection.INVOKER in protections and table.view:
        table.view = Defined(replace(table.view.what, invoker=True), step)
    if Protection.REVOKE in protections:
        table.rights.clear()
    if Protection.DROP_POLICY in protections:
        table.policies.clear()


def _given(**changes: object) -> dict[str, Any]:
    return {name: value for name, value in changes.items() if value is not None}
