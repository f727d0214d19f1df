"""Reading views and calling functions as an outsider, and seeing what of the owner's they show or change."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import Catalog, Column, Function, Relation
from gandalf_cli.rehearsal.data.ranks import high_ranks
from gandalf_cli.rehearsal.data.rows import Rows
from gandalf_cli.rehearsal.data.values import NEWCOMER, OWNER, compared_with, invent, is_id, is_text
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, literal, value
from gandalf_cli.rehearsal.probes.trials import (
    OUTSIDERS,
    ROLE_OF,
    Aim,
    Reach,
    Result,
    Run,
    SqlProbe,
    SqlTrial,
    past_keys,
)

REQUESTS, VAULT = "net.http_request_queue", "vault.secrets"
# The engine cannot interrupt a statement, so a call that may never end would fail every rehearsal.
_MAY_NOT_END = re.compile(r"(?i)\bwhile\b|pg_sleep|\brecursive\b|(?:;|\bbegin|\bthen|\belse|>>)\s*loop\b")
# An outsider may know a user's id, name or address, and not this.
_UNGUESSABLE = re.compile(r"(?i)token|secret|code|hash|password|nonce|signature|(?:^|_)(?:key|pin|otp)(?:_|$)")
# The stranger here has only what signing up makes, so that no invented row makes an admin of them.
_USER_OF = {ApiUser.ANON: None, ApiUser.STRANGER: NEWCOMER}
_AFFIXES = r"^(?:p|in|arg|target|input|new|v)?_|_(?:param|input|arg)$"
_KEEPING = "select set_config('gandalf.shown', left(string_agg(row(r.*)::text, ' '), 50000), true) from ({statement}) r"


class CodeProber:
    """`direct` holds the probes of the tables: what an outsider can do anyway is no fault of a view or a function."""

    def __init__(
        self, connection: Connection, run: Run, catalog: Catalog, rows: Rows, direct: Sequence[SqlProbe]
    ) -> None:
        self._connection, self._run, self._catalog, self._rows = connection, run, catalog, rows
        self._allowed = {(p.actor, p.target, p.action): p for p in direct if p.reach >= Reach.SOME_ROWS and not p.aim}
        self._marks = {
            OWNER.mark(table.label, column.name): f"{table.label}.{column.name}"
            for table in catalog.tables
            for column in table.columns
        } | {OWNER.mark(VAULT, "secret"): f"{VAULT}.secret"}

    def probe_view(self, view: Relation) -> Iterator[SqlProbe]:
        if view.kind == "m":
            attempt(self._connection, f"refresh materialized view {view.sql}")
        sources = self._catalog.sources_of(view.query)
        for actor in OUTSIDERS:
            granted = view.granted(ROLE_OF[actor], "select")
            probe = SqlProbe(view.sql, view.label, actor, Action.READ, Result.NOT_GRANTED)
            if granted:
                columns = ", ".join(view.column(name).sql for name in granted)
                reading = f"select {'*' if len(granted) == len(view.columns) else columns} from {view.sql}"
                probe = self._watch(probe, reading, view.name, sources)
            yield probe
            if view.kind == "v" and not view.runs_as_caller and view.granted(ROLE_OF[actor], "delete"):
                probe = self._watch(replace(probe, action=Action.DELETE), f"delete from {view.sql}", view.name, sources)
                yield probe if probe.is_allowed else replace(probe, result=Result.DENIED)  # most cannot be written

    def probe_function(self, function: Function) -> Iterator[SqlProbe]:
        code = self._catalog.with_callees(function.body)
        sources, can_call = self._catalog.sources_of(code), not _MAY_NOT_END.search(code)
        # No value has a type such as `anyarray`.
        can_call = can_call and all(each.category != "P" for each in function.arguments)
        calls = list(dict.fromkeys(self._call(function, code, sources, as_is) for as_is in (True, False)))
        for actor in OUTSIDERS if function.definer else ():
            probe = SqlProbe(function.signature, function.label, actor, Action.CALL, Result.NOT_GRANTED)
            if ROLE_OF[actor] in function.callers:
                probe = replace(probe, result=Result.UNKNOWN, trial=SqlTrial(calls[0]).by(_USER_OF[actor]))
                tries = [self._watch(probe, call, function.name, sources) for call in calls if can_call]
                probe = max(tries, key=lambda each: (each.is_allowed, each.effect is not Action.READ), default=probe)
            yield probe
        if function.definer and can_call and "authenticated" in function.callers:
            yield from self._probe_promotion(function, code, sources)
        # PostgreSQL looks into a PL/pgSQL body only when it runs. SQL that is built from invented arguments is no test.
        if function.language == "plpgsql" and can_call and not re.search(r"(?i)\bexecute\b", code):
            trial = SqlTrial(calls[0], login=SqlTrial("").by(OWNER).login[1:], verify="select 1")
            tried = self._run(trial, "")
            is_overloaded = (
                "42725" in tried.said and f"{function.name}(" in tried.said
            )  # its callers name the arguments
            if tried.result is Result.BROKEN and not is_overloaded:
                yield SqlProbe(function.signature, function.label, None, Action.CALL, tried.result, trial, tried.said)

    def _probe_promotion(self, function: Function, code: str, sources: list[Relation]) -> Iterator[SqlProbe]:
        """Whether its caller can come out an admin. There is one already, since the first user often may."""
        for table, column, high in ((t, *each) for t in sources for each in high_ranks(self._catalog, t)):
            given = [
                high if each.base_type == column.base_type and not is_id(each) else invent(each, NEWCOMER)
                for each in function.arguments
            ]
            arguments = ", ".join(
                f"{literal(v)}::{each.type}" for v, each in zip(given, function.arguments, strict=True)
            )
            raised = f"{column.sql} = {literal(high)}"
            trial = SqlTrial(
                f"select * from {function.sql}({arguments})",
                prepare=(f"update {table.sql} r set {raised} where {OWNER.has_row}",),
                verify=f"select count(*) from {table.sql} r where {NEWCOMER.has_row} and {raised}",
            ).by(NEWCOMER)
            if (
                re.search(r"(?i)\b(?:insert|update)\b", code)
                and self._run(trial, function.name).result is Result.ALLOWED
            ):
                name = f"{table.label}.{column.name}"
                probe = SqlProbe(function.signature, function.label, ApiUser.OWNER, Action.CALL, Result.ALLOWED, trial)
                said = f"the caller's {name}: {high}"
                yield replace(
                    probe, answer=said, reach=Reach.EVERYONE, aim=Aim.RANK, columns=[name], effect=Action.UPDATE
                )

    def _call(self, function: Function, code: str, sources: list[Relation], as_is: bool) -> str:
        """Its arguments name the owner's row, as far as an outsider could. Unless `as_is`, their texts are new ones."""

        def value_of(argument: Column) -> str | None:
            name = re.sub(_AFFIXES, "", argument.name.lower()) or "id"
            column = argument.model_copy(update={"name": name, "unique": not as_is and argument.number == 1})
            if _UNGUESSABLE.search(name):
                return invent(column, NEWCOMER)
            if argument.base_type == "_uuid":
                return f"{{{OWNER.id}}}"
            if argument.category == "N" and re.search("offset|skip|threshold", name):
                return "0"
            if argument.category == "N" and re.search("limit|count$|size$", name):
                return "50"
            if is_text(column) and re.fullmatch("q|query|search\\w*|term|keyword|pattern", name) and as_is:
                return OWNER.name
            if not is_text(column) or is_id(column):
                return invent(column, OWNER) if as_is or column.category != "B" else "true"
            rows = filter(None, (self._rows.of(table, OWNER) for table in sources))
            held = [row.values[name] for row in rows if row.values.get(name) and (as_is or argument.number == 1)]
            allowed = [each for table in sources for c in table.columns if c.name == name for each in table.listed(c)]
            return next(
                iter([*compared_with(argument.name or name, code), *held, *allowed[::-1]]), invent(column, OWNER)
            )

        arguments = ", ".join(f"{literal(value_of(each))}::{each.type}" for each in function.arguments)
        return f"select * from {function.sql}({arguments})"

    def _watch(self, probe: SqlProbe, statement: str, name: str, sources: list[Relation]) -> SqlProbe:
        assert probe.actor
        plain, state = SqlTrial(statement).by(_USER_OF[probe.actor]), _state_of(sources)
        if statement.startswith("select"):
            statement = _KEEPING.format(statement=statement)
        verify = f"select json_build_array(current_setting('gandalf.shown', true), {state})"
        watched = replace(plain, statement=statement, verify=verify)
        tried = past_keys(self._run, watched, name)[1] if probe.action is Action.DELETE else self._run(watched, name)
        probe = replace(probe, result=tried.result, trial=plain, answer=tried.said)
        if tried.error or not tried.value:
            return probe
        shown, after = json.loads(tried.value)
        before = json.loads(value(self._connection, f"select {state}"))
        return self._changed(probe, sources, before, after) or self._showed(probe, sources, shown or "")

    def _changed(
        self, probe: SqlProbe, sources: list[Relation], before: list[Any], after: list[Any]
    ) -> SqlProbe | None:
        """The gravest of the changes that the caller could not have made directly."""
        changes = [
            change
            for table, old, new in zip(sources, before, after, strict=False)
            if (change := _compare(table, old or [], new or [])) and not self._can(probe, table, change.effect)
        ]
        if before[-1] != after[-1]:
            effect = Action.DELETE if after[-1][-1] == "DELETE" else Action.INSERT
            changes.append(_Change(effect, [REQUESTS], f"a request was sent: {after[-1][-1]}"))
        if not changes:
            return None
        effect = max((each.effect for each in changes), key=list(Action).index)
        gravest = [each for each in changes if each.effect is effect]
        columns, said = [name for each in gravest for name in each.columns], "; ".join(each.said for each in gravest)
        return replace(probe, reach=Reach.EVERYONE, effect=effect, columns=columns, answer=said)

    def _showed(self, probe: SqlProbe, sources: list[Relation], text: str) -> SqlProbe:
        reads = [self._can(probe, each, Action.READ) for each in sources]
        readable = {name for read in reads if read for name in read.columns}
        shown = {self._marks.get(mark): mark for mark in re.findall(rf"{OWNER.name}[0-9a-f]{{5}}", text)}
        emails = [f"{t.label}.{c.name}" for t in sources for c in t.columns if invent(c, OWNER) == OWNER.email]
        if OWNER.email in text and emails and readable.isdisjoint(emails):
            shown[emails[0]] = OWNER.email
        hidden = {name: mark for name, mark in shown.items() if name and name not in readable}
        if not hidden and probe.action is Action.READ and not any(reads) and (found := re.search(OWNER.pattern, text)):
            hidden = {each.label: found[0].strip("(,)") for each in sources}
        if hidden:
            said = "returned " + ", ".join(f"'{mark}' of {name}" for name, mark in list(hidden.items())[:3])
            return replace(probe, reach=Reach.EVERYONE, effect=Action.READ, columns=list(hidden), answer=said)
        # It passes by the policies, and the owner's row may just not be among those that it shows.
        bypasses = probe.action is Action.CALL or not self._catalog.relations[probe.target].runs_as_caller
        return replace(probe, result=Result.UNKNOWN if bypasses and not all(reads) else Result.DENIED, answer="")

    def _can(self, probe: SqlProbe, table: Relation, action: Action) -> SqlProbe | None:
        return self._allowed.get((probe.actor, table.sql, action))


class _Change(NamedTuple):
    effect: Action
    columns: list[str]
    said: str


def _state_of(sources: list[Relation]) -> str:
    """The owner's rows in each of them, and last the requests that have left the database."""
    parts = [f"(select json_agg(to_jsonb(r.*)) from {each.sql} r where {OWNER.has_row})" for each in sources]
    return f"array_to_json(array[{', '.join([*parts, f'(select json_agg(method) from {REQUESTS})'])}])"


def _compare(table: Relation, old: list[dict[str, Any]], new: list[dict[str, Any]]) -> _Change | None:
    if len(new) != len(old):
        said = f"the owner's rows in {table.label}: {len(old)} before, {len(new)} after"
        return _Change(Action.DELETE if len(new) < len(old) else Action.INSERT, [table.label], said)
    gone, come = [row for row in old if row not in new], [row for row in new if row not in old]
    if not (gone and come):
        return None
    changed = [f"{table.label}.{name}" for name in gone[0] if gone[0][name] != come[0].get(name)]
    return _Change(Action.UPDATE, changed, f"the owner's row changed in {', '.join(changed)}")
