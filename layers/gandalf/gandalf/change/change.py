"""The change under audit: a redacted bundle, with its files, their classes and their text on both sides."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from gandalf.change.bundle import Bundle
from gandalf.change.diff import FileDiff, FileStatus, Line, LineKind
from gandalf.change.hiding import Hiding, IsHidden, hidden_by
from gandalf.change.priority.classifier import UNKNOWN_BINARY, Classifier, FileClass, Review
from gandalf.change.priority.ranking import Priority
from gandalf.change.redaction import ChangeText, redact_change
from gandalf.change.scanners import is_due
from gandalf.change.secrets import KnownSecrets
from gandalf.change.secrets.leaks import CommitHistory, find_leaks
from gandalf.change.snapshot import HeadSnapshot
from gandalf.change.unified_diff.reader import read_diff
from gandalf.change.unified_diff.writer import write_diff
from gandalf.settings import Settings
from gandalf.settings.scanners import Scanner, declared_scanners
from gandalf.translations import Message

_HIDDEN = Message("settings: hide_from_model")
_WAS_HIDDEN = Message("its old name is under hide_from_model: make the diff with `git diff --no-renames`")
# What the model is shown of a deleted file whose text now stands in a hidden path.
_MOVED_AWAY = Line(LineKind.REMOVED, 1, 1, "[This file was moved to a path that is kept from you, with its text.]")


@dataclass(frozen=True, eq=False)
class Change:
    """`read` and `of` are the ways to make one, and both redact. Only `found` and `raw` hold secrets."""

    bundle: Bundle
    settings: Settings
    files: dict[str, FileDiff]
    # For `redact`, to keep these values out of any other text.
    found: KnownSecrets = field(default_factory=KnownSecrets, repr=False)
    # The text before redaction, to make the legacy fingerprints that stored dismissals name.
    raw: ChangeText | None = field(default=None, repr=False)
    # The files beyond the bundle, for the review. A bare diff has none.
    snapshot: HeadSnapshot | None = field(default=None, repr=False)

    @classmethod
    def read(cls, bundle: Bundle, settings: Settings) -> "Change":
        return cls.of(bundle, settings, read_diff(bundle.diff))

    @classmethod
    def of(
        cls,
        bundle: Bundle,
        settings: Settings,
        files: list[FileDiff],
        history: CommitHistory | None = None,
        known: KnownSecrets | None = None,
    ) -> "Change":
        """For a diff that has been read already: the bundle's own is written anew from `files`.

        What is `known` from files outside the bundle is masked too.
        """
        raw = ChangeText(bundle, settings, files, history or CommitHistory())
        clean, found = redact_change(raw, known)
        by_path = {file.path: file for file in clean.files}
        return cls(clean.bundle, clean.settings, by_path, found, raw.altered_in(clean))

    @cached_property
    def classes(self) -> dict[str, FileClass]:
        classifier = Classifier(self.settings.priority, self.files.values(), self.bundle.files)
        classes = classifier.classify(bare=self.bundle.paths is None)
        if self.bundle.is_scan:  # nothing ships, so a binary is only counted as unread
            binaries = (each for each in classes.values() if each.reason == UNKNOWN_BINARY)
            classes |= {each.path: replace(each, review=Review.CHECKS, unchecked=True) for each in binaries}
        return {
            path: self._unless_hidden(each) if each.review is Review.MODEL and self.hiding else each
            for path, each in classes.items()
        }

    @cached_property
    def hiding(self) -> Hiding:
        """An admin's override takes the file's place in `settings`, and both hold."""
        in_file = Hiding.in_file(self.bundle.settings or "")
        return self.bundle.hiding | in_file | Hiding.of(self.settings.hide_from_model)

    @cached_property
    def is_hidden(self) -> IsHidden:
        return hidden_by(self.hiding)

    def hides_part_of(self, folder: str) -> bool:
        """Whether a file that it holds, or held at the base, is hidden. With no list of the files, any may be."""
        if self.bundle.paths is None or not self.hiding:
            return bool(self.hiding)
        start = "" if folder in ("", ".") else f"{folder}/"
        return any(path.startswith(start) for path in self._hidden_paths)

    @cached_property
    def _hidden_paths(self) -> set[str]:
        """A file that the change moves in or out of hiding counts under both its names."""
        names = [*self.hiding.moved, *((file.old_path, file.path) for file in self.files.values())]
        changed = {path for pair in names if any(map(self.is_hidden, pair)) for path in pair}
        return changed | set(filter(self.is_hidden, [*(self.bundle.paths or ()), *self.bundle.files]))

    def _unless_hidden(self, due: FileClass) -> FileClass:
        file = self.files[due.path]
        if not (self.is_hidden(file.path) or self.is_hidden(file.old_path)):
            return due
        if self.hiding.unclear:
            reason = Message(
                "hide_from_model cannot be read in {path}, so the model gets no other file: deploy its repair first",
                path=self.hiding.unclear[0],
            )
            return due if self.bundle.checks_only else replace(due, review=Review.UNREVIEWED, reason=reason)
        if not self.is_hidden(file.path):
            return replace(due, review=Review.UNREVIEWED, reason=_WAS_HIDDEN)
        origin = next((old for old, new in self.hiding.moved if new == file.path), file.old_path)
        if self.is_hidden(origin):
            return replace(due, review=Review.CHECKS, reason=_HIDDEN)
        reason = Message("moved from {path} to a path under hide_from_model", path=origin)
        return replace(due, review=Review.CHECKS, reason=reason, unchecked=True)

    def for_model(self) -> "Change":
        """The change with no text of a hidden file, under its new name or its old one."""
        shown, moved = self.without(self.is_hidden), dict(self.hiding.moved)
        # A rehearsal runs all the migrations of its folder, and may quote any of them.
        rehearsals = [each for each in self.bundle.rehearsals if not self.hides_part_of(each.folder)]
        shown = replace(shown, bundle=shown.bundle.model_copy(update={"rehearsals": rehearsals}))
        if not (gone := [f for f in shown.files.values() if f.path in moved and f.status is FileStatus.DELETED]):
            return shown
        files = shown.files | {file.path: replace(file, hunks=[[_MOVED_AWAY]]) for file in gone}
        return replace(shown, bundle=shown.bundle.model_copy(update={"diff": write_diff(files.values())}), files=files)

    def without(self, is_left_out: Callable[[str], bool]) -> "Change":
        """The change with no text of these files. The bundle's `paths` still name them."""

        def keep(texts: dict[str, str]) -> dict[str, str]:
            return {path: text for path, text in texts.items() if not is_left_out(path)}

        files = {path: f for path, f in self.files.items() if not (is_left_out(path) or is_left_out(f.old_path))}
        texts = {name: keep(getattr(self.bundle, name)) for name in ("files", "specs", "instructions")}
        bundle = self.bundle.model_copy(update=texts | {"diff": write_diff(list(files.values()))})
        return replace(self, bundle=bundle, files=files)

    @cached_property
    def deciding(self) -> FileClass | None:
        """The class of the first file with the highest priority."""
        return max(self.classes.values(), key=lambda each: each.priority.rank, default=None)

    @property
    def priority(self) -> Priority:
        return self.deciding.priority if self.deciding else Priority.SKIP

    @property
    def brings_secret(self) -> bool:
        leaks = (leak for file in self.files.values() for leak in find_leaks(file))
        return bool(self.bundle.past_secrets) or any(leak.certain for leak in leaks)

    @cached_property
    def scanners(self) -> dict[str, Scanner]:
        return declared_scanners(self.settings)

    @cached_property
    def missing_scanners(self) -> dict[str, list[str]]:
        """By each declared scanner whose results the bundle lacks, its files. Pasted code is due for none."""
        if self.bundle.paths is None and self.bundle.experiment:
            return {}
        sent = {each.name for each in self.bundle.scanners if each.declared}
        absent = (each for name, each in self.scanners.items() if name not in sent)
        due = {each.name: [path for path, file in self.files.items() if is_due(each, file)] for each in absent}
        return {name: paths for name, paths in due.items() if paths}

    @cached_property
    def texts(self) -> dict[str, str]:
        """Every file that is known at the head. Where `is_whole` is false, only the lines that the diff shows."""
        shown = {
            path: file.head_fragments()
            for path, file in self.files.items()
            if file.status is not FileStatus.DELETED and path not in self.bundle.files
        }
        return shown | self.bundle.files

    def is_whole(self, path: str) -> bool:
        file = self.files.get(path)
        return path in self.bundle.files or (file is not None and file.status in (FileStatus.ADDED, FileStatus.DELETED))

    def base_text(self, path: str) -> str:
        """What the file now at `path` held in the base, under whatever name. Empty for a new file or a copy."""
        file = self.files.get(path)
        if file is None:
            return self.bundle.files.get(path, "")
        if file.status in (FileStatus.ADDED, FileStatus.COPIED):
            return ""
        return file.undo(self.bundle.files[path]) if path in self.bundle.files else file.base_fragments()
