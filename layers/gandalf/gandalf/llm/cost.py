"""What tokens cost, and the budget that keeps an audit or a fix within its limit."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gandalf.llm.answer import TokenCounts
from gandalf.llm.errors import BudgetError
from gandalf.report.report import Usage
from gandalf.settings import Settings
from gandalf.settings.model import Price
from gandalf.translations import Message

# Dollars per million tokens in and out, from platform.claude.com/docs/en/about-claude/pricing and the models' own
# pages there, in December 2026. The `prices` setting overrides them.
_LISTED = {
    "claude-haiku-5-5": (0.10, 0.50),
    "claude-haiku-4-5": (1, 5),
    "claude-sonnet-5-6": (2, 10),
    "claude-sonnet-5-5": (2, 10),
    "claude-sonnet-5": (2, 10),
    "claude-sonnet-4-6": (3, 15),
    "claude-opus-5-6": (4, 20),
    "claude-opus-5-5": (4, 20),
    "claude-opus-5": (5, 25),
    "claude-opus-4-8": (5, 25),
    "claude-opus-4-7": (5, 25),
    "claude-opus-4-6": (5, 25),
    "claude-opus-4-5": (5, 25),
    "claude-fable-5-2": (8, 40),
    "claude-fable-5-1": (10, 50),
    "claude-fable-5": (10, 50),
    "claude-mythos-5-2": (8, 40),
    "claude-mythos-5-1": (10, 50),
    "claude-mythos-5": (10, 50),
}
_LONG_PROMPT_TOKENS = 100_000
_LISTED_FOR_LONG_PROMPTS = {"claude-haiku-5-5": (0.50, 2.50)}
# Some models read their cache for less.
_CACHE_WRITE, _CACHE_READ = 1.25, 0.1
# On Bedrock, a profile that stays in one geography costs more than the global one.
_REGIONAL, _REGIONAL_PREMIUM = re.compile(r"(?:^|/)(?!global\.)[a-z-]+\.anthropic\."), 1.1
# Bedrock's ids and dated snapshots wrap the model's name.
_WRAPPING = re.compile(r"^.*anthropic\.|(?:-\d{8})?(?:-v\d+(?::\d+)?)?$")
# Code takes about three bytes a token. Counting two leaves room for dense text.
_BYTES_A_TOKEN = 2
MAX_COST_REACHED = Message("the next request could take the cost past what the command has left: raise --max-cost")


def is_priced(settings: Settings) -> bool:
    return settings.model in settings.prices or _WRAPPING.sub("", settings.model) in _LISTED


def cost_of(tokens: TokenCounts, settings: Settings) -> float:
    """A model with no price counts as the dearest listed one, so that `max_cost_usd` still bounds it."""
    written, read = tokens.cache_creation_input_tokens, tokens.cache_read_input_tokens
    price = settings.prices.get(settings.model) or _listed(settings.model, tokens.input_tokens + written + read)
    weighted = tokens.input_tokens + written * _CACHE_WRITE + read * _CACHE_READ
    return (weighted * price.input + tokens.output_tokens * price.output) / 1_000_000


def _listed(model: str, prompt_tokens: int) -> Price:
    table = _LISTED | (_LISTED_FOR_LONG_PROMPTS if prompt_tokens > _LONG_PROMPT_TOKENS else {})
    price_in, price_out = table.get(_WRAPPING.sub("", model)) or max(table.values())
    premium = _REGIONAL_PREMIUM if _REGIONAL.search(model) else 1
    return Price(input=price_in * premium, output=price_out * premium)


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
        limit = self._limit
        why = Message("the next request could take the cost past max_cost_usd (${limit:g}): raise it", limit=limit)
        if is_priced(self._settings):
            return why
        return Message("{refusal}, or give the model's price under [prices]", refusal=why)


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
