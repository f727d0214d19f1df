"""What the catalog shows to be unwise, or to break the version that is live. None of it stops a deploy."""

from collections.abc import Collection, Container, Iterator
from pathlib import Path

from gandalf.change.rehearsal import Fact, FactKind
from gandalf.translations import Message, list_first
from gandalf_cli.rehearsal.data.catalog import Catalog
from gandalf_cli.rehearsal.engine.connection import Connection, literal, records
from gandalf_cli.rehearsal.facts.writing import Blame, Wording, make_fact

Advice = tuple[str, str, str]

_MAX_NAMED = 5
# By kind: what is wrong, what to do, and a query that shows it for a `{name}`.
_ADVICE = {
    "no_policy": (
        Message("Row level security is on and no policy permits anything, so only the server gets in"),
        Message("Add a policy if users are meant to reach it."),
        "select count(*) from pg_policies where tablename = {name};",
    ),
    "idle_policy": (
        Message("Its policies do nothing, since row level security is off"),
        Message("Add `alter table … enable row level security`."),
        "select relrowsecurity from pg_class where relname = {name};",
    ),
    "unchecked_update": (
        Message("A policy for `update` has `with check (true)`, so a user may give their row to another"),
        Message("Leave out `with check`, so that `using` holds for the new row too."),
        "select qual, with_check from pg_policies where policyname = {name};",
    ),
    "extension": (
        Message("The API serves an extension's functions"),
        Message("Make it `with schema extensions`."),
        "select extnamespace::regnamespace from pg_extension where extname = {name};",
    ),
    "oid_column": (
        Message("A column has a `reg…` type that `pg_upgrade` refuses"),
        Message("Store the name as text."),
        "select atttypid::regtype from pg_attribute where attname = {name};",
    ),
    "auth_key": (
        Message("A foreign key leans on a unique index of `auth.users`, which Supabase may change"),
        Message("Refer to `auth.users (id)`."),
        "select pg_get_constraintdef(oid) from pg_constraint where conrelid = {name}::regclass;",
    ),
    "checked_domain": (
        Message("A domain has a check, so adding a column of it rewrites the table"),
        Message("Put the check on the table, where it can be added `not valid`."),
        "select pg_get_constraintdef(oid) from pg_constraint where contypid = {name}::regtype;",
    ),
    "owner_view": (
        Message("The API serves a view that no policy applies to"),
        Message("It showed nothing hidden here. Give a plain view `security_invoker`, so that it stays that way."),
        "select relkind, reloptions, relacl from pg_class where relname = {name};",
    ),
    "owner_function": (
        Message("The API serves a function that runs with its owner's rights"),
        Message("It did no harm here. If only policies call it, move it to a schema that the API does not serve."),
        "select prosecdef, proacl from pg_proc where proname = {name};",
    ),
    "renamed": (
        Message("A name changes while the live version still uses the old one"),
        Message("Add the new name first, and drop the old one in a later deploy."),
        "select table_name, column_name from information_schema.columns where {name} in (table_name, column_name);",
    ),
    "nullable": (
        Message("A required column may now be null, which the live version does not expect"),
        Message("Ship code that copes with nulls first."),
        "select table_name, is_nullable from information_schema.columns where column_name = {name};",
    ),
}
_OPENINGS = ("rename (?:\\w+ ){0,2}to", "alter(?: column| policy)?", "create (?:table|extension|domain|policy)")


def read_advice(connection: Connection, served: Collection[str]) -> list[Advice]:
    query = Path(__file__).with_name("advice.sql").read_text("utf-8")
    query = query.replace("(:served)", f"({', '.join(map(literal, sorted(served))) or 'null'})")
    return [(each["kind"], each["name"], each["subject"]) for each in records(connection, query)]


def list_breaking(before: Catalog, after: Catalog) -> Iterator[Advice]:
    for old in before.tables:
        if (new := after.same_as(old)) and new.oid == old.oid:
            # A view under either name lets the two versions run side by side.
            is_bridged = old.sql in after.relations or new.sql in before.relations
            yield from [("renamed", new.name, f"{old.label} → {new.label}")] * (not is_bridged)
            columns = {each.number: each for each in new.columns}
            for was, now in ((each, columns[each.number]) for each in old.columns if each.number in columns):
                yield from [("renamed", now.name, f"{old.label}.{was.name} → {now.name}")] * (now.name != was.name)
                yield from [("nullable", now.name, f"{new.label}.{now.name}")] * (was.required and not now.required)


def advise(found: Collection[Advice], blame: Blame, told: Container[str]) -> Iterator[Fact]:
    """One fact for each kind. The views and functions that are `told` of already, or declared, need no more."""
    found = [each for each in found if not (each[0].startswith("owner_") and each[1] in told)]
    for kind, (problem, fix, query) in _ADVICE.items():
        if cases := [each for each in found if each[0] == kind]:
            _, name, subject = cases[0]
            names = list_first([each[2] for each in cases], _MAX_NAMED)
            wording = Wording(problem, Message("The catalog shows this for: {names}.", names=names), fix)
            at, sql = blame.find(name, *_OPENINGS) or blame.mention(name), query.format(name=literal(name))
            yield make_fact(FactKind.SCHEMA_ADVICE, at, subject, wording, f"pg_catalog: {names}", sql, certain=False)
