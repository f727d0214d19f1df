"""The variables that a plain list of names requires."""

import re
from collections.abc import Iterator

from gandalf.code.control import receiver_of
from gandalf.code.facts import fact
from gandalf.code.frameworks.variables.schemas import VARIABLE, Mention
from gandalf.code.frameworks.variables.unset import Need, gives_up, is_branched
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import references

_READS_BY_NAME = re.compile(r"env\[|environ\b|getenv|env\.get")
_BY_NAME = r"(?:(?:process|meta)\.env\[\w++\]|(?:os\.getenv|environ\.get|Deno\.env\.get)\(\w++\))"
_IS_UNSET = re.compile(
    rf"(?:(?<!!)!|\bnot )(?:os\.|import\.)?{_BY_NAME}|{_BY_NAME} (?:===? (?:undefined|null)|is None)|not in os\.environ"
)
_NARROWS = re.compile(
    r"&&|\b(?:and|all)\b|>=? ?[2-9]|> ?1|(?<![!=])===? ?(?!undefined|null)[\w]|^\(?(?:!|not )[\w.]+\)?$"
)
_MAX_USES, _MAX_SEARCH = 20, 2000


def declared_in_lists(file: File) -> Iterator[Mention]:
    """A list of names that the code goes through, and gives up if one is unset."""
    for items in file.root.find("array", "tuple") if _READS_BY_NAME.search(file.text) else ():
        if items.children and all(VARIABLE.fullmatch(each.constant or "") for each in items.children):
            need = _need_of_list(file, items)
            yield from (Mention(each.constant or "", each, need) for each in items.children if need is not None)


def _need_of_list(file: File, items: Node) -> Need | None:
    holder, name = items.outer.parent, receiver_of(items)
    scope = holder["body"] or items.function or file.root
    if (holder["body"] or "required" in name.text.lower()) and "env" in scope.text and _gives_up_in(file, scope):
        return Need.ASSUMED
    uses = references(name.text, name.parent)[:_MAX_USES] if name.type == "identifier" else [items]
    tests = [test for use in uses for test in _tests_of(file, use) if gives_up(test["consequence"])]
    return max((Need.ASSUMED if _stops_on_any(test) else Need.UNKNOWN for test in tests), default=None)


def _tests_of(file: File, items: Node) -> Iterator[Node]:
    """The `if` statements in or around a search of this list for unset variables, and those on what it collects."""
    parent = items.outer.parent
    is_method = parent.type == "member" and parent.name in ("filter", "find", "some", "forEach")
    search = parent.parent if is_method or parent.type == "for_in_clause" else parent if parent["body"] else NOTHING
    if not _IS_UNSET.search(search.text[:_MAX_SEARCH]):
        return
    yield from (each for each in search.find("if_statement") if _IS_UNSET.search(each["condition"].text))
    collected = (each.callee["object"] for each in search.find("call") if each.name in ("push", "append"))
    names = [each.text for each in (receiver_of(search), *collected) if each.type == "identifier"]
    for use in (search, *(use for name in names for use in file.uses(name, search.function)[:_MAX_USES])):
        test = use.inside("if_statement")
        yield from [test] if use in test["condition"] else []


def _stops_on_any(test: Node) -> bool:
    """And not only if all are unset, or under some other condition."""
    return not (is_branched(test) or _NARROWS.search(test["condition"].text))


@fact
def _gives_up_in(_file: File, scope: Node) -> bool:
    return any(gives_up(each["consequence"]) for each in scope.find("if_statement"))
