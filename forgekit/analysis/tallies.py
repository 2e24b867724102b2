"""Judgments boiled down to counts and sums for each item, which is all that the metrics need."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgekit.analysis.intervals import Floats, levels

# Columns of equal length: a row is one item under one judge, in rising order of "item" and of "cluster".
Tally = dict[str, NDArray[Any]]

WINNERS = ("a", "b", "tie")
ORDERS = ("ab", "ba")


def numbers(judgments: pd.DataFrame, name: str) -> Floats:
    """A column as floats. Whatever is absent, blank or a word is NaN."""
    if name not in judgments:
        return np.full(len(judgments), np.nan)
    if pd.api.types.is_numeric_dtype(judgments[name]):
        return judgments[name].to_numpy(float, na_value=np.nan)
    codes, values = pd.factorize(judgments[name])
    return np.append(pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").to_numpy(float), np.nan)[codes]


def margins(judgments: pd.DataFrame) -> Floats:
    return numbers(judgments, "score_a") - numbers(judgments, "score_b")


def winners(judgments: pd.DataFrame) -> Floats:
    """1 for a, -1 for b, 0 for a tie: as named, or else as the two scores have it."""
    named = _signs(judgments, "winner")
    return np.where(np.isnan(named), np.sign(margins(judgments)), named)


def scored(judgments: pd.DataFrame) -> NDArray[np.bool_]:
    return ~(np.isnan(numbers(judgments, "score")) & np.isnan(winners(judgments)))


def swaps(judgments: pd.DataFrame, units: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions of each unit's "ab" rows and of their "ba" twins, matched repeat by repeat."""
    rows = pd.DataFrame({"unit": units, "seat": _signs(judgments, "order"), "repeat": _codes(judgments, "repeat")})
    rows = rows.dropna().sort_values("repeat", kind="stable").reset_index()
    rows["turn"] = rows.groupby(["unit", "seat"]).cumcount()
    both = rows[rows["seat"] > 0].merge(rows[rows["seat"] < 0], on=["unit", "turn"])
    return both["index_x"].to_numpy(np.intp), both["index_y"].to_numpy(np.intp)


class Selection(dict[str, NDArray[Any]]):
    """Some rows of a tally. A column is copied only when it is read, since most statistics read few of them."""

    def __init__(self, items: Tally, rows: Any) -> None:
        self.source, self.rows = items, rows

    def __missing__(self, name: str) -> NDArray[Any]:
        self[name] = self.source[name][self.rows]
        return self[name]


def tally(judgments: pd.DataFrame) -> dict[str, dict[str, Tally]]:
    """The tally of each measure and judge. With no `measure` column, the one measure is ""."""
    if judgments.empty:
        return {}
    measure, judge, item = (_codes(judgments, name) + 1 for name in ("measure", "judge", "item"))
    item = pd.factorize(measure * (item.max() + 1) + item)[0]

    def of_item(values: NDArray[Any]) -> Floats:
        """A fact about an item may be written on only one of its rows."""
        return pd.Series(values).groupby(item).transform("first").to_numpy(float)

    cluster = _codes(judgments, "cluster")
    cluster = np.nan_to_num(of_item(np.where(cluster < 0, np.nan, cluster)), nan=-1).astype(np.intp)
    cluster = np.where(cluster < 0, -1 - item, cluster)
    item = np.unique(cluster * (item.max() + 1) + item, return_inverse=True)[1]
    group = pd.factorize(measure * (judge.max() + 1) + judge)[0]
    _, row, unit = np.unique(group * (item.max() + 1) + item, return_index=True, return_inverse=True)
    columns: Tally = {
        "item": item[row],
        "cluster": cluster[row],
        "gold": of_item(numbers(judgments, "gold"))[row],
        "judged": np.bincount(unit),
        "blank": np.bincount(unit, ~scored(judgments)),
        **_score_sums(numbers(judgments, "score"), unit),
        **_pair_sums(judgments, of_item(_signs(judgments, "gold")), unit),
    }
    columns["referenced"] = ~np.isnan(columns["mean"] + columns["gold"])
    starts = np.flatnonzero(np.diff(group[row], prepend=-1))
    names = judgments.iloc[row[starts]].reindex(columns=["measure", "judge"]).astype(object).fillna("").astype(str)
    tallies: dict[str, dict[str, Tally]] = {}
    for (measure_name, judge_name), start, end in zip(names.to_numpy(), starts, [*starts[1:], len(row)], strict=True):
        items = {name: column[start:end] for name, column in columns.items()}
        items |= {"level": levels(items["mean"]), "gold_level": levels(items["gold"])}
        tallies.setdefault(measure_name, {})[judge_name] = items
    return tallies


def _score_sums(score: Floats, unit: NDArray[np.intp]) -> Tally:
    by_unit = pd.Series(score).groupby(unit)
    count = by_unit.count().to_numpy()
    freedom = np.maximum(count - 1, 0)
    # Means that differ only by float error must tie when they are ranked or tested for being constant.
    mean = by_unit.mean().round(10).to_numpy()
    squares = by_unit.var().fillna(0).to_numpy() * freedom
    return {"scores": count, "freedom": freedom, "mean": mean, "squares": squares}


def _pair_sums(judgments: pd.DataFrame, gold: Floats, unit: NDArray[np.intp]) -> Tally:
    winner, seat = winners(judgments), _signs(judgments, "order")
    if np.isnan(winner).all():
        return {}
    margin, (ab, ba) = margins(judgments), swaps(judgments, unit)
    lead, size = (margin[ab] - margin[ba]) / 2, unit.max() + 1
    # Where no order is given, a is taken to stand first.
    place, graded = np.nan_to_num(seat, nan=1), ~np.isnan(winner + gold)
    by_row = {
        "graded": graded,
        "correct": winner == gold,
        "seated": ~np.isnan(winner * seat),
        "margins": ~np.isnan(margin * seat),
        "decided": np.abs(winner * seat) == 1,
        "first": winner * seat == 1,
    }
    for name, sign in zip(WINNERS, (1, -1, 0), strict=True):
        by_row[f"gold_{name}"] = graded & (gold * place == sign)
        by_row |= {f"{order}_{name}": (winner == sign) & (place == (1 if order == "ab" else -1)) for order in ORDERS}
    by_swap = {
        "swapped": ~np.isnan(winner[ab] + winner[ba]),
        "agreed": winner[ab] == winner[ba],
        "leads": ~np.isnan(lead),
    }
    return {
        **{name: np.bincount(unit[flags], minlength=size) for name, flags in by_row.items()},
        **{name: np.bincount(unit[ab][flags], minlength=size) for name, flags in by_swap.items()},
        "lead": np.bincount(unit[ab], np.nan_to_num(lead), size),
    }


def _codes(judgments: pd.DataFrame, name: str) -> NDArray[np.intp]:
    if name not in judgments:
        return np.full(len(judgments), -1)
    return pd.factorize(judgments[name], sort=name == "repeat")[0]


def _signs(judgments: pd.DataFrame, name: str) -> Floats:
    if name not in judgments or pd.api.types.is_numeric_dtype(judgments[name]):
        return np.full(len(judgments), np.nan)
    signs = {"a": 1, "ab": 1, "b": -1, "ba": -1, "tie": 0}
    codes, values = pd.factorize(judgments[name])
    return np.array([*(signs.get(value, np.nan) for value in values), np.nan])[codes]
