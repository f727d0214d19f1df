"""What a migration's failure depends on, and how it is told."""

import re
from collections.abc import Sequence

from gandalf.change.rehearsal import Fact, FactKind
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Catalog, Relation
from gandalf_cli.rehearsal.engine.connection import Notice
from gandalf_cli.rehearsal.facts.writing import Wording, clip_at_space, make_fact
from gandalf_cli.rehearsal.migrations.history import ADDS, SqlStatement
from gandalf_cli.rehearsal.migrations.session import MigrationError

_NOT_NULL, _FOREIGN_KEY, _UNIQUE, _CHECK = "23502", "23503", "23505", "23514"
_CORRECT_IT = Message("Correct the statement. `gandalf rehearse` runs it again.")

# Each is an explanation and a fix.
ALWAYS = (
    Message("PostgreSQL refuses it after the earlier migrations, even with no rows. Nothing after it runs."),
    _CORRECT_IT,
)
ON_ANY_ROW = (
    Message("It passes on an empty database, and fails once the table has rows, whatever they hold."),
    Message("Give the existing rows a valid value first, with a default or an `update`."),
)
ON_VALUES = (
    Message("It passes on an empty database, and fails on the rows that were invented. Production's may differ."),
    Message("Look for such rows in production, and have the migration mend them first."),
)
ON_REAL_ROWS = (
    Message("It needs rows that no migration makes, so it fails on a new database. Production may have them."),
    Message("Make it do nothing where those rows are missing."),
)
IN_TRANSACTION = (
    Message("It runs inside a transaction, its own or its tool's, where PostgreSQL does not allow it."),
    Message("Move it to a migration of its own. With Drizzle, which wraps a whole deploy, ship it later."),
)
IN_OLD_TOOL = (
    Message("Supabase's CLI before 2.109 and Prisma before 7.4 run it in a transaction, where it is not allowed."),
    Message("Move it to a migration of its own, or upgrade the tool."),
)


def tell_failure(statement: SqlStatement, error: Notice, why: tuple[str, str], certain: bool, sql: str) -> Fact:
    said = clip_at_space(error.message)
    title = Message("The migration fails: {error}", error=said)
    title = title if certain else Message("The migration may fail: {error}", error=said)
    return make_fact(FactKind.MIGRATION_FAILS, statement, error.table, Wording(title, *why), error, sql, certain)


def fail_anew(failure: MigrationError, changed: Sequence[SqlStatement]) -> Fact:
    """Production may be fine, and no new database can be built. An unchanged file that fails points to the change."""
    statement, error = failure.statement, failure.error
    wording = Wording(
        Message("The migrations fail on a new database: {error}", error=clip_at_space(error.message)),
        Message("Run from the start and in order, they stop at {place}.", place=str(statement)),
        _CORRECT_IT,
    )
    at, sql = statement if statement in changed else changed[0], statement.excerpt(error.position)
    return make_fact(FactKind.MIGRATION_FAILS, at, "", wording, error, sql, certain=at is statement)


def needs_real_rows(statement: SqlStatement, error: Notice, shipped: Catalog) -> bool:
    """Of a statement that fails with no rows: whether it looks for some in a table that has shipped."""
    names = [each.name for each in shipped.relations.values()]
    if error.code == _FOREIGN_KEY:
        return any(f'table "{name}"' in error.detail for name in [*names, "buckets"])
    reads = re.search(r"\b(?:from|join|update)\b", statement.code)
    return error.code != _UNIQUE and bool(reads) and any(map(statement.names, names))


def fails_on_any_row(
    statement: SqlStatement, error: Notice, table: Relation, shipped: Catalog, earlier: Sequence[SqlStatement]
) -> bool:
    """Of one that fails only with rows: whether the columns at fault hold nothing that was invented."""
    named = re.search(r'column "([^"]+)"', error.message) or re.match(r"Key \((.+?)\)=", error.detail)
    checked = next((each.columns for each in table.checks if each.name == error.constraint), [])
    columns = named[1].replace('"', "").split(", ") if named else checked
    if statement.starts("insert|update"):
        return (
            error.code in (_NOT_NULL, _CHECK) and bool(columns) and all(_gives_constant(statement, c) for c in columns)
        )
    if not (before := shipped.same_as(table)) or before.oid != table.oid or not error.code.startswith("23"):
        return False
    newest = max((each.number for each in before.columns), default=0)
    old = {each.name for each in table.columns if each.number <= newest and not statement.is_about(ADDS, each.name)}
    writes = [each for each in earlier if each.starts("insert|update|with|do|select|call|merge")]
    if error.code == _FOREIGN_KEY:
        parent = error.detail.rpartition(" ")[2].strip('".')
        is_shipped = any(each.name == parent for each in shipped.relations.values())
        is_empty = not is_shipped and not any(each.names(parent) or each.starts("select|call") for each in writes)
        return is_empty and all(name not in old or table.column(name).required for name in columns)
    is_computed = error.code != _NOT_NULL and re.search(
        r"\bas \(|\busing\b(?! btree)|\bdefault [\w.]*\(", statement.code
    )
    copies = (
        e for e in writes if not e.starts("update") or re.search(r"\(|\bfrom\b", e.code) or any(map(e.names, old))
    )
    may_be_copied = any(each.names(table.name) or each.starts("select|call") for each in copies)
    is_added_here = bool(columns or " add " in statement.code.replace(" add constraint ", "")) and all(
        statement.is_about(ADDS, name) for name in columns
    )
    return (
        old.isdisjoint(columns or filter(statement.names, old))
        and not is_computed
        and (is_added_here or not may_be_copied)
    )


def _gives_constant(statement: SqlStatement, column: str) -> bool:
    """Or leaves it out of an insert."""
    if statement.starts("insert"):
        return bool(re.match(r"insert into [\w.]+ ?\(", statement.code)) and not statement.names(column)
    assignments = statement.code.partition(" where ")[0]
    return bool(re.search(rf"\b{re.escape(column.lower())} ?= ?(?:null|'[^']*'|-?\d+)(?:,|;|$| from )", assignments))
