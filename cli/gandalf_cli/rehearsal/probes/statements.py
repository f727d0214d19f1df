"""The statements that go for one invented row, each with the way to tell whether it got there."""

from collections.abc import Collection

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import OBJECTS, Catalog, Column
from gandalf_cli.rehearsal.data.rows import InventedRow
from gandalf_cli.rehearsal.data.values import OWNER, STRANGER, invent, is_id, is_text
from gandalf_cli.rehearsal.engine.connection import literal
from gandalf_cli.rehearsal.probes.trials import ROLE_OF, SqlTrial


class OwnersRow:
    def __init__(self, catalog: Catalog, row: InventedRow) -> None:
        self.row, self.table, self.users = row, row.table, catalog.user_columns(row.table)
        # For one who has all rights, and calls the table `r`.
        self.condition = " and ".join(filter(None, [row.filter(), OWNER.has_row]))

    def trials(
        self, action: Action, granted: Collection[str] | None = None, actor: ApiUser | None = None
    ) -> list[SqlTrial]:
        """With a filter, which needs the right to read the row, and without one, which does not."""
        table = self.table
        granted = [each.name for each in table.columns] if granted is None else granted
        own = self.row.filter(table.granted(ROLE_OF[actor], "select") if actor else None)
        if action is Action.READ:
            columns = ", ".join(table.column(name).sql for name in granted)
            own = own or f"row({columns})::text ~ {literal(OWNER.pattern)}"
            return [SqlTrial(f"select count(*) from {table.sql} where {own}")]
        if action is Action.INSERT:
            return [self.insertion(self.row, granted)]
        # Supabase's storage always names its files.
        filters = [own] if table.sql == OBJECTS or not own else [own, ""]
        statements = [f"delete from {table.sql}{_where(each)}" for each in filters]
        if action is Action.UPDATE:
            statements = [self.update(*change, each) for change in self._changes(granted, actor) for each in filters]
        where = f"from {table.sql} r where {self.condition}"
        remember = f"select set_config('gandalf.row', min(ctid)::text, true) {where}"
        verify = f"select not exists (select {where} and ctid = current_setting('gandalf.row')::tid)"
        return [SqlTrial(each, remember=remember, verify=verify) for each in statements]

    def update(self, column: Column, value: str | None, condition: str) -> str:
        return f"update {self.table.sql} set {column.sql} = {literal(value)}{_where(condition)}"

    def setting(self, column: Column, value: str | None) -> str:
        """To prepare a trial."""
        return f"update {self.table.sql} r set {column.sql} = {literal(value)} where {self.condition}"

    def insertion(self, row: InventedRow, granted: Collection[str]) -> SqlTrial:
        """The owner's row, put back. It counts if it is then the owner's, whatever a trigger or a default did."""
        theirs = self.row.filter(None if self.table.sql == OBJECTS else self.users)
        verify = f"select count(*) from {self.table.sql} r where {theirs or OWNER.has_row}"
        removal = f"delete from {self.table.sql} r where {self.condition}"
        return SqlTrial(insert_as_client(row, granted), prepare=(removal,), verify=verify)

    def _changes(self, granted: Collection[str], actor: ApiUser | None) -> list[tuple[Column, str | None]]:
        """The second takes the row over, which passes a `with check` that asks for the caller's own id."""
        table = self.table
        columns = [column for name in granted if not (column := table.column(name)).generated]
        bound = {name for key in table.keys for name in key.columns}
        bound |= {name for check in table.checks for name in check.columns}
        plain = sorted(columns, key=lambda each: (is_id(each), each.unique, each.name in bound, not is_text(each)))
        changes = [
            (each, self._valid_value(each))
            for each in ([table.column("version")] if table.sql == OBJECTS else plain[:1])
        ]
        owning = [each for each in columns if each.name in self.users and not each.unique and actor is ApiUser.STRANGER]
        return changes + [(each, invent(each, STRANGER)) for each in owning[:1]]

    def _valid_value(self, column: Column) -> str | None:
        listed = next(iter(self.table.listed(column)), None)
        return self.row.values.get(column.name) or listed or invent(column, OWNER, self.table.label)


def insert_as_client(row: InventedRow, granted: Collection[str]) -> str:
    """A serial key is left to its sequence, which needs a grant too, if other values tell whose row it is."""
    columns = [row.table.column(name) for name in row.values if name in granted]
    serial = [each for each in columns if each.has_default and each.category == "N" and each.unique]
    is_told = any(OWNER.owns(row.values[each.name]) for each in columns if each not in serial)
    return row.insert([each.name for each in columns if not (is_told and each in serial)])


def _where(condition: str) -> str:
    return f" where {condition}" if condition else ""
