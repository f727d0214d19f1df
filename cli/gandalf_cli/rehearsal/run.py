"""A rehearsal from start to end: the base, the deploy, the probes, and what stayed unknown."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gandalf.change.bundle import Tree
from gandalf.change.rehearsal import Fact, Rehearsal, RehearsalOutcome
from gandalf.database.paths import SchemaFormat
from gandalf.database.postgres import is_postgres
from gandalf.settings import Settings
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import Catalog, read_catalog
from gandalf_cli.rehearsal.engine.connection import Engine, EngineError, OwnStatementError, execute, value
from gandalf_cli.rehearsal.engine.installation import install
from gandalf_cli.rehearsal.engine.location import Installation, cache_folder, find_installation
from gandalf_cli.rehearsal.engine.pglite import Deadline, PGlite, extensions_in, server_version
from gandalf_cli.rehearsal.facts.advice import advise, list_breaking, read_advice
from gandalf_cli.rehearsal.facts.breakages import list_errors, list_refusals
from gandalf_cli.rehearsal.facts.comparison import Comparison
from gandalf_cli.rehearsal.facts.deploy import DeployRun
from gandalf_cli.rehearsal.facts.escalations import judge_escalations
from gandalf_cli.rehearsal.facts.failures import fail_anew
from gandalf_cli.rehearsal.facts.grants import AssumedGrants
from gandalf_cli.rehearsal.facts.open_functions import judge_functions
from gandalf_cli.rehearsal.facts.open_relations import judge_relations
from gandalf_cli.rehearsal.facts.openings import Openings
from gandalf_cli.rehearsal.facts.unknowns import doubt_incomplete, tell_gaps, tell_untried
from gandalf_cli.rehearsal.facts.writing import Blame
from gandalf_cli.rehearsal.migrations.history import FolderHistory, deciding_tree, read_history
from gandalf_cli.rehearsal.migrations.platform import Gaps, check_stand_ins
from gandalf_cli.rehearsal.migrations.session import MigrationError, MigrationSession
from gandalf_cli.rehearsal.probes.impact import DeployImpact
from gandalf_cli.rehearsal.probes.survey import Survey
from gandalf_cli.rehearsal.shipped import Shipped, ShippedCache, build_shipped
from gandalf_cli.terminal import describe_crash, say

# Starts a database: from that snapshot, or else an empty one.
Start = Callable[[Path | None], AbstractContextManager[Engine]]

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
        known = deciding_tree(folder, base, head)
        if schema_format is not SchemaFormat.SQL or is_postgres(folder, known.paths, known.read) is False:
            reason = Message("only migrations in SQL for PostgreSQL can be")
            rehearsals.append(Rehearsal(folder=folder, outcome=RehearsalOutcome.NOT_REHEARSED, reason=reason))
        else:
            history = read_history(folder, base, head)
            starting = start or _PGliteStarter(history, head, settings.database.timeout, may_install)
            rehearsals.append(_Run(history, base, settings, starting).record(cache))
    return rehearsals


class _PGliteStarter:
    """All its starts share one deadline, which a download does not count against."""

    def __init__(self, history: FolderHistory, head: Tree, seconds: float, may_install: bool) -> None:
        self._head, self._seconds, self._may_install = head, seconds, may_install
        self._extensions = extensions_in("\n".join(each.text for each in {*history.base, *history.head}))

    def __call__(self, snapshot: Path | None) -> PGlite:
        installation, deadline = self._prepared
        return PGlite(installation, snapshot or installation.empty_database, deadline, self._extensions)

    @cached_property
    def _prepared(self) -> tuple[Installation, Deadline]:
        name = cache_folder().name
        # CI often keeps its cache inside the checkout.
        if any(name in path.split("/") for path in self._head.paths):
            raise EngineError(Message("the repository holds files of PGlite's own folder: delete them"))
        if self._may_install:
            say("Installing PGlite, if it is not there…")
            install()
        return find_installation(), Deadline(self._seconds)


class _Run:
    def __init__(self, history: FolderHistory, base: Tree, settings: Settings, start: Start) -> None:
        self._history, self._base, self._settings, self._start = history, base, settings, start
        self._record = Rehearsal(folder=history.folder, tool=history.tool, outcome=RehearsalOutcome.REHEARSED)
        self._session: MigrationSession | None = None

    def record(self, cache: Path | None) -> Rehearsal:
        try:
            self._rehearse(cache)
            return self._record
        except MigrationError as failure:
            outcome = RehearsalOutcome.NOT_REHEARSED
            reason: str = Message(
                "the shipped migrations do not apply to an empty database, at {place}: {error}",
                place=str(failure.statement),
                error=failure.error.message,
            )
        except (EngineError, OwnStatementError) as error:
            outcome, reason = RehearsalOutcome.FAILED, str(error)
            if self._session and self._session.running:
                reason = Message("{problem}, while it ran {place}", problem=reason, place=str(self._session.running))
        except Exception as error:  # noqa: BLE001 (a report that does not pass can be let through, and a crash cannot)
            outcome, reason = RehearsalOutcome.FAILED, describe_crash(error)
        kept = self._record.model_dump(include={"folder", "tool", "engine", "never_ran"})
        return Rehearsal(**kept, outcome=outcome, reason=reason)

    def _set(self, **fields: object) -> None:
        self._record = self._record.model_copy(update=fields)

    def _add(self, facts: Iterable[Fact] = (), unknown: Iterable[str] = ()) -> None:
        self._set(facts=[*self._record.facts, *facts], unknown=[*self._record.unknown, *unknown])

    def _rehearse(self, cache: Path | None) -> None:
        history = self._history
        if not (history.pending or history.edited):
            self._add(unknown=[Message("Its tool runs none of the changed files.")])
            return
        if history.renumbered:
            told = Message(
                "{path} is taken to have run under its old name, which its tool must be told.",
                path=history.renumbered[0],
            )
            self._add(unknown=[told])
        try:
            self._deploy(cache)
        except MigrationError as failure:
            if failure.statement.path not in history.edited:
                raise
            self._repair(failure.statement.path)
            return
        if not (history.only_appends or self._record.has_failed_migration):
            self._rebuild()

    def _deploy(self, cache: Path | None) -> DeployRun:
        history = self._history
        kept = ShippedCache(cache, history, self._settings) if cache and history.base else None
        shipped = kept and kept.load()
        with self._start(kept.snapshot if kept and shipped else None) as engine:
            session = self._open(engine, shipped.gaps if shipped else None)
            if not shipped:
                shipped = build_shipped(session)
                if kept:
                    kept.save(shipped, engine.snapshot())
            deploy = DeployRun(session, shipped.catalog, shipped.filling, self._is_made_elsewhere)
            deploy.run(history.pending)
            self._set(shipped=len(history.base), applied=deploy.applied, locks=deploy.watch.locks)
            self._add([*deploy.facts, *deploy.watch.facts])
            if deploy.ran:
                self._probe(session, shipped, deploy)
            self._add(unknown=tell_gaps(session.gaps))
        return deploy

    def _probe(self, session: MigrationSession, shipped: Shipped, deploy: DeployRun) -> None:
        connection, history, blame = session.connection, self._history, Blame(deploy.ran)
        if history.is_supabase:
            check_stand_ins(connection)
        catalog = read_catalog(connection, history.is_supabase)
        execute(connection, "begin")
        deploy.remove_rows(catalog)
        execute(connection, "commit")
        advice = [each for each in read_advice(connection, history.served) if each not in shipped.advice]
        survey = Survey(connection, catalog, session.gaps, history.served)
        survey.take(shipped.probes, DeployImpact(shipped.catalog, catalog, blame.statements))
        comparison = Comparison(shipped.catalog, shipped.probes, survey, blame, self._settings.database)
        grants = AssumedGrants(history, self._settings, self._run_without_default_grants)
        openings = Openings(comparison, grants)
        facts = [*list_errors(comparison), *list_refusals(comparison), *judge_relations(openings)]
        facts += [*judge_escalations(openings), *judge_functions(openings)]
        self._add(doubt_incomplete(each, deploy.left_out) for each in facts)
        declared = (*self._settings.database.public, *self._settings.database.shared)
        told = {name.rpartition(".")[2] for name in (*declared, *(each.subject for each in self._record.facts))}
        self._add(advise([*advice, *list_breaking(shipped.catalog, catalog)], blame, told))
        self._add(unknown=tell_untried(comparison, grants))
        self._set(access=openings.access(), closed=openings.closed())
        value(connection, "select 1")  # had it broken meanwhile, every refusal above would be in doubt

    def _repair(self, path: str) -> None:
        """The change edits a file that cannot have run, so that one and the later ones are still to be deployed."""
        history = self._history
        unchanged = {each.path for each in set(history.base) & set(history.head)}
        self._history = replace(history, base=history.base[: [each.path for each in history.base].index(path)])
        self._set(never_ran=[path])
        if (failure := self._deploy(None).failure) and failure.statement.path in unchanged:
            raise failure
        for name in ("facts", "access", "locks"):
            self._set(**{name: [each for each in getattr(self._record, name) if each.path not in unchanged]})

    def _rebuild(self) -> None:
        """A new database gets the edited files, and runs them all in the order of their names."""
        history = self._history
        changed = [each for each in history.head if each not in history.base]
        with self._start(None) as engine:
            session = self._open(engine)
            session.make_platform()
            try:
                session.run_shipped(history.head, strictly={each.path for each in changed})
            except MigrationError as failure:
                statements = [each for migration in changed for each in migration.statements]
                if not statements:
                    raise
                self._add([fail_anew(failure, statements)])
        if history.edited:
            self._add(unknown=[Message("The edits to shipped migrations ran only on a new database, unprobed.")])

    def _run_without_default_grants(self) -> Catalog:
        with self._start(None) as engine:
            session = MigrationSession(engine, self._history, self._settings, assumed_grants=False)
            session.make_platform()
            session.run_shipped(self._history.base)
            session.run_again(self._history.pending)
            return read_catalog(engine, is_supabase=True)

    def _open(self, engine: Engine, gaps: Gaps | None = None) -> MigrationSession:
        self._session = MigrationSession(engine, self._history, self._settings, gaps)
        self._set(engine=server_version(engine))
        return self._session

    def _is_made_elsewhere(self, name: str) -> bool:
        """The base's code or another SQL file names that table, or there are no earlier migrations to make it."""
        forms = [f'"{name}"', f"'{name}'", f"table {name}", f"TABLE {name}", f".{name} ("]
        naming = self._base.containing(forms, _NAMING_TABLES)
        return not self._history.base or not all(map(self._record.holds, naming))
