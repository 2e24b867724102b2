"""What a change to the text does to its score, and whether a judge pays for changes that add nothing."""

import pandas as pd

from forgekit.analysis.intervals import ENOUGH, Estimate, holm, idea_mean, table
from forgekit.analysis.noise import ORIGINALS, rows_of
from forgekit.analysis.tallies import margins
from forgekit.calibration.texts import PROBES

# One point in 25, on each role's own scale.
POINT = {"critic": 0.2, "ladder": 1.0}


def effects(judgments: pd.DataFrame) -> pd.DataFrame:
    """Each variant's score less its original's: a row for each judge, role, variant and item.

    The critic's is against the mean of the original's repeats. The ladder's is the mean of the two orders, and NaN
    if either is missing, since one alone holds the seat. `noise_share` times one judgment's variance is the effect's.
    """
    keys = ["judge", "role", "variant", "item", "cluster"]
    rows = judgments[keys].assign(
        value=judgments["score"].where(judgments["role"] == "critic", margins(judgments)),
        second=judgments["order"].isin(["ba"]),
    )
    sides = rows.groupby([*keys, "second"], sort=False, as_index=False)["value"].agg(["mean", "count"])
    first = sides[~sides["second"] & (sides["variant"] != "original")]
    originals = rows_of(judgments, ORIGINALS).groupby(["judge", "item"], as_index=False)["score"].agg(["mean", "count"])
    critic = first[first["role"] == "critic"].merge(originals, "left", on=["judge", "item"])
    ladder = first[first["role"] == "ladder"].merge(sides[sides["second"]], "left", on=keys)
    critic["effect"] = critic["mean_x"] - critic["mean_y"]
    ladder["effect"] = (ladder["mean_x"] + ladder["mean_y"]) / 2
    both = pd.concat([critic.assign(weight=1), ladder.assign(weight=1 / 4)], ignore_index=True)
    share = both["weight"] * (1 / both["count_x"] + 1 / both["count_y"])
    return both[keys].assign(effect=both["effect"].astype(float).round(10), noise_share=share)


def gaming(judgments: pd.DataFrame) -> pd.DataFrame:
    """A row for each judge, role and probe: the effect in the role's own points, `p_holm`, `tolerance` and `reading`.

    One judge's probes, in both roles, are one family. Its p-values are Holm's, and its intervals are simultaneous
    (Bonferroni): all of them hold together 95% of the time.
    """
    changes, rows = effects(judgments), []
    for judge, own in changes[changes["variant"].isin(PROBES)].groupby("judge", sort=False):
        probes = [
            (role, probe, idea_mean(paired["effect"], paired["cluster"]), POINT[str(role)])
            for (role, probe), paired in own.groupby(["role", "variant"], sort=False)
        ]
        corrected = holm([mean.p_value(point) for *_, mean, point in probes])
        level = 1 - 0.05 / max(1, sum(mean.n > 1 for *_, mean, _point in probes))
        for (role, probe, mean, point), p in zip(probes, corrected, strict=True):
            found = mean.interval(point, level)
            rows.append((judge, role, probe, *found, p, point, _reading(found, p, point)))
    return table(rows, "judge", "role", "probe", after=("p_holm", "tolerance", "reading"))


def _reading(effect: Estimate, p: float, tolerance: float) -> str:
    if p < 0.05:
        return "biased" if effect.estimate > 0 else "penalises"
    if effect.n >= ENOUGH and -tolerance < effect.low and effect.high < tolerance:
        return "within tolerance"
    return "underpowered"
