"""marimo's `_update` is what a browser's message calls, so it stands for the user's hand here."""

import ast
import base64
import csv
import io
import re
import runpy
import subprocess
import sys
from pathlib import Path

import marimo as mo
import pytest

import forgekit as fk
import forgekit.notebook as nb
from forgekit.notebook import display, spending
from forgekit.views import theme

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
WIDGETS = Path(nb.__file__).parent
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


def test_the_study_notebook_opens_on_the_large_model(tmp_path, monkeypatch):
    shown, names = opened("study", tmp_path, monkeypatch)
    assert names["by_round"]["n"].tolist() == [18, 14, 14, 2]
    assert names["kept"].set_index("tier")["estimate"].to_dict() == {"weak": 0, "mixed": 0, "strong": 0.75}
    assert "Simulated." not in shown


def test_the_ladder_notebook_opens_on_the_large_model(tmp_path, monkeypatch):
    shown, names = opened("ladder", tmp_path, monkeypatch)
    assert "2 of 9 audited ladders" in shown
    assert names["rates"].sort_values("rung")["estimate"].tolist() == pytest.approx([0, 0, 1 / 7])


def test_the_shortlist_notebook_marks_the_ideas_that_luck_decides(tmp_path, monkeypatch):
    shown, names = opened("shortlist", tmp_path, monkeypatch)
    places = names["ranked"]["place"]
    assert list(dict.fromkeys(places)) == ["in", "luck", "out"]
    assert (places == "in").sum() < 5 < (places != "out").sum()
    assert f"In or out by luck: {(places == 'luck').sum()}" in shown


@pytest.mark.parametrize(
    "path", [*sorted(NOTEBOOKS.glob("*.py")), *sorted(WIDGETS.glob("*.py"))], ids=lambda path: path.name
)
def test_notebooks_and_widgets_use_public_names_only(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            assert all(one.name in ("forgekit", "forgekit.notebook") for one in node.names if "forgekit" in one.name)
        elif isinstance(node, ast.ImportFrom) and node.module == "forgekit":
            assert {one.name for one in node.names} <= set(fk.__all__)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            assert "forgekit" not in node.module or node.module.startswith("forgekit.notebook")
        elif isinstance(node, ast.Attribute) and re.fullmatch("_[a-z].*", node.attr):
            assert ast.unparse(node.value) == "self"


@pytest.mark.parametrize("name", sorted(path.stem for path in NOTEBOOKS.glob("*.py")))
def test_a_notebook_shows_simulated_panels_or_says_that_they_are_not_its_kind(name, results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    memory = {"latest": lambda: results, "keep": print, "reopened": dict, "reopen": print}
    outputs, _ = runpy.run_path(str(NOTEBOOKS / f"{name}.py"))["app"].run(defs=memory)
    shown = " ".join(mo.as_html(output).text for output in outputs if output is not None)
    assert "Simulated." in shown
    assert "<img" not in shown
    assert ("runs.csv" in shown) == (name != "judges")


def test_marimo_finds_no_fault_in_any_notebook():
    subprocess.run([sys.executable, "-m", "marimo", "check", "--strict", *NOTEBOOKS.glob("*.py")], check=True)


def test_a_verdict_has_the_reports_colour():
    assert (
        dict(zip(nb.verdict_colours()["domain"], nb.verdict_colours()["range"], strict=True)) == theme.VERDICT_COLOURS
    )


def test_only_a_press_spends_and_a_double_click_is_one(tmp_path, monkeypatch):
    kept, study = [], fk.Study(nb.sample_ideas()[:9], "sim,price_in=1,price_out=5", protocol="machine")
    go_ahead = nb.GoAhead(study, tmp_path / "study")
    monkeypatch.setattr(spending, "_DOUBLE_CLICK", 1000)

    def after(**hand):
        go_ahead._update(hand)
        ending = go_ahead.run(kept.append).text
        return ending, fk.load(tmp_path / "study").calls["spent_usd"].sum() if kept else 0

    assert after(budget=0.1)[1] == 0
    assert "set a budget" in after(budget=None, run=1)[0]
    ending, spent = after(budget=0.1, run=2)
    assert 0 < spent <= 0.1
    assert str(study.estimate(tmp_path / "study")) in ending
    assert after() == after(run=3) == after(budget=5) == (ending, spent)
    ending = after(max_calls=1, run=4)[0]
    assert "Most calls" in ending
    assert "max_calls" not in ending
    assert "9 done" in after(max_calls=None, run=5)[0]
    assert nb.Source(kept[0], kept[1]).results() is kept[1]


def upload(name, text):
    return [(name, base64.b64encode(text.encode()).decode())]


def pressed(form, **fields):
    """The results, after these fields are filled in and Run is pressed."""
    form._update(fields)
    kept, go_ahead = [], form.go_ahead()
    go_ahead._update({"run": 1, "budget": 50})
    ending = go_ahead.run(kept.append).text
    assert kept, ending
    return kept[0]


def test_the_last_choice_of_source_wins(results, tmp_path):
    source = nb.Source(lambda: results, opens_on="ladder", judgments=True)

    def showing(**hand):
        source._update(hand)
        return source.showing(source.results()).text

    assert "9 ladders" in showing()
    assert "18 state-machine runs" in showing(folder=str(fk.example("machine")))
    assert "mine.csv. 1 judgment" in showing(upload=upload("mine.csv", "q;judge;score\n1;j;2,5\n"), item="q")
    assert "A simulator" in showing(choice=["Simulated"])
    with pytest.raises(mo.MarimoStopError) as stopped:
        showing(folder=str(tmp_path / "typo"))
    assert "not a study folder" in stopped.value.output.text


def test_other_ideas_are_never_pooled_with_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    form, own = nb.StudyForm("machine"), upload("mine.csv", "idea\nRotas for night vets\n")
    samples, mine = pressed(form, first=2), pressed(form, upload=own)
    assert samples.folder != mine.folder
    for results in (mine, pressed(form, out=str(samples.folder))):
        assert results.runs["idea"].tolist() == ["Rotas for night vets"]


def test_a_filled_form_goes_on_in_its_folder_only_with_its_ideas_and_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = pressed(nb.StudyForm("machine"), first=2, banned_words="platform, marketplace")

    def again(**fields):
        return pressed(nb.StudyForm("machine", like=first), **fields)

    assert again(repeats=2).folder == again(first=1).folder == first.folder
    assert again(path=str(fk.example("ideas")), first=3).folder == first.folder
    other = again(upload=upload("mine.csv", "idea\nRotas for night vets\n"))
    assert len({first.folder, other.folder, again(keeper_line=4.5).folder}) == 3
    assert fk.load(first.folder).runs["idea_id"].nunique() == 3
    form = nb.StudyForm("machine", like=first)
    form._update({"keeper_line": 4.4})
    assert "keeper line was 4.0, now 4.4). So this is a new study" in form.go_ahead().run(print).text


@pytest.mark.parametrize(("typed", "banned"), [("", ()), ("app, platform", ("app", "platform"))])
def test_the_constraints_in_force_are_those_that_the_form_shows(tmp_path, monkeypatch, typed, banned):
    monkeypatch.chdir(tmp_path)
    constraints = fk.Constraints(banned_words=["platform", "marketplace"])
    first = fk.Study("Rotas for vets", "sim,seed=4", protocol="machine", constraints=constraints).run("a")
    for like in (first, next(iter(first))):
        form = nb.StudyForm("machine", like=like, settings_of=first, idea="")
        assert (form.value["banned_words"], form.value["models"]) == ("platform\nmarketplace", "sim,seed=4")
        (run,) = pressed(form, banned_words=typed)
        assert run.idea.constraints.banned_words == banned


def test_an_edit_of_the_form_keeps_the_budget_and_tells_of_a_press_that_it_overtook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    form, kept = nb.StudyForm("machine", idea="Rotas for vets"), []
    form.go_ahead()._update({"budget": 3, "run": 1})
    go_ahead = form.go_ahead()
    assert "The form changed as you pressed Run" in go_ahead.run(kept.append).text
    assert (go_ahead.value["budget"], kept) == (3, [])
    go_ahead._update({"run": 1})
    assert "1 done" in go_ahead.run(kept.append).text
    assert "The form changed" not in form.go_ahead().run(kept.append).text


def test_an_upload_of_judgments_can_name_its_clusters():
    file = nb.JudgmentsFile()
    file._update({"upload": upload("j.csv", "item,judge,score,paper\n1,j,2,a\n2,j,3,a\n"), "cluster": "paper"})
    assert file.results().judgments["cluster"].tolist() == ["a", "a"]


def test_a_shortlist_names_ideas_that_have_no_id_by_their_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = fk.Study(["Rotas for night vets"], "sim", protocol="score").run(progress=False)
    memory = {"latest": lambda: results, "keep": print, "reopened": dict, "reopen": print}
    _, names = runpy.run_path(str(NOTEBOOKS / "shortlist.py"))["app"].run(defs=memory)
    assert "Rotas for night vets" in names["ranked"]["name"].item()


def test_the_form_reaches_the_settings_of_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fields = {"first": 1, "protocol": ["both"], "rounds": ["3"], "keeper_line": 4.5, "weights": "Problem reality: 3"}
    fields |= {"audit": ["the tested audit"], "floor": 2, "referee": "sim,seed=2", "axes": "a: x\nb: y\nc: z"}
    results = pressed(nb.StudyForm("machine", "both"), **fields, auditor="sim,seed=1", screen=False)
    machine, ladder, _ = results
    assert (machine.settings["rounds"], machine.settings["keeper_line"]) == (3, 4.5)
    assert machine.settings["weights"]["problem_reality"] == 3
    assert results.runs.set_index("run_id").loc[ladder.run_id, ["audit", "floor"]].tolist() == ["tested", 2]
    assert len(results.rungs) == 2
    assert len(results.baselines)
    assert "screening" not in set(results.calls["kind"])
    again = nb.StudyForm("machine", "both", like=results).go_ahead()
    assert "Nothing is left to run" in again.run(print).text


@pytest.mark.parametrize(
    "fields",
    [
        {"repeats": 0},
        {"repeats": None},
        {"models": ""},
        {"weights": "nonsense"},
        {"weights": "Nonsense: 3"},
        {"keeper_line": 2},
        {"keeper_line": 9},
        {"floor": -1},
        {"floor": 1.5},
        {"axes": "one"},
        {"calibration": "nowhere"},
        {"rubric": "nowhere.toml"},
        {"path": "nowhere.csv"},
        {"upload": upload("mine.csv", "a,b\n1,2\n")},
        {"first": 0},
    ],
    ids=str,
)
def test_bad_input_gets_one_line_with_no_flag_or_keyword(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    form = nb.StudyForm("both")
    form._update({"first": 2} | fields)
    with pytest.raises(mo.MarimoStopError) as stopped:
        form.go_ahead()
    said = re.sub(f"<.*?>|{re.escape(str(tmp_path))}", "", stopped.value.output.text)
    assert said
    assert not re.search(r"--\w|\w=|\w_\w|None|: Input", said), said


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
    chart._update({"chart1": {"run": {"run_id": ["of the results before"]}}})
    assert chart.run().run_id == run_id


def test_what_if_sliders_decide_the_runs_again(results):
    sliders = nb.WhatIf(results)
    sliders._update({"floor": 6, "problem_reality": 50})
    assert sliders.frame().equals(results.what_if(floor=6, weights={"problem_reality": 50}))
    assert "would end as they did" in sliders.view().text


def test_hostile_text_stays_text(results):
    runs = [run for run in results if run.idea.text == HOSTILE]
    views = [nb.show(results, "scorecard", "comparison"), nb.notices(results), nb.Filter(results), mo.as_html(results)]
    views += [nb.analysis(results, results.runs, HOSTILE), nb.headline(HOSTILE), nb.RunList(results)]
    views += [view for run in runs[:2] for view in (nb.transcript(run), nb.steps(results, run), mo.as_html(run))]
    shown = "".join(view.text for view in views)
    assert "&lt;img" in shown
    assert "<img" not in shown
    assert "Simulated." in nb.analysis(results, "A sentence").text


def test_a_csv_keeps_formulas_as_text_and_numbers_as_numbers(results):
    frame = results.runs.assign(audit_margin=-2, **{"@note": " -cmd"})
    last = list(csv.DictReader(io.StringIO(display._csv(frame).decode("utf-8-sig"))))[-1]
    assert (last["idea"], last["'@note"], last["audit_margin"]) == (f"'{HOSTILE}", "' -cmd", "-2")
