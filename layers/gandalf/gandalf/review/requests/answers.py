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
    search: str = Field(description="Text that stands exactly once in the file after the change.")
    replace: str


class ProposedFinding(Record):
    file: str
    line: int = Field(description="Where the evidence starts.")
    evidence: str = Field(description="The faulty code, copied exactly. Usually one to three lines.")
    title: str = Field(description="The defect in one short line.")
    explanation: str = Field(description="What is wrong, in a sentence or two.")
    scenario: str = Field("", description="Who does what, and what goes wrong for whom.")
    severity: Severity
    scope: Scope
    category: Category = Field(description="The kind of security weakness, or Quality for any other defect.")
    fix: str = Field("", description="The exact correction, with the code to write.")
    edits: list[ProposedEdit] = Field([], description="The whole correction as replacements, if you are sure of it.")
    impacted: list[str] = Field([], description="Paths of other files that the defect or its fix affects.")


class Regression(Record):
    subject: str = Field(description="A changed export, named as it is listed, or another thing that others rely on.")
    scenario: str = Field(
        description="What to try after the deploy, and what a user or an admin would see if it broke."
    )


class FindingsAnswer(Record):
    findings: list[ProposedFinding]
    cascade: list[Regression] = Field([], description="Up to five ways in which the change reaches beyond its files.")
    positives: list[str] = Field([], description="Up to three sound decisions that a later review should know of.")
    tests: list[str] = Field([], description="Paths of existing test files that exercise the change.")


REPORT_FINDINGS = Tool("report_findings", "Give the result of your review. Call it once, at the end.", FindingsAnswer)
