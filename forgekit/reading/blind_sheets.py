"""Colleagues' filled copies of a blind sheet, matched to their ideas by its key."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from forgekit.errors import InputError
from forgekit.reading.advice import quoted, some
from forgekit.reading.files import read_table
from forgekit.reading.numbers import parse_numbers
from forgekit.reading.tables import GAPS, Layout, Table, clean

_CHOICES = {"first": 1.0, "1": 1.0, "second": -1.0, "2": -1.0, "tie": 0.0} | dict.fromkeys(GAPS, math.nan)


def _read(path: Path, names: Sequence[str], remedy: str, encoding: str = "utf-8") -> Table:
    layout = Layout(dict.fromkeys(names, (remedy, {})), (), most_rows=100_000)
    return read_table(path, layout, sheet=None, encoding=encoding, delimiter=None)


def read_sheets(sheets: Sequence[str | Path], key: str | Path, encoding: str = "utf-8") -> pd.DataFrame:
    """A row for each person and row of the key: role, cluster, person and rating, which is NaN where they gave none.

    A person is known by their file's path. A choice between rivals is 1 for a, -1 for b and 0 for a tie.
    """
    if not all(isinstance(sheet, str | PathLike) for sheet in sheets):
        raise InputError('Give each filled sheet by its file name, as in with_people("ann.xlsx", "bo.xlsx", key=...).')
    columns = _read(Path(key), ("code", "role", "cluster", "order"), "Give the key that came with the sheet.").columns
    known = pd.DataFrame(columns).set_index("code")
    known = known.assign(cluster=known["cluster"].str.removeprefix("c"), sign=known["order"].map({"ba": -1}).fillna(1))
    # One file named twice would seem to be two people who agree perfectly.
    paths = list(dict.fromkeys(Path(sheet).expanduser().resolve() for sheet in sheets))
    if not paths:
        raise InputError("No filled sheet was given. Name at least one.")
    people = []
    for path in paths:
        answers = _answers(_read(path, ("code",), "Keep the sheet's first column.", encoding), known)
        people.append(known[["role", "cluster"]].assign(person=str(path), rating=answers * known["sign"]))
    return pd.concat(people, ignore_index=True)


def _answers(sheet: Table, known: pd.DataFrame) -> "pd.Series[float]":
    """By code. Rows may have been sorted, skipped or deleted."""
    kind, asked = ("pairs", "better") if (known["role"] == "ladder").any() else ("ideas", "rating")
    columns = [name for name in sheet.columns if name.startswith(asked)]
    if not columns:
        raise InputError(f'{sheet.source} has no "{asked}" column. Give a copy of the sheet of {kind}.')
    if len(columns) > 1:
        names = some([quoted(sheet.heading(name)) for name in columns])
        raise InputError(f"{sheet.source} has {names}. Keep one such column, and give each person their own copy.")
    (column,) = columns
    codes, cells = ([clean(cell) for cell in sheet.columns[name]] for name in ("code", column))

    def place(index: int) -> str:
        return f"{sheet.source}, {sheet.place(index)}:"

    seen = set()
    for index, (code, cell) in enumerate(zip(codes, cells, strict=True)):
        if code not in known.index:
            raise InputError(f"{place(index)} the code {quoted(code)} is unknown. Give a sheet of these results.")
        if code in seen:
            raise InputError(f"{place(index)} the code {quoted(code)} stands twice. Give each person their own copy.")
        if asked == "better" and cell.lower() not in _CHOICES:
            raise InputError(f"{place(index)} {quoted(cell)} is unknown. Use first, second, tie or a blank.")
        seen.add(code)
    answers = [_CHOICES[cell.lower()] for cell in cells] if asked == "better" else parse_numbers(cells, None, place)
    for index, answer in enumerate(answers):
        if asked == "rating" and (answer < 0 or answer > 5):
            raise InputError(
                f"{place(index)} {quoted(cells[index])} is not from 0 to 5. Correct it, or leave it blank."
            )
    if all(map(math.isnan, answers)):
        raise InputError(f'{sheet.source} has nothing under "{sheet.heading(column)}". Give a filled copy.')
    return pd.Series(answers, codes).reindex(known.index)
