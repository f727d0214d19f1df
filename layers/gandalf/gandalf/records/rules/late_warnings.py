"""Letting a chain of corrections end, although the model can always think of one more warning."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from gandalf.change.change import Change
from gandalf.records.locations.code_index import digest
from gandalf.report.assessment import Assessment
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.flat_text import normalise
from gandalf.settings import Severity


def demote_late_warnings(findings: list[Finding], change: Change, earlier: list[Assessment]) -> list[Finding]:
    """A warning becomes `info` if an earlier round read its whole declaration as it is, and raised nothing there."""
    blocks = cache(lambda path: list(_blocks(change.texts.get(path, ""))))
    # By its code and not its fingerprint: the model may quote or class the same defect otherwise in the next round.
    stopping = (f for each in earlier for f in each.findings if f.severity is not Severity.INFO)
    raised = {(f.file, row) for f in stopping for row in _quoted(f)}

    def is_late(finding: Finding) -> bool:
        if finding.source != MODEL_SOURCE or finding.severity is not Severity.WARNING:
            return False
        file = change.files.get(finding.file)
        if not file or finding.line not in file.added_numbers:
            return False
        if any((finding.file, row) in raised for row in _quoted(finding)):
            return False
        around = {key for rows, key in blocks(finding.file) if finding.line in rows or finding.end_line in rows}
        return bool(around) and any(around <= set(each.reviewed_blocks.get(finding.file, ())) for each in earlier)

    return [f.copy_with(severity=Severity.INFO) if earlier and is_late(f) else f for f in findings]


def changed_blocks(change: Change, path: str) -> list[str]:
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
    return {normalise(row) for row in finding.evidence.split("\n") if row.strip()}
