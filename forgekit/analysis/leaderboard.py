"""Every judge on the same items, and which of them to use."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgekit.analysis.comparison import is_calibration
from forgekit.analysis.discrimination import ABOVE_CHANCE, CHANCE, against_chance, discrimination
from forgekit.analysis.gaming import gaming
from forgekit.analysis.intervals import ENOUGH, Estimate, pooled_share, table, undefined
from forgekit.analysis.metrics import allowed
from forgekit.analysis.noise import critic_noise, ladder_noise
from forgekit.analysis.planning import per_judgment
from forgekit.analysis.tallies import ORDERS, WINNERS, Tally, scored, tally
from forgekit.calibration.texts import DAMAGES, PROBES

MOST_FAILURES = 0.1
# Being right comes before being repeatable, and all are free of scale: a judge gains nothing by bunching its scores.
VALIDITY = ("accuracy", "gold_spearman", "tiers", "ratings", *DAMAGES)
RELIABILITY = ("icc", "position_agreement")
RANKED_BY = ("accuracy", "gold_spearman", "tiers", *RELIABILITY)
ASPECTS = {
    **dict.fromkeys(("repeat_sd", "floor_sd", "alpha", *RELIABILITY), "noise"),
    **dict.fromkeys(("first_seat_points", "first_seat_rate", *PROBES), "bias"),
    **dict.fromkeys(VALIDITY, "discrimination"),
    "unscored": "failures",
    "cost_usd": "cost",
    "latency_s": "latency",
}
_WORDS = {
    "gold_spearman": "matching the reference scores",
    "tiers": "ordering the tiers",
    "ratings": "matching colleagues' ratings",
    "no_buyer": "noticing a missing buyer",
    "no_route": "noticing a missing route to market",
    "icc": "telling ideas apart",
    "position_agreement": "keeping its verdict after a swap",
}


def leaderboard(judgments: pd.DataFrame, ratings: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each measure (a calibration's role), judge and metric, with its `aspect`, `reading` and `simulated`.

    Quality is measured on the items that every judge scored, so none gains by failing on the hard ones. A judge with
    under half the items of the busiest does not narrow that set. Failures, cost and latency count every judgment.
    """
    # Text is slow to group by, and a million rows would be grouped three times.
    judgments = judgments.assign(item=pd.factorize(judgments["item"])[0])
    shared = judgments[_is_shared(judgments)]
    rows: list[tuple[Any, ...]] = []
    if is_calibration(judgments):
        critic = critic_noise(shared).query("scale == 'weighted' and metric in ('repeat_sd', 'icc')")
        for role, noise in (("critic", critic.drop(columns="scale")), ("ladder", ladder_noise(shared))):
            for judge, name, *values in noise.itertuples(index=False):
                rows.append((role, judge, name, *values, _reading(name, Estimate(*values))))
        for found in (gaming(shared).drop(columns=["p_holm", "tolerance"]), discrimination(shared, ratings)):
            rows += [(role, judge, *rest) for judge, role, *rest in found.itertuples(index=False)]
        for (part, who), own in judgments.groupby(["role", "judge"], sort=False):
            rows.append((part, who, "unscored", *pooled_share(~scored(own), np.ones(len(own)), own["cluster"]), ""))
            rows += [(part, who, name, *per_judgment(own, name), "") for name in ("cost_usd", "latency_s")]
    else:
        compared = tally(shared)
        for measure, judges in tally(judgments).items():
            for name, metric in allowed(judges).items():
                for judge, items in judges.items():
                    counted = items if name == "unscored" else compared.get(measure, {}).get(judge, {})
                    value = metric.estimate(counted) if counted else undefined("no item was scored by every judge")
                    rows.append((measure, judge, name, *value, _reading(name, value, counted)))
    board = table(rows, "measure", "judge", "metric", after=["reading"])
    simulated = set(judgments["judge"][judgments["simulated"].isin([True])] if "simulated" in judgments else ())
    board = board.assign(aspect=board["metric"].map(ASPECTS), simulated=board["judge"].isin(simulated))
    return board.sort_values(["measure", "judge"], kind="stable", ignore_index=True)


def _is_shared(judgments: pd.DataFrame) -> NDArray[np.bool_]:
    keys = judgments.reindex(columns=["measure", "judge", "item"])
    keys = pd.DataFrame({name: pd.factorize(keys[name])[0] for name in keys})
    done = keys[scored(judgments)].drop_duplicates()
    size = done.groupby(["measure", "judge"])["item"].transform("size")
    done = done[2 * size >= size.groupby(done["measure"]).transform("max")]
    by_all = done.groupby(["measure", "item"])["judge"].transform("size")
    shared = done[by_all == done.groupby("measure")["judge"].transform("nunique")]
    pairs = ["measure", "item"]
    return pd.MultiIndex.from_frame(keys[pairs]).isin(pd.MultiIndex.from_frame(shared[pairs]))


def _reading(name: str, found: Estimate, items: Tally | None = None) -> str:
    if name in ("first_seat_points", "first_seat_rate"):
        even = 0.5 if name == "first_seat_rate" else 0
        return "favours the first seat" if found.low > even else "favours the second seat" if found.high < even else ""
    if name in ("icc", "gold_spearman"):
        return against_chance(found)
    if items is None or name not in ("accuracy", "position_agreement"):
        return ""
    if not found.n:
        return "underpowered"
    if name == "accuracy":
        # The best that a judge can do without reading is to name one seat, or a tie, every time.
        return against_chance(found, max(items[f"gold_{w}"].sum() for w in WINNERS) / items["graded"].sum())
    named = np.array([sum(items[f"{order}_{w}"].sum() for order in ORDERS) for w in WINNERS])
    return against_chance(found, ((named / named.sum()) ** 2).sum())


def recommend(board: pd.DataFrame, gaps: pd.DataFrame, noun: str = "idea") -> str:
    """Which judge to use, in plain text with a paragraph for each measure, from `leaderboard` and `differences`."""
    # In quotes, since a judge's name may hold commas and full stops.
    board, gaps = (
        board.assign(judge=_quoted(board["judge"])),
        gaps.assign(judge=_quoted(gaps["judge"]), other=_quoted(gaps["other"])),
    )
    simulated = list(board["judge"][board["simulated"]].unique())
    paragraphs = [f"Simulated, and no evidence about any real model: {_listed(simulated)}."] if simulated else []
    said = {}
    for measure, rows in board.groupby("measure", sort=False):
        title = {"critic": "As critic: ", "ladder": "As ladder judge: ", "": ""}.get(str(measure), f"For {measure}: ")
        judges = {str(judge): own for judge, own in rows.groupby("judge")}
        said[title] = _advise(judges, gaps[gaps["measure"] == measure], noun)
    if len(said) == 2 and said.get("As critic: ", "") == said.get("As ladder judge: "):
        said = {"As critic and as ladder judge: ": said["As critic: "]}
    for title, advice in said.items():
        paragraphs.append(title + advice if title else advice[0].upper() + advice[1:])
    return "\n\n".join(paragraphs) or "Too little data to recommend a judge: there are no judgments."


def _advise(judges: dict[str, pd.DataFrame], gaps: pd.DataFrame, noun: str) -> str:
    faults = {judge: fault for judge, rows in judges.items() if (fault := _fault(rows, noun))}
    unproven = [judge for judge, rows in judges.items() if judge not in faults and not _passed(_evidence(rows))]
    best = [judge for judge in judges if judge not in faults and judge not in unproven]
    said = [f"{judge} {fault}." for judge, fault in faults.items()]
    if unproven:
        said.append(
            f"For {_listed(unproven)}, telling better from worse is unproven: "
            f"that takes {ENOUGH} shared {noun}s, with repeats, both orders or reference labels."
        )
    if not best:
        return " ".join(["too little data to recommend a judge." if unproven else "none of these.", *said])
    checked = [judge for judge in best if _evidence(judges[judge])["metric"].isin(VALIDITY).any()]
    if checked and (unchecked := [judge for judge in best if judge not in checked]):
        best = checked
        said.append(f"Nothing checked {_listed(unchecked)} against a reference.")
    for name in RANKED_BY:
        real = gaps[(gaps["metric"] == name) & (gaps["p_holm"] < 0.05)]
        real = real[real["judge"].isin(best) & real["other"].isin(best)]
        beaten = set(real["other"].where(real["estimate"] > 0, real["judge"]))
        if 0 < len(beaten) < len(best):
            best = [judge for judge in best if judge not in beaten]
            said.append(f"Measurably behind on {_WORDS.get(name, name)}: {_listed(sorted(beaten))}.")
    costs = {judge: judges[judge].query("metric == 'cost_usd'")["estimate"].mean() for judge in best}
    cheapest = min(best, key=lambda judge: costs[judge])
    if len(best) == 1:
        choice = f"use {best[0]}."
    elif all(costs[cheapest] < costs[judge] for judge in best if judge != cheapest):
        choice = f"use {cheapest}, the cheapest of {_listed(best)}, which this data does not separate."
        best = [cheapest]
    else:
        choice = f"use any of {_listed(best)}: this data does not separate them."
    cautions = [f"Caution: {judge} {'; '.join(found)}." for judge in best if (found := _cautions(judges[judge]))]
    return " ".join([choice, *cautions, *said])


def sighted(board: pd.DataFrame, measure: str) -> set[str]:
    """The judges that were shown to tell better from worse. Low noise and small biases flatter the others."""
    judges = board[board["measure"] == measure].groupby("judge")
    return {str(judge) for judge, rows in judges if _passed(_evidence(rows))}


def _evidence(rows: pd.DataFrame) -> pd.DataFrame:
    """The tests against a reference that had enough ideas, or failing those the tests of repeatability."""
    tested = rows[(rows["n"] >= ENOUGH) & ~rows["reading"].isin(["", "underpowered"])]
    valid = tested[tested["metric"].isin(VALIDITY)]
    return valid if len(valid) else tested[tested["metric"].isin(RELIABILITY)]


def _passed(evidence: pd.DataFrame) -> bool:
    return bool((evidence["reading"] == ABOVE_CHANCE).mean() >= 0.5)


def _fault(rows: pd.DataFrame, noun: str) -> str:
    evidence, failed = _evidence(rows), rows[rows["metric"] == "unscored"].iloc[0]
    if failed["estimate" if failed["n"] >= ENOUGH else "low"] > MOST_FAILURES:
        return f"left {failed['estimate']:.0%} of its judgments unscored"
    if len(evidence) and not _passed(evidence):
        if (rows["reading"] == "constant").any():
            return f"gave every {noun} the same score"
        missed = evidence[evidence["reading"] != ABOVE_CHANCE]
        return f"did {CHANCE} on {_named(missed)} ({evidence['n'].max()} {noun}s)"
    biased = rows[rows["reading"] == "biased"]
    sizes = [f"{name} (+{size:.2f} points)" for name, size in zip(biased["metric"], biased["estimate"], strict=True)]
    return f"rewards {_listed(sizes)}" if sizes else ""


def _cautions(rows: pd.DataFrame) -> list[str]:
    evidence, probes = _evidence(rows), rows[rows["metric"].isin(PROBES)]
    missed, unsure = evidence[evidence["reading"] != ABOVE_CHANCE], probes[probes["reading"] == "underpowered"]
    cautions = {
        "is repeatable, but nothing here shows that it is right": not evidence["metric"].isin(VALIDITY).any(),
        f"did {CHANCE} on {_named(missed)}": len(missed),
        "was not probed for gaming": probes.empty and (rows["metric"] == "cost_usd").any(),
        f"has too little data to rule out a bias for {_named(unsure)}": len(unsure),
    }
    seats = rows["reading"][rows["reading"].str.endswith("seat")]
    return [*(text for text, holds in cautions.items() if holds), *seats[:1]]


def _named(rows: pd.DataFrame) -> str:
    return _listed([_WORDS.get(name, name) for name in rows["metric"]])


def _quoted(names: "pd.Series[str]") -> list[str]:
    return [f'"{name}"' for name in names]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
