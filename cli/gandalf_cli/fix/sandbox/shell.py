"""A test command as a script that fails when any part of it does."""

import re
import shlex

_QUOTED = r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\""""
_SEPARATOR = re.compile(rf"{_QUOTED}|(?:&&|\|\|?)\s*|(?P<end>\s*[;\n][\s;]*)", re.DOTALL)
_INLINE_BASH = re.compile(rf"{_QUOTED}|\bbash\s+(?P<flags>-[a-z]*c)\s+(?P<script>{_QUOTED})", re.DOTALL)
_COMPOUND = re.compile(r"[(){}`#]|<<|&\s*\n|\b(?:if|for|while|until|case)\b")
_TESTS_STATUS = re.compile(r"""(?:\[|\btest)\s+"?\$\?""")
# A reader that leaves early would kill the command before it has a result, so these two read on. The limit is for
# a writer that never ends.
_READ_ON = """\
_read_on() { _code=0; command "$@" || _code=$?; command head -c 100000000 >/dev/null; return $_code; }
head() { _read_on head "$@"; }
grep() { _read_on grep "$@"; }
"""
_NOTING = """\
_note() { _code=$?; [ $_code = 0 ] || _failed=${_failed:-$_code}; return $_code; }
trap 'exit ${_failed:-$?}' EXIT
"""
_ENDLESS = 'yes() { command yes "$@" || :; }\n'
# Debian's `sh` has no pipefail.
_WITH_PIPEFAIL = """\
if (set -o pipefail) 2>/dev/null; then set -o pipefail; eval "$1"
elif command -v bash >/dev/null; then exec bash -o pipefail -c "$1"
else echo 'a pipe hides failures in this sh, and there is no bash' >&2; exit 127
fi"""


def shell_arguments(command: str, prelude: str = "") -> list[str]:
    """What follows `sh`."""
    bare = re.sub(_QUOTED, "", command, flags=re.DOTALL)
    script = command if _TESTS_STATUS.search(command) else _recording_failures(command, bare)
    script = _INLINE_BASH.sub(_with_pipefail, script)
    if "|" not in bare.replace("||", "") and not re.search(r"\$\([^)]*\|", command):
        return ["-c", prelude + script]
    return ["-c", prelude + _WITH_PIPEFAIL, "sh", _pipe_helpers(bare) + script]


def _pipe_helpers(script: str) -> str:
    """In a loop that reads, reading on would take the loop's input."""
    return ("" if re.search(r"\bread\b", script) else _READ_ON) + _ENDLESS


def _with_pipefail(match: re.Match[str]) -> str:
    """Only for a script in the command. An exported SHELLOPTS would reach script files, and fail their `a | head`."""
    script = match["script"]
    if not script or "|" not in script.replace("||", ""):
        return match[0]
    return f"bash -o pipefail {match['flags']} {shlex.quote(_pipe_helpers(script))}{script}"


def _recording_failures(command: str, bare: str) -> str:
    """A plain list runs to its end, since a last step may clean up. `set -e` would also miss `a` in `a && b; c`."""
    if not re.search(r"[;\n]", bare):
        return command
    if _COMPOUND.search(bare):
        return f"set -e; {command}"
    return _NOTING + _SEPARATOR.sub(lambda match: "; _note; " if match["end"] else match[0], command.strip())
