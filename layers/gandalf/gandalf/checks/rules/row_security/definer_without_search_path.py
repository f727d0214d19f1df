"""A `security definer` function has no fixed `search_path`.

It runs with its owner's rights, but looks names up along its caller's path, where the caller can put their own table or
function first.

It leaves alone a function that sets the path in its body. It gives `info` if the function shipped without one.

In `supabase/migrations/1_count.sql`:
    create function count_notes() returns bigint language sql security definer
  +   set search_path = ''
      as $$ select count(*) from public.notes $$;
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.sql_edits import in_case_of, inserting
from gandalf.database import operations as op
from gandalf.database.data_api import data_apis_of
from gandalf.database.related_files import schema_files
from gandalf.database.sql.cursor import Cursor
from gandalf.report.finding import Edit

# Supabase's own path, with the temporary schema, where any caller can make objects, searched last.
_SEARCH_PATH = "search_path = public, extensions, pg_temp"


@project_check(Scope.RLS, Category.CONFIGURATION, Severity.WARNING, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api in project.derive(data_apis_of):
        for function, last_step in api.database.head.all_functions():
            name = function.function
            was_faulty = any(_is_faulty(each.value) for each in api.database.base.functions.get(name, {}).values())
            step = api.database.blame(last_step, name)
            if step and _is_faulty(function) and (step.new or not was_faulty):
                yield Violation(
                    Location.of_statement(step.span),
                    Message("Function {name} is security definer with no fixed search_path", name=name),
                    Message(
                        "It runs with its owner's rights, but looks names up along its caller's path. Whoever can make "
                        "a table or a function of the same name has theirs used with those rights."
                    ),
                    Message(
                        "Add `set {path}` to it, or `set search_path = ''` and give every name its schema.",
                        path=_SEARCH_PATH,
                    ),
                    edits=_set_search_path(step),
                    certain=api.certain and not was_faulty,
                )


def _is_faulty(function: op.CreateFunction) -> bool:
    return function.definer and not function.has_search_path


def _set_search_path(step: op.Step) -> list[Edit]:
    """Only in `public`: a function elsewhere may count on a path that its callers set."""
    sql = Cursor(step.span)
    after, operation = sql.after("security definer"), step.operation
    if not after or not isinstance(operation, op.CreateFunction) or operation.function.schema != op.PUBLIC:
        return []
    return inserting(step.span, sql.tokens[after.at - 1].end, f" {in_case_of(step.span, 'set')} {_SEARCH_PATH}")
