"""The rows of a diff outside its hunks: a file's header, with its quoted or prefixed names, and tools' notices."""

import codecs
import re

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.regex import lazy_regex
from gandalf.errors import InputError
from gandalf.translations import Message

NO_FILE = "/dev/null"
EMPTY_BLOBS = ("e69de29", "473a0f4")  # under SHA-1 and SHA-256

_QUOTED = r'"(?:[^"\\]|\\(?:[0-3][0-7]{2}|[abtnvfr"\\]))*+"'
_NEEDS_QUOTES = lazy_regex(r'["\\\x00-\x20\x7f]')
# git's own, those of `diff.mnemonicPrefix`, and those of `--no-index`.
_PREFIXES = lazy_regex(r"[abciow12]/")
_DATE = lazy_regex(r"(?<! ) +\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[\d. +-]*$")

# Tools announce a binary or one-sided file in a sentence, in the user's language. So the harmless rows are listed,
# and any other is refused.
_UNREADABLE = {
    r"diff --(?:cc|combined) ": Message("this is a merge's combined diff: make it with `git diff BASE HEAD`"),
    r"Only in .+: ": Message("the diff leaves out files that stand on one side only: make it with `diff -ruN`"),
    r"Submodule .+ (?:[0-9a-f]+\.\.|contains )": Message(
        "the diff summarises a submodule: make it with `git diff --submodule=short`"
    ),
    r"\* Unmerged path ": Message("the diff leaves out a file in conflict: finish the merge first"),
    r"Property changes on: ": Message(
        "the diff changes Subversion's properties: make it with `svn diff --patch-compatible`"
    ),
    "\x1b\\[": Message("the diff has colour codes: make it with `git diff --no-color`"),
}
_OPENS_MESSAGE = lazy_regex(r"(?:From|commit) [0-9a-f]{7}|# HG changeset patch|changeset: +\d+:|Subject: |tag \S+$")
_HARMLESS = lazy_regex(
    "|".join(
        (
            r"[\W_]*$|```\w* *$|\$ |warning: |Common subdirectories: |Files .+ are identical$",
            r"[0-9a-f]{7,64} |[A-Z][A-Za-z-]+: .*(?:@|\d\d:\d\d)",  # `--oneline`, and a mail's headers
            r" .+\| +(?:\d|Bin)| \d+ files? changed| (?:create|delete|rename|copy|mode) |[\d-]+\t[\d-]+\t|:\d{6} ",
            r"\d+\.\d+\.[\w.]+(?: \(.*\))? *$|base-commit: ",  # under a mailed patch
        )
    )
)
_MAY_NAME_FILE = lazy_regex(r"[/\\]|\w\.\w|[:\uff1a]\s*\S|(?i:bin[aä]r|binai)")


def unquote(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    data = name[1:-1].encode(errors="surrogateescape")
    return codecs.decode(data, "unicode_escape").encode("latin-1").decode("utf-8", "backslashreplace")


def quote(name: str) -> str:
    escaped = _NEEDS_QUOTES.sub(lambda match: f"\\{ord(match[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def header_name(rest: str) -> str:
    """The name on a `---` or `+++` line. One that really ends in a space is followed by a tab."""
    name, tab, _date = rest.partition("\t")
    return unquote(name if tab else _DATE.sub("", name.rstrip(" ")))


def git_names(rest: str) -> tuple[str, str]:
    """The two names on a `diff --git` line. Unquoted ones can hold spaces, but differ only in a rename."""
    trimmed = rest.rstrip(" ")
    if pair := re.fullmatch(f"({_QUOTED}) (.+)", trimmed) or re.fullmatch(f'([^"]+) ({_QUOTED})', trimmed):
        return unquote(pair[1]), unquote(pair[2])
    for both in (rest, trimmed):
        old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
        if both == f"{old} {new}" and old[2:] == new[2:]:
            return old, new
    old, _, new = trimmed.partition(" ")
    return old, new


def strip_prefixes(old: str, new: str) -> tuple[str, str]:
    """Take off `a/` and `b/`, or the two folders that `diff -r` compared, and leave a real folder named `a` alone."""
    old, new = old.removeprefix("./"), new.removeprefix("./")
    if NO_FILE in (old, new):
        name = new.removeprefix("b/") if old == NO_FILE else old.removeprefix("a/")
        return name, name
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
    if old_top != new_top and old_rest and (old_rest == new_rest or (_PREFIXES.match(old) and _PREFIXES.match(new))):
        return old_rest, new_rest
    return old, new


def check_path(path: str) -> str:
    if not path or path.endswith("/"):
        raise InputError(Message("a file in the diff has no name: make the diff again with `git diff`"))
    return path


def describe_file(names: tuple[str, str], fields: dict[str, str]) -> FileDiff:
    old_path, path = strip_prefixes(*names)
    blobs, _, mode = fields.get("index", "").partition(" ")
    status = FileStatus.ADDED if "new file mode" in fields else FileStatus.MODIFIED
    status = FileStatus.DELETED if "deleted file mode" in fields else status
    for verb, moved in (("rename", FileStatus.RENAMED), ("copy", FileStatus.COPIED)):
        if f"{verb} from" in fields and f"{verb} to" in fields:
            old_path, path = unquote(fields[f"{verb} from"]), unquote(fields[f"{verb} to"])
            status = moved
    return FileDiff(
        path=check_path(path),
        old_path=old_path if status in (FileStatus.RENAMED, FileStatus.COPIED) else path,
        status=status,
        old_mode=fields.get("old mode") or fields.get("deleted file mode") or mode,
        new_mode=fields.get("new mode") or fields.get("new file mode") or mode,
        blobs=blobs,
        abridged=fields.get("abridged", ""),
    )


def is_whole_without_hunks(file: FileDiff, fields: dict[str, str]) -> bool:
    """Only an empty file, a pure rename or copy, and a change of mode have nothing to show."""
    if file.status in (FileStatus.ADDED, FileStatus.DELETED):
        return any(blob.startswith(EMPTY_BLOBS) for blob in file.blobs.split(".."))
    if file.status is FileStatus.MODIFIED:
        return "new mode" in fields and fields.keys() <= {"old mode", "new mode"}
    return fields.get("similarity index") == "100%"


def opens_message(row: str) -> bool:
    """Any text may follow, up to the next file."""
    return bool(_OPENS_MESSAGE.match(row))


def known_problem(row: str) -> str | None:
    return next((problem for start, problem in _UNREADABLE.items() if re.match(start, row)), None)


def may_stand_for_file(row: str, by_git: bool) -> bool:
    """git announces every file with a header, so prose around its diff is only a doubt if it could hold a name."""
    return not _HARMLESS.match(row) and (not by_git or bool(_MAY_NAME_FILE.search(row)))
