"""From the flags to the change that they mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gandalf.change.bundle import EMPTY_DIFF, Bundle, Purpose
from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.change.limits import MAX_DIFF_BYTES
from gandalf.change.paths import is_settings_file
from gandalf.change.priority.classifier import UNKNOWN_BINARY, UNKNOWN_LONG
from gandalf.change.unified_diff.reader import decode_diff, read_diff
from gandalf.errors import InputError
from gandalf.report.fingerprint import add_fingerprints
from gandalf.report.legacy_fingerprints import add_legacy_fingerprints
from gandalf.settings import SETTINGS_FILE, Settings
from gandalf.translations import Message, Translator, list_first
from gandalf_cli.bundling.configuration import read_base, read_file, read_hiding, read_tree
from gandalf_cli.bundling.description import read_description
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.gates.gate import Gate, uses_service
from gandalf_cli.git.merging import automatic_merge, holds_changes, merge_head
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.next_steps import write_command
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import refuse_renaming

if TYPE_CHECKING:
    from gandalf_cli.git.worktree import CapturedTree

_MAX_NAMED = 5
_HEAD_NAMES = ("HEAD", "@")


def select_change(
    options: Options, gate: Gate, notes: Sequence[str] = (), deploying: bool = False, for_agent: bool = False
) -> Change:
    _check_flags(options)
    if options.diff:
        return _with_legacy_fingerprints(_read_bare_diff(options, gate), gate)
    repository = gate.repository or Repository.open()
    if options.worktree:
        return select_worktree(options, gate, for_agent=for_agent)
    asked, head = resolve_range(options, repository)
    base, remarks = (asked, []) if asked else _choose_base(options, repository, gate, head)
    if not deploying:
        # A base that came with a remark is the head's parent or a merge's tree, and cannot have diverged.
        remarks = [*(remarks or _note_diverged_base(options, repository, base, head))]
        remarks += _note_left_out(options, repository)
    fields = _bundle_fields(options, deploying) | {"notes": [*notes, *remarks]}
    return _read(options, gate, repository, base, head, for_agent, fields)


def select_worktree(
    options: Options, gate: Gate, captured: "CapturedTree | None" = None, for_agent: bool = False
) -> Change:
    from gandalf_cli.git.worktree import capture_worktree  # an audit of commits does not wait for it

    captured = captured or capture_worktree(gate.repository or Repository.open(), options.output, options.sarif)
    repository, head = captured.scratch.repository, captured.tree
    asked = resolve_base(options, repository)
    base, remarks = (asked, []) if asked else _choose_base(options, repository, gate, head)
    captured.refuse_conflicts(base)
    remarks = [*(remarks or _note_diverged_base(options, repository, base, head))]
    fields = _bundle_fields(options) | {"notes": [*remarks, *captured.notes, *captured.note_newly_ignored(base)]}
    if asked and repository.lookup(asked) and (tip := repository.lookup("HEAD")):
        # As a commit on top of those since the base, so that they are searched and followed as they will be.
        head, fields["commits"] = captured.scratch.commit(head, tip), repository.commits(base, tip)
    change = _read(options, gate, repository, base, head, for_agent, fields)
    if not (strays := list(_note_strays(change, captured.untracked))):
        return change
    return replace(change, bundle=change.bundle.model_copy(update={"notes": [*change.bundle.notes, *strays]}))


def write_worktree_audit(options: Options) -> str:
    flags = (["--base", options.base] if options.base else []) + ["--checks-only"] * options.checks_only
    flags += ["--rehearse"] * options.rehearse + [f"--sarif={path}" for path in options.sarif]
    return write_command(options, "audit", "--worktree", *flags)


def resolve_range(options: Options, repository: Repository) -> tuple[str | None, str]:
    """The ids of the base that was asked for, and of the head."""
    head = repository.staged_tree() if options.staged else _resolve_tip(options, repository)
    return resolve_base(options, repository), head


def resolve_base(options: Options, repository: Repository) -> str | None:
    _check_flags(options)
    left, dots, _ = options.range
    if options.base is None or dots != "...":
        return None if options.base is None else repository.resolve(left)
    merging = merge_head(repository) if options.uncommitted else None
    tips = filter(None, [_resolve_tip(options, repository), merging])
    if fork := repository.merge_base(repository.resolve(left), *tips):
        return fork
    remedy = "run `git fetch --unshallow`" if repository.is_shallow else f"compare the two trees with --base {left}"
    raise InputError(f"the two sides of {options.base} share no commit: {remedy}")


def _resolve_tip(options: Options, repository: Repository) -> str:
    return repository.resolve(options.range[2] or options.head or "HEAD")


def _check_flags(options: Options) -> None:
    if options.staged and options.worktree:
        raise InputError("--worktree includes what is staged: leave out --staged")
    if options.rehearse and options.diff:
        raise InputError("--rehearse needs the earlier migrations, which a diff lacks: name the change with --base")
    flag, right = "--staged" if options.staged else "--worktree", options.range[2]
    if options.uncommitted and (options.diff or options.head):
        raise InputError(f"{flag} names the change already: leave out --diff and --head")
    # Uncommitted work stands on HEAD, so a range may end there.
    if right and (options.head or (options.uncommitted and right not in _HEAD_NAMES)):
        raise InputError(f"{options.base} names the head already: leave out {'--head' if options.head else flag}")


def _read(
    options: Options, gate: Gate, repository: Repository, base: str, head: str, for_agent: bool, fields: dict[str, Any]
) -> Change:
    if options.config:
        configuration = read_file(options.config)
        fields["notes"] += [Message("The settings are those of {file}, given with --config.", file=options.config.name)]
    else:
        committed = repository.lookup("HEAD") if options.uncommitted and options.base is None else None
        configuration = read_base(repository.tree(committed or base), repository.tree(head), repository.prefix)
    if options.uncommitted:
        say = Translator(configuration.settings.language)
        fields |= {"head": None, "subject": say("staged" if options.staged else "worktree")}
    project = options.project or configuration.settings.project or repository.name
    if project != gate.target.project:
        note = Message(
            "The project is now named {new}. This report is filed under {old}, the name that its base has.",
            new=gate.target.project,
            old=project,
        )
        fields["notes"] += [note]
    for_agent = for_agent and not options.checks_only
    configuration = replace(configuration, overridden=partial(gate.hiding, project), for_agent=for_agent)
    configuration = replace(configuration, rehearse=options.rehearse, install_rehearsal=options.install_rehearsal)
    configuration = replace(configuration, sarif=options.sarif, runs_scanners=options.runs_scanners)
    change = read_change(repository, base, head, configuration, _load_review, **fields)
    return _with_legacy_fingerprints(change, gate)


def _load_review() -> None:
    """It takes about as long as the search that it runs beside."""
    if not uses_service():
        import_module("gandalf.review.passes.runner")


def _with_legacy_fingerprints(change: Change, gate: Gate) -> Change:
    """Format 1 hashed text that is masked now, so its fingerprints can only be worked out here, in the client."""
    if not (masked := {file.path for file in change.raw.files} if change.raw else None):
        return change
    tracked = list(gate.findings())
    if not (any(each.file in masked for each in tracked) or change.settings.dismissed or change.bundle.past_secrets):
        return change
    from gandalf.checks.run import run_checks
    from gandalf.code.project import Project

    findings = add_fingerprints(run_checks(Project(change)).findings, change)
    return add_legacy_fingerprints(change, lambda: {each.fingerprint for each in tracked}, findings)


def _choose_base(options: Options, repository: Repository, gate: Gate, head: str) -> tuple[str, list[str]]:
    if options.uncommitted:
        if theirs := merge_head(repository):
            merged = automatic_merge(repository, "HEAD", theirs)
            return merged, [Message("A merge is in progress: only what it adds to its two sides is audited.")]
        return repository.lookup("HEAD") or repository.empty_tree, []
    live = gate.live()
    base = repository.resolve(live) if live else repository.parent(head)
    refuse_renaming(options, repository, gate.target, base, head)
    if live:
        return base, []
    taken = Message("the empty tree") if base == repository.empty_tree else f"{options.head or 'HEAD'}~1"
    note = Message(
        "No deploy is on record for {target}, so the base is {base}. Record one: {command}",
        command=write_command(options, "deployed", "REV"),
        target=gate.target,
        base=taken,
    )
    return base, [note]


def _note_diverged_base(options: Options, repository: Repository, base: str, head: str) -> Iterator[str]:
    tip = repository.lookup("HEAD" if options.uncommitted else head)
    if tip and not repository.is_shallow and repository.lookup(base) and not holds_changes(repository, tip, base):
        name = options.range[0] or base[:12]
        yield Message(
            "The base, {name}, is not an ancestor of the head, so what it has gained shows here as undone. To "
            "audit only this branch's own work: --base {span}",
            name=name,
            span=f"{name}...{options.range[2] or options.head or 'HEAD'}",
        )


def _note_strays(change: Change, untracked: list[str]) -> Iterator[str]:
    """An editor's swap file needs no setting, and no decision."""
    classes = (change.classes[path] for path in untracked if path in change.classes)
    if unknown := [each.path for each in classes if each.reason in (UNKNOWN_BINARY, UNKNOWN_LONG)]:
        yield Message(
            "Untracked, and of no known type: {names}. If it is no part of the work, delete it or have git ignore it.",
            names=list_first(unknown, _MAX_NAMED),
        )


def _note_left_out(options: Options, repository: Repository) -> Iterator[str]:
    """Whoever has just written a file may think that it was audited."""
    if options.head or options.range[2] not in ("", *_HEAD_NAMES) or repository.is_bare:
        return
    rows = repository.status("--untracked-files=normal", "--ignore-submodules=dirty")
    inputs = {each.resolve() for each in options.sarif}
    paths = [row[3:] for row in rows if row[1] != " " or not options.staged]
    if not (paths := [path for path in paths if repository.root / path not in inputs]):
        return
    names, command = list_first(paths, _MAX_NAMED), write_worktree_audit(options)
    if options.staged:
        yield Message("Left out, since it is not staged: {names}. To audit it: {command}", names=names, command=command)
        return
    yield Message("Left out, since it is not committed: {names}. To audit it: {command}", names=names, command=command)
    settings = repository.root / repository.prefix / SETTINGS_FILE
    if not options.config and settings.is_file() and repository.status("--untracked-files", "--", str(settings)):
        yield Message(
            "The uncommitted {file} is not yet in force: to try it, pass it with --config.", file=SETTINGS_FILE
        )


def _read_bare_diff(options: Options, gate: Gate) -> Change:
    with click.open_file(str(options.diff), "rb") as source:
        files = read_diff(decode_diff(source.read(MAX_DIFF_BYTES + 1)))
    if not (files or options.allow_empty):
        raise InputError(f"{EMPTY_DIFF}: if nothing has changed, add --allow-empty")
    configuration, repository = read_file(options.config) if options.config else None, gate.repository
    # HEAD may hold this very diff, so one that changes the settings gets the last known ones.
    changed_settings = {path for file in files for path in (file.path, file.old_path) if is_settings_file(path)}
    hiding = Hiding()
    if repository:
        tree = repository.tree(repository.lookup("HEAD") or repository.empty_tree)
        hiding = read_hiding(tree, repository.prefix, but=changed_settings)
        if not (configuration or changed_settings) and (committed := read_tree(tree, repository.prefix)).text:
            configuration = committed
    labels = {"project": gate.target.project, "base": options.base or None, "head": options.head or None}
    known = {"settings": configuration.text, "notes": configuration.notes} if configuration else {}
    scanners = []
    if options.sarif:
        from gandalf_cli.scanners.sarif_files import read_sarif_files

        root, tracked = (repository.root, tree.paths) if repository else (Path.cwd().resolve(), [])
        scanners = list(read_sarif_files(options.sarif, files, root, tracked, {}))
    bundle = Bundle.parse(
        _bundle_fields(options) | labels | known | {"diff": "", "hiding": hiding, "scanners": scanners}
    )
    return Change.of(bundle, configuration.settings if configuration else Settings(), files)


def _bundle_fields(options: Options, deploying: bool = False) -> dict[str, Any]:
    named = {"project": options.project} if options.project else {}
    purpose = Purpose.AUDIT if not deploying else Purpose.ADVISORY if options.advisory else Purpose.DEPLOY
    return named | {
        "purpose": purpose,
        "environment": options.environment,
        "checks_only": options.checks_only,
        "build_passed": options.build_passed,
        "description": "" if options.checks_only else read_description(options.description_file),
        "experiment": options.uncommitted or bool(options.config and not deploying),
        "max_cost_usd": options.max_cost_usd,
        "own_settings": bool(options.config),
    }
