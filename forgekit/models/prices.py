"""What a model's tokens cost, in dollars a million."""

from functools import cache

from forgekit.ideas import Frozen


class Price(Frozen):
    input: float
    output: float
    cached_input: float | None = None

    def of(self, input_tokens: float, output_tokens: float, cached_tokens: int = 0) -> float:
        saving = 0.0 if self.cached_input is None else cached_tokens * (self.input - self.cached_input)
        return (input_tokens * self.input - saving + output_tokens * self.output) / 1e6


FREE = Price(input=0, output=0)
BATCH_DISCOUNT = 0.5

# From Anthropic's price list: genai-prices does not have these yet.
_NEWER = {"claude-opus-5-6": Price(input=4, output=20), "claude-sonnet-5-6": Price(input=2, output=10)}


@cache
def listed_price(provider: str, model: str) -> Price | None:
    if model in _NEWER:
        return _NEWER[model]
    from genai_prices import Usage, calc_price

    def rate(**tokens: int) -> float:
        # A thousand tokens stay under every long-context tier, as forgekit's prompts do.
        return float(calc_price(Usage(**tokens), model, provider_id=provider).total_price * 1000)

    try:
        price = Price(
            input=rate(input_tokens=1000),
            output=rate(output_tokens=1000),
            cached_input=rate(input_tokens=1000, cache_read_tokens=1000),
        )
    except LookupError:
        return None
    return price if price.output else None
