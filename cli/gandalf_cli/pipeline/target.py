"""Which project a commit belongs to. The name leads to the deploy record, so a change must not choose it."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from gandalf.change.paths import is_settings_file
from gandalf.errors import InputError
from gandalf.records.reports import Entry
from gandalf.settings import SETTINGS_FILE, load_settings
from gandalf_cli.bundling.configuration import read_file, read_tree
from gandalf_cli.gates.gate import DeployTarget, Gate, uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options

_MAX_EDITS = 20
_WHOLE = 36
_NAMED = 3


def connect(options: Options, repository: Repository | None, emergency: bool = False) -> Gate:
    return open_gate(choose_target(options, repository), repository, emergency)


def choose_target(options: Options, repository: Repository | None) -> DeployTarget:
    """The project and environment that the flags, the settings or the repository name."""
    return DeployTarget(options.project or _project_name(options, repository), options.environment)


def open_gate(target: DeployTarget, repository: Repository | None, emergency: bool = False) -> Gate:
    """In an `emergency` the gate does without a service or an origin that is down."""
    if uses_service():
        from gandalf_cli.gates.remote.gate import EmergencyGate, RemoteGate

        return (EmergencyGate if emergency else RemoteGate)(target, repository)
    from gandalf_cli.gates.standalone.gate import StandaloneGate

    return StandaloneGate(target, repository, emergency)


def _project_name(options: Options, repository: Repository | None) -> str:
    named = read_file(options.config).settings.project if options.config else None
    if named or not repository:
        return named or "default"
    head = options.range[2] or options.head or "HEAD"
    return name_at(repository, repository.lookup(head) or repository.empty_tree)


def name_at(repository: Repository, revision: str) -> str:
    return read_tree(repository.tree(revision), repository.prefix).settings.project or repository.name


def check_name(repository: Repository, target: DeployTarget, base: str, head: str, fetch: bool = False) -> None:
    """Refuses a base that was reached through a new name, while the old name's record has another."""
    for former in dict.fromkeys([name_at(repository, base), *_names_given_up(repository, target.project, head)]):
        live = open_gate(target._replace(project=former), repository).live(fetch) if former != target.project else None
        if live and live != base:
            raise InputError(
                f"the change renames the project {former} to {target.project}, which would leave its "
                f"deploy record behind: pass --base {live[:12]}, or name the one that you mean with --project"
            )


def _names_given_up(repository: Repository, project: str, head: str) -> Iterator[str]:
    """Those that this folder dropped for another folder's name, whose deploys then move the base."""
    if sum(map(is_settings_file, repository.tree(head).paths)) < 2 and not repository.prefix:
        return
    files = [str(folder / SETTINGS_FILE) for folder in PurePosixPath(repository.prefix, SETTINGS_FILE).parents]
    edits = ("--literal-pathspecs", "rev-list", "--first-parent", f"--max-count={_MAX_EDITS}", head, "--", *files)
    for commit in repository.git(*edits).split():
        if (before := repository.lookup(f"{commit}^")) and (former := name_at(repository, before)) != project:
            if _is_claimed(repository, before, project):
                yield former
            return


def _is_claimed(repository: Repository, revision: str, project: str) -> bool:
    tree = repository.tree(revision)
    texts = tree.read(filter(is_settings_file, tree.paths)).values()
    return any((load_settings(text)[0].project or repository.name) == project for text in texts)


def complete_id(start: str, target: DeployTarget, repository: Repository | None) -> str:
    """The one id that starts so, in any environment of the project."""
    if len(start) == _WHOLE:
        return start
    found = [each.id for each in find_entries(start, target, repository)]
    if not found:
        raise InputError(f"the project {target.project} has no report {start}: see `gandalf reports`")
    if len(found) > 1:
        named = ", ".join(found[:_NAMED]) + ", …" * (len(found) > _NAMED)
        raise InputError(f"{len(found)} reports start with {start} ({named}): give more of the id")
    return found[0]


def find_entries(start: str, target: DeployTarget, repository: Repository | None) -> list[Entry]:
    entries: Iterable[Entry]
    if uses_service():
        from gandalf_cli.gates.remote.gate import RemoteGate

        entries = RemoteGate(target, repository).search(start)
    else:
        from gandalf_cli.gates.standalone.ledger import Ledger

        entries = Ledger(target.project, repository).read().entries
    return [each for each in entries if each.id.startswith(start)]
