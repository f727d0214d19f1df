"""Scripts that destroy data."""

from collections.abc import Iterator

from gandalf.change.priority.classifier import Review
from gandalf.change.priority.destructive_commands import new_destructions
from gandalf.checks.check import Hit, check
from gandalf.code.project import Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_MAX_EVIDENCE_LINES = 12


@check("destructive_command", Scope.GENERAL, Category.QUALITY, Severity.CRITICAL)
def destructive_command(project: Project) -> Iterator[Hit]:
    """A script gains a command that resets, drops or empties a database, a bucket or a volume."""
    change = project.change
    for path, file in change.files.items():
        if change.classes[path].review is Review.SKIPPED:
            continue
        for found in new_destructions(file, change.bundle.files):
            rows = change.texts[path].split("\n")[found.line - 1 : found.end_line][:_MAX_EVIDENCE_LINES]
            yield Hit(
                file=path,
                line=found.line,
                end_line=found.line + len(rows) - 1,
                evidence="\n".join(rows).strip(),
                title=Message("A command destroys data"),
                explanation=Message(
                    "Nothing here confines it to a local or test database. When the script runs, the data is gone, and "
                    "rolling the deploy back does not restore it."
                ),
                fix=Message(
                    "Take the command out, or aim it at a local or test target. To change a live schema, apply "
                    "migrations instead."
                ),
                certain=found.certain,
            )
