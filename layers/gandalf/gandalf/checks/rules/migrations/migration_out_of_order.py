"""A new migration is dated or numbered before one that has shipped.

Supabase, Flyway and goose refuse to go on. Drizzle and golang-migrate pass over it and report success, and so does
Alembic when a shipped revision is made to follow a new one. Django refuses such a history.

It gives `info` for an unknown tool, for a renamed file, and where the tool applies it all the same, as Prisma does and
Supabase with `--include-all`, unless it needs a table that a later migration makes. It leaves alone an empty
placeholder, and the renaming of one of two migrations with one version.

Already in `supabase/migrations/20260302000000_notes.sql`:
    create table notes (id int);

In `supabase/migrations/20260301000000_tags.sql`:
  - create table tags (id int);

In `supabase/migrations/20260303000000_tags.sql`:
  + create table tags (id int);
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._history import history_files, is_passed, name_of, start_of
from gandalf.database import operations as op
from gandalf.database.history.revisions import RevisionHistory, revision_histories
from gandalf.database.history.versions import DRIZZLE, UNKNOWN, History, Late, histories_of
from gandalf.database.paths import SchemaFormat
from gandalf.database.schema.files import SchemaFile
from gandalf.database.sql.statements import words_in

_TITLE = Message("A new migration comes before one that has shipped")


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=history_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    for history in project.derive(histories_of):
        yield from _by_journal(history) if history.convention is DRIZZLE else _by_name(project, history)
    for each in project.derive(revision_histories):
        yield from _by_revision(each)


def _by_name(project: Project, history: History) -> Iterator[Violation]:
    files, convention = history.migrations, history.convention
    last = max((place for place, file in enumerate(files) if file.path in history.shipped), default=0)
    early = (file for file in files[:last] if file.path not in history.shipped)
    if not (new := [file for file in early if not (_is_renumbered(history, file) or _is_placeholder(file))]):
        return
    late = Late.APPLIED if is_passed(project, convention.switches) else convention.late
    latest, places = name_of(files[last].path), {file.path: place for place, file in enumerate(files)}
    is_usual = not history.is_rewritten and not history.went_past_duplicates
    for file in new:
        needed = _made_later(history, file, places) if convention is not UNKNOWN else None
        stops = late in (Late.REFUSED, Late.SKIPPED)
        yield Violation(
            start_of(file),
            _TITLE,
            _consequence(convention.tool, late, latest, None if stops else needed),
            Message("Give it a version after that of {latest}.", latest=latest),
            certain=(stops or needed is not None) and is_usual and not history.former_path(file),
            cause=history.database.folder,
        )


def _is_renumbered(history: History, file: SchemaFile) -> bool:
    """It shares its version, which is another fault, or it did until this change mended that."""
    shipped, former = history.shipped_by_version, history.former_path(file)
    was_duplicate = former in history.gone and len(shipped[history.version(former)]) > 1
    return was_duplicate or history.version(file.path) in shipped


def _is_placeholder(file: SchemaFile) -> bool:
    """A file that does nothing stands for a version that the database has on record already."""
    return file.is_whole and words_in(file.text) <= {"do", "begin", "end", "null", "select", "1", "commit"}


def _made_later(history: History, file: SchemaFile, places: dict[str, int]) -> op.Step | None:
    """The step of a later migration that makes a table which this one alters or refers to."""
    tables, own = history.database.base.tables, {step.operation for step in file.steps}
    altered = (each for each in own if isinstance(each, op.OnColumn | op.AddForeignKey | op.CreatePolicy))
    names = {name for each in altered for name in (each.table, getattr(each, "target", each.table))}
    for name in sorted(name for name in names if name in tables and op.CreateTable(name) not in own):
        made = tables[name].created
        if made and made.operation == op.CreateTable(name) and places.get(made.span.path, -1) > places[file.path]:
            return made
    return None


def _consequence(tool: str, late: Late, latest: str, needed: op.Step | None) -> Message:
    if needed:
        return Message(
            "It needs a table that {later} makes, and a new database runs it before that one, so it fails there.",
            later=name_of(needed.span.path),
        )
    if late is Late.REFUSED:
        return Message(
            "The database has run {latest}, so {tool} refuses to apply this one or any other.", latest=latest, tool=tool
        )
    if late is Late.SKIPPED:
        return Message(
            "The database has run {latest}, so {tool} passes over this one and reports success.",
            latest=latest,
            tool=tool,
        )
    if late is Late.APPLIED:
        return Message(
            "The live database runs it after {latest}, and a new one before, so the two may differ.", latest=latest
        )
    return Message("The database has run {latest}. Many tools then refuse this one, or pass over it.", latest=latest)


def _by_journal(history: History) -> Iterator[Violation]:
    """Drizzle runs what is later than the latest time that the database has on record, whatever the names."""
    now, before = history.database.journal or {}, history.database.base_journal or {}
    kept = {path: when for path, when in before.items() if now.get(path) == when}
    if not kept:
        return
    latest = max(kept, key=kept.__getitem__)
    renamed = {when for path, when in before.items() if path not in now}
    for file in history.migrations:
        if file.path not in before and now[file.path] <= kept[latest] and now[file.path] not in renamed:
            yield Violation(
                start_of(file),
                _TITLE,
                _consequence(DRIZZLE.tool, Late.SKIPPED, name_of(latest), None),
                Message("In meta/_journal.json, give it a `when` above {when}.", when=str(kept[latest])),
                # A file that shipped outside the journal was run by hand, and is listed so as not to run again.
                certain=file.path not in history.shipped and not file.before,
                cause=history.database.folder,
            )


def _by_revision(history: RevisionHistory) -> Iterator[Violation]:
    head, base = history.head, history.base
    shipped = [name for name in head.revisions if name in base.revisions]
    known = {each.name for each in base.declared} | base.missing
    for name in sorted(head.ancestors(shipped) - known) if head.whole and not base.duplicates else ():
        if (revision := head.revisions[name]).replaces:
            continue
        explanation = (
            Message("A migration that the database has run now depends on it, so Django refuses to migrate.")
            if history.database.format is SchemaFormat.DJANGO
            else Message("A revision that the database has run now follows it, so Alembic takes it as done.")
        )
        yield Violation(
            Location.of_statement(revision.span),
            _TITLE,
            explanation,
            Message("Put the shipped migration back as it was, and make the new one follow the latest."),
            # With several heads the database could not be upgraded, and a deleted revision is squashed or renamed.
            certain=len(base.heads) == 1 and base.revisions.keys() <= head.revisions.keys(),
        )
