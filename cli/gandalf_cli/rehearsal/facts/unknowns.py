"""What a rehearsal could not tell."""

import re
from collections.abc import Iterable, Iterator

from gandalf.change.rehearsal import Action, ApiUser, Fact
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import OBJECTS
from gandalf_cli.rehearsal.facts.comparison import Comparison
from gandalf_cli.rehearsal.facts.grants import AssumedGrants
from gandalf_cli.rehearsal.facts.writing import list_names
from gandalf_cli.rehearsal.migrations.history import SqlStatement
from gandalf_cli.rehearsal.migrations.platform import Gaps
from gandalf_cli.rehearsal.probes.storage import BUCKET
from gandalf_cli.rehearsal.probes.trials import OUTSIDERS, Result

_MAY_PROTECT = r"\b(?:policy|row level|revoke|grant|trigger|function|view|add column|bucket)"


def doubt_incomplete(fact: Fact, left_out: Iterable[SqlStatement]) -> Fact:
    """A statement that could not run here may be the very one that protects it."""
    name = fact.subject.removeprefix(BUCKET).rpartition(".")[2]
    protecting = (each for each in left_out if re.search(_MAY_PROTECT, each.code))
    return fact.model_copy(update={"certain": False}) if any(each.names(name) for each in protecting) else fact


def tell_untried(comparison: Comparison, grants: AssumedGrants) -> Iterator[str]:
    survey, relations = comparison.survey, comparison.catalog.relations
    if unfilled := [each.label for each in survey.unfilled if comparison.is_changed(each)]:
        yield Message("No row could be invented for {names}, so nothing was tried there.", names=list_names(unfilled))
    changed = {name for name, each in relations.items() if comparison.is_changed(each)}
    hidden = (each for each in comparison.catalog.tables if each.sql in changed and not survey.is_served(each))
    if granted := [each.label for each in hidden if any(each.grants.values())]:
        yield Message(
            "The API's roles have rights on {names}, whose schema `config.toml` does not list: nothing was tried.",
            names=list_names(granted),
        )
    probes = [each for each in survey.probes if each.actor and each.target in changed]
    unclear = [f"{p.subject} ({p.action})" for p in probes if p.result is Result.UNKNOWN and p.actor in OUTSIDERS]
    if unclear:
        yield Message("These tries were neither allowed nor refused: {names}.", names=list_names(unclear))
    own_reads = (p for p in probes if (p.actor, p.action) == (ApiUser.OWNER, Action.READ) and p.target != OBJECTS)
    if unread := [each.subject for each in own_reads if each.trial and each.result is Result.DENIED]:
        yield Message(
            "Not even the owner could read the invented row of {names}, so a refusal there proves little.",
            names=list_names(unread),
        )
    if grants.are_unknown and any(map(comparison.is_new, probes)):
        yield Message("Whether Supabase grants this project's new tables to the API: set `database.default_grants`.")


def tell_gaps(gaps: Gaps) -> Iterator[str]:
    if not gaps.is_supabase:
        yield Message("Who can reach what, which is probed for Supabase only.")
    if gaps.extensions:
        yield Message("PGlite lacks these extensions: {names}.", names=list_names(gaps.extensions))
    if gaps.assumed:
        yield Message("No migration makes these, so they were assumed: {names}.", names=list_names(gaps.assumed))
    if gaps.left_out:
        yield Message(
            "These statements cannot run as they do on the real database, and were left out: {places}.",
            places=list_names(reversed(gaps.left_out)),
        )
    yield Message("Production's own rows and their number, and whatever was changed there by hand.")
