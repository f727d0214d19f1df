"""A rehearsal from start to end: the base, the deploy, the probes, and what stayed unknown."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gandalf.change.bundle import Tree
from gandalf.change.rehearsal import Action, Actor, Outcome, Rehearsal
from gandalf.database.paths import SchemaFormat
from gandalf.database.postgres import is_postgres
from gandalf.database.supabase import has_default_grants
from gandalf.settings import Settings
from gandalf.translations import Message, list_first
from gandalf_cli.rehearsal.data.catalog import Catalog, read_catalog
from gandalf_cli.rehearsal.engine.connection import Engine, EngineError, RefusedError, value
from gandalf_cli.rehearsal.engine.installation import install
from gandalf_cli.rehearsal.engine.location import Installation, find_installation
from gandalf_cli.rehearsal.engine.pglite import Deadline, PGlite, version_of
from gandalf_cli.rehearsal.facts.advice import advise, list_breaking, read_advice
from gandalf_cli.rehearsal.facts.breakages import list_errors, list_refusals
from gandalf_cli.rehearsal.facts.comparison import Comparison
from gandalf_cli.rehearsal.facts.deploy import Deploy
from gandalf_cli.rehearsal.facts.openings import Openings
from gandalf_cli.rehearsal.facts.writing import Blame
from gandalf_cli.rehearsal.migrations.history import History, read_history
from gandalf_cli.rehearsal.migrations.platform import Gaps
from gandalf_cli.rehearsal.migrations.session import MigrationError, Session
from gandalf_cli.rehearsal.probes.survey import Survey
from gandalf_cli.rehearsal.probes.trials import COMMANDS, ROLE_OF, Probe, Result
from gandalf_cli.rehearsal.shipped import Shipped, ShippedCache, build_shipped
from gandalf_cli.terminal import say

# Starts a database: from that snapshot, or else an empty one.
Start = Callable[[Path | None], AbstractContextManager[Engine]]

_MAX_NAMED = 6
_NAMING_TABLES = (".ts", ".tsx", ".js", ".jsx", ".py", ".sql", ".prisma", ".dart", ".vue", ".svelte")


def rehearse(
    folders: Mapping[str, SchemaFormat],
    base: Tree,
    head: Tree,
    settings: Settings,
    cache: Path | None,
    start: Start | None = None,
    may_install: bool = False,
) -> list[Rehearsal]:
    rehearsals = []
    for folder, schema_format in folders.items():
        if schema_format is not SchemaFormat.SQL or is_postgres(folder, head.paths, head.read) is False:
            reason = Message("only migrations in SQL for PostgreSQL can be")
            rehearsals.append(Rehearsal(folder=folder, outcome=Outcome.NOT_REHEARSED, reason=reason))
        else:
            starting = start or _PGliteStarter(settings.database.timeout, may_install)
            rehearsals.append(_Run(read_history(folder, base, head), base, head, settings, starting).record(cache))
    return rehearsals


class _PGliteStarter:
    """All its starts share one deadline, which a download does not count against."""

    def __init__(self, seconds: float, may_install: bool) -> None:
        self._seconds, self._may_install = seconds, may_install

    def __call__(self, snapshot: Path | None) -> PGlite:
        installation, deadline = self._prepared
        return PGlite(installation, snapshot or installation.empty_database, deadline)

    @cached_property
    def _prepared(self) -> tuple[Installation, Deadline]:
        if self._may_install:
            say("Installing the rehearsal's engine, if it is not there…")
            install()
        return find_installation(), Deadline(self._seconds)


class _Run:
    def __init__(self, history: History, base: Tree, head: Tree, settings: Settings, start: Start) -> None:
        self._history, self._base, self._head, self._settings, self._start = history, base, head, settings, start
        self._found: dict[str, Any] = {"facts": [], "unknown": [], "never_ran": []}
        self._session: Session | None = None

    def record(self, cache: Path | None) -> Rehearsal:
        try:
            self._rehearse(cache)
            outcome, reason = Outcome.REHEARSED, ""
        except MigrationError as failure:
            outcome, reason = Outcome.NOT_REHEARSED, self._tell(failure)
        except (EngineError, RefusedError) as error:
            outcome, reason = Outcome.FAILED, str(error)
            if self._session and self._session.running:
                reason = Message("{problem}, at {place}", problem=reason, place=str(self._session.running))
        if outcome is not Outcome.REHEARSED:
            self._found = {name: self._found.get(name, "") for name in ("engine", "never_ran")}
        return Rehearsal(
            folder=self._history.folder, tool=self._history.tool, outcome=outcome, reason=reason, **self._found
        )

    def _rehearse(self, cache: Path | None) -> None:
        history = self._history
        if not (history.pending or history.edited):
            self._found["unknown"].append(Message("Its tool runs none of the changed files."))
            return
        if history.is_squashed:
            self._found["unknown"].append(
                Message("Shipped migrations are gone, so the new ones ran only on a new database.")
            )
        else:
            try:
                self._deploy(cache)
            except MigrationError as failure:
                if failure.statement.path not in history.edited:
                    raise
                self._repair(failure.statement.path)
                return
        if not (history.only_appends or any(each.certain for each in self._found["facts"])):
            self._rebuild()

    def _repair(self, path: str) -> None:
        """The change edits a file that cannot have run, so that one and the later ones are still to be deployed."""
        history, self._found["never_ran"] = self._history, [path]
        ran = history.base[: [each.path for each in history.base].index(path)]
        self._history = replace(history, base=ran)
        unchanged = {each.path for each in set(history.base) & set(history.head)}
        deploy = self._deploy(None)
        if deploy.failed_at and deploy.failed_at.path in unchanged:
            raise MigrationError(deploy.failed_at, deploy.error)
        for name in ("facts", "access", "locks"):
            self._found[name] = [each for each in self._found.get(name, ()) if each.path not in unchanged]

    def _rebuild(self) -> None:
        """A new database gets the edited files, and runs them all in the order of their names."""
        changed = {each.path for each in set(self._history.head) - set(self._history.base)}
        with self._start(None) as engine:
            session = self._open(engine, Gaps(self._history.is_supabase))
            session.make_platform()
            try:
                session.run_shipped(self._history.head)
            except MigrationError as failure:
                if not (edited := [each for each in self._history.head if each.path in changed and each.statements]):
                    raise
                self._found["facts"].append(Deploy.fail_anew(failure, edited[0].statements[0], changed))
        if self._history.edited and not self._history.is_squashed:
            self._found["unknown"].append(
                Message("The edits to shipped migrations ran only on a new database, unprobed.")
            )

    def _deploy(self, cache: Path | None) -> Deploy:
        history = self._history
        kept = ShippedCache(cache, history, self._settings) if cache and history.base else None
        shipped = kept and kept.load()
        with self._start(kept.snapshot if kept and shipped else None) as engine:
            session = self._open(engine, shipped.gaps if shipped else Gaps(history.is_supabase))
            if not shipped:
                shipped = build_shipped(session, history.base)
                if kept:
                    kept.save(shipped, engine.snapshot())
            deploy = Deploy(session, shipped.catalog, self._is_made_elsewhere)
            deploy.run(history.pending)
            facts = [*deploy.facts, *deploy.watch.facts]
            self._found |= {
                "shipped": len(history.base),
                "applied": deploy.applied,
                "locks": deploy.watch.locks,
                "facts": facts,
            }
            if deploy.failed_at:
                self._found["unknown"].append(
                    Message("Nothing after {place} was run, and nothing was probed.", place=str(deploy.failed_at))
                )
            elif deploy.ran:
                self._probe(session, shipped, Blame(deploy.ran))
            self._found["unknown"] += _tell_gaps(session.gaps)
        return deploy

    def _open(self, engine: Engine, gaps: Gaps) -> Session:
        self._session = Session(engine, self._history, self._settings, gaps)
        self._found["engine"] = version_of(engine)
        return self._session

    def _probe(self, session: Session, shipped: Shipped, blame: Blame) -> None:
        connection, history = session.connection, self._history
        catalog = read_catalog(connection, history.is_supabase)
        advice = [each for each in read_advice(connection, history.served) if each not in shipped.advice]
        survey = Survey(connection, catalog, session.gaps, history.served)
        survey.take()
        comparison = Comparison(shipped.catalog, shipped.probes, survey, blame, self._settings.database)
        openings = Openings(comparison, partial(self._is_granted, comparison))
        self._found["facts"] += [
            *list_errors(comparison),
            *list_refusals(comparison),
            *openings.facts(),
            *advise([*advice, *list_breaking(shipped.catalog, catalog)], blame),
        ]
        self._found |= {"access": openings.access(), "closed": openings.closed()}
        self._found["unknown"] += self._tell_untried(comparison)
        value(connection, "select 1")  # had it broken meanwhile, every refusal above would be in doubt

    @cached_property
    def _grants_are_unknown(self) -> bool:
        history = self._history
        known = (has_default_grants(each.path, True, history.api_config, self._settings) for each in history.pending)
        return history.is_supabase and None in known

    def _is_granted(self, comparison: Comparison, probe: Probe) -> bool:
        """Or is taken to be: what no migration grants at all can only be meant to work by default grants."""
        if not (self._grants_are_unknown and comparison.is_new(probe)):
            return True
        role, strict = ROLE_OF[probe.actor or Actor.OWNER], self._without_default_grants
        if function := strict.functions.get(probe.target):
            tables = (each for each in comparison.catalog.tables if each.policies)
            return role in function.callers or not all(self._is_named_in_grant(each.name) for each in tables)
        relation = strict.relations.get(probe.target)
        return (
            not relation
            or bool(relation.granted(role, COMMANDS[probe.action]))
            or not self._is_named_in_grant(relation.name)
        )

    def _is_named_in_grant(self, name: str) -> bool:
        statements = (each for migration in self._history.head for each in migration.statements if each.starts("grant"))
        to_api = (each for each in statements if re.search(r" to .*\b(?:anon|authenticated|service_role)\b", each.code))
        return any(each.names(name) or " all tables " in each.code for each in to_api)

    @cached_property
    def _without_default_grants(self) -> Catalog:
        """The second way of running it, which is needed only once the first has found something."""
        with ExitStack() as stack:
            engine = stack.enter_context(self._start(None))
            session = Session(engine, self._history, self._settings, Gaps(True), assumed_grants=False)
            session.make_platform()
            session.run_shipped(self._history.base)
            session.run_shipped(self._history.pending, is_new=True)
            return read_catalog(engine, is_supabase=True)

    def _is_made_elsewhere(self, name: str) -> bool:
        """The base's code or another SQL file names it, or there are no earlier migrations to make it."""
        naming = self._base.containing(
            [f'"{name}"', f"'{name}'", f"table {name}", f"TABLE {name}", f".{name} ("], _NAMING_TABLES
        )
        return not self._history.base or any(not path.startswith(f"{self._history.folder}/") for path in naming)

    def _tell(self, failure: MigrationError) -> str:
        values = {"place": str(failure.statement), "error": failure.error.message[:200]}
        if any(each.path == failure.statement.path for each in self._history.pending) and not self._found["never_ran"]:
            return Message("{place} needs something that is made outside the migrations: {error}", **values)
        return Message("the shipped migrations do not apply to an empty database, at {place}: {error}", **values)

    def _tell_untried(self, comparison: Comparison) -> Iterator[str]:
        survey, relations = comparison.survey, comparison.catalog.relations
        if unfilled := [each.label for each in survey.unfilled if comparison.is_changed(each)]:
            yield Message("No row could be invented for {names}, so nothing was tried there.", names=_listed(unfilled))
        changed = [
            each
            for each in survey.probes
            if each.actor and each.target in relations and comparison.is_changed(relations[each.target])
        ]
        if unclear := [
            f"{each.subject} ({each.action})"
            for each in changed
            if each.result is Result.UNKNOWN and each.actor is not Actor.OWNER
        ]:
            yield Message("These tries were neither allowed nor refused: {names}.", names=_listed(unclear))
        own_reads = (each for each in changed if (each.actor, each.action) == (Actor.OWNER, Action.READ) and each.trial)
        if unread := [each.subject for each in own_reads if each.result is Result.DENIED]:
            yield Message(
                "Not even the owner could read the invented row of {names}, so a refusal there proves little.",
                names=_listed(unread),
            )
        if self._grants_are_unknown and any(map(comparison.is_new, changed)):
            yield Message(
                "Whether Supabase grants this project's new tables to the API: set `database.default_grants`."
            )
        if not self._history.is_supabase:
            yield Message("Who can reach what, which is probed for Supabase only.")


def _tell_gaps(gaps: Gaps) -> Iterator[str]:
    yield from gaps.describe()
    if gaps.left_out:
        yield Message(
            "These statements need what only the real database has, and were left out: {places}.",
            places=_listed(gaps.left_out[::-1]),
        )
    yield Message("Production's own rows and their number, and whatever was changed there by hand.")


def _listed(names: Sequence[str]) -> str:
    return list_first(list(dict.fromkeys(names)), _MAX_NAMED)
