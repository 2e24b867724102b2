"""How far a judge's answer moves when nothing has changed."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from forgekit.analysis.intervals import Z, pooled_share, share_interval, table, undefined
from forgekit.analysis.metrics import METRICS, NO_REPEATS
from forgekit.analysis.tallies import Tally, margins, swaps, tally
from forgekit.machine.rubric import DIMENSIONS

ORIGINALS = "critic/original"
RIVALS = "ladder/rival"
LEADS = ("1", "2", "3", "4", "5+")


def rows_of(judgments: pd.DataFrame, measure: str) -> pd.DataFrame:
    return judgments[judgments["measure"] == measure]


def _by_judge(rows: pd.DataFrame) -> dict[str, Tally]:
    return next(iter(tally(rows).values()), {})


def critic_noise(judgments: pd.DataFrame) -> pd.DataFrame:
    """A row for each judge, scale ("weighted" or a dimension) and metric.

    `smallest_real_change` is the gap between two single scores that noise alone exceeds one time in twenty.
    """
    originals, rows = rows_of(judgments, ORIGINALS), []
    for scale in ("weighted", *(name for name in DIMENSIONS if name in originals)):
        scores = originals[["judge", "item", "cluster"]].assign(
            score=originals["score" if scale == "weighted" else scale]
        )
        for judge, items in _by_judge(scores).items():
            found = {name: METRICS[name].estimate(items) for name in ("repeat_sd", "alpha", "icc")}
            found["smallest_real_change"] = found["repeat_sd"].through(lambda sd: Z * math.sqrt(2) * sd)
            rows += [(judge, scale, name, *estimate) for name, estimate in found.items()]
    return table(rows, "judge", "scale", "metric")


def line_crossings(judgments: pd.DataFrame, lines: Iterable[float] = (3.0, 4.0)) -> pd.DataFrame:
    """A row for each judge, line and metric. A score on the line is above it.

    `ideas_crossing` is the share of ideas with scores on both sides, which grows with the repeats. `flip_rate` is
    the chance that two scores of one idea fall on opposite sides, which does not.
    """
    originals, rows = rows_of(judgments, ORIGINALS)[["judge", "item", "cluster", "score"]], []
    for line in lines:
        above = (originals["score"] >= line).astype(float).where(originals["score"].notna())
        for judge, items in _by_judge(originals.assign(score=above)).items():
            twice = items["freedom"] > 0
            flips = 2 * items["squares"][twice] / items["freedom"][twice]
            for name, values in {"ideas_crossing": flips > 0, "flip_rate": flips}.items():
                found = share_interval(values, items["cluster"][twice]) if twice.any() else undefined(NO_REPEATS)
                rows.append((judge, float(line), name, *found))
    return table(rows, "judge", "line", "metric")


def ladder_noise(judgments: pd.DataFrame) -> pd.DataFrame:
    """A row for each judge and metric, in points of 25 or as a share.

    `repeat_sd` is a margin's SD within one order. `floor_sd` is its SD about the pair's mean over both orders, so it
    includes the seat, as a single judgment on a rung does; `icc` is on that footing too.
    """
    rivals = rows_of(judgments, RIVALS)
    rivals = rivals.assign(score=margins(rivals))
    in_order = _by_judge(rivals.assign(item=rivals.groupby(["item", "order"]).ngroup()))
    rows = []
    for judge, items in _by_judge(rivals).items():
        found = {"repeat_sd": METRICS["repeat_sd"].estimate(in_order[judge])}
        found["floor_sd"] = METRICS["repeat_sd"].estimate(items)
        for name in ("icc", "first_seat_points", "first_seat_rate", "position_agreement"):
            found[name] = METRICS[name].estimate(items)
        rows += [(judge, name, *estimate) for name, estimate in found.items()]
    return table(rows, "judge", "metric")


def swap_survival(judgments: pd.DataFrame) -> pd.DataFrame:
    """How often the leader still wins with the texts swapped: a row for each judge, leader's seat and size of lead."""
    rows = []
    for judge, rivals in rows_of(judgments, RIVALS).groupby("judge", sort=False):
        margin, (ab, ba) = margins(rivals), swaps(rivals, rivals["item"].to_numpy())
        # From the side of the text that was shown first: its lead, and then its lead from the second seat.
        lead, again = np.r_[margin[ab], -margin[ba]], np.r_[margin[ba], -margin[ab]]
        clusters = rivals["cluster"].to_numpy()[np.r_[ab, ba]]
        for seat, side in (("first", 1), ("second", -1)):
            for size, name in enumerate(LEADS, 1):
                led = (np.minimum(np.ceil(side * lead), len(LEADS)) == size) & ~np.isnan(again)
                found = pooled_share(led & (side * again > 0), led, clusters)
                rows.append((judge, seat, name, *(found if found.n else undefined("no lead was of this size"))))
    return table(rows, "judge", "seat", "lead")
