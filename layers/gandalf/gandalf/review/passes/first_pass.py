"""The first pass asks the model for the findings of one batch, and checks each against the code."""

from gandalf.change.priority.classifier import Review
from gandalf.llm.conversation import Conversation
from gandalf.llm.errors import ErrorTypes, ModelError, RefusalError, TooLongError
from gandalf.report.finding import Finding, in_scope
from gandalf.report.report import Dropped, Impact
from gandalf.review.grounding.findings import NOT_THERE, UNAFFECTED, ground_places, keep_existing_paths, place_dropped
from gandalf.review.requests.answers import REPORT_FINDINGS, FindingsAnswer
from gandalf.review.requests.batch_prompt import write_batch_prompt
from gandalf.review.requests.batches import Batch, split_batch
from gandalf.review.requests.reviewer import Reviewer, render
from gandalf.review.run import AuditHistory, RaisedIn, ReviewResult
from gandalf.settings import Severity
from gandalf.translations import Message

# A model that declines this many files of a batch one by one, and answers for none, would decline the others too.
_MAX_REFUSED = 8
_ALL_REFUSED = Message("the model declined every file of this batch that it was asked about: set another `model`")


class FirstPass:
    def __init__(self, reviewer: Reviewer, known: list[Finding], history: AuditHistory) -> None:
        self._reviewer, self._known, self._history = reviewer, known, history
        self._project, self._change = reviewer.project, reviewer.project.change

    def review(self, batch: Batch, alone: bool = False) -> ReviewResult:
        """What is too long or refused is halved and asked again. A refusal loses only the file that causes it."""
        result, pending, refused, answered = ReviewResult(), [batch], 0, False
        while pending:
            part = pending.pop(0)
            found, error = self._review_once(part, alone and part is batch)
            result.include(found)
            if not error:
                answered = True
            elif isinstance(error, _splits_on(part)):
                pending[:0] = split_batch(part)
            elif isinstance(error, RefusalError):
                result.coverage |= _unreviewed([part], str(error))
                if (refused := refused + 1) == _MAX_REFUSED and not answered:
                    result.coverage = _unreviewed(pending, _ALL_REFUSED) | result.coverage
                    break
                pending.sort(key=len, reverse=True)  # the refused file's neighbours come last
            else:
                # The audit cannot pass now, and splitting the other parts could cost the whole budget.
                result.coverage |= _unreviewed([part, *pending], str(error))
                break
        return result

    def open(self, batch: Batch, alone: bool) -> Conversation[FindingsAnswer]:
        """Nothing is sent yet."""
        opening = write_batch_prompt(self._reviewer, batch, self._known, self._history, alone)
        paths = [chunk.file.path for chunk in batch]
        return self._reviewer.converse("review_system", opening, REPORT_FINDINGS, paths, _splits_on(batch))

    def _review_once(self, batch: Batch, alone: bool) -> tuple[ReviewResult, ModelError | None]:
        conversation, result = self.open(batch, alone), ReviewResult()
        paths = [chunk.file.path for chunk in batch]
        try:
            result = self._ground(conversation.conclude())
            self._ask_to_quote_again(conversation, result)
        except ModelError as error:
            return result, error
        self._place_dropped(result)
        origin = RaisedIn(tuple(paths), frozenset({*paths, *conversation.tools.opened}))
        result.origins = {(each.file, each.title): origin for each in result.findings}
        if conversation.lowered_effort:
            result.notes.append(
                Message("The model ran out of room, so the batch of {path} was reviewed at low effort.", path=paths[0])
            )
        return result, None

    def _ground(self, answer: FindingsAnswer) -> ReviewResult:
        grounded = [each for proposal in answer.findings for each in ground_places(proposal, self._project)]
        return ReviewResult(
            findings=[each for each in grounded if isinstance(each, Finding)],
            dropped=[each for each in grounded if isinstance(each, Dropped)],
            cascade=[Impact(subject=each.subject, scenario=each.scenario) for each in answer.cascade],
            positives=[each.strip() for each in answer.positives if each.strip()],
            tests=keep_existing_paths(answer.tests, self._change),
        )

    def _ask_to_quote_again(self, conversation: Conversation[FindingsAnswer], result: ReviewResult) -> None:
        """If this call fails, the batch is unreviewed: an outage must not be what drops a finding."""
        settings = self._change.settings
        covered = (each for each in result.dropped if in_scope(each.finding, settings))
        failed = [each for each in covered if each.finding.severity.reaches(settings.fail_on)]
        if not failed:
            return
        failures = "\n".join(f"{each.finding.file}: {each.finding.title}: {each.reason}" for each in failed)
        second = self._ground(conversation.object_to_result(render("requote", failures=failures)))
        answers: list[Finding | Dropped] = [each for each in second.findings if each not in result.findings]
        answers += second.dropped
        result.dropped = [each for each in result.dropped if each not in failed]
        outcomes = [self._choose(first, answer) for first, answer in _take_answers(failed, answers)]
        outcomes += answers
        result.findings += [each for each in outcomes if isinstance(each, Finding)]
        result.dropped += [each for each in outcomes if isinstance(each, Dropped) and each not in result.dropped]

    def _choose(self, first: Dropped, answer: Finding | Dropped) -> Finding | Dropped:
        """Choose between a finding that failed and the model's second try. The first stays unless that is better."""
        change, again = self._change, _finding_of(answer)
        if isinstance(answer, Finding):
            others = keep_existing_paths([*answer.impacted, first.finding.file], change)
            return answer.copy_with(impacted=[path for path in others if path != answer.file])
        if first is not answer and again.severity is Severity.INFO and first.finding.severity is not Severity.INFO:
            return Dropped(finding=first.finding, reason=_withdrawn(again.explanation))
        shown_to_be_old = first.reason == NOT_THERE and answer.reason == UNAFFECTED and again.file == first.finding.file
        is_better = shown_to_be_old or (not self._place(first) and self._place(answer))
        return answer if is_better else first

    def _place(self, dropped: Dropped) -> Finding | None:
        return place_dropped(dropped, self._reviewer.files.including([dropped.finding.file]))

    def _place_dropped(self, result: ReviewResult) -> None:
        """A finding whose quote failed still counts, if there is a changed line that it must be about."""
        for dropped in [each for each in result.dropped if not each.reason.startswith(_withdrawn(""))]:
            if finding := self._place(dropped):
                result.dropped.remove(dropped)
                result.findings.append(finding)
                result.notes += [_note_guess(finding, dropped)] if dropped.reason == NOT_THERE else []


def _take_answers(failed: list[Dropped], answers: list[Finding | Dropped]) -> list[tuple[Dropped, Finding | Dropped]]:
    """Pair each with its answer, taken out of `answers`. Without one it is not withdrawn, but paired with itself."""
    paired: dict[int, Finding | Dropped] = {}
    for same in (("title", "file"), ("title",), ("explanation", "category")):
        for index, first in enumerate(failed):
            wanted = first.finding.model_dump(include=set(same))
            matches = [each for each in answers if _finding_of(each).model_dump(include=set(same)) == wanted]
            if matches and index not in paired:
                paired[index] = answers.pop(answers.index(matches[0]))
    return [(first, paired.get(index, first)) for index, first in enumerate(failed)]


def _finding_of(answer: Finding | Dropped) -> Finding:
    return answer if isinstance(answer, Finding) else answer.finding


def _note_guess(finding: Finding, dropped: Dropped) -> Message:
    return Message(
        "The model's quote for “{title}” does not stand in {path}, "
        "so the finding is placed on the likeliest changed line, {place}.",
        title=finding.title,
        path=dropped.finding.file,
        place=finding.location,
    )


def _withdrawn(why: str) -> Message:
    return Message("the model withdrew it when asked to quote it again: {why}", why=why)


def _splits_on(batch: Batch) -> ErrorTypes:
    """The errors after which to split it. A refusal of any part of a file leaves that file unreviewed anyway."""
    if len(batch) > 1:
        return TooLongError, RefusalError
    return (TooLongError,) if split_batch(batch) else ()


def _unreviewed(batches: list[Batch], cause: str) -> dict[str, tuple[Review, str]]:
    return {chunk.file.path: (Review.UNREVIEWED, cause) for batch in batches for chunk in batch}
