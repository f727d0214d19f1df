"""A guard lets everyone in when its secret's variable is unset.

A variable is easily missing from a new environment, and nothing then fails to show it. The guard may be skipped, as by
`if (secret && …)` or `if (!secret) return true`, or compare a missing header with the missing secret and find them
equal.

It leaves alone a guard that refuses when the variable is unset, or is skipped only in development. It gives `info`
where the caller must still guess, as with `Bearer undefined`, and for a captcha, a preview, metrics or a cache.

In `app/api/cron/route.ts`:
    export async function POST(request: Request) {
      const secret = process.env.CRON_SECRET;
  -   if (secret && request.headers.get("authorization") !== `Bearer ${secret}`) {
  +   if (!secret || request.headers.get("authorization") !== `Bearer ${secret}`) {
        return new Response("Unauthorized", { status: 401 });
      }
      await sendReminders();
    }
"""

import re
from collections.abc import Iterator
from functools import partial

from gandalf.change.paths import is_tooling
from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.conditions import (
    Assumption,
    branches_of,
    connective_of,
    equality_of,
    is_literal,
    is_negation,
    operands_of,
)
from gandalf.code.control import exits, is_discarded
from gandalf.code.frameworks.access import is_denial
from gandalf.code.frameworks.environment import reads_within
from gandalf.code.frameworks.runtime import in_browser
from gandalf.code.node import NOTHING
from gandalf.code.scope import binding_of, value_of

_WORDS = ("SECRET", "ecret", "TOKEN", "_KEY", "ignature", "PASS", "api_key", "_token")
_CREDENTIAL = lazy_regex(r"(?i)(?!.*public).*(?:secret|token|key|pass(?:word|code|phrase)?)(?:_\w+)?")
_SETTINGS = lazy_regex(r"(?i)(?:.*\.)?\w*(?:settings|config|configuration|env)(?:service)?(?:\.get)?")
_COMPARES = lazy_regex(r"(?i)(?:safe|secure|constant_?time|timing)\w*(?:equal|compare)\w*|compare_digest|\w*matches")
_VERIFIES = lazy_regex(r"(?i)(?:create)?hmac|_?(?:verify|validate|is_?valid|check)\w*|jwtVerify|importKey|sha256")
_VERIFIES_SIGNATURE = lazy_regex(r"(?i)_?(?:verify|validate|is_?valid|check)\w*(?:signature|webhook|hmac)\w*")
_GOES_ON = lazy_regex(
    r"(?:return\s+)?(?:await\s+)?(?:true|True|(?:NextResponse\.)?next\(\)|call_next\(.*|\{\s*\w+: true\b.*)"
)
_BY_ENVIRONMENT = lazy_regex(r"(?i)NODE_ENV|VERCEL_ENV|\bDEBUG\b|environment|(?:\b|_|is)(?:dev|local|prod)")
_LITTLE_HARM = lazy_regex(r"(?i)captcha|turnstile|revalidat|preview|draft|metrics|health|invit|signup|beta")
# These give `undefined` or `None` for what the request lacks. The `get` of the web's own classes gives `null`.
_MAY_BE_UNSET = lazy_regex(
    r"(?:req|request|ctx)\.(?:headers|query|body|cookies)\b(?!\.get\()|(?:c\.req|req)\.(?:header|get|query)\("
)
_MAY_BE_NONE = lazy_regex(r"""(?:self\.)?request\.\w+\.get\(["'][^"']+["']\)$""")
_OPTIONAL_PARAMETER = lazy_regex(
    r"\b(?:Header|Query|Cookie)\((?:\s*(?:default\s*=\s*)?None\b|[^()]*\)\s*\]\s*=\s*None$)"
)
_NO_VALUE = ("undefined", "null", "None", '""', "''")
_MAX_PER_FILE = 50


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, words=_WORDS)
def find(file: File) -> Iterator[Violation]:
    if not file.is_whole or is_tooling(file.path):
        return
    reported: set[Node] = set()
    for comparison, variable in _comparisons(file)[:_MAX_PER_FILE]:
        if in_browser(file, comparison) or _refuses_when_unset(file, comparison, variable):
            continue
        skip = _unset(file, variable).skipped_by(comparison)
        if skip and skip not in reported and _lets_in(skip, comparison):
            reported.add(skip)
            explanation = Message(
                "Where {name} is unset or empty, the test is skipped and anyone gets through.", name=variable
            )
            yield _violation(file, branches_of(skip)[0] or skip, variable, explanation, certain=True)
        elif not skip and equality_of(comparison) is not None:
            yield from _compared_unset(file, comparison, variable)


def _violation(file: File, at: Node, variable: str, explanation: Message, certain: bool) -> Violation:
    return Violation(
        Location.of(file, at),
        Message("The guard lets everyone in when {name} is unset", name=variable),
        explanation,
        Message("Refuse the request when {name} is unset, before comparing anything with it.", name=variable),
        certain=certain and not _LITTLE_HARM.search(variable),
    )


def _comparisons(file: File) -> list[tuple[Node, str]]:
    """Where a secret is compared with something, or verifies it, with the secret's variable."""
    found = []
    for node in file.root.find("binary", "call"):
        if equality_of(node) is not None:
            parts = [] if any(map(is_literal, node.children)) else list(node.children)
        elif _VERIFIES_SIGNATURE.fullmatch(node.name):
            parts = [*node.arguments, *operands_of(node.inside("block").parent["condition"])]
        else:
            is_test = _COMPARES.fullmatch(node.name) or _VERIFIES.fullmatch(node.name) or node.dotted == "hmac.new"
            parts = node.arguments if is_test else []
        names = (_variable(file, each) for part in parts for each in _ingredients(part))
        found += [(node, name) for name in dict.fromkeys(names) if name]
    return found


def _ingredients(value: Node) -> list[Node]:
    """The secret in `Bearer ${secret}`, `"Bearer " + secret`, `Buffer.from(secret)` and `secret.encode()`."""
    made = value_of(value["value"] if value.type == "keyword_argument" else value)
    if made.type == "string":
        return [each.first for each in made.children if each.type == "interpolation"]
    if made.name in ("from", "encode"):
        return [made.argument(0), made.callee["object"]]
    return (
        list(made.children) if made.operator == "+" else [value["value"] if value.type == "keyword_argument" else value]
    )


def _variable(file: File, node: Node) -> str:
    """The name of the secret that an expression holds, if that comes from the environment or the settings."""
    value = value_of(node)
    if value.type == "binary" and value.operator in ("??", "||", "or"):
        is_optional = (
            value.last.text in _NO_VALUE or _variable(file, value.last) if value.last.type != "identifier" else False
        )
        value = value.first.bare if is_optional else NOTHING
    if value.name in ("trim", "strip"):
        value = value.callee["object"].bare
    name = _name_of(file, value)
    return name if len(name) < 100 and _CREDENTIAL.fullmatch(name.rstrip("()")) else ""


def _name_of(file: File, value: Node) -> str:
    if value.awaited.type == "call" and not value.awaited.arguments:
        return f"{value.awaited.name}()" if re.search(r"(?i)secret|sign\w*key", value.awaited.name) else ""
    if value.type in ("member", "subscript", "call"):
        if read := next((each for each in reads_within(file, value)[:1] if each.node is value), None):
            return read.name if not read.default or read.default.text in _NO_VALUE else ""
        if value["object"].text in ("self", "this"):
            return value.name if "secret" in value.name.lower() else ""
        holder = value.callee or value["object"] or value["value"]
        key = value.argument(0) or value["index"] or value["subscript"]
        return (key.constant or "" if key else value.name) if _SETTINGS.fullmatch(holder.dotted) else ""
    if value.type != "identifier":
        return ""
    binding = binding_of(value)
    is_parameter = binding.name and not binding.value and "secret" in value.text.lower()
    return value.text if is_parameter or (value.text.isupper() and not binding.whole) else ""


@fact
def _unset(file: File, variable: str) -> Assumption:
    return Assumption(partial(_if_unset, file, variable))


def _if_unset(file: File, variable: str, test: Node) -> bool | None:
    if (is_equality := equality_of(test)) is not None and test.last.text in _NO_VALUE:
        return is_equality if _variable(file, test.first) == variable else None
    return False if _variable(file, test) == variable else None


def _refuses_when_unset(file: File, comparison: Node, variable: str) -> bool:
    """Here or as the module loads, if only in production."""
    functions = {NOTHING, *comparison.enclosing_functions()}
    return any(each.function in functions for each in _refusals_when_unset(file, variable))


@fact
def _refusals_when_unset(file: File, variable: str) -> list[Node]:
    def is_about_it(condition: Node) -> bool:
        unset = _unset(file, variable)
        parts = (each.outer.parent if is_negation(each.outer.parent) else each for each in operands_of(condition))
        return any(map(unset.truth_of, parts)) and bool(
            unset.truth_of(condition) or _BY_ENVIRONMENT.search(condition.text)
        )

    tests = (each for each in file.root.find("if_statement") if is_about_it(each["condition"]))
    return [each for each in tests if _refuses(each["consequence"])]


def _refuses(code: Node) -> bool:
    answers = (each.first for each in code.own("return_statement"))
    says_no = any(re.search(r"^(?:false|False)$|\b[45]\d\d\b|\w+: false", each.plain) for each in answers)
    return says_no or bool(code.own("throw")) or is_denial(code) or "exit(" in code.plain


def _lets_in(skip: Node, comparison: Node) -> bool:
    """Whether skipping the comparison has the effect of passing it."""
    condition, then, otherwise = branches_of(skip)
    if _BY_ENVIRONMENT.search((condition or skip.inside("if_statement")["condition"]).plain):
        return False
    if connective := connective_of(skip):
        statement = skip.inside("if_statement", "return_statement", "variable_declarator", "assignment")
        decides = (
            statement.type != "if_statement"
            or _refuses(statement)
            or _GOES_ON.fullmatch(_ending(statement["consequence"]))
        )
        return bool(statement and decides) and _passes(comparison, skip) is (connective == "or")
    if skip.type == "ternary":
        return (otherwise if comparison in then else then).text.lower() == "true"
    if comparison not in skip:
        only_leaves = (
            _ending(then) in ("return", "return None") and _raises(comparison.function) and _has_no_work(comparison)
        )
        return bool(_GOES_ON.fullmatch(_ending(then))) or only_leaves
    taken, skipped = (otherwise, then) if comparison in then else (then, otherwise)
    rest = [each for each in skip.parent.children if each.start >= skip.end] if exits(skipped) else []
    if any(map(_refuses, filter(None, [taken, *rest]))):
        return False
    test = comparison.inside("if_statement")
    if comparison in test["condition"] and _passes(comparison, test):
        after = [each for each in test.parent.children if each.start >= test.end and each in skipped]
        return any(map(_refuses, filter(None, [test["alternative"], *after])))
    return _refuses(skipped) or (is_discarded(comparison) and comparison.name.startswith("verify"))


def _passes(comparison: Node, within: Node) -> bool:
    """Whether the expression holds when the caller knows the secret."""
    negations = sum(map(is_negation, comparison.ancestors(within)))
    return (equality_of(comparison) is not False) == (negations % 2 == 0)


def _ending(code: Node) -> str:
    return (code.last if code.type == "block" else code).plain.rstrip(";")


def _raises(function: Node) -> bool:
    return any(map(is_denial, function.own("throw", "expression_statement")))


def _has_no_work(comparison: Node) -> bool:
    """Its function ends with the test, as a dependency or a hook does."""
    return comparison in comparison.function["body"].last


def _compared_unset(file: File, comparison: Node, variable: str) -> Iterator[Violation]:
    """Only a bare read can be unset here: settings are often validated as they load."""
    statement = comparison.inside("if_statement")
    is_refusal = (
        comparison in statement["condition"]
        and not _passes(comparison, statement)
        and is_denial(statement["consequence"])
    )
    secret, given = sorted(
        comparison.children[:2], key=lambda side: not any(_variable(file, each) for each in _ingredients(side))
    )
    is_bare = any(
        re.match(r"process\.env|Deno\.env|os\.getenv|os\.environ\.get", value_of(each).text)
        for each in _ingredients(secret)
    )
    if not (is_refusal and is_bare):
        return
    if value_of(secret).type == "string":
        explanation = Message(
            "Where {name} is unset, the expected text ends in a word that anyone can guess.", name=variable
        )
        yield _violation(file, comparison, variable, explanation, certain=False)
    elif _equals_when_absent(comparison, secret, given):
        explanation = Message(
            "Where {name} is unset, a request that sends nothing is equal to it, and gets through.", name=variable
        )
        yield _violation(file, comparison, variable, explanation, certain=True)


def _equals_when_absent(comparison: Node, secret: Node, given: Node) -> bool:
    absent = Assumption(lambda test: False if test.text == given.text else None)
    if absent.skipped_by(comparison) or value_of(secret).type == "binary" or value_of(secret).argument(1):
        return False
    source = value_of(given) if value_of(given).type != "identifier" else binding_of(given).value
    if comparison.exact_type == "comparison_operator":
        return bool(_MAY_BE_NONE.match(source.text) or _OPTIONAL_PARAMETER.search(_parameter_of(given).plain))
    is_body = source.awaited.dotted in ("req.json", "request.json")
    return source.type != "binary" and (is_body or bool(_MAY_BE_UNSET.match(source.text)))


def _parameter_of(name: Node) -> Node:
    declaration = binding_of(name).name.parent
    return declaration if declaration.parent.type == "parameters" else NOTHING
