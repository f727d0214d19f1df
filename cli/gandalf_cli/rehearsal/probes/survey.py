"""Everything that is tried on one side of the change, inside a transaction that is never committed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from gandalf.change.rehearsal import Action
from gandalf_cli.rehearsal.data.catalog import Catalog, Function, Relation
from gandalf_cli.rehearsal.data.rows import InventedRow, fill
from gandalf_cli.rehearsal.data.values import OWNER
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, execute, literal
from gandalf_cli.rehearsal.migrations.platform import Gaps
from gandalf_cli.rehearsal.probes import storage
from gandalf_cli.rehearsal.probes.code import VAULT, CodeProber
from gandalf_cli.rehearsal.probes.escalations import EscalationProber
from gandalf_cli.rehearsal.probes.impact import DeployImpact, code_of
from gandalf_cli.rehearsal.probes.sign_up import SignUp
from gandalf_cli.rehearsal.probes.tables import TableProber
from gandalf_cli.rehearsal.probes.trials import Aim, Result, SqlProbe, SqlTrial, run_trial

_MAX_ROLES = 3


class Survey:
    """`schemas` are those that an API serves."""

    def __init__(self, connection: Connection, catalog: Catalog, gaps: Gaps, schemas: Collection[str]) -> None:
        self._connection, self.catalog, self._schemas = connection, catalog, schemas
        self._is_supabase = gaps.is_supabase
        self.run = partial(run_trial, connection, gaps)
        path = "; set local search_path = public, extensions" if self._is_supabase else ""
        execute(connection, f"begin; set constraints all immediate{path}")
        self.rows = fill(connection, catalog, self._is_supabase, forcing=True)
        self.probes: list[SqlProbe] = []
        self.unfilled: list[Relation] = []
        self.buckets = storage.list_buckets(connection, catalog) if self._is_supabase else {}
        self.files: dict[str, InventedRow] = {}
        self._made_at_sign_up: set[str] = set()
        self._earlier = defaultdict[tuple[str, bool], list[SqlProbe]](list)
        self._impact: DeployImpact | None = None

    def take(self, earlier: Sequence[SqlProbe] = (), impact: DeployImpact | None = None) -> list[SqlProbe]:
        """What the `impact` does not reach keeps its `earlier` probes."""
        self._impact = impact
        for probe in (each for each in earlier if each.aim is not Aim.JOIN):
            self._earlier[probe.target, bool(probe.aim) and probe.action is not Action.CALL].append(probe)
        if self._is_supabase:
            sign_up = SignUp(self._connection, self.run, self.catalog)
            self.probes += sign_up.probe()
            self._made_at_sign_up = sign_up.add_newcomer(self.rows)
            attempt(self._connection, f"insert into {VAULT} (secret) values ({literal(OWNER.mark(VAULT, 'secret'))})")
        self._probe_tables()
        self._probe_buckets()
        self._probe_code()
        return self.probes

    def is_served(self, relation: Relation) -> bool:
        """Queues are served through functions that run with their caller's rights."""
        schema = "pgmq_public" if relation.schema_name == "pgmq" else relation.schema_name
        return not {schema, relation.schema_name}.isdisjoint(self._schemas)

    def _add(self, target: str, name: str, code: str, fresh: Iterable[SqlProbe], aimed: bool = False) -> None:
        is_reached = not self._impact or self._impact.reaches(name, code)
        self.probes += list(fresh) if is_reached else self._earlier[target, aimed]

    def _probe_tables(self) -> None:
        served = []
        for table in self.catalog.tables:
            if not ((row := self.rows.of(table, OWNER)) and any(map(OWNER.owns, row.values.values()))):
                self.unfilled.append(table)
                continue
            prober = TableProber(self.run, self.catalog, row, table.label, self._made_at_sign_up)
            as_users = prober.probe() if self.is_served(table) else self._probe_recursion(table)
            self._add(table.sql, table.name, code_of(table), chain(prober.probe_as_server(), as_users))
            served += [prober] * self.is_served(table)
        reads = {(each.target, each.actor): each for each in self.probes if each.action is Action.READ}
        for prober in served:
            table, further = prober.own.table, EscalationProber(self.run, self.catalog, self.rows, prober, reads)
            self._add(table.sql, table.name, code_of(table), further.probe(self._made_at_sign_up), aimed=True)
            self.probes += further.probe_joining()

    def _probe_recursion(self, table: Relation) -> Iterator[SqlProbe]:
        """With no API, the application's role is unknown. A policy that reads its own table fails for any."""
        for role in sorted({role for policy in table.policies for role in policy.roles})[:_MAX_ROLES]:
            name = "gandalf_application" if role == "public" else '"' + role.replace('"', '""') + '"'
            prepare = (f"create role {name}",) * (role == "public")
            prepare += (f"grant usage on schema {table.sql.partition('.')[0]} to {name}",)
            trial = SqlTrial(f"select count(*) from {table.sql}", (f"set local role {name}",), prepare)
            if (tried := self.run(trial, table.name)).error and tried.error.code == "42P17":
                yield SqlProbe(table.sql, table.label, None, Action.READ, Result.BROKEN, trial, tried.said)
                return

    def _probe_buckets(self) -> None:
        for bucket, is_public in self.buckets.items():
            subject = storage.BUCKET + bucket
            row = self.files[subject] = storage.add_file(self._connection, self.catalog, bucket)
            self.probes += TableProber(self.run, self.catalog, row, subject, self._made_at_sign_up).probe()
            self.probes += [] if is_public is None else [storage.probe_public_url(bucket, is_public)]

    def _probe_code(self) -> None:
        prober = CodeProber(self._connection, self.run, self.catalog, self.rows, self.probes)
        for view in (each for each in self.catalog.relations.values() if each.kind in "vm" and self.is_served(each)):
            self._add(view.sql, view.name, view.query, prober.probe_view(view))
        for function in self.catalog.functions.values():
            is_callable = function.schema_name in self._schemas and not function.is_trigger
            calls = prober.probe_function(function) if is_callable else ()
            self._add(function.signature, function.name, function.body, chain(self._compile(function), calls))

    def _compile(self, function: Function) -> Iterator[SqlProbe]:
        """With `check_function_bodies` off, as in a dump, PostgreSQL stores a body unread."""
        trial = SqlTrial(f"select plpgsql_validator({literal(function.signature)}::regprocedure)")
        if function.language == "plpgsql" and (tried := self.run(trial, "")).result is Result.BROKEN:
            yield SqlProbe(function.signature, function.label, None, Action.CALL, tried.result, trial, tried.said)
