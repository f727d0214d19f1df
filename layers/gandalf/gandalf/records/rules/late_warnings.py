"""Letting a chain of corrections end, although the model can always think of one more warning."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.records.locations.code_index import digest
from gandalf.records.state import RoundRead
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.flat_text import normalise
from gandalf.report.places import each_place
from gandalf.report.report import Report
from gandalf.settings import Severity


def demote_late_warnings(findings: list[Finding], change: Change, earlier: list[RoundRead]) -> list[Finding]:
    """A warning becomes `info` if an earlier round read its whole declaration as it is, and raised nothing there."""
    blocks = cache(lambda path: list(_blocks(change.texts.get(path, ""))))
    # By its code and not its fingerprint: the model may quote or class the same defect otherwise in the next round.
    raised = {row for each in earlier for row in each.quoted}

    def is_late(finding: Finding) -> bool:
        if finding.source != MODEL_SOURCE or finding.severity is not Severity.WARNING:
            return False
        file = change.files.get(finding.file)
        if not file or finding.line not in file.added_numbers:
            return False
        if not raised.isdisjoint(_quoted(finding)):
            return False
        around = {key for rows, key in blocks(finding.file) if finding.line in rows or finding.end_line in rows}
        return bool(around) and any(around <= set(each.blocks.get(finding.file, ())) for each in earlier)

    return [f.copy_with(severity=Severity.INFO) if earlier and is_late(f) else f for f in findings]


def note_read(report: Report, change: Change) -> RoundRead | None:
    """Nothing unless a review ran to its end."""
    read = [each.path for each in report.files if each.review is Review.MODEL] if report.assessment else []
    raised = (*report.counted, *report.dismissed_places, *each_place(report.live))
    quoted = {row for each in raised if each.severity is not Severity.INFO for row in _quoted(each)}
    return (
        RoundRead(blocks={path: _changed_blocks(change, path) for path in read}, quoted=sorted(quoted))
        if read
        else None
    )


def _changed_blocks(change: Change, path: str) -> list[str]:
    added = change.files[path].added_numbers
    return [key for rows, key in _blocks(change.texts.get(path, "")) if not added.isdisjoint(rows)] if added else []


def _blocks(text: str) -> Iterator[tuple[list[int], str]]:
    """Each unindented row with the rows under it, and a digest. It changes when a copy of the block is added."""
    blocks: list[dict[int, str]] = []
    for number, row in enumerate(text.split("\n"), 1):
        if row.strip():
            if not blocks or not (row[0].isspace() or row[0] in ")]}"):
                blocks.append({})
            blocks[-1][number] = normalise(row)
    texts = ["\n".join(block.values()) for block in blocks]
    copies = Counter(texts)
    return ((list(block), digest(f"{copies[code]} {code}")) for block, code in zip(blocks, texts, strict=True))


def _quoted(finding: Finding) -> set[str]:
    return {digest(f"{finding.file}\0{normalise(row)}") for row in finding.evidence.split("\n") if row.strip()}
