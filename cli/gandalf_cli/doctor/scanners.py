"""Whether each declared scanner works on this machine, tried on the files of HEAD, and which presets would fit."""

from pathlib import Path

from gandalf.errors import UnavailableError
from gandalf.settings import Settings
from gandalf.settings.scanners import Scanner, declared_scanners
from gandalf.translations import list_first
from gandalf_cli.doctor.probe import FAILED, OK, SKIPPED, WARNING, Diagnosis
from gandalf_cli.git.repository import GitTree, Repository
from gandalf_cli.project_profile import find_scanners
from gandalf_cli.scanners.declared import scan
from gandalf_cli.scanners.installing import describe_install, is_installed
from gandalf_cli.scanners.program import ScannerProgram

# Of more files than this, one of each type is tried.
_MAX_TRIED = 100
_MAX_NAMED = 3


def check_scanners(settings: Settings, repository: Repository) -> Diagnosis:
    if not (scanners := declared_scanners(settings)):
        offers = " or ".join(f"`[scanners.{name}]`" for name in find_scanners(repository))
        return SKIPPED, "none is declared" + f": to add one that fits, put {offers} in the settings" * bool(offers)
    head = repository.tree(repository.lookup("HEAD") or repository.empty_tree)
    tried = {name: _try_scanning(each, head) for name, each in scanners.items()}
    worst = max((status for status, _ in tried.values()), key=[OK, WARNING, FAILED].index)
    return worst, "; ".join(f"{name} {detail}" for name, (_, detail) in tried.items())


def _try_scanning(scanner: Scanner, head: GitTree) -> Diagnosis:
    if not (scanner.settings.command or is_installed(scanner.name)):
        return FAILED, f"is not installed: {describe_install(scanner.name)}"
    program = ScannerProgram(scanner, head)
    if not (targets := program.targets(head, head.paths)):
        return WARNING, "reads no committed file"
    is_whole = scanner.settings.whole_tree or len(targets) <= _MAX_TRIED
    sample = targets if is_whole else list({Path(path).suffix: path for path in targets}.values())
    try:
        scan(program, head, sample, {})
    except UnavailableError as error:
        return FAILED, f"fails on {list_first(sample, _MAX_NAMED)} as committed: {error}"
    return OK, f"works, and is given {len(targets)} of the files"
