"""How one variable's name can be a slip for another."""

from difflib import SequenceMatcher
from enum import Enum, auto

# Where two spellings compete, the one with one of these words is the one that was meant.
_COMMON = """
    ACCESS ACCOUNT ADDRESS ADMIN ANALYTICS ANON ANTHROPIC API AUTH BUCKET CALLBACK CLIENT CONNECTION CREDENTIALS
    DATABASE DOMAIN EMAIL ENABLED ENCRYPTION ENDPOINT ENV ENVIRONMENT FIREBASE GITHUB GOOGLE HOST KEY NEXT NEXTAUTH NODE
    OPENAI ORGANIZATION PASSWORD PORT POSTGRES PRIVATE PRODUCTION PROJECT PUBLIC PUBLISHABLE REDIRECT REDIS REGION
    RESEND ROLE SECRET SENDGRID SENTRY SERVER SERVICE SESSION SIGNING SMTP STORAGE STRIPE SUPABASE TOKEN URL USERNAME
    VERCEL WEBHOOK
"""
_COMMON_WORDS = frozenset(_COMMON.split())
_ALSO_WORDS = frozenset(("GMAIL", "MAIL", "OAUTH", "SIGNIN", "ENTRY", "STRIP", "GITLAB", "OPENAPI", "POSTGREST"))
_SHORT_WORD = 4
_MIN_OTHER_WORD = 6
_ALIKE = 0.8


class Slip(Enum):
    COMMON_WORD = auto()  # DATABSE for DATABASE
    OTHER_WORD = auto()  # TINYBRID for TINYBIRD
    LAYOUT = auto()  # the same words in another order or case, run together, or without PUBLIC
    ENDING = auto()  # a plural or another tense


def remnants(name: str) -> set[str]:
    """Two names that may be a slip apart share one of these."""
    name = name.upper()
    return {name, _in_order(name), *(name[:index] + name[index + 1 :] for index in range(len(name)))}


def slip_between(name: str, meant: str) -> Slip | None:
    if name.upper().replace("_", "") == meant.replace("_", "") or _in_order(name) == _in_order(meant):
        return Slip.LAYOUT if _is_same_variable(name, meant) else None
    words, meant_words = name.split("_"), meant.split("_")
    differing = [pair for pair in zip(words, meant_words, strict=False) if pair[0] != pair[1]]
    return _slip_in_word(*differing[0]) if len(words) == len(meant_words) and len(differing) == 1 else None


def _in_order(name: str) -> str:
    return " ".join(sorted(set(name.split("_")) - {"PUBLIC"}))


def _is_same_variable(name: str, meant: str) -> bool:
    """`PUBLIC_URL` is not `URL`, but `NEXT_URL` is likely to be `NEXT_PUBLIC_URL`."""
    return ("PUBLIC" in name) == ("PUBLIC" in meant) or (name.startswith("NEXT_") and meant.startswith("NEXT_PUBLIC_"))


def _slip_in_word(word: str, meant: str) -> Slip | None:
    if word in _COMMON_WORDS or word in _ALSO_WORDS or not (word + meant).isalpha():
        return None
    longer = max(word, meant, key=len)
    if longer[-1] in "SDR" and (longer[:-1] in (word, meant) or word[:-1] == meant[:-1]):
        return Slip.ENDING
    if len(meant) <= _SHORT_WORD:
        return Slip.COMMON_WORD if meant in _COMMON_WORDS and set(word) == set(meant) else None
    is_one_slip = bool(remnants(word) & remnants(meant))
    if meant in _COMMON_WORDS:
        is_alike = abs(len(word) - len(meant)) <= 1 and SequenceMatcher(None, word, meant).ratio() >= _ALIKE
        return Slip.COMMON_WORD if is_one_slip or is_alike else None
    return Slip.OTHER_WORD if is_one_slip and len(meant) >= _MIN_OTHER_WORD else None
