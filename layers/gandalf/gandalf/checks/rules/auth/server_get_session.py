"""Server code trusts Supabase's `getSession()`, which does not verify the cookie.

`getSession()` returns what the request's cookie says, and anyone can write a cookie that names another user. It is
reported in a route, a server component, an action, middleware, a loader or Python, and on a client that is made from
cookies.

It leaves alone client code, and a session that is also verified, has just been issued, or is used only for its token.

In `app/api/orders/route.ts`:
    export async function GET() {
  -   const { data: { session } } = await supabase.auth.getSession();
  -   return Response.json(await ordersOf(session?.user.id));
  +   const { data: { user } } = await supabase.auth.getUser();
  +   return Response.json(await ordersOf(user?.id));
    }
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import is_discarded, receiver_of
from gandalf.code.frameworks.runtime import in_browser, is_server_file, on_server
from gandalf.code.imports.definitions import define, imported_modules
from gandalf.code.patches import Patch, drop, swap
from gandalf.code.scope import names_in, value_of

_SERVER_CLIENT = re.compile(r"\bcreate\w*(?:Server|RouteHandler|Middleware)\w*Client\b|locals\.supabase")
_SERVER_CLIENT_MODULE = re.compile(r"supabase.*[/._-](?:server|middleware)|server.*supabase|supabaseServer")
# After a sign-in, the session is the one that Supabase has just issued.
_VERIFIES = re.compile(
    r"(?i)auth\.(?:get_?(?:user|claims)|exchange_?code\w+|verify_?otp|sign_?in_?with_?password|set_?session)$"
    r"|jwt\w*\.(?:verify|decode)$|jwtVerify|^getUser$"
)
_TOKENS = ("access_token", "refresh_token", "provider_token", "provider_refresh_token", "expires_at")


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, words=("getSession", "get_session"))
def find(file: File) -> Iterator[Violation]:
    for call in file.calls("getSession", "get_session"):
        if not _is_supabase(file, call) or is_discarded(call) or in_browser(file, call):
            continue
        if _is_verified(file, call.function) or _only_forwards_tokens(file, call):
            continue
        if on_server(file, call) or _has_server_client(file) or _client_is_made_on_server(file, call):
            yield Violation(
                Location.of(file, call),
                Message("The server trusts getSession()"),
                Message(
                    "getSession() returns what the request's cookie says without asking Supabase. Anyone can write a "
                    "cookie that names another user, and this code will believe it."
                ),
                Message("Call auth.getUser() or auth.getClaims(), which verify the token, and decide from that."),
                _use_get_user(file, call),
            )


def _is_supabase(file: File, call: Node) -> bool:
    receiver = call.callee["object"].bare
    return receiver.name == "auth" and not call.arguments and (receiver.type == "member" or _names_supabase(file))


@fact
def _names_supabase(file: File) -> bool:
    return "supabase" in file.text.lower()


@fact
def _has_server_client(file: File) -> bool:
    by_module = any(_SERVER_CLIENT_MODULE.search(module) for module in imported_modules(file))
    return by_module or bool(_SERVER_CLIENT.search(file.plain))


def _client_is_made_on_server(file: File, call: Node) -> bool:
    client = value_of(call.callee["object"].bare["object"].awaited).awaited
    home = define(file, client.callee or client).file
    return home is not file and is_server_file(home)


@fact
def _is_verified(file: File, function: Node) -> bool:
    return any(_VERIFIES.search(call.dotted) for call in (function or file.root).own("call"))


def _only_forwards_tokens(file: File, call: Node) -> bool:
    """Whoever receives the token verifies it."""
    read = {field for name in names_in(receiver_of(call)) for field in _fields_read(file, call.function, name.text)}
    read |= _fields_of(call)
    return bool(read & set(_TOKENS)) and "user" not in read


@fact
def _fields_read(file: File, function: Node, variable: str) -> set[str]:
    return {field for use in file.uses(variable, function) for field in _fields_of(use)}


def _fields_of(value: Node) -> set[str]:
    members = {each.name for each in islice(value.ancestors(), 5) if each.type == "member"}
    return members | {each.key for each in receiver_of(value).children}


def _use_get_user(file: File, call: Node) -> list[Patch]:
    """For `{ data }` or `{ data: { session } }`, where the session is only tested or asked for its user."""
    names = [name for name in names_in(receiver_of(call)) if name.text != "error"]
    if [name.type for name in names] != ["shorthand_pattern"] or names[0].text not in ("data", "session"):
        return []
    if _sessions_asked(file)[call.function] != 1:
        return []
    uses = file.uses(names[0].text, call.function)
    if names[0].text == "session":
        patches = _session_as_user(file, call.function, uses, "user")
        patches += [swap(names[0], "user")] if patches else []
    else:
        patches = _session_as_user(file, call.function, [use.parent for use in uses], "data.user")
    return [swap(call.callee["property"], "getUser"), *patches] if patches else []


@fact
def _sessions_asked(file: File) -> Counter[Node]:
    return Counter(call.function for call in file.calls("getSession"))


def _session_as_user(file: File, function: Node, sessions: list[Node], user: str) -> list[Patch]:
    patches, aliases = [], 0
    for session in sessions:
        member = session.parent
        if session.name != "session":
            return []
        if member.type == "member" and member.name == "user":
            is_alias = receiver_of(member).text == user and len(member.parent.parent.children) == 1
            is_optional = "?." in member.text and file.data[member.end : member.end + 1] == b"."
            aliases += is_alias
            patches.append(drop(file, member.parent.parent) if is_alias else swap(member, user + "?" * is_optional))
        elif session.outer.parent["condition"] is session.outer or member.operator == "!":
            patches.append(swap(session, user))
        else:
            return []
    declared = [name for each in function.find("variable_declarator") for name in names_in(each["name"])]
    taken = sum(name.text == user for name in [*declared, *names_in(function["parameters"])])
    return patches if taken == aliases else []
