"""marimo's `_update` is what a browser's message calls, so it stands for the user's hand here."""

import ast
import base64
import csv
import io
import runpy
from pathlib import Path

import marimo as mo
import pytest

import forgekit as fk
import forgekit.notebook as nb
from forgekit.notebook import controls, display

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
HOSTILE = "=1+1 <img src=x onerror=alert(1)> {budget} ![a](http://127.0.0.1:9/a.png)"


def opened(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs, names = runpy.run_path(str(NOTEBOOKS / f"{name}.py"))["app"].run()
    assert names["latest"]() is None
    assert list(tmp_path.iterdir()) == []
    return " ".join(mo.as_html(output).text for output in outputs if output is not None), names


@pytest.fixture(scope="module")
def results():
    ideas = [*nb.sample_ideas()[:5], HOSTILE]
    return fk.Study(ideas, ["sim", fk.Panel("sim,seed=1", label=HOSTILE)], lite=True).run(progress=False)


def test_the_study_notebook_opens_on_a_simulated_scorecard(tmp_path, monkeypatch):
    shown, names = opened("study", tmp_path, monkeypatch)
    assert names["results"].scorecard().set_index("line").loc["forced", "n"] == 48
    for expected in ("Simulated.", "acceptance standard", "The same idea, run again", "48 of 48 runs", "runs.csv"):
        assert expected in shown
    assert names["chart"].elements
    assert "Move a slider" in shown


def test_the_ladder_notebook_opens_on_simulated_audits(tmp_path, monkeypatch):
    shown, names = opened("ladder", tmp_path, monkeypatch)
    champions = (names["results"].runs["shipped"] == "champion").sum()
    for expected in ("Simulated.", f"shipped in {champions} of 48", "Margins against the noise band", "rungs.csv"):
        assert expected in shown
    assert names["chart"].elements


def test_the_idea_notebook_opens_on_a_simulated_memo(tmp_path, monkeypatch):
    shown, names = opened("idea", tmp_path, monkeypatch)
    for expected in (f"{names['run'].verdict}, with", "(simulated)", "What changed between versions", "Estimate for"):
        assert expected in shown


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.py")), ids=lambda path: path.stem)
def test_a_notebook_uses_only_what_is_promised(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names}
    assert imported <= {"marimo", "forgekit", "forgekit.notebook"}
    assert not [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_")]


def test_a_budget_serves_one_press(tmp_path):
    kept, study = [], fk.Study(nb.sample_ideas()[:9], "sim,price_in=1,price_out=5", protocol="machine")
    go_ahead = nb.GoAhead(study, tmp_path / "study")

    def after(**hand):
        go_ahead._update(hand)
        ending = go_ahead.run(kept.append).text
        return ending, fk.load(tmp_path / "study").calls["spent_usd"].sum() if kept else 0

    assert after(budget=0.1) == ("", 0)
    assert "set a budget" in after(budget=None, run=1)[0]
    ending, spent = after(budget=0.1, run=2)
    assert 0 < spent <= 0.1
    assert "stopped" in ending
    assert after() == after(run=3) == after(budget=5) == (ending, spent)
    assert "9 done" in after(run=4)[0]
    assert nb.Source(kept[0], kept[1]).results() is kept[1]


def test_the_source_offers_a_recording_and_any_folder(results, tmp_path, monkeypatch):
    monkeypatch.setattr(controls, "bundled", lambda name: tmp_path)
    assert list(nb.Source(results)["choice"].options) == ["Simulated"]
    fk.Study("Chase unpaid invoices", "sim", protocol="machine").run(tmp_path / "recorded", progress=False)
    source = nb.Source(results)
    assert source.results() is results
    source._update({"choice": list(source["choice"].options)[1]})
    assert len(source.results().runs) == 1
    source._update({"folder": str(tmp_path / "typo")})
    with pytest.raises(mo.MarimoStopError) as stopped:
        source.results()
    assert "not a study folder" in stopped.value.output.text


def test_an_uploaded_file_is_read_like_any_other():
    file = nb.IdeasFile()
    assert len(file.ideas()) == 48
    file._update({"upload": [("mine.csv", base64.b64encode(b"idea,tier\nA b c,weak\nD e f,\n").decode())], "first": 1})
    assert [(idea.text, idea.tier) for idea in file.ideas()] == [("A b c", "weak")]


def test_a_filter_narrows_every_frame(results):
    only = nb.Filter(results)
    only._update({"panel": ["sim"], "idea": "=1+1"})
    narrowed = only.results()
    assert narrowed.runs["idea"].tolist() == [HOSTILE] * 2
    assert set(narrowed.calls["run_id"]) == set(narrowed.runs["run_id"])
    assert len(narrowed.what_if(floor=2)) == 2


@pytest.mark.parametrize(("name", "protocol"), [("trajectories", "machine"), ("audit_margins", "ladder")])
def test_the_last_click_on_a_chart_picks_the_run(results, name, protocol):
    chart, run_ids = nb.RunChart(results, name), results.runs.loc[results.runs["protocol"] == protocol, "run_id"]
    assert chart.run() is None
    for key, run_id in zip(("chart0", "chart1", "chart0"), run_ids, strict=False):
        chart._update({key: {"run": {"run_id": [run_id]}}})
        assert chart.run().run_id == run_id


def test_what_if_sliders_decide_the_runs_again(results):
    sliders = nb.WhatIf(results)
    sliders._update({"floor": 6, "problem_reality": 50})
    assert sliders.frame().equals(results.what_if(floor=6, weights={"problem_reality": 50}))
    assert "would end as they did" in sliders.view().text


def test_hostile_text_stays_text(results):
    runs = [run for run in results if run.idea.text == HOSTILE]
    views = [nb.show(results, "scorecard", "comparison"), nb.notices(results), nb.Filter(results), mo.as_html(results)]
    views += [view for run in runs[:2] for view in (nb.transcript(run), nb.steps(results, run), mo.as_html(run))]
    shown = "".join(view.text for view in views)
    assert "&lt;img" in shown
    assert "<img" not in shown


def test_a_csv_keeps_formulas_as_text_and_numbers_as_numbers(results):
    frame = results.runs.assign(audit_margin=-2, **{"@note": " -cmd"})
    last = list(csv.DictReader(io.StringIO(display._csv(frame).decode("utf-8-sig"))))[-1]
    assert (last["idea"], last["'@note"], last["audit_margin"]) == (f"'{HOSTILE}", "' -cmd", "-2")
