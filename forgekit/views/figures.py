"""What the report, the notebooks and the terminal all show: sections, each a headline, a table and some figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from altair.utils.schemapi import debug_mode

from forgekit.analysis.tables import Tables
from forgekit.views import markup
from forgekit.views.blocks import Block, Heading, Line, Table
from forgekit.views.theme import Chart, fitted, titled


@dataclass(frozen=True, eq=False)
class Figure:
    """A chart of `data`, drawn only when it is shown. With no rows, it is left out.

    `data` has a `simulated` column, from which the chart is stamped. `draw` returns a single or layered chart with no
    width, and passes on only the columns that it uses, with `panel` and `tier`. A mark whose row has a `run_id` leads
    to that run's transcript. `each` names a column: every value of it gets a small chart of its own. `wide` takes a
    whole row of the page.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    draw: Callable[[pd.DataFrame], Chart]
    each: str | None = None
    wide: bool = False

    def charts(self, *, for_page: bool = True) -> dict[str, Chart]:
        """By name: "name" for one chart, and "name: value" for each of several.

        For a page, they are themed and fill their place. Otherwise they carry the title, and can be combined.
        """
        whole = [("", self.data)] if len(self.data) else []
        parts = {str(part): rows for part, rows in (self.data.groupby(self.each, sort=False) if self.each else whole)}
        charts = {}
        # Altair would check every piece against its schema as it is made, which is most of the time that drawing takes.
        with debug_mode(False):
            for part, rows in parts.items():
                heading = part if len(parts) > 1 else ""
                heading = heading if for_page else _joined(self.title, heading)
                chart = titled(self.draw(rows), heading, _stamp(rows))
                name = _joined(self.name, part) if len(parts) > 1 else self.name
                charts[name] = fitted(chart) if for_page else chart.properties(width=460)
        return charts

    def caption_html(self) -> str:
        return markup.piece("caption", self)


@dataclass(frozen=True, eq=False)
class Card:
    """The scorecard, which a page draws with gauges and a terminal as `table`."""

    lines: pd.DataFrame
    table: Table


@dataclass(frozen=True, eq=False)
class Section:
    """Every string is text, never markup.

    A terminal shows the `headline`, the `table` and any `cautions`. A page adds `about`, which explains the section's
    terms, and the `parts`. The headline also stands at the top of the report.
    """

    key: str
    title: str
    headline: str = ""
    parts: Sequence[Figure | Block] = ()
    table: Table | Card | None = None
    cautions: Sequence[str] = ()
    about: str = ""

    @property
    def figures(self) -> list[Figure]:
        return [part for part in self.parts if isinstance(part, Figure) and len(part.data)]

    def pieces(self) -> list[str | Figure]:
        """In the order of the page: safe HTML, and figures still to be drawn."""
        parts = (part for part in self.parts if not isinstance(part, Figure) or len(part.data))
        rest = [part if isinstance(part, Figure) else markup.piece("part", part) for part in parts]
        return [markup.piece("opening", self), *rest]

    def blocks(self) -> list[Block]:
        """What a terminal shows."""
        table = self.table.table if isinstance(self.table, Card) else self.table
        if not self.headline:
            return []
        cautions = Line("", " ".join(self.cautions))
        return [Heading(self.title), Line("", self.headline), *([table] if table else []), cautions]

    def _repr_html_(self) -> str:
        return markup.piece("opening", self)


@dataclass(frozen=True)
class Subject:
    """How one section is built, or None where there is no evidence for it, and the names of the charts it may hold.

    Studies side by side are built `together` under their panels' and judges' own names, or else one at a time.
    """

    key: str
    build: Callable[[Tables], Section | None]
    charts: tuple[str, ...] = ()
    together: bool = True


def _joined(*parts: str) -> str:
    return ": ".join(filter(None, parts))


def _stamp(rows: pd.DataFrame) -> str:
    if rows["simulated"].all():
        return "simulated data"
    if not rows["simulated"].any():
        return ""
    whose = [rows.loc[rows["simulated"], column].unique() for column in ("panel", "judge") if column in rows]
    return f"simulated: {', '.join(whose[0])}" if whose else "partly simulated data"
