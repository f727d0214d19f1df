"""Signing a newcomer up, as Supabase's own server does it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import USERS, Catalog
from gandalf_cli.rehearsal.data.ranks import high_ranks
from gandalf_cli.rehearsal.data.rows import Rows, account_of, without_triggers
from gandalf_cli.rehearsal.data.values import NEWCOMER
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, literal, records
from gandalf_cli.rehearsal.probes.trials import Aim, Reach, Result, Run, SqlProbe, SqlTrial

_AS_AUTH_SERVER = ("set local role supabase_auth_admin", "set local search_path = auth")
_FROM_FORM = r"raw_user_meta_data\s*->>?\s*'(\w+)'"


class SignUp:
    def __init__(self, connection: Connection, run: Run, catalog: Catalog) -> None:
        self._connection, self._run, self._catalog = connection, run, catalog
        self._code = catalog.with_callees(" ".join(catalog.relations[USERS].triggers))
        self._form: dict[str, str] = {}

    def probe(self) -> Iterator[SqlProbe]:
        """A trigger may need what the application's form sends along, and whoever signs up can send anything."""
        texts = dict.fromkeys(re.findall(rf"{_FROM_FORM}(?!\s*\)\s*::)", self._code), NEWCOMER.name)
        if (tried := self._run(trial := self._trial({}), "")).result is Result.UNKNOWN and texts:
            self._form = texts
            tried = self._run(trial := self._trial(texts), "")
        missing = re.match(r'null value in column "([^"]+)"', tried.error.message) if tried.error else None
        is_never_given = missing and not re.search(rf"\b{re.escape(missing[1])}\b", self._code)
        yield SqlProbe(
            USERS, USERS, None, Action.INSERT, Result.BROKEN if is_never_given else tried.result, trial, tried.said
        )
        for table in self._catalog.consulted_by(self._code):
            for column, high in high_ranks(self._catalog, table):
                keys = (
                    key
                    for key in re.findall(_FROM_FORM, self._code)
                    if re.search(rf"(?i){column.name}|role|admin", key)
                )
                verify = (
                    f"select count(*) from {table.sql} r where {NEWCOMER.has_row} and {column.sql} = {literal(high)}"
                )
                claimed = dict.fromkeys(keys, high)
                trial = replace(self._trial(self._form | claimed), verify=verify)
                if claimed and (tried := self._run(trial, "")).result is Result.ALLOWED:
                    columns = [f"{table.label}.{column.name}"]
                    yield SqlProbe(
                        USERS,
                        USERS,
                        ApiUser.OWNER,
                        Action.INSERT,
                        tried.result,
                        trial,
                        tried.said,
                        Reach.EVERYONE,
                        Aim.RANK,
                        columns,
                    )

    def add_newcomer(self, rows: Rows) -> set[str]:
        """Returns the tables in which that made a row."""
        account = account_of(self._catalog, NEWCOMER, json.dumps(self._form))
        rows.by_table[USERS][NEWCOMER] = account
        if attempt(self._connection, account.insert()).error:
            with without_triggers(self._connection):
                attempt(self._connection, account.insert())
        asked = " union all ".join(
            f"select {literal(each.sql)} as name where exists (select from {each.sql} r where {NEWCOMER.has_row})"
            for each in self._catalog.tables
        )
        return {each["name"] for each in records(self._connection, asked)} if asked else set()

    def _trial(self, form: dict[str, str]) -> SqlTrial:
        return SqlTrial(
            account_of(self._catalog, NEWCOMER, json.dumps(form)).insert(), _AS_AUTH_SERVER, verify="select 1"
        )
