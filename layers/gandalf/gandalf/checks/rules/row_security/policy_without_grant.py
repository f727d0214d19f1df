"""A policy allows a command that its role is not granted, so every such call fails.

A policy only narrows a grant. Hosted Supabase no longer grants new tables to `anon` and `authenticated`, and without a
grant the API answers "permission denied" (42501).

It leaves alone a table that got default grants, and a policy that is restrictive or for the service role. Where it is
unknown whether the project has default grants, it gives one `info` for all the change's tables. The setting
`database.default_grants` says which.

Already in `supabase/config.toml`:
    [api]
    auto_expose_new_tables = false

In `supabase/migrations/1_notes.sql`:
    create table notes (id int, user_id uuid);
    alter table notes enable row level security;
    create policy "Own notes" on notes for select to authenticated using ((select auth.uid()) = user_id);
  + grant select on notes to authenticated;
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.database import operations as op
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.related_files import schema_files
from gandalf.database.schema.granting import rights_of
from gandalf.database.schema.model import API_ROLES, Right, Table

_FOR_NO_USER = re.compile(
    r"false|\(*(?:select )?auth \. (?:role|jwt) \(\)(?:(?! or ).)* = 'service_role'(?: : : text)?\)*"
)
_MAX_NAMED = 10


class _Gap(NamedTuple):
    table: Table
    policy: op.CreatePolicy
    step: op.Step
    roles: list[str]
    # Whether default grants would close it.
    is_assumed: bool


@project_check(Scope.RLS, Category.RLS, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api in project.derive(data_apis_of):
        gaps = [gap for table in api.database.head.tables.values() for gap in _gaps(api, table)]
        # A schema of the project's own is often granted by hand, when it is exposed in the dashboard.
        granted = {op.PUBLIC, *(table.name.schema for table in api.database.head.tables.values() if table.rights)}
        for gap in (gap for gap in gaps if not gap.is_assumed):
            yield _refused(gap, api.certain and api.database.complete and gap.table.name.schema in granted)
        if assumed := [gap for gap in gaps if gap.is_assumed]:
            yield _may_be_refused(assumed)


def _gaps(api: DataApi, table: Table) -> Iterator[_Gap]:
    grants = table.grants
    if not table.created or not table.secured or table.name.schema not in api.schemas or grants.is_built_at_run_time:
        return
    if grants.may_have_defaults and not grants.is_explicit and not table.created.new:  # it is in use with no other
        return
    for policy, step in table.policies.values():
        conditions = [each.text for each in (policy.using, policy.check) if each]
        if not step.new or not policy.command or policy.restrictive or all(map(_FOR_NO_USER.fullmatch, conditions)):
            continue
        # What it had from the start and has no longer was revoked on purpose.
        needs = {role: _any_of(role, policy) for role in sorted(policy.roles & API_ROLES)}
        if roles := [role for role, needed in needs.items() if needed.isdisjoint(grants.known | grants.initial)]:
            yield _Gap(table, policy, step, roles, grants.may_have_defaults)


def _any_of(role: str, policy: op.CreatePolicy) -> set[Right]:
    """A policy for all roles, or all commands, is of use once one of them is granted."""
    roles = API_ROLES if role == op.PUBLIC else {role, op.PUBLIC}
    return rights_of(roles, op.PRIVILEGES if policy.command == "all" else [policy.command])


def _grant(gap: _Gap) -> str:
    privileges = "select, insert, update, delete" if gap.policy.command == "all" else gap.policy.command
    roles = ", ".join(sorted({"authenticated" if role == op.PUBLIC else role for role in gap.roles}))
    return f"grant {privileges} on {gap.table.name} to {roles};"


def _refused(gap: _Gap, certain: bool) -> Violation:
    return Violation(
        Location.of_statement(gap.step.span),
        Message("A policy on {table} has no grant", table=gap.table.name),
        Message(
            'The table has no default grants, and no migration grants what "{policy}" allows. So each such call fails '
            "with `permission denied` (42501).",
            policy=gap.policy.name,
        ),
        Message("Add `{statement}`", statement=_grant(gap)),
        certain=certain,
        cause=str(gap.table.name) if certain else gap.table.name.schema,
    )


def _may_be_refused(gaps: list[_Gap]) -> Violation:
    names = list(dict.fromkeys(str(gap.table.name) for gap in gaps))
    return Violation(
        Location.of_statement(gaps[0].step.span),
        Message("New policies may have no grant"),
        Message(
            "No migration grants what the new policies on {tables} allow. Hosted Supabase no longer grants new tables "
            "by default, and without a grant each call fails with `permission denied` (42501).",
            tables=", ".join(names[:_MAX_NAMED]) + ", …" * (len(names) > _MAX_NAMED),
        ),
        Message(
            "Add grants such as `{statement}` If the project still has default grants, set `database.default_grants` "
            "to `true`.",
            statement=_grant(gaps[0]),
        ),
        certain=False,
    )
