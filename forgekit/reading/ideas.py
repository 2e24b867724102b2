"""An ideas file, read into ideas."""

import json
import os
import re
from collections import Counter
from contextlib import suppress

from forgekit.errors import InputError
from forgekit.ideas import FLAWS, TIERS, Constraints, Idea
from forgekit.reading.formats import as_text, option, quoted
from forgekit.reading.tables import GAPS, Layout, clean, match, read_table, tidy

MOST_IDEAS = 100_000
_LABELS = {"tier": TIERS, "planted_flaw": FLAWS}


def read_ideas(
    path: str | os.PathLike[str],
    *,
    column: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    delimiter: str | None = None,
) -> list[Idea]:
    """The ideas in a CSV, TSV, XLSX or JSON Lines file, or in a text file with one idea a line.

    The text is in the column `idea`, unless `column` names another. The columns `id`, `tier`, `planted_flaw` and those
    named after the fields of `Constraints` are understood, and the rest are kept in `Idea.meta`.
    """
    text = "idea" if column is None else tidy(column)
    layout = Layout(
        required=(text,),
        optional=("id", *_LABELS, *Constraints.model_fields),
        remedy=f"Name the column of ideas with {option('column', 'NAME')}, or add a header row.",
        most_rows=MOST_IDEAS,
        plain_lines=column is None,
    )
    table = read_table(path, layout, sheet=sheet, encoding=encoding, delimiter=delimiter)
    ideas = []
    seen: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for index, row in enumerate(zip(*table.columns.values(), strict=True)):
        cells = dict(zip(table.columns, map(clean, row), strict=True))
        try:
            idea = _idea(cells.pop(text), cells)
            if not cells.get("id"):
                copies[idea.id] += 1
                if copies[idea.id] > 1:
                    idea = idea.model_copy(update={"id": f"{idea.id}-{copies[idea.id]}"})
            if (first := seen.setdefault(idea.id, index)) != index:
                raise InputError(f"The id {quoted(idea.id)} is also on {table.place(first)}. Give each its own.")
        except InputError as error:
            raise InputError(f"{table.source}, {table.place(index)}: {error}") from None
        ideas.append(idea)
    return ideas


def _idea(text: str, cells: dict[str, str]) -> Idea:
    meta = dict(cells)
    labels = {name: _label(name, meta.pop(name, "")) for name in _LABELS}
    rules = {name: _entries(name, meta.pop(name)) for name in cells if name in Constraints.model_fields}
    return Idea(text, id=meta.pop("id", ""), constraints=Constraints(**rules), meta=meta, **labels)


def _label(name: str, cell: str) -> str | None:
    if cell.lower() in GAPS or tidy(cell) in ("", "none"):
        return None
    if label := match(cell, _LABELS[name]):
        return label
    raise InputError(f"{quoted(cell)} is not a {name}. Use one of {', '.join(_LABELS[name])}, or rename the column.")


def _entries(name: str, cell: str) -> list[str]:
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return [as_text(entry) for entry in json.loads(cell)]
    return re.split("[\n;,]" if name == "banned_words" else "[\n;]", cell)
