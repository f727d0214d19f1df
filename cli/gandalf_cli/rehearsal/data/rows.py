"""Filling every table with a row for each invented user.

Triggers and foreign keys are off meanwhile, so a row holds just what it was given, whatever the order of the tables.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, product

from gandalf_cli.rehearsal.data.catalog import OBJECTS, USERS, Catalog, Column, Constraint, Relation
from gandalf_cli.rehearsal.data.ranks import team_ranks
from gandalf_cli.rehearsal.data.values import (
    FRIEND,
    OWNER,
    WITH_ROWS,
    User,
    alternatives,
    invent,
    is_id,
    is_text,
    lowest_rank,
)
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, execute, literal, records

WITHOUT_TRIGGERS = "set local session_replication_role = replica"
WITH_TRIGGERS = "set local session_replication_role = origin"
_MAX_TRIES, _MAX_COMBINATIONS = 80, 5000

Values = dict[str, str | None]


@dataclass(frozen=True)
class InventedRow:
    table: Relation
    values: Values

    def insert(self, columns: Iterable[str] | None = None) -> str:
        given = [self.table.column(name) for name in self.values if columns is None or name in columns]
        if not given:
            return f"insert into {self.table.sql} default values"
        names, values = ", ".join(c.sql for c in given), ", ".join(literal(self.values[c.name]) for c in given)
        overriding = " overriding system value" if any(c.has_default and c.category == "N" for c in given) else ""
        return f"insert into {self.table.sql} ({names}){overriding} values ({values})"

    def filter(self, columns: Iterable[str] | None = None) -> str:
        """A condition that picks it out by one of these columns."""
        usable = [c for c in self.table.columns if self.values.get(c.name) and (columns is None or c.name in columns)]
        if self.table.sql == OBJECTS:
            usable = [each for each in usable if each.name in ("bucket_id", "name")]
        else:
            telling = [c for c in usable if is_id(c) or OWNER.name in str(self.values[c.name]) or c.unique]
            usable = [c for c in telling if c.category != "U" or c.base_type in ("uuid", "citext")][:1]
        return " and ".join(f"{each.sql} = {literal(self.values[each.name])}" for each in usable)

    def but(self, changes: Mapping[str, str | None]) -> "InventedRow":
        return replace(self, values=self.values | dict(changes))


@dataclass
class Rows:
    by_table: dict[str, dict[User, InventedRow]] = field(default_factory=dict)
    # The tables that the migrations themselves have put rows in.
    seeded: set[str] = field(default_factory=set)

    def of(self, table: Relation, user: User) -> InventedRow | None:
        return self.by_table.get(table.sql, {}).get(user)


@dataclass
class Filling:
    """What is kept of a fill: by table the statements that made its rows, and the oids of those with no others."""

    inserts: dict[str, list[str]]
    only_invented: list[int]

    @classmethod
    def of(cls, rows: Rows, catalog: Catalog) -> "Filling":
        tables = [each for each in catalog.tables if not each.is_partition]
        inserts = {each.name: [row.insert() for row in rows.by_table[each.sql].values()] for each in tables}
        return cls(inserts, [each.oid for each in tables if each.sql not in rows.seeded])


@contextmanager
def without_triggers(connection: Connection) -> Iterator[None]:
    execute(connection, WITHOUT_TRIGGERS)
    yield
    execute(connection, WITH_TRIGGERS)


def with_rows(setup: Sequence[str], statements: Sequence[str]) -> str:
    """A script for a person, which keeps nothing."""
    prepared = [WITHOUT_TRIGGERS, *setup, WITH_TRIGGERS] if setup else []
    return "\n".join(each.rstrip(";") + ";" for each in ["begin", *prepared, *statements, "rollback"])


def deletion(table: Relation, users: Iterable[User]) -> str:
    return f"delete from {table.sql} r where row(r.*)::text ~ {literal('|'.join(user.pattern for user in users))}"


def remove_rows(connection: Connection, catalog: Catalog, wholly: Container[int] = ()) -> None:
    """Those that hold an invented value, copies included, and all of the tables with these oids."""
    tables = (each for each in catalog.relations.values() if each.is_table)
    deletions = [f"delete from {each.sql}" if each.oid in wholly else deletion(each, WITH_ROWS) for each in tables]
    execute(connection, "; ".join([WITHOUT_TRIGGERS, *deletions, WITH_TRIGGERS]))


def account_of(catalog: Catalog, user: User, metadata: str = "{}") -> InventedRow:
    values = {"id": user.id, "email": user.email, "raw_user_meta_data": metadata, "raw_app_meta_data": "{}"}
    return InventedRow(
        catalog.relations[USERS], {**values, "created_at": "2020-01-01", "email_confirmed_at": "2020-01-01"}
    )


def fill(connection: Connection, catalog: Catalog, is_supabase: bool, forcing: bool = False) -> Rows:
    """Inside a transaction. If it is `forcing`, a check or a row that is in the way is dropped."""
    rows, tables = Rows(), [each for each in catalog.tables if not each.is_partition]
    asked = " union all ".join(f"select {literal(t.sql)} as name where exists (select from {t.sql})" for t in tables)
    rows.seeded = {each["name"] for each in records(connection, asked)} if tables else set()
    filler, own = _Filler(connection, catalog, rows, forcing), {each.sql for each in tables}
    with without_triggers(connection):
        if is_supabase:
            accounts = {user: account_of(catalog, user) for user in WITH_ROWS}
            rows.by_table[USERS] = {
                u: row for u, row in accounts.items() if not attempt(connection, row.insert()).error
            }
        for table in (each for child in tables for each in (*catalog.ancestors(child), child)):
            if table.sql in own and table.sql not in rows.by_table:
                filler.fill(table)
    return rows


class _Filler:
    def __init__(self, connection: Connection, catalog: Catalog, rows: Rows, forcing: bool) -> None:
        self._connection, self._catalog, self._rows, self._forcing = connection, catalog, rows, forcing

    def fill(self, table: Relation) -> None:
        made = self._rows.by_table[table.sql] = {}
        drafts = {user: self._draft(table, user) for user in WITH_ROWS}
        if not attempt(self._connection, "; ".join(each.insert() for each in drafts.values())).error:
            made |= drafts
            return
        for user, draft in drafts.items():
            if not (row := self._insert(draft, user)):
                break
            made[user] = row

    def _draft(self, table: Relation, user: User) -> InventedRow:
        values: Values = {}
        checked = {name for check in table.checks for name in check.columns}
        for column in (each for each in table.columns if not each.generated):
            is_optional = _tells_whose(column) and not column.has_default and column.name not in checked
            is_needed = (column.required and not column.has_default) or (is_id(column) and column.unique)
            # Its default would be a random id, or that of whoever is signed in.
            is_needed = is_needed or (is_id(column) and column.category != "N" and column.has_default)
            if is_needed or (is_optional and user is not FRIEND):
                values[column.name] = lowest_rank(table.listed(column)) or invent(column, user, table.label)
        for key in table.keys:
            if key.parent == table.sql and not table.column(key.columns[-1]).required:
                values.pop(key.columns[-1], None)
            elif user is not FRIEND or any(table.column(name).required for name in key.columns):
                values |= self._parent_values(key.parent, dict(zip(key.columns, key.parent_columns, strict=True)), user)
        if user is not FRIEND and not any(map(user.owns, values.values())):
            values |= _marking(table, user)
        return InventedRow(
            table,
            {name: each for name, each in values.items() if not table.column(name).generated}
            | team_ranks(self._catalog, table),
        )

    def _parent_values(self, name: str, columns: dict[str, str], user: User) -> Values:
        """Those of the user's own parent row, or else of one that a migration has made."""
        if not (parent := self._catalog.relations.get(name)):
            return {}
        row = self._rows.of(parent, user)
        if row and all(each in row.values for each in columns.values()):
            return {own: row.values[theirs] for own, theirs in columns.items()}
        if name not in self._rows.by_table:  # the keys run in a circle
            return {own: invent(parent.column(theirs), user, parent.label) for own, theirs in columns.items()}
        listed = ", ".join(f"{parent.column(each).sql}::text" for each in columns.values())
        where = (row and row.filter()) or "true"
        found = execute(self._connection, f"select {listed} from {parent.sql} where {where} order by 1 limit 1").rows
        return dict(zip(columns, found[0], strict=True)) if found else {}

    def _insert(self, row: InventedRow, user: User) -> InventedRow | None:
        """Each check that refuses the row is tried with other values in its columns."""
        variants: dict[str, Iterator[Values]] = {}
        refusing = ""
        for _ in range(_MAX_TRIES):
            if not (error := attempt(self._connection, row.insert()).error):
                return row
            if error.code == "23505" and self._forcing and user is OWNER:
                # It takes one row only, such as of settings, and a migration has made that one.
                attempt(self._connection, f"delete from {row.table.sql}")
                continue
            check = next((each for each in row.table.checks if each.name == error.constraint), None)
            refusing = check.name if check else refusing
            if refusing not in variants:
                variants[refusing] = _variants(row, user, check)
            if (changes := next(variants[refusing], None)) is not None:
                row = row.but(changes)
            elif not (self._forcing and check and self._drop(row.table, check)):
                return None
        return None

    def _drop(self, table: Relation, check: Constraint) -> bool:
        return not attempt(self._connection, f"alter table {table.sql} drop constraint {check.sql}").error


def _tells_whose(column: Column) -> bool:
    """Or lets a search find the row."""
    return is_id(column) or is_text(column) or column.base_type == "vector"


def _marking(table: Relation, user: User) -> Values:
    """For a row that has no id and no text: the user's number, in any column that takes it."""
    numbers = (each for each in table.columns if each.base_type.startswith("int") and not each.generated)
    return {each.name: str(user.number) for each in islice(numbers, 1)}


def _variants(row: InventedRow, user: User, check: Constraint | None) -> Iterator[Values]:
    """The smallest changes come first. Where no check is named, as with a domain's, what is optional is left empty."""
    table = row.table
    if not check:
        yield {name: None for name in row.values if not table.column(name).required}
        return
    columns = [column for name in check.columns if not (column := table.column(name)).generated]
    choices = [
        [row.values.get(each.name) or invent(each, user, table.label), *alternatives(each, user, check.definition)]
        for each in columns
    ]
    picks = sorted(islice(product(*(range(len(each)) for each in choices)), _MAX_COMBINATIONS), key=sum)
    for pick in picks[: _MAX_TRIES // 2]:
        yield {column.name: values[index] for column, values, index in zip(columns, choices, pick, strict=True)}
