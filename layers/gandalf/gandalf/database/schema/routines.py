"""What a function's body does, by itself and through the functions and views that it names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName
from gandalf.database.schema.model import Schema
from gandalf.database.sql.statements import without_comments

_NAME = r'(?:"?(\w++)"?\.)?"?(\w++)"?'
_CHANGES_ROWS = lazy_regex(
    rf"\bupdate\s++(?:only\s++)?{_NAME}\s++(?:(?:as\s++)?\w++\s++)?set\b"
    rf"|\b(?:delete\s++from|truncate(?:\s++table)?+)\s++(?:only\s++)?{_NAME}",
    re.IGNORECASE,
)
_NAMES_CALLER = lazy_regex(
    r"""\bauth"?\s*+\.\s*+"?(?:uid|jwt|role|email)\b|\b(?:session_user|current_user|current_role|pg_has_role)\b"""
    r"|\bcurrent_setting\s*+\(\s*+'(?:request\.|role')",
    re.IGNORECASE,
)
# A call whose result is dropped or tested, as a guard's is.
_GUARD_CALL = lazy_regex(rf"\b(?:perform|if\s++not)\s++(?!exists\b){_NAME}\s*+\(", re.IGNORECASE)
_BUILT_IN = lazy_regex(r"pg_\w+|set_config|coalesce|setval|nextval")
_EXTENSIONS = ("net", "cron", "pgmq", "realtime", "extensions", "pg_catalog", "vault")
# Supabase's own, which no migration makes.
_SECURED = (QualifiedName("auth", "users"), QualifiedName("storage", "objects"), QualifiedName("storage", "buckets"))
# Far more than any function leads through, and few enough to follow from each.
_MAX_FOLLOWED = 200


class Behaviour(NamedTuple):
    """`changes` are the tables with row level security whose rows it updates or deletes."""

    changes: frozenset[QualifiedName]
    looks_at_caller: bool
    # Whether it calls something that no migration shows, in the way that one calls a guard.
    may_be_guarded: bool
    # The bodies that were read to tell.
    bodies: frozenset[str] = frozenset()


class Routines:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        # By name alone, since a body's own search path decides which schema is meant.
        self._bodies, self._secured = defaultdict[str, list[str]](list), defaultdict[str, list[QualifiedName]](list)
        for function, _ in schema.all_functions():
            self._bodies[function.function.name.lower()].append(function.body)
        for table in schema.tables.values():
            if table.view:
                self._bodies[table.name.name.lower()].append(table.view.value.query)
        for name in (*_SECURED, *(table.name for table in schema.tables.values() if table.secured)):
            self._secured[name.name.lower()].append(name)
        self._read = cache(self._read_body)

    def behaviour(self, function: op.CreateFunction) -> Behaviour:
        bodies, seen, parts = [function.body], {function.body}, list[Behaviour]()
        while bodies and len(parts) < _MAX_FOLLOWED:
            own, named = self._read(bodies.pop())
            parts.append(own)
            bodies += (unseen := [body for body in named if body not in seen])
            seen.update(unseen)
        changes = frozenset(name for part in parts for name in part.changes)
        may_be_guarded = bool(bodies) or any(part.may_be_guarded for part in parts)
        return Behaviour(changes, any(part.looks_at_caller for part in parts), may_be_guarded, frozenset(seen))

    def _read_body(self, body: str) -> tuple[Behaviour, list[str]]:
        code = without_comments(body)
        used = re.findall(r'\b(\w++)"?\s*+\(|\b(?:from|join)\s++(?:"?\w++"? ?\. ?)?"?(\w++)', code.lower())
        named = [each for name in sorted({"".join(pair) for pair in used}) for each in self._bodies.get(name, ())]
        guards = (name for schema, name in _GUARD_CALL.findall(code.lower()) if schema not in _EXTENSIONS)
        may_be_guarded = any(name not in self._bodies and not _BUILT_IN.fullmatch(name) for name in guards)
        own = Behaviour(frozenset(self._changed(code)), bool(_NAMES_CALLER.search(code)), may_be_guarded)
        return own, named[: _MAX_FOLLOWED + 1]

    def _changed(self, code: str) -> Iterator[QualifiedName]:
        for groups in _CHANGES_ROWS.findall(code):
            schema, name = (groups[0] or groups[2]).lower(), groups[1] or groups[3]
            if not schema and QualifiedName(op.PUBLIC, name.lower()) in self.schema.tables:
                schema = op.PUBLIC
            known = self._secured.get(name.lower(), ())
            yield from (each for each in known if each.schema == schema or not (schema or each in _SECURED))
