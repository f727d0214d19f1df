"""What worked before the change, or is new, and now fails: for the application's own users."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.rehearsal import Action, ApiUser, Fact, FactKind
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import USERS
from gandalf_cli.rehearsal.facts.comparison import Comparison
from gandalf_cli.rehearsal.facts.writing import Wording, clip_at_space, list_names
from gandalf_cli.rehearsal.probes.trials import COMMANDS, Result, SqlProbe

_CORRECT_IT = Message("Correct the policy, trigger or function that the error names.")


def list_errors(comparison: Comparison) -> Iterator[Fact]:
    """One for each message, since one policy's error shows in every table whose policies lead to it."""
    by_message = defaultdict[str, list[SqlProbe]](list)
    for probe in comparison.survey.probes:
        if _newly_fails(probe, comparison):
            by_message[probe.answer if "42P17" not in probe.answer else "42P17"].append(probe)
    changed = {name for name, each in comparison.catalog.relations.items() if comparison.new_policies(each)}
    for probes in by_message.values():
        probe = max(probes, key=lambda each: (f'"{each.subject}"' in each.answer, each.target in changed))
        error = clip_at_space(probe.answer.removeprefix("ERROR: ").rpartition(" (")[0])
        subjects = list_names(each.subject for each in probes)
        if probe.target == USERS:
            title = Message("Signing up fails: {error}", error=error)
            explanation = Message("A trigger on `auth.users` raises an error when Supabase's own role adds a user.")
            fix = Message("Make its function `security definer set search_path = ''`, and give every name its schema.")
            fix = fix if re.search("42P01|42501|42704|42883", probe.answer) else _CORRECT_IT
        else:
            title = Message("Queries of {table} fail: {error}", table=probe.subject, error=error)
            if probe.action is Action.CALL:
                title = Message("The function {name} fails: {error}", name=probe.subject, error=error)
            explanation = Message(
                "The migration applies, and then PostgreSQL raises this error on: {names}.", names=subjects
            )
            fix = _CORRECT_IT
        if "42P17" in probe.answer:
            fix = Message("Look the rows up in a `security definer` function, which the policy calls.")
        yield comparison.fact(
            FactKind.QUERY_FAILS, probe, Wording(title, explanation, fix), _is_sure(probe, comparison)
        )


def _is_sure(probe: SqlProbe, comparison: Comparison) -> bool:
    """A new view that its callers lack the rights for may be meant for the server."""
    relation = comparison.catalog.relations.get(probe.target)
    may_be_meant = relation and not relation.is_table and "42501" in probe.answer and comparison.is_new(probe)
    return probe.result is Result.BROKEN and not may_be_meant


def _newly_fails(probe: SqlProbe, comparison: Comparison) -> bool:
    old = comparison.before(probe)
    if probe.target == USERS and probe.result is Result.UNKNOWN:
        return bool(old and old.is_allowed)
    # A hook may set it before each request.
    lacks_setting = probe.actor is ApiUser.OWNER and "unrecognized configuration parameter" in probe.answer
    if lacks_setting and not probe.aim:
        return not old or old.answer != probe.answer
    if probe.result is not Result.BROKEN or probe.aim or (old and old.result is Result.BROKEN):
        return False
    if probe.target in comparison.catalog.functions:
        return probe.actor is None
    relation = comparison.catalog.relations[probe.target]
    if not (old or comparison.is_new(probe) or comparison.is_changed(relation)):
        return False
    # To an outsider, a refusal on the way is one more way of being kept out.
    is_outsider = probe.actor is ApiUser.ANON or (probe.actor is ApiUser.STRANGER and relation.is_table)
    return not (is_outsider and "42501" in probe.answer) or bool(old and old.is_allowed)


def list_refusals(comparison: Comparison) -> Iterator[Fact]:
    """Where a policy allows what no grant does, or the owner has lost what they had."""
    relations = comparison.catalog.relations
    refused = (each for each in comparison.survey.probes if each.is_refused and each.actor is not ApiUser.STRANGER)
    for probes in comparison.by_subject(each for each in refused if each.target in relations and not each.aim):
        probes.sort(key=lambda each: each.actor is not ApiUser.OWNER)
        probe, old = probes[0], comparison.before(probes[0])
        if lacking := next((each for each in probes if _lacks_its_grant(each, comparison)), None):
            yield comparison.fact(FactKind.OWNER_REFUSED, lacking, _tell_missing_grant(lacking), certain=True)
        elif (probe.actor, probe.action) == (ApiUser.OWNER, Action.READ) and old and old.is_allowed:
            wording = Wording(
                Message("Users can no longer read their own rows in {table}", table=probe.subject),
                Message(
                    "The owner could before this change. Code that reads it with the user's own key now gets nothing."
                ),
                Message("If only the server reads it, this is as it should be."),
            )
            # With no policy left, or no grant, the catalog's answer was enough.
            shown = probe if probe.trial else replace(probe, trial=old.trial, answer=f"pg_catalog: {probe.result}")
            yield comparison.fact(FactKind.OWNER_REFUSED, shown, wording, certain=False)


def _tell_missing_grant(probe: SqlProbe) -> Wording:
    values = {"command": COMMANDS[probe.action], "role": probe.role}
    return Wording(
        Message("A policy on {table} allows what no grant does", table=probe.subject),
        Message("PostgreSQL refuses `{command}` to `{role}` before it looks at any policy.", **values),
        Message(
            "Add `grant {command} on {table} to {role}`, and the like for its other policies and its sequence.",
            table=probe.target,
            **values,
        ),
    )


def _lacks_its_grant(probe: SqlProbe, comparison: Comparison) -> bool:
    """A right that is revoked under an old policy, or left out under one `for all`, is taken to be meant."""
    if probe.result is not Result.NOT_GRANTED or not probe.trial or not probe.actor:
        return False
    relation, role, command = comparison.catalog.relations[probe.target], probe.role, COMMANDS[probe.action]
    has_other_rights = any(relation.granted(role, each) for each in COMMANDS.values())
    return any(
        policy.admits(role, command)
        and (probe.actor is ApiUser.OWNER or policy.roles == ["anon"])
        and (policy.command == command or not has_other_rights or "sequence" in probe.answer)
        for policy in comparison.new_policies(relation)
    )
