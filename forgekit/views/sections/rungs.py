"""Inside the ladders: each rung's margin, and what became of its graft."""

from functools import partial
from typing import Any

import altair as alt
import pandas as pd

from forgekit.analysis.tables import Tables
from forgekit.views.drawing import growth, layered, stacked
from forgekit.views.figures import Figure, Section, Subject
from forgekit.views.theme import ACCENT, BAND, SIGNED, Chart
from forgekit.views.wording import brief, counted, listed, tabled

_ABOUT = (
    "On each rung the champion meets another first draft, which was written along its own axis, such as cutting cost. "
    "A graft from it is rolled back if two judgments agree that it made the text worse. A conflict is a clash with an "
    "earlier graft. A margin within the noise floor is asked again, with the texts swapped. In a share, every "
    "idea weighs the same."
)
_OUTCOMES = {"merged": "merged", "no_op": "nothing to take", "rolled_back": "rolled back"}
_COLOURS = dict(zip(_OUTCOMES.values(), ("#8fd0c1", "#e1e4e8", "#b9a3dc"), strict=True))
_DID = {"merged": "merged a graft", "no_op": "found none", "rolled_back": "rolled one back"}


def _section(tables: Tables) -> Section | None:
    outcomes, rungs = tables["rung_outcomes"], tables.study.rungs
    if outcomes.empty:
        return None
    named = outcomes.assign(outcome=outcomes["outcome"].map(_OUTCOMES))
    lengths = tables["growth"].query("protocol == 'ladder'")
    margins = "A larger dot is more rungs. The grey band is the noise floor. The champion is shown first."
    grew = "Words after each rung, against the reserve (rung 0): the median ladder, and the middle 80%."
    figures = [
        Figure("rung_margins", "Margins against the noise floor", margins, rungs, _margins, "panel"),
        Figure("champion_growth", "How the champion grew", grew, lengths, partial(growth, step="Rung"), "panel"),
        Figure("merges_by_rung", "Grafts, by rung", "The numbers count rungs.", named, _by_rung, "panel"),
        Figure("merges_by_axis", "Grafts, by axis", "The numbers count rungs.", named, _by_axis, "panel"),
    ]
    totals = outcomes.groupby("panel", sort=False)[["rungs", "conflicts", "close"]].sum()
    panels = totals.join(tables["rollback_rates"].query("by == 'panel'").set_index("panel")).reset_index()
    columns: dict[str, Any] = {
        "Rungs": "rungs",
        "Within the floor": "close",
        "Conflicts": "conflicts",
        "Grafts rolled back": lambda row: f"{row.rolled_back:,.0f} of {row.grafts:,.0f}" if row.grafts > 0 else "none",
        "Mean share for an idea (95% interval)": lambda row: brief(row, ".0%") if row.grafts > 0 else "",
    }
    return Section("rungs", "Rung by rung", _headline(outcomes), figures, tabled(panels, columns), about=_ABOUT)


def _headline(outcomes: pd.DataFrame) -> str:
    counts = outcomes.groupby("outcome")["rungs"].sum()
    did = listed(f"{counts[outcome]:,} {phrase}" for outcome, phrase in _DID.items() if outcome in counts)
    panels = f" under {outcomes['panel'].nunique()} panels" if outcomes["panel"].nunique() > 1 else ""
    return f"Of {counted(counts.sum(), 'rung')}{panels}, {did}."


def _margins(rungs: pd.DataFrame) -> Chart:
    data = rungs.groupby(["panel", "tier", "floor", "rung", "margin"], dropna=False).size().reset_index(name="rungs")
    # Margins are whole points, so the band reaches half a point past the last margin that it holds.
    band = alt.Chart().transform_aggregate(floor="max(floor)", groupby=[])
    band = band.transform_calculate(top="datum.floor + 0.5", bottom="-datum.floor - 0.5")
    signed = alt.Axis(labelExpr=SIGNED, tickMinStep=1)
    dots = alt.Chart().mark_circle(color=ACCENT, opacity=0.85)
    dots = dots.encode(
        x=alt.X("rung:O", title="Rung"),
        y=alt.Y("margin:Q", title="Champion minus challenger", axis=signed, scale=alt.Scale(padding=14)),
        size=alt.Size("sum(rungs):Q", legend=None),
        tooltip=["rung:O", "margin:Q", alt.Tooltip("sum(rungs):Q", title="rungs")],
    )
    return layered(data, band.mark_rect(color=BAND).encode(y="bottom:Q", y2="top:Q"), dots, height=250)


def _by_rung(outcomes: pd.DataFrame) -> Chart:
    order = [f"Rung {number}" for number in sorted(outcomes["rung"].unique())]
    rows = outcomes.assign(rung="Rung " + outcomes["rung"].astype(str))
    return stacked(rows, "rung", "rungs", _COLOURS, order, shares=True)


def _by_axis(outcomes: pd.DataFrame) -> Chart:
    merged = outcomes["rungs"].where(outcomes["outcome"] == "merged", 0)
    shares = merged.groupby(outcomes["axis"]).sum() / outcomes.groupby("axis")["rungs"].sum()
    return stacked(outcomes, "axis", "rungs", _COLOURS, list(shares.sort_values(ascending=False).index), shares=True)


SUBJECT = Subject("rungs", _section, ("rung_margins", "champion_growth", "merges_by_rung", "merges_by_axis"))
