"""Making the bundle of the change between two revisions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from gandalf.change.bundle import Bundle, Purpose, Tree
from gandalf.change.change import Change
from gandalf.change.diff import FileDiff
from gandalf.change.limits import MAX_BUNDLE_BYTES, MAX_SCANNER_BYTES, check_size
from gandalf.change.modules import group_by_module, spec_paths
from gandalf.change.paths import is_key_store
from gandalf.change.priority.ranking import Ranking
from gandalf.change.rehearsal import Rehearsal
from gandalf.change.scanners import ScannerRun
from gandalf.change.secrets.leaks import CommitFile, CommitHistory
from gandalf_cli.bundling.changed_files import collect, other_owner
from gandalf_cli.bundling.configuration import Configuration, read_base
from gandalf_cli.bundling.hiding import HidingReader
from gandalf_cli.bundling.masking import held_by, known_elsewhere
from gandalf_cli.bundling.snapshot import GitSnapshot
from gandalf_cli.git.repository import GitTree, Repository
from gandalf_cli.git.search import read_commits
from gandalf_cli.storage import state_folder


def read_change(
    repository: Repository,
    base: str,
    head: str,
    configuration: Configuration | None = None,
    prepare_review: Callable[[], object] = lambda: None,
    /,
    **fields: Any,
) -> Change:
    """The redacted change between two commits or trees, given by id. `fields` are set on its bundle.

    If the change is due for a review, `prepare_review` is called while git searches the repository.
    """
    before, after = repository.tree(base), repository.tree(head)
    configuration = configuration or read_base(before, after, repository.prefix, strict=False)
    settings = configuration.settings
    notes = [*fields.get("notes", ()), *configuration.notes]
    # A scan's base only tells which files are scanned. It has no history, and no say in how they are read.
    is_scan = fields.get("purpose") is Purpose.SCAN
    trusted = after if is_scan else before
    hidden = HidingReader(trusted, after, configuration, repository.prefix)
    files, texts, moved, is_skipped = collect(repository, base, head, settings, hidden.is_hidden, notes.append)
    check_size("bundle", sum(map(len, texts.values())), MAX_BUNDLE_BYTES)
    modules = group_by_module((file.path for file in files), settings)
    commits, owner_of = [] if is_scan else repository.commits(base, head), other_owner(settings, before, after)
    history = CommitHistory(
        _not_in_diff(read_commits(repository, base, commits, notes.append), files),
        lambda path: owner_of(path) is None,
        partial(held_by, repository, base),
    )
    background, ranking = {}, Ranking(settings.priority)
    if is_reviewed := not (fields.get("checks_only") or all(ranking.skipped_as(file.path) for file in files)):
        from gandalf_cli.bundling.background import read_background  # only an audit with the model waits for it

        background = read_background(repository, trusted, commits, files, hidden.is_hidden)
    rehearsals = []
    if (configuration.rehearse or (settings.database.rehearse and settings.enabled and not is_scan)) and not is_skipped:
        rehearsals = _rehearse(repository, before, after, files, configuration)
    if scanners := _scan(repository, before, after, files, configuration, is_scan):
        texts |= after.read(sorted(_unshown(scanners, files) - texts.keys()))
    bundle = Bundle.parse(
        {
            "project": settings.project or repository.name,
            "base": base,
            "head": head,
            "commits": commits,
            "subject": repository.subject(head),
            "diff": "",
            "files": texts,
            "paths": after.paths,
            "settings": configuration.text,
            "specs": trusted.read(path for module in modules for path in spec_paths(module, settings)),
            "rehearsals": rehearsals,
            "scanners": scanners,
            **background,
            **fields,
            "notes": notes,
        }
    )
    known = known_elsewhere(repository, head, bundle, files, notes.append, prepare_review if is_reviewed else None)
    change = Change.of(bundle.model_copy(update={"notes": notes}), settings, files, history, known)
    if (configuration.for_agent or not is_skipped or scanners or change.brings_secret) and (
        hiding := hidden.of(files, moved)
    ):
        change = replace(change, bundle=change.bundle.model_copy(update={"hiding": hiding}))
    return replace(change, snapshot=GitSnapshot(repository, head, change))


def _rehearse(
    repository: Repository, base: Tree, head: Tree, files: list[FileDiff], configuration: Configuration
) -> list[Rehearsal]:
    from gandalf.database.paths import migration_folders  # most projects do not wait for these to load

    if not (folders := migration_folders(path for file in files for path in (file.path, file.old_path))):
        return []
    from gandalf_cli.rehearsal.run import rehearse

    cache = state_folder(repository) / "rehearsals"
    return rehearse(folders, base, head, configuration.settings, cache, may_install=configuration.install_rehearsal)


def _scan(
    repository: Repository,
    base: GitTree,
    head: GitTree,
    files: list[FileDiff],
    configuration: Configuration,
    is_scan: bool,
) -> list[ScannerRun]:
    """A first audit has no base to take the rules from."""
    runs: list[ScannerRun] = []
    if configuration.sarif:
        from gandalf_cli.scanners.sarif_files import read_sarif_files  # most audits do not wait for these to load

        texts = head.read(file.path for file in files if file.added)
        runs += read_sarif_files(configuration.sarif, files, repository.root, head.paths, texts)
    if configuration.runs_scanners and configuration.settings.scanners:
        from gandalf_cli.scanners.declared import run_scanners

        rules = repository.tree(named) if (named := configuration.scanner_rules) else base if base.paths else head
        runs += run_scanners(configuration.settings, files, base, head, rules, is_scan)
    check_size("scanners", sum(len(each.model_dump_json()) for each in runs), MAX_SCANNER_BYTES)
    return runs


def _unshown(scanners: list[ScannerRun], files: list[FileDiff]) -> set[str]:
    """The files with a result on lines that the change does not add. The engine quotes them."""
    added = {file.path: file.added_numbers for file in files}
    results = (each for run in scanners for each in run.results if each.line and not each.package)
    return {each.path for each in results if not {each.line, each.end_line or each.line} <= added.get(each.path, set())}


def _not_in_diff(commits: list[CommitFile], files: list[FileDiff]) -> list[CommitFile]:
    """Of what the commits wrote, what the diff does not show. The diff is searched for secrets anyway."""
    shown = {file.path: {line.text for line in file.added} for file in files} if commits else {}
    transient = {file.path for _, file in commits if not shown.get(file.path, set()) >= {x.text for x in file.added}}
    return [each for each in commits if each.file.path in transient or is_key_store(each.file.path)]
