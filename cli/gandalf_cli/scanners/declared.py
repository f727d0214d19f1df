"""Running the scanners of the base's settings on a change."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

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
from gandalf_cli.scanners.suppressions import find_suppressions, report_config_edit, report_suppressions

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
    suppressions: Mapping[str, list[int]],
) -> list[ScannerResult]:
    """All that it finds. One in a file that the tree lacks is kept, as being about no file."""
    runs, folder = program.run(tree, targets, suppressions)
    results, tracked = [], set(tree.paths)
    for run in runs:
        if failure := find_failure(run, targets):
            raise UnavailableError(failure.replace(f"{folder}/", ""))
        reader = ResultReader(run, program.scanner.name, files, folder)
        for result in (each for each in run.results or [] if each.stands):
            written = run.path(result, folder)
            path = written if written in tracked else reader.changed_path(written)
            results.append(reader.read(result, path if path in tracked else ""))
    # Some scanners write their results in the order in which their threads end.
    return sorted(set(results), key=lambda each: (each.path, each.line, each.column, each.rule, each.title))


def _run(program: ScannerProgram, files: list[FileDiff], base: GitTree, head: GitTree, is_scan: bool) -> ScannerRun:
    scanner = program.scanner
    due = {file.path: file for file in files if is_due(scanner, file) and not program.is_config(file.path)}
    targets = list(regular_files(head, list(due)))
    unread = [path for path, file in due.items() if file.status is not FileStatus.DELETED and path not in targets]
    remark = Message("it did not read {paths}, in a submodule or behind a link.", paths=list_first(unread, _MAX_NAMED))
    run = ScannerRun(name=scanner.name, paths=targets, remarks=[remark] if unread else [])
    if scanner.settings.whole_tree and due:
        run = run.model_copy(update={"paths": list(due)})
    if not run.paths:
        return run
    # A scan shows every line as added, and takes the comments that silence a scanner as being in force.
    silenced = {} if is_scan else find_suppressions(files, scanner.marker)
    added = {path: lines for path, lines in silenced.items() if path in due}
    try:
        if named := sorted(program.named_files & due.keys()):
            cause = Message(
                "its command names {path}: list a script in `config`, and give targets as `.`", path=named[0]
            )
            raise UnavailableError(cause)
        found = scan(program, head, program.targets(head, targets), due, added)
    except (InputError, UnavailableError) as error:
        return run.model_copy(update={"failure": str(error)})
    old = _scan_base(program, files, base) if found else []
    new = new_results(found, old, files, base, head)
    return run.model_copy(update={"results": [*new, *report_suppressions(scanner.name, added)]})


def _scan_base(program: ScannerProgram, files: list[FileDiff], base: GitTree) -> list[ScannerResult]:
    """If it fails there, nothing is known to be old. The change may be the repair of what it could not read."""
    former = [file.old_path for file in files if file.status not in (FileStatus.ADDED, FileStatus.COPIED)]
    with suppress(InputError, UnavailableError):
        return scan(program, base, targets, {}, {}) if (targets := program.targets(base, former)) else []
    return []
