"""The tables that a change touches, in a few lines each, for the model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from gandalf.change.diff import Line
from gandalf.change.regex import lazy_regex
from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat
from gandalf.database.schema.databases import Database
from gandalf.database.schema.model import Right, Table
from gandalf.database.schema.touched import Touch, is_supabase, touched_tables
from gandalf.translations import clip

# The model can read the migrations for the rest.
_MAX_CHARACTERS = 4_000
_MAX_CONDITION = 300
_MAX_NAMED = 20
# Conditions are kept with a space between any two tokens, and each character of an operator is a token.
_SPACED = lazy_regex(r"('[^']*')|(?<=[.:]) | (?=[.:,])|(?<=[-<>=!|#@&~]) (?=[<>=|@&~])|(?<=\w) (?=\(\))")


def describe_schema(project: Project, shown: Mapping[str, list[Line]], queried: Iterable[str] = ()) -> str:
    """`shown` has the lines that the model sees of each file. The tables that they alter get room first."""
    blocks, left_out, room = defaultdict[Database, list[str]](list), list[str](), _MAX_CHARACTERS
    for (database, name), touch in touched_tables(project, shown, queried).items():
        block = "\n".join(_describe(database, name, touch, shown))
        if block and blocks and len(block) > room:
            left_out.append(str(name))
        elif block:
            blocks[database].append(clip(block, _MAX_CHARACTERS))
            room -= len(block)
    rows = [row for database, own in blocks.items() for row in (_heading(database), *own)]
    if left_out:
        rows.append(f"Left out, for you to search for: {', '.join(left_out[:_MAX_NAMED])}")
    return "\n".join(rows)


def _heading(database: Database) -> str:
    source = f"{database.folder}/"
    if database.folder == ".":
        source = database.files[0].path if len(database.files) == 1 else "the root folder"
    return f"As {source} leaves it{'' if database.complete else ' (not all of its files were read)'}:"


def _describe(
    database: Database, name: op.QualifiedName, touch: Touch, shown: Mapping[str, list[Line]]
) -> Iterator[str]:
    """What the diff shows of a new table is not said again."""
    if not (table := database.head.tables.get(name)):
        yield f"{name}: dropped or renamed in {database.head.former_tables[name].span.path}"
    elif table.view and table.view.value.foreign:
        yield f"foreign table {name}"
    elif table.view:
        yield f"view {name}, with the rights of its {'caller' if table.view.value.invoker else 'owner'}"
        yield from _describe_access(database, table)
    elif not _is_shown_whole(table, shown):
        yield f"table {name}" + ("" if table.created else " (made elsewhere, so this is only part of it)")
        yield from _describe_columns(table, with_types=touch is Touch.ALTERED)
        yield from _describe_access(database, table)
        yield from (_describe_policy(policy.value) for policy in table.policies.values())
    elif access := list(_describe_access(database, table)):
        yield from (f"table {name}, as the diff makes it", *access)


def _is_shown_whole(table: Table, shown: Mapping[str, list[Line]]) -> bool:
    parts = (each.step for held in (table.columns, table.foreign_keys, table.policies) for each in held.values())
    return bool(table.created) and all(
        step and step.new and step.span.path in shown for step in (table.created, *parts)
    )


def _describe_columns(table: Table, with_types: bool) -> Iterator[str]:
    columns = [column.value for column in table.columns.values()]
    if columns and with_types:
        yield "  columns: " + ", ".join(map(_describe_column, columns))
    elif columns:
        yield "  columns (? may be null): " + ", ".join(each.column + "?" * (not each.required) for each in columns)
    if table.former_columns:
        yield "  dropped or renamed columns: " + ", ".join(table.former_columns)
    for key in (each.value for each in table.foreign_keys.values()):
        yield f"  foreign key ({', '.join(key.columns)}) references {key.target} on delete {key.on_delete}"


def _describe_access(database: Database, table: Table) -> Iterator[str]:
    """The replay assumes Supabase's default grants, so those of another database are given as they are written."""
    if database.format is not SchemaFormat.SQL:
        return
    uses_security = is_supabase(database) or any(each.security for each in database.head.tables.values())
    if uses_security and (table.created or table.security):
        yield f"  row level security: {'on' if table.secured else 'off'}"
    if is_supabase(database) and (table.created or table.view):
        yield "  grants: " + _describe_rights(table.grants.likely)
        if table.grants.likely != table.rights:
            yield "  grants if the project still has Supabase's default grants: " + _describe_rights(table.rights)
    elif grants := [_describe_grant(each) for each in _grants_on(database, table)]:
        yield "  grants: " + "; ".join(grants)


def _describe_rights(rights: set[Right]) -> str:
    return "; ".join(f"{role} {_privileges_of(role, rights)}" for role in ("anon", "authenticated"))


def _privileges_of(role: str, rights: set[Right]) -> str:
    held = {right.privilege for right in rights if right.role in (role, op.PUBLIC)}
    return "all" if held >= op.PRIVILEGES else ", ".join(sorted(held)) or "none"


def _grants_on(database: Database, table: Table) -> Iterator[op.Grant]:
    grants = (step.operation for step in database.steps if isinstance(step.operation, op.Grant))
    names = {table.name, table.original_name}
    return (each for each in grants if names.intersection(each.tables) or table.name.schema in each.schemas)


def _describe_grant(grant: op.Grant) -> str:
    what = "all" if grant.privileges >= op.PRIVILEGES else ", ".join(sorted(grant.privileges))
    roles = ", ".join(sorted(grant.roles)) + " on later tables" * grant.future
    return f"grant {what} to {roles}" if grant.allowed else f"revoke {what} from {roles}"


def _describe_column(column: op.AddColumn) -> str:
    words = (
        column.column,
        re.sub(r" (?=[\[(.,])|(?<=\.) ", "", column.type),
        "not null" * column.required,
        "with default" * column.has_default,
    )
    return " ".join(filter(None, words))


def _describe_policy(policy: op.CreatePolicy) -> str:
    clauses = {"using": policy.using, "with check": policy.check}
    conditions = "".join(f" {word} ({_shorten(each.text)})" for word, each in clauses.items() if each)
    kind = "restrictive policy" if policy.restrictive else "policy"
    return f'  {kind} "{policy.name}" for {policy.command} to {", ".join(sorted(policy.roles))}{conditions}'


def _shorten(condition: str) -> str:
    return clip(_SPACED.sub(lambda match: match[1] or "", condition), _MAX_CONDITION)
