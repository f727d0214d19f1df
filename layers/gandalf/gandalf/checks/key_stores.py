"""Files that hold private keys in a form that the search for secrets cannot read."""

from collections.abc import Iterator

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.paths import holds_live_keys, is_key_store
from gandalf.checks.check import Hit, check
from gandalf.code.project import Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message


@check("committed_key_store", Scope.GENERAL, Category.SECRETS, Severity.CRITICAL)
def committed_key_store(project: Project) -> Iterator[Hit]:
    """A key store, such as a `.p12` or a `.jks`, is added or replaced."""
    for path, file in project.change.files.items():
        if _brings_keys(file):
            yield Hit(
                file=path,
                line=1,
                end_line=1,
                # With the content's id, a dismissal does not cover the next store under the same name.
                evidence=f"{path} {file.blobs.partition('..')[2][:7] if file.binary else ''}".strip(),
                title=Message("A key store is committed"),
                explanation=Message(
                    "Anyone who can read the repository or its history can copy it, and guess its password at leisure."
                ),
                fix=Message(
                    "Revoke its keys and issue new ones, since it stays in git's history. Give the new store to the "
                    "deploy as a secret, and keep it out of the repository."
                ),
                certain=holds_live_keys(path),
            )


def _brings_keys(file: FileDiff) -> bool:
    is_new = file.binary or file.added or not is_key_store(file.old_path)
    return file.status is not FileStatus.DELETED and bool(is_key_store(file.path) and is_new)
