"""Which shipped tables each statement locks, rewrites or scans, and the safer way to write it."""

import re
from typing import NamedTuple

from gandalf.change.rehearsal import Fact, FactKind, Lock
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Catalog
from gandalf_cli.rehearsal.engine.connection import Connection, records
from gandalf_cli.rehearsal.facts.writing import Wording, make_fact
from gandalf_cli.rehearsal.migrations.history import SqlStatement

# Those that block writes, the weakest first. The last blocks reads too.
_MODES = {
    "ShareLock": "SHARE",
    "ShareRowExclusiveLock": "SHARE ROW EXCLUSIVE",
    "ExclusiveLock": "EXCLUSIVE",
    "AccessExclusiveLock": "ACCESS EXCLUSIVE",
}
_STRONGEST = "AccessExclusiveLock"
_STATE = """
select c.oid::int8, relfilenode::int8, pg_stat_get_xact_numscans(c.oid) as scans, modes,
  array(select pg_relation_filenode(indexrelid)::int8 from pg_index where indrelid = c.oid order by 1) as index_files,
  current_setting('lock_timeout') <> '0' as has_timeout
from pg_class c
left join (select relation, array_agg(mode) as modes from pg_locks where pid = pg_backend_pid() group by 1) l
  on l.relation = c.oid
where c.oid in ({oids})
"""
_CONCURRENT_FORM = r"(?i)\A(create\s+(?:unique\s+)?index|drop\s+index|reindex\s+(?:\([^)]*\)\s*)?\w+)"
_BLOCKING_REINDEX = r"reindex\b(?!.*\bconcurrently\b)"
_MAX_QUOTED = 300


class _Table(NamedTuple):
    file: int
    index_files: list[int]
    scans: int
    mode: str | None
    has_timeout: bool


class LockWatch:
    def __init__(self, connection: Connection, shipped: Catalog) -> None:
        self._connection, self._tables = connection, {each.oid: each for each in shipped.tables}
        self._before: dict[int, _Table] = {}
        self._locks: dict[tuple[str, int], Lock] = {}
        self.facts: list[Fact] = []

    @property
    def locks(self) -> list[Lock]:
        return list(self._locks.values())

    def start(self) -> None:
        """In the statement's own transaction, since the count of scans is that of a transaction."""
        self._before = self._read()

    def finish(self, statement: SqlStatement) -> None:
        rewritten, scanned, locked = [], [], []
        for oid, now in self._read().items():
            before = self._before.get(oid, now)
            rewrites = now.file != before.file and not re.search(r"\btruncate\b|\bconcurrently\b", statement.code)
            # `reindex schema` commits after each table, so that only the new files show what it did.
            reindexes = now.index_files != before.index_files and bool(re.match(_BLOCKING_REINDEX, statement.code))
            if not (mode := _STRONGEST if rewrites else now.mode or ("ShareLock" if reindexes else None)):
                continue
            scans = reindexes or (now.scans > before.scans and now.file == before.file)
            lock = self._record(statement, oid, mode, now.has_timeout, rewrites, scans)
            rewritten += [lock] * rewrites
            scanned += [lock] * scans
            locked += [lock] * (mode != before.mode or statement.names(self._tables[oid].name))
        if rewritten:
            self._add(FactKind.TABLE_REWRITE, statement, rewritten[0], _describe_rewrite(statement, rewritten[0]))
        elif waiting := scanned or (locked if statement.starts("drop index|alter table .* detach partition") else []):
            lock = max(waiting, key=lambda each: statement.is_about("alter table|update|on", each.table.split(".")[-1]))
            self._add(FactKind.BLOCKING_LOCK, statement, lock, _describe_lock(statement, lock, bool(scanned)))

    def _read(self) -> dict[int, _Table]:
        rows = records(self._connection, _STATE.format(oids=", ".join(map(str, self._tables)))) if self._tables else []
        tables = {}
        for row in sorted(rows, key=lambda each: each["oid"]):
            mode = next((each for each in reversed(_MODES) if each in (row["modes"] or ())), None)
            tables[row["oid"]] = _Table(row["relfilenode"], row["index_files"], row["scans"], mode, row["has_timeout"])
        return tables

    def _record(self, at: SqlStatement, oid: int, mode: str, has_timeout: bool, rewrites: bool, scans: bool) -> Lock:
        first = Lock(path=at.path, table=self._tables[oid].label, mode=_MODES[mode], has_timeout=has_timeout)
        known = self._locks.get((at.path, oid), first)
        strongest = max(known.mode, first.mode, key=list(_MODES.values()).index)
        changes = {"mode": strongest, "rewrites": known.rewrites or rewrites, "scans": known.scans or scans}
        self._locks[at.path, oid] = known.model_copy(update=changes)
        return self._locks[at.path, oid]

    def _add(self, kind: FactKind, statement: SqlStatement, lock: Lock, wording: Wording) -> None:
        if any((each.path, each.subject, each.fix) == (statement.path, lock.table, wording.fix) for each in self.facts):
            return
        name = next(each.sql for each in self._tables.values() if each.label == lock.table)
        mode = next(own for own, spelt in _MODES.items() if spelt == lock.mode)
        is_rewrite = kind is FactKind.TABLE_REWRITE
        file = [f"select pg_relation_filenode('{name}');"] if is_rewrite else []
        asking = file or [f"select mode from pg_locks where relation = '{name}'::regclass;"]
        sql = [*file, statement.text.rstrip(";") + ";", *asking]
        answer = f"pg_locks: {mode}" + ("; pg_class: a new relfilenode" if is_rewrite else "")
        shown = sql if is_rewrite else ["begin;", *sql, "rollback;"]
        self.facts.append(make_fact(kind, statement, lock.table, wording, answer, "\n".join(shown), is_rewrite))


def _describe_rewrite(statement: SqlStatement, lock: Lock) -> Wording:
    if statement.starts("vacuum|cluster|repack"):
        fix = Message("Use `pg_repack`, or `repack (concurrently)` from PostgreSQL 19 on, outside the deploy.")
    elif re.search(r"\balter (?:column )?\w+ (?:set data )?type\b", statement.code):
        fix = Message("Add a column of the new type, fill it in batches, and swap the two in a later deploy.")
    elif re.search(r"\bgenerated always as ?\(|\bset expression\b", statement.code):
        fix = Message("Add a plain column, keep it up to date with a trigger, and fill old rows in batches.")
    elif re.search(r"\bset (?:logged|unlogged|tablespace|access method)\b", statement.code):
        fix = Message("Do it outside the deploy, at a time when the table may be down.")
    else:
        fix = Message(
            "Add the column with no default or a constant one, then `set default`, and fill old rows in batches."
        )
    return Wording(
        Message("The migration rewrites all of {table}", table=lock.table),
        Message("PostgreSQL copies every row and rebuilds every index. Until then nobody can read or write the table."),
        Message("{fix} If the table is small, dismiss this finding.", fix=fix),
    )


def _describe_lock(statement: SqlStatement, lock: Lock, scans: bool) -> Wording:
    if lock.mode == _MODES[_STRONGEST]:
        title = Message("The migration blocks reads and writes of {table}", table=lock.table)
    else:
        title = Message("The migration blocks writes to {table}", table=lock.table)
    if scans:
        explanation = Message("It reads the whole table while it holds the lock {mode}.", mode=lock.mode)
    else:
        explanation = Message("It waits for the lock {mode}, and every later query waits behind it.", mode=lock.mode)
    return Wording(title, explanation, _safer_form(statement))


def _safer_form(statement: SqlStatement) -> Message:
    code, text = statement.code, " ".join(statement.text.rstrip(";").split())
    is_quotable = len(text) <= _MAX_QUOTED and "--" not in text
    if re.match(_CONCURRENT_FORM, text) or " detach partition " in code:
        safer, count = re.subn(_CONCURRENT_FORM, r"\1 concurrently", text)
        safer = (safer if count else f"{text} concurrently") if is_quotable else "concurrently"
        return Message("Run it in a migration of its own, outside a transaction: `{sql}`", sql=safer)
    if " validate constraint " in code:
        return Message("Validate it in a later migration: a transaction holds its earlier locks until it commits.")
    if " set not null" in code or " primary key using index " in code:
        return Message(
            "Add `check (… is not null) not valid`, and `validate constraint` in a later migration. After that, "
            "`set not null` reads nothing."
        )
    if re.search(r"\badd .*\b(?:unique|primary key)\b", code):
        return Message("Build the index with `create unique index concurrently`, then `add constraint … using index`.")
    if re.search(r"\badd .*\b(?:check|foreign key|references)\b", code):
        safer = f"{text} not valid" if is_quotable and code.count(" add ") == 1 and " add constraint " in code else ""
        return Message(
            "Add it unchecked, and `validate constraint` in a later migration: `{sql}`",
            sql=safer or "add constraint … not valid",
        )
    return Message("Move it to a later migration than the statement that takes the lock, and change rows in batches.")
