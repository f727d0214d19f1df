"""Passwords and tokens that a command line carries."""

import re
from collections.abc import Callable
from functools import partial

from gandalf.change.secrets.formats import LOCAL_HOST
from gandalf.change.secrets.marker import COMMAND_PASSWORD, LOCAL_PASSWORD, POSSIBLE_SECRET
from gandalf.change.secrets.values import is_guessable, is_placeholder, is_public

Mask = Callable[[re.Match[str], str], str]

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
_HOST = re.compile(r"(?:://(?:[^\s/@]{1,200}@)?|\s(?:-h ?|--host[ =])|\s[\w.-]{1,60}@|\s(?=localhost|127\.))([\w.$-]+)")
_NAMES_ITSELF = re.compile(r"[a-z_-]*(?:pass|pwd|token|key|secret)[a-z_-]*\W*", re.IGNORECASE)


def mask_commands(text: str, ships: bool, mask: Mask) -> str:
    for program in _OPTIONS:
        if program in text:
            text = re.sub(rf"{program}(?<![\w-]{program}){_REST}", partial(_mask_command, program, ships, mask), text)
    return text


def _mask_command(program: str, ships: bool, mask: Mask, match: re.Match[str]) -> str:
    command, hosts = match[0], _HOST.findall(match[0])
    is_local = all(map(LOCAL_HOST.fullmatch, hosts)) if hosts else program not in ("curl", "wget", "docker login")
    for option in _OPTIONS[program]:
        command = re.sub(option, partial(_mask_option, is_local, ships, mask), command)
    return command


def _mask_option(is_local: bool, ships: bool, mask: Mask, match: re.Match[str]) -> str:
    value = match["secret"]
    # Masked text is hidden from the review, so nothing that could be code is masked.
    if is_placeholder(value) or _NAMES_ITSELF.fullmatch(value) or re.search(r"\$\(|[\[\]<>|;]", value):
        return match[0]
    if "token" in match.re.groupindex:
        is_token = not is_public("", value) and (not is_guessable(value) or "basic " in match[0].lower())
        return mask(match, COMMAND_PASSWORD if ships and not is_local else POSSIBLE_SECRET) if is_token else match[0]
    if is_local:
        return mask(match, LOCAL_PASSWORD)
    return mask(match, COMMAND_PASSWORD if ships or not is_guessable(value) else POSSIBLE_SECRET)
