"""The lines of a diff that stand outside its files.

Tools announce a binary or one-sided file in a sentence, in the user's language. So the harmless lines are listed,
and any other is refused.
"""

import re

from gandalf.change.regex import lazy_regex
from gandalf.translations import Message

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


def opens_message(row: str) -> bool:
    """Any text may follow, up to the next file."""
    return bool(_OPENS_MESSAGE.match(row))


def known_problem(row: str) -> str | None:
    return next((problem for start, problem in _UNREADABLE.items() if re.match(start, row)), None)


def may_stand_for_file(row: str, by_git: bool) -> bool:
    """git announces every file with a header, so prose around its diff is only a doubt if it could hold a name."""
    return not _HARMLESS.match(row) and (not by_git or bool(_MAY_NAME_FILE.search(row)))
