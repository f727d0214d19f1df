"""Trying to read and write the owner's row of a table, or file of a bucket, as each kind of user."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import Catalog, Column, conditions_of
from gandalf_cli.rehearsal.data.ranks import unusual_tables
from gandalf_cli.rehearsal.data.rows import InventedRow, deletion
from gandalf_cli.rehearsal.data.values import NEWCOMER, OWNER, STRANGER, compared_with, invent, is_id
from gandalf_cli.rehearsal.engine.connection import literal
from gandalf_cli.rehearsal.probes.statements import OwnersRow
from gandalf_cli.rehearsal.probes.trials import (
    COMMANDS,
    OUTSIDERS,
    ROLE_OF,
    USER_OF,
    Reach,
    Result,
    Run,
    SqlProbe,
    SqlTrial,
    Tried,
    past_keys,
)

_MAX_STATES = 6
_BEST_FIRST = (Result.ALLOWED, Result.BROKEN, Result.UNKNOWN, Result.DENIED, Result.NOT_GRANTED)
# Nobody shares a row by not deleting it.
_ONLY_HIDES = re.compile(r"(?i)delet|archiv|removed|trash")


class TableProber:
    """`made_at_sign_up` names the tables in which every user gets a row."""

    def __init__(
        self, run: Run, catalog: Catalog, row: InventedRow, subject: str, made_at_sign_up: Container[str]
    ) -> None:
        self._run, self._catalog, self._made_at_sign_up = run, catalog, made_at_sign_up
        self.own, self._table, self._subject = OwnersRow(catalog, row), row.table, subject

    def probe(self) -> Iterator[SqlProbe]:
        return (self._probe(actor, action) for actor in ApiUser for action in COMMANDS)

    def probe_as_server(self) -> Iterator[SqlProbe]:
        """Whether its triggers work."""
        for action in (Action.INSERT, Action.UPDATE, Action.DELETE) if self._table.triggers else ():
            for trial in self.own.trials(action)[:1]:
                yield self.record(None, action, trial, self._run(trial, self._table.name))

    def as_ordinary(self, trial: SqlTrial) -> SqlTrial:
        return trial.after(*self._unusual_rows)

    def record(self, actor: ApiUser | None, action: Action, trial: SqlTrial, tried: Tried) -> SqlProbe:
        reach = Reach.EVERYONE if tried.result is Result.ALLOWED else Reach.NOBODY
        return SqlProbe(self._table.sql, self._subject, actor, action, tried.result, trial, tried.said, reach)

    def _probe(self, actor: ApiUser, action: Action) -> SqlProbe:
        role, command = ROLE_OF[actor], COMMANDS[action]
        if not self._table.admits(role, command):
            return SqlProbe(self._table.sql, self._subject, actor, action, Result.DENIED)
        if not (granted := self._table.granted(role, command)):
            return self._not_granted(actor, action)
        probe = self._first_allowed(actor, action, self.own.trials(action, granted, actor))
        if actor in OUTSIDERS and (probe.is_refused or (probe.is_allowed and action is Action.READ)):
            probe = self._in_other_states(actor, probe, granted)
        if probe.is_allowed and action is Action.READ:
            probe = replace(probe, columns=[f"{self._table.label}.{name}" for name in granted])
        return self._narrowed(probe) if probe.is_allowed and actor is ApiUser.STRANGER else probe

    def _not_granted(self, actor: ApiUser, action: Action) -> SqlProbe:
        """It has a trial if the policies would allow it."""
        refused = SqlProbe(self._table.sql, self._subject, actor, action, Result.NOT_GRANTED)
        schema = self._table.sql.partition(".")[0]
        granting = f"grant usage on schema {schema} to public; grant all on {self._table.sql} to public"
        for trial in self.own.trials(action)[:1] if actor is not ApiUser.STRANGER and self._table.secured else ():
            trial = trial.by(USER_OF[actor])
            if self._run(trial.after(granting), self._table.name).result is Result.ALLOWED:
                return replace(refused, trial=trial, answer=self._run(trial, self._table.name).said)
        return refused

    def _first_allowed(self, actor: ApiUser, action: Action, trials: list[SqlTrial]) -> SqlProbe:
        probes = []
        for trial in trials[:1] if actor is ApiUser.OWNER else trials:
            probes.append(self.record(actor, action, *past_keys(self._run, trial.by(USER_OF[actor]), self._table.name)))
            if probes[-1].is_allowed:
                break
        untried = SqlProbe(self._table.sql, self._subject, actor, action, Result.UNKNOWN)
        return min(probes, key=lambda each: _BEST_FIRST.index(each.result), default=untried)

    def _in_other_states(self, actor: ApiUser, probe: SqlProbe, granted: list[str]) -> SqlProbe:
        """A policy may turn on what the row holds, such as its status."""
        for column, state in self._states(COMMANDS[probe.action]):
            if probe.action is Action.INSERT:
                trials = [self.own.insertion(self.own.row.but({column.name: state}), granted)]
            else:
                trials = [
                    t.after(self.own.setting(column, state)) for t in self.own.trials(probe.action, granted, actor)
                ]
            other = self._first_allowed(actor, probe.action, trials)
            if other.is_allowed and probe.is_refused:
                return replace(other, reach=Reach.SOME_ROWS, state=f"{column.sql} = {literal(state)}")
            if other.is_refused and probe.is_allowed and not _ONLY_HIDES.search(f"{column.name} {state}"):
                return replace(probe, reach=Reach.SOME_ROWS, state=f"{column.sql} <> {literal(state)}")
        return probe

    def _states(self, command: str) -> list[tuple[Column, str | None]]:
        table, states = self._table, list[tuple[Column, str | None]]()
        text = " ".join(each.condition for each in table.policies if each.command in (command, "all"))
        for column in table.columns:
            named = rf'(?:(?<![\w."])|\b{re.escape(table.name)}"?\.){re.escape(column.sql)}(?!\w)'
            if column.generated or column.name == "bucket_id" or not re.search(named, text):
                continue
            if column.category == "B":
                states += [(column, "true"), (column, "false")]
            elif column.category in "SE" and (compared := compared_with(column.name, text)):
                states += [(column, each) for each in dict.fromkeys([*compared, *column.labels, *table.listed(column)])]
            elif re.search(rf"{named} IS NOT NULL", text) and not is_id(column):
                states += [(column, invent(column, OWNER, table.label)), (column, None)]
        return states[:_MAX_STATES]

    def _narrowed(self, probe: SqlProbe) -> SqlProbe:
        """The stranger has a row in every table, even in one of admins. Is it allowed without those?"""

        def is_allowed(trial: SqlTrial) -> bool:
            return past_keys(self._run, trial, self._table.name)[1].result is Result.ALLOWED

        assert probe.trial
        if not self._catalog.looks_at_caller(conditions_of([self._table])) or is_allowed(probe.trial.by(NEWCOMER)):
            return probe
        reach = Reach.MEMBERS if is_allowed(self.as_ordinary(probe.trial)) else Reach.PRIVILEGED
        return replace(probe, reach=min(probe.reach, reach))

    @cached_property
    def _unusual_rows(self) -> list[str]:
        return [
            deletion(each, [STRANGER]) for each in unusual_tables(self._catalog, self._table, self._made_at_sign_up)
        ]
