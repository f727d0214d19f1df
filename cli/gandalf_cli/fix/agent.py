"""The agent: edit, test, audit, and try again. It works on the copy alone."""

from dataclasses import dataclass, field

from gandalf.errors import UnavailableError
from gandalf.llm.errors import BudgetError
from gandalf_cli.fix.attempt import Attempt
from gandalf_cli.fix.author import Author, GaveUpError
from gandalf_cli.fix.corrections import exact_corrections
from gandalf_cli.fix.judge import Judge
from gandalf_cli.terminal import say

MAX_ATTEMPTS = 4


@dataclass
class Work:
    attempts: list[Attempt] = field(default_factory=list)
    # Why the agent stopped short of a patch that settles everything.
    stopped: str = ""
    # Whether that was the model or the service failing to answer.
    outage: bool = False

    @property
    def best(self) -> Attempt | None:
        """Among equals, the latest."""
        return max(reversed(self.attempts), key=lambda attempt: attempt.merit, default=None)


def work_on(judge: Judge, author: Author) -> Work:
    attempts: list[Attempt] = []
    idea = exact_corrections(judge.task, judge.suite.snapshot)
    try:
        for number in range(1, MAX_ATTEMPTS + 1):
            idea = idea or author.propose(attempts[-1] if attempts else None)
            say(f"Attempt {number} of {MAX_ATTEMPTS}: {idea.summary}")
            attempts.append(judge.assess(idea))
            if attempts[-1].settles:
                return Work(attempts)
            idea = None
    except GaveUpError as error:
        return Work(attempts, str(error).rstrip("."))
    except BudgetError:
        return Work(attempts, judge.spending.refusal)
    except UnavailableError as error:
        return Work(attempts, str(error).rstrip("."), outage=True)
    return Work(attempts, f"{MAX_ATTEMPTS} attempts were not enough")
