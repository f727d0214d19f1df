"""The probes after the change beside those before it: what is new, which statement did it, and how to see it again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.rehearsal import Action, Actor, Fact, FactKind
from gandalf.settings.model import Database
from gandalf_cli.rehearsal.data.catalog import USERS, Catalog, Policy, Relation, conditions_of
from gandalf_cli.rehearsal.data.rows import WITH_TRIGGERS, WITHOUT_TRIGGERS, Row
from gandalf_cli.rehearsal.data.values import OWNER, STRANGER, WITH_ROWS, is_id
from gandalf_cli.rehearsal.facts.writing import MAKES, Blame, Wording, make_fact
from gandalf_cli.rehearsal.migrations.history import Statement
from gandalf_cli.rehearsal.probes.impact import code_of
from gandalf_cli.rehearsal.probes.survey import BUCKET, Survey, bucket_insert
from gandalf_cli.rehearsal.probes.trials import COMMANDS, Probe, Result

_MAX_SETUP_ROWS = 10


@dataclass
class Comparison:
    old_catalog: Catalog
    old_probes: Sequence[Probe]
    survey: Survey
    blame: Blame
    declared: Database

    @property
    def catalog(self) -> Catalog:
        return self.survey.catalog

    def before(self, probe: Probe) -> Probe | None:
        """Nothing if its subject is new, or could not be probed."""
        relation = self.catalog.relations.get(probe.target)
        old = relation and self.old_catalog.same_as(relation)
        subject = old.label if old and not probe.subject.startswith(BUCKET) else probe.subject
        return self._old.get((old.sql if old else probe.target, subject, probe.actor, probe.action, probe.aim))

    def is_new(self, probe: Probe) -> bool:
        relation = self.catalog.relations.get(probe.target)
        if relation and not probe.subject.startswith(BUCKET):
            return not self.old_catalog.same_as(relation)
        return not self.was_probed(probe)

    def is_changed(self, relation: Relation) -> bool:
        return self.old_catalog.same_as(relation) != relation

    def is_declared(self, probe: Probe) -> bool:
        """Whether the settings say that it is meant."""
        names = {probe.subject, f"public.{probe.subject}"}
        is_public = not names.isdisjoint(self.declared.public) and probe.action in (Action.READ, Action.CALL)
        return is_public or (not names.isdisjoint(self.declared.shared) and probe.actor is not Actor.ANON)

    def was_probed(self, probe: Probe) -> bool:
        return probe.subject in self._old_subjects

    def by_subject(self, probes: Iterable[Probe]) -> list[list[Probe]]:
        groups = defaultdict(list)
        for probe in probes:
            groups[probe.target, probe.subject].append(probe)
        return list(groups.values())

    def fact(self, kind: FactKind, probe: Probe, wording: Wording, certain: bool, at: Statement | None = None) -> Fact:
        at = at or self.culprit(probe)
        return make_fact(kind, at, probe.subject, wording, probe.answer, self.reproduction(probe), certain)

    def culprit(self, probe: Probe) -> Statement:
        blame = self.blame
        if function := self.catalog.functions.get(probe.target):
            names = [function.name, *self._changed_functions(function.body)]
            return blame.function(names) or blame.mention(function.name, *_quoted_in(probe))
        relation = self.catalog.relations[probe.target]
        name, old = relation.name, self.old_catalog.same_as(relation)
        if policy := self._policy_at_fault(probe, relation):
            return blame.policy(policy.name, name) or blame.mention(name)
        if old and old.secured and not relation.secured:
            return blame.last(lambda each: each.names(name) and "disable row level" in each.code) or blame.mention(name)
        called = self._changed_functions(code_of(relation))
        found = blame.function(called) if probe.result is Result.BROKEN or (old and relation.secured) else None
        found = found or blame.find(name, MAKES)
        found = found or blame.last(lambda each: each.names(name) and each.starts("grant|revoke|drop policy"))
        return found or blame.mention(*_quoted_in(probe), probe.subject.removeprefix(BUCKET), name)

    def new_policies(self, relation: Relation) -> list[Policy]:
        old = self.old_catalog.same_as(relation)
        return [each for each in relation.policies if not old or each not in old.policies]

    def reproduction(self, probe: Probe) -> str:
        """It runs on any database that has had the migrations."""
        assert probe.trial
        is_insert = probe.action is Action.INSERT and probe.trial.prepare
        setup = [each.insert(_needed(each, probe)) for each in self._rows_behind(probe)[-_MAX_SETUP_ROWS:]]
        if probe.subject.startswith(BUCKET):
            setup = [bucket_insert(probe.subject.removeprefix(BUCKET)), *setup]
        setup += [each.partition(" and row(r.*)")[0] for each in probe.trial.prepare if not is_insert]
        if (relation := self.catalog.relations.get(probe.target)) and relation.kind == "m":
            setup.append(f"refresh materialized view {relation.sql}")
        setup = [WITHOUT_TRIGGERS, *setup, WITH_TRIGGERS] if setup else []
        return "\n".join(
            f"{each};" for each in ["begin", *setup, *probe.trial.login, probe.trial.statement, "rollback"]
        )

    def _rows_behind(self, probe: Probe) -> list[Row]:
        """The least needed come first."""
        catalog, rows = self.catalog, self.survey.rows
        function, relation = catalog.functions.get(probe.target), catalog.relations.get(probe.target)
        if probe.target == USERS or "42P17" in probe.answer:
            return []
        if not (relation and relation.is_table):
            sources = catalog.sources_of(function.body if function else relation.query if relation else "")
            sources.sort(key=lambda each: any(name.startswith(each.label) for name in probe.columns))
            writing = sources if probe.effect in (Action.INSERT, Action.UPDATE) or probe.result is Result.BROKEN else []
            tables = {each.sql: each for each in [*(p for each in writing for p in catalog.parents(each)), *sources]}
            return list(filter(None, (rows.of(each, OWNER) for each in tables.values())))
        own = self.survey.files.get(probe.subject) or rows.of(relation, OWNER)
        shown = [each for each in catalog.tables if probe.aim and each.label in probe.columns]
        consulted = [each for each in catalog.consulted_by(conditions_of([relation, *shown])) if each.is_table]
        wanted = [(each, OWNER) for each in (*consulted, *shown) if each is not relation]
        wanted += [(each, STRANGER) for each in consulted if probe.actor is Actor.STRANGER]
        written = probe.trial.statement if probe.trial and probe.action in (Action.INSERT, Action.UPDATE) else ""
        users = (each for each in WITH_ROWS if each.id in written.partition(" where ")[0])
        named = [OWNER] * bool(written) + list(users)
        wanted += [(each, user) for each in catalog.parents(relation) for user in named]
        found = {(table.sql, user): rows.of(table, user) for table, user in wanted}
        is_put_back = probe.action is Action.INSERT and probe.trial and probe.trial.prepare
        return list(filter(None, [*found.values(), None if is_put_back else own]))

    def _policy_at_fault(self, probe: Probe, relation: Relation) -> Policy | None:
        """The new policy that gives the same result with the other new ones dropped."""
        new = self.new_policies(relation)
        role, command = probe.role, COMMANDS.get(probe.action, "")
        fitting = sorted(new, key=lambda each: not each.admits(role, command))
        if not (probe.trial and relation.secured):
            return None

        def is_the_same(kept: Sequence[Policy]) -> bool:
            assert probe.trial
            drops = (f"drop policy {each.sql} on {relation.sql}" for each in new if each not in kept)
            return self.survey.run(probe.trial.after(*drops), relation.name).result is probe.result

        if probe.action is not Action.CALL and (probe.effect is None or probe.aim) and new and not is_the_same([]):
            return next((each for each in fitting if is_the_same([each])), fitting[0])
        return fitting[0] if new and probe.result is Result.NOT_GRANTED else None

    def _changed_functions(self, code: str) -> list[str]:
        called = self.catalog.with_callees(code).lower()
        changed = (
            each for name, each in self.catalog.functions.items() if self.old_catalog.functions.get(name) != each
        )
        return [each.name for each in changed if each.name.lower() in called]

    @cached_property
    def _old(self) -> dict[tuple[str, str, Actor | None, Action, str], Probe]:
        return {(each.target, each.subject, each.actor, each.action, each.aim): each for each in self.old_probes}

    @cached_property
    def _old_subjects(self) -> set[str]:
        return {each.subject for each in self.old_probes}


def _quoted_in(probe: Probe) -> list[str]:
    """The names that an error is about."""
    return (
        [name.rpartition(".")[2] for name in probe.answer.split('"')[1::2]][::-1]
        if probe.result is Result.BROKEN
        else []
    )


def _needed(row: Row, probe: Probe) -> list[str]:
    """Without the texts that only fill it."""
    assert probe.trial
    columns = (row.table.column(name) for name in row.values)
    shown = {name.rpartition(".")[2] for name in probe.columns if probe.effect}
    named = conditions_of([row.table]) + probe.trial.statement
    return [c.name for c in columns if c.required or is_id(c) or c.name in shown or c.sql in named or c.name == "email"]
