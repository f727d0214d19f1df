"""Access checks, as the common frameworks write them, and the handlers that they guard."""

import re
from bisect import bisect_left
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.code.control import exits, is_discarded, receiver_of
from gandalf.code.facts import fact
from gandalf.code.frameworks.runtime import in_browser
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import function_name

ACCESS_WORDS = (
    r"auth(?!or(?!i))|admin|staff|super_?user|session|permission|role|login|logged|signed_?in|access|owner|api_?key"
    r"|token|jwt"
)
_DENIAL = lazy_regex(
    r"(?<![\d.])40[13](?!\d)|un_?authori[sz]ed|un_?authenticated|forbidden|permission_?denied"
    r"|not.?(?:authenticated|authori[sz]ed)|must be (?:logged|signed) in"
    r"|redirect\w{0,20}\b.{0,80}(?:log-?_?in|sign-?_?in)|(?:log-?in|sign-?in).{0,120}redirect\(",
    re.IGNORECASE | re.DOTALL,
)
_GUARD_NAME = lazy_regex(
    rf"(?:require[sd]?|ensure|assert|verify|check|with|must|enforce)_?\w{{0,12}}?(?:{ACCESS_WORDS})\w*"
    rf"|(?:{ACCESS_WORDS})\w*?_?(?:required(?:mixin)?|guard|middleware|only|procedure)|(?:require|ensure)_?user\w*"
    r"|auth|authenticated?|authori[sz]e|protect(?:ed_?procedure)?|is_?(?:authenticated|admin\w*|logged_?in)"
    r"|get_?current_?(?:active_?)?(?:super)?user|current_?user",
    re.IGNORECASE,
)
_LACKS_IDENTITY = lazy_regex(
    r"\W*(?:not\s|!)\W*(?:await\s+)?(?:[\w?.]*\.)?"
    r"(?:user|session|auth|user_?id|(?:is|can|has)_?(?:admin|auth|view|edit|update|delete|access|perm)\w*)\b",
    re.IGNORECASE,
)
_HAS_IDENTITY = lazy_regex(r"\(?(?:user|session|token)\)?")
_ABOUT_THE_CALLER = lazy_regex(
    rf"(?i:{ACCESS_WORDS}|(?<!-)user(?![-_]?agent|s_)|secret|signature|member|allowed)|\bcan[A-Z_]"
)
_ABOUT_A_FAILURE = lazy_regex(r"(?i)\b(?:res\w*|err\w*|e)\??\.(?:status|code|message)")
_PRIVILEGE = lazy_regex(
    r"(?i:admin|staff|super_?user|permission|role|owner|(?:user|author)[._]?id\s*!==?\s*[\w?]+\.)|\bcan[A-Z_]"
)
# `checkTokenLimit` and `ensureSessionDir` name a token or a session, and guard nothing.
_ABOUT_SOMETHING_ELSE = lazy_regex(
    r"(?i)(?!.*(?:auth|admin|permission|required))(?:ensure|check|with)\w*(?:session|token|access)(?!\w*token)\w{3}"
)
_NEVER = lazy_regex(r"(?i)\W*false\s*(?:\)?$|&&|and\b)")
_HOLDERS = ("variable_declarator", "pair", "decorated_definition", "export_statement", "class_definition")
_MAX_TEST = 500


class AccessCheck(NamedTuple):
    owner: str
    node: Node

    @property
    def test(self) -> str:
        return without_layout(self.node["condition"] or self.node)

    @property
    def is_about_the_caller(self) -> bool:
        """A 401 or 403 also answers a plan's limit, or a feature that is off. In a `catch` it words a refusal."""
        if not self.node["condition"]:
            return not _ABOUT_SOMETHING_ELSE.match(self.node.name)
        return bool(_ABOUT_THE_CALLER.search(_condition(self.node))) and not self.node.inside("catch")

    @property
    def is_about_privilege(self) -> bool:
        return bool(_PRIVILEGE.search(_condition(self.node) or self.node.text))


def without_layout(node: Node) -> str:
    return re.sub(r"[\s;,\"'`/#*()]+", "", node.plain)


def is_guard_name(name: str) -> bool:
    return len(name) <= _MAX_TEST and bool(_GUARD_NAME.fullmatch(name)) and not _ABOUT_SOMETHING_ELSE.match(name)


def names_privilege(text: str) -> bool:
    return bool(_PRIVILEGE.search(text[:_MAX_TEST]))


def is_denial(code: Node) -> bool:
    """Whether it answers 401 or 403, says so in words, or sends the caller to log in."""
    return bool(_DENIAL.search(code.plain))


@fact
def guards_in(file: File) -> list[AccessCheck]:
    refusals = filter(_denies, file.root.find("if_statement"))
    nodes = [*refusals, *filter(_is_applied, file.root.find("identifier", "member"))]
    return [AccessCheck(owner_of(node), node) for node in nodes if not in_browser(file, node)]


@fact
def refusals_in(file: File) -> set[tuple[str, str]]:
    """Every test that stops a handler, whatever the answer."""
    stopping = (each for each in file.root.find("if_statement") if exits(each["consequence"]))
    return {(owner_of(each), without_layout(each["condition"])) for each in stopping}


@fact
def owners_in(file: File) -> dict[str, Node]:
    """The code of each handler."""
    nodes = [*file.root.find("function", *_HOLDERS), *filter(_route, file.root.find("call"))]
    return {owner_of(node): node for node in sorted(nodes, key=lambda node: node.end - node.start)}


@fact
def refuses(file: File, function: Node) -> bool:
    """It has a guard of its own, or a test that leads to a refusal."""
    tests = function.find("if_statement")
    return any(each.node in function for each in guards_in(file)) or any(_DENIAL.search(each.plain) for each in tests)


def owner_of(node: Node) -> str:
    """The route, or the outermost named function, that a node belongs to. A wrapper or decorator shares its name."""
    names: list[str] = []
    for each in (node, *node.ancestors()):
        if each.type == "call" and (route := _route(each)):
            return route
        if each.type == "decorator" and each.parent.type == "class_body":
            names = [_decorated(each)["name"].name]
        elif each.type in ("function", "decorated_definition"):
            names = [_name(each)] if _name(each) else []
        elif each.type in _HOLDERS and _name(each) not in ("", *names[:1]):
            names.insert(0, _name(each))
    return ".".join(names).removeprefix("default.")


def _route(call: Node) -> str:
    """`router.get("/a")`, or `router.route("/a").get()`."""
    link = call
    while link.type == "call" and not (link.argument(0).constant or "").startswith("/"):
        link = link.callee["object"]
    is_route = link.callee.type == "member" and (link is call or link.name == "route")
    is_own = is_route and call.parent.type != "decorator" and not call.name.startswith(("redirect", "startsWith"))
    return f"{call.name.upper()} {link.argument(0).constant}" if is_own else ""


def _name(node: Node) -> str:
    if node.type == "export_statement":
        return "default" if node.has_keyword("default") else ""
    if node.type == "pair":
        return node.key
    return node["name"].name or node["definition"]["name"].name or (function_name(node) if node["body"] else "")


def _decorated(decorator: Node) -> Node:
    """TypeScript puts a method's decorators beside it."""
    members = decorator.parent.children
    after = range(bisect_left(members, decorator.end, key=lambda each: each.start), len(members))
    return next((members[index] for index in after if members[index].type != "decorator"), decorator)


def _condition(statement: Node) -> str:
    return statement["condition"].plain[:_MAX_TEST]


def _denies(statement: Node) -> bool:
    condition = _condition(statement)
    if _NEVER.match(condition) or _ABOUT_A_FAILURE.search(condition):
        return False
    refusal, other = statement["consequence"], _otherwise(statement)
    if other and not other.find("if_statement") and _DENIAL.search(other.plain):
        return True
    if _HAS_IDENTITY.fullmatch(condition):
        return False
    if not (exits(refusal) or statement["alternative"]) or refusal.find("if_statement"):
        return False
    sends_away = re.search("redirect|notFound", refusal.plain) and _LACKS_IDENTITY.match(condition)
    return bool(_DENIAL.search(refusal.plain) or sends_away)


def _otherwise(statement: Node) -> Node:
    """The `else`, or the one statement that follows a test which leaves."""
    is_last_test = statement.parent.children[-2:-1] == (statement,) and exits(statement["consequence"])
    return statement["alternative"] or (statement.parent.last if is_last_test else NOTHING)


def _is_applied(name: Node) -> bool:
    """A guard that is called for its effect, wraps a handler, decorates one, or is listed as middleware."""
    word = name.name
    if (
        len(word) > _MAX_TEST
        or not _GUARD_NAME.fullmatch(word)
        or (name.parent.type == "member" and name.parent.last is name)
    ):
        return False
    if word.lower().endswith("procedure"):
        return name.parent.type == "member"
    use = name.parent if name.parent.callee is name else name
    if use is not name and _is_called_to_guard(use):
        return True
    if _is_value(word):
        return _is_middleware(use) or (use.parent.type == "type" and word == "CurrentUser")
    return use.parent.type in ("arguments", "argument_list", "array", "pair", "decorator")


def _is_called_to_guard(call: Node) -> bool:
    throws = call.name.startswith(("require", "ensure", "assert")) and receiver_of(call)
    return bool(throws) or call.name.startswith("with") or (is_discarded(call) and not _is_value(call.name))


def _is_value(word: str) -> bool:
    """`isAdmin`, `auth` and `current_user` are also what variables are called."""
    return bool(re.match(r"is[A-Z_]|[cC]urrent_?[uU]|authenticated$|auth$", word))


def _is_middleware(use: Node) -> bool:
    return use.parent.type == "arguments" and bool(_route(use.parent.parent) or use.parent.parent.name == "use")
