"""Running the scanners of the base's settings on a change."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.scanners import ScannerResult, ScannerRun, is_due
from gandalf.errors import InputError, UnavailableError
from gandalf.settings import Settings
from gandalf.settings.scanners import declared_scanners
from gandalf.translations import Message, list_first
from gandalf_cli.git.repository import GitTree
from gandalf_cli.scanners.comparison import new_results
from gandalf_cli.scanners.program import ScannerProgram, regular_files
from gandalf_cli.scanners.results import ResultReader, find_failure
from gandalf_cli.scanners.suppressions import (
    Suppressions,
    any_directive,
    report_config_edit,
    report_suppressed_edits,
    report_suppressions,
)
from gandalf_cli.scanners.untrusted_checkout import find_untrusted_checkouts

_MAX_NAMED = 3


def run_scanners(
    settings: Settings, files: Sequence[FileDiff], base: GitTree, head: GitTree, rules: GitTree, is_scan: bool = False
) -> Iterator[ScannerRun]:
    """One for each scanner that reads a changed file, or whose own files are changed."""
    for scanner in declared_scanners(settings).values():
        program = ScannerProgram(scanner, rules)
        edited = [file for file in files if program.is_config(file.path) or program.is_config(file.old_path)]
        due = [file for file in files if is_due(scanner, file)]
        if not (edited or due):
            continue
        read = [file for file in files if scanner.reads(file.path) or scanner.reads(file.old_path)]
        run = _run(program, read, base, head, is_scan)
        # On a first audit the rules are the head's own, and nothing is waiting to come into force.
        results = [*run.results, *(report_config_edit(scanner.name, file) for file in edited if rules is not head)]
        graded = [
            each.model_copy(update={"severity": scanner.severity_of(each.rule) or each.severity}) for each in results
        ]
        yield run.model_copy(update={"results": graded})


def scan(
    program: ScannerProgram,
    tree: GitTree,
    targets: Sequence[str],
    files: Mapping[str, FileDiff],
    without: Suppressions | None = None,
) -> list[ScannerResult]:
    """All that it finds. One in a file that the tree lacks is kept, as being about no file."""
    runs, folder = program.run(tree, targets, without)
    results, tracked = [], set(tree.paths)
    texts = tree.read(targets) if any(run.results for run in runs) else {}
    for run in runs:
        if failure := find_failure(run, targets, program.mask):
            raise UnavailableError(failure.replace(f"{folder}/", ""))
        reader = ResultReader(run, program.scanner.name, files, texts, folder, program.mask)
        for result in (each for each in run.results or [] if each.stands):
            written = run.path(result, folder)
            path = written if written in tracked else reader.changed_path(written)
            results.append(reader.read(result, path if path in tracked else ""))
    if program.scanner.name == "zizmor":
        results += find_untrusted_checkouts(tree.read(targets))
    # Some scanners write their results in the order in which their threads end.
    return sorted(set(results), key=lambda each: (each.path, each.line, each.column, each.rule, each.title))


def _run(program: ScannerProgram, files: list[FileDiff], base: GitTree, head: GitTree, is_scan: bool) -> ScannerRun:
    scanner = program.scanner
    due = {file.path: file for file in files if is_due(scanner, file) and not program.is_config(file.path)}
    present = regular_files(head, list(due))
    unread = [path for path, file in due.items() if file.status is not FileStatus.DELETED and path not in present]
    remark = Message("it did not read {paths}, in a submodule or behind a link.", paths=list_first(unread, _MAX_NAMED))
    targets = program.targets(head, list(due))
    paths = list(due) if scanner.settings.whole_tree else targets
    run = ScannerRun(name=scanner.name, paths=paths, remarks=[remark] if unread else [])
    if not run.paths:
        return run
    # A scan shows every line as added, and takes the comments that silence a scanner as being in force.
    edited = [] if is_scan else files
    known = Suppressions.find(edited, lambda _: scanner.marker)
    try:
        if named := sorted(program.named_files & due.keys()):
            cause = Message(
                "its command names {path}: list a script in `config`, and give targets as `.`", path=named[0]
            )
            raise UnavailableError(cause)
        found = scan(program, head, targets, due, known)
    except (InputError, UnavailableError) as error:
        return run.model_copy(update={"failure": str(error)})
    # A preset's comments are all known.
    possible = Suppressions.find(edited, partial(any_directive, scanner)) if scanner.settings.command else known
    hidden, comments = _find_hidden(partial(scan, program, head, targets, due), found, known, possible)
    old = _scan_base(program, files, base) if found or hidden else []
    new = new_results([*found, *hidden], old, files, base, head)
    own = [*report_suppressions(scanner.name, comments), *report_suppressed_edits(scanner, edited, known)]
    read = {*program.known_read(head, list(present)), *(each.path for each in found)}
    results = [*new, *(each for each in own if each.path in due)]
    return run.model_copy(update={"results": results, "read": [path for path in paths if path in read]})


def _find_hidden(
    rescan: Callable[[Suppressions], list[ScannerResult]],
    found: list[ScannerResult],
    known: Suppressions,
    possible: Suppressions,
) -> tuple[list[ScannerResult], Mapping[str, list[int]]]:
    """What new comments of no known form hide, as a run without them shows, and all the comments to report."""
    if possible.lines == known.lines:
        return [], known.lines
    try:
        seen = {(each.rule, each.path, each.line) for each in found}
        hidden = [each for each in rescan(possible) if (each.rule, each.path, each.line) not in seen]
    except (InputError, UnavailableError):
        return [], possible.lines
    comments = defaultdict(set, {path: set(lines) for path, lines in known.lines.items()})
    for result in hidden:
        if lines := possible.lines.get(result.path):  # the nearest that is not below it
            comments[result.path].add(lines[max(bisect_right(lines, result.end_line) - 1, 0)])
    return hidden, {path: sorted(lines) for path, lines in comments.items()}


def _scan_base(program: ScannerProgram, files: list[FileDiff], base: GitTree) -> list[ScannerResult]:
    """If it fails there, nothing is known to be old. The change may be the repair of what it could not read."""
    former = [file.old_path for file in files if file.status not in (FileStatus.ADDED, FileStatus.COPIED)]
    with suppress(InputError, UnavailableError):
        return scan(program, base, targets, {}) if (targets := program.targets(base, former)) else []
    return []
