"""Numbers as a reader meets them: never without their interval and their n."""

import math
from collections.abc import Iterable
from typing import Any

from forgekit.running.estimate import dollars

# Between a panel's name and its line of a finding. The wide space tells a page where the name ends.
SAYS = ":\u2002"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def number(value: float, style: str = ".2f") -> str:
    """In any format style. A share that is not quite all or none never reads as 100% or 0%."""
    if math.isnan(value):
        return "undefined"
    if style == ".0%" and (0 < value < 0.005 or 0.995 <= value < 1) and 1e-9 < value < 1 - 1e-9:
        return "<1%" if value < 0.5 else ">99%"
    return format(value, style.replace(".", "z.", 1) if "," not in style else style)


def with_interval(found: Any, style: str = ".2f", *, unit: str = "", noun: str = "idea", brief: bool = False) -> str:
    """An `Estimate`, or a row with its fields: "62% (95% interval 48% to 75%; 48 ideas)". `brief` suits a table."""
    note = getattr(found, "note", "")
    if math.isnan(found.estimate):
        return f"undefined ({note})" if note else "undefined"
    span = f"{'' if brief else '95% interval '}{number(found.low, style)} to {number(found.high, style)}"
    details = [span * (not math.isnan(found.low)), counted(found.n, noun), note]
    return f"{number(found.estimate, style)}{f' {unit}' * bool(unit)} ({'; '.join(filter(None, details))})"


def money(amounts: Iterable[float]) -> str:
    """Their sum. One unknown amount makes it unknown."""
    amounts = list(amounts)
    known = math.fsum(amount for amount in amounts if not math.isnan(amount))
    if any(map(math.isnan, amounts)):
        return f"unknown (at least {dollars(known)})" if known else "unknown"
    return dollars(known)
