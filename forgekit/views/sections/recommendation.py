"""Which judge to use, and what each of the others lacks."""

import math
from typing import Any

import pandas as pd

from forgekit.analysis.gaming import POINT
from forgekit.analysis.metrics import NO_NOISE
from forgekit.analysis.tables import Tables
from forgekit.calibration.variants import DAMAGES, PROBES
from forgekit.views.blocks import Block
from forgekit.views.figures import Section, Subject
from forgekit.views.judging import (
    MOST,
    NAMES,
    about_measure,
    busiest,
    capital,
    hundred,
    noun_of,
    quoted,
    sides,
    titled_grid,
    too_few,
)
from forgekit.views.wording import counted, listed, number, tabled

_ABOUT = (
    "A judge is a model that scores ideas. As critic it scores one text out of 5, and as ladder judge it compares two, "
    "with up to 5 points for each criterion. It is shown to be good enough only if its whole 95% interval lies within "
    "each limit, on 15 ideas or more. A judge that is unproven has not failed: there is too little data to say."
)
_STATUS = {"pick": "use it", "meets": "good enough", "unknown": "unproven", "misses": "not good enough"}
_REFERENCES = ("accuracy", "gold_spearman", "ratings", "tiers", *DAMAGES)
# An estimate this close to its limit will not be settled by any study that one would pay for.
_MOST_IDEAS = 1000


def _section(everything: Tables) -> Section | None:
    tables = busiest(everything)
    advice, tests, noun = tables["recommendation"], tables["standard"], noun_of(tables.study)
    if advice.empty:
        return None
    by_judge = dict(iter(tests.groupby(["measure", "judge"])))
    columns: dict[str, Any] = (
        {"": lambda row: capital(about_measure(row.measure, noun))} if advice["measure"].any() else {}
    )
    columns |= {"Judge": "judge", "Verdict": lambda row: _STATUS[row.status]}
    if advice["cost_usd"].any():
        columns["Cost of 100"] = lambda row: hundred(row.cost_usd)
    why = {"Why": lambda row: _why(row, by_judge[row.measure, row.judge], noun)}
    parts: list[Block] = []
    for measure, rows in tests[~tests["metric"].isin([*PROBES, "unscored"])].groupby("measure", sort=False):
        rows = rows.assign(beside=(", " + rows["status"]).where(rows["status"] != "meets", ""))
        limits = [f"{NAMES[str(row.metric)].label}: {_limit(row)}" for row in rows.itertuples()]
        title = capital(f"{about_measure(measure, noun)} against each limit".strip())
        parts += titled_grid(title, rows, *sides(limits, rows["judge"]), noun=noun)
    cautions = [*_cautions(advice, tests, noun), too_few(int(tests["n"].max()), noun), *_left_out(everything, tables)]
    table = tabled(advice, columns | why)
    title, headline = "Which judge to use", _headline(advice, noun)
    if apart := _unshared(tables):
        return Section("recommendation", title, apart, about=_ABOUT)
    return Section("recommendation", title, headline, parts, table, list(filter(None, cautions)), _ABOUT)


def _headline(advice: pd.DataFrame, noun: str) -> str:
    said: dict[str, list[str]] = {}
    for measure, rows in advice.groupby("measure", sort=False):
        said.setdefault(_choice(rows), []).append(about_measure(measure, noun))
    return " ".join(capital(": ".join(filter(None, [listed(where), choice]))) for choice, where in said.items())


def _choice(rows: pd.DataFrame) -> str:
    good = rows[rows["status"].isin(["pick", "meets"])]
    if good.empty:
        if (rows["status"] == "misses").all():
            return "none of these is good enough."
        return "too little data to recommend a judge."
    use, costs = f'use "{good["judge"].iloc[0]}"', good["cost_usd"]
    if len(good) == 1:
        return f"{use}, {'the only one' if len(rows) > 1 else 'which is'} shown to be good enough."
    if (costs.iloc[1:] > costs.iloc[0]).all():
        return f"{use}, the cheapest of {len(good)} shown to be good enough."
    return f"{use}, one of {len(good)} shown to be good enough. Their costs are equal or not all known."


def _limit(row: Any) -> str:
    share = NAMES[row.metric].style == ".0%"
    least, most = (f"{limit:.0%}" if share else f"{limit:g}" for limit in (row.least, row.most))
    if math.isinf(row.least):
        return f"at most {most}"
    if row.least == 0:
        return "above chance"
    return f"at least {least}" if math.isinf(row.most) else f"{least} to {most}"


def _fault(row: Any) -> str:
    name = NAMES[row.metric]
    if row.reading == "constant":
        return "always the same score"
    if row.metric in PROBES:
        return f"rewards {name.short}"
    if row.metric in DAMAGES:
        return f"overlooks {name.short}"
    return f"{name.short} {number(row.estimate, name.style)}"


def _why(row: Any, tests: pd.DataFrame, noun: str) -> str:
    if row.status == "misses":
        return "; ".join(dict.fromkeys(map(_fault, tests[tests["status"] == "misses"].itertuples())))
    if row.status != "unknown":
        return ""
    if not row.unknown:
        return "no repeats that differ, and no reference"
    unsettled = listed(NAMES[name].short for name in row.unknown)
    if row.more_ideas > _MOST_IDEAS:
        return f"{unsettled}: it would take over {_MOST_IDEAS:,} {noun}s to tell"
    if math.isnan(row.more_ideas):
        return f"{unsettled}: not settled"
    return f"{unsettled}: about {counted(row.more_ideas, f'more {noun}')} would tell"


def _cautions(advice: pd.DataFrame, tests: pd.DataFrame, noun: str) -> list[str]:
    said: list[str] = []
    measure: Any
    for measure, rows in tests[tests["required"] & ~tests["metric"].isin(DAMAGES)].groupby("measure", sort=False):
        limits = (
            f"{NAMES[str(row.metric)].short} {_limit(row)}" for row in rows.drop_duplicates("metric").itertuples()
        )
        said.append(f"Good enough {about_measure(measure, noun) or 'here'} means {listed(limits)}.")
    picks = tests.merge(advice.loc[advice["status"] == "pick", ["measure", "judge"]])
    for (measure, judge), own in picks.groupby(["measure", "judge"], sort=False):
        if doubts := _doubts(own, noun):
            said.append(capital(f'{about_measure(measure, noun)} "{judge}" {listed(doubts)}.'.strip()))
    critics = advice[advice["measure"] == "critic"]
    if noun == "idea" and len(shifted := critics[critics["shift"].abs() >= POINT["critic"]]):
        shifts = [f'"{row.judge}" scores {row.shift:+.2f}' for row in shifted.itertuples()]
        said.append(f'{listed(shifts)} of 5 against "{critics["judge"].iloc[0]}", so their verdicts will differ.')
    if len(still := tests[tests["note"] == NO_NOISE]):
        said.append(f"No repeat differed for {quoted(still['judge'])}. Copied rows, a cache or temperature 0 do that.")
    return said


def _doubts(tests: pd.DataFrame, noun: str) -> list[str]:
    """What the pick was never tested on."""
    probes, doubts = tests[tests["metric"].isin(PROBES)], []
    if not tests["metric"].isin(_REFERENCES).any():
        doubts.append("was checked against no reference")
    if noun == "idea" and probes.empty:
        doubts.append("was not probed for gaming")
    if unsure := (probes["status"] == "unknown").sum():
        doubts.append(f"is not cleared on {unsure} of {len(probes)} probes")
    return doubts


def _unshared(tables: Tables) -> str:
    """Judges are compared on the ideas that all of them scored, under one rubric."""
    judged = [(part.manifest, part.judgments) for part in tables.study.parts if part.manifest and len(part.judgments)]
    ideas = [set(judgments["cluster"]) for _, judgments in judged]
    if len(ideas) > 1 and not set.intersection(*ideas):
        return "These calibrations have no idea in common, so their judges cannot be compared. Report each one alone."
    if len({manifest.rubric for manifest, _ in judged}) > 1:
        return "These calibrations used different rubrics, so their judges cannot be compared. Report each one alone."
    return ""


def _left_out(everything: Tables, shown: Tables) -> list[str]:
    said, judgments = [], everything.study.judgments
    for name, most in MOST.items():
        if shown is not everything and name in judgments and (count := judgments[name].nunique()) > most:
            said.append(f"Only the {most} busiest of {count:,} {name}s are here. analyze --json gives them all.")
    return said


SUBJECT = Subject("recommendation", _section)
