"""Correcting a scan's findings in migrations that have run. An edit of one would never reach the database."""

import re
from collections.abc import Iterable

from gandalf.change.change import Change
from gandalf.database.history.versions import SUPABASE
from gandalf.database.paths import is_migration
from gandalf.report.finding import Category, Edit, Finding
from gandalf.translations import Message, Translator

_FOLDER = re.compile(r"(?:.*/)?supabase/migrations")
_HAS_RUN = Message("This migration has run, so make the change in a new one.")


def in_new_migration(finding: Finding, change: Change) -> Finding:
    """A correction that only appends statements moves to a new file. Any other is dropped."""
    live, paths = change.bundle.live, change.bundle.paths or ()

    def has_run(path: str) -> bool:
        return is_migration(path) and not (live and path in live.changed)

    if any(has_run(each.path) for each in finding.edits):
        moved = [_moved(each, paths) if has_run(each.path) else each for each in finding.edits]
        finding = finding.copy_with(edits=moved if all(moved) else [])
    # The other findings in a migration are about the file itself, such as its name or its syntax.
    if has_run(finding.file) and finding.category not in (Category.QUALITY, Category.SECRETS):
        return finding.copy_with(fix=f"{finding.fix} {Translator(change.settings.language).tell(_HAS_RUN)}")
    return finding


def name_next_migration(beside: str, paths: Iterable[str]) -> str | None:
    """Only for Supabase, which needs nothing but a higher number in the name."""
    folder = beside.rpartition("/")[0]
    names = (path.removeprefix(f"{folder}/") for path in paths if path.rpartition("/")[0] == folder)
    versions = [named[1] for name in names if (named := re.fullmatch(SUPABASE.name, name))]
    if not (_FOLDER.fullmatch(folder) and versions):
        return None
    last = max(versions)
    return f"{folder}/{int(last) + 1:0{len(last)}}_security_fixes.sql"


def _moved(edit: Edit, paths: Iterable[str]) -> Edit | None:
    added = edit.replace.removeprefix(edit.search)
    appends = edit.replace.startswith(edit.search) and added.startswith("\n") and added.rstrip().endswith(";")
    path = name_next_migration(edit.path, paths) if appends else None
    return Edit(path=path, search="", replace=f"{added.strip()}\n") if path else None
