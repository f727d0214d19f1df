"""From the flags to the project, its gate and its reports."""

from collections.abc import Iterator
from contextlib import suppress

from gandalf.change.paths import is_settings_file
from gandalf.errors import InputError
from gandalf.report.finding import Category
from gandalf.settings import load_settings
from gandalf_cli.bundling.configuration import read_file, read_tree, settings_paths
from gandalf_cli.gates.gate import DeployTarget, Gate, no_such, uses_service
from gandalf_cli.git.fetching import fetch_commit
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, ask_reason

_MAX_SETTINGS_EDITS = 20
_ID_LENGTH = 36
_MAX_NAMED = 3
# Of the reports that raised secrets: those with open ones, then the latest.
_MAX_SEARCHED = 10


def connect(options: Options, repository: Repository | None, emergency: bool = False) -> Gate:
    return open_gate(choose_target(options, repository), repository, emergency)


def choose_target(options: Options, repository: Repository | None) -> DeployTarget:
    """The project and environment that the flags, the settings or the repository name."""
    project = _named_by_flags(options)
    if repository and not project:
        head = repository.lookup(options.range[2] or options.head or "HEAD")
        project = _name_at(repository, head or repository.empty_tree)
    return DeployTarget(project or "default", options.environment)


def open_gate(target: DeployTarget, repository: Repository | None, emergency: bool = False) -> Gate:
    """In an `emergency` the gate does without a service or an origin that is down."""
    if uses_service():
        from gandalf_cli.gates.remote.gate import EmergencyGate, RemoteGate

        return (EmergencyGate if emergency else RemoteGate)(target, repository)
    from gandalf_cli.gates.standalone.gate import StandaloneGate

    return StandaloneGate(target, repository, emergency)


def ask_decision_reason(given: str | None, gate: Gate) -> str:
    """It may quote a secret that another clone found, in a commit which this one has not pulled."""

    def list_commits() -> Iterator[str]:
        secrets = [each for each in gate.findings() if each.category is Category.SECRETS]
        secrets.sort(key=lambda each: (each.status.active, each.first_seen), reverse=True)
        for report_id in list(dict.fromkeys(each.report_id for each in secrets if each.report_id))[:_MAX_SEARCHED]:
            with suppress(InputError):
                head, repository = gate.report(report_id).head, gate.repository
                if repository and head and (repository.lookup(head) or fetch_commit(repository, head)):
                    yield head

    return ask_reason(given, gate.repository, commits=list_commits())


def complete_id(start: str, gate: Gate) -> str:
    """The one id that starts so, in any environment of the project."""
    if len(start) == _ID_LENGTH:
        return start
    found = [each.id for each in gate.search(start)]
    if not found:
        raise no_such(gate, f"report {start}", "reports")
    if len(found) > 1:
        named = ", ".join(found[:_MAX_NAMED]) + ", …" * (len(found) > _MAX_NAMED)
        raise InputError(f"{len(found)} reports start with {start} ({named}): give more of the id")
    return found[0]


def refuse_renaming(
    options: Options, repository: Repository, target: DeployTarget, base: str, head: str, fetch: bool = False
) -> None:
    """The project's name leads to its deploy record, so a change must not choose its own base by renaming it."""
    if _named_by_flags(options):
        return
    for former in dict.fromkeys([_name_at(repository, base), *_former_names(repository, target.project, head)]):
        live = open_gate(target._replace(project=former), repository).live(fetch) if former != target.project else None
        if live and live != base:
            raise InputError(
                f"the change renames the project {former} to {target.project}, which would leave its "
                f"deploy record behind: pass --base {live[:12]}, or name the one that you mean with --project"
            )


def _named_by_flags(options: Options) -> str | None:
    return options.project or (read_file(options.config).settings.project if options.config else None)


def _name_at(repository: Repository, revision: str) -> str:
    return read_tree(repository.tree(revision), repository.prefix).settings.project or repository.name


def _former_names(repository: Repository, project: str, head: str) -> Iterator[str]:
    """The name that this folder gave up to take another folder's, whose deploys would then set the base."""
    if sum(map(is_settings_file, repository.tree(head).paths)) < 2 and not repository.prefix:
        return
    edits = ("--literal-pathspecs", "rev-list", "--first-parent", f"--max-count={_MAX_SETTINGS_EDITS}", head, "--")
    for commit in repository.git(*edits, *settings_paths(repository.prefix)).split():
        if (before := repository.lookup(f"{commit}^")) and (former := _name_at(repository, before)) != project:
            if _is_claimed(repository, before, project):
                yield former
            return


def _is_claimed(repository: Repository, revision: str, project: str) -> bool:
    tree = repository.tree(revision)
    texts = tree.read(filter(is_settings_file, tree.paths)).values()
    return any((load_settings(text)[0].project or repository.name) == project for text in texts)
