"""What one command has spent, on the agent and on audits."""

from dataclasses import dataclass, replace

from gandalf.change.change import Change
from gandalf.llm.budget import counted_cost
from gandalf.report.report import Usage
from gandalf.settings import Settings


@dataclass
class Spending:
    settings: Settings
    # The amount that `--max-cost` gives.
    max_cost: float | None
    spent: float = 0.0
    unpriced: bool = False

    def add(self, usage: Usage, since: Usage | None = None) -> None:
        """`since` is an earlier reading of the same running total."""
        self.spent += counted_cost(usage, self.settings) - counted_cost(since or Usage(), self.settings)
        self.unpriced |= usage.cost_usd is None

    def capped(self, change: Change) -> Change:
        """The same change, whose audit may spend only what is left. The cap is no part of its stored result's key."""
        return replace(change, bundle=change.bundle.model_copy(update={"max_cost_usd": self.left}))

    @property
    def limit(self) -> float:
        return self.settings.max_cost_usd if self.max_cost is None else self.max_cost

    @property
    def left(self) -> float:
        return max(self.limit - self.spent, 0)

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else round(self.spent, 6)

    @property
    def refusal(self) -> str:
        return f"the next request could take the cost past its limit of ${self.limit:g}: raise --max-cost"
