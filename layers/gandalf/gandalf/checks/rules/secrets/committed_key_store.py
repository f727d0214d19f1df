"""A key store, such as a `.p12` or a `.jks`, is added or replaced.

A `.p12`, `.pfx`, `.jks`, `.keystore`, keytab or password database holds keys that no search for secrets can read.
Anyone who has the repository can copy it and guess its password at leisure.

It leaves alone a store that is deleted or moved. It gives `info` in tests, for a trust store and for Android's
`debug.keystore`.

In `certs/production.p12`:
  - (binary data)
In `.gitignore`:
  + *.p12
"""

from collections.abc import Iterator

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.paths import holds_live_keys, is_key_store
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check


@project_check(Scope.GENERAL, Category.SECRETS, Severity.CRITICAL)
def find(project: Project) -> Iterator[Violation]:
    for path, file in project.change.files.items():
        if _brings_keys(file):
            yield Violation(
                # With the content's id, a dismissal does not cover the next store under the same name.
                Location(path, 1, 1, f"{path} {file.blobs.partition('..')[2][:7] if file.binary else ''}".strip()),
                Message("A key store is in the change"),
                Message(
                    "Once it is in a commit, anyone who can read the repository can copy it, and guess its password "
                    "at leisure."
                ),
                Message(
                    "Give it to the deploy as a secret, and keep it out of the repository. If it has been committed, "
                    "revoke its keys and issue new ones, since it stays in git's history."
                ),
                certain=holds_live_keys(path),
            )


def _brings_keys(file: FileDiff) -> bool:
    is_new = file.binary or file.added or not is_key_store(file.old_path)
    return file.status is not FileStatus.DELETED and bool(is_key_store(file.path) and is_new)
