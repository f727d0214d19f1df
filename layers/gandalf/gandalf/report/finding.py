"""One thing that is wrong with a change."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field, computed_field

from gandalf.settings import Scope, Settings, Severity

MODEL_SOURCE = "model"
SECRET_SOURCE = "check:hardcoded_secret"


class Record(BaseModel):
    """A part of a report."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True, defer_build=True)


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
        return _OWASP_2025.get(self)


_OWASP_2025 = {
    Category.RLS: "A01",
    Category.DATA_EXPOSURE: "A01",
    Category.CONFIGURATION: "A02",
    Category.DEPENDENCY_RISK: "A03",
    Category.CRYPTOGRAPHY: "A04",
    Category.INJECTION: "A05",
    Category.RACE_CONDITION: "A06",
    Category.AUTH: "A07",
    Category.SECRETS: "A07",
    Category.TYPE_SAFETY: "A10",
}


class Round(StrEnum):
    NEW = "new"
    REMAINING = "remaining"


class Edit(Record):
    """Replace the one place where `search` stands in the file. An empty `search` appends, or creates the file."""

    path: str
    search: str
    replace: str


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
    edits: list[Edit] = []
    impacted: list[str] = []
    source: str
    fingerprint: str = ""
    round: Round | None = None
    carried_from: str | None = Field(None, description="The report that raised it, where this audit did not.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def owasp(self) -> str | None:
        return self.category.owasp

    def overlaps(self, other: "Finding") -> bool:
        return self.file == other.file and self.line <= other.end_line and other.line <= self.end_line


# The other security categories belong to `general`.
_SCOPES = {
    Category.RLS: Scope.RLS,
    Category.AUTH: Scope.AUTH,
    Category.SECRETS: Scope.ENV,
    Category.CONFIGURATION: Scope.ENV,
    Category.TYPE_SAFETY: Scope.TYPES,
}


def in_scope(finding: Finding, settings: Settings) -> bool:
    """A check's scope is a fact. The model's is a label, and that alone drops no critical and no security finding."""
    if settings.covers(finding.scope):
        return True
    if finding.source != MODEL_SOURCE:
        return False
    if finding.severity is Severity.CRITICAL:
        return True
    return finding.category is not Category.QUALITY and settings.covers(_SCOPES.get(finding.category, Scope.GENERAL))
