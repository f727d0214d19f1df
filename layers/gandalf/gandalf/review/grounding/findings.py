"""Turning what the model proposes into a finding on the file's own lines, or dropping it with a reason."""

import re

from gandalf.change.change import Change
from gandalf.change.diff import indent_of
from gandalf.change.regex import lazy_regex
from gandalf.change.secrets import MARKER
from gandalf.code.imports.cascade import cascade
from gandalf.code.outline import outline
from gandalf.code.project import Project
from gandalf.report.finding import MODEL_SOURCE, Edit, Finding, PlaceRole, in_scope
from gandalf.report.places import name_cause
from gandalf.report.report import Dropped
from gandalf.review.grounding.causes import place_at_cause
from gandalf.review.grounding.placing import find_places, is_changed, likeliest_change, place, place_elsewhere
from gandalf.review.reading import ProjectFiles
from gandalf.review.requests.answers import ProposedFinding
from gandalf.translations import Message

NOT_THERE = Message("its evidence does not stand in the file")
UNAFFECTED = Message("its evidence is on lines that the change neither touches nor affects")
_OUTSIDE = Message("its file is not part of the change, nor of the code around it")
_MAX_PLACES = 50
# In characters. A quote that is in its own file too must be longer, or its copy elsewhere may be chance.
_MIN_QUOTE, _MIN_REPEATED_QUOTE = 6, 24


_NEXT_TO = 3
# Without a syntax tree, this stands in for "in the same function".
_NEARBY = 30
_FUNCTIONS = lazy_regex(
    r"(?:generator_)?function(?:_declaration|_definition|_expression)?|arrow_function|method_definition"
)


def ground_places(proposal: ProposedFinding, project: Project) -> list[Finding | Dropped]:
    """Each place stands or falls by its own quote. Only the first holds the edits."""
    if not proposal.other_places:
        return [ground(proposal, project)]
    cause = name_cause(proposal.file, proposal.title, proposal.explanation)
    rest = proposal.copy_with(edits=[], impacted=[proposal.file, *proposal.impacted])
    main, places = ground(proposal, project), []
    for each in (ground(rest.copy_with(**dict(other)), project) for other in proposal.other_places):
        path = each.finding.file if isinstance(each, Dropped) and each.reason == UNAFFECTED else None
        if path and path not in project.change.files and isinstance(main, Finding):
            # No import ties it to the change, as with a link to a route, so no record could follow it.
            main = main.copy_with(impacted=keep_existing_paths([*main.impacted, path], project.change))
        else:
            places.append(_as_place(each, cause, PlaceRole.FURTHER))
    return [_as_place(main, cause, PlaceRole.MAIN), *places]


def _as_place(found: Finding | Dropped, cause: str, role: PlaceRole) -> Finding | Dropped:
    if isinstance(found, Dropped):
        return found.copy_with(finding=_as_place(found.finding, cause, role))
    return found.copy_with(cause=cause, role=role)


def ground(proposal: ProposedFinding, project: Project) -> Finding | Dropped:
    named = (resolve_path(path, project.change) for path in (proposal.file, *(edit.path for edit in proposal.edits)))
    change = project.derive(ProjectFiles).including(named)
    finding = _as_claimed(proposal, change)
    if not in_scope(finding, change.settings):
        return Dropped(finding=finding, reason=Message("the scope {scope} is switched off", scope=finding.scope))
    if finding.file not in change.files and finding.file not in change.texts:
        moved = None if _may_exist(finding, change) else place_elsewhere(finding, change, _MIN_QUOTE, misquoted=True)
        return moved or Dropped(finding=finding, reason=_OUTSIDE)
    if _is_about_the_file_itself(finding, change):
        return _at_the_file(finding)
    places = find_places(finding, change)
    for lines in [*places[:_MAX_PLACES], *filter(is_changed, places[_MAX_PLACES:])]:
        if is_changed(lines) or _is_affected(project, finding.file, lines[0].new, lines[-1].new):
            return place(finding, lines)
    if places:
        return Dropped(finding=place(finding, places[0]), reason=UNAFFECTED)
    return place_elsewhere(finding, change, _MIN_QUOTE) or Dropped(finding=finding, reason=NOT_THERE)


def place_dropped(dropped: Dropped, change: Change) -> Finding | None:
    """Place a dropped finding on the changed lines that it is about, if there are any."""
    finding = dropped.finding
    if not in_scope(finding, change.settings):
        return None
    if dropped.reason == NOT_THERE and (file := change.files.get(finding.file)):
        if not finding.severity.reaches(change.settings.fail_on):
            return None
        has_lines = file.added or file.removed
        return place(finding, [likeliest_change(finding, file)]) if has_lines else _at_the_file(finding)
    if not _may_exist(finding, change):
        return None
    quoted = dropped.reason == UNAFFECTED
    moved = place_elsewhere(finding, change, _MIN_REPEATED_QUOTE if quoted else _MIN_QUOTE)
    return moved or place_at_cause(finding, change, quoted)


def resolve_path(path: str, change: Change) -> str:
    """The path as the bundle spells it, where the model added or left out a prefix, or used a file's old name."""
    bare = path.strip().replace("\\", "/").removeprefix("./").removeprefix("/")
    forms = (path, bare, bare.removeprefix("a/"), bare.removeprefix("b/"))
    known = (form for form in forms if form in change.files or form in change.texts)
    renamed = (file.path for file in change.files.values() if file.old_path in forms)
    listed = (form for form in forms if form in (change.bundle.paths or ()))
    if found := next(known, None) or next(renamed, None) or next(listed, None):
        return found
    longer = [each for each in change.files if each.endswith(f"/{bare}")]
    return longer[0] if len(longer) == 1 else path


def keep_existing_paths(paths: list[str], change: Change) -> list[str]:
    named = dict.fromkeys(resolve_path(path, change) for path in paths)
    return [path for path in named if path in change.texts or path in (change.bundle.paths or ())]


def _may_exist(finding: Finding, change: Change) -> bool:
    paths = change.bundle.paths
    return paths is None or finding.file in paths or finding.file in change.texts


def _as_claimed(proposal: ProposedFinding, change: Change) -> Finding:
    path = resolve_path(proposal.file, change)
    return Finding(
        **proposal.model_dump(include={"severity", "scope", "category", "evidence", "fix"}),
        title=" ".join(proposal.title.split()) or proposal.category.value,
        file=path,
        line=max(proposal.line, 1),
        end_line=max(proposal.line, 1),
        explanation=f"{proposal.explanation.strip()} {proposal.scenario.strip()}".strip(),
        edits=_usable_edits(proposal, change),
        impacted=[each for each in keep_existing_paths(proposal.impacted, change) if each != path],
        source=MODEL_SOURCE,
    )


def _usable_edits(proposal: ProposedFinding, change: Change) -> list[Edit]:
    """All or none, since half a correction is a new defect. A secret's mask must never be written into code."""
    edits = [Edit(path=resolve_path(e.path, change), search=e.search, replace=e.replace) for e in proposal.edits]
    apply = all(edit.search and change.texts.get(edit.path, "").count(edit.search) == 1 for edit in edits)
    return edits if apply and not any(MARKER.search(edit.search + edit.replace) for edit in edits) else []


def _is_about_the_file_itself(finding: Finding, change: Change) -> bool:
    """A move, a new mode or a deleted binary has no line to quote."""
    file = change.files.get(finding.file)
    return bool(file and not file.hunks and any(path in finding.evidence for path in (file.path, file.old_path)))


def _at_the_file(finding: Finding) -> Finding:
    return finding.copy_with(line=1, end_line=1, evidence=finding.file)


def _is_affected(project: Project, path: str, first: int, last: int) -> bool:
    """Whether unchanged lines are next to a change or in a changed function, or use something that was redeclared."""
    callers = (caller.rpartition(":") for each in project.derive(cascade) for caller in each.callers)
    if any(file == path and first - _NEXT_TO <= int(line) <= last + _NEXT_TO for file, _, line in callers):
        return True
    if not (diff := project.change.files.get(path)):
        return False
    if not diff.hunks:
        return True  # a file that moves or changes its mode does so with all its lines
    rows = project.change.texts.get(path, "").split("\n")
    start, end = _function_around(project, path, rows, first, last)
    if any(start <= line.new <= end for line in diff.added + diff.removed):
        return True
    sides = [(project.head(path), diff.added_numbers), (project.base(path), {line.old for line in diff.removed})]
    redeclared = {s.name.rpartition(".")[2] for file, lines in sides for s in outline(file) if s.line in lines}
    return not redeclared.isdisjoint(re.findall(r"[\w$]+", "\n".join(rows[first - 1 : last])))


def _function_around(project: Project, path: str, rows: list[str], first: int, last: int) -> tuple[int, int]:
    file = project.head(path)
    is_markup = file.language.is_embedded and not "".join(file.code_rows[first - 1 : last]).strip()
    if is_markup or not (file.is_whole and file.is_code):
        return first - _NEARBY, last + _NEARBY
    offset = file.tree.line_starts[min(first, len(rows)) - 1] + indent_of("".join(rows[first - 1 : first]))
    node = file.root.at(offset, offset + 1)
    functions = [each for each in (node, *node.ancestors()) if _FUNCTIONS.fullmatch(each.exact_type)]
    lines = [first - _NEXT_TO, last + _NEXT_TO, *(line for each in functions for line in (each.line, each.end_line))]
    return min(lines), max(lines)
