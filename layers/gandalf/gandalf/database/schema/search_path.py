"""Giving each name its schema where `search_path` lists several, which takes knowing what earlier files have made."""

import re
from collections.abc import Sequence

from gandalf.change.regex import lazy_regex
from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, SearchPath
from gandalf.database.schema.files import SchemaFile

# As a statement of its own. A function's `set search_path` is followed by its body, far more often than not.
_SETS_SEVERAL = lazy_regex(r"search_path[^;,$]{1,200}+(?:\$user[^;,]{0,9}+)?,(?:[^;$]|\$user){1,400}+;", re.IGNORECASE)
# Supabase makes these before any migration runs.
_GIVEN = (op.PUBLIC, "auth", "storage", "extensions")


def resolve_names(files: Sequence[SchemaFile], is_complete: bool) -> None:
    """Rewrite the steps of these files, which are in the order that they run."""
    if any(_SETS_SEVERAL.search(file.text) for file in files):
        catalog = _Catalog(is_complete)
        for file in files:
            file.steps[:] = [step._replace(operation=catalog.apply(step.operation)) for step in file.steps]


class _Catalog:
    def __init__(self, is_complete: bool) -> None:
        self.is_complete = is_complete
        self.names: set[QualifiedName] = set()
        self.schemas = set(_GIVEN)
        # The schemas that a migration made, so that all they hold is known.
        self.own: set[str] = set()

    def apply(self, written: op.Operation) -> op.Operation:
        fields = {key: self._resolve(value) for key, value in vars(written).items()}
        match written:
            case op.CreateTable(name) | op.CreateView(name) | op.CreateFunction(name) | op.CreateEnum(name):
                fields[next(iter(fields))] = made = self._place(name)
                self.names.add(made)
                self.schemas.add(made.schema)
            case op.RenameTable(name, to):
                old = self._find(name)
                fields["to"] = new = QualifiedName(old.schema, to.name) if _path_of(to) else to
                self.names.discard(old)
                self.names.add(new)
            case op.DropTable(name) | op.DropView(name):
                self.names.discard(self._find(name))
            case op.CreateSchema(schema):
                self.own |= {schema} - self.schemas
                self.schemas.add(schema)
            case op.DropSchema(schema):
                self.names = {name for name in self.names if name.schema != schema}
                self.schemas.discard(schema)
        return type(written)(**fields)

    def _resolve(self, value: object) -> object:
        match value:
            case QualifiedName():
                return self._find(value)
            case op.Condition():
                return value._replace(sources=frozenset(map(self._find, value.sources)))
            case tuple() | frozenset():
                return type(value)(map(self._resolve, value))
        return value

    def _find(self, name: QualifiedName) -> QualifiedName:
        """In the first schema that has it. One that no migration made is in the first that could hold it unseen."""
        found = [QualifiedName(schema, name.name) for schema in _path_of(name)]
        known = (each for each in found if each in self.names)
        unseen = (each for each in found if self._exists(each.schema) and each.schema not in self.own)
        return next(known, None) or next(unseen, None) or self._place(name)

    def _place(self, name: QualifiedName) -> QualifiedName:
        return QualifiedName(next(filter(self._exists, _path_of(name)), str(name.schema)), name.name)

    def _exists(self, schema: str) -> bool:
        return schema in self.schemas or not self.is_complete


def _path_of(name: QualifiedName) -> tuple[str, ...]:
    return name.schema.schemas if isinstance(name.schema, SearchPath) else ()
