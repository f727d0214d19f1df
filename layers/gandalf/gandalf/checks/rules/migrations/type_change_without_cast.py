"""A column is given a type that PostgreSQL cannot cast it to unasked.

The migration fails, even on an empty table. Text needs a `using` clause to become a date, a number, JSON or an enum.
That clause does not convert the column's default, which must be dropped first.

It leaves alone domains and the types of extensions, and a column whose type no migration shows.

Already in `migrations/1_coupons.sql`:
    create table coupons (id int, ends_at text);

In `migrations/2_ends_at.sql`:
  - alter table coupons alter column ends_at type timestamptz;
  + alter table coupons alter column ends_at type timestamptz using ends_at::timestamptz;
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._casts import Retyping, retypings
from gandalf.database.column_types import can_cast
from gandalf.database.paths import is_migration
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import changed_databases


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=schema_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        for each in retypings(database, database.head):
            if (step := each.at.step).new and each.is_refused:
                yield Violation(
                    Location.of_statement(step.span),
                    Message(
                        "{column} cannot be cast from {old} to {new}", column=each.column, old=each.old, new=each.new
                    ),
                    *_explain(each),
                    certain=is_migration(step.span.path),
                )


def _explain(each: Retyping) -> tuple[Message, Message]:
    if not each.refuses_values:
        return (
            Message("`using` does not convert the column's default, so the migration fails, even on an empty table."),
            Message("Drop the default before this statement, and set it again after."),
        )
    explanation = Message("PostgreSQL does not make this cast, so the migration fails, even on an empty table.")
    cast = f"{each.at.change.column}::{'' if can_cast(each.old, each.new, is_written_out=True) else 'text::'}{each.new}"
    return explanation, Message(
        "Say how each value is converted, as in `using {cast}`, and make sure that every stored value can be.",
        cast=cast,
    )
