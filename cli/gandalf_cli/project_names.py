"""Which project a commit belongs to. The name leads to the deploy record, so a change must not choose it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from gandalf.change.paths import SETTINGS
from gandalf.errors import InputError
from gandalf.settings import SETTINGS_FILE, load_settings
from gandalf_cli.configuration import read_tree
from gandalf_cli.gates.gate import Target
from gandalf_cli.gates.opening import open_gate
from gandalf_cli.git.repository import Repository

_MAX_EDITS = 20


def name_at(repository: Repository, revision: str) -> str:
    return read_tree(repository.tree(revision), repository.prefix).settings.project or repository.name


def check_name(repository: Repository, target: Target, base: str, head: str, fetch: bool = False) -> None:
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
    if sum(map(bool, map(SETTINGS.search, repository.tree(head).paths))) < 2 and not repository.prefix:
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
    texts = tree.read(filter(SETTINGS.search, tree.paths)).values()
    return any((load_settings(text)[0].project or repository.name) == project for text in texts)
