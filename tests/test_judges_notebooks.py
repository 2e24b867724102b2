import base64
import subprocess
import sys

import marimo as mo
import pytest
from test_calibration import IDEAS, calibrated
from test_notebooks import HOSTILE, NOTEBOOKS, opened

import forgekit as fk
import forgekit.notebook as nb


def test_the_judges_notebook_opens_on_a_simulated_recommendation(tmp_path, monkeypatch):
    shown, names = opened("judges", tmp_path, monkeypatch)
    for expected in ("Simulated.", "use &#34;fair&#34;", "rewards jargon", "no better than chance", "judgments.csv"):
        assert expected in shown
    assert all(f"<td>{measure}</td>" in shown for measure in ("noise", "gaming", "discrimination"))

    judged, chart = names["judged"], names["probes"]
    (clicked, other) = judged.judgments.query("measure == 'ladder/jargon'")["run_id"][:2]
    chart._update({"chart1": {"run": {"run_id": [other]}}})
    words = nb.own_words(judged, chart.run())
    assert words.value == "Repeat 1, original first"
    assert judged[clicked]._stored.record.judgment.comparison.first_case.strongest_objection in words.text


def test_the_noise_floor_notebook_presets_its_sliders_from_the_calibration(tmp_path, monkeypatch):
    shown, names = opened("noise_floor", tmp_path, monkeypatch)
    for expected in ("Simulated.", "above the 1 that the ladder assumes", "Placebos against the cut", "judgments.csv"):
        assert expected in shown
    names["judge"]._update(["erratic"])
    sliders = nb.GateSliders(names["judge"].results())
    assert sliders.value == pytest.approx({"noise": 2.5, "seat": 1, "floor": 3}, abs=0.5)
    sliders._update({"noise": 1.5, "seat": 1, "floor": 1})
    assert "at floor 1 ships 40% of champions that are no better" in sliders.view().text


def test_a_judgments_file_is_analysed_and_has_no_words_to_read():
    file = nb.JudgmentsFile()
    assert file.results() is None
    file._update({"upload": [("mine.csv", base64.b64encode(b"item;judge;score\n1;j;2,5\n").decode())]})
    assert file.results().judgments["score"].tolist() == [2.5]
    with pytest.raises(mo.MarimoStopError) as stopped:
        nb.JudgeList(file.results())
    assert "need a calibration" in stopped.value.output.text


def test_hostile_text_stays_text_in_the_sliders_and_the_judges_words():
    results = calibrated([HOSTILE, *IDEAS[:2]], "sim,label=<img src=x> {noise}")
    first = results[results.judgments["run_id"].iloc[0]]
    for view in (nb.GateSliders(results), nb.own_words(results, first), nb.show(results)):
        assert "img src=x" in view.text
        assert "<img" not in view.text
    assert "With only 3 ideas" in nb.GateSliders(results).text


def test_the_sliders_say_when_nothing_preset_them():
    results = fk.calibrate(IDEAS[:2], "sim", writer="sim", measures="discrimination", progress=False)
    assert "defaults" in nb.GateSliders(results).text


def test_marimo_finds_no_fault_in_any_notebook():
    subprocess.run([sys.executable, "-m", "marimo", "check", "--strict", str(NOTEBOOKS)], check=True)
