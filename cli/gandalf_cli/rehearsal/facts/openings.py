"""What outsiders can newly do. New access alone is often meant, so other modules judge it."""

import re
from collections import defaultdict

from gandalf.change.rehearsal import AccessChange, Action, ApiUser, Fact, FactKind
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import OBJECTS, USERS
from gandalf_cli.rehearsal.facts.comparison import Comparison
from gandalf_cli.rehearsal.facts.grants import AssumedGrants
from gandalf_cli.rehearsal.facts.writing import Wording
from gandalf_cli.rehearsal.probes.trials import OUTSIDERS, Aim, Reach, Result, SqlProbe

# Of `table.column`, in snake case or camel case.
_SECRET = re.compile(
    r"(?i)(?:[._]|(?<=[a-z])(?=(?-i:[A-Z])))(?:password(?:_?hash)?|secret(?:_?key)?|token|(?:api|private|access)_?key"
    r"|ssn|social_security_number|card_number|credit_card|cvv|iban|bank_account(?:_number)?|passport_number|otp)$"
)
_PERSONAL = re.compile(r"(?i)[._](?:e_?mail(?:_?address)?|phone(?:_?number)?|ip_?address|date_of_birth)$")


class Openings:
    def __init__(self, comparison: Comparison, grants: AssumedGrants) -> None:
        self.comparison, self.catalog, self._grants = comparison, comparison.catalog, grants
        self._opened = [each for each in comparison.survey.probes if self._is_opened(each)]
        # Less what the settings say is meant.
        self.undeclared = [each for each in self._opened if not comparison.is_declared(each)]

    def access(self) -> list[AccessChange]:
        groups = defaultdict[tuple[str, ApiUser], list[SqlProbe]](list)
        for probe in self._opened:
            if (
                probe.actor
                and probe.actor in OUTSIDERS
                and probe.reach > Reach.PRIVILEGED
                and probe.aim is not Aim.RANK
            ):
                groups[probe.subject, probe.actor].append(probe)
        return [
            AccessChange(
                subject=subject,
                actor=actor,
                actions=[each for each in Action if any(probe.action is each for probe in probes)],
                path=self.comparison.culprit(probes[0]).path,
            )
            for (subject, actor), probes in groups.items()
        ]

    def closed(self) -> list[str]:
        """What is changed, and gives outsiders nothing but what is declared."""
        comparison, names = self.comparison, []
        tries = (each for each in comparison.survey.probes if each.actor in OUTSIDERS and each.target != OBJECTS)
        for probes in comparison.by_subject(tries):
            relation = self.catalog.relations.get(probes[0].target)
            # A function may refuse these arguments, and take others.
            refusals = (Result.NOT_GRANTED, Result.DENIED) if relation else (Result.NOT_GRANTED,)
            if all(each.result in refusals or comparison.is_declared(each) for each in probes):
                old = comparison.old_catalog.functions.get(probes[0].target)
                is_changed = (
                    comparison.is_changed(relation) if relation else old != self.catalog.functions[probes[0].target]
                )
                names += [probes[0].subject] * is_changed
        return names

    def fact(self, kind: FactKind, probe: SqlProbe, wording: Wording, certain: bool) -> Fact:
        """It is not certain if the same try told nothing before, or if it turns on default grants."""
        comparison, relation = self.comparison, self.catalog.relations.get(probe.target)
        old, is_new = comparison.before(probe), comparison.is_new(probe)
        if relation and relation.is_table and (old.result is Result.UNKNOWN if old else not (is_new or probe.aim)):
            certain = False
        if certain and is_new and self._grants.decide(probe, self.catalog):
            explanation = Message(
                "{explanation} That holds only where Supabase still grants by default: see `database.default_grants`.",
                explanation=wording.explanation,
            )
            wording, certain = wording._replace(explanation=explanation), False
        return comparison.fact(kind, probe, wording, certain)

    def _is_opened(self, probe: SqlProbe) -> bool:
        """Whether it is allowed more widely than before, or shows or changes more."""
        comparison = self.comparison
        if not (probe.is_allowed and probe.actor and (probe.aim or probe.actor in OUTSIDERS)):
            return False
        if old := comparison.before(probe):
            does_more = probe.effect and (probe.effect != old.effect or not set(old.columns) >= set(probe.columns))
            return probe.reach > old.reach or bool(does_more and not probe.aim)
        # A table that had no row before, and is as it was, tells nothing.
        relation = self.catalog.relations.get(probe.target)
        return (
            comparison.was_probed(probe) or not relation or comparison.is_new(probe) or comparison.is_changed(relation)
        )


def holds_secret(column: str) -> bool:
    return bool(_SECRET.search(column)) or column.startswith(f"{USERS}.")


def is_personal(column: str) -> bool:
    return bool(_PERSONAL.search(column))


def who(probe: SqlProbe) -> Message:
    return Message("Anyone with the public key") if probe.actor is ApiUser.ANON else Message("Any signed-in user")
