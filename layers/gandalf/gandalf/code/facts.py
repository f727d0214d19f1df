"""What is worked out from a file or a tree is kept with it, and so is freed with it."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar


class _HasFacts(Protocol):
    facts: dict[Hashable, Any]


_Owner = TypeVar("_Owner", bound=_HasFacts)
T = TypeVar("T")
P = ParamSpec("P")


def fact(find: Callable[Concatenate[_Owner, P], T]) -> Callable[Concatenate[_Owner, P], T]:
    """Work a fact about a file or a tree out once. Whoever asks must not change what they are given."""

    @wraps(find)
    def remembered(owner: _Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key, facts = (find, args, *kwargs.items()), owner.facts
        if key not in facts:
            facts[key] = find(owner, *args, **kwargs)
        result: T = facts[key]
        return result

    return remembered
