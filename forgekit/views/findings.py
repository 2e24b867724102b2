"""One panel's results in plain sentences. Each is empty where it has nothing to rest on."""

import pandas as pd

from forgekit.analysis.intervals import mean_interval, share_interval
from forgekit.machine.rubric import DIMENSIONS, VERDICTS
from forgekit.views.ladder_pages import REWRITTEN
from forgekit.views.machine_charts import stop_in_words
from forgekit.views.machine_pages import words
from forgekit.views.wording import counted, listed, with_interval


def _share(hits: "pd.Series[bool]", rows: pd.DataFrame) -> str:
    return with_interval(share_interval(hits, rows["cluster"]), ".0%")


def _tally(values: "pd.Series[str]", phrases: dict[str, str]) -> str:
    counts = values.value_counts()
    return listed(f"{counts[value]:,} {phrase}" for value, phrase in phrases.items() if value in counts)


def standard(card: pd.DataFrame) -> str:
    def titles(*readings: str) -> list[str]:
        return [f"\u201c{title}\u201d" for title in card.loc[card["reading"].isin(readings), "title"]]

    passed, failed, open_ = titles("pass"), titles("fail"), titles("too few runs", "no evidence")
    if len(passed) == len(card):
        return f"The generator meets its acceptance standard: all {len(card)} lines pass."
    if failed:
        rest = f" {len(passed)} of {len(card)} lines pass" + f", and {len(open_)} cannot be called" * bool(open_)
        return f"The generator misses its acceptance standard. It fails {listed(failed)}.{rest}."
    which = listed(open_) if len(open_) <= 2 else f"the other {len(open_)}" if passed else "any line"
    start = f"{len(passed)} of {len(card)} lines of the acceptance standard pass, and none fails. " * bool(passed)
    return f"{start}There is too little evidence to call {which}{' of the acceptance standard' * (not passed)}."


def verdicts(runs: pd.DataFrame) -> str:
    given = [verdict for verdict in VERDICTS if (runs["verdict"] == verdict).any()]
    phrases: dict[str, str] = {verdict: f"{'ended ' * (verdict == given[0])}in {verdict}" for verdict in given}
    ended = _tally(runs["verdict"].fillna(runs["status"]), phrases | {"failed": "failed", "stopped": "stopped early"})
    done = runs[runs["verdict"].notna()]
    kept = f" KEEPER's share of verdicts is {_share(done['verdict'] == 'KEEPER', done)}." if len(done) > 1 else ""
    return f"Of {counted(len(runs), 'run')}, {ended}.{kept}"


def tiers(runs: pd.DataFrame) -> str:
    done = runs[runs["verdict"].notna()]
    weak, strong = (done[done["tier"] == tier] for tier in ("weak", "strong"))
    if weak.empty or strong.empty:
        return ""
    rejected = [_share(rows["verdict"] == "REJECT", rows) for rows in (weak, strong)]
    return f"REJECT's share is {rejected[0]} for weak ideas, against {rejected[1]} for strong ones."


def stops(runs: pd.DataFrame) -> str:
    counts = runs["stop_reason"].value_counts()
    if counts.sum() < 2:
        return ""
    commonest = listed(f"\u201c{stop_in_words(str(name))}\u201d" for name in counts.index[counts == counts.max()])
    each = " each" * bool((counts == counts.max()).sum() > 1)
    return f"Runs stopped most often on {commonest}: {counts.max():,}{each} of {counts.sum():,}."


def stability(runs: pd.DataFrame) -> str:
    counts = runs.groupby(["cluster", "idea_id", "verdict"]).size()
    made, alike = (values.groupby(["cluster", "idea_id"]).sum() for values in (counts, counts * (counts - 1)))
    agreement = (alike / (made * (made - 1))).dropna()
    if agreement.empty:
        return ""
    found = share_interval(agreement, agreement.index.get_level_values("cluster"))
    return f"Two runs of the same idea reach the same verdict {with_interval(found, '.0%')} of the time."


def score_change(runs: pd.DataFrame) -> str:
    revised, once = runs[runs["rounds"] > 1], (runs["rounds"] == 1).sum()
    if revised.empty:
        return "No revision was scored, so nothing shows whether ideas get stronger." * bool(once)
    change = mean_interval(revised["score"] - revised["first_score"], revised["cluster"])
    change = change._replace(low=max(change.low, -5), high=min(change.high, 5))
    trend = "Scores rose" if change.low > 0 else "Scores fell" if change.high < 0 else "Scores showed no clear trend"
    return (
        f"{trend} under criticism: {with_interval(change, '+.2f', unit='points of 5')} from first critique to last."
        + f" That leaves out {counted(once, 'run')} with only one critique." * bool(once)
    )


def dimensions(rounds: pd.DataFrame) -> str:
    last = rounds[~rounds["continue_flag"]]
    means = last.groupby("cluster")[list(DIMENSIONS)].mean()
    if len(means) < 2 or means.mean().nunique() == 1:
        return ""
    lowest, highest = str(means.mean().idxmin()), str(means.mean().idxmax())
    low, high = mean_interval(means[lowest]), mean_interval(means[highest])
    if not low.high < high.low:
        return "No dimension stands out: in the last critique, the intervals of the lowest and highest means overlap."
    return (
        f"In the last critique, ideas were weakest on {words(lowest)}, at {with_interval(low)}, "
        f"and strongest on {words(highest)}, at {with_interval(high)}."
    )


def shipping(runs: pd.DataFrame) -> str:
    audited = runs[runs["shipped"].notna()]
    others = _tally(
        runs["status"], {"declined": "declined at screening", "failed": "failed", "stopped": "stopped early"}
    )
    if audited.empty:
        return f"No ladder reached its audit: {others}."
    reserve = audited["shipped"] == "reserve"
    rewritten = (~reserve & (audited["reserve_kept"] < REWRITTEN)).sum()
    caution = f" Caution: {rewritten:,} of those kept under a third of the best contender's words, so read them first."
    return (
        f"The hardened champion shipped in {(~reserve).sum():,} of {counted(len(audited), 'audited ladder')}."
        + caution * bool(rewritten)
        + f" The reserve, the best contender without grafts, shipped in {_share(reserve, audited)}."
        + f" Not audited: {others}." * bool(others)
    )


def gate(runs: pd.DataFrame) -> str:
    audited = runs[runs["shipped"].notna()]
    if audited.empty:
        return ""
    if audited["cut"].notna().all():
        margin = mean_interval(audited["audit_margin"], audited["cluster"])
        return (
            f"The calibrated gate decided, at a cut of {audited['cut'].iloc[0]:+.2f}. "
            f"The mean audit margin was {with_interval(margin, '+.2f', unit='points of 25')}."
        )
    # The deciding margin is a recheck only where the first was small, so its mean would be of a selected sample.
    margin = mean_interval(audited["audit_first_margin"], audited["cluster"])
    return (
        f"Shown first, the champion's mean margin was {with_interval(margin, '+.2f', unit='points of 25')}. "
        "The specification's gate decided. Its error rate is not measured, so a champion is better only as judged."
    )


def rungs(rows: pd.DataFrame) -> str:
    outcomes = _tally(
        rows["outcome"], {"merged": "merged a graft", "no_op": "found none", "rolled_back": "rolled one back"}
    )
    return (
        f"Of {counted(len(rows), 'rung')}, {outcomes}; {rows['conflict'].sum():,} met a conflict with the ledger. "
        f"The margin was inside the noise band on {_share(rows['margin'].abs() <= rows['floor'], rows)} of rungs."
    )


def growth(runs: pd.DataFrame) -> str:
    times = (runs["champion_words"] / runs["reserve_words"].clip(lower=1)).dropna()
    return f"The median champion is {times.median():.2f} times as long as its reserve." if len(times) else ""
