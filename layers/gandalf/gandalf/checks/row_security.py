"""Tables that an API serves with no row level security."""

import re
from collections.abc import Iterator

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at, in_case_of, replacing
from gandalf.code.project import Project
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.operations import WRITES, Name
from gandalf.database.schema.databases import databases_of
from gandalf.database.schema.model import Table
from gandalf.database.script import Place
from gandalf.report.finding import Category, Edit
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_WRITTEN_NAME = re.compile(r'table\s+(?:if\s+not\s+exists\s+)?((?:"[^"]+"|[\w.])+)', re.IGNORECASE)


@check("table_without_rls", Scope.RLS, Category.RLS, Severity.CRITICAL)
def table_without_rls(project: Project) -> Iterator[Hit]:
    """A table that the API serves is made without row level security."""
    for api in project.derive(data_apis_of):
        for table in _open_tables(project, api):
            if table.created and table.created.new and not table.security:
                yield hit_at(
                    table.created.place,
                    Message("Table {table} has no row level security", table=table.name),
                    _exposure(table),
                    Message(
                        "Add `{statement}` after it. Then add a policy for each thing that users may do: with none, "
                        "only the service role gets in.",
                        statement=_enabling(table, table.created.place),
                    ),
                    edits=_enable(table),
                    certain=_is_certain(api, table),
                )


@check("rls_disabled", Scope.RLS, Category.RLS, Severity.CRITICAL)
def rls_disabled(project: Project) -> Iterator[Hit]:
    """Row level security is switched off, or the statement that switched it on is removed."""
    for api in project.derive(data_apis_of):
        for table in _open_tables(project, api):
            before = api.history.base.tables.get(table.first_name)
            if table.security and table.security.step.new:
                yield _switched_off(api, table, table.security.step.place, before)
            elif before and before.security and before.secured and before.security.step.removed:
                yield _no_longer_on(project, api, table, before.security.step.place)


def _switched_off(api: DataApi, table: Table, place: Place, before: Table | None) -> Hit:
    was_off = before is not None and before.created is not None and not before.secured
    enabling = re.sub(r"\bdisable(?=\s+row\b)", in_case_of(place, "enable"), place.text, flags=re.IGNORECASE)
    return hit_at(
        place,
        Message("Row level security is switched off on {table}", table=table.name),
        _exposure(table),
        Message("Keep it on, and write a policy for the access that is missing. The service role needs none."),
        edits=replacing(place, enabling),
        certain=_is_certain(api, table) and not was_off,
    )


def _no_longer_on(project: Project, api: DataApi, table: Table, removed: Place) -> Hit:
    return hit_at(
        removed,
        Message("Row level security is no longer switched on for {table}", table=table.name),
        _exposure(table),
        Message("Put back `{statement}`", statement=_enabling(table, removed)),
        edits=_enable(table) if table.created and table.created.place.path in project.change.files else (),
        certain=_is_certain(api, table) and removed.script.whole,
    )


def _open_tables(project: Project, api: DataApi) -> list[Table]:
    elsewhere = project.derive(_secured_apart)
    tables = api.history.head.tables.values()
    unsecured = (table for table in tables if not table.secured and (table.security or table.name not in elsewhere))
    return [table for table in unsecured if api.serves(table) and not table.view]


def _secured_apart(project: Project) -> set[Name]:
    """Some projects let an ORM make the tables, and keep the policies in a folder of their own."""
    tables = (table for history in project.derive(databases_of).histories for table in history.head.tables.values())
    return {table.name for table in tables if table.secured and not table.created}


def _is_certain(api: DataApi, table: Table) -> bool:
    """A table that its grants make read-only may be meant for all to read."""
    return api.certain and bool(table.privileges & WRITES)


def _exposure(table: Table) -> Message:
    if table.privileges & WRITES:
        return Message(
            "Supabase and PostgREST serve {table} over HTTP, so anyone with the public key can read, change and delete "
            "every row.",
            table=table.name,
        )
    return Message(
        "Supabase and PostgREST serve {table} over HTTP, so anyone with the public key can read every row.",
        table=table.name,
    )


def _enabling(table: Table, model: Place) -> str:
    written = _WRITTEN_NAME.search(model.text) if table.name == table.first_name else None
    name = written[1] if written and table.name.name.lower() in written[1].lower() else table.name
    return f"{in_case_of(model, 'alter table')} {name} {in_case_of(model, 'enable row level security')};"


def _enable(table: Table) -> list[Edit]:
    if not table.created or table.name != table.first_name:
        return []
    place = table.created.place
    if place.script.text[place.start - 1 : place.start] == "'":  # inside a string that a block executes
        return []
    ending = ";" if place.text.endswith(";") else place.text[-1] + "\n;" * ("--" in place.text.rpartition("\n")[2])
    ending += "" if ending.endswith(";") else ";"
    return replacing(place.at(place.end - 1, place.end), f"{ending}\n{_enabling(table, place)}", within=place)
