"""Working out what is kept from the model. It waits until it is asked, so a skipped change does not pay for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.diff import FileDiff
from gandalf.change.hiding import Hiding, IsHidden, hidden_by
from gandalf_cli.bundling.configuration import Configuration, read_hiding
from gandalf_cli.git.repository import GitTree


@dataclass(frozen=True)
class HidingReader:
    base: GitTree
    head: GitTree
    configuration: Configuration
    # Where the command was given.
    prefix: str

    def is_hidden(self, path: str) -> bool:
        return self._test(path)

    def of(self, files: list[FileDiff], moved: Mapping[str, str]) -> Hiding:
        """The head's settings hide at once what the change leaves alone, but never a change from its own review."""
        # The service adds the overrides to its own reviews. The fix agent asks the model from here.
        in_force = self._in_force if self.configuration.for_agent else self._in_files
        proposed = read_hiding(self.head, self.prefix)
        will_hide = hidden_by(Hiding(tuple(each for each in proposed.lists if each not in in_force.lists)))
        changed = {path for file in files for path in (file.path, file.old_path)}
        paths = (path for path in self.head.paths if will_hide(path) and path not in changed) if proposed else ()
        return in_force | Hiding(paths=tuple(paths), moved=tuple(moved.items()))

    @cached_property
    def _in_files(self) -> Hiding:
        return read_hiding(self.base, self.prefix) | self.configuration.hiding()

    @cached_property
    def _in_force(self) -> Hiding:
        return self._in_files | self.configuration.overridden()

    @cached_property
    def _test(self) -> IsHidden:
        return hidden_by(self._in_force)
