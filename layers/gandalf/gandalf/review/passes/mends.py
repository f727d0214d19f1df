"""The third conversation asks the model to cite the code that mends an open finding.

The citation is verified. If there is none, or the request fails, the finding stays open.
"""

from collections import defaultdict
from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.llm.errors import ModelError
from gandalf.records.locations.code_index import plain_row, plain_rows
from gandalf.records.rules.tracker import Tracker
from gandalf.report.finding import Finding
from gandalf.report.report import Mend
from gandalf.review.grounding.citations import bears_on, cited_code, mask_logging
from gandalf.review.grounding.findings import resolve_path
from gandalf.review.passes.material import describe, lines_around, show_lines, split_diff
from gandalf.review.passes.rulings import reason_of
from gandalf.review.requests.batch_prompt import show_chunk
from gandalf.review.requests.reviewer import Reviewer, render
from gandalf.review.requests.verdicts import REPORT_MENDS, MendVerdict, by_number
from gandalf.review.run import ReviewResult, may_quote_hidden
from gandalf.translations import Message

_MAX_AT_ONCE = 8
_MAX_DIFFS = 6
_MAX_NAMED = 100
# In characters. A bracket or an `else` that is removed mends nothing.
_MIN_REMOVED = 12


def group_by_file(findings: list[Finding], whole: Change, shown: Change) -> list[list[Finding]]:
    """Each file has its own requests, so that editing it leaves the stored answers for other files valid.

    A finding that quotes a file which is kept from the model is left out.
    """
    by_file, is_hidden, withheld = defaultdict(list), shown.is_hidden, whole.files.keys() - shown.files.keys()
    withheld |= {old for old, _ in shown.hiding.moved}
    for finding in sorted(findings, key=lambda each: (each.file, each.line)):
        quoted = [finding.file, *(path for path in finding.impacted if f"\n{path}:" in finding.explanation)]
        if not any(is_hidden(path) or path in withheld for path in quoted) and not may_quote_hidden(finding, whole):
            by_file[finding.file].append(finding)
    return [same[at : at + _MAX_AT_ONCE] for same in by_file.values() for at in range(0, len(same), _MAX_AT_ONCE)]


def ask_if_mended(reviewer: Reviewer, tracker: Tracker, findings: list[Finding]) -> ReviewResult:
    """Only code that has changed since a finding was raised can mend it."""
    project, own = reviewer.project, findings[0].file
    files = project.change.files
    changed = sorted({path for each in findings for path in tracker.files_changed_since(each) if path in files})
    shown = dict.fromkeys([own, *changed] if own in files else changed)
    chunks = [chunk for path in shown for chunk in split_diff(files[path])[:2]][:_MAX_DIFFS]
    opening = render(
        "mend",
        changed="\n".join(changed[:_MAX_NAMED]),
        diffs=[show_chunk(project, chunk) for chunk in chunks],
        surroundings="\n".join(show_lines(reviewer.files, lines_around(findings), chunks)),
        findings=list(map(describe, findings)),
        undescribed=not all(each.explanation for each in findings),
    )
    try:
        verdicts = by_number(reviewer.converse("mend_system", opening, REPORT_MENDS, [own]).conclude().verdicts)
    except ModelError as error:
        note = Message("The review could not say whether the open findings are mended: {error}.", error=error)
        return ReviewResult(notes=[note])
    claims = ((finding, verdicts.get(number)) for number, finding in enumerate(findings, 1))
    mends = (_verify_mend(reviewer, tracker, finding, claim) for finding, claim in claims if claim and claim.mended)
    cited = {each.fingerprint: each for each in mends if each}
    unmended = [each.fingerprint for each in findings if each.fingerprint not in cited]
    return ReviewResult(mends=list(cited.values()), unmended=unmended)


def _verify_mend(reviewer: Reviewer, tracker: Tracker, finding: Finding, claim: MendVerdict) -> Mend | None:
    change = reviewer.project.change
    path = resolve_path(claim.file, change)
    if not bears_on(path, finding) or (path not in change.files and path not in change.texts):
        return None
    rearranged = tracker.rearranged(finding) if path == finding.file else set()
    for number, kind, row in _cited_lines(change, path, claim.evidence, finding, rearranged):
        if tracker.is_new(finding, path, kind, row) or (kind is not LineKind.REMOVED and number in rearranged):
            key, reason = finding.fingerprint, reason_of(reviewer, claim.reason)
            return Mend(fingerprint=key, file=path, line=number, evidence=row.strip(), reason=reason)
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
