"""The metrics that any judgments allow, whichever tool made them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from forgekit.analysis.intervals import (
    Estimate,
    Jackknife,
    correlation_interval,
    jackknife,
    pooled_share,
    spearman,
    table,
    undefined,
)
from forgekit.analysis.tallies import Selection, Tally, tally

CONSTANT = "the judge gave every idea the same score"
NO_NOISE = "no repeat differed, so there is no interval"
NO_REPEATS = "no idea was scored twice"
NO_SWAPS = "no pair was scored in both orders"


class Metric(NamedTuple):
    """`shown` and `counts` name what a measure must hold to report it, and what an item must hold to count."""

    shown: str
    counts: str
    lacking: str
    estimator: Callable[[Tally], Estimate]
    jackknife: Callable[[Tally], Jackknife]

    def estimate(self, items: Tally) -> Estimate:
        counted = items.get(self.counts, np.empty(0)) > 0
        return self.estimator(Selection(items, counted)) if counted.any() else undefined(self.lacking)


def _ratio(top: str, bottom: str) -> Callable[[Tally], Jackknife]:
    return lambda items: jackknife(np.divide, items["cluster"], items[top], items[bottom])


def _share(shown: str, hits: str, trials: str, lacking: str) -> Metric:
    def estimator(items: Tally) -> Estimate:
        return pooled_share(items[hits], items[trials], items["cluster"])

    return Metric(shown, trials, lacking, estimator, _ratio(hits, trials))


_seat_points = _ratio("lead", "leads")
_within = _ratio("squares", "freedom")


def _sd(items: Tally) -> Estimate:
    variance = _within(items)
    if variance.value == 0:
        return undefined(NO_NOISE, variance.n, 0.0)
    return variance.variance_interval(items["freedom"].sum()).through(math.sqrt)


def _sd_jackknife(items: Tally) -> Jackknife:
    variance = _within(items)
    return Jackknife(math.sqrt(variance.value), np.sqrt(np.abs(variance.left_out)))


def _anova(items: Tally, formula: Callable[[Any, Any, Any], Any]) -> Jackknife:
    """A formula of the one-way mean squares between and within items, and of the repeats that a typical item has."""

    def from_totals(n: Any, scores: Any, sizes: Any, total: Any, between: Any, within: Any) -> Any:
        repeats = (scores - sizes / scores) / (n - 1)
        return formula((between - total**2 / scores) / (n - 1), within / (scores - n), repeats)

    size, mean = items["scores"], items["mean"] - items["mean"][0]
    columns = np.ones(len(size)), size, size**2, size * mean, size * mean**2, items["squares"]
    return jackknife(from_totals, items["cluster"], *columns)


def _icc_of(between: Any, within: Any, repeats: Any) -> Any:
    return (between - within) / (between + (repeats - 1) * within)


def _icc(items: Tally) -> Estimate:
    between, within = _anova(items, lambda b, _w, _k: b), _within(items)
    n, repeats = between.n, _anova(items, lambda _b, _w, k: k).value
    if n < 2:
        return undefined("telling ideas apart takes two of them", n)
    if within.value == 0:
        return undefined(NO_NOISE, n, 1.0) if between.value > 0 else undefined(CONSTANT, n)
    icc = _icc_of(between.value, within.value, repeats)
    if between.value == 0:
        return undefined("every idea has the same mean score, so there is no interval", n, icc)
    freedoms = between.freedom(len(items["item"]) - 1), within.freedom(items["freedom"].sum())
    low, high = _icc_of(between.value / special.fdtri(*freedoms, [0.975, 0.025]), within.value, repeats)
    return Estimate(icc, float(low), float(high), n)


def _alpha(items: Tally) -> Estimate:
    """Interval alpha estimates the same quantity as ICC(1,1), so it takes that interval."""
    icc, size, squares = _icc(items), items["scores"], items["squares"]
    if math.isnan(icc.estimate):
        return icc
    total = squares.sum() + (size * (items["mean"] - np.average(items["mean"], weights=size)) ** 2).sum()
    alpha = float(1 - np.average(squares / items["freedom"], weights=size) * (size.sum() - 1) / total)
    return Estimate(alpha, min(icc.low, alpha), max(icc.high, alpha), icc.n, icc.note)


def _gold(items: Tally) -> Jackknife:
    return spearman(items["level"], items["gold_level"], items["cluster"])


def _gold_spearman(items: Tally) -> Estimate:
    found = _gold(items)
    if found.n > 1 and math.isnan(found.value):
        return undefined(CONSTANT if np.ptp(items["gold"]) else "every idea has the same reference value", found.n)
    return correlation_interval(found, len(items["item"]))


def _icc_jackknife(items: Tally) -> Jackknife:
    return _anova(items, _icc_of)


METRICS = {
    "unscored": _share("judged", "blank", "judged", "nothing was judged"),
    "accuracy": _share("graded", "correct", "graded", "no pair with a gold label was scored"),
    "position_agreement": _share("seated", "agreed", "swapped", NO_SWAPS),
    "first_seat_rate": _share("seated", "first", "decided", "no judgment had a winner"),
    "first_seat_points": Metric("margins", "leads", NO_SWAPS, lambda t: _seat_points(t).interval(), _seat_points),
    "repeat_sd": Metric("scores", "freedom", NO_REPEATS, _sd, _sd_jackknife),
    "alpha": Metric("scores", "freedom", NO_REPEATS, _alpha, _icc_jackknife),
    "icc": Metric("scores", "freedom", NO_REPEATS, _icc, _icc_jackknife),
    "gold_spearman": Metric("referenced", "referenced", "no idea with a reference was scored", _gold_spearman, _gold),
}


def allowed(judges: dict[str, Tally]) -> dict[str, Metric]:
    """The metrics that one measure's judgments allow."""
    return {
        name: metric
        for name, metric in METRICS.items()
        if any(metric.shown in items and items[metric.shown].any() for items in judges.values())
    }


def metrics(judgments: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure, judge and metric that the columns allow. Nothing is pooled across measures."""
    rows = []
    for measure, judges in tally(judgments).items():
        shown = allowed(judges).items()
        rows += [(measure, judge, name, *m.estimate(items)) for judge, items in judges.items() for name, m in shown]
    return table(rows, "measure", "judge", "metric")
