"""A foreign key that deleted its rows with their parent no longer does.

A key that is dropped and added again does not keep its `on delete cascade`. Deleting a parent then fails, or leaves
orphans behind.

It leaves alone a key that is added again as it was. It gives `info` if the key sets null instead.

Already in `migrations/1_notes.sql`:
    create table notes (user_id int references users on delete cascade);

In `migrations/2_key.sql`:
    alter table notes drop constraint notes_user_id_fkey;
  - alter table notes add foreign key (user_id) references users;
  + alter table notes add foreign key (user_id) references users on delete cascade;
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.sql_edits import in_case_of, replacing
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat
from gandalf.database.readers.django import DatabaseLevelKey
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.model import Table
from gandalf.database.script import TextSpan
from gandalf.report.finding import Edit

# What to replace so that a key cascades: its present rule, or else the position where a rule goes.
_CASCADING = {
    SchemaFormat.PRISMA: [
        (r"onDelete: *\w+", "onDelete: Cascade"),
        (r"(?<=\])(?=[^\[\]]*\)[^\])]*$)", ", onDelete: Cascade"),
    ],
    SchemaFormat.DJANGO: [(r"\b(?:PROTECT|RESTRICT|DO_NOTHING)\b", "CASCADE")],
    SchemaFormat.ALEMBIC: [
        (r"""ondelete=(?:None|["'][\w ]+["'])""", 'ondelete="CASCADE"'),
        (r"(?=,?\s*\)$)", ', ondelete="CASCADE"'),
    ],
    SchemaFormat.SQL: [
        (r"(?i)on\s+delete\s+(?:restrict|no\s+action)", "on delete cascade"),
        (r'(?i)references\s+[\w."`]++(?:\s*\([^)]*\))?+(?!\s+match\b)', r"\g<0> on delete cascade"),
    ],
}


@project_check(Scope.DB, Category.QUALITY, Severity.WARNING, needs=schema_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        for table in database.head.tables.values():
            before = database.base.tables.get(table.original_name) or database.base.tables.get(table.name)
            for key in before.foreign_keys.values() if before else ():
                if key.value.on_delete == op.CASCADE:
                    yield from _lost_cascade(database, table, key.value)


def _lost_cascade(database: Database, table: Table, old: op.AddForeignKey) -> Iterator[Violation]:
    keys = [key for key in table.foreign_keys.values() if key.value.columns == old.columns]
    if any(key.value.on_delete == op.CASCADE for key in keys):
        return
    parent, columns = old.target, ", ".join(old.columns)
    title = Message("Foreign key {table}({columns}) no longer cascades", table=table.name, columns=columns)
    fix = Message("Keep the cascade, or delete those rows in the code that deletes their parent.")
    if keys and (step := keys[-1].step).new:
        refuses = keys[-1].value.on_delete in ("restrict", op.NO_ACTION)
        edits = _cascade(database.format, step.span, old) if refuses else ()
        explanation = Message(
            "Deleting from {parent} deleted these rows too. It now leaves them behind.", parent=parent
        )
        if refuses:
            explanation = Message(
                "Deleting from {parent} deleted these rows too. It now fails while such a row points at it.",
                parent=parent,
            )
        yield Violation(Location.of_statement(step.span), title, explanation, fix, edits=edits, certain=refuses)
    elif (dropped := table.dropped_keys.get(old.name)) and dropped.new and parent not in database.head.former_tables:
        is_replaced = any(key.step.new for key in table.foreign_keys.values())
        if not any(column in table.former_columns for column in old.columns):
            explanation = Message(
                "The key is dropped and not added again, so deleting from {parent} leaves orphans.", parent=parent
            )
            yield Violation(Location.of_statement(dropped.span), title, explanation, fix, certain=not is_replaced)


def _cascade(schema_format: SchemaFormat, span: TextSpan, old: op.AddForeignKey) -> list[Edit]:
    # A Python migration's call ends in a bracket. What does not is SQL in a string.
    in_string = schema_format in (SchemaFormat.ALEMBIC, SchemaFormat.DJANGO) and not span.text.endswith(")")
    is_sql = schema_format is SchemaFormat.SQL or in_string or re.match(r"(?i)alter\s", span.text)
    for pattern, replacement in _CASCADING[SchemaFormat.SQL if is_sql else schema_format]:
        if match := re.search(pattern, span.text):
            text = match.expand(replacement).replace("on delete cascade", in_case_of(span, "on delete cascade"))
            text = "DB_CASCADE" if text == "CASCADE" and isinstance(old, DatabaseLevelKey) else text
            return replacing(span.at(span.start + match.start(), span.start + match.end()), text, within=span)
    return []
