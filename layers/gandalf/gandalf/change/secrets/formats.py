"""The forms of secret that are looked for first, in the whole text.

Each pattern starts with a literal and bounds its repeats, so that a search is fast and stays linear
on a megabyte-long line. The `secret` group, or else the whole match, is what gets masked.
A kind and a span here are part of the fingerprints that people have dismissed: a new form goes in `providers`.
"""

import base64
import re
from collections.abc import Callable
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.change.secrets.marker import CONNECTION_STRING, LOCAL_PASSWORD
from gandalf.change.secrets.values import has_filler, is_placeholder, is_words, looks_random

LOCAL_HOST = lazy_regex(
    r"(?:localhost|127\.[\d.]+|0\.0\.0\.0|[\w-]+|.*\.(?:local|test|docker\.internal)|.*example\.\w+)"
)
_ESCAPE = lazy_regex(r"(?:\\[nrt]|%[0-9A-Fa-f]{2})\Z")
_PREFIX = lazy_regex(r"\A(?:[A-Za-z0-9]{1,10}[_.-]){1,2}")


def is_key(match: re.Match[str]) -> bool:
    stands_alone = not match.string[max(match.start() - 1, 0) : match.start()].isalnum()
    escaped = bool(_ESCAPE.search(match.string[max(match.start() - 3, 0) : match.start()]))
    body = match.groupdict().get("secret") or _PREFIX.sub("", match[0])
    is_made_up = has_filler(match[0]) or len(set(match[0][-16:])) <= 3 or is_words(body)
    return (stands_alone or escaped) and not is_made_up


def is_slack_token(match: re.Match[str]) -> bool:
    """Its numbers only name the workspace. The secret is the part with letters."""
    return is_key(match) and any(len(part) >= 6 and not part.isdigit() for part in match[0].split("-")[1:])


def _is_random_key(match: re.Match[str]) -> bool:
    return is_key(match) and looks_random(match[0][-32:])


def _claims(match: re.Match[str]) -> str:
    try:
        return base64.urlsafe_b64decode(match["claims"] + "==").decode("utf-8", "replace")
    except ValueError:
        return ""


def _is_service_role(match: re.Match[str]) -> bool:
    """Every local Supabase has the same published keys, issued by `supabase-demo`."""
    return '"service_role"' in _claims(match) and "supabase-demo" not in _claims(match)


def _is_private_token(match: re.Match[str]) -> bool:
    return '"anon"' not in _claims(match) and "supabase-demo" not in _claims(match)


def _is_remote_password(match: re.Match[str]) -> bool:
    return _is_password(match) and not LOCAL_HOST.fullmatch(match["host"])


def _is_password(match: re.Match[str]) -> bool:
    return not is_placeholder(match["secret"])


class SecretFormat(NamedTuple):
    kind: str
    pattern: re.Pattern[str]
    accepts: Callable[[re.Match[str]], bool] = is_key
    # If not, a match is masked, and reported only as a suspicion.
    certain: bool = True
    # Whether every match lies within one of `providers.long_words`.
    is_one_word: bool = True


def _key(kind: str, pattern: str, accepts: Callable[[re.Match[str]], bool] = is_key) -> SecretFormat:
    return SecretFormat(kind, lazy_regex(pattern, re.ASCII), accepts)


_JWT = lazy_regex(r"eyJ[\w-]{8,500}+\.(?P<claims>eyJ[\w-]{8,4000}+)\.[\w-]{20,1000}", re.ASCII)
_URL_PASSWORD = lazy_regex(r"://[^\s:/@'\"`]{0,100}+:(?P<secret>[^\s/'\"`]{3,200})@(?P<host>[\w.-]{1,200})")
_DJANGO_KEY = lazy_regex(r"django-insecure-[a-z0-9!@#$%^&*()_=+-]{50}")

FORMATS = [
    _key("stripe-key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,250}"),
    _key("stripe-webhook-secret", r"whsec_[A-Za-z0-9+/]{24,100}=?=?"),
    _key("anthropic-key", r"sk-ant-[a-z]{2,10}\d\d-[\w-]{32,200}"),
    _key("openai-key", r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{32,250}"),
    _key("openai-key", r"sk-[A-Za-z0-9]{32,64}\b"),
    _key("aws-access-key", r"A[KS]IA[A-Z0-9]{16}\b"),
    _key("github-token", r"gh[pousr]_[A-Za-z0-9]{36,250}"),
    _key("github-token", r"github_pat_\w{60,250}"),
    _key("gitlab-token", r"glpat-[\w-]{20,100}"),
    _key("slack-token", r"xox[abeprs]-\d[\w-]{20,200}", is_slack_token),
    _key("slack-webhook", r"hooks\.slack\.com/services/T\w{6,15}/B\w{6,15}/(?P<secret>\w{20,40})"),
    _key("discord-webhook", r"discord(?:app)?\.com/api/webhooks/\d{15,22}/(?P<secret>[\w-]{60,80})"),
    _key("google-oauth-secret", r"GOCSPX-[\w-]{28}"),
    _key("sendgrid-key", r"SG\.[\w-]{22}\.[\w-]{43}"),
    _key("brevo-key", r"x(?:key|smtp)sib-[a-f0-9]{64}-[A-Za-z0-9]{16}"),
    _key("resend-key", r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b", _is_random_key),
    _key("mailgun-key", r"key-[a-f0-9]{32}\b"),
    _key("twilio-key", r"SK[a-f0-9]{32}\b"),
    _key("npm-token", r"npm_[A-Za-z0-9]{36}\b"),
    _key("pypi-token", r"pypi-AgE[\w-]{50,400}"),
    _key("hugging-face-token", r"hf_[A-Za-z0-9]{34}\b"),
    _key("groq-key", r"gsk_[A-Za-z0-9]{52}\b"),
    _key("replicate-token", r"r8_[A-Za-z0-9]{37}\b"),
    _key("shopify-token", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}"),
    _key("digitalocean-token", r"do[opr]_v1_[a-f0-9]{64}"),
    # Azure's storage emulator has one published key, which begins so.
    _key("azure-storage-key", r"AccountKey=(?!Eby8vdM02xNOcqFl)(?P<secret>[A-Za-z0-9+/]{86}==)"),
    _key("supabase-secret-key", r"sb_secret_[\w-]{20,100}"),
    _key("supabase-access-token", r"sbp_[a-f0-9]{40}"),
    SecretFormat("supabase-service-role-key", _JWT, _is_service_role),
    SecretFormat(CONNECTION_STRING, _URL_PASSWORD, _is_remote_password, is_one_word=False),
    # Maps and Firebase publish keys of this form, Gemini keeps them secret.
    SecretFormat("google-api-key", lazy_regex(r"AIza[\w-]{35}", re.ASCII), certain=False),
    SecretFormat("django-development-key", _DJANGO_KEY, certain=False, is_one_word=False),
    SecretFormat("signed-token", _JWT, _is_private_token, certain=False),
    SecretFormat(LOCAL_PASSWORD, _URL_PASSWORD, _is_password, certain=False, is_one_word=False),
]
