"""What an audit has spent, and what it may still spend."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gandalf.llm.answer import TokenCounts
from gandalf.llm.errors import BudgetError
from gandalf.llm.prices import cost_of, is_priced
from gandalf.report.report import Usage
from gandalf.settings import Settings
from gandalf.translations import Message

# Code takes about three bytes a token. Counting two leaves room for dense text.
_BYTES_A_TOKEN = 2
MAX_COST_REACHED = Message("the next request could take the cost past what the command has left: raise --max-cost")


class Budget:
    def __init__(self, settings: Settings, before: Usage) -> None:
        """`before` is what the audit's earlier passes have used."""
        self._settings, self._before = settings, before
        self._limit = settings.max_cost_usd
        self._bills: list[TokenCounts] = []
        self._spent = counted_cost(before, settings)
        self._reserved: list[float] = []
        self._stored_answers = before.stored_answers
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, request_bytes: int, max_tokens: int) -> Iterator[None]:
        """Reserve the most that a call can cost while it runs. If only other reservations are in the way, wait."""
        most = TokenCounts(cache_creation_input_tokens=request_bytes // _BYTES_A_TOKEN, output_tokens=max_tokens)
        amount = cost_of(most, self._settings)
        with self._changed:
            self._changed.wait_for(lambda: self._allows(amount) or not self._reserved)
            if not self._allows(amount):
                raise BudgetError(self._refusal())
            self._reserved.append(amount)
        try:
            yield
        finally:
            with self._changed:
                self._reserved.remove(amount)
                self._changed.notify_all()

    def cap(self, amount: float) -> None:
        """Spend at most this much more. It can only lower the limit."""
        with self._changed:
            self._limit = min(self._limit, self._spent + amount)

    def charge(self, bills: list[TokenCounts]) -> None:
        with self._changed:
            self._bills += bills
            self._spent += sum(cost_of(bill, self._settings) for bill in bills)

    def count_stored_answer(self) -> None:
        with self._changed:
            self._stored_answers += 1

    @property
    def usage(self) -> Usage:
        bills, requests = [_tokens_of(self._before), *self._bills], self._before.requests + len(self._bills)
        return Usage(
            model=self._settings.model,
            requests=requests,
            stored_answers=self._stored_answers,
            input_tokens=sum(bill.input_tokens for bill in bills),
            cache_read_tokens=sum(bill.cache_read_input_tokens for bill in bills),
            cache_write_tokens=sum(bill.cache_creation_input_tokens for bill in bills),
            output_tokens=sum(bill.output_tokens for bill in bills),
            cost_usd=round(self._spent, 6) if is_priced(self._settings) or not requests else None,
        )

    def _allows(self, amount: float) -> bool:
        return self._spent + sum(self._reserved) + amount <= self._limit

    def _refusal(self) -> str:
        if self._limit < self._settings.max_cost_usd:
            return MAX_COST_REACHED
        refusal = Message(
            "the next request could take the cost past max_cost_usd (${limit:g}): raise it",
            limit=self._settings.max_cost_usd,
        )
        if is_priced(self._settings):
            return refusal
        return Message("{refusal}, or give the model's price under [prices]", refusal=refusal)


def counted_cost(usage: Usage, settings: Settings) -> float:
    """The cost that counts against a limit. Unlike `usage.cost_usd`, it exists for a model with no price too."""
    if usage.cost_usd is not None:
        return usage.cost_usd
    return cost_of(_tokens_of(usage), settings.model_copy(update={"model": usage.model}))


def _tokens_of(usage: Usage) -> TokenCounts:
    return TokenCounts(
        input_tokens=usage.input_tokens,
        cache_read_input_tokens=usage.cache_read_tokens,
        cache_creation_input_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
