"""The few lines of SQL that get a probe's answer on any database that has had the migrations."""

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import USERS, Relation, conditions_of
from gandalf_cli.rehearsal.data.rows import InventedRow, with_rows
from gandalf_cli.rehearsal.data.values import NEWCOMER, OWNER, STRANGER, WITH_ROWS, User, is_id
from gandalf_cli.rehearsal.probes.storage import BUCKET, bucket_insert
from gandalf_cli.rehearsal.probes.survey import Survey
from gandalf_cli.rehearsal.probes.trials import Aim, Result, SqlProbe, SqlTrial

_MAX_ROWS = 10


def reproduce(probe: SqlProbe, survey: Survey) -> str:
    assert probe.trial
    trial, relation = probe.trial, survey.catalog.relations.get(probe.target)
    if probe.target == USERS or probe.aim is Aim.PUBLIC_URL or "42P17" in probe.answer:
        rows = []
    else:
        rows = _of_table(probe, trial, relation, survey) if relation and relation.is_table else _of_code(probe, survey)
    setup = [bucket_insert(probe.subject.removeprefix(BUCKET))] if rows and probe.subject.startswith(BUCKET) else []
    setup += [f"{each.insert(_needed(each, probe, trial))} on conflict do nothing" for each in rows[-_MAX_ROWS:]]
    setup += [each.partition(" and row(r.*)")[0] for each in trial.prepare if not each.startswith("delete")]
    setup += [f"refresh materialized view {relation.sql}"] if relation and relation.kind == "m" else []
    written = [
        each for each in survey.catalog.tables if _is_among(each, probe) and probe.effect not in (None, Action.READ)
    ]
    looking = ["reset role", f"select * from {written[0].sql}"] if written else []
    return with_rows(setup, [*trial.login, trial.statement, *looking])


def _of_code(probe: SqlProbe, survey: Survey) -> list[InventedRow]:
    """For a view or a function. The least needed come first."""
    catalog = survey.catalog
    function = catalog.functions.get(probe.target)
    sources = catalog.sources_of(function.body if function else catalog.relations[probe.target].query)
    sources.sort(key=lambda each: _is_among(each, probe))
    wanted = [(each, OWNER) for each in sources]
    if probe.effect in (Action.INSERT, Action.UPDATE) or probe.result is Result.BROKEN:
        parents = [parent for each in sources for parent in catalog.parents(each)]
        wanted = [*((each, user) for each in parents for user in (NEWCOMER, OWNER)), *wanted]
    return _rows(wanted, survey)


def _of_table(probe: SqlProbe, trial: SqlTrial, table: Relation, survey: Survey) -> list[InventedRow]:
    catalog, own = survey.catalog, survey.files.get(probe.subject) or survey.rows.of(table, OWNER)
    shown = [each for each in catalog.tables if probe.aim is Aim.JOIN and each.label in probe.columns]
    consulted = [each for each in catalog.consulted_by(conditions_of([table, *shown])) if each.is_table]
    wanted = [(each, OWNER) for each in (*consulted, *shown) if each is not table]
    wanted += [(each, STRANGER) for each in consulted if probe.actor is ApiUser.STRANGER]
    if own and probe.action in (Action.INSERT, Action.UPDATE):  # its foreign keys are checked
        users = (each for each in WITH_ROWS if each.owns(f"{own.values} {trial.statement}") or each is OWNER)
        wanted += [(each, user) for user in users for each in catalog.parents(table)]
    wanted += [(table, STRANGER)] * (probe.aim is Aim.JOIN and probe.action is Action.UPDATE)
    removed = " ".join(each for each in trial.prepare if each.startswith("delete"))
    gone = [user for user in WITH_ROWS if user.name in removed]
    rows = _rows([(each, user) for each, user in wanted if each is not table or user not in gone], survey)
    return [*rows, own] if own and OWNER not in gone else rows


def _rows(wanted: list[tuple[Relation, User]], survey: Survey) -> list[InventedRow]:
    found = {(table.sql, user): survey.rows.of(table, user) for table, user in wanted}
    return list(filter(None, found.values()))


def _is_among(table: Relation, probe: SqlProbe) -> bool:
    return any(table.label in (name, name.rpartition(".")[0]) for name in probe.columns)


def _needed(row: InventedRow, probe: SqlProbe, trial: SqlTrial) -> list[str]:
    """Without the texts that only fill it."""
    shown = {name.rpartition(".")[2] for name in probe.columns if probe.effect} | {"email"}
    named = conditions_of([row.table]) + trial.statement
    columns = (row.table.column(name) for name in row.values)
    return [c.name for c in columns if c.required or is_id(c) or c.name in shown or c.sql in named or c.category == "U"]
