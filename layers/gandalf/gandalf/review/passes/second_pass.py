"""The second pass, which tries to refute what would stop the deploy. If it fails, the findings stay."""

from collections import defaultdict
from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.change.priority.classifier import Review
from gandalf.code.imports.graph import import_graph
from gandalf.code.project import Project
from gandalf.llm.errors import BudgetError, CancelledError, ModelError
from gandalf.records.locations.code_index import plain_row, plain_rows
from gandalf.records.rules.tracker import Tracker
from gandalf.report.finding import Finding
from gandalf.report.report import Dropped, Mend
from gandalf.review.grounding.citations import cited_code, mask_logging
from gandalf.review.grounding.findings import resolve_path
from gandalf.review.requests.answers import REPORT_VERDICTS, FindingVerdict
from gandalf.review.requests.batch_prompt import show_chunk
from gandalf.review.requests.diff_chunks import DiffChunk
from gandalf.review.requests.reviewer import Reviewer
from gandalf.review.requests.templates import render
from gandalf.review.result import ReviewResult
from gandalf.translations import Message

_MAX_AT_ONCE = 8
_MAX_DIFF = 12_000
_MAX_DIFFS = 4
_AROUND = 30
_MAX_ROW = 400


def group_by_file(findings: list[Finding]) -> list[list[Finding]]:
    """A file's findings are judged together, and apart from the others', whose stored verdicts then stay good."""
    by_file = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (each.file, each.line)):
        by_file[finding.file].append(finding)
    return [same[at : at + _MAX_AT_ONCE] for same in by_file.values() for at in range(0, len(same), _MAX_AT_ONCE)]


def refute(session: Reviewer, findings: list[Finding]) -> ReviewResult:
    change, path = session.project.change, findings[0].file
    try:
        conversation = session.converse("refute_system", _brief(session.project, findings), REPORT_VERDICTS, [path])
        given = conversation.conclude().verdicts
    except (BudgetError, CancelledError) as error:
        # A complete audit is stored, and a later one would then never judge these findings.
        unjudged = (piece.file.path for piece in _pieces(session.project, findings))
        return ReviewResult(findings=findings, coverage=dict.fromkeys(unjudged, (Review.UNREVIEWED, str(error))))
    except ModelError as error:
        return ReviewResult(
            findings=findings, notes=[Message("The second pass failed, so the findings stand: {error}.", error=error)]
        )
    upheld = {verdict.number for verdict in given if not verdict.refuted}
    refutations = {verdict.number: verdict for verdict in given if verdict.number not in upheld}
    result = ReviewResult()
    for number, finding in enumerate(findings, 1):
        verdict = refutations.get(number)
        if verdict and (cited := cited_code(change, verdict.file, verdict.evidence, finding)):
            place = f"{cited[0].path}:{cited[0].first}"
            result.dropped.append(
                Dropped(
                    finding=finding, reason=Message("refuted by {place}: {reason}", place=place, reason=verdict.reason)
                )
            )
        else:
            result.findings.append(finding)
    return result


def _brief(project: Project, findings: list[Finding]) -> str:
    return render(
        "refute",
        diffs=[show_chunk(project, piece) for piece in _pieces(project, findings)[:_MAX_DIFFS]],
        surroundings="\n".join(surroundings(project.change, findings)),
        findings=[describe_finding(each) for each in findings],
    )


def describe_finding(finding: Finding) -> str:
    return f"{finding.file}:{finding.line} {finding.title}\n{finding.explanation}\nEvidence:\n{finding.evidence}"


def _pieces(project: Project, findings: list[Finding]) -> list[DiffChunk]:
    """The diff where the findings stand or, for a caller that was left behind, of what it imports."""
    files, path = project.change.files, findings[0].file
    changed = (
        [path] if path in files else [each for each in project.derive(import_graph).imports(path) if each in files]
    )
    pieces = [piece for each in changed for piece in DiffChunk(files[each], files[each].hunks).split(_MAX_DIFF)]
    return sorted(pieces, key=lambda piece: not any(piece.shows(each.line) for each in findings))


def surroundings(change: Change, findings: list[Finding]) -> Iterator[str]:
    path = findings[0].file
    file = change.files.get(path)
    rows = change.bundle.files[path].removesuffix("\n").split("\n") if path in change.bundle.files else []
    wanted = {number for each in findings for number in range(each.line - _AROUND, each.line + _AROUND + 1)}
    numbers = sorted(number for number in wanted if 1 <= number <= len(rows))
    if not set(numbers) <= {line.new for line in (file.lines if file else ())}:
        yield f"File: {path}"
        yield from (f"{number}  {rows[number - 1][:_MAX_ROW]}" for number in numbers)


_MAX_MEND_DIFFS = 6
_MAX_NAMED = 100
# In characters. A bracket or an `else` that is removed mends nothing.
_MIN_REMOVED = 12


def ask_if_mended(session: Reviewer, tracker: Tracker, findings: list[Finding]) -> ReviewResult:
    """The findings are of one file. If the call fails they stay open."""
    try:
        opening = _write_mend_prompt(session, tracker, findings)
        given = session.converse("mend_system", opening, REPORT_VERDICTS, [findings[0].file]).conclude().verdicts
    except ModelError as error:
        return ReviewResult(
            notes=[Message("The review could not say whether the open findings are mended: {error}.", error=error)]
        )
    upheld = {verdict.number for verdict in given if not verdict.refuted}
    claims = {verdict.number: verdict for verdict in given if verdict.number not in upheld}
    mends = (_verify(tracker, each, claims[number]) for number, each in enumerate(findings, 1) if number in claims)
    return ReviewResult(mends=list(filter(None, mends)))


def _verify(tracker: Tracker, finding: Finding, claim: FindingVerdict) -> Mend | None:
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
        if plain_row(rows[number - 1]) in plain_rows(quote):
            yield number, LineKind.CONTEXT, rows[number - 1]
    quoted = {row for row in plain_rows(mask_logging(quote)) if len(row) >= _MIN_REMOVED}
    for line in file.removed if file else ():
        if plain_row(line.text) in quoted:
            yield max(line.new, 1), line.kind, line.text


def _write_mend_prompt(session: Reviewer, tracker: Tracker, findings: list[Finding]) -> str:
    files, own = tracker.change.files, findings[0].file
    news = sorted({path for each in findings for path in tracker.changed_since(each)})
    shown = dict.fromkeys([own, *news] if own in files else news)
    pieces = [piece for path in shown for piece in DiffChunk(files[path], files[path].hunks).split(_MAX_DIFF)[:2]]
    return render(
        "mend",
        news="\n".join(news[:_MAX_NAMED]),
        diffs=[show_chunk(session.project, piece) for piece in pieces[:_MAX_MEND_DIFFS]],
        surroundings="\n".join(surroundings(tracker.change, findings)),
        findings=[describe_finding(each) for each in findings],
    )
