"""Which tables, views and functions a deploy can have affected. The others keep the answers that the base gave."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from gandalf.database.sql.statements import words_in
from gandalf_cli.rehearsal.data.catalog import Catalog, Function, Relation, conditions_of
from gandalf_cli.rehearsal.migrations.history import MAKES, SqlStatement

# All that these do shows as a difference between the catalogs. Any other is taken to affect the tables it names.
_SHOWN_BY_CATALOG = rf"comment|create (?:unique )?index|(?:create|alter|drop) policy|{MAKES}"
_DEFINES_FUNCTION = r"create (?:or replace )?function(?! (?:auth|storage)\.)"
# These can reach what they do not name.
_REACHES_ALL = re.compile(
    r"\bexecute\s(?!function|procedure|on\b)|^call\b|\b(?:alter|drop)\s(?:role|user|schema|extension|domain|type|owned)\b"
    r"|\bfunction\s(?:auth|storage)\."
    r"|\bcreate\s(?:schema|extension|cast|operator)\b|^(?:grant|revoke) (?!.* on )|\b(?:[io]n schema|sequence) "
)


class DeployImpact:
    def __init__(self, before: Catalog, after: Catalog, statements: Sequence[SqlStatement]) -> None:
        self._catalog = after
        self._names = _differing(before.relations, after.relations) | _differing(before.functions, after.functions)
        known = {each.name.lower() for each in after.relations.values()}
        others = (each for each in statements if not each.starts(f"{_SHOWN_BY_CATALOG}|{_DEFINES_FUNCTION}"))
        run = [after.with_callees(each.code).lower() if each.starts("do|call|select") else each.code for each in others]
        self._names |= {word for code in run for word in words_in(code) & known}
        self._is_total = not all(map(str.isidentifier, self._names)) or any(map(_REACHES_ALL.search, run))
        self._words_of = cache(self._read)

    def reaches(self, name: str, code: str) -> bool:
        """`code` is what runs when the object is used. Policies lead on to those of the tables that they read."""
        if self._is_total or name.lower() in self._names:
            return True
        texts, seen = [code], set[str]()
        for text in texts:
            words, consulted = self._words_of(text)
            if "execute" in words or not self._names.isdisjoint(words):
                return True
            texts += [code_of(each) for each in consulted if each.sql not in seen]
            seen |= {each.sql for each in consulted}
        return False

    def _read(self, code: str) -> tuple[frozenset[str], list[Relation]]:
        return words_in(self._catalog.with_callees(code)), self._catalog.consulted_by(code)


def code_of(relation: Relation) -> str:
    return " ".join([conditions_of([relation]), *relation.triggers, relation.query])


def _differing(before: Mapping[str, Relation | Function], after: Mapping[str, Relation | Function]) -> set[str]:
    pairs = ((before.get(key), after.get(key)) for key in {*before, *after})
    return {each.name.lower() for old, new in pairs if old != new for each in (old, new) if each}
