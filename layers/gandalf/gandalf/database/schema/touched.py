"""Which tables some lines of a change alter or query."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum

from gandalf.change.diff import Line, LineKind, join_lines
from gandalf.change.paths import is_under_supabase
from gandalf.code.project import Project
from gandalf.database.operations import Grant, OnTable, QualifiedName, RenameTable
from gandalf.database.paths import SchemaFormat, database_key, format_of
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.model import Table
from gandalf.database.schema.narrowing import narrowed, plain_name

# A name alone is no use of a table: `user` stands in most files.
_USE = re.compile(
    r"""\b(?:from|join|into|update|table)\s++(?:only\s++)?(?:["`]?\w++["`]?\.)?["`]?(\w++)"""
    r"""|\b(?:from_?|table|select(?:From)?|insert(?:Into)?|update(?:Table)?|delete(?:From)?|query|\w{0,5}Join)"""
    r"""\(\s*+["'`]?(\w++)"""
    r"|\b(\w++)\s*+\.(?:objects\b|(?:find(?:Unique|First|Many)\w*+|(?:create|update|delete)(?:Many)?|upsert)\(\s*+\{)",
    re.IGNORECASE,
)


class Touch(IntEnum):
    ALTERED = 0
    USED_BY_A_CHANGED_LINE = 1
    USED_NEARBY = 2


def touched_tables(
    project: Project, shown: Mapping[str, list[Line]], queried: Iterable[str] = ()
) -> dict[tuple[Database, QualifiedName], Touch]:
    """The closest to the change come first. Some may have been dropped. `queried` names more that the change uses."""
    if not any(map(format_of, project.change.texts)):
        return {}
    own = {database_key(path) for path in shown if format_of(path)}
    databases = [each for each in project.derive(databases_of) if not own or (each.folder, each.format) in own]
    lines = [line for each in shown.values() for line in each]
    # In a migration, the unchanged lines are other statements.
    code = (line for path, each in shown.items() if not format_of(path) for line in each)
    used = dict.fromkeys(_used_names(code), Touch.USED_NEARBY)
    changed = (line for line in lines if line.kind is not LineKind.CONTEXT)
    used |= dict.fromkeys([*_used_names(changed), *map(plain_name, queried)], Touch.USED_BY_A_CHANGED_LINE)
    databases = [narrowed(each, used) if is_supabase(each) and not each.changed else each for each in databases]
    found = {(database, name): touch for database in databases for name, touch in _touches(database, shown, used)}
    models = {name: touch for (database, name), touch in found.items() if database.format is SchemaFormat.PRISMA}
    for database, name in [key for key in found if key[1] in models and key[0].format is SchemaFormat.SQL]:
        # Prisma's migrations say what its schema says, except for row level security.
        table = database.head.tables.get(name)
        if models[name] <= found[database, name] and not (table and table.security):
            del found[database, name]
    return dict(sorted(found.items(), key=lambda each: each[1]))


def is_supabase(database: Database) -> bool:
    return database.format is SchemaFormat.SQL and is_under_supabase(database.folder)


def _used_names(lines: Iterable[Line]) -> set[str]:
    return {plain_name("".join(groups)) for groups in _USE.findall(join_lines(lines))}


def _touches(
    database: Database, shown: Mapping[str, list[Line]], used: Mapping[str, Touch]
) -> Iterator[tuple[QualifiedName, Touch]]:
    schema, altered = database.head, set(_altered(database, shown))
    live = {name.name for name in schema.tables}
    for name in [*schema.tables, *(name for name in schema.former_tables if name.name not in live)]:
        table = schema.tables.get(name)
        touches = [used[each] for each in (plain_name(name.name), _model_of(table)) if each in used]
        if (touches or name in altered) and not (table and table.temporary):
            yield name, Touch.ALTERED if name in altered else min(touches)


def _altered(database: Database, shown: Mapping[str, list[Line]]) -> Iterator[QualifiedName]:
    for step in (step for file in database.files + database.base_files if file.path in shown for step in file.steps):
        match step.operation if step.new or step.removed else None:
            case RenameTable(name, to):
                yield from (name, to)
            case OnTable(name):
                yield name
            case Grant(tables=names):
                yield from names


def _model_of(table: Table | None) -> str:
    """Code knows a Prisma table by its model's name, which `@@map` may part from its own."""
    heading = re.match(r"\s*model\s+(\w+)", table.created.span.text[:200]) if table and table.created else None
    return plain_name(heading[1]) if heading else ""
