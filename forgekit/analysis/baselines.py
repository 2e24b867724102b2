"""Is the ladder worth its calls? What a referee made of the shipped texts, and of each rung's own merge."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from forgekit.analysis.frames import Evidence
from forgekit.analysis.intervals import idea_mean, mean_interval, share_interval, table

# What each baseline alone would take: the run that made its calls, and their kinds.
_WAYS = {
    "seed": ("run_id", ()),
    "best_contender": ("ladder_run_id", ("contender", "contender_repair", "prescreen")),
    "one_revision": ("run_id", ("critique", "revision")),
}
_MEANS = ("shipped_words", "baseline_words", "shipped_calls", "baseline_calls", "shipped_cost_usd", "baseline_cost_usd")


def win_rates(evidence: Evidence) -> pd.DataFrame:
    """How often what shipped beat a cheaper text: a row for each panel and baseline. 0.5 is no difference.

    A win or a loss needs both orders. Equal sums, orders that disagree and `identical` texts are `ties`, and count
    half. Words, calls and costs are a run's, averaged over ideas; one unknown cost makes the mean unknown. Referee runs
    that `failed` or `stopped` are counted, and are in no estimate. `referee_is_judge` marks a referee that is
    the same model as the panel's judge or auditor, and so not independent.
    """
    rows, calls = [], evidence.calls
    for panel, runs in evidence.runs[evidence.runs["protocol"] == "baseline"].groupby("panel", sort=False):
        ends = [int((runs["status"] == status).sum()) for status in ("failed", "stopped")]
        for against, (whose, kinds) in _WAYS.items():
            own = _contests(evidence, str(panel), against)
            orders, ideas = own[["margin_ab", "margin_ba"]], own["cluster"]
            won, lost = (orders > 0).all(axis=1), (orders < 0).all(axis=1)
            counts = [int(which.sum()) for which in (won, ~won & ~lost, lost, orders.isna().all(axis=1))]
            ladder, way = _taken(calls, own["ladder_run_id"], calls["kind"]), _taken(calls, own[whose], kinds)
            values = [own["shipped_words"], own["baseline_words"]]
            values += [side[amount] for amount in ("calls", "cost_usd") for side in (ladder, way)]
            means = [np.nan if one.isna().any() else idea_mean(one, ideas).value for one in values]
            rate = share_interval(0.5 + 0.5 * won - 0.5 * lost, ideas)
            margin = mean_interval(own["margin"], ideas)[:3]
            rows.append((panel, against, *rate, *counts, *margin, *means, *ends))
    counted = ("wins", "ties", "losses", "identical")
    after = (*counted, "margin", "margin_low", "margin_high", *_MEANS, "failed", "stopped")
    return _with_referee(table(rows, "panel", "against", after=after), evidence)


def self_audit(evidence: Evidence) -> pd.DataFrame:
    """How many points more a rung gave its own merge than the referee did: a row for each panel.

    Rolled-back merges count too. The referee's gain is the mean of both orders, and the rung saw one, so the rung's
    seat bias is part of the gap. `disagreement` is the share of merges that only one of the two scored as a loss.
    """
    rows = []
    for panel in evidence.runs.loc[evidence.runs["protocol"] == "baseline", "panel"].unique():
        merges = _contests(evidence, panel, "predecessor")
        own, refereed, ideas = merges["own_gain"], merges["margin"], merges["cluster"]
        means = [idea_mean(values, ideas).value for values in (own, refereed, (own < 0) != (refereed < 0))]
        rows.append((panel, *mean_interval(own - refereed, ideas), len(merges), *means))
    return _with_referee(table(rows, "panel", after=("merges", "own_gain", "referee_gain", "disagreement")), evidence)


def _contests(evidence: Evidence, panel: str, against: str) -> pd.DataFrame:
    contests = evidence.baselines
    return contests[(contests["panel"] == panel) & (contests["against"] == against)]


def _taken(calls: pd.DataFrame, run_ids: pd.Series, kinds: Iterable[str]) -> pd.DataFrame:
    """Each run's calls of these kinds, and their cost. Both are unknown for a run whose file is damaged."""
    counted = calls["kind"].isin(kinds)
    each = pd.DataFrame({"calls": counted.astype(float), "cost_usd": calls["cost_usd"].where(counted, 0)})
    return each.groupby(calls["run_id"]).sum(skipna=False).reindex(run_ids)


def _with_referee(frame: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    """Options such as effort do not make another model, but a simulator is nothing except its options."""
    panels = [evidence.manifest.panels[name] for name in frame["panel"]] if evidence.manifest else []
    models = [
        {role: card.identity if card.simulated else card.identity.partition(",")[0] for role, card in cards.items()}
        for cards in panels
    ]
    return frame.assign(
        referee=[cards["referee"].name for cards in panels],
        referee_is_judge=[one["referee"] in (one["judge"], one["auditor"]) for one in models],
        simulated=[any(card.simulated for card in cards.values()) for cards in panels],
    ).astype({"referee": "str", "referee_is_judge": bool, "simulated": bool})
