"""A policy that is always true lets the API's users insert, update or delete any row.

Policies add up, so one that is always true overrides the stricter ones. Naming it for the server does not limit it.

It leaves alone policies for `select` only, and for the service role. It gives `info` for a form that anyone may send,
and beside a restrictive policy.

In `supabase/migrations/1_notes.sql`:
  - create policy "Delete notes" on notes for delete using (true);
  + create policy "Delete notes" on notes for delete using ((select auth.uid()) = user_id);
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security._grants import Exposure, if_granted_by_default
from gandalf.checks.rules.row_security._policies import newly_faulty
from gandalf.checks.sql_edits import in_case_of, inserting, replacing
from gandalf.database import operations as op
from gandalf.database.related_files import schema_files
from gandalf.database.schema.model import API_ROLES, Right, Schema, Table
from gandalf.database.sql.cursor import Cursor
from gandalf.report.finding import Edit

_OWNER = re.compile(r"(?:user|owner|author|creator|profile|account|sender)_?id|created_?by|owner", re.IGNORECASE)
_FOR_SERVER = re.compile(r"service|system|server|backend|webhook|cron", re.IGNORECASE)
_FOR_ALL = re.compile(r"any ?one|every ?one|public|anon|visitor|guest", re.IGNORECASE)


@project_check(Scope.RLS, Category.RLS, Severity.CRITICAL, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api, table, policy, step in newly_faulty(project, _exposure):
        needs_login = policy.roles & API_ROLES == {"authenticated"}
        likely = _open_writes(table.grants.likely, policy)
        explanation = Message(
            '"{policy}" lets {who} {writes} any row. Policies add up, so a stricter one does not narrow it.',
            policy=policy.name,
            who=Message("any signed-in user") if needs_login else Message("anyone with the public key"),
            writes=", ".join(sorted(likely or _open_writes(table.rights, policy))),
        )
        yield Violation(
            Location.of_statement(step.span),
            Message("An always-true policy allows any write to {table}", table=table.name),
            explanation if likely else if_granted_by_default(explanation),
            Message(
                "Tie it to the row's owner, as in `(select auth.uid()) = user_id`. If only the server writes, drop the "
                "policy or limit it `to service_role`: that role is not subject to policies."
            ),
            edits=_narrow(table, policy, step),
            certain=api.certain and bool(likely) and not _may_be_meant(table, policy),
        )


def _exposure(_: Schema, table: Table, policy: op.CreatePolicy) -> Exposure:
    return Exposure.of(_open_writes(table.rights, policy), _open_writes(table.grants.likely, policy))


def _open_writes(rights: set[Right], policy: op.CreatePolicy) -> set[str]:
    """An insert is judged by `with check`, or else by `using`. The rows that can be reached, by `using` alone."""
    for_insert, for_others = policy.check or policy.using, policy.using
    conditions = {write: for_insert if write == "insert" else for_others for write in op.WRITES}
    granted = {right.privilege for right in rights if policy.roles & {op.PUBLIC, right.role} or right.role == op.PUBLIC}
    if policy.restrictive or not policy.roles & API_ROLES:
        return set()
    opened = {write for write, condition in conditions.items() if condition and condition.always_true}
    return {write for write in opened & granted if policy.command in (write, "all")}


def _may_be_meant(table: Table, policy: op.CreatePolicy) -> bool:
    """A restrictive policy narrows the others, and a contact form or a waiting list takes rows from anyone."""
    if any(other.value.restrictive and other.value.command != "select" for other in table.policies.values()):
        return True
    is_for_all = ("anon" in policy.roles or _FOR_ALL.search(policy.name)) and not _FOR_SERVER.search(policy.name)
    has_owner = any(_keys_to_users(table)) or any(map(_OWNER.fullmatch, table.columns))
    return policy.command == "insert" and bool(is_for_all) and not has_owner and table.name.schema != "storage"


def _keys_to_users(table: Table) -> list[tuple[str, ...]]:
    return [key.columns for key, _ in table.foreign_keys.values() if key.target == ("auth", "users")]


def _narrow(table: Table, policy: op.CreatePolicy, step: op.Step) -> list[Edit]:
    """There is a correction only where the policy's name says that it is for the server, or the table has one owner."""
    sql = Cursor(step.span)
    clauses = list(filter(None, (sql.after("using"), sql.after("with check"))))
    if step.operation != policy or not clauses or not all(clause.rest for clause in clauses):
        return []
    if _FOR_SERVER.search(policy.name) and not sql.has("to"):
        start = sql.tokens[clauses[0].at - (1 if sql.has("using") else 2)].start
        return inserting(step.span, start, f"{in_case_of(step.span, 'to')} service_role ")
    owners, conditions = _keys_to_users(table), filter(None, (policy.using, policy.check))
    if len(owners) != 1 or policy.command == "all" or not all(condition.always_true for condition in conditions):
        return []
    owner = next(iter(owners[0]), "")
    rule = f"((select auth.uid()) = {owner})" if owner.islower() else f'((select auth.uid()) = "{owner}")'
    groups = sql.span_of(clauses[0].rest[0], clauses[-1].rest[0])
    return replacing(groups, f" {in_case_of(step.span, 'with check')} ".join([rule] * len(clauses)), within=step.span)
