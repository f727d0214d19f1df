"""The parts of SARIF 2.1.0 that Gandalf reads."""

import codecs
import posixpath
import re
from functools import cached_property
from typing import Any, Literal, Self
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from gandalf.change.limits import MAX_LINES
from gandalf.errors import InputError, describe
from gandalf.translations import Message

Level = Literal["none", "note", "warning", "error"]

# The key under which the client adds to a result's `properties`.
_SOURCE = "gandalf"
_MAX_BASES = 10


class SarifPart(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, strict=True, defer_build=True)


class SarifText(SarifPart):
    text: str = ""


class SarifMessage(SarifText):
    id: str = ""
    arguments: list[str] = []


class SarifRegion(SarifPart):
    # Scanners write 0 for a finding about a whole file.
    start_line: int = Field(0, ge=0, le=MAX_LINES)
    end_line: int = Field(0, ge=0, le=MAX_LINES)
    start_column: int = 0
    end_column: int = 0
    char_offset: int = -1
    byte_offset: int = -1
    snippet: SarifText = Field(default_factory=SarifText)

    @property
    def last_line(self) -> int:
        return max(self.start_line, self.end_line)


class SarifFile(SarifPart):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class SarifPlace(SarifPart):
    artifact_location: SarifFile = Field(default_factory=SarifFile)
    region: SarifRegion = Field(default_factory=SarifRegion)


class SarifLocation(SarifPart):
    physical_location: SarifPlace = Field(default_factory=SarifPlace)


class SarifArtifact(SarifPart):
    location: SarifFile = Field(default_factory=SarifFile)


class SarifName(SarifPart):
    name: str = ""


class SarifReference(SarifPart):
    id: str = ""
    tool_component: SarifName = Field(default_factory=SarifName)


class SarifRelationship(SarifPart):
    target: SarifReference = Field(default_factory=SarifReference)


class SarifConfiguration(SarifPart):
    level: Level = "warning"


class SarifRule(SarifPart):
    id: str
    name: str = ""
    short_description: SarifText = Field(default_factory=SarifText)
    full_description: SarifText = Field(default_factory=SarifText)
    help: SarifText = Field(default_factory=SarifText)
    help_uri: str = ""
    message_strings: dict[str, SarifText] = {}
    default_configuration: SarifConfiguration = Field(default_factory=SarifConfiguration)
    relationships: list[SarifRelationship] = []
    properties: dict[str, Any] = {}


class SarifComponent(SarifPart):
    name: str = Field(min_length=1)
    rules: list[SarifRule] = []


class SarifTool(SarifPart):
    driver: SarifComponent
    extensions: list[SarifComponent] = []


class SarifSuppression(SarifPart):
    kind: str = ""
    status: Literal["accepted", "underReview", "rejected"] = "accepted"


class SarifSource(SarifPart):
    """What the client read of a result in the checkout."""

    path: str = ""
    code: str = ""
    # A digest of the headers of the function and class around it.
    scope: str = ""


class SarifProperties(SarifPart):
    source: SarifSource = Field(default_factory=SarifSource, alias=_SOURCE)


class SarifResult(SarifPart):
    message: SarifMessage
    rule_id: str = ""
    rule_index: int = -1
    rule: SarifReference = Field(default_factory=SarifReference)
    kind: Literal["notApplicable", "pass", "fail", "review", "open", "informational"] = "fail"
    level: Level | None = None
    baseline_state: str = ""
    locations: list[SarifLocation] = []
    suppressions: list[SarifSuppression] | None = None
    taxa: list[SarifReference] = []
    properties: SarifProperties | None = None

    @property
    def place(self) -> SarifPlace:
        return self.locations[0].physical_location if self.locations else SarifPlace()

    def at_each_place(self) -> list[Self]:
        return [self, *(self.model_copy(update={"locations": [each]}) for each in self.locations[1:])]

    @property
    def source(self) -> SarifSource:
        return self.properties.source if self.properties else SarifSource()

    def with_source(self, source: SarifSource) -> Self:
        return self.model_copy(update={"properties": SarifProperties.model_validate({_SOURCE: source})})

    @property
    def is_problem(self) -> bool:
        return self.kind in ("fail", "review", "open") and self.baseline_state != "absent"

    @property
    def suppressed_by(self) -> set[str]:
        """`inSource` for a comment, and `external` for anything else."""
        return {each.kind for each in self.suppressions or [] if each.status == "accepted"}

    @property
    def stands(self) -> bool:
        return self.is_problem and not self.suppressed_by


class SarifNotification(SarifPart):
    level: Level = "warning"
    message: SarifMessage = Field(default_factory=SarifMessage)
    locations: list[SarifLocation] = []


class SarifInvocation(SarifPart):
    execution_successful: bool = True
    tool_execution_notifications: list[SarifNotification] = []
    tool_configuration_notifications: list[SarifNotification] = []


class SarifRun(SarifPart):
    tool: SarifTool
    # No list at all means that the scanner did not get as far as looking.
    results: list[SarifResult] | None = None
    artifacts: list[SarifArtifact] = []
    invocations: list[SarifInvocation] = []
    original_uri_base_ids: dict[str, SarifFile] = {}

    @property
    def finished(self) -> bool:
        return self.results is not None and all(each.execution_successful for each in self.invocations)

    @property
    def notifications(self) -> list[SarifNotification]:
        lists = (
            (each.tool_execution_notifications, each.tool_configuration_notifications) for each in self.invocations
        )
        return [each for execution, configuration in lists for each in (*execution, *configuration)]

    def rule_of(self, result: SarifResult) -> SarifRule:
        name, listed = result.rule_id or result.rule.id, self.tool.driver.rules
        if name in self._rules:
            return self._rules[name]
        if 0 <= result.rule_index < len(listed):
            return listed[result.rule_index]
        return SarifRule(id=name or self.tool.driver.name)

    def written_path(self, result: SarifResult, root: str) -> str:
        """Without its `uriBaseId`. `root` is taken off the front."""
        return _below(clean_path(unquote(self._file(result).uri)), root)

    def whole_path(self, result: SarifResult) -> str:
        return clean_path(posixpath.join(*reversed(self._folders(result))))

    def path(self, result: SarifResult, root: str) -> str:
        """From `root` if it is under that, or else from its topmost base."""
        whole, (written, *bases) = self.whole_path(result), self._folders(result)
        if (below := _below(whole, root)) != whole:
            return below
        return clean_path(posixpath.join(*(each for each in reversed(bases) if not is_absolute(each)), written))

    def _folders(self, result: SarifResult) -> list[str]:
        """The path as it is written, then each base that it is under."""
        file: SarifFile | None = self._file(result)
        parts: list[str] = []
        while file and len(parts) < _MAX_BASES:
            parts.append(clean_path(unquote(file.uri)))
            file = None if is_absolute(parts[-1]) or not parts[0] else self.original_uri_base_ids.get(file.uri_base_id)
        return parts

    def _file(self, result: SarifResult) -> SarifFile:
        file = result.place.artifact_location
        if file.uri or file.index < 0:
            return file
        if file.index >= len(self.artifacts):
            raise InputError(Message("a result names artifact {index}, which the log lacks", index=file.index))
        return self.artifacts[file.index].location

    @cached_property
    def _rules(self) -> dict[str, SarifRule]:
        return {rule.id: rule for part in (*self.tool.extensions, self.tool.driver) for rule in part.rules}


class SarifLog(SarifPart):
    version: Literal["2.1.0"]
    runs: list[SarifRun]


def parse_sarif(data: bytes) -> SarifLog:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell redirects
        data = data.decode("utf-16", "replace").encode()
    try:
        return SarifLog.model_validate_json(data.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        message = Message("this is not SARIF 2.1.0: {cause}", cause=describe(error))
        raise InputError(message) from None


def clean_path(uri: str) -> str:
    path = re.sub(r"^file:(?://[^/]*)?", "", uri.replace("\\", "/"))
    return posixpath.normpath(re.sub(r"^/(?=[A-Za-z]:/)", "", path)) if path else ""


def is_absolute(path: str) -> bool:
    return bool(re.match(r"/|[A-Za-z][\w+.-]*:/", path))


def _below(path: str, root: str) -> str:
    return path.removeprefix(f"{clean_path(root).rstrip('/')}/") if root else path
