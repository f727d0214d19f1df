"""What the second pass may answer. As in `answers`, the descriptions and the order are part of the prompt."""

from pydantic import Field

from gandalf.llm.tools import Tool
from gandalf.report.finding import Record


class FindingVerdict(Record):
    number: int = Field(description="The finding's number.")
    reason: str = Field(description="Which step of the scenario cannot happen, or why it holds.")
    refuted: bool
    file: str = Field("", description="Where the refuting code stands. Empty if the finding stands.")
    evidence: str = Field("", description="The refuting code, copied exactly. Empty if the finding stands.")


class VerdictsAnswer(Record):
    verdicts: list[FindingVerdict]


REPORT_VERDICTS = Tool(
    "report_verdicts", "Give your verdict on each finding. Call it once, at the end.", VerdictsAnswer
)
