"""Whether a place in a line is inside a string, and whether a `$` there starts a variable."""

import re

from gandalf.change.regex import lazy_regex

# No line that a person wrote is longer, and a minified one must not be read anew for each of its values.
_REACH = 500
_UP_TO_OPEN_QUOTE = lazy_regex(r"""(?:[^"'`]++|(?<=\w\w)'(?=[a-z]{1,2} )|"[^"]*+"|'[^']*+'|`[^`]*+`)*+(.?)""")
_INTERPOLATING = lazy_regex(
    r"\.(?:sh|bash|zsh|ksh|fish|ps1|php|pl|pm|kts?|groovy|gradle|scala|dart|mk|conf|service|tpl|tmpl|template|mdx?|rst)\Z"
    r"|(?:^|/)(?:[^/.]*|[^/]*\.env[^/]*|[^/]*dockerfile[^/]*|\.\w+rc|package\.json)\Z"
    r"|(?:compose|(?<![a-z])ci|workflows/|pipelines?|buildspec|cloudbuild|taskfile|action).*\.ya?ml\Z"
)
_CAPITALS_OR_PARTS = lazy_regex(r"[^a-z]*|.*[_.:\[>(].*")
_ROLE = "db|database|pg|postgres|mysql|sql|mongo|redis|smtp|mail|admin|root|user|app|api|auth|my|new|encoded"
_NAMES_A_PASSWORD = lazy_regex(rf"\$+(?:{_ROLE})*(?:pass(?:word|wd)?|pwd?|secret|token|key)\d?", re.IGNORECASE)


def row_before(text: str, at: int) -> str:
    return text[max(at - _REACH, 0) : at].rpartition("\n")[2]


def open_quote(text: str, at: int) -> str:
    match = _UP_TO_OPEN_QUOTE.match(re.sub(r"\\.", "", row_before(text, at)))
    return match[1] if match else ""


def interpolates(path: str, quote: str) -> bool:
    path = path.lower()
    return bool(_INTERPOLATING.search(path)) and (quote != "'" or path.endswith(".dart"))


def is_variable(value: str, path: str, quote: str) -> bool:
    """For a value that starts with `$` and could be a variable's name."""
    return interpolates(path, quote) or bool(_CAPITALS_OR_PARTS.fullmatch(value) or _NAMES_A_PASSWORD.fullmatch(value))
