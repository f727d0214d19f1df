"""Whether a change mends a live finding of a check, which its code alone does not tell.

A later migration secures a table and leaves the statement that made it. An edit of a faulty line may keep the fault. A
check reports only what a change brings, so it is silent either way. Here it is run on the base and on the head as a
scan would run it, with the same files at hand.
"""

from collections import Counter
from dataclasses import replace

from gandalf.change.bundle import Bundle, Purpose
from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.checks.catalogue import all_checks
from gandalf.checks.run import run_checks
from gandalf.code.project import Project
from gandalf.database.paths import format_of, is_migration
from gandalf.report.finding import Category, Finding


def recheck(project: Project, standing: list[Finding], rewritten: list[Finding]) -> dict[str, bool]:
    """By fingerprint, whether it is mended, where its code says otherwise. Those `standing` name the head's lines."""
    change = project.change
    standing, rewritten = ([f for f in each if _can_recheck(f, project)] for each in (standing, rewritten))
    if not (due := standing + rewritten):
        return {}
    before = {path: change.base_text(path) for path in (*change.texts, *change.files) if change.is_whole(path)}
    was = _scan(change, {path: text for path, text in before.items() if text or path not in change.files}, due)
    # An edit of a migration that has run never reaches the database.
    shipped = {path: text for path, text in before.items() if text and is_migration(path) and path in change.texts}
    now = _scan(change, {path: text for path, text in change.texts.items() if change.is_whole(path)} | shipped, due)
    if was is None or now is None:
        return {}
    # By title and not by place: a later statement may define the same thing again, with the same fault.
    gone = Counter((f.source, f.title) for f in was) - Counter((f.source, f.title) for f in now)

    def is_mended(place: Finding) -> bool:
        was_there = any(_is_at(each, place, change) and gone[each.source, each.title] for each in was)
        return was_there and not any(each.source == place.source and each.overlaps(place) for each in now)

    def remains(place: Finding) -> bool:
        old, new = (sum(_is_alike(each, place) for each in found) for found in (was, now))
        return new >= old > 0

    mended = {each.fingerprint: True for each in standing if is_mended(each)}
    return mended | {each.fingerprint: False for each in rewritten if remains(each)}


def _is_alike(found: Finding, place: Finding) -> bool:
    """A shared state has no titles."""
    same_title = found.title == place.title or not place.explanation
    return (found.source, found.file) == (place.source, place.file) and same_title


def _can_recheck(place: Finding, project: Project) -> bool:
    """A secret must be revoked. Code that no longer parses passes every check."""
    change = project.change
    if place.category is Category.SECRETS or not place.source.startswith("check:") or not change.is_whole(place.file):
        return False
    if format_of(place.file):
        return place.file in change.texts and any(map(format_of, change.files))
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
