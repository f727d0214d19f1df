"""Projects in memory, whose bundle holds only what the client would gather."""

from dataclasses import dataclass, field

from gandalf.audit import audit
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.unified_diff.reader import read_diff
from gandalf.context import gather_context
from gandalf.settings import Settings, Severity
from tests.support.changes import make_diff, make_run

_RENAME = "diff --git a/{old} b/{new}\nsimilarity index 100%\nrename from {old}\nrename to {new}\n"


@dataclass
class MemoryTree:
    files: dict[str, str]

    @property
    def paths(self):
        return sorted(self.files)

    def read(self, paths):
        return {path: self.files[path] for path in paths if path in self.files}

    def containing(self, words, suffixes):
        words, suffixes = list(words), tuple(suffixes)
        return [path for path in self.paths if path.endswith(suffixes) and any(w in self.files[path] for w in words)]


@dataclass
class Commit:
    """`writes` are laid over `base`, where `None` deletes a file. `moves` rename files that are otherwise kept."""

    base: dict[str, str]
    writes: dict[str, str | None] = field(default_factory=dict)
    moves: dict[str, str] = field(default_factory=dict)
    build_passed: bool = False

    @property
    def head(self):
        moved = {self.moves.get(path, path): text for path, text in self.base.items()}
        return {path: text for path, text in (moved | self.writes).items() if text is not None}

    def change(self):
        renames = (_RENAME.format(old=old, new=new) for old, new in self.moves.items())
        edits = (self._git_diff(path, text) for path, text in self.writes.items() if text != self.base.get(path))
        diff, notes, head = "".join([*renames, *edits]), [], MemoryTree(self.head)
        files = gather_context(read_diff(diff), head, MemoryTree(self.base), notes.append)
        fields = {"notes": notes, "checks_only": True, "build_passed": self.build_passed}
        return Change.read(Bundle(diff=diff, files=files, paths=head.paths, **fields), Settings())

    def found(self, *checks):
        report = audit(self.change(), make_run())
        assert report.complete, report.files
        return [finding for finding in report.findings if finding.source.removeprefix("check:") in checks]

    def stops(self, *checks):
        """Where these checks stop the deploy, as `path:line`."""
        return sorted(f"{each.file}:{each.line}" for each in self.found(*checks) if each.severity is not Severity.INFO)

    def only_remarks(self, *checks):
        return {each.severity for each in self.found(*checks)} == {Severity.INFO}

    def corrected(self, *checks):
        """The files that the findings' exact corrections change. With those in place, nothing is left to find."""
        head, edited = self.head, {}
        for edit in (edit for finding in self.found(*checks) for edit in finding.edits):
            assert head[edit.path].count(edit.search) == 1
            head[edit.path] = edited[edit.path] = head[edit.path].replace(edit.search, edit.replace)
        assert not edited or not Commit(self.base, dict.fromkeys(self.base) | head).found(*checks)
        return edited

    def _git_diff(self, path, text):
        mode = "deleted file mode 100644\n" if text is None else "" if path in self.base else "new file mode 100644\n"
        return f"diff --git a/{path} b/{path}\n{mode}{make_diff({path: text}, self.base)}"
