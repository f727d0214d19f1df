"""One thing that is wrong with a change."""

from enum import StrEnum
from operator import not_
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, computed_field

from gandalf.change.rehearsal import FactKind
from gandalf.settings import Scope, Settings, Severity

MODEL_SOURCE = "model"
SECRET_SOURCE = "check:hardcoded_secret"
REHEARSAL_SOURCES = frozenset(f"check:{kind}" for kind in FactKind)


class Record(BaseModel):
    """The base of everything that is stored or sent. Its schema is built at first use, to keep imports fast."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True, defer_build=True)

    def copy_with(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class Category(StrEnum):
    RLS = "RLS"
    DATA_EXPOSURE = "DataExposure"
    CONFIGURATION = "Configuration"
    DEPENDENCY_RISK = "DependencyRisk"
    CRYPTOGRAPHY = "Cryptography"
    INJECTION = "Injection"
    RACE_CONDITION = "RaceCondition"
    AUTH = "Auth"
    SECRETS = "Secrets"
    TYPE_SAFETY = "TypeSafety"
    QUALITY = "Quality"  # any defect that is not about security

    @property
    def owasp(self) -> str | None:
        return _SECURITY[self][0] if self in _SECURITY else None


# Each security category's entry in the OWASP Top 10 of 2025, and its scope.
_SECURITY = {
    Category.RLS: ("A01", Scope.RLS),
    Category.DATA_EXPOSURE: ("A01", Scope.GENERAL),
    Category.CONFIGURATION: ("A02", Scope.ENV),
    Category.DEPENDENCY_RISK: ("A03", Scope.GENERAL),
    Category.CRYPTOGRAPHY: ("A04", Scope.GENERAL),
    Category.INJECTION: ("A05", Scope.GENERAL),
    Category.RACE_CONDITION: ("A06", Scope.GENERAL),
    Category.AUTH: ("A07", Scope.AUTH),
    Category.SECRETS: ("A07", Scope.ENV),
    Category.TYPE_SAFETY: ("A10", Scope.TYPES),
}


class Round(StrEnum):
    NEW = "new"
    REMAINING = "remaining"


class PlaceRole(StrEnum):
    """What one place is to the others of its cause."""

    # It breaks the others, as a removed export does its imports. They go with it.
    CAUSE = "cause"
    # It is reported in its own right, and holds the whole correction.
    MAIN = "main"
    # It was listed with a place of one of the other two kinds.
    FURTHER = "further"


class Edit(Record):
    """Replace the one place where `search` stands in the file. An empty `search` appends, or creates the file."""

    path: str
    search: str
    replace: str


class Proof(Record):
    """What a rehearsal saw."""

    answer: str = Field(description="PostgreSQL's own words.")
    sql: str = Field(description="What gets that answer.")


class SecondOpinion(Record):
    """What the second pass showed about a finding that it did not refute, and the code that it cited."""

    was: Severity = Field(description="The severity that the first pass gave.")
    preexisting: bool = Field(False, description="The fault was there before this change. The code is the base's.")
    reason: str
    file: str
    line: int
    evidence: str

    @property
    def location(self) -> str:
        return format_location(self.file, self.line)


class Finding(Record):
    """Checks and the review leave `id` and the fields from `fingerprint` on for the audit to fill in."""

    id: str = ""
    severity: Severity
    scope: Scope
    category: Category
    title: str
    file: str
    line: int
    end_line: int
    evidence: str
    explanation: str
    fix: str
    proof: Proof | None = Field(None, exclude_if=not_)
    edits: list[Edit] = []
    impacted: list[str] = []
    source: str
    cause: str = Field("", description="What it shares with the other places of its finding, if it can have any.")
    role: PlaceRole = PlaceRole.MAIN
    second_opinion: SecondOpinion | None = None
    fingerprint: str = ""
    round: Round | None = None
    carried_from: str | None = Field(None, description="The report that raised it, where this audit did not.")
    other_places: list["Finding"] = Field([], description="The rest of the places that have its cause.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def owasp(self) -> str | None:
        return self.category.owasp

    @property
    def location(self) -> str:
        return format_location(self.file, self.line)

    @property
    def places(self) -> list["Finding"]:
        """Each by itself, this one first."""
        return [self.copy_with(other_places=[]), *self.other_places] if self.other_places else [self]

    def overlaps(self, other: "Finding") -> bool:
        return self.file == other.file and self.line <= other.end_line and other.line <= self.end_line


def in_scope(finding: Finding, settings: Settings) -> bool:
    """Whether its scope is switched on. The model can mislabel one, so that drops no critical or security finding."""
    by_category = finding.category in _SECURITY and settings.covers(_SECURITY[finding.category][1])
    is_kept_anyway = finding.source == MODEL_SOURCE and (finding.severity is Severity.CRITICAL or by_category)
    return settings.covers(finding.scope) or is_kept_anyway


def format_location(path: str, line: int) -> str:
    return f"{path}:{line}" if line else path
