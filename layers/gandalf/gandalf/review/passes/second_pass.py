"""The second pass asks the model, in a new conversation, to judge the findings that would stop the deploy.

If the request fails, or a finding gets no verdict or several, the finding stays as it was.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from gandalf.change.priority.classifier import Review
from gandalf.llm.conversation import Conversation
from gandalf.llm.errors import BudgetError, CancelledError, ErrorTypes, ModelError, RefusalError, TooLongError
from gandalf.report.finding import Finding
from gandalf.report.report import Dropped
from gandalf.review.passes.material import (
    FindingCase,
    describe,
    diffs_for,
    lines_around,
    lines_rested_on,
    show_lines,
    whole_text,
)
from gandalf.review.passes.rulings import apply_ruling, reason_of
from gandalf.review.requests.batch_prompt import show_chunk
from gandalf.review.requests.guidance import write_guidance
from gandalf.review.requests.reviewer import Reviewer, render
from gandalf.review.requests.verdicts import REPORT_VERDICTS, FindingVerdict, VerdictKind, VerdictsAnswer, by_number
from gandalf.review.run import RaisedIn, ReviewResult
from gandalf.translations import Message

# Their verdicts take about a fifth of the default `max_tokens`, which leaves the rest for thinking.
_MAX_AT_ONCE = 16
_NOT_SEARCHED = Message("what it calls absent was not searched for")


class SecondPass:
    def __init__(
        self,
        reviewer: Reviewer,
        origins: Mapping[tuple[str, str], RaisedIn],
        still_open: list[Finding],
        known: list[Finding],
    ) -> None:
        self._reviewer, self._origins, self._still_open, self._known = reviewer, origins, still_open, known

    def group(self, findings: list[Finding]) -> list[list[Finding]]:
        """Each batch has its own requests, so that a correction leaves the stored answers for the others valid."""
        by_batch = defaultdict(list)
        for finding in sorted(findings, key=lambda each: (each.file, each.line)):
            by_batch[self._origin(finding).batch].append(finding)
        return [same[at : at + _MAX_AT_ONCE] for same in by_batch.values() for at in range(0, len(same), _MAX_AT_ONCE)]

    def judge(self, findings: list[Finding]) -> ReviewResult:
        """What is too long or refused is halved and asked again."""
        splits_on: ErrorTypes = (TooLongError, RefusalError) if len(findings) > 1 else ()
        try:
            return self._ask(findings, splits_on)
        except (BudgetError, CancelledError) as error:
            # The audit must be incomplete. A complete one is reused, and these findings would then never be judged.
            changed = self._reviewer.project.change.files
            paths = {
                path
                for each in findings
                for path in ([each.file] if each.file in changed else self._origin(each).batch)
            }
            return ReviewResult(
                findings=findings, coverage=dict.fromkeys(sorted(paths), (Review.UNREVIEWED, str(error)))
            )
        except ModelError as error:
            if not isinstance(error, splits_on):
                note = Message("The second pass failed, so the findings stand: {error}.", error=error)
                return ReviewResult(findings=findings, notes=[note])
        result = ReviewResult()
        for half in (findings[: len(findings) // 2], findings[len(findings) // 2 :]):
            result.include(self.judge(half))
        return result

    def _origin(self, finding: Finding) -> RaisedIn:
        """A conversation that failed half-way leaves findings, and no origin."""
        return self._origins.get((finding.file, finding.title), RaisedIn((finding.file,), frozenset()))

    def _ask(self, findings: list[Finding], splits_on: ErrorTypes) -> ReviewResult:
        reviewer, project = self._reviewer, self._reviewer.project
        cases = [FindingCase.of(project, finding, self._origin(finding), self._known) for finding in findings]
        rested_on, paths = lines_rested_on(reviewer.files, cases), list(dict.fromkeys(each.file for each in findings))
        lines = [*lines_around(findings), *((path, each) for (_, path), each in rested_on.items())]
        diffs = diffs_for(project, findings)
        opening = render(
            "refute",
            guidance=write_guidance(project.change, paths),
            diffs=[show_chunk(project, chunk) for chunk in diffs],
            excerpts=show_lines(reviewer.files, lines, diffs),
            cases=cases,
            describe=describe,
        )
        conversation = reviewer.converse("refute_system", opening, REPORT_VERDICTS, paths, splits_on)
        judgements = _Judgements(reviewer, conversation, cases, rested_on.keys(), self._still_open)
        judgements.record(conversation.conclude(), range(1, len(cases) + 1))
        judgements.ask_again()
        return judgements.result()


class _Judgements:
    """The verdicts of one conversation, and whether it has looked at what they rest on. Findings go by number."""

    def __init__(
        self,
        reviewer: Reviewer,
        conversation: Conversation[VerdictsAnswer],
        cases: list[FindingCase],
        shown: Collection[tuple[int, str]],
        still_open: list[Finding],
    ) -> None:
        self._reviewer, self._conversation, self._shown, self._still_open = reviewer, conversation, shown, still_open
        self._cases = dict(enumerate(cases, 1))
        self._verdicts: dict[int, FindingVerdict] = {}
        self._outcomes: dict[int, Finding | Dropped] = {number: case.finding for number, case in self._cases.items()}

    def record(self, answer: VerdictsAnswer, asked: Collection[int]) -> None:
        for number, verdict in by_number(answer.verdicts).items():
            if number in asked:
                self._verdicts[number] = verdict
                self._outcomes[number] = apply_ruling(self._reviewer, self._cases[number], verdict, self._still_open)

    def ask_again(self) -> None:
        """Ask once more about those that it let stand with no look at code that it could have read."""
        unread = {}
        for number, verdict in sorted(self._verdicts.items()):
            paths = [path for path in self._unseen(number) if whole_text(self._reviewer.files, path)]
            stands = verdict.ruling in (VerdictKind.STANDS, VerdictKind.UNCHECKED)
            if stands and (paths or self._skipped_search(verdict)):
                unread[number] = paths
        try:
            if unread:
                self.record(self._conversation.object_to_result(render("refute_again", unread=unread)), unread)
        except (BudgetError, CancelledError):
            raise
        except ModelError:
            return  # they stand, and `result` says that they are unchecked

    def result(self) -> ReviewResult:
        result = ReviewResult()
        for number, outcome in self._outcomes.items():
            if isinstance(outcome, Dropped):
                result.dropped.append(outcome)
                continue
            result.findings.append(outcome)
            if not outcome.second_opinion and (why := self._why_unchecked(number)):
                note = Message(
                    "“{title}” ({place}) stands unchecked: {why}.", title=outcome.title, place=outcome.location, why=why
                )
                result.notes.append(note)
        return result

    def _why_unchecked(self, number: int) -> str | None:
        verdict = self._verdicts.get(number)
        if (
            verdict
            and verdict.ruling is VerdictKind.UNCHECKED
            and (reason := reason_of(self._reviewer, verdict.reason))
        ):
            return reason.removesuffix(".")
        if unseen := self._unseen(number):
            return Message("it rests on {paths}, which the review did not read", paths=", ".join(unseen))
        return _NOT_SEARCHED if verdict and self._skipped_search(verdict) else None

    def _unseen(self, number: int) -> list[str]:
        opened = self._conversation.tools.opened
        return [
            path for path in self._cases[number].unopened if (number, path) not in self._shown and path not in opened
        ]

    def _skipped_search(self, verdict: FindingVerdict) -> bool:
        sought, searched = verdict.sought.strip().lower(), map(str.lower, self._conversation.tools.searched)
        return bool(sought) and not any(text in sought or sought in text for text in searched)
