"""Which new access to tables, views and buckets is surely a fault."""

from collections.abc import Iterator

from gandalf.change.rehearsal import Action, ApiUser, Fact, FactKind
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Relation, conditions_of
from gandalf_cli.rehearsal.facts.openings import Openings, holds_secret, is_personal, who
from gandalf_cli.rehearsal.facts.writing import Wording, list_names
from gandalf_cli.rehearsal.migrations.history import ADDS
from gandalf_cli.rehearsal.probes.storage import BUCKET
from gandalf_cli.rehearsal.probes.trials import OUTSIDERS, Reach, Result, SqlProbe


def judge_relations(openings: Openings) -> Iterator[Fact]:
    for probes in openings.comparison.by_subject(openings.undeclared):
        if relation := openings.catalog.relations.get(probes[0].target):
            yield from _judge(openings, relation, probes)
    yield from _judge_new_columns(openings)


def _judge(openings: Openings, relation: Relation, probes: list[SqlProbe]) -> Iterator[Fact]:
    """The widest of each kind. Where there are no policies at all, the writes say enough."""
    plain = sorted((each for each in probes if not each.aim), key=lambda each: -each.reach)
    if writes := [each for each in plain if each.action in (Action.UPDATE, Action.DELETE)]:
        yield _write(openings, writes)
        if not relation.secured:
            return
    ordinary = [each for each in plain if each.reach > Reach.PRIVILEGED]
    if reads := [each for each in ordinary if each.action is Action.READ]:
        yield from _read(openings, relation, reads)
    if not writes and (inserts := [each for each in ordinary if each.action is Action.INSERT]):
        yield from _forgery(openings, relation, inserts[0])


def _write(openings: Openings, writes: list[SqlProbe]) -> Fact:
    probe = writes[0]
    if any(each.actor is probe.actor and each.action is Action.DELETE for each in writes[1:]):
        title = Message("A stranger can change and delete another user's row in {table}", table=probe.subject)
    elif probe.action is Action.DELETE:
        title = Message("A stranger can delete another user's row in {table}", table=probe.subject)
    else:
        title = Message("A stranger can change another user's row in {table}", table=probe.subject)
    if not openings.catalog.is_owned(table := openings.catalog.relations[probe.target]) and table.is_table:
        title = Message("A stranger can write to {table}", table=probe.subject)
    fix = Message(
        "Have row level security on, and tie each policy that writes to the row's owner or to that row's own team. If "
        "all users share it, list it under `database.shared`."
    )
    fix = fix if table.is_table else _CLOSE_VIEW
    wording = Wording(title, _tell_who(probe), fix)
    return openings.fact(FactKind.STRANGER_WRITES, probe, wording, probe.reach > Reach.PRIVILEGED)


def _read(openings: Openings, relation: Relation, reads: list[SqlProbe]) -> Iterator[Fact]:
    probe, catalog = reads[0], openings.catalog
    shown = list(filter(holds_secret, probe.columns))
    if not relation.is_table:
        certain, shown = bool(shown) or _shows_too_much(openings, relation, probe), shown or probe.columns
    elif probe.subject.startswith(BUCKET):
        is_public = openings.comparison.survey.buckets[probe.subject.removeprefix(BUCKET)]
        is_leak = _was_private(openings, reads) or (is_public is False and probe.actor is ApiUser.ANON)
        certain = not is_public and is_leak and probe.reach > Reach.SOME_ROWS
    else:
        certain = bool(shown) or (probe.reach > Reach.SOME_ROWS and _is_leak(openings, relation, reads))
        if not (certain or catalog.is_owned(relation) or any(map(is_personal, probe.columns))):
            return  # such as a list of products, for which the table of access is enough
    explanation = _tell_who(probe)
    if shown:
        explanation = Message("{who} It shows {columns}.", who=explanation, columns=list_names(shown))
    title = Message("A stranger can read another user's row in {table}", table=probe.subject)
    wording = Wording(title, explanation, _CLOSE_TABLE if relation.is_table else _CLOSE_VIEW)
    yield openings.fact(FactKind.STRANGER_READS, probe, wording, certain)


def _shows_too_much(openings: Openings, view: Relation, probe: SqlProbe) -> bool:
    """One that says `security_invoker = false`, or picks its caller's rows itself, is meant to run as its owner."""
    catalog = openings.catalog
    if view.kind == "m" and any(map(catalog.is_owned, catalog.sources_of(view.query))):
        return True
    is_meant = view.runs_as_caller is False or catalog.looks_at_caller(view.query)
    return not is_meant and any(map(is_personal, probe.columns))


def _was_private(openings: Openings, reads: list[SqlProbe]) -> bool:
    before = [openings.comparison.before(each) for each in reads if each.actor is ApiUser.STRANGER]
    return any(each and each.reach < Reach.MEMBERS and each.result is not Result.BROKEN for each in before)


def _is_leak(openings: Openings, table: Relation, reads: list[SqlProbe]) -> bool:
    probe, catalog, comparison = reads[0], openings.catalog, openings.comparison
    is_catalogue = table.sql in comparison.survey.rows.seeded and not catalog.is_owned(table)
    if _was_private(openings, reads) and not is_catalogue:
        return True
    if (old := comparison.before(probe)) and old.is_refused and any(map(is_personal, probe.columns)):
        return True
    # The policy keeps a newcomer out, and lets in whoever has a team, whichever it is.
    asks_for_more = any(not catalog.lists_users(each.sql) for each in catalog.consulted_by(conditions_of([table])))
    return probe.reach is Reach.MEMBERS and asks_for_more


def _judge_new_columns(openings: Openings) -> Iterator[Fact]:
    """What is added to a table that strangers could read already."""
    comparison = openings.comparison
    reads = (each for each in comparison.survey.probes if each.action is Action.READ and each.actor in OUTSIDERS)
    for probe, *_ in comparison.by_subject(each for each in reads if each.reach > Reach.PRIVILEGED and not each.effect):
        old, table = comparison.before(probe), openings.catalog.relations[probe.target]
        if not old or old.reach < probe.reach or comparison.is_declared(probe):
            continue
        was = comparison.old_catalog.relations[old.target]
        known = [each for each in was.columns if f"{was.label}.{each.name}" in old.columns]
        added = (c for c in table.columns if all(c.name != k.name and c.number != k.number for k in known))
        names = [name for c in added if c.category not in "BD" and (name := f"{table.label}.{c.name}") in probe.columns]
        secrets = list(filter(holds_secret, names))
        if shown := secrets or list(filter(is_personal, names)):
            wording = Wording(
                Message("A stranger can read {columns}", columns=list_names(shown)),
                Message("{who} Policies choose rows, so a new column is as open as the rest.", who=_tell_who(probe)),
                Message("Keep it in a table of its own, or grant `select` on the other columns only."),
            )
            at = comparison.blame.find(shown[0].rpartition(".")[2], ADDS)
            yield comparison.fact(FactKind.STRANGER_READS, probe, wording, bool(secrets), at)


def _forgery(openings: Openings, table: Relation, probe: SqlProbe) -> Iterator[Fact]:
    catalog = openings.catalog
    if probe.subject.startswith(BUCKET):
        # Only where the bucket's other policies show that a folder is somebody's.
        policies = (
            each.condition for each in table.policies if f"'{probe.subject.removeprefix(BUCKET)}'" in each.condition
        )
        certain = any("foldername" in each and catalog.looks_at_caller(each) for each in policies)
    elif catalog.is_owned(table):
        in_team = any(each.sql in catalog.teams for each in catalog.parents(table))
        certain = bool(catalog.user_columns(table)) or in_team
    else:
        return
    wording = Wording(
        Message("A stranger can add a row to {table} in another user's name", table=probe.subject),
        _tell_who(probe),
        Message("Have the policy's `with check` tie the row to `(select auth.uid())`, or to the caller's own team."),
    )
    yield openings.fact(FactKind.FORGED_INSERT, probe, wording, certain)


def _tell_who(probe: SqlProbe) -> Message:
    return {
        Reach.PRIVILEGED: Message("A user with a row in every table could, which may have made an admin of them."),
        Reach.SOME_ROWS: Message("{who} can, where `{state}`.", who=who(probe), state=probe.state),
        Reach.MEMBERS: Message("Any user who has rows or a team of their own can, whoever this row belongs to."),
    }.get(probe.reach, Message("{who} can, whoever the row belongs to.", who=who(probe)))


_CLOSE_TABLE = Message(
    "Tie the policy for `select` to the row's owner or team. If it is meant, list it under `database.public`."
)
_CLOSE_VIEW = Message(
    "Revoke it from `anon` and `authenticated`, or give a plain view `security_invoker`. If all may read it, list it "
    "under `database.public`."
)
