"""A script gains a command that resets, drops or empties a database, a bucket or a volume.

Such a command runs with the next deploy, and rolling back does not restore the data. It knows commands such as
`supabase db reset --linked`, `prisma migrate reset`, `psql -c "truncate …"`, `terraform destroy` and `sam delete`, also
behind `echo y |`. In a deploy, it also knows `rm` or `find -delete` on uploads or a SQLite file.

The target is read from the command's own words (`--linked`, `prod`, `localhost`, `_test`), then from the variables that
the script sets. Where neither tells, the file decides. The command is reported in a shell script, a `Procfile` or a
crontab, unless its path says that it is for tests or development. In a CI workflow, a `Makefile` or a `Dockerfile`, it
is reported if the file is named for a deploy, a release or production, and starts no database of its own. In
`package.json`, it is reported in `build`, `start`, `postinstall`, `deploy` and the like.

It leaves alone local and test targets, comments and messages, build output and caches, files pruned by age, and a
bucket that the script fills again. It gives `info` in a script that asks first, or a package script named like
`db:reset`.

In `scripts/deploy.sh`:
  - supabase db reset --linked
  + supabase db push
"""

from collections.abc import Iterator

from gandalf.change.priority.classifier import Review
from gandalf.change.priority.destructive_commands import new_destructions
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check

_MAX_EVIDENCE_LINES = 12


@project_check(Scope.GENERAL, Category.QUALITY, Severity.CRITICAL)
def find(project: Project) -> Iterator[Violation]:
    change = project.change
    for path, file in change.files.items():
        if change.classes[path].review is Review.SKIPPED:
            continue
        for found in new_destructions(file, change.bundle.files):
            rows = change.texts[path].split("\n")[found.line - 1 : found.end_line][:_MAX_EVIDENCE_LINES]
            yield Violation(
                Location(path, found.line, found.line + len(rows) - 1, "\n".join(rows).strip()),
                Message("A command destroys data"),
                Message(
                    "Nothing here confines it to a local or test database. When the script runs, the data is gone, and "
                    "rolling the deploy back does not restore it."
                ),
                Message(
                    "Take the command out, or aim it at a local or test target. To change a live schema, apply "
                    "migrations instead."
                ),
                certain=found.certain,
            )
