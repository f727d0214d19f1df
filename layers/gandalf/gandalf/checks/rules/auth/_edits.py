"""What a change does to a file's guards, and to the code around them."""

import re
from collections import Counter, defaultdict

from gandalf.checks.rules import File, Node, Project, fact
from gandalf.code.access.callers import identifies
from gandalf.code.access.guards import HandlerGuard, guard_named, names_used, sets_own_access
from gandalf.code.access.middleware import guards_of_application, guards_of_routers
from gandalf.code.frameworks.access import AccessCheck, guards_in, owner_of, owners_in, refusals_in
from gandalf.code.frameworks.handlers import Framework, handlers_in
from gandalf.code.frameworks.runtime import changed_files, in_browser
from gandalf.code.node import NOTHING

_COMMENT_OR_BLANK = re.compile(r"\s*(?:$|//|#|/?\*)")
_WORD = re.compile(r"\w+")
_MAX_LINES_ADAPTED = 3


@fact
def code_added(file: File) -> set[int]:
    """Lines that are new, and not merely indented anew."""
    added, removed = (file.diff.added, file.diff.removed) if file.diff else ([], [])
    old = {line.text.strip() for line in removed}
    return {line.new for line in added if not (_COMMENT_OR_BLANK.match(line.text) or line.text.strip() in old)}


@fact
def lost_guards(file: File) -> list[AccessCheck]:
    """One guard for each handler that still stands and has fewer than it had."""
    before, after = guards_in(file.before), guards_in(file)
    lost = Counter(each.owner for each in before) - Counter(each.owner for each in after)
    kept = {(each.owner, each.test) for each in after} | refusals_in(file)
    gone = (each for each in before if (each.owner, each.test) not in kept and _stands(file, each))
    return [each for each in sorted(gone, key=lambda each: not each.is_about_the_caller) if lost.pop(each.owner, 0)]


def _stands(file: File, guard: AccessCheck) -> bool:
    return guard.owner in owners_in(file) or not guard.owner


def code_of(file: File, owner: str) -> Node:
    handler = owners_in(file).get(owner, NOTHING)
    names_a_function_elsewhere = handler.type == "export_statement" and not handler.find("function")
    return file.root if names_a_function_elsewhere else handler


@fact
def code_written(file: File) -> set[int]:
    """Without the lines that are old lines with some of their words taken out."""
    old = defaultdict[int, set[str]](set)
    for line in file.diff.removed if file.diff else ():
        old[line.new].update(_WORD.findall(line.text))
    return {number for number in code_added(file) if not set(_WORD.findall(file.rows[number - 1])) < old[number]}


def is_rewritten(file: File, code: list[Node], allowed: int = _MAX_LINES_ADAPTED) -> bool:
    lines = {line for each in code for line in range(each.line, each.end_line + 1)}
    return len(code_written(file) & lines) > allowed


def adds_guards(project: Project) -> bool:
    files = (file for file in changed_files(project) if file.is_code and code_added(file))
    return any(_count_shared_guards(file) > len(guards_in(file.before)) or _is_new_middleware(file) for file in files)


def _count_shared_guards(file: File) -> int:
    """A new route's own guard protects nothing else. A new layout's does."""
    routes = (each for each in handlers_in(file) if each.framework not in (Framework.NEXT_PAGE, Framework.LOADER))
    new = {owner_of(each.function or each.declaration) for each in routes} - owners_in(file.before).keys()
    return sum(guard.owner not in new for guard in guards_in(file))


def _is_new_middleware(file: File) -> bool:
    is_middleware = re.search(r"middleware|proxy\.", file.path)
    return bool(is_middleware) and len(guards_in(file)) == len(guards_in(file.before))


def statements_of(file: File, owner: str) -> list[Node]:
    """An owner's code, with the decorators that TypeScript puts beside it."""
    if not owner:
        return [
            each
            for each in file.root.children
            if not each.find("function")
            and not each.type.startswith(("import", "export"))
            and not owner_of(each.first)
            and not owner_of(each)
        ]
    code = owners_in(file).get(owner, NOTHING)
    return [*decorators_by_owner(file)[owner], code] if code.parent.type == "class_body" else [code]


@fact
def decorators_by_owner(file: File) -> dict[str, list[Node]]:
    found = defaultdict(list)
    for decorator in file.root.find("decorator"):
        found[owner_of(decorator)].append(decorator)
    return found


def applied_guards(file: File, code: list[Node]) -> dict[Node, HandlerGuard]:
    names = (
        name for part in code for name in names_used(part) if _is_applied(file, name) and not in_browser(file, name)
    )
    return {name: guard for name in names if (guard := guard_named(file, name)).strength}


def _is_applied(file: File, name: Node) -> bool:
    """It is called to look at the caller, or stands outside the function's body, as a decorator or a wrapper does."""
    if name.function and name in name.function["body"]:
        return name.parent.callee is name and identifies(file, name.parent)
    return name.parent["left"] is not name and (not name.function or bool(name.inside("type", "call")))


def is_guarded_from_above(file: File, owner: str, lost: HandlerGuard) -> bool:
    """The change puts as strong a guard on the router or the application, or the application has the very same."""
    code = statements_of(file, owner)
    if not file.is_whole or sets_own_access([*code, *decorators_by_owner(file)[owner.rpartition(".")[0]]]):
        return False
    was, now = (guards_of_application(side) | guards_of_routers(side) for side in (file.before, file))
    same = {each for each in guards_of_application(file) if _stems(lost.name) & _stems(each.name)}
    return any(each.strength >= lost.strength for each in (now - was) | same)


def _stems(names: str) -> set[str]:
    """`login_required` and `LoginRequiredMiddleware` have the same."""
    return {re.sub(r"_|middleware$|mixin$", "", each) for each in _WORD.findall(names.lower())}
