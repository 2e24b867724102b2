import math

import pandas as pd
import pytest

import forgekit as fk
from forgekit.analysis.baselines import self_audit, win_rates
from forgekit.analysis.frames import Evidence
from forgekit.models.options import SimOptions
from forgekit.models.simulated import Simulator

IDEAS = [f"Sell service {n} to dental labs" for n in range(6)]
# Contenders equal the seed; every graft and revision adds a point, and a judge without noise sees just that.
EXACT = "sim,noise=0,spread=0,helps=1,gain=1,grafts=1,conflicts=0"
PRICES = ",price_in=2,price_out=10"


def study(panels=EXACT, referee="sim,noise=0,seed=1", ideas=IDEAS, **settings):
    plan = fk.Study(ideas, panels, protocol="ladder", lite=True, referee=referee, **settings)
    return plan.run(progress=False, budget=100, max_calls=10_000)._evidence


def by_baseline(evidence):
    return win_rates(evidence).set_index("against")


def test_planted_gains_come_back_as_wins_and_margins():
    table = by_baseline(study())
    assert table["margin"].to_dict() == {"seed": 3, "best_contender": 3, "one_revision": 2}
    assert (table[["estimate", "n", "wins", "ties", "losses"]] == [1, 6, 6, 0, 0]).all(axis=None)
    assert table["low"].tolist() == pytest.approx([0.6097] * 3, abs=1e-4)  # Wilson's, for 6 of 6
    assert table["shipped_words"].tolist() == [84] * 3
    assert table["baseline_words"].tolist() == [6, 60, 12]
    assert table["simulated"].all()
    assert not table["referee_is_judge"].any()


def test_a_referee_that_sees_the_opposite_gives_losses():
    table = by_baseline(study(referee="sim,noise=0,sight=-1"))
    assert (table[["estimate", "wins", "losses"]] == [0, 0, 6]).all(axis=None)


def test_orders_that_disagree_are_ties():
    table = by_baseline(study(referee="sim,noise=0,seat=5"))
    assert (table[["estimate", "ties", "identical"]] == [0.5, 6, 0]).all(axis=None)
    assert table.loc["seed", "margin"] == 3


def test_identical_texts_are_ties_that_nobody_pays_to_judge():
    evidence = study("sim,grafts=0")
    row = by_baseline(evidence).loc["best_contender"]
    assert row[["estimate", "ties", "identical", "margin"]].tolist() == [0.5, 6, 6, 0]
    assert not evidence.calls["step"].str.startswith("referee/best_contender").any()


def test_repeats_and_rows_with_one_text_are_one_idea():
    twins = [fk.Idea(IDEAS[0], id="a"), fk.Idea(IDEAS[0], id="b"), IDEAS[1]]
    evidence = study(ideas=twins, repeats=2)
    assert (by_baseline(evidence)[["n", "wins"]] == [2, 6]).all(axis=None)
    assert self_audit(evidence)["n"].tolist() == [2]


def test_each_way_is_charged_its_own_calls_and_never_the_referees():
    evidence = study(EXACT + PRICES, referee="sim,seed=1" + PRICES)
    table, calls = by_baseline(evidence), evidence.calls
    ladders = evidence.runs[evidence.runs["protocol"] == "ladder"]

    def cost(steps):
        return calls.loc[calls["step"].str.match(steps), "cost_usd"].sum() / len(IDEAS)

    assert table["baseline_calls"].tolist() == [0, 5, 2]
    assert table["baseline_cost_usd"].tolist() == pytest.approx([0, cost("contender|prescreen"), cost("round/1")])
    assert table["shipped_calls"].tolist() == pytest.approx([ladders["calls"].mean()] * 3)
    assert table["shipped_cost_usd"].tolist() == pytest.approx([ladders["cost_usd"].mean()] * 3)
    assert cost("round/1") > 0


class Unpriced:
    name = "unpriced"

    def complete(self, request):
        return Simulator(options=SimOptions(seed=2)).complete(request)


def test_an_unknown_cost_stays_unknown_in_the_ways_that_have_it():
    table = by_baseline(study(fk.Panel(EXACT + PRICES, critic=Unpriced())))
    assert math.isnan(table.loc["one_revision", "baseline_cost_usd"])
    assert table.loc["best_contender", "baseline_cost_usd"] > 0
    table = by_baseline(study(fk.Panel(EXACT + PRICES, auditor=Unpriced())))
    assert table["shipped_cost_usd"].isna().all()
    assert table["baseline_cost_usd"].notna().all()


def test_failed_referee_runs_are_counted_and_not_scored():
    evidence = study(referee="sim,garbles=1")
    table = by_baseline(evidence)
    assert (table[["failed", "n", "ties"]] == [6, 0, 0]).all(axis=None)
    assert table[["estimate", "margin", "shipped_cost_usd"]].isna().all(axis=None)
    assert self_audit(evidence)["merges"].tolist() == [0]


def test_a_referee_that_judged_or_audited_the_ladder_is_flagged():
    panels = [fk.Panel("sim", label="own"), fk.Panel("sim,seed=1", auditor="sim"), "sim,seed=1"]
    evidence = study(panels, referee="sim,label=independent", ideas=IDEAS[:2])
    assert self_audit(evidence)["referee_is_judge"].tolist() == [True, True, False]
    assert win_rates(evidence)["referee_is_judge"].tolist() == [True] * 6 + [False] * 3


def test_a_rung_that_flatters_its_merges_shows_as_a_gap():
    # The rung is shown the predecessor first, so favouring the second seat favours its own merge.
    row = self_audit(study("sim,noise=0,helps=0,grafts=1,conflicts=0,seat=-2")).iloc[0]
    assert row[["estimate", "merges", "own_gain", "referee_gain", "disagreement"]].tolist() == [2, 18, 1, -1, 1]
    assert self_audit(study()).iloc[0][["estimate", "disagreement"]].tolist() == [0, 0]


@pytest.mark.parametrize("analysis", [win_rates, self_audit])
def test_a_study_without_a_referee_gives_an_empty_table(analysis):
    full = analysis(study(ideas=IDEAS[:1]))
    for evidence in (study(referee=None, ideas=IDEAS[:1]), Evidence("made elsewhere")):
        assert analysis(evidence).empty
        pd.testing.assert_index_equal(analysis(evidence).columns, full.columns)
