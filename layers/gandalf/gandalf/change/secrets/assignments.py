"""Values that are secrets because of the name that they are given."""

import re
from functools import lru_cache, partial
from itertools import accumulate, pairwise

from gandalf.change.diff import indent_of
from gandalf.change.paths import has_bare_values
from gandalf.change.regex import lazy_regex
from gandalf.change.secrets.marker import ASSIGNED_SECRET, MARKER, POSSIBLE_SECRET
from gandalf.change.secrets.masker import Masker
from gandalf.change.secrets.quoting import interpolates, open_quote
from gandalf.change.secrets.values import is_guessable, is_secret, looks_random

_SECRET_WORDS = [lazy_regex(f"{word}.*") for word in ("secret", "pass", "pwd", "token", "key", "credential", "bearer")]
_ASSIGNMENT = lazy_regex(
    r"""(?<![\w-])(?P<name>[\w-]{3,60}+)["'\]]{0,2}(?:: ?[\w\[\]]{3,20})?"""
    r"""[ \t]{0,20}(?:[:=]>?|:=|\|\||\?\?|(?<=["']),)[ \t]{0,20}"""
    r"""(?:(?:\n[ \t]{0,40}|[bru])(?=["'`]))?(?P<quote>["'`]?)(?P<secret>[^\s"'`\\]{8,500}+)(?P=quote)"""
)
# A formatter moves a long value to the line after one of these.
_OPEN_ENDS = ("=", ":", "||", "??")
# In a URL's query or a connection string.
_PARAMETER = lazy_regex(r"[?&;](?P<name>[\w-]{3,60}+)=(?P<quote>)(?P<secret>[\w+/=-]{16,500}+)(?![.(\[])")
_BEARER = lazy_regex(r"Bearer (?P<secret>[\w.~+/=-]{20,500})")
_XML_VALUE = lazy_regex(
    r"""(?:<| key="| name=")(?P<name>[\w.:-]{3,60}+)(?P<quote>>|" value=")(?P<secret>[^\s"<]{8,500}+)(?=</|")"""
)
# Such as `secrets.S3_KEY`.
_REFERENCE = lazy_regex(r"\$?[A-Za-z][a-z_]{2,}\.[\w.-]+")
_PUNCTUATED = lazy_regex(r"[\w+/=~.!@#$%^&*?-]+")
# A slot in a template, a range in a pattern, or a wrapper such as `env(S3_KEY)`.
_NOT_LITERAL = lazy_regex(r"\{[\w.]*(?:[\[(:!].*)?\}|%\(\w+\)[sdr]|\[.*(?:a-z|A-Z|0-9).*\]|\A[\w.:@]+[(\[{].*[)\]}]\Z")

# Values that stand under their names, or after them with no sign between.
_VALUE = r"""["']?(?P<secret>[\w+/=~.!@#$%^&*?-]{8,500}+)(?=["'\s]|\Z)"""
_DOCKER = lazy_regex(rf"ENV[ \t]++(?P<name>\w{{3,60}}+)[ \t]++{_VALUE}")
_SQL = lazy_regex(
    r"\b(?:create|alter)\s++(?:role|user|login)\s[^;]{1,200}?\b(?:password|identified\s++(?:with \w++ )?by)"
    r"[\s=]++'(?P<secret>[^\s']{8,500}+)'",
    re.IGNORECASE,
)
_FIELD = lazy_regex(rf"""(?:[Vv]alue|[Dd]efault)["']?[ \t]*+[:=][ \t]*+{_VALUE}""")
# Many times faster than `_FIELD`, since each begins with plain letters.
_FIELD_NAMES = [lazy_regex(rf"""{name}["']?[ \t]*+[:=][ \t]*+{_VALUE}""") for name in ("alue", "efault")]
# `name: X` just before the value, or `variable "x" {` on its line.
_BESIDE = lazy_regex(
    r"""(?:\b(?:[Nn]ame|[Kk]ey)["']?: *+["']?([\w.-]{3,60}+)["']?,?\s++|([\w-]{3,60}+)["']?:? *+\{ *+)["']?\Z"""
)
_HEADING = lazy_regex(r"""(?:- name: *+["']?([\w.-]{3,60}+)["']?|([\w-]{3,60}+)["']?(?::|[ :=]*+\{))\s*+\Z""")
_MAX_LOOK_BACK = 800


def mask_assignments(masker: Masker, text: str) -> str:
    rows, mask = text.split("\n"), partial(_mask_assignment, masker)
    for index, is_open in [(at, rows[at].rstrip().endswith(_OPEN_ENDS)) for at in _rows_naming_secrets(text)]:
        span = slice(index, index + 1 + is_open)
        masked = _PARAMETER.sub(mask, _ASSIGNMENT.sub(mask, "\n".join(rows[span])))
        rows[span] = masker.mask_all(_BEARER, masked, _bearer_kind).split("\n")
    return "\n".join(rows)


def mask_declarations(masker: Masker, text: str) -> str:
    """Values that only the kind of file, or what stands around them, tells from code."""
    text = masker.mask_all(_DOCKER, text, lambda match: _declared_kind(masker, match["name"], match))
    if "password" in (lowered := text.lower()) or "identified" in lowered:
        text = masker.mask_all(_SQL, text, partial(_declared_kind, masker, "password"))
    if any(name.search(text) for name in _FIELD_NAMES):
        text = masker.mask_all(_FIELD, text, lambda match: _declared_kind(masker, _field_name(match), match))
    if masker.path.lower().endswith((".xml", ".config")):
        return _XML_VALUE.sub(partial(_mask_assignment, masker), text)
    rows = text.split("\n")
    for index in _rows_naming_secrets(text):
        rows[index] = masker.mask_all(_ASSIGNMENT, rows[index], partial(_punctuated_kind, masker))
    return "\n".join(rows)


@lru_cache(1)  # the detector asks twice about each text
def _rows_naming_secrets(text: str) -> list[int]:
    """Few do, and finding those first is many times faster than a search of every row for an assignment."""
    lowered = text.lower()
    ends = sorted({match.end() for word in _SECRET_WORDS for match in word.finditer(lowered)})
    return list(accumulate(lowered.count("\n", start, end) for start, end in pairwise([0, *ends])))


def _mask_assignment(masker: Masker, match: re.Match[str]) -> str:
    name, value = match["name"], match["secret"]
    # Masked text is hidden from the review, so nothing that could be code is masked.
    is_code = re.search(r"[(){}\[\]<>]" if match["quote"] else r"[^\w+/=-]", value)
    if is_code or not masker.is_secret(name, value):
        return match[0]
    if not looks_random(value):
        return masker.mask(match, _typed_password_kind(name, value) if match["quote"] else None)
    kind = _assigned_kind(masker, name)
    keyed = masker.mask_provider_keys(match[0]) if kind == POSSIBLE_SECRET else match[0]  # a name can start a key
    return keyed if MARKER.search(keyed) and value[-8:] not in keyed else masker.mask(match, kind)


def _assigned_kind(masker: Masker, name: str) -> str:
    is_certain = masker.is_live and re.search("secret|passw|private", name, re.IGNORECASE)
    return ASSIGNED_SECRET if is_certain else POSSIBLE_SECRET


def _typed_password_kind(name: str, value: str) -> str | None:
    return POSSIBLE_SECRET if "passw" in name.lower() and re.search(r"\d", value) else None


def _bearer_kind(match: re.Match[str]) -> str | None:
    return POSSIBLE_SECRET if is_secret("token", match["secret"]) and looks_random(match["secret"]) else None


def _declared_kind(masker: Masker, name: str, match: re.Match[str]) -> str | None:
    value = match["secret"]
    if MARKER.search(value) or _REFERENCE.fullmatch(value) or not masker.is_secret(name, value):
        return None
    is_generated = not is_guessable(value) or (value.isalnum() and looks_random(value))
    return _assigned_kind(masker, name) if is_generated else _typed_password_kind(name, value)


def _punctuated_kind(masker: Masker, match: re.Match[str]) -> str | None:
    is_bare = has_bare_values(masker.path) and _PUNCTUATED.fullmatch(match["secret"])
    return _declared_kind(masker, match["name"], match) if is_bare or _is_random_string(masker.path, match) else None


def _is_random_string(path: str, match: re.Match[str]) -> bool:
    """A string that interpolates nothing is no code, whatever brackets it holds."""
    value, quote = match["secret"], match["quote"]
    if quote not in ("'", '"') or is_guessable(value) or _NOT_LITERAL.search(value):
        return False
    is_between_strings = open_quote(match.string, match.start("quote"))
    return not is_between_strings and not ("$" in value and interpolates(path, quote))


def _field_name(match: re.Match[str]) -> str:
    """The name beside a `value` or a `default`, or else the one that it is indented under."""
    if not re.search(r"\d", match["secret"]):
        return ""
    before = match.string[max(match.start() - _MAX_LOOK_BACK, 0) : match.start()]
    if beside := _BESIDE.search(before[-150:]):
        return beside[1] or beside[2]
    *above, own = before.split("\n")
    if own.strip(" \t\"'"):
        return ""
    parent = next((row for row in reversed(above) if row.strip() and indent_of(row) < indent_of(own)), "")
    heading = _HEADING.search(parent[-150:])
    return heading[1] or heading[2] if heading else ""
