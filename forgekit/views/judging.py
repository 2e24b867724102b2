"""What the sections on judges share: the names of their statistics, and estimates as tables."""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd

from forgekit.analysis.discrimination import ABOVE_CHANCE, against_chance
from forgekit.analysis.frames import Evidence
from forgekit.analysis.intervals import ENOUGH, Estimate
from forgekit.analysis.planning import UNKNOWN
from forgekit.analysis.tables import Tables
from forgekit.calibration.variants import VARIANTS
from forgekit.running.estimate import dollars
from forgekit.views.blocks import Block, Heading, Line, Table
from forgekit.views.wording import brief, counted, listed, number, words

ROLES = {"critic": "as critic", "ladder": "as ladder judge"}
UNITS = {"critic": "points of 5", "ladder": "points"}
MOST = {"measure": 8, "judge": 50}


class Name(NamedTuple):
    label: str
    short: str
    style: str = ".2f"


# Those that say most come first.
NAMES = {
    "accuracy": Name("Accuracy", "accuracy", ".0%"),
    "gold_spearman": Name("Rank correlation with the reference", "reference"),
    "ratings": Name("Rank correlation with colleagues", "colleagues"),
    "tiers": Name("Rank correlation with the tiers", "tiers"),
    "icc": Name("Reliability (ICC)", "reliability"),
    "margin_icc": Name("Reliability of margins (ICC)", "reliability"),
    "alpha": Name("Krippendorff's alpha", "alpha"),
    "position_agreement": Name("Same winner after a swap", "swap agreement", ".0%"),
    "repeat_sd": Name("SD over repeats", "noise"),
    "margin_sd": Name("SD of a margin over repeats", "noise"),
    "floor_sd": Name("SD over repeats and orders", "noise floor"),
    "smallest_real_change": Name("Smallest real change", "smallest real change"),
    "first_seat_points": Name("Points for being shown first", "seat bias", "+.2f"),
    "first_seat_rate": Name("Wins for the text shown first", "first seat wins", ".0%"),
    **{name: Name(variant.label, words(name), "+.2f") for name, variant in VARIANTS.items()},
    "mean_score": Name("Mean score", "mean score"),
    "win_rate": Name("Wins for a, against b", "a wins", ".0%"),
    "score_spearman": Name("Rank correlation of scores", "ranks alike"),
    "same_winner": Name("Same winner", "same winner", ".0%"),
    "independent_judges": Name("Worth in independent judges", "judges' worth", ".1f"),
    "unscored": Name("Unscored", "unscored", ".0%"),
    "latency_s": Name("Seconds a judgment", "seconds"),
    "cost_usd": Name("Cost of 100 judgments", "cost"),
}
_BUSIEST: WeakKeyDictionary[Evidence, Tables] = WeakKeyDictionary()


def busiest(tables: Tables) -> Tables:
    """Another tool's file may hold thousands of judges or measures, and a page has room for a few."""
    study = tables.study
    if study not in _BUSIEST:
        judgments = study.judgments
        for name, most in MOST.items():
            if name in judgments and "variant" not in judgments and len(sizes := judgments[name].value_counts()) > most:
                judgments = judgments[judgments[name].isin(sizes.index[:most])]
        if judgments is study.judgments:
            return tables
        _BUSIEST[study] = Tables(replace(study, judgments=judgments))
    return _BUSIEST[study]


def noun_of(study: Evidence) -> str:
    """What `n` counts."""
    judgments = study.judgments
    if "variant" in judgments:
        return "idea"
    return (
        "cluster" if "cluster" in judgments and judgments["cluster"].nunique() < judgments["item"].nunique() else "item"
    )


def about_measure(measure: object, noun: str) -> str:
    """ "as critic", "for clarity", or nothing where there is only one."""
    if noun == "idea" and measure in ROLES:
        return ROLES[str(measure)]
    return f"for {measure}" if measure else ""


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def quoted(judges: Any) -> str:
    """A judge's name may hold commas and full stops."""
    return listed(f'"{judge}"' for judge in dict.fromkeys(judges))


def style_of(row: Any) -> str:
    style = getattr(row, "style", None) or NAMES[row.metric].style
    # Another tool's scale can be of any size, so two decimals could round everything away.
    return style.replace(".2f", ".2g") if 0 < max(abs(row.estimate), abs(row.low), abs(row.high)) < 0.02 else style


def cell(row: Any) -> str:
    if getattr(row, "metric", "") == "cost_usd":
        return hundred(row.estimate)
    return brief(row, style_of(row), count=False) + getattr(row, "beside", "")


def hundred(cost: float) -> str:
    return "unknown" if math.isnan(cost) else dollars(100 * cost)


def grid(rows: pd.DataFrame, down: Any, across: Any, corner: str = "", shown: Any = cell) -> Table:
    """Estimates with their intervals, laid out by two labels."""
    cells: dict[str, dict[str, str]] = {}
    for row, line, column in zip(rows.itertuples(), down, across, strict=True):
        cells.setdefault(line, {})[column] = shown(row)
    columns = list(dict.fromkeys(across))
    return Table([corner, *columns], [[name, *(line.get(one, "") for one in columns)] for name, line in cells.items()])


def sides(statistics: Any, judges: "pd.Series[str]") -> tuple[Any, Any]:
    """Down and across. A calibration has many statistics and few judges, and another tool's file the opposite."""
    return (statistics, judges) if judges.nunique() <= 4 else (judges, statistics)


def footnote(rows: pd.DataFrame, noun: str = "idea") -> str:
    """How much the intervals rest on, and why anything is missing."""
    sizes, said = rows.loc[rows["n"] > 0, "n"], []
    if len(sizes):
        fewest = f"{sizes.min():,} to " if sizes.min() < sizes.max() else ""
        said.append(f"Intervals are 95%, over {fewest}{counted(sizes.max(), noun)}.")
    if notes := "; ".join(note for note in rows["note"].unique() if note not in ("", UNKNOWN)):
        said.append("Notes: " + re.sub(r"\bidea", noun, notes) + ".")
    return " ".join(said)


def titled_grid(
    title: str, rows: pd.DataFrame, down: Any, across: Any, note: str = "", noun: str = "idea"
) -> list[Block]:
    if rows.empty:
        return []
    return [Heading(title), grid(rows, down, across), Line("", f"{note} {footnote(rows, noun)}".strip())]


def labels(rows: pd.DataFrame) -> list[str]:
    return [NAMES[name].label for name in rows["metric"]]


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("metric", key=lambda names: names.map(list(NAMES).index), kind="stable")


def extremes(rows: pd.DataFrame, unit: str = "") -> str:
    """One metric over the judges: 'is 0.52', or 'runs from 0.52 for "a" to 1.20 for "b"'."""
    known: list[Any] = list(rows.dropna(subset="estimate").sort_values("estimate", kind="stable").itertuples())
    if not known:
        return "is undefined"
    low, high = (number(row.estimate, style_of(row)) for row in (known[0], known[-1]))
    same, high = low == high, f"{high} {unit}".strip()
    if rows["judge"].nunique() == 1 and len(known) == 1:
        return f"is {high}"
    if same:
        return f"is {high} for {quoted(row.judge for row in known)}"
    return f'runs from {low} for "{known[0].judge}" to {high} for "{known[-1].judge}"'


def too_few(n: int, noun: str = "idea") -> str:
    if 0 < n < ENOUGH:
        return f"With only {counted(n, noun)}, every figure here is rough, and finding no fault does not clear a judge."
    return ""


def blind(noise: pd.DataFrame, things: str) -> list[str]:
    """Low noise is no virtue in a judge that gives everything the same."""
    icc = noise[noise["metric"] == "icc"]
    readings = pd.Series(
        [against_chance(Estimate._make(row)) for row in icc[list(Estimate._fields)].to_numpy()], icc.index
    )
    unsure, said = readings == "underpowered", []
    if len(failed := icc[~unsure & (readings != ABOVE_CHANCE)]):
        said.append(f"{quoted(failed['judge'])} did not tell {things} apart better than chance")
    if unsure.any():
        said.append(f"there is too little data to show that {quoted(icc['judge'][unsure])} can tell {things} apart")
    return [f"Low noise is no virtue alone: {', and '.join(said)}."] if said else []
