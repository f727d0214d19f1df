"""Which of an env file's values the review may read. One is masked unless its name and its form show it to be plain."""

import re

from gandalf.change.secrets.values import is_words, looks_random


def _any(words: str) -> re.Pattern[str]:
    return re.compile(words.replace(" ", "|"), re.IGNORECASE)


_FLAG = _any(r"true false yes no on off 0 1 none null enabled? disabled? \* (?-i:\$\{[A-Z_][A-Z0-9_]*\}|\$[A-Z_]+)")
# No one's password, though it stands under a name such as `FEATURE_AUTH`.
_SWITCH = _any("skip(?:ped)? bypass(?:ed)? ignored? mock(?:ed)? stub optional required enforced? permissive insecure")
MODE = _any(
    "production prod development dev staging preview test testing local sandbox live debug info warn warning error "
    "trace verbose silent strict lax always never auto default require required optional prefer allow deny public "
    "private all any mock http https"
)
# The last word of a name says what its value is: `TOKEN_TTL` holds no token.
_AMOUNT = _any(
    "port ttl timeout limit size count length max min ms seconds? secs? minutes? hours? days? interval rate retries "
    "attempts workers concurrency rounds age expiry expires expiration lifetime duration delay window bytes mb "
    "threshold connections version"
)
_SETTING = _any(
    "env environment mode level region zone tz timezone locale lang language currency name title model provider driver "
    "engine backend adapter strategy type transport scheme protocol format algorithm alg method methods policy roles? "
    "scopes? bucket schema db database table queue prefix path dir folder file hosts? hostname domains? server "
    "origins? urls? uri endpoint issuer audience address addr email from sender stage branch flags features "
    "samesite sslmode options checks? rules guards middlewares? plugins modules ips cidrs? subnets? networks?"
)
_LISTS_FEATURES = re.compile(r"(?:disabled?|enabled?|skip|ignored?|excluded?)_", re.IGNORECASE)
_CREDENTIAL = re.compile(
    r"secret|(?<!by)pass|pwd|token|key|credential|private|salt|pepper|seed|mnemonic|phrase|signature|hook|dsn|licen[sc]e"
    r"|(?<![a-z])(?:pw|pin|otp|code|auth|login|creds?|hash|hmac|jwt|psk|sk|pat|cookie|session|value)(?![a-z])",
    re.IGNORECASE,
)
_UNLISTED = re.compile(r"secret|private|hook|phrase|passw(?:or)?d\Z", re.IGNORECASE)
_NUMBER = re.compile(r"v?-?\d[\d._-]{0,14} ?[a-z]{0,7}", re.IGNORECASE)
_HOST = r"(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|(?:\*\.|\.)?(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,12})(?::\d{1,5})?"
_NETWORK = re.compile(r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f:]{0,30}::)/\d{1,3}")
_URL = re.compile(
    rf"[a-z][a-z0-9+]{{1,20}}://(?:{_HOST}|[a-z][\w-]{{0,30}}(?::\d{{1,5}})?)(?P<path>/[\w./*-]{{0,200}})?"
)
# A word or a short number, as in `eu-west-1`, `gpt-4o` and `/var/log`.
_PIECE = re.compile(r"(?:[A-Z]?[a-z]{1,14}){1,3}\d{0,3}|[A-Z]{1,14}\d{0,3}|\d{1,5}[a-z]?|20\d{6}|")
_ASSIGNED = re.compile(r"""\s*+(?:export\s++)?[\w.-]++\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s"'])*+""")
_COMMAND = re.compile(r"\s*+(?:[a-z_./~$({\[|&][\w./~$({\[|&)-]{0,60}+\s++\S|\.{0,2}/[\w./-]*\.\w+\Z|PATH_add )")


def is_plain(name: str, value: str) -> bool:
    if _FLAG.fullmatch(value) or (_SWITCH.fullmatch(value) and not _UNLISTED.search(name)):
        return True
    last = _last_word(name)
    if _AMOUNT.fullmatch(last) and _NUMBER.fullmatch(value):
        return True
    if len(value) > 500 or names_credential(name):
        return False
    return all(_is_plain_item(name, last, item.strip("\"' ")) for item in value.strip("[]").split(","))


def is_command(row: str) -> bool:
    """Whether a shell would run something for this row, and not only set a variable."""
    if assigned := _ASSIGNED.match(row):
        rest = row[assigned.end() :].strip()
        return bool(re.search(r"\$\(|`", re.sub("'[^']*'?", "", assigned[0])) or re.match(r"[^#\"']", rest))
    return bool(_COMMAND.match(row))


def names_credential(name: str) -> bool:
    last = _last_word(name)
    return bool(_CREDENTIAL.search(name)) and not (_SETTING.fullmatch(last) or _AMOUNT.fullmatch(last))


def _last_word(name: str) -> str:
    return re.split(r"[_.-]", name.lower().removesuffix("_in"))[-1]


def _is_plain_item(name: str, last: str, item: str) -> bool:
    if url := _URL.fullmatch(item):
        path = (url["path"] or "").strip("/")
        return not path or (_is_wording(path) and not _UNLISTED.search(name))
    if MODE.fullmatch(item) or _FLAG.fullmatch(item) or re.fullmatch(r"\d{1,3}(?:\.\d{1,3})?", item):
        return True
    if _NETWORK.fullmatch(item):
        return True
    if _SETTING.fullmatch(last) or _LISTS_FEATURES.match(name):
        return bool(re.fullmatch(_HOST, item)) or (_is_wording(item) and not _UNLISTED.search(name))
    return bool(re.fullmatch(_HOST, item)) and (item.count(".") > 1 or item.endswith((".com", ".io", ".org", ".net")))


def _is_wording(text: str) -> bool:
    pieces = re.split(r"[ _./*@=<>-]|:(?=\d|$)", text)
    is_scrambled = any(looks_random(piece) or (len(piece) > 16 and not is_words(piece)) for piece in pieces)
    return not is_scrambled and all(map(_PIECE.fullmatch, pieces))
