"""What a verdict of the second pass does to its finding. One whose citation does not verify does nothing."""

from textwrap import dedent

from gandalf.change.rehearsal import FactKind
from gandalf.change.secrets import redact
from gandalf.report.finding import Category, Finding, SecondOpinion, format_location
from gandalf.report.flat_text import normalise
from gandalf.report.report import Dropped
from gandalf.review.grounding.citations import Citation, cited_code
from gandalf.review.grounding.dead_code import is_dead
from gandalf.review.grounding.findings import resolve_path
from gandalf.review.grounding.preexisting import cites
from gandalf.review.grounding.quotes import quote_variants
from gandalf.review.passes.duplicates import is_repeat, is_reworded
from gandalf.review.passes.material import FindingCase
from gandalf.review.requests.reviewer import Reviewer
from gandalf.review.requests.verdicts import FindingVerdict, VerdictKind
from gandalf.settings import Severity
from gandalf.translations import Message

_MAX_REASON, _MAX_EVIDENCE = 1_000, 1_000
_MAX_PLACES = 5
_MIN_QUOTE = 6
_ON_INVENTED_ROWS = (f"check:{FactKind.MIGRATION_FAILS}", Severity.INFO)


def apply_ruling(
    reviewer: Reviewer, case: FindingCase, verdict: FindingVerdict, still_open: list[Finding]
) -> Finding | Dropped:
    finding, reason = case.finding, reason_of(reviewer, verdict.reason)
    is_refuted = verdict.ruling is VerdictKind.REFUTED and not _is_proved(case)
    if is_refuted and (cited := _cited_at_head(reviewer, finding, verdict)):
        place = format_location(cited.path, cited.first)
        return Dropped(finding=finding, reason=Message("refuted by {place}: {reason}", place=place, reason=reason))
    if not reason or not (shown := _grounds_to_lower(reviewer, case, verdict)):
        return finding
    path, line, evidence = shown
    opinion = SecondOpinion(
        was=finding.severity,
        preexisting=verdict.ruling is VerdictKind.PREEXISTING,
        reason=reason,
        file=path,
        line=line,
        evidence=evidence[:_MAX_EVIDENCE],
    )
    return finding.copy_with(severity=_lowered(finding, still_open), second_opinion=opinion)


def reason_of(reviewer: Reviewer, given: str) -> str:
    return " ".join(redact(given, known=reviewer.project.change.found).split())[:_MAX_REASON]


def _is_proved(case: FindingCase) -> bool:
    """Whether it says what PostgreSQL showed. Code can still show that an invented row cannot exist."""
    facts = (each for each in case.proved if (each.source, each.severity) != _ON_INVENTED_ROWS)
    return any(is_repeat(each, case.finding) for each in facts)


def _lowered(finding: Finding, still_open: list[Finding]) -> Severity:
    """Only a warning moves, and not if it is an open error that is reported again.

    An error that became a warning would be let through by a stricter `fail_on`, by a warning's dismissal or waiver,
    or as a late warning. A critical finding that became an error would be by those too, or by a scope that is off.
    """
    grave = (each for each in still_open if each.file == finding.file and each.severity.reaches(Severity.ERROR))
    moves = finding.severity is Severity.WARNING and not any(is_reworded(each, finding) for each in grave)
    return Severity.INFO if moves else finding.severity


def _grounds_to_lower(reviewer: Reviewer, case: FindingCase, verdict: FindingVerdict) -> tuple[str, int, str] | None:
    """The path, the line and the code that a verdict's citation turns out to be."""
    change, finding = reviewer.project.change, case.finding
    if verdict.ruling is VerdictKind.PREEXISTING and case.old and cites(change, verdict.evidence, case.old):
        return change.files[case.old.path].old_path, case.old.first, _lines(change.base_text(case.old.path), case.old)
    if verdict.ruling is not VerdictKind.LOWER:
        return None
    if cited := _cited_at_head(reviewer, finding, verdict):
        return cited.path, cited.first, _lines(reviewer.files.text(cited.path) or "", cited)
    # That a fault is slight often shows in its own lines. A weakness in security needs other code that limits it.
    if finding.category is Category.QUALITY and _quotes_own_lines(reviewer, finding, verdict):
        return finding.file, finding.line, finding.evidence
    return None


def _cited_at_head(reviewer: Reviewer, finding: Finding, verdict: FindingVerdict) -> Citation | None:
    path = resolve_path(verdict.file, reviewer.project.change)
    places = cited_code(reviewer.files.including([path]), path, verdict.evidence, finding)
    places.sort(key=lambda each: abs(each.first - verdict.line))
    return next((each for each in places[:_MAX_PLACES] if not is_dead(reviewer.files, each, finding)), None)


def _quotes_own_lines(reviewer: Reviewer, finding: Finding, verdict: FindingVerdict) -> bool:
    change, own = reviewer.project.change, normalise(finding.evidence)
    if resolve_path(verdict.file, change) != finding.file:
        return False
    text = normalise(reviewer.files.text(finding.file) or "")
    quotes = (each for each in quote_variants(verdict.evidence) if len(each) >= _MIN_QUOTE)
    return any(each in own or (own in each and each in text) for each in quotes)


def _lines(text: str, cited: Citation) -> str:
    return dedent("\n".join(text.split("\n")[cited.first - 1 : cited.last]))
