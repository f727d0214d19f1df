"""A signing or encryption key is a constant, or falls back to one when its variable is unset.

Anyone who reads the source can forge the tokens and cookies that the key signs. A fallback hides that the variable is
unset, so production may run on it unnoticed. A key is known by its variable's name, or by the library that takes it.

It leaves alone another service's key, and settings for development. It gives `info` if production refuses the constant.

In `lib/session.ts`:
  - const key = process.env.JWT_SECRET || "changeme";
  + const key = process.env.JWT_SECRET;
  + if (!key) throw new Error("JWT_SECRET is unset");
"""

import re
from collections.abc import Iterator

from gandalf.change.paths import is_development_config, is_tooling
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import receiver_of
from gandalf.code.frameworks.environment import VariableRead, environment_reads, reads_within
from gandalf.code.imports.definitions import imported_names
from gandalf.code.node import NOTHING
from gandalf.code.scope import value_of

_WORDS = ("SECRET", "KEY", "TOKEN", "PASSWORD", "secret", "jwt", "JWT", "jsonwebtoken", "createHmac", "Settings")
_SIGNING_KEY = re.compile(
    r"(?:SECRET(?:_?KEY|_TOKEN)?(?:_BASE)?|(?:SIGNING|ENCRYPTION|HMAC|JWT|CRYPTO|COOKIE|MASTER)_(?:[A-Z]+_)?KEY"
    r"|(?:ADMIN|CRON|INTERNAL)_(?:API_)?(?:KEY|TOKEN|PASSWORD)|(?:COOKIE|SESSION)_PASSWORD)$"
)
# A made-up value for someone else's service is refused there, and opens nothing here.
_SENT_ELSEWHERE = re.compile(
    r"CLIENT_SECRET|CONSUMER|API_SECRET|(?:STRIPE|SUPABASE|CLERK|PAYPAL|GITHUB|GOOGLE|CAPTCHA|TURNSTILE)_SECRET"
    r"|AWS|S3|R2|MINIO|STORAGE|TEST"
)
_KNOWS_ENVIRONMENT = re.compile(r"(?i)NODE_ENV|VERCEL_ENV|ENVIRONMENT|\bDEBUG\b|\bdev|is_?(?:dev|prod|test)|production")
_JWT = re.compile(r"(?:jwt|jsonwebtoken)\.(?:sign|verify|encode|decode)|(?:jose\.)?jwtVerify")
_TAKES_A_SECRET = ("session", "cookieSession", "NextAuth", "getToken", "betterAuth")
_FLASK_SETTINGS = ("app.secret_key", 'app.config["SECRET_KEY"]', "app.config['SECRET_KEY']")
_TESTS = ("if_statement", "ternary")
_MAX_USES = 20
_MAX_REFUSALS = 10_000
_EXPLANATION = Message("Anyone who reads the source can forge whatever this key signs, or open whatever it protects.")


@file_check(Scope.ENV, Category.CRYPTOGRAPHY, Severity.ERROR, words=_WORDS)
def find(file: File) -> Iterator[Violation]:
    if is_tooling(file.path) or is_development_config(file.path):
        return
    keys = [_unencoded(file, key) for key in _keys_used(file)]
    for fallback, name in _fallbacks(file, keys).items():
        yield Violation(
            Location.of(file, fallback.parent),
            Message("{name} falls back to a constant", name=name),
            Message(
                "Where the variable is unset, the app runs on with a key that is in the source. {risk}",
                risk=_EXPLANATION,
            ),
            Message("Remove the fallback, and fail when {name} is unset.", name=name),
            certain=not _is_kept_from_production(file, name, fallback),
        )
    for key, value in zip(_keys_used(file), keys, strict=True):
        # A digest's fixed key is often a label that a provider prescribes.
        if value.constant and key.parent.parent.name != "createHmac":
            fix = Message("Read the key from the environment.")
            certain = not _is_kept_from_production(file, value.constant, key)
            yield Violation(
                Location.of(file, key), Message("The signing key is a constant"), _EXPLANATION, fix, certain=certain
            )


@fact
def _keys_used(file: File) -> list[Node]:
    """What is given as a key to the libraries that sign tokens and cookies."""
    signers = (call for call in file.calls("sign", "verify", "encode", "decode", "jwtVerify") if _is_jwt(file, call))
    keys = [call.entry("key") or call.argument(1) for call in (*signers, *file.calls("createHmac"))]
    keys += [call.argument(0) for call in file.calls("sign") if "SignJWT" in call.dotted]
    keys += [call.argument(0).entry("secret") for call in file.calls(*_TAKES_A_SECRET)]
    assignments = file.root.find("assignment") if any(each in file.text for each in _FLASK_SETTINGS) else []
    return [*filter(None, keys), *(each["right"] for each in assignments if each["left"].text in _FLASK_SETTINGS)]


def _is_jwt(file: File, call: Node) -> bool:
    return bool(_JWT.fullmatch(call.dotted)) or imported_names(file).get(call.dotted, ("",))[0] == "jsonwebtoken"


def _unencoded(file: File, key: Node) -> Node:
    value = value_of(key)
    return value_of(value.argument(0)) if value.dotted in ("TextEncoder.encode", "Buffer.from") else value


def _fallbacks(file: File, keys: list[Node]) -> dict[Node, str]:
    used = {read.name for key in set(keys) for read in reads_within(file, key)}
    reads = (read for read in reversed(environment_reads(file)) if read.name in used or _names_a_key(read.name))
    found = {_fallback(file, read): read.name for read in reads} | dict(_setting_defaults(file))
    return {node: name for node, name in found.items() if value_of(node).constant and not _is_printed(node)}


def _names_a_key(name: str) -> bool:
    return name.isupper() and bool(_SIGNING_KEY.search(name)) and not _SENT_ELSEWHERE.search(name)


def _setting_defaults(file: File) -> Iterator[tuple[Node, str]]:
    """In a zod schema of the environment, or in a class of pydantic settings."""
    for call in file.calls("default"):
        if _names_a_key(name := call.inside("pair").key):
            yield call.argument(0), name
    classes = file.root.find("class_definition") if "Settings" in file.text and file.has_word("class") else []
    for settings in (each for each in classes if "Settings" in each["superclasses"].text):
        for field in (each.first for each in settings["body"].children if each.first.type == "assignment"):
            if _names_a_key(name := field["left"].text.upper()):
                yield field["right"], name


def _fallback(file: File, read: VariableRead) -> Node:
    """In `read || "x"`, in `read ? read : "x"`, or later on the variable that holds what was read."""
    variable = receiver_of(read.node)
    uses = _first_uses(file, variable.text, read.node.function) if variable.type == "identifier" else []
    candidates = [read.default, *map(_alternative, [read.node, *uses])]
    return next((each for each in candidates if value_of(each).constant), NOTHING)


@fact
def _first_uses(file: File, name: str, function: Node) -> list[Node]:
    return file.uses(name, function)[:_MAX_USES]


def _alternative(value: Node) -> Node:
    value, parent = value.outer, value.outer.parent
    if parent.operator in ("||", "??", "or"):
        return _alternative(parent) or (parent["right"].bare if parent["left"] is value else NOTHING)
    if parent.type == "ternary":
        chosen = parent["consequence"] or parent.first
        return parent.last.bare if chosen is value else NOTHING
    is_filled_in = parent.operator in ("||=", "??=") or (parent.type == "assignment" and parent.inside("if_statement"))
    return parent["right"].bare if is_filled_in and parent["left"] is value else NOTHING


def _is_printed(fallback: Node) -> bool:
    return bool(re.match(r"console\.|logg?(?:er|ing)?\.|print$", fallback.parent.inside("call").dotted))


def _is_kept_from_production(file: File, name: str, key: Node) -> bool:
    """The key stands under a test of the environment, or the file refuses to start with it."""
    conditions = (each["condition"] or each.children[:2][-1] for each in key.ancestors() if each.type in _TESTS)
    signs = (name, receiver_of(key.parent).text or name, value_of(key).text)
    is_refused = any(sign in _refusals(file) for sign in signs)
    return is_refused or any(_KNOWS_ENVIRONMENT.search(each.text) for each in conditions)


@fact
def _refusals(file: File) -> str:
    throwing = (each for each in file.root.find("if_statement") if each.find("throw"))
    return " ".join(each.text for each in throwing if _KNOWS_ENVIRONMENT.search(each.text))[:_MAX_REFUSALS]
