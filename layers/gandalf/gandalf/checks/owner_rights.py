"""Views and functions that run with their owner's rights, and so pass by row level security."""

from collections.abc import Iterator

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at, in_case_of, inserting
from gandalf.code.project import Project
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.operations import PUBLIC, CreateFunction, CreateView, Name, Step
from gandalf.database.schema.model import Schema, Table
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import tokenize
from gandalf.report.finding import Category, Edit
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

# Supabase's own path, with the temporary schema, where any caller can make objects, searched last.
_SEARCH_PATH = "search_path = public, extensions, pg_temp"


@check("view_bypasses_rls", Scope.RLS, Category.RLS, Severity.ERROR)
def view_bypasses_rls(project: Project) -> Iterator[Hit]:
    """A view that the API serves lacks `security_invoker`, so it shows rows that policies hide."""
    for api in project.derive(data_apis_of):
        history = api.history
        for table in history.head.tables.values():
            hidden = _bypassed(api, history.head, table)
            if not hidden or not table.view or _bypassed(api, history.base, history.base.tables.get(table.first_name)):
                continue
            if step := history.blame(table.view.step, table.name):
                yield _view_hit(api, table.view.what, step, hidden)


@check("definer_without_search_path", Scope.RLS, Category.CONFIGURATION, Severity.WARNING)
def definer_without_search_path(project: Project) -> Iterator[Hit]:
    """A `security definer` function has no fixed `search_path`."""
    for api in project.derive(data_apis_of):
        for function in api.history.head.all_functions():
            name = function.what.function
            before = api.history.base.functions.get(name, {}).values()
            was_so = any(_is_unpinned(each.what) for each in before)
            step = api.history.blame(function.step, name)
            if step and _is_unpinned(function.what) and (step.new or not was_so):
                yield hit_at(
                    step.place,
                    Message("Function {name} is security definer with no fixed search_path", name=name),
                    Message(
                        "It runs with its owner's rights, but looks names up along its caller's path. Whoever can make "
                        "a table or a function of the same name has theirs used with those rights."
                    ),
                    Message(
                        "Add `set {path}` to it, or `set search_path = ''` and give every name its schema.",
                        path=_SEARCH_PATH,
                    ),
                    edits=_pin(step),
                    certain=api.certain and not was_so,
                )


def _bypassed(api: DataApi, schema: Schema, table: Table | None) -> list[Name]:
    """What the view reads that its users could not. A table that was not seen is taken to have policies."""
    if not table or not table.view or table.view.what.invoker:
        return []
    if not api.serves(table) or "select" not in table.privileges:
        return []
    sources = (
        name for name in sorted(table.view.what.sources) if name.schema not in ("pg_catalog", "information_schema")
    )
    return [name for name in sources if name not in schema.tables or not _is_readable_by_all(api, schema.tables[name])]


def _is_readable_by_all(api: DataApi, table: Table) -> bool:
    if table.view or not table.created or not api.serves(table):
        return False
    reading = (each.what for each in table.policies.values() if each.what.command in ("select", "all"))
    for_all = (policy for policy in reading if policy.roles & {PUBLIC, "anon"} and not policy.restrictive)
    return not table.secured or any(policy.using and policy.using.always_true for policy in for_all)


def _view_hit(api: DataApi, view: CreateView, step: Step, hidden: list[Name]) -> Hit:
    """One that says `security_invoker = false`, or picks its caller's rows itself, is meant to run as its owner."""
    is_meant = (
        view.invoker is False or view.materialized or "auth . uid (" in view.query or "auth . jwt (" in view.query
    )
    is_known = not api.history.complete or any(
        name in api.history.head.tables or name.schema == "auth" for name in hidden
    )
    return hit_at(
        step.place,
        Message("View {table} passes by row level security", table=view.table),
        Message(
            "It reads {tables} with its owner's rights, so the API shows all its rows to everyone.",
            tables=", ".join(map(str, hidden)),
        ),
        Message("Revoke it from `anon` and `authenticated`, or move it to a schema that the API does not serve.")
        if view.materialized
        else Message("Make it `with (security_invoker = true)`, or revoke it from `anon` and `authenticated`."),
        edits=_make_invoker(step) if step.operation == view and not view.materialized and view.invoker is None else (),
        certain=api.certain and is_known and not is_meant,
    )


def _make_invoker(step: Step) -> list[Edit]:
    sql = Cursor(tokenize(step.place), step.place)
    query, options = sql.after("as"), sql.after("with")
    if not query:
        return []
    if options and options.at < query.at:
        return inserting(step.place, options.rest[0].start + 1, "security_invoker = true, ")
    option = f" {in_case_of(step.place, 'with')} (security_invoker = true)"
    return inserting(step.place, sql.tokens[query.at - 2].end, option)


def _is_unpinned(function: CreateFunction) -> bool:
    return function.definer and not function.pinned


def _pin(step: Step) -> list[Edit]:
    """Only in `public`: a function elsewhere may count on a path that its callers set."""
    sql = Cursor(tokenize(step.place), step.place)
    after, operation = sql.after("security definer"), step.operation
    if not after or not isinstance(operation, CreateFunction) or operation.function.schema != PUBLIC:
        return []
    return inserting(step.place, sql.tokens[after.at - 1].end, f" {in_case_of(step.place, 'set')} {_SEARCH_PATH}")
