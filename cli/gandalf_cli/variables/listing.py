"""Running the command, or reading the file, that lists an environment's variables."""

import os
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from gandalf.change.bundle import DEFAULT_ENVIRONMENT, Tree
from gandalf.change.diff import to_text
from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.change.paths import is_checked_language, is_shell_script
from gandalf.errors import UnavailableError
from gandalf.settings.model import Listing
from gandalf.translations import Message
from gandalf_cli.process import run_declared
from gandalf_cli.variables.names import read_names


@dataclass(frozen=True)
class Lister:
    """A command runs in `folder`. A file is sought from `root`: in the `head`, and else on disk."""

    environment: str
    root: Path
    folder: Path
    head: Tree | None = None
    changed: Container[str] = ()

    def names(self, listing: Listing) -> set[str]:
        """No error quotes the listing, nor what the command wrote beside it: either may hold a value."""
        text = self._read(listing.file) if listing.file else self._run(listing.arguments, listing.timeout)
        if not (names := read_names(text, self.environment, listing.arguments)):
            raise UnavailableError(Message("`{source}` lists no variable", source=listing.source))
        return names

    def _read(self, name: str) -> str:
        if self.head and name in self.head.paths and (tracked := self.head.read([name])):
            return tracked[name]
        try:
            with (self.root / os.path.expanduser(name)).open("rb") as file:  # noqa: PTH111
                data = file.read(MAX_DIFF_BYTES + 1)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise UnavailableError(Message("`{name}` cannot be read ({cause})", name=name, cause=cause)) from None
        if len(data) > MAX_DIFF_BYTES:
            raise UnavailableError(Message("`{name}` is over {limit} MB", name=name, limit=MAX_DIFF_BYTES // MEGABYTE))
        return to_text(data)

    def _run(self, arguments: list[str], timeout: int) -> str:
        self._refuse_changed_script(arguments)
        output = run_declared(self._completed(arguments), timeout, self.folder)
        if output.code:
            raise UnavailableError(
                Message("`{name}` exited with {code}: run it yourself to see why", name=arguments[0], code=output.code)
            )
        return to_text(output.stdout)

    def _completed(self, arguments: list[str]) -> list[str]:
        """Unless it is told otherwise, Netlify lists the context `dev`, and asks whether to show the values."""
        if "env:list" not in arguments:
            return arguments
        flags = {each.partition("=")[0] for each in arguments}
        lacks_context = self.environment == DEFAULT_ENVIRONMENT and flags.isdisjoint(("-c", "--context"))
        return (
            arguments
            + ["--context", "production"] * lacks_context
            + ["--json"] * flags.isdisjoint(("--json", "--plain"))
        )

    def _refuse_changed_script(self, arguments: list[str]) -> None:
        """A change cannot relax its own audit."""
        for word in arguments:
            path = os.path.relpath(self.folder / word, self.root) if word else ""
            if path in self.changed and (word is arguments[0] or is_shell_script(path) or is_checked_language(path)):
                raise UnavailableError(
                    Message("the change edits `{name}`, which lists them: deploy that first", name=path)
                )
