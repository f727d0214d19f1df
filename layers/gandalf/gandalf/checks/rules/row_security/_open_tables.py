"""Tables that an API serves with no row level security."""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Message, Project
from gandalf.checks.rules.row_security._grants import if_granted_by_default
from gandalf.checks.sql_edits import in_case_of, replacing
from gandalf.database import operations as op
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.schema.databases import databases_of
from gandalf.database.schema.model import Table
from gandalf.database.script import TextSpan
from gandalf.report.finding import Edit

_WRITTEN_NAME = r'(?i)table\s+(?:if\s+not\s+exists\s+)?((?:"[^"]+"|[\w.])+)'


def open_tables(project: Project) -> Iterator[tuple[DataApi, Table]]:
    for api in project.derive(data_apis_of):
        for table in api.database.head.tables.values():
            is_open = not table.secured and (table.security or table.name not in project.derive(_secured_elsewhere))
            if is_open and api.serves(table) and not table.view:
                yield api, table


def _secured_elsewhere(project: Project) -> set[op.QualifiedName]:
    """Some projects let an ORM make the tables, and keep the policies in a folder of their own."""
    tables = (table for database in project.derive(databases_of) for table in database.head.tables.values())
    return {table.name for table in tables if table.secured and not table.created}


def is_certain(api: DataApi, table: Table) -> bool:
    """A table that its grants make read-only may be meant for all to read."""
    return api.certain and is_writable(table)


def is_writable(table: Table) -> bool:
    return any(right.privilege in op.WRITES for right in table.grants.likely)


def describe_exposure(table: Table) -> Message:
    exposure = _describe_rights(table)
    return if_granted_by_default(exposure) if table.privileges & op.WRITES and not is_writable(table) else exposure


def _describe_rights(table: Table) -> Message:
    if table.privileges & op.WRITES:
        return Message(
            "Supabase and PostgREST serve {table} over HTTP, so anyone with the public key can read, change and delete "
            "every row.",
            table=table.name,
        )
    return Message(
        "Supabase and PostgREST serve {table} over HTTP, so anyone with the public key can read every row.",
        table=table.name,
    )


def enabling_statement(table: Table, example: TextSpan) -> str:
    """With the case and the spelling of the table's name that the example has."""
    written = re.search(_WRITTEN_NAME, example.text) if table.name == table.original_name else None
    name = written[1] if written and table.name.name.lower() in written[1].lower() else table.name
    return f"{in_case_of(example, 'alter table')} {name} {in_case_of(example, 'enable row level security')};"


def enabling_edits(table: Table) -> list[Edit]:
    if not table.created or table.name != table.original_name:
        return []
    span = table.created.span
    if span.script.text[span.start - 1 : span.start] == "'":  # inside a string that a block executes
        return []
    ending = span.text[-1]
    if ending != ";":  # a semicolon must not land in a comment at the end of the line
        ending += "\n;" if "--" in span.text.rpartition("\n")[2] else ";"
    return replacing(span.at(span.end - 1, span.end), f"{ending}\n{enabling_statement(table, span)}", within=span)
