"""What the checks left out of each changed file, in words for the report."""

from collections.abc import Iterator

from gandalf.change.diff import LineKind
from gandalf.change.paths import ships
from gandalf.change.priority.classifier import Review
from gandalf.code.languages import language_of
from gandalf.code.project import File, Project
from gandalf.code.renumbering import Renumbered
from gandalf.database.paths import is_database_file
from gandalf.database.schema.databases import databases_of
from gandalf.database.script import Script
from gandalf.database.sql.syntax_errors import is_template
from gandalf.translations import AND, Message

# What was left out, and the line where that begins, or 0 for the whole file.
Omission = tuple[str, int]


def remarks_on(project: Project, renumbered: Renumbered) -> dict[str, Message]:
    reads_schema, remarks = project.has_derived(databases_of), {}
    databases = project.derive(databases_of) if reads_schema else []
    scripts = {file.path: file for database in databases for file in database.files}
    for path, due in project.change.classes.items():
        if due.review is Review.SKIPPED or project.head(path).is_deleted:
            continue
        found = [*_in_code(project.head(path)), *(_in_database_file(path, scripts.get(path)) if reads_schema else ())]
        parts = [
            Message("{what} (line {line})", what=what, line=renumbered.true_line(path, line)) if line else what
            for what, line in found
        ]
        if parts:
            remarks[path] = Message("the checks left out {parts}", parts=Message.joined(parts, AND))
    return remarks


def changed_markup(file: File) -> int:
    """The first line at which the change touches a component outside its scripts, or 0. No check reads that."""
    if not (file.language.is_embedded and file.diff) or file.is_deleted:
        return 0
    # A bare diff may hide where a script begins or ends, so any of its lines may be markup.
    now, was = (file.code_rows, file.before.code_rows) if file.is_whole else ([], [])
    for line in file.diff.lines:
        rows, number = (was, line.old) if line.kind is LineKind.REMOVED else (now, line.new)
        if line.kind is not LineKind.CONTEXT and line.text.strip() != "".join(rows[number - 1 : number]).strip():
            return max(line.new, 1)
    return 0


def _in_code(file: File) -> Iterator[Omission]:
    if not file.is_code:
        return
    if not ships(file.path):
        yield Message("code that is named as a test, vendored or generated"), 0
    elif file.minified_lines:
        yield Message("minified code"), min(file.minified_lines)
    elif file.is_whole and file.error_line:
        yield Message("code that does not parse"), file.error_line
    if line := changed_markup(file):
        yield Message("the markup") if file.is_whole else Message("lines that may be markup"), line
    yield from sorted(file.left_out.items())


def _in_database_file(path: str, script: Script | None) -> Iterator[Omission]:
    if script:
        yield from ((what, script.line_at(offset)) for what, offset in sorted(script.left_out.items()))
        if not language_of(path) and is_template(script):
            yield Message("the syntax of a template or a client's script"), 0
    elif is_database_file(path):
        yield Message("a database file that is named as a rollback, a seed, a test or an example"), 0
