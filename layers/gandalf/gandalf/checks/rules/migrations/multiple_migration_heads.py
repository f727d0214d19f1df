"""Alembic's or Django's migrations branch into two heads, or one follows a migration that is not there.

Two branches each added a migration after the same one. `alembic upgrade head` and `manage.py migrate` then refuse to
run, although git saw no conflict.

It leaves alone branches that a later migration merges, and Alembic's labelled branches. It gives `info` where the
project had several heads already, or runs `alembic upgrade heads`.

Already in `alembic/versions/a_notes.py`:
    revision = "a"
    down_revision = None

Already in `alembic/versions/b_tags.py`:
    revision = "b"
    down_revision = "a"

In `alembic/versions/c_title.py`:
    revision = "c"
  - down_revision = "a"
  + down_revision = "b"
"""

from collections import defaultdict
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._history import ALL_HEADS, history_files, is_passed, name_of
from gandalf.database.history.revisions import LinkedMigration, RevisionHistory, revision_histories
from gandalf.database.paths import SchemaFormat, format_of
from gandalf.database.readers.alembic import revisions


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=history_files)
def find(project: Project) -> Iterator[Violation]:
    for history in project.derive(revision_histories):
        elsewhere, followed = _in_other_folders(project, history)
        missing = history.head.missing - history.base.missing - elsewhere if history.head.whole else set()
        # Either fault leaves a second head too.
        if missing:
            yield from _follow_nothing(history, missing)
        elif history.head.duplicates <= history.base.duplicates:
            yield from _branches(project, history, followed)


def _in_other_folders(project: Project, history: RevisionHistory) -> tuple[set[str], set[str]]:
    """The revisions that Alembic's other folders hold, and those that they follow and do not hold."""
    own, names, parents = {file.path for file in history.database.files}, set[str](), set[str]()
    for path, text in project.change.texts.items() if history.database.format is SchemaFormat.ALEMBIC else ():
        if path not in own and format_of(path) is SchemaFormat.ALEMBIC:
            name, earlier = revisions(text)
            names.add(name)
            parents.update(earlier)
    return names, parents - names


def _follow_nothing(history: RevisionHistory, missing: set[str]) -> Iterator[Violation]:
    for revision in history.head.revisions.values():
        for name in sorted(missing.intersection(revision.parents)):
            yield Violation(
                Location.of_statement(revision.span),
                Message("A migration follows {name}, which is not there", name=name),
                Message("{tool} cannot put the migrations in order, and runs none of them.", tool=history.tool),
                Message("Commit that migration, or make this one follow the latest."),
                # A first revision may follow one that a library brings.
                certain=bool(history.base.revisions),
            )


def _branches(project: Project, history: RevisionHistory, followed: set[str]) -> Iterator[Violation]:
    head, base = history.head, history.base
    before = _by_branch(history, [each for each in base.heads if each.name not in followed])
    for branch, heads in _by_branch(history, [each for each in head.heads if each.name not in followed]).items():
        had = len(before.get(branch, ()))
        if len(heads) <= max(had, 1) or not (head.whole or branch):
            continue
        *others, newest = sorted(heads, key=lambda each: _novelty(history, each))
        is_django = history.database.format is SchemaFormat.DJANGO
        yield Violation(
            Location.of_statement(newest.span),
            Message("The migrations have {count} heads", count=len(heads)),
            Message(
                "Nothing follows this one, nor {other}, so `{command}` refuses to run.",
                other=name_of(others[0].span.path),
                command="manage.py migrate" if is_django else "alembic upgrade head",
            ),
            Message(
                "Make the new one follow the other, or join them with `{command}`.",
                command="manage.py makemigrations --merge" if is_django else "alembic merge heads",
            ),
            impacted=[each.span.path for each in others],
            certain=had <= 1 and (is_django or not is_passed(project, ALL_HEADS)),
        )


def _by_branch(history: RevisionHistory, heads: list[LinkedMigration]) -> dict[str, list[LinkedMigration]]:
    """Where only some migrations are known, two heads are rivals only if they follow the same one."""
    groups = defaultdict(list)
    for each in heads:
        if history.head.whole:
            groups[history.head.branches.get(each.name, "")].append(each)
        elif each.name not in history.head.branches and each.name not in history.base.revisions:
            groups[" ".join(each.parents)].append(each)
    return groups


def _novelty(history: RevisionHistory, revision: LinkedMigration) -> tuple[bool, bool]:
    before = history.base.revisions.get(revision.name)
    return before is None, before is not None and before.parents != revision.parents
