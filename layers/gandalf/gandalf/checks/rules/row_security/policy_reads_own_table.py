"""A policy reads its own table, itself or through the policies of another, so every query fails.

A policy's subquery is subject to policies too. Where that leads back to the first table, PostgreSQL refuses the query
with "infinite recursion detected in policy" (42P17), though the migration passes.

It leaves alone a lookup through a `security definer` function or a view that runs as its owner, and a policy for writes
on a table whose policies for `select` hold no subquery.

In `supabase/migrations/1_crew.sql`:
    create table crew (boat_id int, user_id uuid);
    alter table crew enable row level security;
    create policy "See crewmates" on crew for select
  -   using (boat_id in (select boat_id from crew where user_id = auth.uid()));
  +   using (boat_id in (select private.my_boats()));
"""

from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import changed_databases
from gandalf.database.schema.model import Defined, Schema, Table

# Far more than any policy leads through, and few enough to search from each.
_MAX_READS = 200
_MAX_ROLES = 10
_BYPASSING = frozenset({"service_role", "postgres", "supabase_admin"})


class _Read(NamedTuple):
    """A table or a view that a query comes to read, and the steps that make it so."""

    name: QualifiedName
    steps: tuple[Step, ...]


@project_check(Scope.RLS, Category.RLS, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        circles, reported = dict(_circles(database.head)), set[Step]()
        known = {(table.original_name, name) for (table, name), _ in _circles(database.base)} if circles else set()
        # A new policy is reported before an old one that it breaks.
        for (table, name), circle in sorted(circles.items(), key=lambda each: not each[1][0].steps[0].new):
            causes = (step for read in circle for step in read.steps if step.new)
            if (table.original_name, name) not in known and (cause := next(causes, None)) and cause not in reported:
                reported.add(cause)
                yield _violation(table, name, circle, cause)


def _violation(table: Table, policy: str, circle: list[_Read], cause: Step) -> Violation:
    return Violation(
        Location.of_statement(cause.span),
        Message("A policy on {table} recurses", table=table.name),
        Message(
            '"{policy}" leads back to its own table ({circle}), so PostgreSQL refuses each query that it applies to: '
            "`infinite recursion detected in policy` (42P17).",
            policy=policy,
            circle=" → ".join(map(str, [table.name, *(read.name for read in circle)])),
        ),
        Message(
            "Move the lookup into a `security definer` function with a fixed `search_path`, for the policy to call."
        ),
    )


def _circles(schema: Schema) -> Iterator[tuple[tuple[Table, str], list[_Read]]]:
    tables = [table for table in schema.tables.values() if table.secured]
    named = {role for table in tables for policy in table.policies.values() for role in policy.value.roles}
    finders = {role: _Finder(schema, role) for role in sorted(named - _BYPASSING)[:_MAX_ROLES]}
    for table in tables:
        for name, policy in table.policies.items():
            if circle := next(filter(None, (each.circle(table, policy) for each in finders.values())), None):
                yield (table, name), circle


class _Finder:
    """Expands policies for one role, as PostgreSQL's rewriter does."""

    def __init__(self, schema: Schema, role: str) -> None:
        self.schema, self.roles = schema, {role, op.PUBLIC}
        self.applied = cache(partial(_applied, roles=self.roles))
        self.reads = cache(self._reads)

    def circle(self, table: Table, policy: Defined[op.CreatePolicy]) -> list[_Read]:
        """Coming back to a table is an error only if its policies for `select` hold a subquery, whatever it reads."""
        value = policy.value
        sources = sorted({name for each in (value.using, value.check) if each for name in each.sources})
        if not sources or not table.security or value.name not in self.applied(table, value.command):
            return []
        nested = (each.step for each in self.applied(table, "select").values() if _has_subquery(each.value))
        if not (closing := next(nested, None)):
            return []
        paths, seen = deque([_Read(name, (policy.step,))] for name in sources), set(sources)
        while paths and len(seen) <= _MAX_READS:
            *path, last = paths.popleft()
            if last.name == table.name:
                return [*path, _Read(last.name, (*last.steps, closing, table.security.step))]
            for read in self.reads(last.name)[:_MAX_READS]:
                if read.name not in seen:
                    seen.add(read.name)
                    paths.append([*path, last, read])
        return []

    def _reads(self, name: QualifiedName) -> list[_Read]:
        table = self.schema.tables.get(name)
        if table and table.view and table.view.value.invoker:
            return [_Read(source, (table.view.step,)) for source in sorted(table.view.value.sources)]
        if not table or not table.security or not table.secured:
            return []
        conditions = ((policy.using, step) for policy, step in self.applied(table, "select").values())
        enabled = table.security.step
        return [_Read(each, (step, enabled)) for using, step in conditions if using for each in sorted(using.sources)]


def _applied(table: Table, command: str, roles: set[str]) -> dict[str, Defined[op.CreatePolicy]]:
    """Without a permissive policy nothing is allowed, and the restrictive ones are not looked at."""
    policies = {
        name: each
        for name, each in table.policies.items()
        if each.value.roles & roles and (command == "all" or each.value.command in (command, "all"))
    }
    return {} if all(each.value.restrictive for each in policies.values()) else policies


def _has_subquery(policy: op.CreatePolicy) -> bool:
    return any(condition.has_subquery for condition in (policy.using, policy.check) if condition)
