"""What the second pass may answer. As in `answers`, the descriptions and the order are part of the prompt."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import TypeVar

from pydantic import Field

from gandalf.llm.tools import Tool
from gandalf.report.finding import Record


class VerdictKind(StrEnum):
    STANDS = "stands"
    REFUTED = "refuted"
    PREEXISTING = "preexisting"
    LOWER = "lower"
    UNCHECKED = "unchecked"


class FindingVerdict(Record):
    number: int = Field(description="The finding's number.")
    sought: str = Field(
        "", description="If it depends on something being absent from the other files, one text that you searched for."
    )
    reason: str = Field(description="What the code shows, in a sentence or two that a developer can check.")
    ruling: VerdictKind
    file: str = Field("", description="Where the cited code stands. Empty for `stands` and `unchecked`.")
    line: int = Field(0, description="Where it starts, or 0.")
    evidence: str = Field("", description="The cited code, copied exactly.")


class VerdictsAnswer(Record):
    verdicts: list[FindingVerdict]


class MendVerdict(Record):
    number: int = Field(description="The finding's number.")
    reason: str = Field(description="Which step of the scenario cannot happen, or why it holds.")
    mended: bool
    file: str = Field("", description="Where the mending code stands. Empty if the finding stays open.")
    evidence: str = Field("", description="The mending code, copied exactly. Empty if the finding stays open.")


class MendsAnswer(Record):
    verdicts: list[MendVerdict]


_NAME, _DESCRIPTION = "report_verdicts", "Give your verdict on each finding. Call it once, at the end."
REPORT_VERDICTS = Tool(_NAME, _DESCRIPTION, VerdictsAnswer)
REPORT_MENDS = Tool(_NAME, _DESCRIPTION, MendsAnswer)

_Verdict = TypeVar("_Verdict", FindingVerdict, MendVerdict)


def by_number(verdicts: Sequence[_Verdict]) -> dict[int, _Verdict]:
    """Two verdicts on one finding count as none: one of them may have been meant for another."""
    counts = Counter(each.number for each in verdicts)
    return {each.number: each for each in verdicts if counts[each.number] == 1}
