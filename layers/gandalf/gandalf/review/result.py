"""The result of a review, or of a part of one."""

from dataclasses import dataclass, field, replace

from gandalf.change.priority.classifier import Review
from gandalf.report.finding import Finding
from gandalf.report.report import Dropped, Impact, Mend, Usage
from gandalf.translations import Translator


@dataclass
class ReviewResult:
    findings: list[Finding] = field(default_factory=list)
    # The files that needed the model's review and did not get it.
    coverage: dict[str, tuple[Review, str]] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)
    mends: list[Mend] = field(default_factory=list)
    cascade: list[Impact] = field(default_factory=list)
    positives: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def include(self, part: "ReviewResult") -> None:
        self.findings += part.findings
        self.coverage |= part.coverage
        self.dropped += part.dropped
        self.mends += part.mends
        self.cascade += part.cascade
        self.positives = list(dict.fromkeys(self.positives + part.positives))
        self.tests = list(dict.fromkeys(self.tests + part.tests))
        self.notes = list(dict.fromkeys(self.notes + part.notes))

    def translated(self, say: Translator) -> "ReviewResult":
        """The passes compare reasons in English, so this comes after them all."""
        dropped = [each.copy_with(reason=say.retell(each.reason)) for each in self.dropped]
        return replace(self, dropped=dropped, notes=list(map(say.retell, self.notes)))
