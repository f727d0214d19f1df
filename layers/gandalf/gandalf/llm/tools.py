"""The tools that the model may call: how one is described, and the read-only ones that list, read and search files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError

from gandalf.errors import describe
from gandalf.llm.answer import Json
from gandalf.llm.fence import fence
from gandalf.report.finding import Record

Input = TypeVar("Input", bound=BaseModel)

# Strict schemas take no bounds and no defaults. Validation still applies them to what comes back.
_KEPT = ("type", "description", "enum", "items", "anyOf")


_MAX_OUTPUT = 16_000
_MAX_READ_ROW = 2_000
_MAX_MATCH_ROW = 200
_MAX_MATCHES = 60


@dataclass(frozen=True)
class Tool(Generic[Input]):
    name: str
    description: str
    input: type[Input]

    @cached_property
    def definition(self) -> Json:
        schema = self.input.model_json_schema()
        strict = _strict(schema, schema.get("$defs", {}))
        return {"name": self.name, "description": self.description, "strict": True, "input_schema": strict}


def _strict(schema: Any, definitions: Json) -> Any:
    if isinstance(schema, list):
        return [_strict(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        # A class's docstring is written for those who read the code: only a field's description goes to the model.
        target = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {name: value for name, value in target.items() if name != "description"} | schema
    strict = {name: _strict(schema[name], definitions) for name in _KEPT if name in schema}
    if "properties" in schema:
        properties = {name: _strict(each, definitions) for name, each in schema["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict


class ListFilesInput(Record):
    prefix: str = Field("", description="Only paths that start with this. Empty for all.")


class ReadFileInput(Record):
    path: str
    start_line: int = Field(1, description="The first line is 1.")
    end_line: int = Field(0, description="0 reads to the end.")


class SearchInput(Record):
    text: str = Field(min_length=1, description="Plain text within one line, not a pattern. Case is ignored.")
    prefix: str = Field("", description="Only in paths that start with this. Empty for all.")


_LIST = Tool("list_files", "List the project's files.", ListFilesInput)
_READ = Tool("read_file", "Read a file, or a range of its lines, with line numbers.", ReadFileInput)
_SEARCH = Tool("search", "Find the lines that hold a text, in every file that can be read.", SearchInput)


@dataclass(frozen=True)
class FileTools:
    """They see only `files`, which must be redacted. `remarks` stand beside paths, even those that cannot be read."""

    files: Mapping[str, str]
    remarks: Mapping[str, str] = field(default_factory=dict)

    @property
    def definitions(self) -> list[Json]:
        return [_LIST.definition, _READ.definition, _SEARCH.definition]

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

    def _list(self, asked: ListFilesInput) -> str:
        paths = _under(asked.prefix, {*self.files, *self.remarks})
        rows = (f"{path} ({self.remarks[path]})" if path in self.remarks else path for path in paths)
        return _show("paths", rows, "Give a longer prefix for the rest.") or "No path starts with that."

    def _read(self, asked: ReadFileInput) -> str:
        path = asked.path.removeprefix("./")
        remark = f"This file is {self.remarks[path]}.\n" if path in self.remarks else ""
        if path not in self.files:
            return remark or "There is no such file among those that can be read. Try list_files."
        rows = self.files[path].removesuffix("\n").split("\n")
        first = max(asked.start_line, 1)
        wanted = enumerate(rows[first - 1 : asked.end_line if asked.end_line > 0 else None], first)
        numbered = (f"{number}  {_clip(row, 0, _MAX_READ_ROW)}" for number, row in wanted)
        shown = _show("file", numbered, f"Read on from the next line. The file has {len(rows)}.")
        return remark + (shown or f"The file has {len(rows)} lines.")

    def _search(self, asked: SearchInput) -> str:
        matches = list(islice(self._matches(asked.text.lower(), asked.prefix), _MAX_MATCHES + 1))
        more = "There are more matches: narrow the search."
        shown = _show("matches", matches[:_MAX_MATCHES], more) or "No match in the files that can be read."
        return f"{shown}\n{more}" if len(matches) > _MAX_MATCHES and not shown.endswith(more) else shown

    def _matches(self, wanted: str, prefix: str) -> Iterator[str]:
        for path in _under(prefix, self.files):
            text = self.files.get(path, "")
            if wanted in text.lower():
                for number, row in enumerate(text.split("\n"), 1):
                    if (at := row.lower().find(wanted)) >= 0:
                        yield f"{path}:{number}: {_clip(row, at, _MAX_MATCH_ROW).strip()}"


def _under(prefix: str, paths: Iterable[str]) -> list[str]:
    start = "" if prefix in (".", "/") else prefix.removeprefix("./")
    return sorted(path for path in paths if path.startswith(start))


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
