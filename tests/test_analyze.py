import json

import numpy as np
import pandas as pd
import pytest
from test_report import text
from test_statistics_metrics import DATA, REFERENCE, scores

import forgekit as fk
from forgekit import cli
from forgekit.views import judge_sections

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public reference data is not in ../shared/data")


def repeated(judge="j", scale=1.0, items=20):
    rng = np.random.default_rng(0)
    return scores(scale * (rng.normal(size=(items, 1)) + 0.3 * rng.normal(size=(items, 3))), judge)


@needs_data
@pytest.mark.parametrize(("name", "judge", "expected"), REFERENCE)
def test_json_gives_the_reference_values_in_the_promised_shape(name, judge, expected, capsys):
    assert cli.main(["analyze", str(DATA / f"{name}.csv"), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["judges"]
    for metric, value in expected.items():
        found = printed["judges"][judge][metric]
        assert list(found) == ["estimate", "low", "high", "n"]
        assert f"{found['estimate']:.{len(value) - 2}f}" == value
        assert found["low"] < found["estimate"] < found["high"]


@needs_data
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("llmbar_natural", 'Use "GPT-4".'),
        ("prometheus_repeats", "SD over repeats: 0.51 (95% interval 0.47 to 0.56; 80 clusters)"),
        ("qlora_guanaco", "favours the first seat"),
        ("krippendorff_2011", "7 of 48 judgments went unscored"),
        ("shrout_fleiss_1979", "With only 6 items"),
    ],
)
def test_the_terminal_and_the_report_say_the_same(name, expected, tmp_path, capsys):
    assert cli.main(["analyze", str(DATA / f"{name}.csv"), "--out", str(tmp_path / "report.html")]) == 0
    assert expected in " ".join(capsys.readouterr().out.split())
    assert expected in text((tmp_path / "report.html").read_text("utf-8"))


def test_a_command_that_prints_and_reports_analyses_once(tmp_path, monkeypatch):
    boards, leaderboard = [], judge_sections.leaderboard
    monkeypatch.setattr(judge_sections, "leaderboard", lambda *given: boards.append(1) or leaderboard(*given))
    repeated().to_csv(tmp_path / "j.csv", index=False)
    assert cli.main(["analyze", str(tmp_path / "j.csv"), "--out", str(tmp_path / "report.html")]) == 0
    assert len(boards) == 1


def test_a_scale_of_any_size_keeps_its_digits():
    tiny = repeated(scale=0.001)
    sd = tiny.groupby("item")["score"].var().mean() ** 0.5
    assert f"SD over repeats: {sd:.5f} (95% interval" in " ".join(str(fk.analyze(tiny)).split())


def test_what_is_undefined_says_why_in_items_not_ideas():
    printed = " ".join(str(fk.analyze(scores(np.full((20, 2), 3.0)))).split())
    assert "Reliability (ICC): undefined (the judge gave every item the same score)" in printed
    assert "None of these" in printed


def test_too_many_judges_or_measures_are_cut_and_it_says_so(monkeypatch):
    monkeypatch.setattr(judge_sections, "MOST_JUDGES", 2)
    monkeypatch.setattr(judge_sections, "MOST_MEASURES", 1)
    judges = pd.concat([repeated("idle", items=5), repeated("one"), repeated("two")])
    printed = " ".join(str(fk.analyze(pd.concat([judges.assign(measure="m"), judges[:9].assign(measure="n")]))).split())
    assert "Only the 2 busiest of 3 judges" in printed
    assert "Only the 1 busiest of 2 measures" in printed
    assert "idle" not in printed


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"score": [1, 2]}, "Too little data"),
        ({"score": [None, None]}, '"a" left 100% of its judgments unscored'),
        ({"order": "ab", "winner": [None, None]}, '"a" left 100% of its judgments unscored'),
        ({"order": ["ab", "ba"], "winner": "tie", "gold": "a"}, "Too little data"),
        ({"score": [1, 2], "measure": ["critic", "ladder"]}, "too little data"),
    ],
)
def test_two_judges_with_nothing_in_common_get_a_page(columns, advice, tmp_path):
    results = fk.analyze(pd.DataFrame({"item": ["x", "y"], "judge": ["a", "b"], **columns}))
    assert advice in text(fk.report(results, tmp_path / "report.html").read_text("utf-8"))
