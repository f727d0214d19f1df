"""Asking whether open findings are mended. Only code that is new since a finding was raised can close it."""

from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.llm import ModelError
from gandalf.records.code_index import plain, plain_rows
from gandalf.records.tracker import Tracker
from gandalf.report.finding import Finding
from gandalf.report.report import Mend
from gandalf.review.briefing import show_piece
from gandalf.review.citations import cited_code
from gandalf.review.grounding import resolve_path
from gandalf.review.idle import mask_logging
from gandalf.review.pieces import Piece
from gandalf.review.proposal import REPORT_VERDICTS, Judgement
from gandalf.review.refuting import describe_finding, surroundings
from gandalf.review.reviewed import Reviewed
from gandalf.review.session import Session
from gandalf.review.templates import render
from gandalf.translations import Message

_MAX_DIFF = 12_000
_MAX_DIFFS = 6
_MAX_NAMED = 100
# In characters. A bracket or an `else` that is removed mends nothing.
_MIN_REMOVED = 12


def ask_if_mended(session: Session, tracker: Tracker, findings: list[Finding]) -> Reviewed:
    """The findings are of one file. If the call fails they stay open."""
    try:
        opening = _brief(session, tracker, findings)
        given = session.converse("mend_system", opening, REPORT_VERDICTS, [findings[0].file]).conclude().verdicts
    except ModelError as error:
        return Reviewed(
            notes=[Message("The review could not say whether the open findings are mended: {error}.", error=error)]
        )
    upheld = {verdict.number for verdict in given if not verdict.refuted}
    claims = {verdict.number: verdict for verdict in given if verdict.number not in upheld}
    mends = (_verify(tracker, each, claims[number]) for number, each in enumerate(findings, 1) if number in claims)
    return Reviewed(mends=list(filter(None, mends)))


def _verify(tracker: Tracker, finding: Finding, claim: Judgement) -> Mend | None:
    path = resolve_path(claim.file, tracker.change)
    rearranged = tracker.rearranged(finding) if path == finding.file else set()
    for number, kind, row in _cited_lines(tracker.change, path, claim.evidence, finding, rearranged):
        if tracker.is_new(finding, path, kind, row) or (kind is not LineKind.REMOVED and number in rearranged):
            return Mend(
                fingerprint=finding.fingerprint, file=path, line=number, evidence=row.strip(), reason=claim.reason
            )
    return None


def _cited_lines(
    change: Change, path: str, quote: str, finding: Finding, rearranged: set[int]
) -> Iterator[tuple[int, LineKind, str]]:
    """Those that stand at the head, the finding's own if they stand otherwise, then those that the change removes."""
    file, rows = change.files.get(path), change.texts.get(path, "").split("\n")
    for citation in cited_code(change, path, quote, finding):
        for number in range(citation.first, citation.last + 1):
            yield (
                number,
                LineKind.ADDED if file and number in file.added_numbers else LineKind.CONTEXT,
                rows[number - 1],
            )
    for number in sorted(rearranged.intersection(range(finding.line, finding.end_line + 1))):
        if plain(rows[number - 1]) in plain_rows(quote):
            yield number, LineKind.CONTEXT, rows[number - 1]
    quoted = {row for row in plain_rows(mask_logging(quote)) if len(row) >= _MIN_REMOVED}
    for line in file.removed if file else ():
        if plain(line.text) in quoted:
            yield max(line.new, 1), line.kind, line.text


def _brief(session: Session, tracker: Tracker, findings: list[Finding]) -> str:
    files, own = tracker.change.files, findings[0].file
    news = sorted({path for each in findings for path in tracker.changed_since(each)})
    shown = dict.fromkeys([own, *news] if own in files else news)
    pieces = [piece for path in shown for piece in Piece(files[path], files[path].hunks).split(_MAX_DIFF)[:2]]
    return render(
        "mend",
        news="\n".join(news[:_MAX_NAMED]),
        diffs=[show_piece(session.project, piece) for piece in pieces[:_MAX_DIFFS]],
        surroundings="\n".join(surroundings(tracker.change, findings)),
        findings=[describe_finding(each) for each in findings],
    )
