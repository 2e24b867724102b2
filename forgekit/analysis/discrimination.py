"""Whether a judge tells better ideas from worse. One that gives everything a 3 has no noise and no use."""

import math
from itertools import permutations

import numpy as np
import pandas as pd

from forgekit.analysis.gaming import POINT, effects
from forgekit.analysis.intervals import (
    ENOUGH,
    Estimate,
    Floats,
    Jackknife,
    correlation_interval,
    idea_mean,
    levels,
    mean_interval,
    spearman,
    table,
    undefined,
)
from forgekit.analysis.metrics import CONSTANT, METRICS
from forgekit.analysis.noise import ORIGINALS, rows_of
from forgekit.analysis.tallies import tally
from forgekit.calibration.texts import DAMAGES
from forgekit.ideas import TIERS

ABOVE_CHANCE = "above chance"
CHANCE = "no better than chance"


def against_chance(found: Estimate, chance: float = 0) -> str:
    """The reading of a statistic that a useful judge keeps above `chance`."""
    if found.low > chance:
        return ABOVE_CHANCE
    if found.n < ENOUGH:
        return "underpowered"
    if found.note == CONSTANT:
        return "constant"
    if math.isnan(found.low) and found.estimate > chance:
        return ABOVE_CHANCE
    return "underpowered" if math.isnan(found.estimate) else CHANCE


def with_tier_as_gold(originals: pd.DataFrame) -> pd.DataFrame:
    return originals.assign(gold=originals["tier"].astype(object).map({tier: n for n, tier in enumerate(TIERS)}))


def discrimination(judgments: pd.DataFrame, ratings: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each judge, role and test, with a `reading`.

    "tiers" and "ratings" are rank correlations, and should be positive. "no_buyer" and "no_route" are effects in the
    role's own points, and should be negative.
    """
    rows = []
    judges = tally(with_tier_as_gold(rows_of(judgments, ORIGINALS))).get(ORIGINALS, {})
    if any(np.isfinite(items["gold"]).any() for items in judges.values()):
        for judge, items in judges.items():
            found = METRICS["gold_spearman"].estimate(items)
            rows.append((judge, "critic", "tiers", *found, against_chance(found)))
    changes = effects(judgments)
    removals = changes[changes["variant"].isin(DAMAGES)].groupby(["judge", "role", "variant"], sort=False)
    for (name, role, test), paired in removals:
        found = idea_mean(paired["effect"], paired["cluster"]).interval(POINT[str(role)])
        drop = found._replace(estimate=-found.estimate, low=-found.high, high=-found.low)
        rows.append((str(name), str(role), str(test), *found, against_chance(drop)))
    if ratings is not None:
        agreed = rating_agreement(judgments, ratings)
        for judge, _, *values in agreed[agreed["metric"] == "judge_on_all"].itertuples(index=False):
            rows.append((judge, "critic", "ratings", *Estimate(*values), against_chance(Estimate(*values))))
    return table(rows, "judge", "role", "test", after=["reading"])


def tier_means(judgments: pd.DataFrame) -> pd.DataFrame:
    """The critic's mean score: a row for each judge and tier."""
    rows = [
        (judge, tier, *mean_interval(own["score"][own["tier"] == tier], own["cluster"][own["tier"] == tier]))
        for judge, own in rows_of(judgments, ORIGINALS).groupby("judge", sort=False)
        for tier in TIERS
        if (own["tier"] == tier).any()
    ]
    return table(rows, "judge", "tier")


def rating_agreement(judgments: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """The critic beside colleagues (a column each, indexed by cluster): a row for each judge and metric.

    Each value is a mean rank correlation of one rater with one other, so that neither averaging nor scale favours a
    side: a judge's repeats stand in one at a time. `judge_on_all` uses every rated idea. `colleagues_on_shared`
    uses the ideas that two colleagues both rated, `judge_on_shared` puts the judge in the place of either on those
    same ideas, and `difference` is the judge's less the colleagues'.
    """
    rows = []
    for judge, own in rows_of(judgments, ORIGINALS).dropna(subset="score").groupby("judge", sort=False):
        scores = own.groupby(["cluster", "repeat"])["score"].first().unstack()
        repeats, people = scores.to_numpy(float).T, ratings.reindex(scores.index).to_numpy(float).T
        # Adding one rater's ratings times zero carries that rater's gaps over.
        shared = [(one, other + 0 * (one + r), r) for one, other in permutations(people, 2) for r in repeats]
        shared = [(one, other, r) for one, other, r in shared if _varies(one, other) and _varies(other, one)]
        everyone = [(r, person) for person in people for r in repeats if _varies(person, r)]
        sides = {
            "judge_on_all": _mean_correlation(everyone),
            "judge_on_shared": _mean_correlation([(r, other) for _, other, r in shared]),
            "colleagues_on_shared": _mean_correlation([(one, other) for one, other, _ in shared]),
        }
        for name, side in sides.items():
            if not side.n:
                who = "no colleague" if name == "judge_on_all" else "no two colleagues"
                found = undefined(f"{who} gave varied ratings to 4 of the same scored ideas")
            else:
                found = undefined(CONSTANT, side.n) if math.isnan(side.value) else correlation_interval(side, side.n)
            rows.append((judge, name, *found))
        gap = sides["judge_on_shared"].minus(sides["colleagues_on_shared"])
        found = undefined("one of the two is undefined", gap.n) if math.isnan(gap.value) else gap.interval(step=1)
        rows.append((judge, "difference", *found))
    return table(rows, "judge", "metric")


def _varies(rater: Floats, other: Floats) -> bool:
    both = rater[~np.isnan(rater + other)]
    return len(both) >= 4 and bool(np.ptp(both))


def _mean_correlation(pairs: list[tuple[Floats, Floats]]) -> Jackknife:
    """Weighted by the ideas behind each. A constant rater counts as 0, unless every correlation has one."""
    if not pairs:
        return Jackknife(math.nan, np.empty(0))
    rated = np.array([~np.isnan(x + y) for x, y in pairs])
    values, left_out = np.empty(len(pairs)), np.empty(rated.shape)
    for row, ((x, y), both) in enumerate(zip(pairs, rated, strict=True)):
        found = spearman(levels(x[both]), levels(y[both]), np.flatnonzero(both))
        values[row] = left_out[row] = found.value
        left_out[row, both] = found.left_out
    weights = rated.sum(axis=1) / rated.sum() if np.isfinite(values).any() else values
    return Jackknife(float(weights @ np.nan_to_num(values)), weights @ np.nan_to_num(left_out[:, rated.any(axis=0)]))
