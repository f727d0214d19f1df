"""A view that the API serves lacks `security_invoker`, so it shows rows that policies hide.

By default a view reads its tables with its owner's rights, to which row level security does not apply.

It leaves alone a view of a table that all may read. It gives `info` if the view says `security_invoker = false`,
filters by `auth.uid()`, or is a materialized view of counts or sums.

A foreign table that the API serves gives `info` too: what it shows is up to the other server.

In `supabase/migrations/1_notes.sql`:
    create table notes (id int, title text);
    alter table notes enable row level security;
  - create view titles as select title from notes;
  + create view titles with (security_invoker = true) as select title from notes;
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security._grants import Exposure, if_granted_by_default, opening_step
from gandalf.checks.sql_edits import in_case_of, inserting
from gandalf.database import operations as op
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.related_files import schema_files
from gandalf.database.schema.model import Schema, Table
from gandalf.database.sql.cursor import Cursor
from gandalf.report.finding import Edit

_SYSTEM_SCHEMAS = ("pg_catalog", "information_schema")


@project_check(Scope.RLS, Category.RLS, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api in project.derive(data_apis_of):
        base, head = api.database.base, api.database.head
        for table in head.tables.values():
            exposure = _exposure(api, head, table)
            is_new = exposure and exposure > _exposure(api, base, base.tables.get(table.original_name))
            cause = opening_step(table.view.step, table.grants) if is_new and table.view else None
            if cause and table.view and (step := api.database.blame(cause, table.name)):
                view, hidden = table.view.value, _bypassed(api, head, table)
                yield _foreign(table, step) if view.foreign else _violation(api, view, step, hidden, exposure)


def _exposure(api: DataApi, schema: Schema, table: Table | None) -> Exposure:
    if not table or not _bypassed(api, schema, table):
        return Exposure.NONE
    return Exposure.of(possible=True, likely=any(right.privilege == "select" for right in table.grants.likely))


def _bypassed(api: DataApi, schema: Schema, table: Table) -> list[op.QualifiedName]:
    """What the view reads that its users could not. A table that was not seen is taken to have policies."""
    if not (table.view and api.serves(table) and "select" in table.privileges) or table.view.value.invoker:
        return []
    if table.view.value.foreign:
        return [table.name]
    sources = sorted(name for name in table.view.value.sources if name.schema not in _SYSTEM_SCHEMAS)
    return [name for name in sources if name not in schema.tables or not _is_readable_by_all(api, schema.tables[name])]


def _is_readable_by_all(api: DataApi, table: Table) -> bool:
    if table.view or not table.created or not api.serves(table):
        return False
    reading = (each.value for each in table.policies.values() if each.value.command in ("select", "all"))
    for_all = (policy for policy in reading if policy.roles & {op.PUBLIC, "anon"} and not policy.restrictive)
    return not table.secured or any(policy.using and policy.using.always_true for policy in for_all)


def _violation(
    api: DataApi, view: op.CreateView, step: op.Step, hidden: list[op.QualifiedName], exposure: Exposure
) -> Violation:
    """One that says `security_invoker = false`, or picks its caller's rows itself, is meant to run as its owner."""
    is_meant = view.invoker is False or _is_summary(view) or re.search(r"auth \. (?:uid|jwt) \(", view.query)
    is_known = any(name in api.database.head.tables or name.schema == "auth" for name in hidden)
    explanation = Message(
        "It reads {tables} with its owner's rights, so the API shows all its rows to everyone.",
        tables=", ".join(map(str, hidden)),
    )
    is_likely = exposure is Exposure.LIKELY
    return Violation(
        Location.of_statement(step.span),
        Message("View {table} passes by row level security", table=view.table),
        explanation if is_likely else if_granted_by_default(explanation),
        Message("Revoke it from `anon` and `authenticated`, or move it to a schema that the API does not serve.")
        if view.materialized
        else Message("Make it `with (security_invoker = true)`, or revoke it from `anon` and `authenticated`."),
        edits=_make_invoker(step) if step.operation == view and not view.materialized and view.invoker is None else (),
        certain=api.certain and is_likely and (is_known or not api.database.complete) and not is_meant,
    )


def _foreign(table: Table, step: op.Step) -> Violation:
    return Violation(
        Location.of_statement(step.span),
        Message("The API serves a foreign table, which cannot have policies"),
        Message("Whoever is granted {table} can read all that the other server returns.", table=table.name),
        Message("Revoke it from `anon` and `authenticated`, or move it to a schema that the API does not serve."),
        certain=False,
    )


def _is_summary(view: op.CreateView) -> bool:
    """A ranking or a total is often made for all to see, unless it names accounts by what only `auth` holds."""
    names_accounts = ("auth", "users") in view.sources and re.search(r"\b(?:email|phone|raw_\w+)\b", view.query)
    return view.materialized and bool(re.search(r"\b(?:count|sum|avg) \(", view.query)) and not names_accounts


def _make_invoker(step: op.Step) -> list[Edit]:
    sql = Cursor(step.span)
    query, options = sql.after("as"), sql.after("with")
    if not query:
        return []
    if options and options.at < query.at:
        return inserting(step.span, options.rest[0].start + 1, "security_invoker = true, ")
    option = f" {in_case_of(step.span, 'with')} (security_invoker = true)"
    return inserting(step.span, sql.tokens[query.at - 2].end, option)
