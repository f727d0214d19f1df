"""The second pass, which tries to refute what would stop the deploy. If it fails, the findings stay."""

from collections import defaultdict
from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.code.imports.graph import import_graph
from gandalf.code.project import Project
from gandalf.llm import BudgetError, CancelledError, ModelError
from gandalf.report.finding import Finding
from gandalf.report.report import Dropped
from gandalf.review.briefing import show_piece
from gandalf.review.citations import cited_code
from gandalf.review.pieces import Piece
from gandalf.review.proposal import REPORT_VERDICTS
from gandalf.review.reviewed import Reviewed
from gandalf.review.session import Session
from gandalf.review.templates import render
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


def refute(session: Session, findings: list[Finding]) -> Reviewed:
    change, path = session.project.change, findings[0].file
    try:
        conversation = session.converse("refute_system", _brief(session.project, findings), REPORT_VERDICTS, [path])
        given = conversation.conclude().verdicts
    except (BudgetError, CancelledError) as error:
        # A complete audit is stored, and a later one would then never judge these findings.
        unjudged = (piece.file.path for piece in _pieces(session.project, findings))
        return Reviewed(findings=findings, coverage=dict.fromkeys(unjudged, (Review.UNREVIEWED, str(error))))
    except ModelError as error:
        return Reviewed(
            findings=findings, notes=[Message("The second pass failed, so the findings stand: {error}.", error=error)]
        )
    upheld = {verdict.number for verdict in given if not verdict.refuted}
    refutations = {verdict.number: verdict for verdict in given if verdict.number not in upheld}
    result = Reviewed()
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
        diffs=[show_piece(project, piece) for piece in _pieces(project, findings)[:_MAX_DIFFS]],
        surroundings="\n".join(surroundings(project.change, findings)),
        findings=[describe_finding(each) for each in findings],
    )


def describe_finding(finding: Finding) -> str:
    return f"{finding.file}:{finding.line} {finding.title}\n{finding.explanation}\nEvidence:\n{finding.evidence}"


def _pieces(project: Project, findings: list[Finding]) -> list[Piece]:
    """The diff where the findings stand or, for a caller that was left behind, of what it imports."""
    files, path = project.change.files, findings[0].file
    changed = (
        [path] if path in files else [each for each in project.derive(import_graph).imports(path) if each in files]
    )
    pieces = [piece for each in changed for piece in Piece(files[each], files[each].hunks).split(_MAX_DIFF)]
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
