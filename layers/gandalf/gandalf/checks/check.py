"""What a check is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gandalf.code.project import Project
from gandalf.report.finding import Category, Edit
from gandalf.settings import Scope, Severity
from gandalf.translations import Message


@dataclass(frozen=True)
class Hit:
    """A place where a check fires. Lines are the head's, and `evidence` is the faulty code as it stands there."""

    file: str
    line: int
    end_line: int
    evidence: str
    title: Message
    explanation: Message
    fix: Message
    edits: Sequence[Edit] = ()
    impacted: Sequence[str] = ()
    # A suspicion is reported as `info` whatever the check's severity, and left for the model to judge.
    certain: bool = True


Find = Callable[[Project], Iterable[Hit]]


@dataclass(frozen=True)
class Check:
    name: str
    scope: Scope
    category: Category
    severity: Severity
    summary: Message
    find: Find


def check(name: str, scope: Scope, category: Category, severity: Severity) -> Callable[[Find], Check]:
    """Make a check of a function. The first line of its docstring is what `gandalf checks` shows."""
    return lambda find: Check(name, scope, category, severity, Message((find.__doc__ or "").split("\n")[0]), find)
