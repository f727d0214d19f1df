"""Reading views and calling functions as an outsider, and seeing what of the owner's they show or change."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gandalf.change.rehearsal import Action, Actor
from gandalf_cli.rehearsal.data.catalog import Catalog, Column, Function, Relation
from gandalf_cli.rehearsal.data.rows import Rows
from gandalf_cli.rehearsal.data.values import NEWCOMER, OWNER, compared_with, invent, is_id, is_text
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, literal, records
from gandalf_cli.rehearsal.probes.tables import Run
from gandalf_cli.rehearsal.probes.trials import OUTSIDERS, ROLE_OF, Probe, Reach, Result, Trial, Tried

REQUESTS, VAULT = "net.http_request_queue", "vault.secrets"
# The engine cannot interrupt a statement, so a call that may never end would fail every rehearsal.
_MAY_NOT_END = re.compile(r"(?i)\bwhile\b|pg_sleep|\brecursive\b|(?:;|\bbegin|\bthen|\belse|>>)\s*loop\b")
# An outsider may know a user's id, name or address, and not this.
_UNGUESSABLE = re.compile(r"(?i)token|secret|code|hash|password|nonce|signature|(?:^|_)(?:key|pin|otp)$")
# The stranger here has only what signing up makes, so that no invented row makes an admin of them.
_USER_OF = {Actor.ANON: None, Actor.STRANGER: NEWCOMER}
_SHOWN = "gandalf.shown"


class CodeProber:
    """`direct` holds the probes of the tables: what an outsider can do anyway is no fault of a view or a function."""

    def __init__(self, connection: Connection, run: Run, catalog: Catalog, rows: Rows, direct: Sequence[Probe]) -> None:
        self._connection, self._run, self._catalog, self._rows = connection, run, catalog, rows
        self._allowed = {(p.actor, p.target, p.action): p for p in direct if p.reach >= Reach.SOME_ROWS and not p.aim}
        self._marks = {
            OWNER.mark(table.label, column.name): f"{table.label}.{column.name}"
            for table in catalog.tables
            for column in table.columns
        } | {OWNER.mark(VAULT, "secret"): f"{VAULT}.secret"}

    def probe_view(self, view: Relation) -> Iterator[Probe]:
        if view.kind == "m":
            attempt(self._connection, f"refresh materialized view {view.sql}")
        sources = self._catalog.sources_of(view.query)
        for actor in OUTSIDERS:
            granted = view.granted(ROLE_OF[actor], "select")
            probe = Probe(view.sql, view.label, actor, Action.READ, Result.NOT_GRANTED)
            if granted:
                columns = ", ".join(view.column(name).sql for name in granted)
                reading = f"select {'*' if len(granted) == len(view.columns) else columns} from {view.sql}"
                probe = self._watch(probe, reading, view.name, sources)
            yield probe
            if view.kind == "v" and not view.runs_as_caller and view.granted(ROLE_OF[actor], "delete"):
                probe = self._watch(replace(probe, action=Action.DELETE), f"delete from {view.sql}", view.name, sources)
                yield probe if probe.is_allowed else replace(probe, result=Result.DENIED)  # most cannot be written

    def probe_function(self, function: Function) -> Iterator[Probe]:
        code = self._catalog.with_callees(function.body)
        sources = self._catalog.sources_of(code)
        arguments = ", ".join(
            f"{literal(self._argument(each, code, sources))}::{each.type}" for each in function.arguments
        )
        call = f"select * from {function.sql}({arguments})"
        for actor in OUTSIDERS if function.definer else ():
            probe = Probe(function.signature, function.label, actor, Action.CALL, Result.NOT_GRANTED)
            if ROLE_OF[actor] in function.callers:
                probe = replace(probe, result=Result.UNKNOWN, trial=Trial(call).by(_USER_OF[actor]))
                probe = probe if _MAY_NOT_END.search(code) else self._watch(probe, call, function.name, sources)
            yield probe
        # PostgreSQL looks into a PL/pgSQL body only when it runs. SQL that is built from invented arguments is no test.
        if function.language == "plpgsql" and not _MAY_NOT_END.search(code) and not re.search(r"(?i)\bexecute\b", code):
            trial = Trial(call, login=Trial("").by(OWNER).login[1:], verify="select 1")
            tried = self._run(trial, "")
            result = tried.result if tried.result is Result.BROKEN else Result.UNKNOWN
            yield Probe(function.signature, function.label, None, Action.CALL, result, trial, tried.said)

    def _argument(self, argument: Column, code: str, sources: list[Relation]) -> str | None:
        """It names the owner's row, as far as an outsider could."""
        name = re.sub(r"^(?:p|in|arg|target|input|v)?_|_(?:param|input|arg)$", "", argument.name.lower())
        if _UNGUESSABLE.search(name):
            return invent(argument, NEWCOMER)
        if argument.base_type == "_uuid":
            return f"{{{OWNER.id}}}"
        if argument.category == "N" and re.search("offset|skip|threshold", name):
            return "0"
        rows = filter(None, (self._rows.of(table, OWNER) for table in sources))
        known = next((row.values[name] for row in rows if row.values.get(name)), None) if is_text(argument) else None
        listed = compared_with(argument.name, code) if argument.name and is_text(argument) else []
        as_column = argument.model_copy(update={"name": name or "id"})
        return next(iter(listed), None) or (None if is_id(as_column) else known) or invent(as_column, OWNER)

    def _watch(self, probe: Probe, statement: str, name: str, sources: list[Relation]) -> Probe:
        assert probe.actor
        shown = Trial(statement).by(_USER_OF[probe.actor])
        if statement.startswith("select"):
            statement = f"select set_config('{_SHOWN}', left(string_agg(row(r.*)::text, ' '), 50000), true) from ({statement}) r"
        state = self._state(sources)
        watched = replace(
            shown, statement=statement, verify=f"select json_build_array(current_setting('{_SHOWN}', true), {state})"
        )
        tried = self._run(watched, name)
        if tried.error or not tried.value:
            return replace(probe, result=tried.result, trial=shown, answer=tried.said)
        text, after = json.loads(tried.value)
        before = records(self._connection, f"select {state} as state")[0]["state"]
        probe = replace(probe, trial=shown, result=Result.DENIED)
        return self._changed(probe, sources, before, after) or self._showed(probe, sources, text or "", tried)

    def _state(self, sources: list[Relation]) -> str:
        """The owner's rows in each of them, and last the requests that have left the database."""
        own = "(select json_agg(to_jsonb(r)) from {} r where row(r.*)::text ~ " + literal(OWNER.pattern) + ")"
        parts = [own.replace("{}", each.sql, 1) for each in sources]
        return f"array_to_json(array[{', '.join([*parts, f'(select json_agg(method) from {REQUESTS})'])}])"

    def _changed(
        self, probe: Probe, sources: list[Relation], before: list[object], after: list[object]
    ) -> Probe | None:
        effects: dict[Action, list[str]] = {Action.DELETE: [], Action.UPDATE: [], Action.INSERT: []}
        for table, old, new in zip(sources, before, after, strict=False):
            if old != new and (found := _effect(table, old or [], new or [])):  # type: ignore[arg-type]
                effects[found[0]] += [] if (probe.actor, table.sql, found[0]) in self._allowed else found[1]
        if before[-1] != after[-1]:
            effects[Action.DELETE if "DELETE" in str(after[-1]) else Action.INSERT].append(REQUESTS)
        for effect, columns in effects.items():
            if columns:
                said = f"{effect.upper()} {', '.join(columns)}"
                return replace(
                    probe, result=Result.ALLOWED, reach=Reach.EVERYONE, effect=effect, columns=columns, answer=said
                )
        return None

    def _showed(self, probe: Probe, sources: list[Relation], text: str, tried: Tried) -> Probe:
        readable = {
            name
            for each in sources
            if (p := self._allowed.get((probe.actor, each.sql, Action.READ)))
            for name in p.columns
        }
        closed = [each for each in sources if (probe.actor, each.sql, Action.READ) not in self._allowed]
        columns = [self._marks[mark] for mark in re.findall(rf"{OWNER.name}[0-9a-f]{{5}}", text) if mark in self._marks]
        emails = [f"{t.label}.{c.name}" for t in sources for c in t.columns if invent(c, OWNER) == OWNER.email]
        columns += emails[:1] if OWNER.email in text and readable.isdisjoint(emails) else []
        columns = [each for each in dict.fromkeys(columns) if each not in readable]
        if (
            not columns
            and probe.action is Action.READ
            and len(closed) == len(sources)
            and re.search(OWNER.pattern, text)
        ):
            columns = [each.label for each in closed]
        if columns:
            said = f"returns {', '.join(columns)}"
            return replace(
                probe, result=Result.ALLOWED, reach=Reach.EVERYONE, effect=Action.READ, columns=columns, answer=said
            )
        # The owner's row may just not be among those that it shows.
        is_untried = closed and (
            probe.action is Action.CALL or not self._catalog.relations[probe.target].runs_as_caller
        )
        return replace(probe, result=Result.UNKNOWN if is_untried else Result.DENIED, answer="SELECT 1")


def _effect(
    table: Relation, old: list[dict[str, object]], new: list[dict[str, object]]
) -> tuple[Action, list[str]] | None:
    if len(new) != len(old):
        return Action.DELETE if len(new) < len(old) else Action.INSERT, [table.label]
    gone, come = [row for row in old if row not in new], [row for row in new if row not in old]
    changed = [name for name in gone[0] if gone[0][name] != come[0][name]] if gone and come else []
    return (Action.UPDATE, [f"{table.label}.{name}" for name in changed]) if changed else None
