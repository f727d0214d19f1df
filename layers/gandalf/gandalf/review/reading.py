"""What the review may read of the project: the bundle's files, and beyond them the snapshot's.

What it reads beyond the bundle is logged, since a report may be reused only while all of that is the same.
"""

import hashlib
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.paths import is_binary
from gandalf.change.snapshot import Match, SearchResult, Skipped, Unreadable, find_matches, search_order
from gandalf.code.project import Project
from gandalf.llm.file_tools import Fragments, Refusal
from gandalf.report.assessment import ReadLog, SearchMade
from gandalf.settings.model import compile_patterns


class ProjectFiles:
    """Threads may share it. `project` must be `shown_to_model`."""

    def __init__(self, project: Project) -> None:
        self._change, self._is_hidden = project.change, project.change.is_hidden
        self._fetched: dict[str, str | Unreadable] = {}
        self._searched: dict[tuple[str, str], SearchResult] = {}
        # What the model asked for in any conversation, and did not get.
        self.refused: set[Refusal] = set()

    @cached_property
    def paths(self) -> dict[str, str]:
        bundle, files = self._change.bundle, self._change.files.values()
        tracked = [*bundle.specs, *bundle.files, *(bundle.paths or ())]
        moved = {old: f"renamed to {file.path} in this change" for old, file in self._renamed.items()}
        changed = {file.path: f"{status_of(file)} in this change" for file in files}
        return {path: "" for path in tracked if not self._is_hidden(path)} | moved | changed

    @property
    def lists_all(self) -> bool:
        return self._change.bundle.paths is not None

    def read(self, path: str, before: bool = False) -> str | Unreadable | None:
        """A file that is deleted or renamed away is given as it was."""
        if self._is_hidden(path):
            return Unreadable.HIDDEN
        if path not in self.paths:
            return self._why_unlisted(path)
        if not (file := self._change.files.get(path)):
            if path in self._renamed:
                return self._before(self._renamed[path])
            return Unreadable.NOT_SENT if before and self._may_have_changed(path) else self._at_head(path)
        return self._before(file) if before or file.status is FileStatus.DELETED else self._at_head(path)

    def text(self, path: str) -> str | None:
        """At the head. Of a bare diff's file, only the lines that the diff shows."""
        text = None if self._is_gone(path) else self.read(path)
        return text if isinstance(text, str) else None

    def including(self, paths: Iterable[str]) -> Change:
        """The change, with these files among its `texts` if they can be read."""
        change = self._change
        lacking = [path for path in paths if path in self.paths and path not in change.texts]
        self._fetch_all(lacking)
        more = {path: text for path in lacking if (text := self.text(path)) is not None}
        bundle = change.bundle.model_copy(update={"files": change.bundle.files | more})
        return replace(change, bundle=bundle) if more else change

    def search(self, wanted: str, prefix: str) -> SearchResult:
        if (wanted, prefix) not in self._searched:
            found = self._search_bundle(wanted, prefix), self._search_beyond(wanted, prefix)
            merged = heapq.merge(*found, key=lambda each: search_order(each.path))
            self._searched[wanted, prefix] = SearchResult.take(merged)
        return self._searched[wanted, prefix]

    def log(self) -> ReadLog:
        snapshot, results = self._change.snapshot, self._searched.values()
        gaps = [*self._fetched.values(), *(reason for result in results for reason in result.skipped)]
        has_read_all = (self._fetched or self._searched) and Unreadable.MISSING not in gaps
        return ReadLog(
            snapshot=snapshot.id if snapshot and has_read_all else None,
            files={path: _digest(text) for path, text in sorted(self._fetched.items())},
            searches=[
                SearchMade(text=text, prefix=prefix, digest=_digest(result))
                for (text, prefix), result in sorted(self._searched.items())
            ],
        )

    def gives_again(self, log: ReadLog) -> bool:
        """Whether each read and each search would have the same result now."""
        if log.snapshot and self._change.snapshot and log.snapshot == self._change.snapshot.id:
            return True
        self._fetch_all(log.files)
        return all(_digest(self._fetch(path)) == digest for path, digest in log.files.items()) and all(
            _digest(self.search(each.text, each.prefix)) == each.digest for each in log.searches
        )

    @cached_property
    def _renamed(self) -> dict[str, FileDiff]:
        return {file.old_path: file for file in self._change.files.values() if file.status is FileStatus.RENAMED}

    @cached_property
    def _tracked(self) -> frozenset[str]:
        return frozenset(self._change.bundle.paths or ())

    def _is_gone(self, path: str) -> bool:
        file = self._change.files.get(path)
        return file.status is FileStatus.DELETED if file else path in self._renamed

    def _may_have_changed(self, path: str) -> bool:
        """In a monorepo, the change leaves out the other projects' files."""
        own = self._change.settings.paths
        return bool(own) and not compile_patterns(own).match_file(path)

    def _why_unlisted(self, path: str) -> Unreadable | None:
        if not self.lists_all:
            return Unreadable.NOT_SENT
        above = (self._fetch(each) for each in map(str, PurePosixPath(path).parents) if each in self._tracked)
        return next((each for each in above if each in (Unreadable.LINK, Unreadable.SUBMODULE)), None)

    def _at_head(self, path: str) -> str | Unreadable:
        bundle, file = self._change.bundle, self._change.files.get(path)
        if path in bundle.files:
            return bundle.files[path]
        if (text := self._fetch(path)) is not Unreadable.NOT_SENT:
            return text
        if file and file.hunks:
            return file.head_fragments() if file.status is FileStatus.ADDED else Fragments(file.head_fragments())
        return bundle.specs.get(path, text)

    def _before(self, file: FileDiff) -> str | Unreadable | None:
        if file.status in (FileStatus.ADDED, FileStatus.COPIED):
            return None
        if file.binary or file.abridged:
            return Unreadable.BINARY if file.binary else Unreadable.NOT_SENT
        if file.status is FileStatus.DELETED:
            return file.base_fragments()
        if isinstance(head := self._at_head(file.path), Fragments):
            return Fragments(file.base_fragments())
        return file.undo(head) if isinstance(head, str) else head

    def _fetch(self, path: str) -> str | Unreadable:
        self._fetch_all([path])
        return self._fetched.get(path, Unreadable.BINARY)

    def _fetch_all(self, paths: Iterable[str]) -> None:
        new = dict.fromkeys((p for p in paths if not (p in self._fetched or is_binary(p))), Unreadable.NOT_SENT)
        snapshot, tracked = self._change.snapshot, [path for path in new if path in self._tracked]
        self._fetched.update(new | (snapshot.read(tracked) if snapshot and tracked else {}))

    @cached_property
    def _in_bundle(self) -> dict[str, str]:
        """The texts that are searched here and not in the snapshot, in `search_order`."""
        change = self._change
        texts = {path: f.base_fragments() for path, f in change.files.items() if f.status is FileStatus.DELETED}
        texts |= change.bundle.files if change.snapshot else change.bundle.specs | change.texts
        return {path: texts[path] for path in sorted(texts, key=search_order)}

    def _search_bundle(self, wanted: str, prefix: str) -> Iterator[Match]:
        for path, text in self._in_bundle.items():
            yield from find_matches(path, text, wanted, prefix) if path.startswith(prefix) else ()

    def _search_beyond(self, wanted: str, prefix: str) -> Iterator[Match | Skipped]:
        """What is hidden is told first and by its path alone, so that the result says nothing of its text."""
        if any(path.startswith(prefix) and self._is_hidden(path) for path in self._tracked):
            yield Skipped("", Unreadable.HIDDEN)
        if snapshot := self._change.snapshot:
            found = snapshot.search(wanted, prefix)
            yield from (each for each in found if each.path in self.paths and each.path not in self._in_bundle)
            return
        unsent = (path for path in self.paths if not (self._change.is_whole(path) or self._is_gone(path)))
        if not self.lists_all or any(path.startswith(prefix) and not is_binary(path) for path in unsent):
            yield Skipped("", Unreadable.NOT_SENT)


def shown_to_model(project: Project) -> Project:
    """Without the files that the settings hide, so that nothing that is derived from it can give one away."""
    change = project.change
    return Project(change.for_model()) if change.hiding else project


def status_of(file: FileDiff) -> str:
    if file.status in (FileStatus.RENAMED, FileStatus.COPIED):
        return f"{file.status} from {file.old_path}"
    return "new" if file.status is FileStatus.ADDED else file.status.value


def _digest(result: object) -> str:
    return hashlib.sha256(ascii(result).encode()).hexdigest()
