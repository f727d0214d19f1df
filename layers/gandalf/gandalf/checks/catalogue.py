"""Every check, found by its file under `rules/`."""

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.checks.check import Check
from gandalf.code.imports.graph import Graph
from gandalf.settings import Scope
from gandalf.translations import Message

_RULES = Path(__file__).with_name("rules")


@cache
def all_checks() -> list[Check]:
    """In the order of their names."""
    files = _RULES.glob("*/[a-z]*.py")
    checks = [import_module(f"gandalf.checks.rules.{file.parent.name}.{file.stem}").find for file in files]
    return sorted(checks, key=lambda check: check.name)


def no_such_check(name: str, suggestions: int = 1) -> Message:
    known = [check.name for check in all_checks()]
    near = get_close_matches(name.lower(), known, suggestions) or [each for each in known if name in each.split("_")]
    if not near:
        return Message("no check is named `{name}`: `gandalf checks` lists them", name=name)
    return Message(
        "no check is named `{name}`: did you mean `{near}`?", name=name, near="`, `".join(near[:suggestions])
    )


def needed_by_checks(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """The paths that the checks declare, whether or not they are on. Migrations come first, should room run out."""
    checks = sorted(all_checks(), key=lambda check: check.scope not in (Scope.DB, Scope.RLS))
    searches = dict.fromkeys(check.needs for check in checks if check.needs)
    return [path for search in searches for path in search(files, head, graph)]
