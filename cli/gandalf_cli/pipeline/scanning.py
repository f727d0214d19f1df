"""Reading a commit's tree for a scan, as a change that adds its files, and telling how it stands to the live commit."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gandalf.change.bundle import LiveCommit, Purpose
from gandalf.change.change import Change
from gandalf.change.unified_diff.writer import write_diff
from gandalf.checks.run import run_checks
from gandalf.code.project import Project, quick_collections
from gandalf.errors import InputError
from gandalf.report.fingerprint import add_fingerprints
from gandalf.service.api.capacity import check_body, check_change
from gandalf.translations import Message, list_first
from gandalf_cli.bundling.configuration import Configuration, read_working_settings
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.scratch_repo import ScratchRepo
from gandalf_cli.pipeline.next_steps import write_command
from gandalf_cli.pipeline.options import Options
from gandalf_cli.terminal import say

_MAX_NAMED = 5


def select_scan(options: Options, gate: Gate, repository: Repository, typed: Sequence[str]) -> Change:
    """`typed` are the paths to scan, as seen from here. A scan gates nothing, so the settings on disk hold."""
    if not options.head and not repository.lookup("HEAD"):
        raise InputError("the repository has no commit yet: commit first, or run `gandalf audit --worktree`")
    head, live = _resolve_commit(repository, options.head or "HEAD"), gate.live()
    paths = [_from_root(each, repository, head) for each in typed]
    on_disk, overridden = read_working_settings(repository, options.config), partial(gate.hiding, gate.target.project)
    configuration = replace(on_disk, overridden=overridden, rehearse=options.rehearse, scanner_rules=head)
    named = [Message("Only these paths were scanned: {names}.", names=list_first(paths, _MAX_NAMED))] if paths else []
    notes = [*named, *_note_live(options, gate, head, live), *_note_uncommitted(options, repository)]
    # With `paths` in the settings, part of the tree is another project's, and is not sent.
    if not configuration.settings.paths and (memory_mb := gate.memory_mb()):
        _refuse_if_too_large(repository, paths, head, memory_mb)
    read = partial(_read_tree, repository, paths, configuration, project=gate.target.project)
    standing = LiveCommit(commit=live) if live else None
    if live and live != head:
        say(f"Checking the live commit, {live[:8]}, to tell which findings are live")
        fingerprints = _check(read(_resolve_commit(repository, live), checks_only=True))
        changed = repository.tree(head).differs_from(repository.tree(live))
        standing = LiveCommit(commit=live, changed=changed, fingerprints=fingerprints)
    return read(head, environment=options.environment, live=standing, notes=notes)


def _read_tree(
    repository: Repository, paths: list[str], configuration: Configuration, commit: str, **fields: object
) -> Change:
    repository, base = _make_base(repository, paths, commit)
    return read_change(repository, base, commit, configuration, **fields, purpose=Purpose.SCAN, base=None)


def _make_base(repository: Repository, paths: list[str], commit: str) -> tuple[Repository, str]:
    """The commit's tree without the files to scan, and a repository that has that tree."""
    if not paths:
        return repository, repository.empty_tree
    scratch = ScratchRepo(repository)
    scratch.git("read-tree", commit)
    scratch.git("--literal-pathspecs", "rm", "--cached", "-r", "--force", "--quiet", "--ignore-unmatch", "--", *paths)
    return scratch.repository, scratch.git("write-tree", "--missing-ok")


def _refuse_if_too_large(repository: Repository, paths: list[str], commit: str, memory_mb: int) -> None:
    """By the diff alone, which takes seconds. The service would say the same once the whole bundle had been made."""
    repository, base = _make_base(repository, paths, commit)
    diff = write_diff(repository.changed_files(base, commit))
    check_body(len(diff), memory_mb)
    check_change(diff, {}, memory_mb)


def _check(change: Change) -> list[str]:
    with quick_collections(change):
        return [each.fingerprint for each in add_fingerprints(run_checks(Project(change)).findings, change)]


def _resolve_commit(repository: Repository, revision: str) -> str:
    if commit := repository.lookup(repository.resolve(revision)):
        return commit
    raise InputError(f"{revision} is no commit: name the commit to scan")


def _from_root(typed: str, repository: Repository, head: str) -> str:
    path = Path(os.path.relpath(repository.root / repository.prefix / typed, repository.root)).as_posix()
    if not typed or not any(_holds(path, each) for each in repository.tree(head).paths):
        raise InputError(f"the commit {head[:8]} has no file or folder {typed!r}: name one that is committed")
    return path


def _holds(folder: str, path: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def _note_live(options: Options, gate: Gate, head: str, live: str | None) -> Iterator[str]:
    if live is None:
        yield Message(
            "No deploy is on record for {target}, so this commit stands for what is live. Record one: {command}",
            target=gate.target,
            command=write_command(options, "deployed", "REV"),
        )
    elif live != head:
        yield Message(
            "This is not the live commit, {live}. Only what that has too is on record as live. To scan it: {command}",
            live=live[:8],
            command=write_command(options, "scan", "--head", live[:12]),
        )


def _note_uncommitted(options: Options, repository: Repository) -> Iterator[str]:
    if options.head or repository.is_bare:
        return
    if rows := repository.status("--untracked-files=normal", "--ignore-submodules=dirty"):
        yield Message(
            "Left out, since it is not committed: {names}. To audit it: {command}",
            names=list_first([row[3:] for row in rows], _MAX_NAMED),
            command=write_command(options, "audit", "--worktree", *["--checks-only"] * options.checks_only),
        )
