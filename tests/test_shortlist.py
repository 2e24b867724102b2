"""Scoring and ranking ideas as given, the exported sheet, and the author's answers."""

import csv
import json
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from loopback import SONNET, ideas
from scipy import stats
from scripts import SEED, Script, critique
from test_report import text

import forgekit as fk
from forgekit import cli
from forgekit.claims import added_figures

SAMPLES = fk.read_ideas(fk.example("ideas"))


def scored(given=SAMPLES[:8], model="sim", out=None, **options):
    return fk.Study(given, model, **{"protocol": "score", "repeats": 3} | options).run(out, progress=False)


def test_taking_ideas_further_pays_nothing_twice(server, tmp_path):
    spend = {"out": tmp_path / "s", "budget": 9, "progress": False}
    first = fk.Study(ideas(4), SONNET, protocol="score").run(**spend).ideas
    assert len(server.calls) == 4
    further = fk.Study(ideas(2), SONNET, protocol="machine", rounds=3).run(**spend, cache=tmp_path / "other")
    assert (server.paid_twice, further.runs["spent_usd"].sum()) == (0, pytest.approx(server.billed))
    assert further.ideas[["idea_id", "score", "repeats"]].equals(first[["idea_id", "score", "repeats"]])
    assert further.ideas["verdict"].notna().sum() == 2
    with pytest.raises(fk.InputError, match="other weights"):
        fk.Study(ideas(2), SONNET, protocol="score", weights={"user_need": 50}).estimate(tmp_path / "s")


def test_the_interval_is_that_of_a_one_way_analysis_of_variance():
    results = scored()
    scores = results.runs.pivot(index="idea_id", columns="repeat", values="score")
    half = stats.t.ppf(0.975, 16) * np.sqrt(scores.var(axis=1).mean() / 3)
    table = results.ideas.set_index("idea_id")
    assert table["low"].to_dict() == pytest.approx((scores.mean(axis=1) - half).to_dict())
    assert table["score"].is_monotonic_decreasing
    for row in table.itertuples():
        assert row.best_rank == 1 + (table["score"] > row.score + half * 2**0.5).sum() <= row.rank <= row.worst_rank


@pytest.mark.parametrize(
    ("model", "repeats", "why"), [("sim", 1, "one repeat"), ("sim,noise=0", 2, "no repeat differed")]
)
def test_without_noise_to_measure_there_is_no_interval_and_it_says_why(model, repeats, why):
    table = scored(model=model, repeats=repeats).ideas
    assert table[["low", "high", "best_rank"]].isna().all(axis=None)
    assert table["note"].str.startswith(why).all()


def test_more_repeats_of_a_few_ideas_give_every_idea_an_interval(tmp_path):
    scored(out=tmp_path, repeats=1)
    table = scored(SAMPLES[:3], out=tmp_path, repeats=4).ideas
    widths = (table["high"] - table["score"]).groupby(table["repeats"]).max()
    assert widths[1] == pytest.approx(2 * widths[4])


def test_the_score_is_of_the_idea_as_given_and_the_best_text_has_its_own():
    results = fk.load(fk.example("machine"))
    table, runs = results.ideas.set_index("idea_id"), results.runs.set_index("idea_id")
    assert table["score"].to_dict() == runs["first_score"].to_dict()
    assert all(
        (table.loc[run.idea.id, ["best_text", "best_score"]] == [run.text, run.best_score]).all() for run in results
    )
    assert str(results).index("Which ideas?") < str(results).index("Verdicts")


@pytest.mark.parametrize(
    ("verdicts", "usual", "agreement"),
    [(["PARK", "KEEPER", "PARK"], "PARK", 2 / 3), (["KEEPER", "REJECT"], "REJECT", 0.5)],
)
def test_the_usual_verdict_is_the_commonest_or_else_the_harsher(verdicts, usual, agreement):
    results = scored(SAMPLES[:1], protocol="machine", repeats=len(verdicts))
    runs = results.runs.assign(verdict=verdicts, blocker=verdicts)
    row = fk.Results(replace(results._evidence, runs=runs)).ideas.iloc[0]
    assert (row["verdict"], row["blocker"], row["agreement"]) == (usual, usual, agreement)


def test_any_study_has_a_row_for_each_idea():
    ladders = scored(SAMPLES[:2], protocol="ladder", repeats=1, lite=True)
    assert ladders.ideas["best_text"].tolist() == [run.text for run in ladders]
    assert scored(SAMPLES[:2], "sim,garbles=1").ideas["note"].str.startswith("no critique").tolist() == [True] * 2
    judged = fk.calibrate(SAMPLES[:3], "sim", writer="sim", measures="noise", repeats=2, progress=False)
    assert judged.ideas["rank"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_one_command_ranks_a_workbook_under_its_own_ids_and_headers(tmp_path, suffix, capsys):
    header = ["Applicant", "Pitch", "Phone", "Score", "Ask", "=Notes"]
    rows = [[f"Zoë {n}", idea.text, "007", "1.10", 5000 + n, "=1+1"] for n, idea in enumerate(SAMPLES)]
    book = openpyxl.Workbook()
    for row in (header, *rows):
        book.active.append(row)
    for cell in book.active["F"]:
        cell.data_type = "s"
    book.save(tmp_path / "in.xlsx")
    command = ["study", tmp_path / "in.xlsx", "--column", "Pitch", "--id-column", "Applicant", "--model", "sim"]
    command += ["--protocol", "score", "--repeats", "2", "--out", tmp_path / "s", "--export"]
    assert cli.main([*map(str, command), str(tmp_path / "in.xlsx")]) == 2
    assert cli.main([*map(str, command), str(tmp_path / "out.pdf")]) == 2
    assert not (tmp_path / "s").exists()
    out = tmp_path / f"out.{suffix}"
    assert cli.main([*map(str, command), str(out)]) == 0

    if suffix == "xlsx":
        cells = list(openpyxl.load_workbook(out).active.rows)
        assert "f" not in {cell.data_type for row in cells for cell in row}
        names, *written = [[cell.value for cell in row] for row in cells]
    else:
        names, *written = csv.reader(out.read_text("utf-8-sig").splitlines(keepends=True))
        names[5], written[0][5], written[0][4] = names[5].removeprefix("'"), written[0][5][1:], int(written[0][4])
    best = fk.load(tmp_path / "s").ideas.iloc[0]
    assert (names[:6], len(written)) == (header, 48)
    assert written[0][:6] == next(row for row in rows if row[0] == best["idea_id"])
    assert float(written[0][names.index("score (forgekit)")]) == pytest.approx(best["score"], abs=1e-3)
    assert best["idea_id"] in capsys.readouterr().out
    page = (tmp_path / "s" / "report.html").read_text("utf-8")
    assert page.count('id="idea-') == 48
    assert all(row[0] in text(page) for row in rows)


@pytest.mark.parametrize(
    ("written", "facts", "assumptions"),
    [
        ("We have 14 signed NHS trusts and $2.3M ARR.", ["14 signed NHS trusts", "$2.3M ARR"], []),
        ("Fourteen trusts signed, and we will test £90 a seat.", ["Fourteen trusts signed, and"], ["£90 a seat"]),
        ("Assumptions to test: 25% and $9.", [], ["25% and $9", "$9"]),
        ("11 labs paid 61 thousand dollars, one of them 5 per cent more.", [], []),
        ("We already have $2M from trusts who would renew.", ["$2M from trusts who"], []),
        ("Our blood test already earns $2M.", ["$2M"], []),
        ("Our target customers pay us $2M.", ["$2M"], []),
        ("9 trusts use it, and we plan to expand.", ["9 trusts use it"], []),
        ("We assume 9 signed trusts.", [], ["9 signed trusts"]),
        ("It takes 11 days.", ["11 days"], []),
        ("They grew 2% to 5%, and paid USD 61,000.", [], []),
        ("It costs $11.", ["$11"], []),
        ("已有１４家医院签约。", ["14家医院签约"], []),
    ],
)
def test_figures_that_the_author_never_gave_are_told_apart(written, facts, assumptions):
    assert added_figures(written, "Eleven labs paid $61,000, up 2-5%.") == (facts, assumptions)


class Inventor:
    name, price_in, price_out = "inventor", 0, 0
    text = "Summaries for hospitals. We have 14 signed NHS trusts and $2.3M ARR."

    def __init__(self):
        self.asked = []

    def complete(self, request):
        self.asked.append(request.prompt)
        replies = {
            "critique": critique(5),
            "revision": {"full_prompt_text": self.text},
            "contender": {"text": self.text},
            "prescreen": {},
            "decision": {"questions_for_author": ["Who has paid?", "How much?"]},
        }
        question = request.question._replace(form=request.form)
        return fk.Reply(json.dumps(Script(replies).reply(question)))


def test_both_protocols_flag_an_invented_figure_in_the_memo_and_in_runs():
    results = fk.Study(SEED, Inventor(), lite=True).run(progress=False)
    assert results.runs["added_facts"].tolist() == [["14 signed NHS trusts", "$2.3M ARR"]] * 2
    assert all("never gave, stated as fact" in str(run) for run in results)


def test_the_authors_answers_count_as_facts_and_a_models_inventions_still_do_not(tmp_path, capsys):
    model = Inventor()
    first = fk.refine(SEED, model, constraints=fk.Constraints(region="UK"))
    assert str(first).split("Run:")[0].split()[-5:] == ["has", "paid?", "-", "How", "much?"]
    second = fk.refine(first, model, evidence="Yes, 14 trusts pay.", out=tmp_path / "s")
    assert any(f"{first.text}\n\nYes, 14 trusts pay." in prompt for prompt in model.asked)
    row = fk.load(tmp_path / "s").runs.iloc[0]
    assert (row["added_facts"], row["meta_from_run"]) == (["$2.3M ARR"], first.run_id)
    assert second.idea.constraints == first.idea.constraints

    command = ["refine", "--model", "sim", "--out", str(tmp_path / "t"), "--evidence", "Two have paid."]
    assert cli.main([*command, "--from-run", str(first.save(tmp_path).with_suffix(".json"))]) == 0
    assert f"run {first.run_id}" in capsys.readouterr().out
    assert cli.main([*command, SEED]) == 2


def test_going_on_keeps_every_answer_and_the_first_runs_settings(tmp_path):
    first = fk.refine(SEED, "sim", weights={"user_need": 40}, keeper_line=3.5)
    saved = str(first.save(tmp_path).with_suffix(".json"))
    command = ["refine", "--from-run", saved, "--model", "sim", "--out", str(tmp_path / "s"), "--park-line", "2"]
    assert cli.main([*command, "--evidence", "Six signed.", "--evidence", "None left."]) == 0
    for second in (
        *fk.load(tmp_path / "s"),
        fk.refine(first, "sim", evidence=["Six signed.", "None left."], park_line=2),
    ):
        assert second.idea.text.endswith("Six signed. None left.")
        assert second.settings == first.settings | {"park_line": 2}
    with pytest.raises(fk.InputError, match="a file's name, not an idea"):
        fk.refine(saved, "sim")


def test_two_banned_words_in_one_string_are_warned_of():
    with pytest.warns(UserWarning, match="banned as one phrase"):
        fk.Study(SEED, "sim", constraints=fk.Constraints(banned_words="bike, marketplace"))


def test_two_entries_with_one_text_are_both_ranked_and_pointed_out():
    results = scored([fk.Idea(SEED, id="first"), fk.Idea(SEED, id="second"), SAMPLES[0]])
    assert results.ideas.set_index("idea_id").loc[["first", "second"], "rank"].nunique() == 1
    assert "2 entries have the same text" in " ".join(results.sections("ideas")[0].cautions)


def test_the_first_line_counts_only_work_that_was_done():
    stopped = fk.Study(SAMPLES[:8], "sim", protocol="score", repeats=3).run(max_calls=4, progress=False)
    assert stopped.notices()[0].startswith("4 critiques on 2 business ideas.")
    failed = scored(SAMPLES[:2], "sim,garbles=1", repeats=1).notices()
    assert failed[0].startswith("No finished work.") and "The first: no usable reply" in failed[-1]


def test_an_export_gives_the_users_numbers_back_whole(tmp_path):
    given = fk.read_ideas(pd.DataFrame({"idea": [SEED], "ask": [1234.5678], "phone": ["447700900123456789"]}))
    rows = list(openpyxl.load_workbook(scored(given).export(tmp_path / "out.xlsx")).active.values)
    assert rows[1][:3] == (SEED, 1234.5678, "447700900123456789")
