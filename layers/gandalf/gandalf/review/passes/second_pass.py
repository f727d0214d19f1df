"""The second pass asks the model to cite code that refutes a new finding, or that mends an open one.

The citation is verified. If there is none, or the request fails, the finding stays.
"""

from collections import defaultdict
from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, LineKind
from gandalf.change.priority.classifier import Review
from gandalf.code.imports.graph import import_graph
from gandalf.llm.errors import BudgetError, CancelledError, ModelError
from gandalf.records.locations.code_index import plain_row, plain_rows
from gandalf.records.rules.tracker import Tracker
from gandalf.report.finding import Finding
from gandalf.report.report import Dropped, Mend
from gandalf.review.grounding.citations import cited_code, mask_logging
from gandalf.review.grounding.findings import resolve_path
from gandalf.review.requests.batch_prompt import show_chunk
from gandalf.review.requests.batches import DiffChunk
from gandalf.review.requests.reviewer import Reviewer, render
from gandalf.review.requests.verdicts import REPORT_VERDICTS, FindingVerdict
from gandalf.review.run import ReviewResult
from gandalf.translations import Message

_MAX_AT_ONCE = 8
_MAX_DIFF = 12_000
_MAX_DIFFS = {"refute": 4, "mend": 6}
_MAX_NAMED = 100
_AROUND = 30
_MAX_ROW = 400
# In characters. A bracket or an `else` that is removed mends nothing.
_MIN_REMOVED = 12


def group_by_file(findings: list[Finding]) -> list[list[Finding]]:
    """Each file has its own requests, so that editing it leaves the stored answers for other files valid."""
    by_file = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (each.file, each.line)):
        by_file[finding.file].append(finding)
    return [same[at : at + _MAX_AT_ONCE] for same in by_file.values() for at in range(0, len(same), _MAX_AT_ONCE)]


def refute(reviewer: Reviewer, findings: list[Finding]) -> ReviewResult:
    change, path = reviewer.project.change, findings[0].file
    # A finding in an unchanged file is in a caller of what changed.
    paths = [path] if path in change.files else reviewer.project.derive(import_graph).imports(path)
    chunks = [chunk for each in paths if each in change.files for chunk in _chunks_of(change.files[each])]
    chunks.sort(key=lambda chunk: not any(chunk.shows(each.line) for each in findings))
    try:
        claims = _ask(reviewer, "refute", findings, chunks)
    except (BudgetError, CancelledError) as error:
        # The audit must be incomplete. A complete one is reused, and these findings would then never be judged.
        coverage = {chunk.file.path: (Review.UNREVIEWED, str(error)) for chunk in chunks}
        return ReviewResult(findings=findings, coverage=coverage)
    except ModelError as error:
        note = Message("The second pass failed, so the findings stand: {error}.", error=error)
        return ReviewResult(findings=findings, notes=[note])
    result = ReviewResult()
    for finding, claim in claims:
        if claim and (cited := cited_code(change, claim.file, claim.evidence, finding)):
            place = f"{cited[0].path}:{cited[0].first}"
            why = Message("refuted by {place}: {reason}", place=place, reason=claim.reason)
            result.dropped.append(Dropped(finding=finding, reason=why))
        else:
            result.findings.append(finding)
    return result


def ask_if_mended(reviewer: Reviewer, tracker: Tracker, findings: list[Finding]) -> ReviewResult:
    """Only code that has changed since a finding was raised can mend it."""
    files, own = tracker.change.files, findings[0].file
    changed = sorted({path for each in findings for path in tracker.files_changed_since(each)})
    shown = dict.fromkeys([own, *changed] if own in files else changed)
    chunks = [chunk for path in shown for chunk in _chunks_of(files[path])[:2]]
    try:
        claims = _ask(reviewer, "mend", findings, chunks, changed="\n".join(changed[:_MAX_NAMED]))
    except ModelError as error:
        note = Message("The review could not say whether the open findings are mended: {error}.", error=error)
        return ReviewResult(notes=[note])
    mends = (_verify_mend(tracker, finding, claim) for finding, claim in claims if claim)
    return ReviewResult(mends=list(filter(None, mends)))


def _ask(
    reviewer: Reviewer, template: str, findings: list[Finding], chunks: list[DiffChunk], **values: str
) -> list[tuple[Finding, FindingVerdict | None]]:
    """Each of one file's findings, with the model's claim against it. A verdict that upholds it cancels that."""
    opening = render(
        template,
        diffs=[show_chunk(reviewer.project, chunk) for chunk in chunks[: _MAX_DIFFS[template]]],
        surroundings="\n".join(_surroundings(reviewer.project.change, findings)),
        findings=[f"{f.file}:{f.line} {f.title}\n{f.explanation}\nEvidence:\n{f.evidence}" for f in findings],
        **values,
    )
    verdicts = reviewer.converse(f"{template}_system", opening, REPORT_VERDICTS, [findings[0].file]).conclude().verdicts
    upheld = {verdict.number for verdict in verdicts if not verdict.refuted}
    claims = {verdict.number: verdict for verdict in verdicts if verdict.number not in upheld}
    return [(finding, claims.get(number)) for number, finding in enumerate(findings, 1)]


def _chunks_of(file: FileDiff) -> list[DiffChunk]:
    return DiffChunk(file, file.hunks).split(_MAX_DIFF)


def _surroundings(change: Change, findings: list[Finding]) -> Iterator[str]:
    path = findings[0].file
    file = change.files.get(path)
    rows = change.bundle.files[path].removesuffix("\n").split("\n") if path in change.bundle.files else []
    wanted = {number for each in findings for number in range(each.line - _AROUND, each.line + _AROUND + 1)}
    numbers = sorted(number for number in wanted if 1 <= number <= len(rows))
    if not set(numbers) <= {line.new for line in (file.lines if file else ())}:
        yield f"File: {path}"
        yield from (f"{number}  {rows[number - 1][:_MAX_ROW]}" for number in numbers)


def _verify_mend(tracker: Tracker, finding: Finding, claim: FindingVerdict) -> Mend | None:
    path = resolve_path(claim.file, tracker.change)
    rearranged = tracker.rearranged(finding) if path == finding.file else set()
    for number, kind, row in _cited_lines(tracker.change, path, claim.evidence, finding, rearranged):
        if tracker.is_new(finding, path, kind, row) or (kind is not LineKind.REMOVED and number in rearranged):
            key, evidence = finding.fingerprint, row.strip()
            return Mend(fingerprint=key, file=path, line=number, evidence=evidence, reason=claim.reason)
    return None


def _cited_lines(
    change: Change, path: str, quote: str, finding: Finding, rearranged: set[int]
) -> Iterator[tuple[int, LineKind, str]]:
    """The quoted lines in the head, then the finding's own if they were rearranged, then the removed ones."""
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
