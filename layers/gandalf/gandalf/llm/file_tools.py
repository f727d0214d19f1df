"""The read-only tools that list, read and search files, and the words in which they answer."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, Protocol

from pydantic import Field, ValidationError

from gandalf.change.limits import MEGABYTE
from gandalf.change.paths import is_binary
from gandalf.change.snapshot import MAX_FILE_BYTES, MAX_MATCHES_IN_FILE, SearchResult, Unreadable
from gandalf.errors import describe
from gandalf.llm.answer import Json
from gandalf.llm.fence import fence
from gandalf.llm.tools import Tool
from gandalf.report.finding import Record
from gandalf.translations import Message

_MAX_OUTPUT = 16_000
_MAX_READ_ROW, _MAX_LONE_ROW = 2_000, 15_000
_MAX_MATCH_ROW = 200
_MAX_ASKED = 200

# The model is told these in English, and the report gives them in its own language.
_REASONS = {
    Unreadable.BINARY: Message("binary content"),
    Unreadable.LINK: Message("a symbolic link, which is not followed"),
    Unreadable.SUBMODULE: Message("a submodule's files"),
    Unreadable.TOO_LARGE: Message("over the limit of {limit} MB for a file", limit=MAX_FILE_BYTES // MEGABYTE),
    Unreadable.HIDDEN: Message("kept from the model by hide_from_model"),
    Unreadable.NOT_SENT: Message("not sent with this change"),
    Unreadable.MISSING: Message("missing from the clone or from the service's store"),
}
_LINE_TOO_LONG = Message("a line that is too long to be read whole")
_OUT_OF_STEPS = Message("past the limit of reading in one conversation")


class Refusal(NamedTuple):
    """A path, or a call such as `search("text")`, that got no answer or only part of one."""

    asked: str
    reason: str


class Fragments(str):
    """A file's text that is blank outside the hunks of its diff."""


class Files(Protocol):
    """All that it gives is redacted."""

    @property
    def paths(self) -> Mapping[str, str]:
        """Each path that may be named, with a remark such as `deleted in this change`, or with none."""

    @property
    def lists_all(self) -> bool:
        """Whether a file that is not among `paths` is known not to exist."""

    def read(self, path: str, before: bool = False) -> str | Unreadable | None:
        """None if there is no such file."""

    def search(self, wanted: str, prefix: str) -> SearchResult: ...


class ListFilesInput(Record):
    prefix: str = Field("", description="Of the paths. Empty for all.")
    containing: str = Field("", description="A part of the path, in any case. Empty for all.")


class ReadFileInput(Record):
    path: str
    start_line: int = 1
    end_line: int = Field(0, description="0 reads to the end.")
    before: bool = Field(False, description="As it was before the change.")


class SearchInput(Record):
    text: str = Field(min_length=1, description="Plain text within one line, in any case. No pattern.")
    prefix: str = Field("", description="Of the paths. Empty for all.")


_LIST = Tool("list_files", "List the tracked files.", ListFilesInput)
_READ = Tool("read_file", f"Read a file's lines, {_MAX_OUTPUT:,} characters at most.", ReadFileInput)
_SEARCH = Tool("search", "Find the lines that hold a text, in tracked text files, outside masks.", SearchInput)
FILE_TOOLS = [_LIST.definition, _READ.definition, _SEARCH.definition]


@dataclass
class FileTools:
    """For one conversation."""

    files: Files
    refused: set[Refusal] = field(default_factory=set)
    # The paths whose text at the head it has given.
    opened: set[str] = field(default_factory=set)
    # The texts that it has searched for, in files or in paths.
    searched: set[str] = field(default_factory=set)

    @property
    def definitions(self) -> list[Json]:
        return FILE_TOOLS

    def run(self, name: str, arguments: Json) -> str:
        """The model's mistakes are answered in words, for it to try again."""
        try:
            if name == _LIST.name:
                return self._list(ListFilesInput.model_validate(arguments))
            if name == _READ.name:
                return self._read(ReadFileInput.model_validate(arguments))
            if name == _SEARCH.name:
                return self._search(SearchInput.model_validate(arguments))
        except ValidationError as error:
            return f"Invalid input: {describe(error)}."
        return "There is no such tool."

    def decline(self, name: str, arguments: Json) -> None:
        """For a call that came when no reading was left."""
        asked = str(arguments.get("path") or arguments.get("text") or arguments.get("prefix") or "")
        self._refuse(asked if name == _READ.name else f'{name}("{asked}")', _OUT_OF_STEPS)

    def _list(self, asked: ListFilesInput) -> str:
        prefix, part, remarks = _as_prefix(asked.prefix), asked.containing.lower(), self.files.paths
        paths = sorted(path for path in remarks if path.startswith(prefix) and part in path.lower())
        call = f'{_LIST.name}("{prefix or part}")'
        self.searched.update(filter(None, (prefix, part)))
        # Images and the like would crowd out the code.
        paths = paths if sum(map(len, paths)) < _MAX_OUTPUT // 2 else list(dict.fromkeys(map(_by_ending, paths)))
        shown = _show("paths", _fold(paths, prefix, remarks), "Give a longer prefix for the rest.")
        shown = shown or self._explain_empty(prefix, call)
        if self.files.lists_all:
            return shown
        self._refuse(call, _REASONS[Unreadable.NOT_SENT])
        return f"{shown}\nOnly the files of the diff are known."

    def _read(self, asked: ReadFileInput) -> str:
        path = asked.path if asked.path in self.files.paths else _as_prefix(asked.path)
        text, remark = self.files.read(path, asked.before), self.files.paths.get(path)
        said = f"This file is {remark}.\n" if remark else ""
        if text is None:
            return said + "It did not exist before." if said else "There is no such tracked file. Try list_files."
        if isinstance(text, Unreadable):
            self._refuse(path, _REASONS[text])
            return f"It cannot be read: {_REASONS[text]}."
        if isinstance(text, Fragments):
            self._refuse(path, _REASONS[Unreadable.NOT_SENT])
            said += "Only the lines of its diff were sent, and the others are blank here.\n"
        if not asked.before:
            self.opened.add(path)
        rows, first = text.removesuffix("\n").split("\n"), max(asked.start_line, 1)
        wanted = rows[first - 1 : asked.end_line if asked.end_line > 0 else None]
        width = _MAX_LONE_ROW if len(wanted) == 1 else _MAX_READ_ROW
        if len(wanted) == 1 and len(wanted[0]) > width:
            self._refuse(f"{path}:{first}", _LINE_TOO_LONG)
        numbered = (f"{number}  {_clip(row, 0, width)}" for number, row in enumerate(wanted, first))
        shown = _show("file", numbered, f"Read on from the next line. The file has {len(rows)}.")
        if len(wanted) > 1 and any(len(row) > width for row in wanted):
            shown += "\nFor more of a long line, read it alone."
        return said + (shown or f"The file has {len(rows)} lines.")

    def _search(self, asked: SearchInput) -> str:
        prefix = _as_prefix(asked.prefix)
        result, call = self.files.search(asked.text, prefix), f'{_SEARCH.name}("{asked.text}")'
        if not (result.skipped or any(path.startswith(prefix) for path in self.files.paths)):
            return self._explain_empty(prefix, call)
        self.searched.add(asked.text)
        more = "There are more matches: narrow the search."
        shown = _show("matches", self._match_rows(result, asked.text, prefix), more) or "No match."
        parts = [shown, more] if result.has_more and not shown.endswith(more) else [shown]
        for reason, paths in result.skipped.items():
            parts.append(f"Not searched: {_REASONS[reason]}." + ("\n" + fence("paths", "\n".join(paths))) * bool(paths))
            # What the project hides is left out of every search, and is named only if the search was aimed at it.
            if prefix or reason is not Unreadable.HIDDEN:
                for each in paths if reason in (Unreadable.TOO_LARGE, Unreadable.SUBMODULE) else [call]:
                    self._refuse(each, _REASONS[reason])
        return "\n".join(parts)

    def _explain_empty(self, prefix: str, call: str) -> str:
        """The prefix may lead into a submodule or behind a link, as a path that starts with it would."""
        if isinstance(reason := self.files.read(f"{prefix}…"), Unreadable):
            self._refuse(call, _REASONS[reason])
            return f"Those paths cannot be read: {_REASONS[reason]}."
        return "No path matches. A prefix is plain text, from the project's root."

    def _match_rows(self, result: SearchResult, wanted: str, prefix: str) -> Iterator[str]:
        for path, matches in groupby(result.matches, lambda match: match.path):
            remark = self.files.paths.get(path, "")
            mark = " (deleted)" if remark.startswith("deleted") else ""
            for count, (_, line, row) in enumerate(matches):
                if count == MAX_MATCHES_IN_FILE and path != prefix:
                    yield f"{path} has more: give its path as the prefix"
                else:
                    yield f"{path}:{line}{mark}: {_clip(row, row.lower().find(wanted.lower()), _MAX_MATCH_ROW).strip()}"

    def _refuse(self, asked: str, reason: str) -> None:
        self.refused.add(Refusal(" ".join(asked.split())[:_MAX_ASKED], reason))


def _as_prefix(typed: str) -> str:
    return "" if typed == "." else typed.removeprefix("./").removeprefix("/")


def _fold(paths: list[str], prefix: str, remarks: Mapping[str, str]) -> list[str]:
    """The paths, with as many levels of folders as fit. A folder stands for the files below those levels."""
    rows: list[str] = []
    for depth in range(max((path.count("/") for path in paths), default=0), prefix.count("/") - 1, -1):
        cut = dict.fromkeys(_cut_below(path, depth) for path in paths)
        rows = [f"{path} ({remarks[path]})" if remarks.get(path) else path for path in cut]
        if sum(map(len, rows)) + len(rows) <= _MAX_OUTPUT:
            break
    return rows


def _by_ending(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, "*" + posixpath.splitext(name)[1]) if is_binary(path) else path


def _cut_below(path: str, depth: int) -> str:
    parts = path.split("/", depth + 1)
    return path if len(parts) <= depth + 1 else posixpath.join(*parts[:-1], "…")


def _clip(row: str, at: int, width: int) -> str:
    if len(row) <= width:
        return row
    start = max(at - width // 2, 0)
    return f"{row[start : start + width]} [part of a line of {len(row)} characters]"


def _show(kind: str, rows: Iterable[str], how_to_go_on: str) -> str:
    shown: list[str] = []
    size = 0
    for row in rows:
        if (size := size + len(row) + 1) > _MAX_OUTPUT:
            return fence(kind, "\n".join(shown)) + f"\n{how_to_go_on}"
        shown.append(row)
    return fence(kind, "\n".join(shown)) if shown else ""
