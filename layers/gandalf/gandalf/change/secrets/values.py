"""Telling a generated value from one that a person made up, and both from a placeholder."""

import base64
import re
from urllib.parse import unquote

from gandalf.change.regex import lazy_regex


def any_word(words: str) -> re.Pattern[str]:
    return lazy_regex(words.replace(" ", "|"), re.IGNORECASE)


MODE = any_word(
    "production prod development dev staging preview test testing local sandbox live debug info warn warning error "
    "trace verbose silent strict lax always never auto default require required optional prefer allow deny public "
    "private all any mock http https"
)
_FILLER = lazy_regex(
    r"example|placeholder|change[_-]?(?:me|this|it)|your[_-]|[_-]here|dummy|sample|redacted|replace|fake|not[_-]?a?[_-]?real"
    r"|xxxx|####|\*\*\*|\.\.\.|0{8}|12345678|abcdefgh|[$#]\{|\{\{",
    re.IGNORECASE,
)
# How the keys begin that every local Supabase has, and Azure's storage emulator.
_PUBLISHED = ("sb_secret_N7UND0UgjKTVK-", "850181e4652dd023b7a9", "Eby8vdM02xNOcqFl")
# A slot in a template, a variable, or a password's hash. A password may start with any of these signs too.
_SLOT = lazy_regex(
    r"<.*>|\[.*\]|\{.*\}|\(.*\)|[<\[{(][A-Za-z_.-]*|\$\(.*"
    r"|%(?:\(\w+\)|\[\d\]|\d\$)?[a-z]|%[A-Za-z_][\w.():]*%|%\{.*|%(?:3C.*%3E|5B.*%5D|7B.*%7D|24%7B.*)"
    r"|\$+(?:\d{1,2}|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]+\d?(?:_[A-Za-z_]+\d?)?(?:(?:[.:$\[]|->)[A-Za-z_\]]*)*\$?)"
    r"|\$(?:2[abxy]?|[156y]|apr1|argon2\w{1,2}|scrypt|pbkdf2[\w-]*)\$.*"
)
_STOCK_PASSWORD = lazy_regex(
    r"(?:my|db|test|dev|local|random)?[_-]?(?:pass(?:word|wd)?|pwd|secret|postgres|mysql|root|admin|user|test|guest)\d{0,4}",
    re.IGNORECASE,
)
_NAMES_ITSELF = lazy_regex(r"[a-z_-]*(?:pass(?:word|wd)?|pwd|secret)", re.IGNORECASE)
_PUBLIC_NAME = lazy_regex(r"public|publishable|anon|site_?key|^vite_|^react_app_", re.IGNORECASE)
_PUBLIC_VALUE = lazy_regex(
    r"pk[_.]|sb_publishable_|phc_|price_|0x[0-9a-fA-F]{40}$|eyJ|https?:|\.|/(?![A-Za-z0-9+/]{39,}=*$)"
)
_SECRET_NAME = lazy_regex(
    r"(?:secret|passw(?:or)?d|pass|pwd|token|credentials?"
    r"|(?:secret|private|api|access|signing|encryption|service|role|master|admin|license)[_-]?key)(?:[_-]?(?:base|live|prod))?$",
    re.IGNORECASE,
)
_LETTERS = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD = lazy_regex(r"(?:[^aeiouy]{0,3}[aeiouy]{1,3})++[^aeiouy]{0,3}", re.IGNORECASE)
_INSTRUCTION = lazy_regex(r"token|secret|paste|insert|goeshere|keyhere|apikey", re.IGNORECASE)

_LEET = str.maketrans("013457@$", "oieastas")
_CONSONANT = "[b-df-hk-npr-tvw]"
_SYLLABLES = lazy_regex(
    rf"(?:[A-Z]{_CONSONANT}?)?[aeiouy]{{0,2}}(?:{_CONSONANT}{{1,2}}[aeiouy]{{1,2}})*+{_CONSONANT}{{0,2}}"
)
_YEAR_OR_SIGN = lazy_regex(r"(?:19|20)\d\d|[_.!&#*-]")
_SEQUENCES = "abcdefghijklmnopqrstuvwxyz 01234567890 qwertyuiop asdfghjkl zxcvbnm 1qaz2wsx3edc4rfv5tgb6yhn !@#$%^"
_STEPS = {pair for row in (_SEQUENCES, _SEQUENCES[::-1]) for pair in zip(row, row[1:], strict=False)}  # noqa: RUF007
# What is left of a made-up value without its words, years and signs is shorter than this.
_FEWEST_RANDOM = 5


def has_filler(value: str) -> bool:
    return bool(_FILLER.search(value)) or value.startswith(_PUBLISHED)


def is_placeholder(value: str) -> bool:
    return has_filler(value) or bool(_SLOT.fullmatch(value) or _STOCK_PASSWORD.fullmatch(value)) or len(set(value)) < 4


def is_stand_in(password: str, is_live: bool) -> bool:
    """Words such as `strongpassword`. In a live file they may be real, unless they address the reader."""
    return bool(_NAMES_ITSELF.fullmatch(password)) and (not is_live or password.lower().startswith("your"))


def is_public(name: str, value: str) -> bool:
    return bool(_PUBLIC_NAME.search(name) or _PUBLIC_VALUE.match(value))


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not is_public(name, value) and not is_placeholder(value)


def looks_random(value: str) -> bool:
    """Generated keys keep changing between digits, capitals and small letters. Words and names do not."""
    return len(value) >= 16 and is_scrambled(value)


def is_scrambled(value: str) -> bool:
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return any(map(str.isdigit, runs)) and len(runs) * 3.6 >= len(value) and len(set(value)) >= 9


def is_words(body: str) -> bool:
    """Whether what follows a key's prefix is a phrase, such as `1-PutTheTokenHere`."""
    if re.search(r"[A-Za-z]\d+[A-Za-z]", body):
        return False
    runs = _LETTERS.findall(body)
    words = [run for run in runs if _WORD.fullmatch(run)]
    reads_well = len(words) >= max(3, len(runs) - 1) and sum(map(len, words)) >= 4 * len(words)
    has_vowels = len(re.findall("[aeiouy]", body.lower())) * 3.3 >= sum(map(len, runs))
    return (reads_well and has_vowels) or bool(_INSTRUCTION.search(body))


def is_guessable(value: str) -> bool:
    """Anything short of plainly generated is, and so are words with digits for letters and walks over the keyboard."""
    value = _decode(unquote(value))
    if not looks_random(value):
        return True
    text = value.lower()
    steps = sum((text[at - 1], text[at]) in _STEPS or (text[at - 2], text[at]) in _STEPS for at in range(2, len(text)))
    if steps > 0.7 * len(text) or value in (value + value)[1:-1]:
        return True
    if re.fullmatch(r"[0-9a-f-]+", text):
        return False
    rest = _YEAR_OR_SIGN.sub(" ", value).translate(_LEET)
    return len(_SYLLABLES.sub(lambda word: "" if len(word[0]) > 3 else word[0], rest).replace(" ", "")) < _FEWEST_RANDOM


def _decode(value: str) -> str:
    """Base64 makes a weak password look random."""
    try:
        plain = base64.b64decode(value + "=" * (-len(value) % 4), validate=True).decode("ascii").rstrip("\n")
    except ValueError:
        return value
    return plain if plain.isprintable() else value
