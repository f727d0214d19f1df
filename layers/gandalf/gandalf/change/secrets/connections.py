"""Passwords in the connection strings that `formats` does not know, or takes for variables."""

import re
from collections.abc import Callable
from functools import partial

from gandalf.change.paths import has_bare_values, holds_live_secrets, is_env_file, is_prose
from gandalf.change.secrets.formats import LOCAL_HOST
from gandalf.change.secrets.marker import CONNECTION_STRING, LOCAL_PASSWORD, MARKER, POSSIBLE_SECRET
from gandalf.change.secrets.quoting import is_variable, open_quote, row_before
from gandalf.change.secrets.values import has_filler, is_guessable, is_placeholder, is_stand_in

Mask = Callable[[re.Match[str], str], str]

_DOLLAR_URL = re.compile(r"://[^\s:/@'\"`]{0,100}+:(?P<secret>\$[^\s/'\"`]{3,200})@(?P<host>[\w.-]{1,200})")
_GO_MYSQL = re.compile(r":(?<=\w:)(?![0-9a-f]{8}\])(?P<secret>[^\s:/'\"`]{3,200})@tcp[46]?\((?P<host>[\w.-]{0,200})")
# As ADO.NET, ODBC, libpq and JDBC write them.
_PASSWORD_PAIR = re.compile(
    r"""(?:(?P<query>[?&])|[; "'`])(?:password|pwd)='?(?P<secret>(?(query)[^\s&"'`\\]|[^\s;"'`\\]){3,200}+)""",
    re.IGNORECASE,
)
_HOST_PAIR = re.compile(
    r"(?:(?<![\w.$-])(?:server|data source|host(?:addr|name)?|address)=(?:tcp:)?|jdbc:[a-z:]{1,30}//)"
    r"""(?P<host>[^\s;:,/\\"'`]{1,200}+)(?!, )""",
    re.IGNORECASE,
)
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)+")
# Masked text is hidden from the review, so nothing that could be code is masked.
_CODE = re.compile(r"\A(?:[@:#][A-Za-z_]+|[A-Za-z_]+(?:\.[A-Za-z_]+)+)\W*\Z|\w\(.*\)|\$\(|\{[\w.]*\}|<[\w/%?]|%[sv]\b")


def mask_connections(text: str, path: str, mask: Mask) -> str:
    text = _DOLLAR_URL.sub(partial(_mask_address, path, mask), text)
    if "@tcp" in text:
        text = _GO_MYSQL.sub(partial(_mask_address, path, mask), text)
    lowered = text.lower()
    has_pair = "password=" in lowered or "pwd=" in lowered
    return _PASSWORD_PAIR.sub(partial(_mask_pair, path, mask), text) if has_pair else text


def _mask_address(path: str, mask: Mask, match: re.Match[str]) -> str:
    return _mask_password(path, mask, match, match["host"])


def _mask_pair(path: str, mask: Mask, match: re.Match[str]) -> str:
    text, at = match.string, match.start() + 1
    host = _HOST_PAIR.search(row_before(text, at) + text[at : at + 500].partition("\n")[0])
    if not host:
        return match[0]
    is_data = has_bare_values(path) or is_prose(path) or is_env_file(path)
    return _mask_password(path, mask, match, host["host"]) if is_data or open_quote(text, at) else match[0]


def _mask_password(path: str, mask: Mask, match: re.Match[str], host: str) -> str:
    value = match["secret"]
    if MARKER.search(value) or _CODE.search(value) or _is_slot(path, match):
        return match[0]
    ships = holds_live_secrets(path)
    if not _DOMAIN.fullmatch(host) or LOCAL_HOST.fullmatch(host) or is_stand_in(value, ships):
        return mask(match, LOCAL_PASSWORD)
    return mask(match, CONNECTION_STRING if ships or not is_guessable(value) else POSSIBLE_SECRET)


def _is_slot(path: str, match: re.Match[str]) -> bool:
    value = match["secret"]
    if not is_placeholder(value):
        return False
    if not re.fullmatch(r"\$[A-Za-z]\w{4,}", value) or has_filler(value):
        return True
    return is_variable(value, path, open_quote(match.string, match.start("secret")))
