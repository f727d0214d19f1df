"""What an environment variable's name says about its value, and where the name stands."""

import re

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import File, Location, Message, Node

PUBLIC_PREFIX = lazy_regex(r"(?:(?:NEXT|EXPO|NUXT)_)?PUBLIC_|VITE_|REACT_APP_|GATSBY_")
SERVICE_KEY = lazy_regex(r"SERVICE_?ROLE|SUPABASE_(?:SERVICE|SECRET|ADMIN)(?:_KEY)?\b")
SERVICE_KEY_WORDS = ("SERVICE_ROLE", "SERVICEROLE", "SUPABASE_SERVICE", "SUPABASE_SECRET", "SUPABASE_ADMIN")
REVOKE = Message("If this has been deployed before, revoke the key.")

_STAGE = r"(?:_LIVE|_TEST|_PROD|_DEV)?$"
_SECRET_ANYWHERE = lazy_regex(
    r"(?:SECRET(?:_?(?:[A-Z]+_){0,2}(?:KEY|TOKEN))?|(?:PRIVATE|SIGNING|ENCRYPTION|ADMIN|MASTER)_(?:API_)?KEY)" + _STAGE
)
_PROVIDERS = (
    "OPEN_?AI|ANTHROPIC|CLAUDE|GEMINI|GROQ|MISTRAL|COHERE|DEEPSEEK|OPENROUTER|PERPLEXITY|REPLICATE|ELEVEN_?LABS"
    "|PINECONE|HUGGING_?FACE|RESEND|SENDGRID|BREVO|SENDINBLUE|MAILGUN|MAILCHIMP|POSTMARK|TWILIO|GITHUB|SLACK"
    "|LEMON_?SQUEEZY|UPSTASH|NOTION|AIRTABLE|QSTASH"
)
_USUALLY_SECRET = lazy_regex(
    r"(?:PASSWORD|SMTP_PASS|BOT_TOKEN|STRIPE_SK|(?:DATABASE|POSTGRES|MONGO(?:DB)?|REDIS)_UR[LI]|CONNECTION_STRING"
    rf"|(?:{_PROVIDERS})_(?:[A-Z]+_){{0,2}}(?:KEY|TOKEN)){_STAGE}"
)
_CREDENTIAL = lazy_regex(r"(?:KEY|TOKEN|PASS)$")
_FLAG = lazy_regex(r"(?:^|_)(?:DEMO|DISABLED?|ENABLED?|ALLOW|SHOW|HIDE|HAS|IS|USE|REQUIRE|FORGOT|RESET)_")
_MEANT_FOR_BROWSERS = lazy_regex(
    r"ANON|PUBLISHABLE|PUBLIC_?(?:API_)?(?:KEY|TOKEN)|SITE_?KEY|CLIENT_(?:KEY|TOKEN)|SEARCH|WRITE_KEY|APP_KEY|LICENSE"
    r"|STORAGE_KEY|POSTHOG|MIXPANEL|AMPLITUDE|SEGMENT|ANALYTICS|FIREBASE|MAP|PLACES|PUSHER|ALGOLIA|CAPTCHA|TURNSTILE"
    r"|SUPABASE_KEY|STRIPE_KEY"
)


def is_secret(name: str) -> bool:
    is_usual = _USUALLY_SECRET.search(name) and not _MEANT_FOR_BROWSERS.search(name)
    return bool(SERVICE_KEY.search(name) or _SECRET_ANYWHERE.search(name) or is_usual) and not _FLAG.search(name)


def is_credential(name: str) -> bool:
    """A secret, or some key that is not known to be public."""
    is_key = _CREDENTIAL.search(name) and not (_MEANT_FOR_BROWSERS.search(name) or _FLAG.search(name))
    return is_secret(name) or bool(is_key)


def as_variable(key: str) -> str:
    """`JWT_SECRET`, for `jwtSecret`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).upper()


def locate(file: File, name: str, place: Node | int) -> Location:
    """A variable stands at a node in code, and on a line in any other file."""
    return Location.of(file, place) if isinstance(place, Node) else Location.of_lines(file, place, place, name)
