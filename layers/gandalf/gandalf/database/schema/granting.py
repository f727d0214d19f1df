"""Applying grants and revocations to a schema."""

from collections.abc import Collection, Iterable

from gandalf.database import operations as op
from gandalf.database.operations import Step
from gandalf.database.schema.model import API_ROLES, EVERY_SCHEMA, SUPABASE_ROLES, Grants, Right, Schema


def apply_grant(schema: Schema, grant: op.Grant | op.GrantExecute | op.GrantUsage, step: Step) -> None:
    if isinstance(grant, op.GrantUsage):
        for users in (schema.schema_users[name] for name in grant.schemas):
            (users.update if grant.allowed else users.difference_update)(grant.roles)
        return
    privileges = grant.privileges if isinstance(grant, op.Grant) else [op.EXECUTE]
    rights = rights_of(grant.roles & (API_ROLES | SUPABASE_ROLES), privileges)
    if grant.future:
        _alter_defaults(schema, grant.schemas or [EVERY_SCHEMA], rights, grant.allowed)
        return
    for grants in _granted_tables(schema, grant) if isinstance(grant, op.Grant) else _granted_functions(schema, grant):
        if grant.allowed:
            _add(grants, rights, step)
        else:
            revoke(grants, rights)


def rights_of(roles: Iterable[str], privileges: Collection[str]) -> set[Right]:
    return {Right(role, privilege) for role in roles for privilege in privileges}


def revoke(grants: Grants, rights: set[Right]) -> None:
    grants.known -= rights
    grants.assumed -= rights


def _add(grants: Grants, rights: set[Right], step: Step) -> None:
    grants.is_explicit |= any(right.role in SUPABASE_ROLES for right in rights)
    if added := {right for right in rights if right.role in API_ROLES} - grants.known:
        grants.known |= added
        grants.assumed -= added
        grants.widened = step


def _alter_defaults(schema: Schema, names: Iterable[str], rights: set[Right], allowed: bool) -> None:
    """Those of one schema add to those of all, so neither kind revokes the other. Supabase's own are for `public`."""
    for name in names:
        if allowed:
            schema.default_rights[name] |= rights
        else:
            schema.default_rights[name] -= rights
            schema.supabase_rights -= rights if name == op.PUBLIC else set()


def _granted_tables(schema: Schema, grant: op.Grant) -> list[Grants]:
    if grant.schemas:
        return [table.grants for table in schema.tables.values() if table.name.schema in grant.schemas]
    return [schema.table(name).grants for name in grant.tables]


def _granted_functions(schema: Schema, grant: op.GrantExecute) -> list[Grants]:
    if grant.schemas:
        return [grants for (name, _), grants in schema.function_grants.items() if name.schema in grant.schemas]
    overloads = ((name, each, arity) for name, arity in grant.functions for each in schema.functions.get(name, ()))
    return [schema.function_grants[name, each] for name, each, arity in overloads if arity in (None, each)]
