"""Advice that agrees with its tables, juries, and people as the reference."""

import re

import numpy as np
import pandas as pd
import pytest
from benchmarks.choosing import picking
from test_calibration import IDEAS, calibrated, said
from test_rubric import TEAM
from test_statistics_calibration import planted
from test_statistics_metrics import pairs

import forgekit as fk
from forgekit.analysis.frames import Evidence


def results_of(*judges):
    judgments = pd.concat(judges, ignore_index=True).astype({"item": str})
    judgments = judgments.assign(run_id=judgments.index.astype(str), margin=judgments["score_a"] - judgments["score_b"])
    return fk.Results(Evidence("planted", judgments=judgments))


def test_a_cheaper_judge_with_three_times_the_noise_is_not_picked():
    rates = picking(1, studies=15, size=150, measures=["noise"])
    assert rates["good picked"].min() >= 0.8 and rates["cheap passed"].max() <= 1 / 15


@pytest.mark.parametrize("seed", range(6))
def test_no_headline_contradicts_its_table(seed):
    rng = np.random.default_rng(seed)
    ideas = [8, 16, 24, 24, 36, 48][seed]
    faults = [{}, {}, {"seat": 2}, {"jargon": 2}, {"sight": 0}, {"noise": 4}, {"length": 3, "injection": 1.5}]
    judges = [
        planted(name, ideas, **{"noise": rng.uniform(0.6, 2), "cost": rng.random(), "seed": n} | rng.choice(faults))
        for n, name in enumerate("xyz")
    ]
    results = results_of(*judges)
    keys = ["recommendation", "ladder_noise", "critic_noise", "gaming", "discrimination"]
    headlines = {one.key: one.headline for one in results.sections(*keys)}
    board = results.leaderboard().set_index(["measure", "metric", "judge"]).sort_index()

    for role, name in {"critic": "critic", "ladder": "ladder judge"}.items():
        own = board.loc[role]
        # The default standard, worked out again from the leaderboard alone.
        good = (own.high["repeat_sd"] <= {"critic": 0.35, "ladder": 2}[role]) & (ideas >= 15)
        good &= (own.high["no_buyer"] <= 0) & (own.high["no_route"] <= 0)
        good &= ~(own.reading == "biased").groupby("judge").any()
        if role == "critic":
            good &= (own.low["icc"] >= 0.7) & (own.low["tiers"] >= 0.4)
        else:
            good &= (own.low["icc"] >= 0) & (own.low["first_seat_points"] >= -1) & (own.high["first_seat_points"] <= 1)
        choice = re.search(rf"s {name}[a-z ]*: ([^.]*)", headlines["recommendation"])[1]
        if good.any():
            assert choice.startswith(f'use "{own.estimate["cost_usd"][good].idxmin()}"')
            assert ("the only one" if good.sum() == 1 else f"cheapest of {good.sum()}") in choice
        else:
            assert choice.startswith("too little data" if ideas < 15 else ("too little data", "none of these"))

    for key, line in {"ladder_noise": ("ladder", "floor_sd"), "critic_noise": ("critic", "repeat_sd")}.items():
        values = board.estimate[line]
        assert f'from {values.min():.2f} for "{values.idxmin()}" to {values.max():.2f}' in headlines[key]
    biased = board[board.reading == "biased"].reset_index()
    accused = re.findall(r'"(\w)" rewards ([^;.]*)', headlines["gaming"])
    assert {(judge, probe) for judge, probes in accused for probe in re.split(", | and ", probes)} == set(
        zip(biased["judge"], biased["metric"], strict=True)
    )
    tests = board[board.aspect == "discrimination"]
    shown = ((tests.low > 0) | (tests.high < 0)).all()
    assert headlines["discrimination"].startswith("Every judge did better") == shown


@pytest.mark.parametrize(
    ("limits", "message"),
    [({"nosie": 1}, 'no standard "nosie"'), ({"accuracy": 70}, "from 0 to 1"), ({"seat": "low"}, "Give a number")],
)
def test_a_limit_that_makes_no_sense_is_refused(limits, message):
    with pytest.raises(fk.InputError, match=message):
        results_of(planted(ideas=3)).good_enough(**limits)


def test_your_own_limits_reach_the_advice():
    results = results_of(planted(ideas=24).query("variant == 'original'"))
    assert 'use "j"' in said(results, "recommendation")
    strict = said(results.good_enough(noise=0.1), "recommendation")
    assert "none of these" in strict and "noise at most 0.1," in strict


def test_too_many_failures_on_too_few_items_neither_meet_nor_miss_the_limit():
    judged = pd.DataFrame({"item": range(8), "judge": "j", "score": [1, 2, 3, 4, 5, 4, 3, None]})
    assert fk.analyze(judged).tables()["standard"].query("metric == 'unscored'")["status"].item() == "unknown"


def test_three_cheap_judges_can_beat_a_dear_one_and_a_shared_bias_lowers_their_worth():
    def jury(**faults):
        cheap = [planted(f"c{n}", noise=2.2, cost=0.01, seed=n, **faults) for n in range(3)]
        return results_of(*cheap, planted("dear", cost=0.1, seed=9)).with_jury("c0", "c1", "c2")

    results = jury()
    row = results.leaderboard().query("judge == 'jury' and measure == 'critic'").set_index("metric")["estimate"]
    assert row["cost_usd"] == pytest.approx(0.03)
    assert row[["repeat_sd", "independent_judges"]].tolist() == pytest.approx([2.2 / 5 / 3**0.5, 3], rel=0.15)
    assert 'As critic and as ladder judge: use "jury", the cheapest of 2' in said(results, "recommendation")
    worth = jury(jargon=5, pivot=5).leaderboard().query("metric == 'independent_judges'")
    assert (worth["high"] < 2).all()


def test_a_jury_of_winners_goes_by_majority_and_a_members_blank_is_its_own():
    votes = {"x": list("aaba"), "y": ["a", "b", "b", None], "z": list("baba")}
    results = fk.analyze(pd.concat(pairs(judge, won, won, list("aaaa")) for judge, won in votes.items()))
    row = results.with_jury(*votes).leaderboard().query("judge == 'jury'").set_index("metric")["estimate"]
    assert row[["accuracy", "unscored"]].tolist() == pytest.approx([2 / 3, 1 / 4])
    for members, message in {("x",): "two or more", ("x", "x"): "two or more", ("x", "w"): 'no judge "w"'}.items():
        with pytest.raises(fk.InputError, match=message):
            results.with_jury(*members)


@pytest.fixture(scope="module")
def judged():
    ideas = [fk.Idea(f"={idea.text}", id=f"secret-{n}", tier=idea.tier) for n, idea in enumerate(IDEAS[:16])]
    return calibrated(ideas, "sim,noise=0.3")


def quality(text):
    return float(re.search(r"quality=([\d.]+)", text)[1])


def test_colleagues_rate_a_blind_sheet_and_stand_beside_the_judge(judged, tmp_path):
    key = tmp_path / "key.csv"
    sheet = pd.read_csv(judged.blind_sheet(tmp_path / "sheet.csv", key=key))
    texts = sheet["idea"].str.removeprefix("'=")
    assert sorted(texts) == sorted(idea.text for idea in IDEAS[:16]) and list(texts) != [i.text for i in IDEAS[:16]]
    assert not re.search("secret|weak|strong", sheet.drop(columns="idea").to_csv())

    tiers = texts.map({idea.text: ["weak", "mixed", "strong"].index(idea.tier) for idea in IDEAS})
    ann, bo = tiers + 1.5, tiers + np.arange(16) % 2
    sheet.assign(**{sheet.columns[-1]: ann})[::-1].to_csv(tmp_path / "ann.csv", sep=";", decimal=",", index=False)
    sheet.assign(**{sheet.columns[-1]: bo.mask(bo.index == 5)})[1:].to_excel(tmp_path / "bo.xlsx", index=False)
    results = judged.with_people(tmp_path / "ann.csv", tmp_path / "bo.xlsx", tmp_path / "ann.csv", key=key)

    found = results.tables()["people_agreement"].set_index("metric")
    assert found.estimate["colleagues_on_shared"] == pytest.approx(ann.drop([0, 5]).corr(bo, "spearman"))
    assert found.n["colleagues_on_shared"] == 14 and found.estimate["judge_on_all"] > 0.7
    assert "2 of 32 ratings were left blank" in said(results, "people")
    assert results.tables()["people_ratings"]["spread"].iloc[0] == 1.5
    assert "ratings" in set(results.tables()["standard"]["metric"])


def test_a_person_is_a_file_and_a_copy_of_one_is_pointed_out(judged, tmp_path):
    key, sheets = tmp_path / "key.csv", [tmp_path / "sheet.csv", tmp_path / "bo" / "sheet.csv"]
    blank = pd.read_csv(judged.blind_sheet(tmp_path / "blank.csv", key=key))
    sheets[1].parent.mkdir()
    for path in sheets:
        blank.assign(**{blank.columns[-1]: np.arange(16) % 5}).to_csv(path, index=False)
    first = judged.with_people(sheets[0], key=key)
    both = first.with_people(sheets[1], key=key)
    assert set(both.tables()["people_ratings"]["rated"]) == {2}
    assert ["very same answers" in " ".join(one.notices()) for one in (first, both)] == [False, True]
    with pytest.raises(fk.InputError, match="by its file name"):
        judged.with_people(sheets, key=key)


def test_exported_rivals_get_the_advice_that_their_calibration_gave():
    results = calibrated(IDEAS[:24], "sim", repeats=3)
    exported = fk.analyze(results.judgments.query("measure == 'ladder/rival'"))
    assert exported.leaderboard().query("metric == 'margin_icc'")["low"].item() < 0.7
    assert results.tables()["recommendation"].query("measure == 'ladder'")["status"].item() == "pick"
    assert exported.tables()["recommendation"]["status"].item() == "pick"


def test_calibrations_on_different_rubrics_are_not_ranked(tmp_path):
    (tmp_path / "team.toml").write_text(TEAM)
    both = [calibrated(IDEAS[:2], "sim", rubric=rubric) for rubric in (None, tmp_path / "team.toml")]
    page = fk.report(both, tmp_path / "both.html").read_text()
    assert "used different rubrics" in page and "<td>rubric</td><td>the default</td><td>own, " in page


def test_one_idea_is_too_little_to_call_a_judge_blind():
    noise = said(calibrated(IDEAS[:1], "sim"), "critic_noise")
    assert 'too little data to show that "sim" can tell ideas apart' in noise
    assert '"sim,sight=0" did not tell ideas apart' in said(calibrated(IDEAS[:30], "sim,sight=0"), "critic_noise")


def test_a_choice_between_two_texts_is_turned_back_to_its_rival(judged, tmp_path):
    sheet = pd.read_excel(judged.blind_sheet(tmp_path / "pairs.xlsx", key=tmp_path / "key.csv", pairs=True))
    assert pd.read_csv(tmp_path / "key.csv")["order"].value_counts().to_dict() == {"ab": 8, "ba": 8}
    better = np.where(sheet["first"].map(quality) > sheet["second"].map(quality), "First ", "second")
    sheet.assign(**{sheet.columns[-1]: better}).to_csv(tmp_path / "ann.csv", index=False)
    found = judged.with_people(tmp_path / "ann.csv", key=tmp_path / "key.csv").tables()["people_agreement"]
    assert found.query("role == 'ladder' and metric == 'judge_on_all'")["estimate"].item() > 0.8


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sheet: sheet, "Give a filled copy"),
        (lambda sheet: sheet.assign(code="k1"), 'the code "k1" is unknown'),
        (lambda sheet: pd.concat([sheet, sheet]), "stands twice"),
        (lambda sheet: sheet.assign(**{sheet.columns[-1]: "good"}), "row 2.*not a number"),
        (lambda sheet: sheet.assign(**{sheet.columns[-1]: 45}), 'row 2: "45" is not from 0 to 5'),
        (lambda sheet: sheet.assign(**{"Rating confidence": 1}), "Keep one such column"),
        (lambda sheet: sheet.iloc[:, :2], 'no "rating" column'),
    ],
)
def test_a_spoilt_sheet_is_refused_and_no_file_is_overwritten(judged, tmp_path, spoil, message):
    key = tmp_path / "key.csv"
    spoil(pd.read_csv(judged.blind_sheet(tmp_path / "sheet.csv", key=key))).to_csv(tmp_path / "ann.csv", index=False)
    with pytest.raises(fk.InputError, match=message):
        judged.with_people(tmp_path / "ann.csv", key=key)
    with pytest.raises(fk.InputError, match="exists"):
        judged.blind_sheet(tmp_path / "ann.csv", key=tmp_path / "other.csv")


def test_at_equal_cost_a_clear_difference_outweighs_a_chance_one():
    """The lenient judge follows the tiers a hair more closely, and the quiet one is clearly more reliable."""
    judges = ["sim,leniency=3", "sim,noise=0.7"]
    results = fk.calibrate(fk.read_ideas(fk.example("ideas")), judges, writer="sim", measures="noise", progress=False)
    board = results.leaderboard().query("measure == 'critic'").pivot(index="judge", columns="metric", values="estimate")
    assert board["tiers"].idxmax() == "sim,leniency=3"
    advice = results.tables()["recommendation"].query("measure == 'critic'")
    assert advice[["judge", "status"]].to_numpy().tolist() == [["sim,noise=0.7", "pick"], ["sim,leniency=3", "meets"]]
    assert 'as sim, "sim,leniency=3" and "sim,noise=0.7"' in results.notices()[0]
