"""Charts of the ladder. Each takes one panel's rows of a frame."""

import textwrap
from typing import Any

import altair as alt
import pandas as pd

from forgekit.views.machine_charts import first_runs, gist, stacked
from forgekit.views.theme import ACCENT, BAND, INK, MUTED, SECOND, Chart, coloured

SHIPPED_COLOURS = {"champion ships": ACCENT, "reserve ships": "#b9a3dc", "no graft survived": "#3a3f47"}
MERGE_COLOURS = {"merged": "#8fd0c1", "no-op": "#e1e4e8", "rolled back": "#b9a3dc"}
_SIGNED = "datum.value ? format(datum.value, '+d') : '0'"


def _reach(margins: "pd.Series[float]", floor: float) -> list[float]:
    """Centred on zero, so that a lean to one side shows."""
    reach = max(float(margins.abs().max()), floor + 2, 4) + 1
    return [-reach, reach]


def _band(floor: float) -> Any:
    # Margins are whole points, so the band reaches half a point past the last margin that it holds.
    return alt.Chart(pd.DataFrame({"from": [-floor - 0.5], "to": [floor + 0.5]})).mark_rect(color=BAND)


def audit_margins(runs: pd.DataFrame) -> Chart:
    runs = first_runs(runs).sort_values("grafts", kind="stable")
    floor, cut = float(runs["floor"].iloc[0]), runs["cut"].iloc[0]
    half = 0.44 if pd.isna(cut) else 0.08
    margin = runs["audit_margin"].round(2)
    below = margin.groupby(margin).cumcount()
    same = (runs["shipped"] == "reserve") & (runs["grafts"] == 0)
    data = runs[["run_id", "grafts"]].assign(
        idea=runs["idea"].map(gist),
        margin=margin,
        result=(runs["shipped"] + " ships").mask(same, "no graft survived"),
        left=margin - half,
        right=margin + half,
        below=below,
        above=below + 1,
    )
    tallest = max(int(below.max()) + 1, 4)
    scale = alt.Scale(domain=_reach(margin, floor if pd.isna(cut) else abs(cut)), nice=False)
    title = "Champion minus reserve, in points of 25"
    bricks = alt.Chart(data).mark_rect(stroke="white", strokeWidth=float(tallest <= 60), cursor="pointer")
    bricks = bricks.encode(
        x=alt.X("left:Q", title=title, scale=scale, axis=alt.Axis(grid=False, labelExpr=_SIGNED, tickMinStep=1)),
        x2="right:Q",
        y=alt.Y("below:Q", title="Ladders", scale=alt.Scale(domain=[0, tallest * 1.15]), axis=alt.Axis(tickMinStep=1)),
        y2="above:Q",
        color=coloured("result", SHIPPED_COLOURS, data["result"]),
        tooltip=["idea:N", "margin:Q", "result:N", "grafts:Q"],
    )
    at, label = (0, "noise band") if pd.isna(cut) else (cut, f"calibrated cut, {cut:+.2f}")
    mark = alt.Chart(pd.DataFrame({"at": [at], "label": [label]})).encode(x="at:Q")
    bar = _band(floor).encode(x="from:Q", x2="to:Q") if pd.isna(cut) else mark.mark_rule(color=INK, strokeDash=[4, 4])
    name = mark.mark_text(y=9, color=MUTED, align="center" if pd.isna(cut) else "right", dx=0 if pd.isna(cut) else -5)
    return alt.LayerChart(layer=[bar, bricks, name.encode(text="label:N")], height=250)


def rung_margins(rungs: pd.DataFrame) -> Chart:
    floor = float(rungs["floor"].iloc[0])
    data = rungs.groupby(["rung", "margin"]).size().reset_index(name="rungs")
    data["lead"] = pd.cut(data["margin"], [-99, -floor - 0.5, floor + 0.5, 99], labels=False)
    names = {"challenger leads": SECOND, "noise": "#8d959f", "champion leads": ACCENT}
    data["lead"] = data["lead"].map(dict(enumerate(names)))
    half, last = 0.46 * data["rungs"] / data["rungs"].max(), int(data["rung"].max())
    edges = {"left": data["rung"] - half, "right": data["rung"] + half}
    data = data.assign(**edges, low=data["margin"] - 0.42, high=data["margin"] + 0.42).round(3)
    steps = alt.Axis(values=list(range(1, last + 1)), format="d", grid=False, labelFlush=False)
    reach = [min(data["margin"].min(), -floor - 3) - 1, max(data["margin"].max(), floor + 3) + 1]
    bars = alt.Chart(data).mark_rect()
    bars = bars.encode(
        x=alt.X("left:Q", title="Rung", axis=steps, scale=alt.Scale(domain=[0.5, last + 0.5], nice=False)),
        x2="right:Q",
        y=alt.Y(
            "low:Q",
            title="Champion minus challenger",
            scale=alt.Scale(domain=[float(end) for end in reach], nice=False),
            axis=alt.Axis(labelExpr=_SIGNED, tickMinStep=1),
        ),
        y2="high:Q",
        color=coloured("lead", names),
        tooltip=["rung:O", "margin:Q", "rungs:Q"],
    )
    return alt.LayerChart(layer=[_band(floor).encode(y="from:Q", y2="to:Q"), bars], height=250)


def _merges(rungs: pd.DataFrame, groups: "pd.Series[str]", order: list[str]) -> Chart:
    outcomes = rungs["outcome"].replace({"no_op": "no-op", "rolled_back": "rolled back"})
    bars = stacked(pd.DataFrame({"group": groups, "outcome": outcomes}), MERGE_COLOURS, order, "rungs", shares=True)
    rates = rungs["conflict"].groupby(groups.rename("group")).mean().round(3).reset_index()
    marks = alt.Chart(rates).mark_point(shape="triangle-up", filled=True, color=INK, size=45, opacity=1, yOffset=9)
    tooltip = ["group:N", alt.Tooltip("conflict:Q", format=".0%")]
    return bars.add_layers(marks.encode(x="conflict:Q", y="group:N", tooltip=tooltip))


def merges_by_rung(rungs: pd.DataFrame) -> Chart:
    order = [f"Rung {number}" for number in sorted(rungs["rung"].unique())]
    return _merges(rungs, "Rung " + rungs["rung"].astype(str), order)


def merges_by_axis(rungs: pd.DataFrame) -> Chart:
    whole = rungs["axis"].unique()
    short = {axis: "\n".join(textwrap.wrap(axis, 24, max_lines=2, placeholder="…")) for axis in whole}
    # Two of a user's own axes may start alike, and must not fall into one bar.
    axes = rungs["axis"].map(short) if len(set(short.values())) == len(whole) else rungs["axis"]
    merged = (rungs["outcome"] == "merged").groupby(axes).mean()
    return _merges(rungs, axes, list(merged.sort_values(ascending=False, kind="stable").index))
