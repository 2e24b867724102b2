"""Judgments made by any tool, read into one checked frame."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forgekit.errors import InputError
from forgekit.reading.formats import as_text, quoted
from forgekit.reading.numbers import parse_numbers
from forgekit.reading.tables import GAPS, Layout, clean, match, read_table

_SIDES = ("a", "b", "tie")
_CHOICES = {"order": ("ab", "ba"), "winner": _SIDES}
_SCORES = ("score", "score_a", "score_b")
_NEEDS = (
    "Judgments need the columns item and judge, and either score, or order with winner or with score_a and score_b."
)
_LAYOUT = Layout(
    required=("item", "judge"),
    optional=("cluster", "measure", "repeat", *_SCORES, "order", "winner", "gold"),
    remedy=_NEEDS,
    most_rows=5_000_000,
)


@dataclass(frozen=True)
class _Origin:
    source: str
    place: Callable[[int], str]

    def refuse(self, wrong: Any, problem: str) -> None:
        if wrong.any():
            more = f" and {wrong.sum() - 1:,} more" if wrong.sum() > 1 else ""
            raise InputError(f"{self.source}, {self.place(int(np.argmax(wrong)))}{more}: {problem}")

    def refuse_clash(self, groups: Any, values: Any, problem: Callable[[int], str]) -> None:
        """Refuse two rows of one group whose values differ. A gap differs from nothing."""
        codes = pd.Series(pd.factorize(values)[0]).where(values.notna())
        wrong = codes.notna() & (codes != codes.groupby(groups).transform("first"))
        if wrong.any():
            second = int(np.argmax(wrong))
            first = int(np.argmax(codes.notna() & (groups == groups[second])))
            raise InputError(f"{self.source}, {self.place(first)} and {self.place(second)}: {problem(second)}")


def read_judgments(
    source: str | os.PathLike[str] | pd.DataFrame,
    *,
    sheet: str | None = None,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """A row for each judgment in a file or a frame, with `item`, `judge` and the other known columns that it has.

    Scores are floats, `gold` is a side or a number, and the rest is text. A blank is missing, except that an item's
    `gold` and `cluster` fill all its rows, and an item with no cluster gets one of its own.
    """
    columns: dict[str, Any]
    if isinstance(source, pd.DataFrame):
        origin = _Origin("The DataFrame", lambda index: f"index {source.index[index]}")
        if not len(source):
            raise InputError("The DataFrame has no rows of data. Add at least one.")
        names = _LAYOUT.names(origin.source, [str(name) for name in source.columns])
        columns = {name: source.iloc[:, index] for index, name in enumerate(names)}
    else:
        table = read_table(source, _LAYOUT, sheet=sheet, encoding=encoding, delimiter=delimiter)
        origin, columns = _Origin(table.source, table.place), table.columns
    has = columns.keys()
    paired = "order" in has and ("winner" in has or "score_a" in has)
    if not ("score" in has or paired) or ("score_a" in has) != ("score_b" in has):
        raise InputError(f"{origin.source} lacks a column (found: {', '.join(list(has)[:20])}). {_NEEDS}")
    known = [name for name in _LAYOUT.required + _LAYOUT.optional if name in has]
    frame = pd.DataFrame({name: _column(name, columns.pop(name), decimal, origin) for name in known})
    if "measure" in frame and frame["measure"].isna().all():
        del frame["measure"]
    _check_rows(frame, origin)
    return _check_items(frame, origin)


def _column(name: str, values: Any, decimal: str | None, origin: _Origin) -> "pd.Series[Any]":
    """Each distinct value is parsed once, which is what makes a million rows quick."""
    if isinstance(values, list):
        # Measured scores seldom repeat, so plain ones skip the parsing below.
        if name in _SCORES and decimal in (None, ".") and re.fullmatch(r"[0-9.eE+-]*", "".join(values)):
            with suppress(ValueError):
                if not np.isinf(plain := np.array([float(cell or "nan") for cell in values])).any():
                    return pd.Series(plain)
        values = np.array(values, dtype=object)
    elif pd.api.types.is_numeric_dtype(values):
        decimal = None
    elif values.dtype == object:
        values = values.map(as_text, na_action="ignore")
    codes, distinct = pd.factorize(values)
    # A gap has the code -1, and so picks the blank at the end.
    cells = [*(clean(as_text(value)) for value in distinct.tolist()), ""]

    def place(index: int) -> str:
        return f"{origin.source}, {origin.place(int(np.argmax(codes == index)))}: {name}"

    parsed: list[Any]
    if name in _SCORES:
        return pd.Series(np.array(parse_numbers(cells, decimal, place))[codes])
    if name == "gold":
        sides = [match(cell, _SIDES) if cell[:1].isalpha() else None for cell in cells]
        others = ["" if side else cell for side, cell in zip(sides, cells, strict=True)]
        numbers = parse_numbers(others, decimal, place, "a number, a, b or tie")
        parsed = [side or number for side, number in zip(sides, numbers, strict=True)]
        return pd.Series(np.array(parsed, dtype=object)[codes]).infer_objects()
    if choices := _CHOICES.get(name):
        parsed = [match(cell, choices) for cell in cells]
        for index, cell in enumerate(cells):
            if not parsed[index] and cell.lower() not in GAPS:
                raise InputError(f"{place(index)} {quoted(cell)} is unknown. Use {', '.join(choices)} or a blank.")
    else:
        # pandas writes whole numbers as 1.0 once their column has a gap.
        parsed = [(cell.removesuffix(".0") if name == "repeat" else cell) or None for cell in cells]
    return pd.Series(pd.array(parsed, dtype="str").take(codes))


def _check_rows(frame: pd.DataFrame, origin: _Origin) -> None:
    def filled(*names: str) -> "pd.Series[bool]":
        return frame.filter(names).notna().any(axis=1)

    for name in frame.filter(["item", "judge", "measure"]):
        origin.refuse(frame[name].isna(), f"{name} is blank. Fill it in on every row.")
    pair, outcome = filled("order"), filled("winner", "score_a", "score_b")
    no_order = ~pair & (outcome | ("score" not in frame))
    origin.refuse(no_order, "a pair has no order. Give ab if a was shown first, or ba.")
    origin.refuse(
        pair & filled("score") & ~outcome,
        "a row with an order is a pair, but this has one score. Give winner or both scores, or clear the order.",
    )
    if "winner" in frame and "score_a" in frame:
        stated = frame["winner"].map({"a": 1.0, "b": -1.0, "tie": 0.0})
        origin.refuse(
            (np.sign(frame["score_a"] - frame["score_b"]) - stated).abs() > 0,
            "the winner contradicts score_a and score_b. Correct one, or remove the winner column.",
        )


def _check_items(frame: pd.DataFrame, origin: _Origin) -> pd.DataFrame:
    def groups(*names: str) -> Any:
        keys = [name for name in names if name in frame]
        return frame.groupby(keys, sort=False, dropna=False).ngroup().to_numpy() if keys else np.zeros(len(frame))

    def item(index: int) -> str:
        return f"item {quoted(frame['item'][index])}"

    measures, items = groups("measure"), groups("measure", "item")
    apart = "Tell them apart in a measure column."
    if "order" in frame:
        origin.refuse_clash(
            measures, frame["order"].isna(), lambda _: f"only one has an order, as a pair does. {apart}"
        )
    if "gold" in frame:
        sides = frame["gold"].isin(_SIDES).where(frame["gold"].notna())
        origin.refuse_clash(measures, sides, lambda _: f"one gold is a side and one a number. {apart}")
        origin.refuse_clash(items, frame["gold"], lambda index: f"{item(index)} has two golds. Give it one.")
        frame["gold"] = frame["gold"].groupby(items).transform("first").fillna(np.nan)
    if "cluster" in frame:
        origin.refuse_clash(items, frame["cluster"], lambda index: f"{item(index)} has two clusters. Give it one.")
        if frame["cluster"].hasnans:
            frame["cluster"] = frame["cluster"].groupby(items).transform("first").fillna("item:" + frame["item"])
    if "repeat" in frame:
        origin.refuse_clash(
            groups("measure", "judge", "item", "order", "repeat"),
            frame.index.to_series(),
            lambda index: f"one judge has the same repeat of {item(index)} twice. Remove one, or number them apart.",
        )
    return frame
