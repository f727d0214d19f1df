"""What outsiders can newly do, and which of it is surely a fault. New access alone is often meant."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from gandalf.change.rehearsal import AccessChange, Action, Actor, Fact, FactKind
from gandalf.translations import Message, list_first
from gandalf_cli.rehearsal.data.catalog import OBJECTS, USERS, Function, Relation, conditions_of
from gandalf_cli.rehearsal.facts.comparison import Comparison
from gandalf_cli.rehearsal.facts.writing import Wording
from gandalf_cli.rehearsal.probes.code import REQUESTS
from gandalf_cli.rehearsal.probes.survey import BUCKET
from gandalf_cli.rehearsal.probes.tables import JOIN
from gandalf_cli.rehearsal.probes.trials import OUTSIDERS, ROLE_OF, Probe, Reach, Result

_SECRET = re.compile(
    r"(?i)(?:[._]|(?<=[a-z])(?=(?-i:[A-Z])))(?:password(?:_?hash)?|secret(?:_?key)?|token|(?:api|private|access)_?key|ssn"
    r"|social_security_number|(?:credit_)?card_number|credit_card|cvv|iban|bank_account(?:_number)?|passport_number|otp)$"
)
_PERSONAL = re.compile(r"(?i)[._](?:e_?mail(?:_?address)?|phone(?:_?number)?|ip_?address|date_of_birth)$")
_COUNTER = re.compile(r"(?i)view|click|impression|download|visit|hit|play|count$|_at$")
_WHO = {Actor.ANON: Message("Anyone with the public key"), Actor.STRANGER: Message("Any signed-in user")}
_MAX_NAMED = 6

# Says whether the probe's role holds its right also where nothing is granted by default.
IsGranted = Callable[[Probe], bool]


class Openings:
    def __init__(self, comparison: Comparison, is_granted: IsGranted) -> None:
        self._of, self._catalog, self._is_granted = comparison, comparison.catalog, is_granted
        self._opened = list(comparison.opened())

    def access(self) -> list[AccessChange]:
        actions = defaultdict[tuple[str, Actor], list[Probe]](list)
        for probe in self._opened:
            if probe.actor in OUTSIDERS and probe.reach > Reach.PRIVILEGED:
                actions[probe.subject, probe.actor].append(probe)
        return [
            AccessChange(
                subject=subject,
                actor=actor,
                actions=sorted({p.action for p in probes}, key=list(Action).index),
                path=self._of.culprit(probes[0]).path,
            )
            for (subject, actor), probes in actions.items()
        ]

    def closed(self) -> list[str]:
        groups = self._of.by_subject(
            each for each in self._of.survey.probes if each.actor in OUTSIDERS and not each.aim
        )
        tight = (group[0] for group in groups if all(each.is_refused or self._of.is_declared(each) for each in group))
        relations = (self._catalog.relations.get(each.target) for each in tight if each.target != OBJECTS)
        return [each.label for each in relations if each and self._of.is_changed(each)]

    def facts(self) -> Iterator[Fact]:
        for probes in self._of.by_subject(each for each in self._opened if not self._of.is_declared(each)):
            if relation := self._catalog.relations.get(probes[0].target):
                yield from self._of_relation(relation, probes)
        yield from self._new_columns()
        for probes in self._of.by_subject(
            each for each in self._of.survey.probes if each.actor and each.action is Action.CALL
        ):
            yield from self._of_function(self._catalog.functions[probes[0].target], probes)

    def _of_relation(self, relation: Relation, probes: list[Probe]) -> Iterator[Fact]:
        """The gravest of each kind. Where anything is allowed, the reads and inserts are no news."""
        plain = sorted((each for each in probes if not each.aim), key=lambda each: -each.reach)
        if writes := [each for each in plain if each.action in (Action.UPDATE, Action.DELETE)]:
            yield self._write(writes)
        if writes and (not relation.secured or writes[0].reach is Reach.PRIVILEGED):
            return
        if reads := [each for each in plain if each.action is Action.READ and each.reach > Reach.PRIVILEGED]:
            yield from self._read(relation, reads)
        if inserts := [each for each in plain if each.action is Action.INSERT and each.reach > Reach.PRIVILEGED]:
            yield from self._forgery(relation, inserts[0]) if not writes else ()
        for probe in [each for each in probes if each.aim][:1]:
            yield self._promotion(probe)

    def _write(self, writes: list[Probe]) -> Fact:
        probe = writes[0]
        actions = {each.action for each in writes if each.actor is probe.actor}
        what = (
            Message("change or delete")
            if len(actions) > 1
            else Message("delete")
            if Action.DELETE in actions
            else Message("change")
        )
        wording = Wording(
            Message("A stranger can {what} another user's row in {table}", what=what, table=probe.subject),
            _tell_who(probe),
            Message(
                "Have row level security on, and tie each policy that writes to the row's owner or to that row's own "
                "team. If all users share it, list it under `database.shared`."
            ),
        )
        return self._fact(FactKind.STRANGER_WRITES, probe, wording, probe.reach > Reach.PRIVILEGED)

    def _read(self, relation: Relation, reads: list[Probe]) -> Iterator[Fact]:
        probe, is_new = reads[0], self._of.is_new(reads[0])
        secrets = [each for each in probe.columns if _SECRET.search(each) or each.startswith(f"{USERS}.")]
        stranger_before = self._of.before(reads[-1]) if reads[-1].actor is Actor.STRANGER else None
        was_private = bool(stranger_before and (stranger_before.is_refused or stranger_before.reach < Reach.EVERYONE))
        if not relation.is_table:
            is_meant = relation.runs_as_caller is False or self._catalog.looks_at_caller(relation.query)
            certain = bool(secrets) or (not is_meant and any(map(_PERSONAL.search, probe.columns)))
            certain = certain or (relation.kind == "m" and self._shows_owned(relation))
        elif probe.subject.startswith(BUCKET):
            is_private = self._of.survey.buckets[probe.subject.removeprefix(BUCKET)] is False
            certain = is_private and (was_private or probe.actor is Actor.ANON) and probe.reach > Reach.SOME_ROWS
        else:
            is_catalogue = relation.sql in self._of.survey.rows.seeded and not self._catalog.is_owned(relation)
            is_personal = not is_new and any(map(_PERSONAL.search, probe.columns))
            is_leak = (was_private and not is_catalogue) or is_personal or self._leaks_across_teams(relation, probe)
            certain = bool(secrets) or (is_leak and probe.reach > Reach.SOME_ROWS)
        if not (
            certain or not relation.is_table or probe.subject.startswith(BUCKET) or self._holds_people(relation, probe)
        ):
            return
        title = Message("A stranger can read another user's row in {table}", table=probe.subject)
        shown = secrets or ([] if relation.is_table else probe.columns)
        explanation = _tell_who(probe)
        if shown:
            explanation = Message("{who} It shows {columns}.", who=explanation, columns=list_first(shown, _MAX_NAMED))
        if relation.is_table:
            fix = Message(
                "Tie the policy for `select` to the row's owner or team. If it is meant, list it under `database.public`."
            )
        else:
            fix = Message(
                "Revoke it from `anon` and `authenticated`, or give a plain view `security_invoker`. If it is meant, list it under `database.public`."
            )
        yield self._fact(FactKind.STRANGER_READS, probe, Wording(title, explanation, fix), certain)

    def _holds_people(self, relation: Relation, probe: Probe) -> bool:
        return self._catalog.is_owned(relation) or any(map(_PERSONAL.search, probe.columns))

    def _shows_owned(self, view: Relation) -> bool:
        return any(map(self._catalog.is_owned, self._catalog.sources_of(view.query)))

    def _leaks_across_teams(self, relation: Relation, probe: Probe) -> bool:
        """The policy keeps a newcomer out, and lets in whoever has a team, whichever it is."""
        teams = (
            each for each in (relation, *self._catalog.ancestors(relation)) if not self._catalog.lists_users(each.sql)
        )
        consulted = self._catalog.consulted_by(conditions_of([relation]))
        has_team = next(teams, None) and any(not self._catalog.lists_users(each.sql) for each in consulted)
        return probe.reach is Reach.MEMBERS and bool(has_team)

    def _new_columns(self) -> Iterator[Fact]:
        """A secret that is added to a table which strangers could read already."""
        reads = (each for each in self._of.survey.probes if each.action is Action.READ and each.actor in OUTSIDERS)
        for probe, *_ in self._of.by_subject(
            each for each in reads if each.reach > Reach.PRIVILEGED and not each.effect
        ):
            old = self._of.before(probe)
            if probe in self._opened or not old or not old.is_allowed or self._of.is_declared(probe):
                continue
            relation, known = self._catalog.relations[probe.target], {each.rpartition(".")[2] for each in old.columns}
            added = [
                c for c in relation.columns if f"{relation.label}.{c.name}" in probe.columns and c.name not in known
            ]
            names = [f"{relation.label}.{each.name}" for each in added if each.category not in "BD"]
            secrets = [each for each in names if _SECRET.search(each)]
            if shown := secrets or [each for each in names if _PERSONAL.search(each)]:
                wording = Wording(
                    Message("A stranger can read {columns}", columns=list_first(shown, _MAX_NAMED)),
                    Message(
                        "{who} Policies choose rows, so a new column is as open as the rest.", who=_tell_who(probe)
                    ),
                    Message("Keep it in a table of its own, or grant `select` on the other columns only."),
                )
                at = self._of.blame.find(shown[0].rpartition(".")[2], "add(?: column)?")
                yield self._of.fact(FactKind.STRANGER_READS, probe, wording, bool(secrets), at)

    def _forgery(self, relation: Relation, probe: Probe) -> Iterator[Fact]:
        if probe.subject.startswith(BUCKET):
            bucket = probe.subject.removeprefix(BUCKET)
            policies = (each.condition for each in relation.policies if f"'{bucket}'" in each.condition)
            certain = any("foldername" in each and self._catalog.looks_at_caller(each) for each in policies)
        elif not (certain := bool(self._catalog.user_columns(relation))) and not self._catalog.is_owned(relation):
            return
        else:
            certain = certain or probe.reach is Reach.MEMBERS
        wording = Wording(
            Message("A stranger can add a row to {table} in another user's name", table=probe.subject),
            _tell_who(probe),
            Message("Have the policy's `with check` compare the owner's column with `(select auth.uid())`."),
        )
        yield self._fact(FactKind.FORGED_INSERT, probe, wording, certain)

    def _promotion(self, probe: Probe) -> Fact:
        if probe.aim == JOIN:
            wording = Wording(
                Message("A stranger can add themselves to any group in {table}", table=probe.subject),
                Message(
                    "The policy asks only that the row be their own. With that row, they read {table}.",
                    table=probe.columns[0],
                ),
                Message("Let only the group's admins add members, or accept invitations through a function."),
            )
        else:
            wording = Wording(
                Message("A user can raise their own {table}.{column}", table=probe.subject, column=probe.aim),
                Message("Policies choose rows and not columns, so whoever may write their own row may write this too."),
                Message(
                    "Revoke the write on the table and grant it on the other columns, or keep this in a table that users cannot write."
                ),
            )
        return self._fact(FactKind.SELF_PROMOTION, probe, wording, probe.aim != JOIN or probe.effect is not None)

    def _of_function(self, function: Function, probes: list[Probe]) -> Iterator[Fact]:
        old = self._of.old_catalog.functions.get(function.signature)
        effects = [each for each in probes if each in self._opened and not self._of.is_declared(each)]
        callable_by = [each for each in probes if each.trial and not self._of.is_declared(each)]
        newly = [
            each
            for each in callable_by
            if not (old and old.definer and ROLE_OF[each.actor or Actor.ANON] in old.callers)
        ]
        is_blind = not self._catalog.looks_at_caller(function.body)
        revoked = self._failed_revocation(function) if callable_by and callable_by[0].actor is Actor.ANON else None
        fix = Message(
            "Add `revoke execute on function {function} from public, anon, authenticated`, or have it check its "
            "caller with `auth.uid()`. If it is meant, list it under `database.public`.",
            function=function.signature,
        )
        title = Message("A stranger can call {function}, which runs with its owner's rights", function=function.label)
        if harmful := [each for each in effects if self._does_harm(each, function, is_blind)]:
            yield self._fact(FactKind.OPEN_FUNCTION, harmful[0], Wording(title, _tell_effect(harmful[0]), fix), True)
        elif revoked and is_blind and callable_by[0].result is not Result.BROKEN:
            explanation = Message(
                "The migration revokes it, and `anon` can still call it: PUBLIC and `anon` each have a grant of their own."
            )
            fact = self._fact(FactKind.OPEN_FUNCTION, callable_by[0], Wording(title, explanation, fix), True)
            yield fact.model_copy(update={"answer": "has_function_privilege('anon'): true"})
        elif effects:
            yield self._fact(FactKind.OPEN_FUNCTION, effects[0], Wording(title, _tell_effect(effects[0]), fix), False)
        elif newly and is_blind and newly[0].result is Result.UNKNOWN:
            explanation = Message("It never looks at its caller. What it does with other arguments is unknown.")
            fact = self._fact(FactKind.OPEN_FUNCTION, newly[0], Wording(title, explanation, fix), False)
            yield fact.model_copy(
                update={"answer": f"has_function_privilege('{ROLE_OF[newly[0].actor or Actor.ANON]}'): true"}
            )

    def _failed_revocation(self, function: Function) -> bool:
        about = [each for each in self._of.blame.statements if each.is_about("on (?:function|routine)", function.name)]
        revokes = any(each.starts("revoke") and re.search(r" from .*\b(?:public|anon)\b", each.code) for each in about)
        return revokes and not self._is_offered(function, "anon")

    def _is_offered(self, function: Function, role: str) -> bool:
        """Whether a migration grants it by name."""
        about = (each for each in self._of.blame.statements if each.is_about("on (?:function|routine)", function.name))
        return any(each.starts("grant execute") and re.search(rf" to .*\b{role}\b", each.code) for each in about)

    def _does_harm(self, probe: Probe, function: Function, is_blind: bool) -> bool:
        """One that looks at its caller may well change another's row on purpose, as a like does. Not so for `anon`."""
        is_unchecked = is_blind or probe.actor is Actor.ANON
        is_offered = self._is_offered(function, ROLE_OF[probe.actor or Actor.ANON])
        if probe.effect is Action.READ:
            is_sensitive = any(_SECRET.search(each) or _PERSONAL.search(each) for each in probe.columns)
            return is_unchecked and (is_sensitive or (is_blind and not is_offered))
        if probe.effect is Action.INSERT:
            tables = (each for each in self._catalog.tables if each.label in probe.columns)
            return (
                is_blind and probe.columns != [REQUESTS] and not is_offered and any(map(self._catalog.is_owned, tables))
            )
        only_counts = all(_COUNTER.search(each.rpartition(".")[2]) for each in probe.columns)
        return probe.effect is Action.DELETE or (is_unchecked and not only_counts)

    def _fact(self, kind: FactKind, probe: Probe, wording: Wording, certain: bool) -> Fact:
        old = self._of.before(probe)
        relation = self._catalog.relations.get(probe.target)
        was_unknown = (
            relation
            and relation.is_table
            and (old.result is Result.UNKNOWN if old else not self._of.is_new(probe) and not probe.aim)
        )
        certain = certain and not was_unknown
        if certain and not self._is_granted(probe):
            explanation = Message(
                "{explanation} That holds only where Supabase still grants by default: see `database.default_grants`.",
                explanation=wording.explanation,
            )
            wording, certain = wording._replace(explanation=explanation), False
        return self._of.fact(kind, probe, wording, certain)


def _tell_who(probe: Probe) -> Message:
    who = _WHO[probe.actor or Actor.ANON]
    return {
        Reach.PRIVILEGED: Message("A user with a row in every table could, which may have made an admin of them."),
        Reach.SOME_ROWS: Message("{who} can, while the row is in some state.", who=who),
        Reach.MEMBERS: Message(
            "Any user with a profile or a team of their own can, whichever team the row belongs to."
        ),
    }.get(probe.reach, Message("{who} can, whoever the row belongs to.", who=who))


def _tell_effect(probe: Probe) -> Message:
    values = {"who": _WHO[probe.actor or Actor.ANON], "what": list_first(probe.columns, _MAX_NAMED)}
    if REQUESTS in probe.columns:
        return Message("{who} can make the database send an HTTP request with it.", **values)
    if probe.effect is Action.READ:
        return Message("{who} can read another user's {what} with it, past the policies.", **values)
    return Message("{who} can write to another user's {what} with it, past the policies.", **values)
