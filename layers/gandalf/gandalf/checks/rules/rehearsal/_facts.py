"""A check that reports one kind of a rehearsal's facts."""

from collections.abc import Iterator

from gandalf.change.paths import is_under_supabase
from gandalf.change.rehearsal import Fact, FactKind, Rehearsal
from gandalf.checks.check import Check, ProjectCheck
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation
from gandalf.database.data_api import data_apis_of
from gandalf.database.related_files import schema_files
from gandalf.database.script import Script
from gandalf.report.finding import Proof
from gandalf.translations import recognise


def rehearsal_check(module: str, scope: Scope, category: Category, severity: Severity) -> Check:
    """The module's name is the kind."""
    kind = FactKind(module.rpartition(".")[2])

    def rule(project: Project) -> Iterator[Violation]:
        for rehearsal in project.change.bundle.rehearsals:
            for fact in (each for each in rehearsal.facts if each.kind is kind):
                yield Violation(
                    _locate(fact, project),
                    _as_message(fact.title),
                    _as_message(fact.explanation),
                    _as_message(fact.fix),
                    certain=fact.certain and (scope is not Scope.RLS or _has_api(rehearsal, project)),
                    cause=fact.path if kind is FactKind.BLOCKING_LOCK else "",
                    proof=Proof(answer=fact.answer, sql=fact.reproduce),
                )

    return ProjectCheck(module, scope, category, severity, schema_files, rule, parses=False)


def _locate(fact: Fact, project: Project) -> Location:
    script = Script(fact.path, project.change.texts.get(fact.path, ""))
    return Location.of_statement(script.lines(fact.line, max(fact.line, fact.end_line)))


def _as_message(text: str) -> Message:
    return Message.joined([recognise(text)])


def _has_api(rehearsal: Rehearsal, project: Project) -> bool:
    """Beside an ORM, Supabase may be there for sign-in alone."""
    apis = [api for api in project.derive(data_apis_of) if api.database.folder == rehearsal.folder]
    return any(api.certain for api in apis) or is_under_supabase(rehearsal.folder)
