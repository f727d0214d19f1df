"""Masking an env file. A value is masked unless its name and its form show it to be plain."""

import re
from functools import partial

from gandalf.change.regex import lazy_regex
from gandalf.change.secrets.assignments import mask_assignments
from gandalf.change.secrets.marker import ENV_DATA, ENV_SECRET, ENV_VALUE, MARKER
from gandalf.change.secrets.masker import Masker
from gandalf.change.secrets.quoting import open_quote
from gandalf.change.secrets.values import MODE, any_word, is_guessable, is_public, is_scrambled, is_words, looks_random

_FLAG = any_word(r"true false yes no on off 0 1 none null enabled? disabled? \* (?-i:\$\{[A-Z_][A-Z0-9_]*\}|\$[A-Z_]+)")
# No one's password, though it stands under a name such as `FEATURE_AUTH`.
_SWITCH = any_word(
    "skip(?:ped)? bypass(?:ed)? ignored? mock(?:ed)? stub optional required enforced? permissive insecure"
)
# The last word of a name says what its value is: `TOKEN_TTL` holds no token.
_AMOUNT = any_word(
    "port ttl timeout limit size count length max min ms seconds? secs? minutes? hours? days? interval rate retries "
    "attempts workers concurrency rounds age expiry expires expiration lifetime duration delay window bytes mb "
    "threshold connections version"
)
_SETTING = any_word(
    "env environment mode level region zone tz timezone locale lang language currency name title model provider driver "
    "engine backend adapter strategy type transport scheme protocol format algorithm alg method methods policy roles? "
    "scopes? bucket schema db database table queue prefix path dir folder file hosts? hostname domains? server "
    "origins? urls? uri endpoint issuer audience address addr email from sender stage branch flags features "
    "samesite sslmode options checks? rules guards middlewares? plugins modules ips cidrs? subnets? networks?"
)
_LISTS_FEATURES = lazy_regex(r"(?:disabled?|enabled?|skip|ignored?|excluded?)_", re.IGNORECASE)
_CREDENTIAL = lazy_regex(
    r"secret|(?<!by)pass|pwd|token|key|credential|private|salt|pepper|seed|mnemonic|phrase|signature|hook|dsn|licen[sc]e"
    r"|(?<![a-z])(?:pw|pin|otp|code|auth|login|creds?|hash|hmac|jwt|psk|sk|pat|cookie|session|value)(?![a-z])",
    re.IGNORECASE,
)
_UNLISTED = lazy_regex(r"secret|private|hook|phrase|passw(?:or)?d\Z", re.IGNORECASE)
_NUMBER = lazy_regex(r"v?-?\d[\d._-]{0,14} ?[a-z]{0,7}", re.IGNORECASE)
_SMALL_NUMBER = lazy_regex(r"\d{1,3}(?:\.\d{1,3})?")
_HOST = r"(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|(?:\*\.|\.)?(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,12})(?::\d{1,5})?"
_NETWORK = lazy_regex(r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f:]{0,30}::)/\d{1,3}")
_URL = lazy_regex(
    rf"[a-z][a-z0-9+]{{1,20}}://(?:{_HOST}|[a-z][\w-]{{0,30}}(?::\d{{1,5}})?)(?P<path>/[\w./*-]{{0,200}})?"
)
# A word or a short number, as in `eu-west-1`, `gpt-4o` and `/var/log`.
_PIECE = lazy_regex(r"(?:[A-Z]?[a-z]{1,14}){1,3}\d{0,3}|[A-Z]{1,14}\d{0,3}|\d{1,5}[a-z]?|20\d{6}|")
_ASSIGNED = lazy_regex(r"""\s*+(?:export\s++)?[\w.-]++\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s"'])*+""")
_COMMAND = lazy_regex(r"\s*+(?:[a-z_./~$({\[|&][\w./~$({\[|&)-]{0,60}+\s++\S|\.{0,2}/[\w./-]*\.\w+\Z|PATH_add )")
# In a command: what it assigns, unless that runs something too, and its long words.
_SHELL_VALUE = lazy_regex(
    r"""(?<![\w.-])(?P<name>[\w.-]++)=(?P<value>'[^']*+'|"(?:(?!\$\()[^"`])*+"|(?:(?!\$\()[^\s"'`;|&)])++)"""
)
_SHELL_WORD = lazy_regex(rf"{MARKER.pattern}|(?P<secret>[\w+=-]{{10,}}+)")
_ENV_ROW = lazy_regex(r"(?P<name>[ \t]*+(?:#[ \t]*+)?(?:export[ \t]++)?[\w.-]++[ \t]*+)(?P<sign>=[ \t]*+)(?P<value>.*)")


def mask_env(masker: Masker, text: str) -> str:
    """An `.envrc` is a shell script, and its commands stay readable."""
    is_script, rows, quote = masker.path.lower().endswith(".envrc") and not masker.legacy, [], ""
    for row in text.split("\n"):
        runs = is_script and not quote and _is_command(row)
        rows.append(_mask_command(masker, row) if runs else _mask_row(masker, row))
        if is_script and not runs:  # a value may span lines
            code = quote + (row if quote else re.split(r"(?:^|\s)#", row)[0])
            quote = open_quote(code, len(code))
    return "\n".join(rows)


def _mask_command(masker: Masker, row: str) -> str:
    code = re.split(r"\s#(?=[^\"']*\Z)", row)[0]  # a comment may hold anything
    code = _SHELL_VALUE.sub(lambda match: f"{match['name']}={_mask_value(masker, *match.groups())}", code)
    return _SHELL_WORD.sub(partial(_mask_word, masker), masker.mask_provider_keys(code))


def _mask_word(masker: Masker, match: re.Match[str]) -> str:
    is_token = match["secret"] and any(map(is_scrambled, [match[0], *re.split("[_=-]", match[0])]))
    return _mask_value(masker, "", match[0]) if is_token else match[0]


def _mask_row(masker: Masker, row: str) -> str:
    match = _ENV_ROW.fullmatch(row)
    if not match:  # a comment, or the rest of a value that spans lines
        return mask_assignments(masker, row) if row.lstrip().startswith("#") else _mask_value(masker, "", row)
    name, sign, value = match.groups()
    is_base64_end = looks_random(name) and not value.strip("=\"'")
    if is_base64_end or masker.mask_provider_keys(name) != name:
        return _mask_value(masker, "", row)
    return name + sign + _mask_value(masker, name.replace("#", " ").split()[-1], value)


def _mask_value(masker: Masker, name: str, written: str) -> str:
    """A value that holds a known secret becomes that secret's marker, and nothing else of it stays."""
    uncommented = re.split(r"\s#", written)[0]
    whole, value = written.strip("\"' \t"), uncommented.strip("\"' \t")
    is_certain = masker.is_live and masker.is_secret(name, value) and looks_random(value)
    if found := MARKER.search(written if is_certain else masker.mask_provider_keys(written)):
        return found[0]
    if not whole:
        return written
    if name and not is_certain and not masker.legacy and _is_plain(name, value):
        return uncommented  # a comment may hold anything
    guessable = is_guessable(value)
    if not is_public(name, value) and (_names_credential(name) or not guessable):
        masker.known.follow(value, guessable, is_certain)
    kind = ENV_SECRET if is_certain else ENV_VALUE if guessable else ENV_DATA
    return str(masker.known.add(kind, whole, guessable))


def _is_plain(name: str, value: str) -> bool:
    if _FLAG.fullmatch(value) or (_SWITCH.fullmatch(value) and not _UNLISTED.search(name)):
        return True
    last = _last_word(name)
    if _AMOUNT.fullmatch(last) and _NUMBER.fullmatch(value):
        return True
    if len(value) > 500 or _names_credential(name):
        return False
    return all(_is_plain_item(name, last, item.strip("\"' ")) for item in value.strip("[]").split(","))


def _is_command(row: str) -> bool:
    """Whether a shell would run something for this row, and not only set a variable."""
    if assigned := _ASSIGNED.match(row):
        rest = row[assigned.end() :].strip()
        return bool(re.search(r"\$\(|`", re.sub("'[^']*'?", "", assigned[0])) or re.match(r"[^#\"']", rest))
    return bool(_COMMAND.match(row))


def _names_credential(name: str) -> bool:
    last = _last_word(name)
    return bool(_CREDENTIAL.search(name)) and not (_SETTING.fullmatch(last) or _AMOUNT.fullmatch(last))


def _last_word(name: str) -> str:
    return re.split(r"[_.-]", name.lower().removesuffix("_in"))[-1]


def _is_plain_item(name: str, last: str, item: str) -> bool:
    if url := _URL.fullmatch(item):
        path = (url["path"] or "").strip("/")
        return not path or (_is_wording(path) and not _UNLISTED.search(name))
    if any(each.fullmatch(item) for each in (MODE, _FLAG, _SMALL_NUMBER, _NETWORK)):
        return True
    if _SETTING.fullmatch(last) or _LISTS_FEATURES.match(name):
        return bool(re.fullmatch(_HOST, item)) or (_is_wording(item) and not _UNLISTED.search(name))
    return bool(re.fullmatch(_HOST, item)) and (item.count(".") > 1 or item.endswith((".com", ".io", ".org", ".net")))


def _is_wording(text: str) -> bool:
    pieces = re.split(r"[ _./*@=<>-]|:(?=\d|$)", text)
    has_random = any(looks_random(piece) or (len(piece) > 16 and not is_words(piece)) for piece in pieces)
    return not has_random and all(map(_PIECE.fullmatch, pieces))
