"""Finding the live faults that a change mends and leaves the code of, as a later migration does an open table.

A check reports only what a change brings, so it is silent on a live fault either way. Here it is run on the base and on
the head as a scan would run it, with the same files at hand. A fault is mended if only the base has it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.bundle import Bundle, Purpose
from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.checks.catalogue import all_checks
from gandalf.checks.run import run_checks
from gandalf.code.project import Project
from gandalf.database.paths import format_of, is_migration
from gandalf.report.finding import Category, Finding


def find_mended(project: Project, live: list[Finding]) -> Iterator[str]:
    """The fingerprints of those that are mended. Each must name its lines at the head."""
    change = project.change
    if not (due := [each for each in live if _may_be_mended(each, project)]):
        return
    before = {path: change.base_text(path) for path in (*change.texts, *change.files) if change.is_whole(path)}
    was = _scan(change, {path: text for path, text in before.items() if text or path not in change.files}, due)
    # An edit of a migration that has run never reaches the database.
    shipped = {path: text for path, text in before.items() if text and is_migration(path) and path in change.texts}
    now = _scan(change, {path: text for path, text in change.texts.items() if change.is_whole(path)} | shipped, due)
    if was is None or now is None:
        return
    # By title and not by place: a later statement may define the same thing again, with the same fault.
    gone = Counter((f.source, f.title) for f in was) - Counter((f.source, f.title) for f in now)
    for place in due:
        was_there = any(_is_at(each, place, change) and gone[each.source, each.title] for each in was)
        is_there = any(each.source == place.source and each.overlaps(place) for each in now)
        if was_there and not is_there:
            yield place.fingerprint


def _may_be_mended(place: Finding, project: Project) -> bool:
    """A secret must be revoked. Code that no longer parses passes every check."""
    change = project.change
    if place.category is Category.SECRETS or not place.source.startswith("check:") or not change.is_whole(place.file):
        return False
    if format_of(place.file):
        return any(map(format_of, change.files))
    return not (place.file in change.files and project.head(place.file).error_line)


def _is_at(old: Finding, place: Finding, change: Change) -> bool:
    """Whether a finding of the base is the one at this place of the head."""
    if (old.source, old.file) != (place.source, place.file):
        return False
    file = change.files.get(old.file)
    line, end_line = (file.head_line(each) if file else each for each in (old.line, old.end_line))
    return old.copy_with(line=line, end_line=end_line).overlaps(place)


def _scan(change: Change, texts: dict[str, str], due: list[Finding]) -> list[Finding] | None:
    """What the checks behind these findings find in their files, and in the schema's. Nothing if one fails."""
    paths, sources = {each.file for each in due}, {each.source for each in due}
    paths |= set(filter(format_of, texts)) if any(map(format_of, paths)) else set()
    added = {path for path, file in change.files.items() if file.status is FileStatus.ADDED}
    tracked = sorted({*(change.bundle.paths or ()), *texts} - (added - texts.keys()))
    bundle = Bundle(diff="", purpose=Purpose.SCAN, files=texts, paths=tracked)
    off = {check.name: "off" for check in all_checks() if f"check:{check.name}" not in sources}
    settings = change.settings.model_copy(update={"checks": change.settings.checks | off, "scanners": {}})
    files = {path: FileDiff.adding(path, texts[path]) for path in sorted(paths & texts.keys())}
    results = run_checks(Project(replace(change, bundle=bundle, settings=settings, files=files)))
    return None if results.coverage else results.findings
