"""The probes after the change beside those before it: what is new, and which statement did it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.rehearsal import Action, ApiUser, Fact, FactKind
from gandalf.settings.model import DatabaseSettings
from gandalf_cli.rehearsal.data.catalog import USERS, Catalog, Policy, Relation
from gandalf_cli.rehearsal.facts.reproduction import reproduce
from gandalf_cli.rehearsal.facts.writing import Blame, Wording, make_fact
from gandalf_cli.rehearsal.migrations.history import ADDS, MAKES, SqlStatement
from gandalf_cli.rehearsal.probes.impact import code_of
from gandalf_cli.rehearsal.probes.storage import BUCKET
from gandalf_cli.rehearsal.probes.survey import Survey
from gandalf_cli.rehearsal.probes.trials import COMMANDS, Aim, Result, SqlProbe


@dataclass
class Comparison:
    old_catalog: Catalog
    old_probes: Sequence[SqlProbe]
    survey: Survey
    blame: Blame
    declared: DatabaseSettings

    @property
    def catalog(self) -> Catalog:
        return self.survey.catalog

    def before(self, probe: SqlProbe) -> SqlProbe | None:
        """Nothing if its subject is new, or could not be probed."""
        relation = self.catalog.relations.get(probe.target)
        old = relation and self.old_catalog.same_as(relation)
        subject = old.label if old and not probe.subject.startswith(BUCKET) else probe.subject
        return self._old.get((old.sql if old else probe.target, subject, *_what(probe)))

    def is_new(self, probe: SqlProbe) -> bool:
        relation = self.catalog.relations.get(probe.target)
        if relation and not probe.subject.startswith(BUCKET):
            return not self.old_catalog.same_as(relation)
        return not self.was_probed(probe)

    def is_changed(self, relation: Relation) -> bool:
        return self.old_catalog.same_as(relation) != relation

    def is_declared(self, probe: SqlProbe) -> bool:
        """Whether the settings say that it is meant."""
        names = {probe.subject, f"public.{probe.subject}"}
        is_public = not names.isdisjoint(self.declared.public) and probe.action in (Action.READ, Action.CALL)
        return is_public or (not names.isdisjoint(self.declared.shared) and probe.actor is not ApiUser.ANON)

    def was_probed(self, probe: SqlProbe) -> bool:
        return probe.subject in self._old_subjects

    def by_subject(self, probes: Iterable[SqlProbe]) -> list[list[SqlProbe]]:
        groups = defaultdict(list)
        for probe in probes:
            groups[probe.target, probe.subject].append(probe)
        return list(groups.values())

    def fact(
        self, kind: FactKind, probe: SqlProbe, wording: Wording, certain: bool, at: SqlStatement | None = None
    ) -> Fact:
        at = at or self.culprit(probe)
        return make_fact(kind, at, probe.subject, wording, probe.answer, reproduce(probe, self.survey), certain)

    def culprit(self, probe: SqlProbe) -> SqlStatement:
        blame = self.blame
        if function := self.catalog.functions.get(probe.target):
            names = [function.name, *self._changed_functions(function.body)]
            return blame.function(names) or blame.mention(function.name, *_quoted_in(probe))
        relation = self.catalog.relations[probe.target]
        name, old = relation.name, self.old_catalog.same_as(relation)
        if probe.aim is Aim.PUBLIC_URL:
            return blame.last(lambda each: each.names("buckets")) or blame.mention(probe.subject.removeprefix(BUCKET))
        if policy := self._policy_at_fault(probe, relation):
            return blame.policy(policy.name, name) or blame.mention(name)
        if old and old.secured and not relation.secured:
            return blame.last(lambda each: each.names(name) and "disable row level" in each.code) or blame.mention(name)
        called = self._changed_functions(code_of(relation))
        found = (
            blame.function(called)
            if probe.result is Result.BROKEN or (old and relation.secured) or probe.target == USERS
            else None
        )
        # A column that is added under an old policy, or that a trigger does not fill.
        columns = [each.rpartition(".")[2] for each in probe.columns if probe.aim] + _quoted_in(probe)
        added = (blame.find(each, ADDS, "alter(?: column)?") for each in columns if old)
        found = found or next(filter(None, added), None) or blame.find(name, MAKES)
        found = found or blame.last(lambda each: each.names(name) and each.starts("grant|revoke|drop policy"))
        return found or blame.mention(*_quoted_in(probe), probe.subject.removeprefix(BUCKET), name)

    def new_policies(self, relation: Relation) -> list[Policy]:
        old = self.old_catalog.same_as(relation)
        return [each for each in relation.policies if not old or each not in old.policies]

    def _policy_at_fault(self, probe: SqlProbe, relation: Relation) -> Policy | None:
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
    def _old(self) -> dict[tuple[object, ...], SqlProbe]:
        return {(each.target, each.subject, *_what(each)): each for each in self.old_probes}

    @cached_property
    def _old_subjects(self) -> set[str]:
        return {each.subject for each in self.old_probes}


def _what(probe: SqlProbe) -> tuple[object, ...]:
    column = probe.columns[0].rpartition(".")[2] if probe.aim in (Aim.RANK, Aim.PAID) else ""
    return probe.actor, probe.action, probe.aim, column


def _quoted_in(probe: SqlProbe) -> list[str]:
    """The names that an error is about."""
    return (
        [name.rpartition(".")[2] for name in probe.answer.split('"')[1::2]][::-1]
        if probe.result is Result.BROKEN
        else []
    )
