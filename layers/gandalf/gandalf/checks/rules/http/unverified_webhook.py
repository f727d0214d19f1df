"""A webhook's handler acts on the posted event without verifying its signature.

Anyone who knows the address can post a made-up event, such as a payment that never happened. A handler that falls back
to the unsigned body is reported too.

It leaves alone a handler that uses an SDK's check, a digest, a shared secret or middleware, or that hands the request
to a helper.

In `app/api/webhook/route.ts`:
    export async function POST(request: Request) {
  -   const event = await request.json();
  +   const signature = request.headers.get("stripe-signature");
  +   const event = stripe.webhooks.constructEvent(await request.text(), signature, secret);
      if (event.type === "checkout.session.completed") await fulfil(event);
    }
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.violation import is_changed
from gandalf.code.control import receiver_of
from gandalf.code.frameworks.runtime import in_browser
from gandalf.code.frameworks.webhooks import (
    MAY_RECEIVE,
    body_reads,
    dispatches,
    in_receiver,
    is_receiver,
    provider_events,
    reads_body,
    verifications,
)
from gandalf.code.imports.definitions import define

_VERIFIES = re.compile(
    r"construct_?event|verif(?!ied|(?:y|ication)_?(?:e?mail|code|link))|hmac|timingSafeEqual|compare_digest|signature"
    r"|events?\.retrieve|webhooks?\.(?:unwrap|unmarshal)|validate_?(?:webhook|event|request)|parse_?(?:thin_?)?event"
    r"|authenticate",
    re.IGNORECASE,
)
_CREDENTIAL = re.compile(r"(?i)secret|token|api_?key|auth(?!or(?!i))|signature|\bsig\b|hmac|getSession|getUser")
_LOCAL_ONLY = re.compile(r"(?i)NODE_ENV|\bDEBUG\b|dev|test|local|prod")
_PARSERS = ("JSON.parse", "json.loads")
_FORGERY = Message("Anyone who knows the address can post a made-up event, such as a payment that never happened.")


@file_check(Scope.STRIPE, Category.AUTH, Severity.CRITICAL, words=MAY_RECEIVE)
def find(file: File) -> Iterator[Violation]:
    if not (file.is_whole and is_receiver(file)):
        return
    for fallback in _unsigned_fallbacks(file):
        fix = Message("Refuse the request when the signature or the secret is missing or wrong.")
        yield Violation(Location.of(file, fallback), Message("The webhook also accepts unsigned events"), _FORGERY, fix)
    reads = [read for read in body_reads(file) if not in_browser(file, read)]
    if reads and not _authenticates(file):
        parses = [call for call in in_receiver(file, "call") if call.dotted in _PARSERS]
        yield Violation(
            Location.of(file, next((each for each in (*reads, *parses) if is_changed(file, each)), reads[0])),
            Message("The webhook's signature is not verified"),
            _FORGERY,
            Message(
                "Verify the raw body against the signature header before using it (for Stripe, with "
                "webhooks.constructEvent), and answer 400 when that fails."
            ),
            certain=bool(provider_events(file)) or _authenticates(file.before) or dispatches(file.root),
        )


@fact
def _authenticates(file: File) -> bool:
    """By a signature, a shared secret, middleware, or a function elsewhere that is handed the request."""
    calls = in_receiver(file, "call", "new_expression", "decorator")
    if any(_VERIFIES.search((each.first if each.type == "decorator" else each).dotted) for each in calls):
        return True
    return any(map(_compares_secret, in_receiver(file, "binary"))) or any(_may_verify(file, each) for each in calls)


def _compares_secret(test: Node) -> bool:
    is_equality = any(test.has_keyword(operator) for operator in ("==", "===", "!=", "!=="))
    is_presence = any(each.text in ("undefined", "null", "None") or each.constant == "" for each in test.children)
    return is_equality and not is_presence and bool(_CREDENTIAL.search(test.plain))


def _may_verify(file: File, call: Node) -> bool:
    names = [each.dotted for each in call.arguments if each.type in ("identifier", "member")]
    is_middleware = call.argument(0).constant or call.name in ("use", "Depends", "Security")
    if is_middleware and any(_VERIFIES.search(name) or _CREDENTIAL.search(name) for name in names):
        return True
    if re.match(r"with[A-Z]", call.name):
        return True
    if not any(re.search(r"(?i)^req(?:uest)?$|^sig|signature|headers$", name) for name in names):
        return False
    home, function = define(file, call.callee)
    if function:
        return home is not file and _mentions_verifying(home)
    return not re.search(r"(?i)buffer|body|log|client", call.dotted)


@fact
def _mentions_verifying(file: File) -> bool:
    return bool(_VERIFIES.search(file.plain) or _CREDENTIAL.search(file.plain))


def _unsigned_fallbacks(file: File) -> Iterator[Node]:
    """`event = JSON.parse(body)` on another path than `event = constructEvent(…)`."""
    branches = {(_alternatives(call), receiver_of(call).text) for call in verifications(file)}
    for branch, variable in sorted(branches, key=lambda each: each[0].start):
        tests = (each["condition"].text for each in branch.find("if_statement", "ternary"))
        if not branch or any(map(_LOCAL_ONLY.search, tests)):
            continue
        # With no `else`, what the variable held before stands.
        has_default = branch.type == "if_statement" and not branch["alternative"] and variable
        for raw in _raw_events(file).get((branch.function, variable), ()):
            if raw in branch or (has_default and raw.start < branch.start):
                yield raw


def _alternatives(call: Node) -> Node:
    branch = call.inside("if_statement", "ternary") or call.inside("try_statement")
    while branch.parent.type == "else_clause":
        branch = branch.parent.parent
    return branch


@fact
def _raw_events(file: File) -> dict[tuple[Node, str], list[Node]]:
    """The first unverified values that are given to each variable, or to a ternary."""
    found: dict[tuple[Node, str], list[Node]] = {}
    for each in file.root.find("call", "member"):
        is_given = receiver_of(each) or each.outer.parent.type == "ternary"
        if is_given and (each.dotted in _PARSERS or reads_body(each)):
            found.setdefault((each.function, receiver_of(each).text), []).append(each)
    return {key: values[:2] for key, values in found.items()}
