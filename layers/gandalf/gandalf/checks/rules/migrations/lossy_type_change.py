"""A column that has shipped is given a type that rounds or cuts its values.

PostgreSQL converts each row without a word: 9.99 becomes 10, and a time of day is dropped. Changing the type back does
not restore them.

It leaves alone a `using` clause that computes the new value. It gives `info` where a value that does not fit fails the
migration instead, where only a time zone or a float's last digits are lost, and if the values may have been copied.

Already in `migrations/1_orders.sql`:
    create table orders (id int, net numeric);

In `migrations/2_net.sql`:
  - alter table orders alter column net type integer;
  + alter table orders alter column net type integer using round(net * 100);
"""

from collections.abc import Iterator
from typing import NamedTuple

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._casts import Retyping, retypings
from gandalf.database.column_types import FLOATS, INTEGERS, NUMBERS, TEXTS, TIMESTAMPS, ColumnType
from gandalf.database.operations import Conversion
from gandalf.database.paths import is_migration
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import changed_databases
from gandalf.database.schema.existing_data import new_steps

_ANY = float("inf")
# The digits before the point that each type holds exactly.
_DIGITS = {"smallint": 5, "integer": 10, "bigint": 19, "real": 6, "double precision": 15}


class _Loss(NamedTuple):
    what: Message
    certain: bool


@project_check(Scope.DB, Category.QUALITY, Severity.WARNING, needs=schema_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        changes = {each.at.step: each for each in retypings(database, database.head) if not each.is_refused}
        for step, data in new_steps(database) if changes else ():
            if not (each := changes.get(step)) or each.at.change.conversion is Conversion.EXPRESSION:
                continue
            table, column = each.at.change.table, each.at.change.column
            if data.has_values(table, column) and not each.at.column.computed and (loss := _loss(each)):
                yield Violation(
                    Location.of_statement(step.span),
                    Message("{column} narrows from {old} to {new}", column=each.column, old=each.old, new=each.new),
                    loss.what,
                    Message(
                        "Keep the type, or say with `using` how each value is converted. If no stored value is "
                        "affected, dismiss this finding with the reason."
                    ),
                    certain=loss.certain and is_migration(step.span.path) and not data.may_be_copied(table, column),
                )


def _loss(each: Retyping) -> _Loss | None:
    old, new = each.old, each.new
    if old.name in NUMBERS and new.name in NUMBERS:
        return _of_number(old, new)
    if old.name in TIMESTAMPS and new.name in ("date", "time", "timetz"):
        return _Loss(Message("Each value loses its time or its date, for good."), certain=True)
    if (old.name, new.name) in (("timestamptz", "timestamp"), ("timetz", "time")):
        return _Loss(Message("Each value loses its time zone, and is kept as the session's local time."), certain=False)
    if old.name in TEXTS and new.name in TEXTS and _length(new) < _length(old):
        if each.at.change.conversion is Conversion.CAST:
            return _Loss(Message("The cast cuts each longer value short, for good."), certain=True)
        return _does_not_fit()
    return None


def _of_number(old: ColumnType, new: ColumnType) -> _Loss | None:
    rounded = Message("Each value is rounded to fit, with no error, and for good.")
    if _scale(new) < _scale(old):  # to give a float a fixed scale is the usual way to mend a column of money
        return _Loss(rounded, certain=old.name not in FLOATS or _scale(new) == 0)
    if new.name in FLOATS:
        digits = old.sizes[0] if old.name == "numeric" and old.sizes else _digits(old)
        return _Loss(rounded, certain=new.name == "real") if digits > _digits(new) else None
    return _does_not_fit() if _digits(new) < _digits(old) else None


def _does_not_fit() -> _Loss:
    return _Loss(Message("The migration fails if a stored value does not fit."), certain=False)


def _scale(number: ColumnType) -> float:
    if number.name == "numeric" and number.sizes:
        return (*number.sizes, 0)[1]
    return 0 if number.name in INTEGERS else _ANY


def _digits(number: ColumnType) -> float:
    return (
        number.sizes[0] - _scale(number)
        if number.name == "numeric" and number.sizes
        else _DIGITS.get(number.name, _ANY)
    )


def _length(text: ColumnType) -> float:
    return text.sizes[0] if text.sizes else 1 if text.name == "char" else _ANY
