"""How much the model may write in one answer, thinking included, and how hard it is to think."""

from dataclasses import dataclass

from gandalf.settings import Effort

# Every current model can write this much.
_MAX_TOKENS = 64_000


@dataclass(frozen=True)
class Allowance:
    max_tokens: int
    effort: Effort


def allowances(max_tokens: int, effort: Effort) -> list[Allowance]:
    """What to try in turn while answers do not fit. More room comes first, since less effort finds less."""
    steps = [(1, effort), (2, effort), (4, Effort.LOW)]
    return list(dict.fromkeys(Allowance(min(max_tokens * times, _MAX_TOKENS), each) for times, each in steps))
