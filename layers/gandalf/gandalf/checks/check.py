"""The two kinds of check: one that looks at a file, and one that looks at the whole project."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.checks.explanation import Explanation, read_explanation
from gandalf.checks.violation import Violation
from gandalf.code.imports.graph import Graph
from gandalf.code.project import File, Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Settings, Severity
from gandalf.translations import Message

FileRule = Callable[[File], Iterable[Violation]]
ProjectRule = Callable[[Project], Iterable[Violation]]
# From the changed files and the head, the paths that a check reads and that no import leads to.
Needs = Callable[[list[FileDiff], Tree, Graph], Iterable[str]]
# From a changed file, the unchanged ones in which it may have caused a fault.
Affected = Callable[[File], Iterable[File]]


@dataclass(frozen=True, eq=False)
class Check:
    module: str
    scope: Scope
    category: Category
    severity: Severity
    needs: Needs | None

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2]

    @cached_property
    def explanation(self) -> Explanation:
        return read_explanation(sys.modules[self.module].__doc__ or "")

    @property
    def summary(self) -> Message:
        return self.explanation.summary

    def severity_in(self, settings: Settings) -> Severity | None:
        """Nothing, where it is switched off."""
        return Severity(settings.checks.get(self.name, self.severity)) if settings.runs(self.name, self.scope) else None


@dataclass(frozen=True, eq=False)
class FileCheck(Check):
    rule: FileRule
    words: Sequence[str]
    any_file: bool
    affected: Affected | None
    harmless: str = ""

    def reads(self, file: File) -> bool:
        return (file.is_code or self.any_file) and (not self.words or any(map(file.text.__contains__, self.words)))


@dataclass(frozen=True, eq=False)
class ProjectCheck(Check):
    rule: ProjectRule
    parses: bool
    changes_only: bool = False


def file_check(
    scope: Scope,
    category: Category,
    severity: Severity,
    *,
    words: Sequence[str] = (),
    any_file: bool = False,
    affected: Affected | None = None,
    harmless: str = "",
    needs: Needs | None = None,
) -> Callable[[FileRule], Check]:
    """Make a check of a rule that looks at one file and knows nothing of diffs: only what is new is reported.

    The rule is given the changed source files that hold one of the `words`, which spares parsing the others. With
    `any_file` it is given files that are not source code too, and with `affected` those unchanged files. `harmless`
    names the violations that are marked so, for the list of checks.
    """
    return lambda rule: FileCheck(
        rule.__module__, scope, category, severity, needs, rule, words, any_file, affected, harmless
    )


def project_check(
    scope: Scope,
    category: Category,
    severity: Severity,
    *,
    needs: Needs | None = None,
    parses: bool = True,
    changes_only: bool = False,
) -> Callable[[ProjectRule], Check]:
    """Make a check of a rule that looks at the whole project, and itself decides what is new.

    A rule that never `parses` gets the diff's own lines, even in a file that is renumbered for the parser. A scan
    leaves out one that is for `changes_only`, whose fault is over once it has shipped.
    """
    return lambda rule: ProjectCheck(rule.__module__, scope, category, severity, needs, rule, parses, changes_only)
