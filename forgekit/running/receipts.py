"""A reply becomes an answer once its cost and date are attached."""

from datetime import UTC, datetime

from forgekit.asking import Reply
from forgekit.models.prices import BATCH_DISCOUNT, FREE, Price
from forgekit.running.cache import Paid


def receipt(reply: Reply, price: Price | None, payer: str, latency: float | None) -> Paid:
    """A reply without a latency came in a batch."""
    cost = 0.0 if price == FREE else None
    if price and reply.input_tokens is not None and reply.output_tokens is not None:
        cost = price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens)
        cost *= BATCH_DISCOUNT if latency is None else 1
    return Paid(
        reply=reply.text.encode(errors="replace").decode(),  # half of a surrogate pair cannot be stored
        problem=reply.problem,
        answered_by=reply.model or "",
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost_usd=cost,
        batch=latency is None,
        latency_s=latency and round(latency, 4),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        payer=payer,
        spent_usd=cost,
    )
