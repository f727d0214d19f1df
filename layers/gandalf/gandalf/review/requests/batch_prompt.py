"""What the model is told about one batch.

It holds nothing that an edit to another batch's file would change, such as that file's line numbers: the request
would then be paid for again. The limits here shorten context only, and say so. No changed text is ever left out.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from gandalf.change.change import Change
from gandalf.change.diff import EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE, FileStatus, Hunk, LineKind
from gandalf.change.modules import group_by_module, spec_paths
from gandalf.change.secrets import MARKER, redact
from gandalf.change.variables import MISSING_VARIABLE
from gandalf.code.imports.cascade import cascade
from gandalf.code.imports.graph import import_graph
from gandalf.code.project import Project
from gandalf.records.views.findings import join_tracked
from gandalf.report.finding import Finding
from gandalf.report.places import join_places
from gandalf.review.reading import status_of
from gandalf.review.requests.batches import Batch, DiffChunk
from gandalf.review.requests.claims import describe_claims
from gandalf.review.requests.guidance import way_to_base, write_guidance
from gandalf.review.requests.middleware import describe_middleware
from gandalf.review.requests.packages import describe_packages
from gandalf.review.requests.rehearsals import describe_proofs, describe_rehearsals
from gandalf.review.requests.reviewer import Reviewer, render
from gandalf.review.requests.surroundings import widen
from gandalf.review.requests.tables import describe_tables
from gandalf.review.requests.topics import topics_of
from gandalf.review.run import AuditHistory
from gandalf.settings import Severity

_MAX_SPEC = 4_000
_MAX_SECTION = 16_000
_MAX_PACKAGES = 1_500
_MAX_CALLERS = 4
_NUMBER_EVERY = 5
_MAX_EVIDENCE = 400
_MODES = {
    LINK_MODE: "symbolic link",
    SUBMODULE_MODE: "submodule",
    EXECUTABLE_MODE: "executable",
    "100644": "plain file",
}


def write_batch_prompt(
    reviewer: Reviewer, batch: Batch, known: list[Finding], history: AuditHistory, alone: bool
) -> str:
    project = reviewer.project
    change, graph = project.change, project.derive(import_graph)
    shown = {chunk.file.path: chunk for chunk in batch}
    paths = list(shown)
    hunks = {path: widen(project.head(path), chunk.hunks) for path, chunk in shown.items()}
    lines = {path: [line for hunk in each for line in hunk] for path, each in hunks.items()}
    diffs = [_show(shown[path], hunks[path]) for path in paths]
    imported = {target for path in paths for target in graph.imports(path) if target in change.files}
    listed = (change.files.keys() if alone else imported) - shown.keys()
    # It comes and goes with the environment, and setting a variable must not cost the review again.
    known = [each for each in known if each.source != f"check:{MISSING_VARIABLE}"]
    checked = join_places(each for each in known if each.file in shown and shown[each.file].shows(each.line))
    weaknesses = [each for each in history.scanner_findings if each.file in shown]
    still_open = [each for each in history.open_findings if each.file in shown]
    mask = partial(redact, known=change.found)
    return render(
        "batch",
        alone=alone,
        build_passed=change.bundle.build_passed,
        scan=change.bundle.is_scan,
        bare=change.bundle.paths is None,
        scopes=change.settings.scopes,
        topics=topics_of(diffs),
        guidance=write_guidance(change, paths),
        claims=describe_claims(change.bundle, paths),
        files=_join(sorted(f"{status_of(change.files[path])}: {path}" for path in listed)),
        background=_join(_background(change, paths, history)),
        schema=describe_tables(project, lines),
        middleware=describe_middleware(project, reviewer.files, lines),
        packages=_join(describe_packages(project, paths), _MAX_PACKAGES),
        cascade=_join(_cascade(project, paths)),
        unresolved=_join(f"{path}:{each.line} {each.specifier}" for path in paths for each in graph.unresolved(path)),
        checked=_join(_with_proofs(each) for each in checked if each.severity is not Severity.INFO),
        suspected=_join(_with_explanation(each) for each in checked if each.severity is Severity.INFO),
        has_proofs=any(map(describe_proofs, checked)),
        rehearsal=_join(describe_rehearsals(change.bundle, shown)),
        weaknesses=mask(_join(sorted(f"{w.file}:{w.line} {w.title} ({w.tool}, {w.rule})" for w in weaknesses))),
        still_open=_join(_with_evidence(each) for each in still_open if each.explanation),
        undescribed=_join(_with_evidence(each) for each in still_open if not each.explanation),
        dismissals=mask(_join(_dismissals(change, paths, history))),
        diffs=diffs,
        has_markers=any(map(MARKER.search, diffs)),
    )


def show_chunk(project: Project, chunk: DiffChunk) -> str:
    return _show(chunk, widen(project.head(chunk.file.path), chunk.hunks))


def _show(chunk: DiffChunk, hunks: list[Hunk]) -> str:
    rows = [f"File: {chunk.file.path} ({', '.join(_facts(chunk))})"]
    for index, hunk in enumerate(hunks):
        rows += ["@@"] if index or hunk[0].new > 1 else []
        rows += _rows(hunk, chunk.file.status is FileStatus.DELETED)
    return "\n".join(rows)


def _rows(hunk: Hunk, is_deleted: bool) -> Iterator[str]:
    """Where one kind of line follows another it has its number, so that a small change needs no counting."""
    previous = None
    for line in hunk:
        starts = not previous or previous.kind is not line.kind or previous.new == line.new
        is_numbered = line.kind is not LineKind.REMOVED and (starts or line.new % _NUMBER_EVERY == 0)
        yield f"{line.new if is_numbered or not (previous or is_deleted) else ''}{line.kind} {line.text}"
        previous = line


def _facts(chunk: DiffChunk) -> Iterator[str]:
    file = chunk.file
    yield status_of(file)
    old, new = (_MODES.get(mode, mode) for mode in (file.old_mode, file.new_mode))
    if old and new and old != new:
        yield f"was: {old}, now: {new}"
    elif (new or old) not in ("", _MODES["100644"]):
        yield new or old
    if not file.hunks:
        yield "binary" if file.binary else "no line changed"
    if not chunk.is_whole:
        if (first := chunk.hunks[0][0]).kind is LineKind.REMOVED:
            yield f"from what was line {first.old}"
        yield "a part: the rest of its diff is reviewed apart. A very long line comes in overlapping stretches"


def _background(change: Change, paths: list[str], history: AuditHistory) -> Iterator[str]:
    specs = change.bundle.specs
    for module in sorted(group_by_module(paths, change.settings)):
        if memory := history.memories.get(module):
            yield f"Module {module}, as earlier reviews remember it:\n{redact(memory, known=change.found)}\n"
        elif found := [path for path in spec_paths(module, change.settings) if path in specs]:
            text = "\n\n".join(specs[path] for path in found)
            more = f"\n[It goes on: {way_to_base(change, found)} has the rest.]" if len(text) > _MAX_SPEC else ""
            yield f"Module {module}, from {', '.join(found)}:\n{text[:_MAX_SPEC]}{more}\n"


def _cascade(project: Project, paths: list[str]) -> Iterator[str]:
    for each in project.derive(cascade):
        if each.path in paths:
            users = sorted({caller.rpartition(":")[0] for caller in each.callers})
            more = " and others" if len(users) > _MAX_CALLERS else ""
            yield f"{each.subject}: {each.kind}. Used in {', '.join(users[:_MAX_CALLERS])}{more}"


def _headline(finding: Finding) -> str:
    places = ", ".join(f"{each.file}:{each.line}" for each in finding.places)
    return f"{places} [{finding.severity}, {finding.category}] {finding.title}"


def _with_proofs(finding: Finding) -> str:
    return _headline(finding) + describe_proofs(finding)


def _with_explanation(finding: Finding) -> str:
    return f"{_headline(finding)}. {finding.explanation}{describe_proofs(finding)}"


def _with_evidence(finding: Finding) -> str:
    return f"{_headline(finding)}: {finding.evidence[:_MAX_EVIDENCE]}"


def _dismissals(change: Change, paths: list[str], history: AuditHistory) -> Iterator[str]:
    """Those on the batch's own files come first, in case not all fit."""
    ordered = sorted(history.dismissed, key=lambda each: (each.file not in paths, each.fingerprint))
    for each in join_tracked(ordered):
        # Where its description was not kept, only its code tells what was dismissed.
        about = each.title if each.explanation or not each.evidence else f"on `{each.evidence[:_MAX_EVIDENCE]}`"
        yield f"{each.fingerprint} [{each.category}] {each.file} {about}: {each.history[0].reason[:300]}"
    yield from (f"{each.fingerprint}: {each.reason[:300]}" for each in change.settings.dismissed)


def _join(entries: Iterable[str], limit: int = _MAX_SECTION) -> str:
    kept = []
    for entry in entries:
        if (limit := limit - len(entry) - 1) < 0:
            kept.append("[The rest of this list is left out.]")
            break
        kept.append(entry)
    return "\n".join(kept)
