"""People as the reference. `people` has a row for each role, cluster and person, with their `rating`."""

import math
from collections import defaultdict
from itertools import permutations

import numpy as np
import pandas as pd

from forgekit.analysis.intervals import Floats, Jackknife, correlation_interval, spearman, table, undefined
from forgekit.analysis.metrics import CONSTANT
from forgekit.analysis.noise import ORIGINALS, RIVALS
from forgekit.analysis.tallies import is_calibration, winners
from forgekit.errors import InputError

PEOPLE = ["role", "cluster", "person", "rating"]
_ENOUGH_TO_DIFFER = 8


def joined(earlier: pd.DataFrame | None, added: pd.DataFrame, judgments: pd.DataFrame) -> pd.DataFrame:
    """A person's later answers take the place of their earlier ones."""
    if not is_calibration(judgments) or not added["cluster"].isin(judgments["cluster"]).any():
        raise InputError("That key names no idea that was judged here. Load the calibration that the sheet came from.")
    return pd.concat([earlier, added], ignore_index=True).drop_duplicates(PEOPLE[:-1], keep="last")


def twins(people: pd.DataFrame) -> list[list[str]]:
    """The groups of people who gave the very same answers, and so may be copies of one."""
    answers = people.dropna(subset="rating").sort_values("cluster").groupby(["role", "person"])[["cluster", "rating"]]
    alike = defaultdict(list)
    for (role, person), own in answers:
        if len(own) >= _ENOUGH_TO_DIFFER:
            alike[role, *own["cluster"], *own["rating"]].append(str(person))
    return [group for group in alike.values() if len(group) > 1]


def people_agreement(judgments: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """Each judge against the people, beside the people against each other: a row for each judge, role and metric.

    Each value is a mean rank correlation of one rater with one other, so that neither averaging nor scale favours a
    side: a judge's repeats stand in one at a time, and on pairs only its winner counts. `judge_on_all` uses every
    rated idea. `colleagues_on_shared` uses the ideas that two people both rated, `judge_on_shared` puts the judge in
    the place of either on those same ideas, and `difference` is the judge's less the people's.
    """
    judged = judgments[judgments["measure"].isin([ORIGINALS, RIVALS]) & judgments["role"].isin(people["role"])]
    judged = judged.assign(value=judged["score"].fillna(winners(judged))).dropna(subset="value")
    rows = []
    for (judge, role), own in judged.groupby(["judge", "role"], sort=False):
        draws = own.groupby(["cluster", "repeat", own["order"].isin(["ba"])])["value"].first().unstack([1, 2])
        ratings = people[people["role"] == role].groupby(["cluster", "person"])["rating"].mean().unstack()
        sides = _sides(draws.to_numpy(float).T, ratings.reindex(draws.index).to_numpy(float).T)
        found = {}
        for name, side in sides.items():
            if not side.n:
                who = "no colleague" if name == "judge_on_all" else "no two colleagues"
                found[name] = undefined(f"{who} gave varied ratings to 4 of the same scored ideas")
            elif math.isnan(side.value):
                found[name] = undefined(CONSTANT, side.n)
            else:
                found[name] = correlation_interval(side, side.n)
        gap = sides["judge_on_shared"].minus(sides["colleagues_on_shared"])
        found["difference"] = (
            undefined("one of the two is undefined", gap.n) if math.isnan(gap.value) else gap.interval(1)
        )
        rows += [{"judge": judge, "role": role, "metric": name} | one._asdict() for name, one in found.items()]
    return table(rows, "judge", "role", "metric")


def _sides(draws: Floats, people: Floats) -> dict[str, Jackknife]:
    """Both have a row for each rater and a column for each idea."""
    judge, colleagues = [], []
    for one, other in permutations(people, 2):
        for draw in draws:
            shared = np.where(np.isnan(one) | np.isnan(draw), np.nan, other)
            if _varies(one, shared) and _varies(shared, one):
                judge.append((draw, shared))
                colleagues.append((one, shared))
    everyone = [(draw, person) for person in people for draw in draws if _varies(person, draw)]
    return {
        "judge_on_all": _mean_correlation(everyone),
        "judge_on_shared": _mean_correlation(judge),
        "colleagues_on_shared": _mean_correlation(colleagues),
    }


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
        found = spearman(x[both], y[both], np.flatnonzero(both))
        values[row] = left_out[row] = found.value
        left_out[row, both] = found.left_out
    weights = rated.sum(axis=1) / rated.sum() if np.isfinite(values).any() else values
    return Jackknife(float(weights @ np.nan_to_num(values)), weights @ np.nan_to_num(left_out[:, rated.any(axis=0)]))


def disagreements(people: pd.DataFrame) -> pd.DataFrame:
    """A row for each role and rated idea, those on which the people differ most first."""
    found = people.groupby(["role", "cluster"])["rating"].agg(
        rated="count", asked="size", mean="mean", lowest="min", highest="max"
    )
    ideas: pd.DataFrame = found.assign(spread=found["highest"] - found["lowest"]).reset_index()
    return ideas.sort_values(["role", "spread"], ascending=[True, False], ignore_index=True)
