"""Code newly requires an environment variable that the environment lacks.

The build, the start or the first request then fails. A variable is required if the code throws or exits without it,
says that it is there, as `process.env.X!` does, or has it in a schema with no default. The check runs where
`[variables]` in the settings says how to list the environment's names.

It leaves alone a variable that has a default, is tested for or is set by the platform, and scripts and tests. It gives
`info` where the code may do without it, and where nothing was listed, as in a pull request.

Already in `.gandalf.toml`:
    [variables]
    production = "vercel env ls production"
In `lib/mail.ts`:
  - export const resend = new Resend(process.env.RESEND_API_KEY!);
  + export const resend = process.env.RESEND_API_KEY ? new Resend(process.env.RESEND_API_KEY) : null;
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.variables import answer_for
from gandalf.code.frameworks.variables.requirements import Requirement, new_requirements


@project_check(Scope.ENV, Category.CONFIGURATION, Severity.ERROR, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    listings, environment = project.change.settings.listings, project.change.bundle.environment
    for required in project.derive(new_requirements) if listings else ():
        answer = answer_for(project, required)
        if answer and not (answer.is_set or answer.problem):
            yield _lacking(required, environment)
        elif required.certain and not answer and any(each.covers(required.path) for each in listings):
            yield _not_looked_up(required)


def _lacking(required: Requirement, environment: str) -> Violation:
    if required.certain:
        why = Message("This code cannot go on without it, and it is not among that environment's variables.")
    else:
        why = Message("It is not among that environment's variables, and this code may fail without it.")
    return Violation(
        _locate(required),
        Message("{name} is not set in {environment}", name=required.name, environment=environment),
        why,
        Message("Set it there, and audit or deploy this commit again. If the code can do without it, test for it."),
        certain=required.certain,
        cause=f"{required.name} {environment}",
    )


def _not_looked_up(required: Requirement) -> Violation:
    return Violation(
        _locate(required),
        Message("{name} is newly required", name=required.name),
        Message(
            "This audit listed no environment's variables. A deploy does, and stops if this one is not among them."
        ),
        Message("Set it in each environment before this is deployed."),
        certain=False,
        cause=required.name,
    )


def _locate(required: Requirement) -> Location:
    return Location(required.path, required.line, required.line, required.code)
