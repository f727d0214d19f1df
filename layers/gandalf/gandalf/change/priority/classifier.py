"""How risky a changed file is, and how much of the audit it gets."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from gandalf.change.diff import LINK_MODE, SUBMODULE_MODE, FileDiff, FileStatus, join_lines, link_target, versions_of
from gandalf.change.paths import is_binary, is_checked_language, is_env_file, is_generated, is_lock_file
from gandalf.change.priority.active_content import find_active_content, is_text
from gandalf.change.priority.destructive_commands import new_destructions
from gandalf.change.priority.loaders import find_loaders
from gandalf.change.priority.ranking import DEPLOY_SCRIPTS, DOCS, SKIP, Priority, Ranking
from gandalf.change.regex import lazy_regex
from gandalf.settings.model import PriorityPatterns
from gandalf.translations import Message

# In characters of diff: one request for a file and three for a change, so that bulk cannot use up `max_cost_usd`.
MAX_BULK_FILE = 80_000
MAX_BULK_CHANGE = 240_000

_DESTROYS_DATA = Message("a command that destroys data")
_BINARY_TEXT = Message("text that git calls binary")
_TOO_LONG = Message("too many lines to read")
_NEEDS_TEXT_DIFF = Message("text that git calls binary: make the diff with `git diff --text`")
UNKNOWN_BINARY = Message("binary content: if it is no code, name it under priority.checks_only")
UNKNOWN_LONG = Message("too many lines to read: if it is no code, name it under priority.checks_only")
_USE_SERVER = lazy_regex(r"""\s*["']use server["']""")


class Review(StrEnum):
    MODEL = "model"
    CHECKS = "checks"
    SKIPPED = "skipped"
    UNREVIEWED = "unreviewed"


@dataclass(frozen=True)
class FileClass:
    """`rule` gave the priority. `review` is what the file is due, and `reason` says why."""

    path: str
    priority: Priority
    rule: str
    review: Review
    reason: str
    # Whether the change brings content that no check reads, so that only the model can.
    unchecked: bool = False


class Classifier:
    """Classifies a change's files by name, content and use. `texts` are the whole files that are at hand."""

    def __init__(self, patterns: PriorityPatterns, files: Iterable[FileDiff], texts: Mapping[str, str]) -> None:
        self._ranking, self._files, self._texts = Ranking(patterns), list(files), texts
        self._skipped = {file.path: kind for file in self._files if (kind := self._ranking.skipped_as(file.path))}
        self._uses = self._find_uses() if self._skipped else {}

    def classify(self, bare: bool = False) -> dict[str, FileClass]:
        classes = {file.path: self._classify(file, bare) for file in self._files}
        return classes | {each.path: each for each in self._over_budget(classes)}

    def becomes_code(self, file: FileDiff) -> bool:
        """Whether it comes from a path that no review reads, so that even its unchanged lines are new to the audit."""
        ranking = self._ranking
        if file.old_path == file.path or ranking.is_always_reviewed(file.old_path):
            return False
        if file.path in self._skipped:
            return file.path in self._uses or (file.changes_extension and self._active_content(file) is not None)
        was_skipped, is_skipped = (ranking.rank(path)[0] is Priority.SKIP for path in (file.old_path, file.path))
        return ranking.is_always_reviewed(file.path) or (was_skipped and not is_skipped)

    def _classify(self, file: FileDiff, bare: bool) -> FileClass:
        priority, rule = max(self._candidates(file), key=lambda candidate: candidate[0].rank)
        if priority is Priority.SKIP:
            return FileClass(file.path, priority, rule, Review.SKIPPED, rule)
        if rule == _DESTROYS_DATA:
            return FileClass(file.path, priority, rule, Review.CHECKS, DEPLOY_SCRIPTS)
        if SUBMODULE_MODE not in (file.new_mode, file.old_mode if file.status is FileStatus.DELETED else ""):
            return FileClass(file.path, priority, rule, *self._review(file, bare), _is_unchecked(file))
        if file.status is FileStatus.DELETED or self._has_files_of(file):
            return FileClass(
                file.path, priority, rule, Review.CHECKS, Message("submodule: its changed files are listed")
            )
        reason = Message("submodule: its files were not read. Check it out, with both commits")
        return FileClass(file.path, priority, rule, Review.CHECKS, reason, unchecked=True)

    def _candidates(self, file: FileDiff) -> Iterator[tuple[Priority, str]]:
        priority, rule = self._ranking.rank(file.path)
        yield priority, rule
        if file.old_path != file.path:
            yield self._ranking.rank(file.old_path)
        if {LINK_MODE, SUBMODULE_MODE} & {file.old_mode, file.new_mode}:
            yield Priority.MEDIUM, Message("links and submodules")
        directives = [line.text for line in file.lines if "use server" in line.text]
        if priority is not Priority.SKIP and any(map(_USE_SERVER.match, directives)):
            yield Priority.HIGH, Message("server actions")
        if _calls_gandalf(file):
            yield Priority.CRITICAL, Message("a line that calls Gandalf")
        if file.path in self._skipped and (why := self._uses.get(file.path) or self._active_content(file)):
            yield Priority.CRITICAL if why == _DESTROYS_DATA else Priority.MEDIUM, why

    def _active_content(self, file: FileDiff) -> str | None:
        kind = self._skipped[file.path]
        if file.abridged:
            return _TOO_LONG
        if file.binary:
            is_asset = kind != DOCS and is_binary(file.path)
            return None if is_asset or file.status is FileStatus.DELETED else _BINARY_TEXT
        if kind == DEPLOY_SCRIPTS:
            return _DESTROYS_DATA if any(each.certain for each in new_destructions(file, self._texts)) else None
        return find_active_content(kind, file, versions_of(file, self._texts))

    def _find_uses(self) -> dict[str, str]:
        """The skipped files that code loads, or that a link gives the name of code."""
        code = [file for file in self._files if file.path not in self._skipped and file.hunks]
        # The client repeats a file's diff under the name of each link to it.
        edited = [file for file in self._files if file.path in self._skipped and file.status is FileStatus.MODIFIED]
        by_diff = {tuple(file.lines): file.path for file in code if file.path in self._texts} if edited else {}
        links = [(file.path, by_diff.get(tuple(file.lines))) for file in edited]
        links += [(target, file.path) for file in code if (target := link_target(file)) in self._skipped]
        uses = {
            target: Message("also stands at {path}", path=link)
            for target, link in links
            if link and self._ranking.is_always_reviewed(link)
        }
        documents = [path for path, kind in self._skipped.items() if kind == DOCS]
        shown = {file.path: join_lines(file.lines) for file in code} if documents else {}
        loaders = find_loaders(documents, shown | dict(self._texts))
        return uses | {path: Message("loaded by {loader}", loader=loader) for path, loader in loaders.items()}

    def _has_files_of(self, submodule: FileDiff) -> bool:
        """A folder that becomes a submodule leaves deleted files under its path, which are not the submodule's."""
        inside = (file for file in self._files if file.path.startswith(f"{submodule.path}/"))
        return any(file.status is not FileStatus.DELETED or submodule.status is FileStatus.MODIFIED for file in inside)

    def _review(self, file: FileDiff, bare: bool) -> tuple[Review, str]:
        checks_only, bulk = self._ranking.checks_only(file.path), self._bulk(file)
        if file.abridged:
            rule = checks_only or bulk
            return (Review.CHECKS, Message.joined([rule, _TOO_LONG])) if rule else (Review.UNREVIEWED, UNKNOWN_LONG)
        if checks_only and not self._ranking.is_always_reviewed(file.old_path):
            return Review.CHECKS, checks_only
        if bulk and not self.becomes_code(file):
            has_text = file.hunks and file.status is not FileStatus.DELETED and is_text(file)
            return (Review.MODEL, "") if has_text else (Review.CHECKS, bulk)
        if file.binary and file.status is not FileStatus.DELETED:
            if self._ranking.bulk(file.path, False) and not self._ranking.is_always_reviewed(file.old_path):
                return Review.CHECKS, Message("binary file")
            if file.path not in self._skipped:
                return Review.UNREVIEWED, UNKNOWN_BINARY
            is_unread = bare or self._skipped[file.path] == DEPLOY_SCRIPTS
            return (Review.UNREVIEWED, _NEEDS_TEXT_DIFF) if is_unread else (Review.CHECKS, _BINARY_TEXT)
        if self.becomes_code(file):
            return Review.UNREVIEWED, Message("its old name got no review: make the diff with `git diff --no-renames`")
        return Review.MODEL, ""

    def _bulk(self, file: FileDiff) -> str | None:
        stood_in_base = file.status is not FileStatus.ADDED and file.old_path == file.path
        rule = self._ranking.bulk(file.path, stood_in_base)
        return rule if rule and self._ranking.bulk(file.old_path, stood_in_base) else None

    def _over_budget(self, classes: Mapping[str, FileClass]) -> Iterator[FileClass]:
        """Code is served before data, and small files before large ones."""
        due = (file for file in self._files if classes[file.path].review is Review.MODEL)
        bulk = [(rule == "bulk data", _size(file), file.path, rule) for file in due if (rule := self._bulk(file))]
        room = MAX_BULK_CHANGE
        for _, size, path, rule in sorted(bulk):
            if size <= min(room, MAX_BULK_FILE):
                room -= size
            else:
                reason = Message("{rule}, over the review's budget", rule=rule)
                yield replace(classes[path], review=Review.CHECKS, reason=reason)


def _size(file: FileDiff) -> int:
    return sum(len(line.text) + 1 for line in file.lines)


def _is_unchecked(file: FileDiff) -> bool:
    if file.status is FileStatus.DELETED or not (file.binary or file.hunks):
        return False
    is_known = is_checked_language(file.path) or is_env_file(file.path) or is_lock_file(file.path)
    return not is_known or bool(file.binary or file.abridged or is_generated(file.path))


def _calls_gandalf(file: FileDiff) -> bool:
    changed = file.changed_text.lower() if SKIP.first_match(file.path) in (None, DEPLOY_SCRIPTS) else ""
    return "gandalf" in changed or "/api/cron/code-audit" in changed
