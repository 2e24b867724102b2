"""Judgments that can be read, and yet would give a wrong number that looks right."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from forgekit.reading.advice import Doubt, quoted, some
from forgekit.reading.shapes import SCORES
from forgekit.reading.tables import tidy

# Fewer repeated items than this can all agree by luck.
_ENOUGH_REPEATS = 5


def doubts_about(frame: pd.DataFrame) -> list[Doubt]:
    return [*_markers(frame), *_scales(frame), *_spellings(frame), *_copies(frame)]


def _markers(frame: pd.DataFrame) -> Iterator[Doubt]:
    """One negative value on a scale that has no other, or a 99 far above the rest."""
    scores = frame.filter(SCORES)
    for _, measure in scores.groupby(frame["measure"]) if "measure" in frame else [("", scores)]:
        cells = measure.to_numpy(dtype=float).ravel()
        values = np.unique(cells[~np.isnan(cells)])
        if len(values) < 2:
            continue
        low, high = values[0], values[-1]
        suspects = []
        if low in (-1, -9, -99, -999, -9999) and values[1] >= 0 and list(values) not in ([-1, 0, 1], [-1, 1]):
            suspects.append(low)
        if high in (99, 999, 9999) and high > 4 * values[-2]:
            suspects.append(high)
        for value in suspects:
            yield Doubt(
                f"{value:.0f} lies outside the other scores, and was read as a score ({(cells == value).sum():,} of "
                f"{np.isfinite(cells).sum():,}). If it marks a failed judgment, say so.",
                missing=f"{value:.0f}",
            )


def _scales(frame: pd.DataFrame) -> Iterator[Doubt]:
    """A column of years or of prices in a wide sheet would pass for a judge."""
    if "score" not in frame:
        return
    for _, measure in frame.groupby("measure") if "measure" in frame else [("", frame)]:
        spans = measure.groupby("judge")["score"].agg(["min", "max", "count"]).query(f"count >= {_ENOUGH_REPEATS}")
        apart = spans.index[(spans["min"] > spans["max"].median()) | (spans["max"] < spans["min"].median())]
        if len(apart):
            yield Doubt(
                f"The scores of {some([quoted(judge) for judge in apart])} all lie outside the other judges' range, "
                "which ruins their agreement. Leave out what is no judge, or put all on one scale."
            )


def _spellings(frame: pd.DataFrame) -> Iterator[Doubt]:
    for column in frame.filter(["judge", "measure", "item"]):
        # Punctuation tells items apart, as in 1-2 and 1.2.
        plain = str.casefold if column == "item" else tidy
        spellings = defaultdict(list)
        for name in frame[column].unique().tolist():
            spellings[plain(name)].append(name)
        if alike := [" and ".join(map(quoted, names)) for names in spellings.values() if len(names) > 1]:
            yield Doubt(f"Read as different {column}s: {some(alike, 3)}. If they are one, spell them alike.")


def _copies(frame: pd.DataFrame) -> Iterator[Doubt]:
    outcomes = frame.filter([*SCORES, "winner"])
    scored = frame[outcomes.notna().any(axis=1)]
    question = scored.groupby(list(scored.filter(["measure", "judge", "item", "order"])), sort=False, dropna=False)
    asked = question.ngroup()
    again = asked.duplicated()
    if not again.any():
        return
    same = scored[outcomes.columns].assign(asked=asked).duplicated()
    counts = pd.DataFrame({"again": again, "same": same}).groupby(scored["judge"]).sum()
    judges = counts.index[(counts["again"] >= _ENOUGH_REPEATS) & (counts["again"] == counts["same"])]
    if len(judges):
        yield Doubt(
            f"No repeat differs for {some([quoted(judge) for judge in judges])}. Rows that were saved twice, or "
            "replies from a cache, say nothing about noise: remove the copies, or ask afresh."
        )
