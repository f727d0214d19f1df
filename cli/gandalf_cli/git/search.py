"""Searching what a diff of two trees does not show: the commits between them, and the files that stay as they are."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from gandalf.change.diff import FileDiff, Hunk, Line, LineKind, to_text
from gandalf.change.limits import MEGABYTE
from gandalf.change.secrets.leaks import CommitFile
from gandalf.change.unified_diff.headers import NO_FILE, header_name
from gandalf.translations import Message
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, git_environment, run_git, stream_git

MAX_COMMITS = 1000
MAX_BYTES = 32 * MEGABYTE
MAX_SECONDS = 20

# Every file is read as text, so that no attribute can hide one. These would only use up the limit.
_UNSEARCHED = "png jpg jpeg gif webp avif ico woff woff2 ttf otf pdf mp3 mp4 mov webm zip gz tgz jar wasm glb"
_SEARCHED = [f":(exclude,icase)*.{ending}" for ending in _UNSEARCHED.split()]
# This is the one setting that alters how `diff-tree` shows a hunk. With `-c`, a merge shows what it adds itself.
_SETTING = "diff.suppressBlankEmpty=false"
_DIFF = "diff-tree --stdin -r --root -c --patch --text --unified=1 --no-renames --no-ext-diff --no-textconv --"
_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_HUNK = re.compile(r"(@@+) -(\d+)[^+]*\+(\d+)")
_UTF16_MARK = re.compile(r"\A(?:\\xff\\xfe|\\xfe\\xff|\ufeff)")


def read_commits(
    repository: Repository, base: str, commits: list[str], note: Callable[[str], None]
) -> list[CommitFile]:
    """What each commit changes, oldest first. `commits` are newest first, and a limit leaves out the oldest."""
    shallow = (repository.git_dir / "shallow").read_text().split() if repository.is_shallow else []
    cut = set(shallow) & set(commits)
    if any(repository.parents(commit) not in ([base], []) for commit in cut):
        lacking = Message(
            "This shallow clone lacks commits of the range, so they were not searched for secrets: fetch them all."
        )
        note(lacking)
    if len(commits) < 2:
        return []
    # Git takes a shallow clone's last commit for a first one, unless it is told what to compare it with.
    parent = f" {base}" if cut and repository.lookup(base) else ""
    output, is_whole = _diff_commits(repository, [each + parent * (each in cut) for each in commits[:MAX_COMMITS]])
    if not is_whole or len(commits) > MAX_COMMITS:
        note(
            Message(
                "The oldest commits of the range were not searched for secrets: the search ends at {commits} commits, "
                "{megabytes} MB or {seconds} s, or where git cannot read one.",
                commits=format(MAX_COMMITS, ","),
                megabytes=MAX_BYTES // MEGABYTE,
                seconds=MAX_SECONDS,
            )
        )
    return list(_read_files(to_text(output).split("\n")))[::-1]


def lines_holding(repository: Repository, revision: str | None, words: Iterable[str]) -> dict[str, str]:
    """By path, the lines that hold any of the words. Each comes with the four above it, which may name the value.

    With no revision, those of the work tree.
    """
    patterns = "".join(f"{word}\n" for word in words if word).encode(errors="replace")
    if not patterns:
        return {}
    options = "-z -B4 --text --fixed-strings --no-color --no-line-number --no-column --no-recurse-submodules -f -"
    command = ("--no-literal-pathspecs", "grep", *options.split(), revision or "--untracked", "--", *_SEARCHED)
    output = run_git(
        repository.root, *command, stdin=patterns, fine=(0, 1), timeout=MAX_SECONDS, variables=repository.for_reading
    )
    rows: dict[str, list[str]] = {}
    for name, _, row in (entry.partition(b"\0") for entry in output.split(b"\n")):
        rows.setdefault(to_text(name.partition(b":")[2] if revision else name), []).append(to_text(row).rstrip("\r"))
    return {path: "\n".join(lines) for path, lines in rows.items() if path}


def _diff_commits(repository: Repository, commits: list[str]) -> tuple[bytes, bool]:
    """Git's output as far as the limits allow, and whether that is all of it."""
    command, output = ["--no-literal-pathspecs", "-c", _SETTING, *_DIFF.split(), *_SEARCHED], b""
    with suppress(GitError):
        with stream_git(
            repository.root, command, commits, git_environment() | repository.for_reading, MAX_SECONDS
        ) as stream:
            output = stream.read(MAX_BYTES + 1)
        if len(output) <= MAX_BYTES:
            return output, True
    return output[: output.rfind(b"\n") + 1], False


def _read_files(rows: list[str]) -> Iterator[CommitFile]:
    """Unlike `read_diff`, this takes a merge's diff and one that is cut short. A hunk's rows all start with a sign."""
    commit, at = "", 0
    file = FileDiff("", "")
    while at < len(rows):
        row, at = rows[at], at + 1
        if _COMMIT.fullmatch(row):
            commit = row
        elif row.startswith("+++ "):
            names = (header_name(each[4:]) for each in (row, rows[at - 2]))
            path = next((name for name in names if name != NO_FILE), NO_FILE).partition("/")[2]
            file = FileDiff(path, path)
            yield CommitFile(commit, file)
        elif header := _HUNK.match(row):
            start = at
            while at < len(rows) and rows[at].startswith(("+", "-", " ", "\\")):
                at += 1
            file.hunks.append(_read_hunk(rows[start:at], len(header[1]) - 1, int(header[2]), int(header[3])))


def _read_hunk(rows: list[str], parents: int, old: int, new: int) -> Hunk:
    """A row has a sign for each parent, and is added only if none of them had it."""
    hunk = []
    for row in rows:
        if not row.startswith("\\"):
            signs = row[:parents]
            kind = LineKind.REMOVED if "-" in signs else LineKind.CONTEXT if " " in signs else LineKind.ADDED
            hunk.append(Line(kind, old, new, _UTF16_MARK.sub("", row[parents:]) if new <= 1 else row[parents:]))
            old, new = old + (kind is not LineKind.ADDED), new + (kind is not LineKind.REMOVED)
    return hunk
