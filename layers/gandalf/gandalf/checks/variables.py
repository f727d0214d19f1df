"""What the listing of an environment's variables means for an audit: its failure lets nothing pass."""

from collections.abc import Iterator

from gandalf.change.bundle import Purpose
from gandalf.change.variables import MISSING_VARIABLE, VariableAnswer
from gandalf.code.frameworks.variables.requirements import Requirement, new_requirements
from gandalf.code.project import Project
from gandalf.settings import Scope
from gandalf.translations import Message, recognise

_NOT_SENT = Message(
    "the change came with no answer from `[variables]`: send it with `gandalf deploy` or `gandalf bundle`"
)


def list_questions(project: Project) -> list[Requirement]:
    """The new requirements that a listing of the change's environment covers."""
    settings = project.change.settings
    listings = settings.variables.get(project.change.bundle.environment, [])
    is_on = listings and settings.enabled and settings.runs(MISSING_VARIABLE, Scope.ENV)
    required = project.derive(new_requirements) if is_on else []
    return [each for each in required if any(listing.covers(each.path) for listing in listings)]


def answer_for(project: Project, required: Requirement) -> VariableAnswer | None:
    return project.derive(_answers).get((required.path, required.name))


def list_unanswered(project: Project) -> Iterator[tuple[str, Message]]:
    """The files that surely require a variable of which nothing is known, each with the cause.

    An audit that no deploy waits for need not ask: a pull request's job has no access to production.
    """
    bundle = project.change.bundle
    is_due = bundle.purpose in (Purpose.DEPLOY, Purpose.ADVISORY) and not bundle.experiment
    for required in list_questions(project) if is_due or bundle.variables else ():
        answer = answer_for(project, required)
        if required.certain and (not answer or answer.problem):
            cause = recognise(answer.problem) if answer else _NOT_SENT
            why = Message(
                "it requires {name}, and the variables of {environment} could not be listed: {cause}",
                name=required.name,
                environment=bundle.environment,
                cause=cause,
            )
            yield required.path, why


def _answers(project: Project) -> dict[tuple[str, str], VariableAnswer]:
    lookup, environment = project.change.bundle.variables, project.change.bundle.environment
    answers = lookup.answers if lookup and lookup.environment == environment else []
    return {(each.path, each.name): each for each in answers}
