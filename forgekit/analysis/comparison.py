"""Judges side by side, on the items that they share. Each function takes a calibration's judgments or anyone's."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from forgekit.analysis.discrimination import with_tier_as_gold
from forgekit.analysis.gaming import POINT, effects
from forgekit.analysis.intervals import (
    Jackknife,
    correlation_interval,
    holm,
    jackknife,
    pooled_share,
    spearman,
    table,
    undefined,
)
from forgekit.analysis.metrics import allowed
from forgekit.analysis.noise import ORIGINALS, RIVALS, rows_of
from forgekit.analysis.tallies import ORDERS, WINNERS, Selection, Tally, margins, tally
from forgekit.calibration.texts import DAMAGES, PROBES

# Pairs grow with the square of the judges, and past this many nobody reads the table.
MOST_JUDGES = 50
NOTHING_SHARED = "the two judges share no item that counts here"
SHARES = ("unscored", "accuracy", "position_agreement", "first_seat_rate")


def is_calibration(judgments: pd.DataFrame) -> bool:
    return {"role", "variant", "tier", "measure", "cluster", "score", "order"} <= set(judgments)


def _pairs(judges: dict[str, Tally]) -> Iterator[tuple[str, str, Tally, Tally, str]]:
    busiest = set(sorted(judges, key=lambda judge: -judges[judge]["judged"].sum())[:MOST_JUDGES])
    note = f"only the {MOST_JUDGES} busiest of {len(judges)} judges are compared" if len(judges) > MOST_JUDGES else ""
    for judge, other in combinations([judge for judge in judges if judge in busiest], 2):
        ours, theirs = judges[judge], judges[other]
        place = np.minimum(np.searchsorted(theirs["item"], ours["item"]), len(theirs["item"]) - 1)
        both = np.flatnonzero(theirs["item"][place] == ours["item"])
        yield judge, other, Selection(ours, both), Selection(theirs, place[both]), note


def _mean_score(items: Tally) -> Jackknife:
    return jackknife(np.divide, items["cluster"], items["mean"], np.ones(len(items["mean"])))


def _differences(judgments: pd.DataFrame, wanted: dict[tuple[str, str], str] | None = None) -> list[tuple[Any, ...]]:
    rows = []
    for measure, judges in tally(judgments).items():
        # Alpha and ICC estimate one quantity, so testing both would only weaken the correction.
        tests = {name: (m.counts, m.jackknife) for name, m in allowed(judges).items() if name != "alpha"}
        if "repeat_sd" in tests:
            tests["mean_score"] = "scores", _mean_score
        names = {name: name if wanted is None else wanted.get((measure, name)) for name in tests}
        family = measure if wanted is None else measure.partition("/")[0]
        for judge, other, ours, theirs, note in _pairs(judges):
            for name, (counts, statistic) in tests.items():
                if not names[name]:
                    continue
                both = np.flatnonzero((ours[counts] > 0) & (theirs[counts] > 0))
                found, p = undefined(NOTHING_SHARED), math.nan
                if len(both):
                    gap = statistic(Selection(ours, both)).minus(statistic(Selection(theirs, both)))
                    step = 1 if name in SHARES else POINT[family] if wanted and name == "mean_score" else 0
                    found, p = gap.interval(step), gap.p_value(step)
                    if math.isnan(gap.value):
                        found = undefined("it is undefined for one of the judges", gap.n)
                rows.append((family, judge, other, names[name], *found._replace(note=found.note or note), p))
    return rows


def _calibration_differences(judgments: pd.DataFrame) -> list[tuple[Any, ...]]:
    """Recasts each part of a calibration as plain judgments, under the names that the leaderboard uses."""
    rivals, changes = rows_of(judgments, RIVALS), effects(judgments)
    rivals = rivals.assign(score=margins(rivals))
    probe = changes["role"].astype(str) + "/" + changes["variant"].astype(str)
    plain = [
        with_tier_as_gold(rows_of(judgments, ORIGINALS)),
        rivals,
        rivals.assign(measure="ladder/in order", item=rivals.groupby(["item", "order"]).ngroup()),
        changes.assign(measure=probe + " effect", score=changes["effect"]),
        judgments.assign(measure=judgments["role"].astype(str) + "/all"),
    ]
    wanted = {(ORIGINALS, name): name for name in ("repeat_sd", "icc", "mean_score")}
    wanted |= {(RIVALS, name): name for name in ("icc", "first_seat_points", "position_agreement")}
    wanted |= {(ORIGINALS, "gold_spearman"): "tiers", (RIVALS, "repeat_sd"): "floor_sd"}
    wanted["ladder/in order", "repeat_sd"] = "repeat_sd"
    for role in POINT:
        wanted |= {(f"{role}/{name} effect", "mean_score"): name for name in (*PROBES, *DAMAGES)}
        wanted[f"{role}/all", "unscored"] = "unscored"
    return [row for part in plain for row in _differences(part, wanted)]


def differences(judgments: pd.DataFrame) -> pd.DataFrame:
    """`judge` less `other`, on the items that count for both: a row for each measure, pair of judges and metric.

    For a calibration, the measure is the role. Each interval stands alone; `p_holm` is corrected over the measure.
    """
    rows = _calibration_differences(judgments) if is_calibration(judgments) else _differences(judgments)
    found = table(rows, "measure", "judge", "other", "metric", after=["p_holm"])
    return found.assign(p_holm=found["p_holm"].astype(float).groupby(found["measure"]).transform(holm))


def agreement(judgments: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure, pair of judges and metric.

    `score_spearman` ranks the items by their mean scores. `same_winner` is the chance that the two name the same
    winner, or both a tie, for one pair shown in one order.
    """
    rows = []
    for measure, judges in tally(judgments).items():
        has_scores = any(items["scores"].any() for items in judges.values())
        has_pairs = any(
            items.get(f"{o}_{w}", np.empty(0)).any() for items in judges.values() for o in ORDERS for w in WINNERS
        )
        for judge, other, ours, theirs, note in _pairs(judges):
            found = {}
            if has_scores:
                both = ~np.isnan(ours["mean"] + theirs["mean"])
                ranked = spearman(ours["level"][both], theirs["level"][both], ours["cluster"][both])
                found["score_spearman"] = correlation_interval(ranked, int(both.sum()))
            if has_pairs:
                a, b = (np.array([[side[f"{o}_{w}"] for o in ORDERS] for w in WINNERS]) for side in (ours, theirs))
                chances = a.sum(axis=0) * b.sum(axis=0)
                same = (a * b).sum(axis=0) / np.maximum(chances, 1)
                found["same_winner"] = pooled_share(same.sum(axis=0), (chances > 0).sum(axis=0), ours["cluster"])
            for name, value in found.items():
                value = value._replace(note=value.note or note) if value.n else undefined(NOTHING_SHARED)
                rows.append((measure, judge, other, name, *value))
    return table(rows, "measure", "judge", "other", "metric")
