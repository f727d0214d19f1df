"""Which `security definer` functions that outsiders can call are surely a fault."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.rehearsal import Action, ApiUser, Fact, FactKind
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Function, Relation
from gandalf_cli.rehearsal.facts.openings import Openings, holds_secret, is_personal, who
from gandalf_cli.rehearsal.facts.writing import Wording, list_names
from gandalf_cli.rehearsal.probes.code import REQUESTS
from gandalf_cli.rehearsal.probes.trials import OUTSIDERS, Result, SqlProbe

_COUNTER = re.compile(r"(?i)view|click|impression|download|visit|hit|play|count$|_at$")
_STILL_OPEN = Message("The migration revokes it, and `anon` can still call it: PUBLIC and `anon` each have a grant.")
_UNTRIED = Message("It never looks at its caller. What it does with other arguments is unknown.")


def judge_functions(openings: Openings) -> Iterator[Fact]:
    comparison = openings.comparison
    calls = (each for each in comparison.survey.probes if each.action is Action.CALL and each.actor in OUTSIDERS)
    for probes in comparison.by_subject(each for each in calls if each.trial and not comparison.is_declared(each)):
        function = openings.catalog.functions[probes[0].target]
        if verdict := _Judgement(openings, function).of(probes):
            probe, explanation, certain = verdict
            title = Message("A stranger can call {name}, which runs with its owner's rights", name=function.label)
            fix = Message(
                "Add `revoke execute on function {function} from public, anon, authenticated`, or have it check its "
                "caller with `auth.uid()`. If it is meant, list it under `database.public`.",
                function=function.signature,
            )
            yield openings.fact(FactKind.OPEN_FUNCTION, probe, Wording(title, explanation, fix), certain)


class _Judgement:
    def __init__(self, openings: Openings, function: Function) -> None:
        self._openings, self._catalog, self._function = openings, openings.catalog, function
        self._is_blind = not openings.catalog.looks_at_caller(function.body)
        statements = openings.comparison.blame.statements
        self._grants = [each for each in statements if each.is_about("on (?:function|routine)", function.name)]

    def of(self, probes: list[SqlProbe]) -> tuple[SqlProbe, Message, bool] | None:
        """`probes` are those of the outsiders who can call it, `anon` first."""
        effects = [each for each in probes if each in self._openings.undeclared]
        if harmful := next(filter(self._does_harm, effects), None):
            return harmful, _tell_effect(harmful), True
        first = probes[0]
        granted = replace(first, answer=f"has_function_privilege('{first.role}'): true")
        if self._is_blind and first.actor is ApiUser.ANON and self._was_to_be_revoked():
            return granted, _STILL_OPEN, True
        if effects:
            return effects[0], _tell_effect(effects[0]), False
        old = self._openings.comparison.old_catalog.functions.get(self._function.signature)
        is_new = not (old and old.definer and first.role in old.callers)
        return (granted, _UNTRIED, False) if is_new and self._is_blind and first.result is Result.UNKNOWN else None

    def _does_harm(self, probe: SqlProbe) -> bool:
        """One that looks at its caller may change another's row on purpose, as a like does. Not so for `anon`."""
        is_unchecked = self._is_blind or probe.actor is ApiUser.ANON
        is_by_accident = self._is_blind and not self._is_offered(probe.role)
        if probe.effect is Action.READ:
            return is_by_accident or (is_unchecked and any(holds_secret(c) or is_personal(c) for c in probe.columns))
        if probe.effect is Action.INSERT:
            tables = (each for each in self._catalog.tables if each.label in probe.columns)
            return any(
                (is_by_accident and self._catalog.is_owned(each)) or self._admits_to_team(each) for each in tables
            )
        only_counts = all(_COUNTER.search(each.rpartition(".")[2]) for each in probe.columns)
        return probe.effect is Action.DELETE or (is_unchecked and not only_counts)

    def _admits_to_team(self, table: Relation) -> bool:
        """Whether it lists the members of a team that strangers cannot see."""
        catalog, probes = self._catalog, self._openings.comparison.survey.probes
        hidden = {p.target for p in probes if (p.actor, p.action) == (ApiUser.STRANGER, Action.READ) and p.is_refused}
        if any("invit" in each.name.lower() for each in catalog.sources_of(self._function.body)):
            return False  # an invitation's id may be its secret
        teams = {each.sql for each in catalog.parents(table)} & catalog.teams & hidden
        return bool(teams and catalog.user_columns(table)) and table in catalog.consulted_by(catalog.access_code)

    def _was_to_be_revoked(self) -> bool:
        revokes = (each for each in self._grants if each.starts("revoke"))
        is_revoked = any(re.search(r" from .*\b(?:public|anon)\b", each.code) for each in revokes)
        return is_revoked and not self._is_offered("anon")

    def _is_offered(self, role: str) -> bool:
        """A dump grants `all` on everything, which says nothing of what was meant."""
        return any(each.starts("grant execute") and re.search(rf" to .*\b{role}\b", each.code) for each in self._grants)


def _tell_effect(probe: SqlProbe) -> Message:
    values = {"who": who(probe), "what": list_names(probe.columns)}
    if REQUESTS in probe.columns:
        return Message("{who} can make the database send an HTTP request with it.", **values)
    if probe.effect is Action.READ:
        return Message("{who} can read another user's {what} with it, past the policies.", **values)
    return Message("{who} can write to another user's {what} with it, past the policies.", **values)
