"""Trying to read and write the owner's row of a table, or file of a bucket, as each kind of user."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from gandalf.change.rehearsal import Action, Actor
from gandalf_cli.rehearsal.data.catalog import OBJECTS, Catalog, Column, Relation, conditions_of
from gandalf_cli.rehearsal.data.ranks import high_ranks, unusual_tables
from gandalf_cli.rehearsal.data.rows import WITHOUT_TRIGGERS, Row, deletion
from gandalf_cli.rehearsal.data.values import (
    HIGH_RANK,
    NEWCOMER,
    OWNER,
    STRANGER,
    compared_with,
    invent,
    is_id,
    is_text,
)
from gandalf_cli.rehearsal.engine.connection import literal
from gandalf_cli.rehearsal.probes.trials import (
    COMMANDS,
    OUTSIDERS,
    ROLE_OF,
    USER_OF,
    Probe,
    Reach,
    Result,
    Trial,
    Tried,
)

JOIN = "join"
_MAX_STATES = 6
_BEST_FIRST = (Result.ALLOWED, Result.BROKEN, Result.UNKNOWN, Result.DENIED, Result.NOT_GRANTED)

Run = Callable[[Trial, str], Tried]


class TableProber:
    """`made_at_sign_up` names the tables in which every user gets a row."""

    def __init__(self, run: Run, catalog: Catalog, row: Row, subject: str, made_at_sign_up: set[str]) -> None:
        self._run, self._catalog, self._made_at_sign_up = run, catalog, made_at_sign_up
        self._row, self._table, self._subject = row, row.table, subject
        self._own = f"{row.filter()} and " * bool(row.filter()) + f"row(r.*)::text ~ {literal(OWNER.pattern)}"

    def probe(self) -> Iterator[Probe]:
        for actor in Actor:
            for action in COMMANDS:
                yield self._probe(actor, action)
        yield from self._promotions()

    def probe_as_server(self) -> Iterator[Probe]:
        """Whether its triggers work."""
        for action in (Action.INSERT, Action.UPDATE, Action.DELETE) if self._table.triggers else ():
            if trials := self._trials(action, [each.name for each in self._table.columns]):
                yield self._record(None, action, trials[0], self._run(trials[0], self._table.name))

    def probe_joining(self, reads: Sequence[Probe]) -> Iterator[Probe]:
        """Whether a stranger can put their own name in the owner's team, and then do one of these refused `reads`."""
        users = self._catalog.user_columns(self._table)
        joined = self._row.but({name: invent(self._table.column(name), STRANGER) for name in users})
        granted = self._table.granted("authenticated", "insert")
        if not (granted and self._table.admits("authenticated", "insert")):
            return
        insert = joined.insert(self._to_insert(granted))
        for read in reads:
            assert read.trial
            trial = Trial(f"{insert}; {read.trial.statement}").by(STRANGER)
            if (tried := self._run(self._as_ordinary(trial), self._table.name)).result is Result.ALLOWED:
                probe = self._record(Actor.STRANGER, Action.INSERT, trial, tried)
                yield replace(probe, aim=JOIN, columns=[read.subject])
                return

    def _probe(self, actor: Actor, action: Action) -> Probe:
        role, command = ROLE_OF[actor], COMMANDS[action]
        granted = self._table.granted(role, command)
        if not self._table.admits(role, command):
            return Probe(self._table.sql, self._subject, actor, action, Result.DENIED)
        if not granted:
            return self._not_granted(actor, action)
        trials = [each.by(USER_OF[actor]) for each in self._trials(action, granted, actor)]
        if not trials:
            return Probe(self._table.sql, self._subject, actor, action, Result.UNKNOWN)
        probe = self._first_allowed(actor, action, trials)
        if actor in OUTSIDERS and (probe.is_refused or (probe.is_allowed and action is Action.READ)):
            probe = self._in_other_states(probe, granted)
        if probe.is_allowed and action is Action.READ:
            probe = replace(probe, columns=[f"{self._table.label}.{name}" for name in granted])
        return self._narrowed(probe) if probe.is_allowed and actor is Actor.STRANGER else probe

    def _not_granted(self, actor: Actor, action: Action) -> Probe:
        """For the owner it has a trial if the policies would allow it."""
        refused = Probe(self._table.sql, self._subject, actor, action, Result.NOT_GRANTED)
        if actor is Actor.STRANGER or not self._table.secured:
            return refused
        schema = self._table.sql.partition(".")[0]
        granting = f"grant usage on schema {schema} to public; grant all on {self._table.sql} to public"
        for trial in self._trials(action, [each.name for each in self._table.columns])[:1]:
            trial = trial.by(USER_OF[actor])
            if self._run(trial.after(granting), self._table.name).result is Result.ALLOWED:
                return replace(refused, trial=trial, answer=self._run(trial, self._table.name).said)
        return refused

    def _first_allowed(self, actor: Actor, action: Action, trials: list[Trial]) -> Probe:
        probes = []
        for trial in trials[:1] if actor is Actor.OWNER else trials:
            trial, tried = self._past_keys(trial, action)
            probes.append(self._record(actor, action, trial, tried))
            if tried.result is Result.ALLOWED:
                break
        return min(probes, key=lambda each: _BEST_FIRST.index(each.result))

    def _past_keys(self, trial: Trial, action: Action) -> tuple[Trial, Tried]:
        """A foreign key refuses only what the policies let through. Without the keys, one sees whose row it was."""
        tried = self._run(trial, self._table.name)
        if action is Action.INSERT or not (tried.error and tried.error.code == "23503"):
            return trial, tried
        trial = replace(trial, login=(WITHOUT_TRIGGERS, *trial.login))
        return trial, self._run(trial, self._table.name)

    def _in_other_states(self, probe: Probe, granted: list[str]) -> Probe:
        """A policy may turn on what the row holds, such as its status."""
        assert probe.actor
        for column, state in self._states(COMMANDS[probe.action]):
            if probe.action is Action.INSERT:
                trials = [self._insertion(self._row.but({column.name: state}), granted)]
            else:
                setting = f"update {self._table.sql} r set {column.sql} = {literal(state)} where {self._own}"
                trials = [each.after(setting) for each in self._trials(probe.action, granted, probe.actor)]
            other = self._first_allowed(probe.actor, probe.action, [each.by(USER_OF[probe.actor]) for each in trials])
            if (other.is_allowed and probe.is_refused) or (other.is_refused and probe.is_allowed):
                return replace(other if other.is_allowed else probe, reach=Reach.SOME_ROWS)
        return probe

    def _states(self, command: str) -> list[tuple[Column, str | None]]:
        text = " ".join(each.condition for each in self._table.policies if each.command in (command, "all"))
        states: list[tuple[Column, str | None]] = []
        for column in self._table.columns:
            named = rf'(?<![\w."]){re.escape(column.sql)}(?!\w)|\b{self._table.name}\.{re.escape(column.sql)}(?!\w)'
            if column.generated or column.name == "bucket_id" or not re.search(named, text):
                continue
            if column.category == "B":
                states += [(column, "true"), (column, "false")]
            elif column.category in "SE" and (listed := compared_with(column.name, text)):
                states += [
                    (column, each) for each in dict.fromkeys([*listed, *column.labels, *self._table.listed(column)])
                ]
            elif re.search(rf"(?:{named}) IS NOT NULL", text) and not is_id(column):
                states += [(column, invent(column, OWNER, self._table.label)), (column, None)]
        return states[:_MAX_STATES]

    def _narrowed(self, probe: Probe) -> Probe:
        """The stranger has a row in every table, even in one of admins. Is it allowed without those?"""
        assert probe.trial
        if not self._catalog.looks_at_caller(conditions_of([self._table])):
            return probe
        if self._past_keys(probe.trial.by(NEWCOMER), probe.action)[1].result is Result.ALLOWED:
            return probe
        is_ordinary = self._past_keys(self._as_ordinary(probe.trial), probe.action)[1].result is Result.ALLOWED
        return replace(probe, reach=min(probe.reach, Reach.MEMBERS if is_ordinary else Reach.PRIVILEGED))

    def _as_ordinary(self, trial: Trial) -> Trial:
        return trial.after(*(deletion(each, [STRANGER]) for each in self._unusual_tables))

    @cached_property
    def _unusual_tables(self) -> list[Relation]:
        return unusual_tables(self._catalog, self._table, self._made_at_sign_up)

    def _promotions(self) -> Iterator[Probe]:
        """Whether the owner can raise their own rank in the whole application."""
        catalog, table = self._catalog, self._table
        others = [each for each in catalog.tables if each is not table and not catalog.lists_users(each.sql)]
        alone = [deletion(each, [OWNER]) for each in others]
        for column, high in high_ranks(catalog, table):
            if HIGH_RANK.fullmatch(str(self._row.values.get(column.name))):
                continue
            trials = {Action.UPDATE: Trial(self._update(column, high, self._row.filter()))}
            if table.sql not in self._made_at_sign_up:
                trials[Action.INSERT] = self._insertion(
                    self._row.but({column.name: high}), [*self._row.values, column.name]
                )
            verify = f"select count(*) from {table.sql} r where {self._own} and {column.sql} = {literal(high)}"
            for action, unverified in trials.items():
                trial = replace(unverified, verify=verify).by(OWNER)
                tried = self._run(trial.after(*alone), table.name)
                yield replace(self._record(Actor.OWNER, action, trial, tried), aim=column.name)

    def _trials(self, action: Action, granted: list[str], actor: Actor | None = None) -> list[Trial]:
        """With a filter, which needs the right to read the row, and without one, which does not."""
        table, is_file = self._table, self._table.sql == OBJECTS
        readable = table.granted(ROLE_OF[actor], "select") if actor else None
        filters = [*filter(None, [self._row.filter(readable)]), *([] if is_file else [""])]
        if action is Action.READ:
            own = filters[0] or self._shown_as_text(granted)
            return [Trial(f"select count(*) from {table.sql} where {own}")] if own else []
        if action is Action.INSERT:
            return [self._insertion(self._row, granted)]
        statements = [f"delete from {table.sql}" + f" where {each}" * bool(each) for each in filters]
        if action is Action.UPDATE:
            statements = self._updates(granted, filters, actor)
        remember = f"select set_config('gandalf.row', min(ctid)::text, true) from {table.sql} r where {self._own}"
        same = "ctid = current_setting('gandalf.row')::tid"
        verify = f"select not exists (select from {table.sql} r where {same} and {self._own})"
        return [Trial(each, remember=remember, verify=verify) for each in statements]

    def _shown_as_text(self, granted: list[str]) -> str:
        columns = ", ".join(self._table.column(name).sql for name in granted)
        return f"row({columns})::text ~ {literal(OWNER.pattern)}"

    def _updates(self, granted: list[str], filters: list[str], actor: Actor | None) -> list[str]:
        """The second kind takes the row over, which passes a `with check` that asks for the caller's own id."""
        columns = [c for name in granted if not (c := self._table.column(name)).generated]
        checked = {name for key in self._table.keys for name in key.columns}
        checked |= {name for check in self._table.checks for name in check.columns}
        plain = min(columns, key=lambda c: (is_id(c), c.unique, c.name in checked, not is_text(c)), default=None)
        if self._table.sql == OBJECTS:
            plain = self._table.column("version")
        changes = [(plain, self._row.values.get(plain.name) or self._valid_value(plain))] if plain else []
        if actor is Actor.STRANGER:
            users = [
                each for each in columns if each.name in self._catalog.user_columns(self._table) and not each.unique
            ]
            changes += [(each, invent(each, STRANGER)) for each in users[:1]]
        return [self._update(column, value, each) for column, value in changes for each in filters]

    def _valid_value(self, column: Column) -> str | None:
        return next(iter(self._table.listed(column)), None) or invent(column, OWNER, self._table.label)

    def _update(self, column: Column, value: str | None, condition: str) -> str:
        return f"update {self._table.sql} set {column.sql} = {literal(value)}" + f" where {condition}" * bool(condition)

    def _insertion(self, row: Row, granted: list[str]) -> Trial:
        """The owner's own row, put back. It counts if it is then the owner's, whatever a trigger or a default did."""
        table, users = self._table, self._catalog.user_columns(self._table)
        theirs = self._row.filter(users) if table.sql != OBJECTS else self._row.filter()
        verify = f"select count(*) from {table.sql} r where {theirs or f'row(r.*)::text ~ {literal(OWNER.pattern)}'}"
        changed = [name for name, value in row.values.items() if value != self._row.values.get(name)]
        insert = row.insert([*self._to_insert(granted), *(name for name in changed if name in granted)])
        return Trial(insert, prepare=(f"delete from {table.sql} r where {self._own}",), verify=verify)

    def _to_insert(self, granted: list[str]) -> list[str]:
        """A serial key is left to its sequence, which needs a grant too."""
        columns = [self._table.column(name) for name in self._row.values if name in granted]
        is_marked = any(not each.has_default and OWNER.name in str(self._row.values[each.name]) for each in columns)
        return [
            each.name
            for each in columns
            if not (each.has_default and each.category == "N" and is_marked and each.unique)
        ]

    def _record(self, actor: Actor | None, action: Action, trial: Trial, tried: Tried) -> Probe:
        reach = Reach.EVERYONE if tried.result is Result.ALLOWED else Reach.NOBODY
        return Probe(self._table.sql, self._subject, actor, action, tried.result, trial, tried.said, reach)
