"""Everything that is tried on one side of the change, inside a transaction that is never committed."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from gandalf.change.rehearsal import Action, Actor
from gandalf_cli.rehearsal.data.catalog import OBJECTS, USERS, Catalog, Function, Relation, conditions_of
from gandalf_cli.rehearsal.data.rows import Row, account_of, fill, without_triggers
from gandalf_cli.rehearsal.data.values import NEWCOMER, OWNER, compared_with
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, execute, literal, records
from gandalf_cli.rehearsal.migrations.platform import Gaps
from gandalf_cli.rehearsal.probes.code import VAULT, CodeProber
from gandalf_cli.rehearsal.probes.impact import Impact, code_of
from gandalf_cli.rehearsal.probes.tables import JOIN, TableProber
from gandalf_cli.rehearsal.probes.trials import Probe, Result, Trial, run_trial

BUCKET = "bucket:"
# Stands for the buckets that were made by hand, where the policies name none.
_ANY_BUCKET = "*"
_AS_AUTH_SERVER = ("set local role supabase_auth_admin", "set local search_path = auth")


class Survey:
    """`schemas` are those that an API serves."""

    def __init__(self, connection: Connection, catalog: Catalog, gaps: Gaps, schemas: Collection[str]) -> None:
        self._connection, self.catalog, self._is_supabase, self._schemas = (
            connection,
            catalog,
            gaps.is_supabase,
            schemas,
        )
        self.run = partial(run_trial, connection, gaps)
        path = "; set local search_path = public, extensions" if self._is_supabase else ""
        execute(connection, f"begin; set constraints all immediate{path}")
        self.rows = fill(connection, catalog, self._is_supabase, forcing=True)
        self.probes: list[Probe] = []
        self.unfilled: list[Relation] = []
        # Whether each is public. Nothing for one that no migration makes.
        self.buckets: dict[str, bool | None] = {}
        self.files: dict[str, Row] = {}
        self._made_at_sign_up: set[str] = set()

    def take(self, earlier: Sequence[Probe] = (), impact: Impact | None = None) -> list[Probe]:
        """What the `impact` does not reach keeps its `earlier` probes."""
        by_target = defaultdict[str, list[Probe]](list)
        for probe in (each for each in earlier if each.aim != JOIN):
            by_target[probe.target].append(probe)

        def add(target: str, name: str, code: str, fresh: Iterable[Probe]) -> None:
            self.probes += list(fresh) if not impact or impact.reaches(name, code) else by_target[target]

        if self._is_supabase:
            self._sign_up()
        probers = {table.sql: prober for table in self.catalog.tables if (prober := self._prober(table))}
        for name, prober in probers.items():
            table = self.catalog.relations[name]
            as_users = prober.probe() if self.is_served(table) else self._probe_recursion(table)
            add(name, table.name, code_of(table), chain(prober.probe_as_server(), as_users))
        if self._is_supabase:
            self.probes += list(self._probe_joining(probers))
            self.probes += list(self._probe_storage())
            attempt(self._connection, f"insert into {VAULT} (secret) values ({literal(OWNER.mark(VAULT, 'secret'))})")
        coder = CodeProber(self._connection, self.run, self.catalog, self.rows, self.probes)
        for view in (each for each in self.catalog.relations.values() if each.kind in "vm" and self.is_served(each)):
            add(view.sql, view.name, view.query, coder.probe_view(view))
        for function in self.catalog.functions.values():
            is_callable = function.schema_name in self._schemas and not function.is_trigger
            calls = coder.probe_function(function) if is_callable else ()
            add(function.signature, function.name, function.body, chain(self._compile(function), calls))
        return self.probes

    def is_served(self, relation: Relation) -> bool:
        """Queues are served through functions that run with their caller's rights."""
        schema = "pgmq_public" if relation.schema_name == "pgmq" else relation.schema_name
        return self._is_supabase and not {schema, relation.schema_name}.isdisjoint(self._schemas)

    def _prober(self, table: Relation) -> TableProber | None:
        if (row := self.rows.of(table, OWNER)) and any(map(OWNER.owns, row.values.values())):
            return TableProber(self.run, self.catalog, row, table.label, self._made_at_sign_up)
        self.unfilled.append(table)
        return None

    def _sign_up(self) -> None:
        """As Supabase's own server does it. A trigger may need what the application's form sends along."""
        code = self.catalog.with_callees(" ".join(self.catalog.relations[USERS].triggers))
        keys = re.findall(r"raw_user_meta_data\s*->>?\s*'(\w+)'(?!\s*\)\s*::)", code)
        for metadata in dict.fromkeys(["{}", json.dumps(dict.fromkeys(keys, NEWCOMER.name))]):
            trial = Trial(account_of(self.catalog, NEWCOMER, metadata).insert(), _AS_AUTH_SERVER, verify="select 1")
            if (tried := self.run(trial, "")).result is not Result.UNKNOWN:
                break
        self.probes.append(Probe(USERS, USERS, None, Action.INSERT, tried.result, trial, tried.said))
        if attempt(self._connection, trial.statement).error:
            with without_triggers(self._connection):
                attempt(self._connection, trial.statement)
        asking = "select {name} as name where exists (select from {table} r where row(r.*)::text ~ {pattern})"
        own = partial(asking.format, pattern=literal(NEWCOMER.pattern))
        asked = " union all ".join(own(name=literal(each.sql), table=each.sql) for each in self.catalog.tables)
        self._made_at_sign_up = {each["name"] for each in records(self._connection, asked)} if asked else set()

    def _compile(self, function: Function) -> Iterator[Probe]:
        """With `check_function_bodies` off, as in a dump, PostgreSQL stores a body unread."""
        trial = Trial(f"select plpgsql_validator({literal(function.signature)}::regprocedure)")
        if function.language == "plpgsql" and (tried := self.run(trial, "")).result is Result.BROKEN:
            yield Probe(function.signature, function.label, None, Action.CALL, tried.result, trial, tried.said)

    def _probe_recursion(self, table: Relation) -> Iterator[Probe]:
        """With no API, the application's role is unknown. A policy that reads its own table fails for any."""
        for role in sorted({role for policy in table.policies for role in policy.roles})[:3]:
            name = "gandalf_application" if role == "public" else '"' + role.replace('"', '""') + '"'
            prepare = (f"create role {name}",) * (role == "public")
            prepare += (f"grant usage on schema {table.sql.partition('.')[0]} to {name}",)
            trial = Trial(f"select count(*) from {table.sql}", (f"set local role {name}",), prepare)
            if (tried := self.run(trial, table.name)).error and tried.error.code == "42P17":
                yield Probe(table.sql, table.label, None, Action.READ, Result.BROKEN, trial, tried.said)
                return

    def _probe_joining(self, probers: dict[str, TableProber]) -> Iterator[Probe]:
        """A table of members is one that has users and a parent, and that the policies of others consult."""
        catalog = self.catalog
        refused = [
            p for p in self.probes if (p.actor, p.action) == (Actor.STRANGER, Action.READ) and p.trial and p.is_refused
        ]
        consulted = {p.target: catalog.consulted_by(conditions_of([catalog.relations[p.target]])) for p in refused}
        for name, prober in probers.items():
            table = catalog.relations[name]
            teams = [each for each in catalog.parents(table) if not catalog.lists_users(each.sql)]
            hidden = {p.target for p in refused}
            if self.is_served(table) and catalog.user_columns(table) and teams and not catalog.lists_users(name):
                reads = [p for p in refused if p.target != name and any(t is table for t in consulted[p.target])]
                is_open_group = hidden.isdisjoint(each.sql for each in teams)
                yield from (
                    replace(p, effect=None if is_open_group else Action.READ) for p in prober.probe_joining(reads[:4])
                )

    def _probe_storage(self) -> Iterator[Probe]:
        """The owner's file lies in a folder named by their id, which is also that of their team."""
        objects = self.catalog.relations[OBJECTS]
        made = {
            each["id"]: each["public"] for each in records(self._connection, "select id, public from storage.buckets")
        }
        self.buckets = dict.fromkeys(compared_with("bucket_id", conditions_of([objects]))) | made
        self.buckets = (
            dict(sorted((self.buckets or {_ANY_BUCKET: None}).items()))
            if objects.policies or not objects.secured
            else {}
        )
        for bucket in self.buckets:
            values = {
                "bucket_id": bucket,
                "name": f"{OWNER.id}/{OWNER.name}.png",
                "owner": OWNER.id,
                "owner_id": OWNER.id,
            }
            row = self.files[BUCKET + bucket] = Row(objects, dict(values))
            with without_triggers(self._connection):
                attempt(self._connection, f"{bucket_insert(bucket)}; {row.insert()}")
            yield from TableProber(self.run, self.catalog, row, BUCKET + bucket, self._made_at_sign_up).probe()


def bucket_insert(bucket: str) -> str:
    return (
        f"insert into storage.buckets (id, name) values ({literal(bucket)}, {literal(bucket)}) on conflict do nothing"
    )
