"""Anyone can call a `security definer` function that changes protected rows and never looks at its caller.

The API serves each function of an exposed schema, and this one passes by row level security. Every role may execute a
new function. Supabase also grants it to `anon` by name, which revoking from `public` leaves in place.

It leaves alone a trigger's function, and one that reads `auth.uid()` or the like, itself or through what it calls. It
gives `info` if the function asks for a token or a password, only counts views or clicks, or was open before.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int, user_id uuid);
    alter table notes enable row level security;

In `supabase/migrations/2_clear.sql`:
    create function clear_notes(target uuid) returns void language sql security definer set search_path = ''
      as $$ delete from public.notes where user_id = target $$;
  + revoke execute on function clear_notes from public, anon, authenticated;
"""

from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security._grants import Exposure, if_granted_by_default, opening_step
from gandalf.database import operations as op
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.related_files import schema_files
from gandalf.database.schema.granting import rights_of
from gandalf.database.schema.model import Grants, Schema
from gandalf.database.schema.routines import Behaviour, Routines
from gandalf.database.sql.statements import without_comments

_ANYONE = ("anon", op.PUBLIC)
_CREDENTIAL = lazy_regex(
    r"(?:^|_)(?:token|secret|password|passcode|otp|api_?key|key_hash|token_hash)(?: text| varchar| uuid| char)"
)
_CHANGE = lazy_regex(r"\b(?:delete\s++from|truncate|set(?=\s++\w++\s*+=))\b")
_COUNTS = lazy_regex(
    r"\bset\s++(\w{0,40}?(?:view|click|visit|impression|download|hit)s?(?:_count)?)\s*+=\s*+"
    r"(?:(?:\w++\.)?\1|coalesce\((?:\w++\.)?\1,\s*+0\))\s*+\+\s*+1\s++where\b"
)


class _Opening(NamedTuple):
    function: op.CreateFunction
    step: op.Step
    grants: Grants
    exposure: Exposure
    behaviour: Behaviour


@project_check(Scope.RLS, Category.RLS, Severity.CRITICAL, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api in project.derive(data_apis_of):
        now = list(_openings(api, api.database.head))
        before = {_key(each): each for each in _openings(api, api.database.base)} if now else {}
        rewritten = {function.body: step for function, step in api.database.head.all_functions() if step.new}
        for each in now:
            old = before.get(_key(each))
            is_worse = not old or each.exposure > old.exposure or not each.behaviour.changes <= old.behaviour.changes
            step = api.database.blame(opening_step(each.step, each.grants), each.function.function)
            if not step and not old:  # what it calls has lost its guard, or gained a write
                step = next((rewritten.pop(body) for body in sorted(each.behaviour.bodies) if body in rewritten), None)
            if step and (is_worse or each.step.new):
                yield _violation(each, step, api.certain and is_worse)


def _key(opening: _Opening) -> tuple[op.QualifiedName, int | None]:
    return opening.function.function, opening.function.arity


def _openings(api: DataApi, schema: Schema) -> Iterator[_Opening]:
    routines, calls = Routines(schema), rights_of(_ANYONE, [op.EXECUTE])
    for function, step in schema.all_functions():
        name = function.function
        is_served = name.schema in api.schemas and not schema.schema_users[name.schema].isdisjoint(_ANYONE)
        grants = schema.function_grants[name, function.arity]
        exposure = Exposure.of(calls & grants.possible, calls & grants.likely)
        if is_served and function.definer and function.is_callable and exposure:
            behaviour = routines.behaviour(function)
            if behaviour.changes and not behaviour.looks_at_caller:
                yield _Opening(function, step, grants, exposure, behaviour)


def _may_be_meant(function: op.CreateFunction) -> bool:
    """A link to unsubscribe proves its bearer by a token, and a page counts its visitors."""
    body = without_comments(function.body).lower()
    counters = len(_COUNTS.findall(body))
    return any(map(_CREDENTIAL.search, function.arguments)) or 0 < counters == len(_CHANGE.findall(body))


def _violation(opening: _Opening, step: op.Step, certain: bool) -> Violation:
    name, is_likely = opening.function.function, opening.exposure is Exposure.LIKELY
    explanation = Message(
        "It updates or deletes rows of {tables} with its owner's rights, and never looks at who calls it. Anyone with "
        "the public key can call it through the API.",
        tables=", ".join(map(str, sorted(opening.behaviour.changes))),
    )
    return Violation(
        Location.of_statement(step.span),
        Message("Anyone can call {name}, which passes by row level security", name=name),
        explanation if is_likely else if_granted_by_default(explanation),
        Message(
            "If only the server calls it, add `revoke execute on function {name} from public, anon, authenticated;`: "
            "revoking from `public` alone is not enough. If users call it, check `auth.uid()` in it.",
            name=name,
        ),
        certain=certain and is_likely and not (opening.behaviour.may_be_guarded or _may_be_meant(opening.function)),
    )
