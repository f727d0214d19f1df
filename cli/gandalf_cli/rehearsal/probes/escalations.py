"""What a user gains by writing a row of their own: a rank, a place in another's team, or another's name."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import Catalog, conditions_of
from gandalf_cli.rehearsal.data.ranks import high_ranks, paid_values, team_ranks, teams_of
from gandalf_cli.rehearsal.data.rows import InventedRow, Rows, deletion
from gandalf_cli.rehearsal.data.values import HIGH_RANK, NEWCOMER, OWNER, STRANGER, invent, lowest_rank
from gandalf_cli.rehearsal.engine.connection import literal
from gandalf_cli.rehearsal.probes.statements import insert_as_client
from gandalf_cli.rehearsal.probes.tables import TableProber
from gandalf_cli.rehearsal.probes.trials import Aim, Reach, Run, SqlProbe, SqlTrial

_AUTHOR = re.compile(r"(?i)sender|author|from_|creat|requester")
# Outsiders are meant to send these to a team.
_PETITION = re.compile(r"(?i)request|application|report|feedback|waitlist")
_MAX_READS = 4

# By table and actor, the probe that reads the owner's row.
Reads = Mapping[tuple[str, ApiUser | None], SqlProbe]


class EscalationProber:
    def __init__(self, run: Run, catalog: Catalog, rows: Rows, prober: TableProber, reads: Reads) -> None:
        self._run, self._catalog, self._prober, self._reads = run, catalog, prober, reads
        self._own, self._table = prober.own, prober.own.table
        self._theirs, self._teams = rows.of(self._table, STRANGER), teams_of(catalog, self._table)
        self._users = self._own.users or ["id"] * (
            catalog.lists_users(self._table.sql) and "id" in self._own.row.values
        )
        hidden = (reads.get((each.sql, ApiUser.STRANGER)) for each in self._teams if catalog.is_owned(each))
        self._is_hidden = any(each and each.is_refused for each in hidden)

    def probe(self, made_at_sign_up: Container[str]) -> Iterator[SqlProbe]:
        yield from self._promotions(made_at_sign_up)
        if self._theirs and self._own.users and not self._catalog.lists_users(self._table.sql):
            yield from self._team_promotions()
            yield from self._false_authors(self._theirs)
            yield from self._intrusion()

    def probe_joining(self) -> Iterator[SqlProbe]:
        """Whether the stranger can put a row of theirs in the owner's team, and then read what they could not."""
        refused = (each for (_, actor), each in self._reads.items() if actor is ApiUser.STRANGER and each.is_refused)
        gains = [
            each for each in refused if each.trial and each.target != self._table.sql and self._decides(each.target)
        ]
        for action, writing in self._ways_in() if gains and self._teams and self._users else ():
            trials = [
                (read, SqlTrial(f"{writing}; {read.trial.statement}")) for read in gains[:_MAX_READS] if read.trial
            ]
            probes = (self._try(Aim.JOIN, action, trial, [read.subject], self._is_hidden) for read, trial in trials)
            if probe := next((each for each in probes if each.is_allowed), None):
                yield probe
                return

    def _ways_in(self) -> Iterator[tuple[Action, str]]:
        if self._may("insert") and not self._catalog.lists_users(self._table.sql):
            yield Action.INSERT, insert_as_client(self._in_owners_team(), self._may("insert"))
        for name in sorted(self._links.intersection(self._may("update"), self._own.row.values)) if self._theirs else ():
            assert self._theirs
            for condition in (self._theirs.filter(self._users), ""):
                yield Action.UPDATE, self._own.update(self._table.column(name), self._own.row.values[name], condition)

    def _promotions(self, made_at_sign_up: Container[str]) -> Iterator[SqlProbe]:
        """In the whole application. The owner's other rows go first, lest one of them make an admin of the owner."""
        catalog, table, own = self._catalog, self._table, self._own
        raised = [(Aim.RANK, *each) for each in high_ranks(catalog, table)]
        for aim, column, high in [*raised, *((Aim.PAID, *each) for each in paid_values(catalog, table))]:
            trials = {Action.UPDATE: SqlTrial(own.update(column, high, own.row.filter()))}
            if table.sql not in made_at_sign_up and aim is Aim.RANK:
                trials[Action.INSERT] = own.insertion(own.row.but({column.name: high}), [*own.row.values, column.name])
            verify = f"select count(*) from {table.sql} r where {OWNER.has_row} and {column.sql} = {literal(high)}"
            others = [deletion(t, [OWNER]) for t in catalog.tables if t is not table and not catalog.lists_users(t.sql)]
            for action, unverified in (
                () if HIGH_RANK.fullmatch(str(own.row.values.get(column.name))) else trials.items()
            ):
                trial = replace(unverified, verify=verify).by(OWNER)
                probe = self._prober.record(ApiUser.OWNER, action, trial, self._run(trial.after(*others), table.name))
                yield replace(probe, aim=aim, columns=[f"{table.label}.{column.name}"])

    def _team_promotions(self) -> Iterator[SqlProbe]:
        """The stranger is made a plain member of the owner's team."""
        table = self._table
        is_members = table in self._catalog.consulted_by(self._catalog.access_code) or "member" in table.name.lower()
        for name, high in team_ranks(self._catalog, table).items() if is_members and self._may("update") else ():
            column = table.column(name)
            member = self._in_owners_team().but({name: lowest_rank(column.labels or table.listed(column)) or "member"})
            own = member.filter(self._users)
            verify = f"select count(*) from {table.sql} r where {own} and {column.sql} = {literal(high)}"
            prepare = (deletion(table, [STRANGER]), member.insert())
            if not HIGH_RANK.fullmatch(str(member.values[name])):
                trial = SqlTrial(self._own.update(column, high, own), prepare=prepare, verify=verify)
                yield self._try(Aim.RANK, Action.UPDATE, trial, [f"{table.label}.{name}"], certain=True)

    def _false_authors(self, theirs: InventedRow) -> Iterator[SqlProbe]:
        """A row that is the stranger's, but for who is said to have written it."""
        table = self._table
        for name in [each for each in self._users if _AUTHOR.search(each) and each in self._may("insert")][:1]:
            forged = theirs.but(
                {each: invent(table.column(each), OWNER if each == name else STRANGER) for each in self._users}
            )
            verify = f"select count(*) from {table.sql} r where {forged.filter([name])} and {STRANGER.has_row}"
            trial = SqlTrial(
                insert_as_client(forged, self._may("insert")), prepare=(deletion(table, [STRANGER]),), verify=verify
            )
            yield self._try(Aim.AUTHOR, Action.INSERT, trial, [f"{table.label}.{name}"], certain=not self._teams)

    def _intrusion(self) -> Iterator[SqlProbe]:
        """A row in the stranger's own name, in a team that is hidden from them. It counts if the owner is shown it."""
        if self._is_hidden and self._may("insert") and not _PETITION.search(self._table.name):
            row = self._in_owners_team()
            seeing = f"select count(*) from {self._table.sql} r where {row.filter(self._users)} and {OWNER.has_row}"
            verify = "; ".join([*SqlTrial("").by(OWNER).login, seeing])
            removal = f"delete from {self._table.sql} r where {self._own.condition}"
            trial = SqlTrial(insert_as_client(row, self._may("insert")), prepare=(removal,), verify=verify)
            # Where the link is optional, the row is its author's first, and only shared with the team.
            is_bound = all(self._table.column(name).required for name in self._links)
            certain = is_bound and not self._reads[self._table.sql, ApiUser.STRANGER].is_allowed
            yield self._try(Aim.INTRUDE, Action.INSERT, trial, [each.label for each in self._teams], certain)

    @cached_property
    def _links(self) -> set[str]:
        """The columns that name its team."""
        teams = {each.sql for each in self._teams}
        keyed = {name for key in self._table.keys if key.parent in teams for name in key.columns}
        return keyed or {name for name in self._own.row.values if name.endswith("_id") and name not in self._users}

    def _in_owners_team(self) -> InventedRow:
        """The owner's row under the stranger's name, with keys of its own."""
        table, values = self._table, self._own.row.values
        links = {name for key in table.keys for name in key.columns} | {n for n in values if n.lower().endswith("_id")}
        keys = (c for c in table.columns if c.unique and c.name not in links and OWNER.owns(values.get(c.name)))
        changes = {column.name: invent(column, NEWCOMER, table.label) for column in keys}
        return self._own.row.but(changes | {name: invent(table.column(name), STRANGER) for name in self._users})

    def _decides(self, target: str) -> bool:
        """Whether the policies of that table ask this one."""
        consulted = self._catalog.consulted_by(conditions_of([self._catalog.relations[target]]))
        return any(each is self._table for each in consulted)

    def _may(self, command: str) -> list[str]:
        return self._table.granted("authenticated", command) if self._table.admits("authenticated", command) else []

    def _try(self, aim: Aim, action: Action, trial: SqlTrial, columns: Sequence[str], certain: bool) -> SqlProbe:
        """The stranger's unusual rows are taken away only once it has been allowed with them, which is rare."""
        trial = trial.by(STRANGER)
        probe = self._prober.record(ApiUser.STRANGER, action, trial, self._run(trial, self._table.name))
        if probe.is_allowed:
            tried = self._run(self._prober.as_ordinary(trial), self._table.name)
            probe = self._prober.record(ApiUser.STRANGER, action, trial, tried)
        reach = probe.reach if certain else min(probe.reach, Reach.SOME_ROWS)
        return replace(probe, aim=aim, columns=list(columns), reach=reach)
