"""Tables and columns that are still used once a migration has dropped or renamed them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os.path import commonpath
from typing import NamedTuple

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at
from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.operations import Name, Step
from gandalf.database.paths import SchemaFormat, database_key, is_application_code, is_migration
from gandalf.database.references import Use, named_in_sql, uses_in
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.script import Place, Script
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message


class _Site(NamedTuple):
    use: Use
    place: Place
    new: bool
    certain: bool


@check("dropped_but_still_used", Scope.DB, Category.QUALITY, Severity.ERROR)
def dropped_but_still_used(project: Project) -> Iterator[Hit]:
    """Code, a function or a Prisma model names a table or a column that a migration drops or renames."""
    for history in project.derive(databases_of).histories:
        lost = _lost_names(history)
        found: dict[tuple[Name, str], dict[str, _Site]] = defaultdict(dict)
        for site in _sites(project, history, {table.name for table, _ in lost}) if lost else ():
            name = (Name(site.use.schema or _default_schema(history), site.use.table), site.use.column)
            if name in lost and (lost[name].new or site.new):
                found[name].setdefault(f"{site.place.path}:{site.place.line}", site)
        yield from (_hit(*name, lost[name], sites) for name, sites in found.items())


def _hit(table: Name, column: str, step: Step, sites: dict[str, _Site]) -> Hit:
    """A drop has a finding of its own, so this one stands at the use. A rename that is new has none."""
    operation, what = step.operation, f"{table}.{column}" if column else str(table)
    renamed = operation.to if isinstance(operation, op.RenameColumn | op.RenameTable) else None
    first = max(sites.values(), key=lambda site: (site.certain, site.new))
    migration, query = step.place.path, f"{first.place.path}:{first.place.line}"
    if renamed:
        title = Message("{what} is still used after it is renamed", what=what)
        explanation = Message(
            "{migration} renames it to {renamed}, so the query at {query} fails.",
            migration=migration,
            renamed=renamed,
            query=query,
        )
        fix = Message("Use {renamed} in each place.", renamed=renamed)
    else:
        title = Message("{what} is still used after it is dropped", what=what)
        explanation = Message("{migration} drops it, so the query at {query} fails.", migration=migration, query=query)
        fix = Message("Remove each use, or keep it in the database.")
    return hit_at(
        step.place if renamed and not first.new else first.place,
        title,
        explanation,
        fix,
        impacted=sorted({site.place.path for site in sites.values()}),
        certain=first.certain,
    )


def _lost_names(history: Database) -> dict[tuple[Name, str], Step]:
    schema = history.head
    lost = {(name, ""): step for name, step in schema.lost_tables.items()}
    lost |= {(name, column): s for name, table in schema.tables.items() for column, s in table.lost_columns.items()}
    return {name: step for name, step in lost.items() if is_migration(step.place.path) and step.place.script.whole}


def _default_schema(history: Database) -> str:
    return history.folder.split("/")[-2:][0] if history.form is SchemaFormat.DJANGO else op.PUBLIC


def _sites(project: Project, history: Database, tables: set[str]) -> Iterator[_Site]:
    yield from _in_code(project, history, {table.lower() for table in tables})
    yield from _in_functions(history)
    yield from _in_prisma(project, history)


def _in_code(project: Project, history: Database, tables: set[str]) -> Iterator[_Site]:
    """Of several databases, a file is taken to use the one whose migrations are nearest to it."""
    change = project.change
    others, naming = project.derive(_migration_folders) - {history.folder}, project.derive(_files_by_table)
    for path in sorted({path for table in tables for path in naming.get(table, ())}):
        source, text = project.head(path), change.texts[path]
        lead = _nearness(path, history.folder) - max((_nearness(path, other) for other in others), default=-1)
        script, added = Script(path, text), change.files[path].added_numbers if path in change.files else frozenset()
        before = change.base_text(path)
        for use in uses_in(source) if source.is_code and lead >= 0 else ():
            place = Place(script, script.offset(use.line), script.offset(use.end_line + 1))
            is_new = not added.isdisjoint(range(use.line, use.end_line + 1))
            is_new = is_new and (use.column or use.table) not in before
            yield _Site(use, place.at(place.start, place.start + len(place.text.rstrip())), is_new, lead > 0)


def _migration_folders(project: Project) -> set[str]:
    return {database_key(path)[0] for path in project.change.bundle.paths or project.change.texts if is_migration(path)}


def _files_by_table(project: Project) -> dict[str, list[str]]:
    """For each table that has lost something, the code in which its name stands."""
    tables = {table.name.lower() for each in project.derive(databases_of).histories for table, _ in _lost_names(each)}
    files = defaultdict(list)
    for path, text in project.change.texts.items():
        for table in tables.intersection(re.findall(r"\w+", text.lower())) if is_application_code(path) else ():
            files[table].append(path)
    return files


def _nearness(path: str, folder: str) -> int:
    return len(commonpath([f"/{path}", f"/{folder}"]))


def _in_functions(history: Database) -> Iterator[_Site]:
    """PostgreSQL lets a table go that a function's body names, and the function fails when it is next called."""
    for function in history.head.all_functions():
        place, body = function.step.place, function.what.body
        declared = place.text.replace(body, "") + re.split(r"(?i)\bbegin\b", body)[0] * ("begin" in body.lower())
        own = set(re.findall(r"\w+", declared))
        for schema, table, column in (name for statement in body.split(";") for name in named_in_sql(statement)):
            if column not in own:
                yield _Site(
                    Use(schema, table, column, place.line, place.end_line), place, function.step.new, function.step.new
                )


def _in_prisma(project: Project, history: Database) -> Iterator[_Site]:
    """The client selects every field of a model, so each query on it fails."""
    beside = history.folder.rpartition("/")[0] or "."
    schemas = (each for each in project.derive(databases_of).histories if each.form is SchemaFormat.PRISMA)
    for step in (step for each in schemas if each.folder in (beside, f"{beside}/schema") for step in each.steps):
        if isinstance(operation := step.operation, op.CreateTable | op.AddColumn):
            column = operation.column if isinstance(operation, op.AddColumn) else ""
            yield _Site(Use(*operation.table, column, step.place.line, step.place.line), step.place, False, True)
