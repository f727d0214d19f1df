"""A handler's access check is deleted or commented out, and nothing takes its place.

Requests that were refused now get through, and nothing fails to show it. An access check is a 401, a 403 or a redirect
to the login page, a call such as `requireAdmin()`, a wrapper, middleware, a decorator or a protected procedure.

It leaves alone a handler that is deleted whole. It gives `info` if the handler is rewritten or loses the guarded work
too; if it, its router or its class keeps a guard as strong; or if the change adds other code about access.

Already in `app/api/users/route.ts`:
    export async function GET() {
      await requireAdmin();
      return Response.json(await listUsers());
    }
In `app/api/users/route.ts`:
    export async function GET() {
  +   await requireAdmin();
      return Response.json(await listUsers({ active: true }));
    }
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from gandalf.change.diff import FileDiff, Line, LineKind
from gandalf.change.paths import is_tooling
from gandalf.change.secrets import MARKER
from gandalf.checks.rules import (
    Category,
    File,
    Location,
    Message,
    Node,
    Project,
    Scope,
    Severity,
    Violation,
    fact,
    project_check,
)
from gandalf.checks.rules.auth._edits import (
    adds_guards,
    applied_guards,
    code_added,
    code_of,
    is_guarded_from_above,
    is_rewritten,
    lost_guards,
    statements_of,
)
from gandalf.checks.rules.auth._handlers import files_about_access
from gandalf.code.access.guards import HandlerGuard, Strength
from gandalf.code.frameworks.access import (
    ACCESS_WORDS,
    AccessCheck,
    guards_in,
    owner_of,
    refuses,
    without_layout,
)
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.imports.definitions import define
from gandalf.code.node import NOTHING
from gandalf.code.patches import Patch

_SPEAKS_OF_ACCESS = re.compile(rf"(?i:{ACCESS_WORDS}|guard|protect|verif|forbidden|user$)|^(?:can|with)[A-Z_]")
_MAY_HOLD_A_GUARD = re.compile(rf"(?i){ACCESS_WORDS}|guard|protect|redirect|user|return|throw|raise|abort|notFound")
_LOGS = re.compile(r"(?i)print$|(?:\w+\.)?(?:console|_?log\w*)\.")
_MAX_EVIDENCE_LINES = 8
_MAX_EVIDENCE = 1000
_MAX_PER_FILE = 100


@project_check(Scope.AUTH, Category.AUTH, Severity.ERROR, needs=files_about_access)
def find(project: Project) -> Iterator[Violation]:
    for file in changed_files(project):
        if not (file.diff and file.is_code) or file.is_deleted or is_tooling(file.path):
            continue
        if any(_MAY_HOLD_A_GUARD.search(line.text) for line in file.diff.removed) and _is_readable(file, file.diff):
            lost = lost_guards(file)
            if len(lost) > _MAX_PER_FILE:
                file.left_out[Message("the removed access checks after the first {limit}", limit=_MAX_PER_FILE)] = 0
            yield from (_violation(file, file.diff, guard) for guard in lost[:_MAX_PER_FILE])


def _is_readable(file: File, diff: FileDiff) -> bool:
    """A bare diff shows enough only where it adds no code and takes no function away."""
    if not guards_in(file.before):
        return False
    if file.is_whole:
        if file.root.broken or file.before.root.broken:
            file.left_out[Message("removed access checks, since one side does not parse")] = 0
        return not (file.root.broken or file.before.root.broken)
    keeps_functions = not any(re.search(r"\b(?:function|def)\b|=>", line.text) for line in diff.removed)
    return keeps_functions and not code_added(file) and not file.path.endswith("x")


def _violation(file: File, diff: FileDiff, guard: AccessCheck) -> Violation:
    node, owner = guard.node, guard.owner if guard.owner not in ("", "default") else Message("this handler")
    line = min(diff.head_line(node.line), len(file.rows))
    rows = file.before.rows[node.line - 1 : min(node.end_line, node.line + _MAX_EVIDENCE_LINES - 1)]
    commented_out, only_logs = _is_commented_out(file, guard), _only_logs(file, guard)
    return Violation(
        Location(file.path, line, line, "\n".join(rows).strip()[:_MAX_EVIDENCE], is_removed=True),
        Message("An access check is commented out of {owner}", owner=owner)
        if commented_out
        else Message("An access check is removed from {owner}", owner=owner),
        Message("Requests that this check refused now reach the rest of {owner}.", owner=owner),
        Message("Restore the check. If this is meant to be open to all, dismiss the finding with that reason."),
        [] if code_added(file) else _restore(file),
        certain=commented_out or (guard.is_about_the_caller and (only_logs or not _may_be_replaced(file, guard))),
    )


def _is_commented_out(file: File, guard: AccessCheck) -> bool:
    code = without_layout(guard.node["consequence"].last or guard.node["consequence"] or guard.node)
    return _commented(file).count(code) > _commented(file.before).count(code) and not _adds_access_code(file)


@fact
def _commented(file: File) -> str:
    return re.sub(r"[\s;,\"'`/#*()]+", "", "".join(comment.text for comment in file.root.find("comment")))


def _only_logs(file: File, guard: AccessCheck) -> bool:
    """The test stays, and a line in the log is all that the change puts in the place of its refusal."""
    handler = code_of(file, guard.owner)
    test = next((each for each in handler.find("if_statement") if AccessCheck("", each).test == guard.test), NOTHING)
    then = test["consequence"]
    statements = then.children if then.type == "block" else [then]
    is_alone = not is_rewritten(file, [handler], allowed=test.end_line - test.line + 1)
    logs = all(_LOGS.match(each.first.dotted) for each in statements) and not test["alternative"]
    return bool(test) and logs and is_alone and not (_adds_access_code(file) or file.project.derive(adds_guards))


def _may_be_replaced(file: File, guard: AccessCheck) -> bool:
    """The handler is rewritten or still guarded as strongly, or the change adds other code about access."""
    handler = code_of(file, guard.owner)
    kept = [each for each in guards_in(file) if each.owner == guard.owner or _stands_over(each, handler)]
    is_covered = any(each.is_about_privilege or not guard.is_about_privilege for each in kept)
    is_covered = is_covered or is_guarded_from_above(
        file, guard.owner, HandlerGuard(_strength_of(guard), guard.node.name)
    )
    is_other_code = is_rewritten(file, [handler], allowed=0) if kept else is_rewritten(file, [handler])
    is_moved = _has_a_new_guard(file, guard) or _adds_access_code(file) or file.project.derive(adds_guards)
    return is_covered or is_other_code or _went_with_its_work(guard, handler) or is_moved


def _strength_of(guard: AccessCheck) -> Strength:
    return Strength.PRIVILEGE if guard.is_about_privilege else Strength.LOGIN


def _stands_over(guard: AccessCheck, handler: Node) -> bool:
    """It decorates the handler's class, or is given to the handler's router before the handler is."""
    if guard.node["condition"] or guard.node.start > handler.start:
        return False
    if decorator := guard.node.inside("decorator"):
        return decorator.parent.type != "class_body" and handler in decorator.parent
    routers = [each.find("identifier")[:1] for each in (guard.node.inside("expression_statement"), handler)]
    return not guard.owner and all(routers) and routers[0][0].text == routers[1][0].text


def _went_with_its_work(guard: AccessCheck, handler: Node) -> bool:
    """Nothing that was awaited after it is still called: a branch is deleted, or an endpoint retired."""
    later = (each for each in guard.node.inside("block").find("await") if each.start >= guard.node.end)
    work = {each.dotted for each in later if owner_of(each) == guard.owner}
    return bool(work) and work.isdisjoint(call.dotted for call in handler.find("call"))


def _has_a_new_guard(file: File, guard: AccessCheck) -> bool:
    """Known by what it does, whatever its name."""
    owner = guard.owner
    was, now = (set(applied_guards(side, statements_of(side, owner)).values()) for side in (file.before, file))
    new = {each.strength for each in now - was if not each.name.endswith("OrReadOnly")}
    if any(each is Strength.UNKNOWN or each >= _strength_of(guard) for each in new):
        return True
    known = {call.dotted for call in code_of(file.before, owner).find("call")}
    helpers = (define(file, call.callee) for call in code_of(file, owner).find("call") if call.dotted not in known)
    return any(refuses(home, function) for home, function in helpers if function)


@fact
def _adds_access_code(file: File) -> bool:
    def mentions(side: File) -> Counter[str]:
        names = (node.name for node in side.root.find("call", "identifier"))
        return Counter(name for name in names if _SPEAKS_OF_ACCESS.search(name) and not name.endswith("OrReadOnly"))

    return bool(mentions(file) - mentions(file.before))


@fact
def _restore(file: File) -> list[Patch]:
    """Only where nothing else left the file, such as an import that the guard needs."""
    hunks = file.diff.hunks if file.diff else []
    runs = [list(run) for hunk in hunks for same, run in groupby(hunk, _is_context) if not same]
    if len(runs) != 1:
        return []
    first, added = runs[0][0].new - 1, sum(line.kind is LineKind.ADDED for line in runs[0])
    start, end = (sum(len(row.encode(errors="replace")) + 1 for row in file.rows[:n]) for n in (first, first + added))
    removed = "".join(f"{line.text}\n" for line in runs[0] if line.kind is LineKind.REMOVED)
    return [] if MARKER.search(removed) else [Patch(start, end, removed)]


def _is_context(line: Line) -> bool:
    return line.kind is LineKind.CONTEXT
