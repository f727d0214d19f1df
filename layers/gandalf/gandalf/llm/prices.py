"""What tokens cost."""

import re

from gandalf.llm.answer import TokenCounts
from gandalf.settings import Settings
from gandalf.settings.model import Price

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
