"""Two migrations have one version.

Supabase, Flyway, goose, golang-migrate and dbmate keep one record for each version, and Alembic one for each revision.
The deploy fails, or one of the two never runs.

It leaves alone a pair that had shipped, and Prisma, Drizzle and Django, which go by the whole name. It gives `info` for
an unknown tool, and where earlier deploys went past several such pairs.

Already in `supabase/migrations/20260301000000_notes.sql`:
    create table notes (id int);

In `supabase/migrations/20260301000000_tags.sql`:
  - create table tags (id int);

In `supabase/migrations/20260302000000_tags.sql`:
  + create table tags (id int);
"""

from collections import defaultdict
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._history import name_of, start_of
from gandalf.database.history.revisions import RevisionHistory, revision_histories
from gandalf.database.history.versions import UNKNOWN, History, histories_of
from gandalf.database.related_files import schema_files
from gandalf.database.schema.files import SchemaFile


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for history in project.derive(histories_of):
        if history.convention.is_unique or (history.convention is UNKNOWN and not _shares_versions(history)):
            yield from _by_name(history)
    for each in project.derive(revision_histories):
        yield from _by_revision(each)


def _shares_versions(history: History) -> bool:
    return any(len(paths) > 1 for paths in history.shipped_by_version.values())


def _by_name(history: History) -> Iterator[Violation]:
    groups, tool = defaultdict(list), history.convention.tool
    for file in history.migrations:
        groups[history.version(file.path)].append(file)
    for files in groups.values():
        first, *others = sorted(files, key=lambda file: _is_new(history, file))
        for file in (each for each in others if _is_new(history, each) and not _in_one_migration(first, each)):
            yield _violation(
                start_of(file),
                history.label(file.path),
                first.path,
                tool,
                certain=bool(tool) and not history.went_past_duplicates,
            )


def _is_new(history: History, file: SchemaFile) -> bool:
    """One that is moved with its folder, or given another title, brings no new version."""
    before = file.before.path if file.before else file.path if file.path in history.shipped else ""
    return not before or history.label(f"{history.database.folder}/{name_of(before)}") != history.label(file.path)


def _in_one_migration(first: SchemaFile, second: SchemaFile) -> bool:
    """Some tools give a migration a folder of its own, with several files in it."""
    folder = name_of(first.path).rpartition("/")[0]
    return bool(folder) and folder == name_of(second.path).rpartition("/")[0] and "__" not in second.path


def _by_revision(history: RevisionHistory) -> Iterator[Violation]:
    shipped, first = {(each.name, each.span.path) for each in history.base.declared}, dict[str, str]()
    for each in sorted(history.head.declared, key=lambda each: (each.name, each.span.path) not in shipped):
        other = first.setdefault(each.name, each.span.path)
        if other != each.span.path and each.name not in history.base.duplicates:
            yield _violation(Location.of_statement(each.span), each.name, other, history.tool, certain=True)


def _violation(at: Location, version: str, other: str, tool: str, certain: bool) -> Violation:
    if tool:
        explanation = Message(
            "{other} has it too. {tool} keeps one record for each version, so the deploy fails, or one of the two "
            "never runs.",
            other=name_of(other),
            tool=tool,
        )
    else:
        explanation = Message("{other} has it too. Many tools then fail, or run only one.", other=name_of(other))
    title = Message("Two migrations have the version {version}", version=version)
    fix = Message("Give the new one a version of its own, after the latest.")
    return Violation(at, title, explanation, fix, impacted=[other], certain=certain)
