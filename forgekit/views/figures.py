"""What the report, the notebooks and the terminal all show: sections of findings, figures and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from altair.utils.schemapi import debug_mode

from forgekit.views.blocks import Block
from forgekit.views.theme import Chart, themed


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart of `data`, drawn only when it is shown. With no rows, it is left out.

    `data` has a `simulated` column, from which the chart is stamped. `draw` returns a single or layered chart with no
    width, and passes on only the columns that it uses. A mark whose row has a `run_id` leads to that run's transcript.
    `each` names a column: every value of it gets a small chart of its own. `wide` takes a whole row of the page.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    draw: Callable[[pd.DataFrame], Chart]
    each: str | None = None
    wide: bool = False

    def charts(self, *, titled: bool = False) -> dict[str, Chart]:
        """By name: "name" for one chart, and "name: value" for each of several."""
        whole = [("", self.data)] if len(self.data) else []
        parts = {str(part): rows for part, rows in (self.data.groupby(self.each, sort=False) if self.each else whole)}
        # Altair would check every piece against its schema as it is made, which is most of the time that drawing takes.
        with debug_mode(False):
            return {
                _joined(self.name, part * (len(parts) > 1)): themed(
                    self.draw(rows), _joined(self.title * titled, part), _stamp(rows)
                )
                for part, rows in parts.items()
            }


@dataclass(frozen=True, eq=False)
class Card:
    """One panel's rows of the scorecard."""

    panel: str
    lines: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Section:
    """Every string is text, never markup. The first finding also stands at the top of the report."""

    key: str
    title: str
    findings: Sequence[str] = ()
    parts: Sequence[Figure | Card | Block] = ()

    @property
    def figures(self) -> list[Figure]:
        return [part for part in self.parts if isinstance(part, Figure) and len(part.data)]


def _joined(*parts: str) -> str:
    return ": ".join(filter(None, parts))


def _stamp(rows: pd.DataFrame) -> str:
    if rows["simulated"].all():
        return "simulated data"
    if not rows["simulated"].any():
        return ""
    whose = [rows.loc[rows["simulated"], column].unique() for column in ("panel", "judge") if column in rows]
    return f"simulated: {', '.join(whose[0])}" if whose else "partly simulated data"
