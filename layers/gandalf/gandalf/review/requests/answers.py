"""What the first pass may answer. The descriptions are part of the prompt, and so is the order: reasons before ratings.

The strict schema requires every field. A default here only keeps a finding from being lost where a gateway does
not enforce that.
"""

from pydantic import Field

from gandalf.llm.tools import Tool
from gandalf.report.finding import Category, Record
from gandalf.settings import Scope, Severity


class ProposedEdit(Record):
    path: str
    search: str = Field(description="Stands exactly once in the changed file.")
    replace: str


class ProposedPlace(Record):
    file: str
    line: int
    evidence: str


class ProposedFinding(Record):
    file: str
    line: int
    evidence: str
    title: str = Field(description="One short line.")
    explanation: str = Field(description="A sentence or two.")
    scenario: str = ""
    severity: Severity
    scope: Scope
    category: Category = Field(description="Quality, unless about security.")
    fix: str = Field("", description="The exact correction, with its code.")
    edits: list[ProposedEdit] = Field([], description="The whole fix, if you are sure of it.")
    other_places: list[ProposedPlace] = []
    impacted: list[str] = Field([], description="Other affected files.")


class Regression(Record):
    subject: str = Field(description="A changed export as listed, or the like.")
    scenario: str = Field(description="What to try after the deploy, and how a break would show.")


class FindingsAnswer(Record):
    findings: list[ProposedFinding]
    cascade: list[Regression] = Field([], description="Up to five effects beyond the changed files.")
    positives: list[str] = Field([], description="Up to three sound decisions.")
    tests: list[str] = Field([], description="Existing test files for the change.")


REPORT_FINDINGS = Tool("report_findings", "End the review.", FindingsAnswer)
