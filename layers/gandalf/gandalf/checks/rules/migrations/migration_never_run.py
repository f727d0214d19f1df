"""A new migration is one that its tool passes over.

Drizzle runs only the files in its journal, Supabase those named `<digits>_<title>.sql`, Prisma each folder's
`migration.sql`, and Flyway `V<version>__<title>.sql`. The deploy succeeds, and the database stays as it was.

It leaves alone seeds, rollbacks and files that change no schema. It gives `info` where the folder has such files
already, or no others, and where another tool may run them.

Already in `supabase/migrations/20260301000000_notes.sql`:
    create table notes (id int);

In `supabase/migrations/20260302-tags.sql`:
  - create table tags (id int);

In `supabase/migrations/20260302000000_tags.sql`:
  + create table tags (id int);
"""

import re
from collections.abc import Iterator

from gandalf.change.paths import is_under_supabase
from gandalf.checks.rules import Category, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._history import start_of
from gandalf.database.history.versions import DRIZZLE, FLYWAY, PRISMA, SUPABASE, History, histories_of
from gandalf.database.related_files import schema_files
from gandalf.database.schema.files import SchemaFile
from gandalf.database.sql.statements import statements_in

_FIXES = {
    SUPABASE: Message("Name it `<timestamp>_<title>.sql`, as `supabase migration new` does."),
    PRISMA: Message("Move it to `<timestamp>_<title>/migration.sql`."),
    DRIZZLE: Message("Commit its entry in meta/_journal.json. `drizzle-kit generate --custom` makes one."),
    FLYWAY: Message("Name it `V<version>__<title>.sql`, with a capital V and two underscores."),
}
_CHANGES_SCHEMA = frozenset({"create", "alter", "drop", "grant", "revoke", "do"})
# Wrangler and Supabase run every file of a folder, which Drizzle may only have written.
_OTHER_RUNNER = r"(?:^|/)wrangler\.(?:toml|jsonc?)$"


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for history in (each for each in project.derive(histories_of) if each.convention in _FIXES):
        passed_over = [file for file in history.database.files if _is_passed_over(history, file)]
        new = [file for file in passed_over if file.path not in history.shipped and not file.before]
        is_relied_on = len(new) == len(passed_over) and (bool(history.migrations) or not history.database.complete)
        certain = bool(new) and is_relied_on and not _has_other_runner(project, history)
        for file in new:
            yield Violation(
                start_of(file),
                Message("{tool} never runs this migration", tool=history.convention.tool),
                Message("It passes over the file and reports success, so the database does not get this change."),
                _FIXES[history.convention],
                certain=certain and history.database.complete,
                cause=history.database.folder,
            )


def _is_passed_over(history: History, file: SchemaFile) -> bool:
    name = file.path.rpartition("/")[2]
    # Flyway's other files are repeatable migrations, baselines and callbacks.
    if history.label(file.path) or (history.convention is FLYWAY and not re.match(r"[vV]?[0-9]", name)):
        return False
    return any(statement.verb in _CHANGES_SCHEMA for statement in statements_in(*file.parts()))


def _has_other_runner(project: Project, history: History) -> bool:
    if history.convention is not DRIZZLE:
        return False
    paths = project.change.bundle.paths or ()
    return is_under_supabase(history.database.folder) or any(re.search(_OTHER_RUNNER, path) for path in paths)
