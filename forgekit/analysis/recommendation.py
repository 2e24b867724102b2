"""Which judge to use: the cheapest that is shown to be good enough. The burden of proof is the judge's."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from forgekit.analysis.discrimination import CHANCE
from forgekit.analysis.intervals import ENOUGH
from forgekit.analysis.metrics import NO_NOISE
from forgekit.analysis.noise import RIVALS
from forgekit.calibration.variants import DAMAGES, PROBES
from forgekit.errors import InputError

GOOD_ENOUGH = {
    "noise": 0.35,  # the most SD over repeats, of 5: two scores of one idea then seldom differ by a whole point
    "margin_noise": 2.0,  # the same for a margin, of 25: the lead that the default audit asks for
    "seat": 1.0,  # the most that a seat may be worth, in points of 25
    "reliability": 0.7,  # the least ICC, or share of verdicts that survive a swap
    "agreement": 0.4,  # the least rank correlation with a reference
    "accuracy": 0.7,  # the least share of pairs decided as the reference has them
    "unscored": 0.1,  # the most judgments that may fail
}
_IN_POINTS = ("noise", "margin_noise", "seat")
# Whether a judge tells better from worse, most telling first. Low noise and small biases flatter one that does not.
_SEEING = ("accuracy", "gold_spearman", "ratings", "tiers", "icc", "margin_icc", "position_agreement")
SIGHT = (*_SEEING, *DAMAGES)
_BEST_FIRST = {"rank": True, "price": True, "beaten": True} | dict.fromkeys(_SEEING, False)  # whether each ascends
_SHOWN = ["measure", "judge", "metric", "estimate", "low", "high", "n", "note", "reading", "simulated"]
_STATUSES = ("pick", "meets", "unknown", "misses")


class Limit(NamedTuple):
    """A judge must be shown to lie within a `required` limit. Any other counts only if it is shown to lie outside."""

    least: float = -math.inf
    most: float = math.inf
    required: bool = True


def check_stated(stated: Mapping[str, float]) -> None:
    for name, value in stated.items():
        if name not in GOOD_ENOUGH:
            raise InputError(f'A judge has no standard "{name}". Choose from: {", ".join(GOOD_ENOUGH)}.')
        if not isinstance(value, Real) or not 0 <= float(value) <= (math.inf if name in _IN_POINTS else 1):
            raise InputError(f"{name} is {value}. Give a number from 0{' up' if name in _IN_POINTS else ' to 1'}.")


def _limits(rows: pd.DataFrame, stated: Mapping[str, float]) -> dict[str, Limit]:
    """By metric, for one measure. Another tool's points are of unknown size, so a limit in points has no default."""
    ours = (rows["metric"] == "cost_usd").any()
    good = {name: value for name, value in GOOD_ENOUGH.items() if ours or name not in _IN_POINTS} | dict(stated)
    limits = {
        "unscored": Limit(most=good["unscored"], required=False),
        "accuracy": Limit(least=good["accuracy"]),
        **dict.fromkeys(("gold_spearman", "tiers", "ratings"), Limit(least=good["agreement"])),
        **dict.fromkeys(("icc", "margin_icc"), Limit(least=good["reliability"])),
        **dict.fromkeys(DAMAGES, Limit(most=0)),
        **dict.fromkeys(PROBES, Limit(most=0, required=False)),
    }
    for metric, name in {"repeat_sd": "noise", "margin_sd": "margin_noise"}.items():
        if name in good:
            limits[metric] = Limit(most=good[name])
    if "seat" in good:
        limits["first_seat_points"] = Limit(-good["seat"], good["seat"])
    if ours and rows["measure"].iloc[0] == "ladder":
        # Rivals are close by design, so even a good judge's ICC on them can be low.
        limits |= {"repeat_sd": Limit(most=good["margin_noise"]), "icc": Limit(least=0)}
    elif not ours:
        limits["first_seat_rate"] = Limit(0.4, 0.6, required=False)
        if rows["measure"].iloc[0] == RIVALS:  # the same close pairs, exported from a calibration
            limits["margin_icc"] = Limit(least=0)
        elif not (rows["metric"] == "margin_icc").any():
            limits["position_agreement"] = Limit(least=good["reliability"])
    return limits


def _tested(row: Any, limit: Limit) -> dict[str, Any]:
    least = max(limit.least, row.chance) if limit.least > -math.inf and row.chance >= 0 else limit.least
    low, high = (row.estimate, row.estimate) if math.isnan(row.low) else (row.low, row.high)
    status, more = "unknown", math.nan
    if row.metric in PROBES:
        status = {"biased": "misses", "underpowered": "unknown"}.get(row.reading, "meets")
    elif row.metric == "unscored":
        if row.estimate <= limit.most:
            status = "meets"
        elif row.n >= ENOUGH or low > limit.most:
            status = "misses"
    elif (row.n >= ENOUGH and (high < least or low > limit.most or row.reading == "constant")) or (
        row.reading == CHANCE and row.metric in DAMAGES
    ):
        status = "misses"
    elif row.n >= ENOUGH and least <= low and high <= limit.most:
        status = "meets"
    elif not math.isnan(row.estimate):
        # If the estimate holds, its interval shrinks as the root of the ideas, until it clears the nearer limit.
        line = min(least, limit.most, key=lambda line: abs(line - row.estimate))
        reach = (high if line > row.estimate else low) - row.estimate
        if line != row.estimate:
            more = max(math.ceil(row.n * (reach / (line - row.estimate)) ** 2), ENOUGH, row.n + 1) - row.n
    return {"least": least, "most": limit.most, "required": limit.required, "status": status, "more_ideas": more}


def standard(board: pd.DataFrame, stated: Mapping[str, float] | None = None) -> pd.DataFrame:
    """The leaderboard's rows that have a limit, from `least` to `most`, with a `status`: meets, misses or unknown.

    It takes 15 ideas and an interval on one side of the limit to meet or to miss it. `more_ideas` would settle an
    unknown, if the estimate holds. What no judge was measured on is left out.
    """
    found = []
    for _, rows in board.groupby("measure", sort=False):
        limits = _limits(rows, stated or {})
        measured = rows.groupby("metric")["estimate"].transform("count") > 0
        measured |= rows["reading"] == "constant"
        for row in rows[rows["metric"].isin(limits) & measured].itertuples():
            found.append({name: getattr(row, name) for name in _SHOWN} | _tested(row, limits[str(row.metric)]))
    return pd.DataFrame(found, columns=[*_SHOWN, "least", "most", "required", "status", "more_ideas"])


def _verdict(tests: pd.DataFrame, required: set[str]) -> dict[str, Any]:
    """One judge in one measure. Repeats that never differ may be copies, so they show nothing."""
    misses, met = (tests[tests["status"] == status] for status in ("misses", "meets"))
    unknown = required - {*misses["metric"], *met["metric"]}
    sees = (met["metric"].isin(SIGHT) & (met["note"] != NO_NOISE)).any()
    status = "misses" if len(misses) else "meets" if sees and not unknown else "unknown"
    more = tests.loc[tests["metric"].isin(unknown), "more_ideas"].max() if status == "unknown" else math.nan
    return {"status": status, "misses": tuple(misses["metric"]), "unknown": tuple(sorted(unknown)), "more_ideas": more}


def recommendation(board: pd.DataFrame, tests: pd.DataFrame, gaps: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure and judge, best first, with a `status`: pick, meets, unknown or misses.

    The pick is the cheapest that meets the `standard`; at equal or unknown cost, the one that is least often clearly
    worse than another, and then the one that sees most. `shift` is a judge's mean score less that of the first row's
    judge, where the two clearly differ.
    """
    columns = ["measure", "judge", "status", "misses", "unknown", "more_ideas", "cost_usd", "shift", "simulated"]
    parts = []
    for measure, rows in tests.groupby("measure", sort=False):
        required = set(rows.loc[rows["required"], "metric"])
        found = pd.DataFrame({judge: _verdict(own, required) for judge, own in rows.groupby("judge", sort=False)}).T
        own = board[board["measure"] == measure]
        values = own.pivot(index="judge", columns="metric", values="estimate").reindex(columns=["cost_usd", *_SEEING])
        found = found.join(values).assign(rank=found["status"].map(_STATUSES.index))
        found = found.assign(price=found["cost_usd"].where(found["status"] == "meets").round(9))
        clear = gaps[(gaps["measure"] == measure) & (gaps["p_holm"] < 0.05)]
        found["beaten"] = _times_beaten(clear, found.index)
        found = found.sort_values(list(_BEST_FIRST), ascending=list(_BEST_FIRST.values()))
        first = found.index[0]
        if found.loc[first, "status"] == "meets":
            found.loc[first, "status"] = "pick"
        found["shift"] = _shifts(clear, first)
        found["simulated"] = own.groupby("judge")["simulated"].any()
        parts.append(found.assign(measure=measure, judge=found.index)[columns])
    found = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
    return found.astype({"status": str, "more_ideas": float, "cost_usd": float, "shift": float})


def _times_beaten(clear: pd.DataFrame, judges: pd.Index) -> "pd.Series[int]":
    clear = clear[clear["metric"].isin(_SEEING)]
    worse = clear["other"].where(clear["estimate"] > 0, clear["judge"])
    return worse.value_counts().reindex(judges, fill_value=0)


def _shifts(clear: pd.DataFrame, first: str) -> "pd.Series[float]":
    clear = clear[clear["metric"] == "mean_score"]
    ahead = clear[clear["other"] == first].set_index("judge")["estimate"]
    behind = clear[clear["judge"] == first].set_index("other")["estimate"]
    return pd.Series({**ahead, **-behind}, dtype=float)
