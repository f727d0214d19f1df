"""Passwords in command lines, and in the connection strings that `formats` does not know or takes for variables."""

import re
from functools import partial

from gandalf.change.paths import has_bare_values, is_env_file, is_prose
from gandalf.change.regex import lazy_regex
from gandalf.change.secrets.formats import LOCAL_HOST
from gandalf.change.secrets.marker import COMMAND_PASSWORD, CONNECTION_STRING, LOCAL_PASSWORD, MARKER, POSSIBLE_SECRET
from gandalf.change.secrets.masker import Masker
from gandalf.change.secrets.quoting import is_variable, open_quote, row_before
from gandalf.change.secrets.values import has_filler, is_guessable, is_placeholder, is_public, is_stand_in

_PASSWORD = r"""["']?(?P<secret>[^\s"'`\\-][^\s"'`\\]{3,200}+)"""
_HEADER = r"""(?i:authorization: ?(?:(?:basic|bearer|token|apikey) )?|[\w-]{0,30}(?:api-?key|token): ?)"""
_OPTIONS = {
    "curl": (
        rf"""\s(?:-[a-zA-Z]{{0,5}}u|--(?:proxy-)?user)[ =]?["']?[^\s:"'`]{{0,100}}+:{_PASSWORD}""",
        rf"""\s(?:-H|--header)[ =]?["']{_HEADER}(?P<secret>(?P<token>[\w=~.+/-]{{16,500}}+))""",
    ),
    "wget": (rf"\s--(?:http-|ftp-|proxy-)?password[ =]{_PASSWORD}",),
    "mysql": (rf"\s(?:-p|--password=){_PASSWORD}",),
    "mariadb": (rf"\s(?:-p|--password=){_PASSWORD}",),
    "mongo": (rf"\s(?:-p |--password[ =]){_PASSWORD}",),
    "redis-cli": (rf"\s(?:-a|--pass) {_PASSWORD}",),
    "sshpass": (rf"\A\w+ -p ?{_PASSWORD}",),
    "docker login": (rf"\s(?:-p |--password[ =]){_PASSWORD}",),
}
# To the end of the command, over the lines that a backslash joins.
_REST = r"""(?:dump|admin|sh|restore|export|import|\.exe)? (?:\\\r?\n|(?! [|&;])[^\n]){1,2000}+"""
_HOST = lazy_regex(r"(?:://(?:[^\s/@]{1,200}@)?|\s(?:-h ?|--host[ =])|\s[\w.-]{1,60}@|\s(?=localhost|127\.))([\w.$-]+)")
_NAMES_ITSELF = lazy_regex(r"[a-z_-]*(?:pass|pwd|token|key|secret)[a-z_-]*\W*", re.IGNORECASE)

_DOLLAR_URL = lazy_regex(r"://[^\s:/@'\"`]{0,100}+:(?P<secret>\$[^\s/'\"`]{3,200})@(?P<host>[\w.-]{1,200})")
_GO_MYSQL = lazy_regex(r":(?<=\w:)(?![0-9a-f]{8}\])(?P<secret>[^\s:/'\"`]{3,200})@tcp[46]?\((?P<host>[\w.-]{0,200})")
# As ADO.NET, ODBC, libpq and JDBC write them.
_PASSWORD_PAIR = lazy_regex(
    r"""(?:(?P<query>[?&])|[; "'`])(?:password|pwd)='?(?P<secret>(?(query)[^\s&"'`\\]|[^\s;"'`\\]){3,200}+)""",
    re.IGNORECASE,
)
_HOST_PAIR = lazy_regex(
    r"(?:(?<![\w.$-])(?:server|data source|host(?:addr|name)?|address)=(?:tcp:)?|jdbc:[a-z:]{1,30}//)"
    r"""(?P<host>[^\s;:,/\\"'`]{1,200}+)(?!, )""",
    re.IGNORECASE,
)
_DOMAIN = lazy_regex(r"[\w-]+(?:\.[\w-]+)+")
# Masked text is hidden from the review, so nothing that could be code is masked.
_CODE = lazy_regex(r"\A(?:[@:#][A-Za-z_]+|[A-Za-z_]+(?:\.[A-Za-z_]+)+)\W*\Z|\w\(.*\)|\$\(|\{[\w.]*\}|<[\w/%?]|%[sv]\b")
_SHELL_CODE = lazy_regex(r"\$\(|[\[\]<>|;]")


def mask_commands(masker: Masker, text: str) -> str:
    for program in _OPTIONS:
        if program in text:
            text = re.sub(rf"{program}(?<![\w-]{program}){_REST}", partial(_mask_command, masker, program), text)
    return text


def _mask_command(masker: Masker, program: str, match: re.Match[str]) -> str:
    command, hosts = match[0], _HOST.findall(match[0])
    is_local = all(map(LOCAL_HOST.fullmatch, hosts)) if hosts else program not in ("curl", "wget", "docker login")
    for option in _OPTIONS[program]:
        command = masker.mask_all(re.compile(option), command, partial(_option_kind, masker.is_live, is_local))
    return command


def _option_kind(is_live: bool, is_local: bool, match: re.Match[str]) -> str | None:
    value = match["secret"]
    if is_placeholder(value) or _NAMES_ITSELF.fullmatch(value) or _SHELL_CODE.search(value):
        return None
    if "token" in match.re.groupindex:
        if is_public("", value) or (is_guessable(value) and "basic " not in match[0].lower()):
            return None
        return COMMAND_PASSWORD if is_live and not is_local else POSSIBLE_SECRET
    if is_local:
        return LOCAL_PASSWORD
    return COMMAND_PASSWORD if is_live or not is_guessable(value) else POSSIBLE_SECRET


def mask_connections(masker: Masker, text: str) -> str:
    for sign, pattern in ((":$", _DOLLAR_URL), ("@tcp", _GO_MYSQL)):
        if sign in text:
            text = masker.mask_all(pattern, text, lambda match: _password_kind(masker, match, match["host"]))
    has_pair = "password=" in (lowered := text.lower()) or "pwd=" in lowered
    return masker.mask_all(_PASSWORD_PAIR, text, partial(_pair_kind, masker)) if has_pair else text


def _pair_kind(masker: Masker, match: re.Match[str]) -> str | None:
    text, at = match.string, match.start() + 1
    host = _HOST_PAIR.search(row_before(text, at) + text[at : at + 500].partition("\n")[0])
    is_data = has_bare_values(masker.path) or is_prose(masker.path) or is_env_file(masker.path)
    return _password_kind(masker, match, host["host"]) if host and (is_data or open_quote(text, at)) else None


def _password_kind(masker: Masker, match: re.Match[str], host: str) -> str | None:
    value = match["secret"]
    if MARKER.search(value) or _CODE.search(value) or (is_placeholder(value) and _is_slot(masker.path, match)):
        return None
    if not _DOMAIN.fullmatch(host) or LOCAL_HOST.fullmatch(host) or is_stand_in(value, masker.is_live):
        return LOCAL_PASSWORD
    return CONNECTION_STRING if masker.is_live or not is_guessable(value) else POSSIBLE_SECRET


def _is_slot(path: str, match: re.Match[str]) -> bool:
    """For what looks like a placeholder: `$ecret1` is a password where no variable could stand."""
    value = match["secret"]
    if not re.fullmatch(r"\$[A-Za-z]\w{4,}", value) or has_filler(value):
        return True
    return is_variable(value, path, open_quote(match.string, match.start("secret")))
