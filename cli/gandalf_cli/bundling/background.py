"""What people wrote about a change and about its project, which only the model reads."""

from collections.abc import Iterator
from typing import Any

from gandalf.change.bundle import CommitMessage
from gandalf.change.diff import FileDiff, to_text
from gandalf.change.hiding import IsHidden
from gandalf.change.instructions import instruction_paths
from gandalf.change.paths import is_document
from gandalf_cli.bundling.description import MAX_MESSAGE, whole_rows
from gandalf_cli.git.repository import GitTree, Repository
from gandalf_cli.git.run import GitError, run_git

# The latest are taken.
_MAX_COMMITS = 200
# In characters. A request shows less, but is cut after redaction.
_MAX_INSTRUCTIONS = 60_000
_MAX_INSTRUCTION_FILES = 50
_LOG = "diff-tree --stdin -r -z --root --name-only --no-renames --no-show-signature --encoding=UTF-8"
# No path is empty, so two NULs in a row start a commit.
_FORMAT = "--format=%x00%B"
# The fix agent's patch was audited before it had a message. With one, the same requests would be paid for again.
_FIX_TRAILER = b"\nGandalf-Proposal: "


def read_background(
    repository: Repository, base: GitTree, commits: list[str], files: list[FileDiff], is_hidden: IsHidden
) -> dict[str, Any]:
    """The bundle's `messages` and `instructions`."""
    return {
        "messages": list(_read_messages(repository, commits[:_MAX_COMMITS][::-1], files)),
        "instructions": _read_instructions(base, files, is_hidden),
    }


def _read_messages(repository: Repository, commits: list[str], files: list[FileDiff]) -> Iterator[CommitMessage]:
    """A merge has no files of its own, so its message is left out."""
    names = {name: file.path for file in files for name in (file.old_path, file.path)}
    try:
        given = "".join(f"{each}\n" for each in commits).encode()
        command = (*_LOG.split(), _FORMAT)
        output = run_git(repository.root, *command, stdin=given, variables=repository.for_reading) if commits else b""
    except GitError:  # a partial clone may lack a commit's trees
        return
    for entry in (b"\0" + output).split(b"\0\0"):
        message, _, listed = entry.partition(b"\0")
        touched = map(to_text, listed.removeprefix(b"\n").split(b"\0"))
        paths = sorted({names[name] for name in touched if name in names})
        if paths and _FIX_TRAILER not in message and (text := whole_rows(to_text(message), MAX_MESSAGE).strip()):
            yield CommitMessage(text=text, paths=paths)


def _read_instructions(base: GitTree, files: list[FileDiff], is_hidden: IsHidden) -> dict[str, str]:
    """A link stands for its target, if that is a document and not one of these files too."""
    tracked = set(base.paths)
    found = [path for path in instruction_paths(file.path for file in files) if path in tracked]
    # The nearest come first, and those at the root apply to every batch.
    found = found[-_MAX_INSTRUCTION_FILES:]
    texts = base.read(found)
    links = base.links() if len(texts) < len(found) else {}
    targets = {
        path: links[path] for path in found if path in links and links[path] not in texts and is_document(links[path])
    }
    texts |= base.read(targets.values())
    sources = {path: source for path in found if (source := targets.get(path, path)) in texts}
    sources = {path: source for path, source in sources.items() if not (is_hidden(path) or is_hidden(source))}
    return {path: whole_rows(texts[source], _MAX_INSTRUCTIONS) for path, source in sources.items()}
