import io
import re
from math import nan
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import forgekit as fk
from forgekit.errors import InputError
from forgekit.ideas import Idea
from forgekit.reading.judgments import read_judgments
from forgekit.reading.ratings import read_ratings

CASES = Path(__file__).parent / "cases"
PUBLIC = Path(__file__).parents[2] / "shared" / "data"
CLEAN = "item,judge,repeat,score\n007,NA,0,3.5\n007,NA,1,\n7,NA,0,-2\n"
FRAME = pd.DataFrame({"item": ["007", "007", "7"], "judge": "NA", "repeat": ["0", "1", "0"], "score": [3.5, nan, -2]})


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "j.csv").write_text(content, encoding="utf-8")
        return read_judgments(tmp_path / "j.csv", **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("3.5", '"3,5"'),
        CLEAN.replace("1,\n", "1,NA\n").replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("3.5", "\uff13\uff0e\uff15"),
        CLEAN.replace(",1,", ",1.0,"),
        "Judged in May\n\n" + CLEAN.replace("item,judge,repeat,score", "Item, Judge ,REPEAT,Score,Notes"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_frame(read, content):
    assert_frame_equal(read(content), FRAME)


def test_a_workbook_json_lines_and_a_frame_give_the_same_frame(tmp_path):
    typed = FRAME.assign(repeat=[0.0, 1.0, 0.0], notes="x").set_axis([5, 5, 2])
    before = typed.copy()
    typed.to_excel(tmp_path / "j.xlsx")
    typed.to_json(tmp_path / "j.jsonl", orient="records", lines=True)
    for source in (tmp_path / "j.xlsx", tmp_path / "j.jsonl", typed, typed.convert_dtypes(), typed.astype("category")):
        assert_frame_equal(read_judgments(source), FRAME)
    assert_frame_equal(typed, before)


def scores(*cells):
    return "item;judge;score\n" + "".join(f"x;j;{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1,234", "2,5"], None, [1.234, 2.5]),
        (["0,125"], None, [0.125]),
        (["1,234"], ",", [1.234]),
        (["1.234", "1e-2"], None, [1.234, 0.01]),
        (["3.5", "2,5"], None, [3.5, 2.5]),
        (["1.234", "2,5"], ".", [1.234, 2.5]),
    ],
)
def test_decimal_marks_are_read_where_they_have_one_meaning(read, cells, decimal, numbers):
    assert read(scores(*cells), decimal=decimal)["score"].tolist() == numbers


def test_sides_are_normalised_and_blanks_stay_missing(read):
    frame = read("item,judge,order,winner,ScoreA,Score B,gold\nx,j,AB,A,2,1,Tie\nx,j,B-A,,,,\n")
    assert frame["order"].tolist() == ["ab", "ba"]
    assert frame["gold"].tolist() == ["tie", "tie"]
    assert frame.loc[0, ["winner", "score_a", "score_b"]].tolist() == ["a", 2, 1]
    assert frame.loc[1, ["winner", "score_a", "score_b"]].isna().all()


def test_measures_can_mix_scores_and_pairs(read):
    frame = read("measure,item,judge,repeat,score,order,winner,gold\nm,x,j,0,3,,,0\nn,x,j,0,,ab,b,b\nn,x,j,0,,ba,b,b\n")
    assert frame["gold"].tolist() == [0.0, "b", "b"]
    assert frame["order"].isna().tolist() == [True, False, False]
    assert read("item,judge,score,gold\nx,j,1,2\ny,j,1,\n")["gold"].dtype == float


def test_an_item_without_a_cluster_shares_one_with_no_other(read):
    frame = read("item,judge,score,cluster\nx,j,1,\nx,k,1,1\n1,j,1,\n2,j,1,\n")
    assert frame["cluster"].tolist() == ["1", "1", "item:1", "item:2"]


def test_columns_that_are_wholly_blank_are_read(read):
    frame = read("item,judge,measure,cluster,repeat,score,order,winner,gold\nx,j,,,,1,,,\ny,j,,,,2,,,\n")
    assert frame["score"].tolist() == [1, 2]
    assert "measure" not in frame


REFUSED = [
    (scores(1, "good"), 'row 3: score "good" is not a number'),
    (scores("inf"), '"inf" is not a number'),
    (scores("1e999"), "is not a number"),
    (scores("1_0"), '"1_0" is not a number'),
    (scores("1,234", 2), r'row 2: score "1,234" is ambiguous.*--decimal'),
    (scores("2,5", "1.234"), 'row 3: score "1.234" is ambiguous'),
    ("item,judge,score\nx,,1\ny,,1\n", "row 2 and 1 more: judge is blank"),
    ("item,judge,score,measure\nx,j,1,m\ny,j,1,\n", "row 3: measure is blank"),
    ("item,score\nx,1\n", 'no "judge" column'),
    ("item,judge,points\nx,j,1\n", "lacks a column.*--map score=COLUMN"),
    ("item,judge,order,score_a\nx,j,ab,1\n", "lacks a column"),
    ("item,judge,order,winner\nx,j,ab,first\n", 'row 2: winner "first" is unknown'),
    ("item,judge,score,gold\nx,j,1,a\n", "row 2: the gold of a score is a side"),
    ("item,judge,order,score\nx,j,ab,3\n", "row 2: a row with an order is a pair"),
    ("item,judge,order,winner,score\nx,j,ab,a,\ny,j,,,3\n", "row 2 and row 3: only one is a pair"),
    ("item,judge,order,winner,score_a,score_b\nx,j,ab,a,2,1\nx,j,ba,tie,2,1\n", "row 3: the winner contradicts"),
    ("item,judge,score,gold\nx,j,1,\nx,k,1,2\ny,j,1,1\nx,l,1,3\n", 'row 3 and row 5: item "x" has two golds'),
    ("item,judge,score,gold\nx,j,1,a\ny,j,1,2\n", "row 2 and row 3: one gold is a side"),
    ("item,judge,score,gold\nx,j,1,best\n", 'row 2: gold "best" is not a number, a, b or tie'),
    ("item,judge,score,cluster\nx,j,1,c\nx,k,1,d\n", 'row 2 and row 3: item "x" has two clusters'),
    ("item,judge,score,repeat\nx,j,1,0\nx,j,1,1\nx,j,2,0\n", "row 2 and row 4: one judge has the same repeat"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_bad_judgment_is_named_with_its_row_in_a_file_or_a_frame(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
    frame = pd.read_csv(io.StringIO(content), sep=";" if ";" in content else ",", dtype=str)
    with pytest.raises(InputError, match=re.sub(r"row (?=\d)", "index ", message)):
        read_judgments(frame.set_axis(frame.index + 2))


def test_an_unquoted_decimal_comma_is_not_cut_short(read):
    with pytest.raises(InputError, match="row 2 has more cells"):
        read("item,judge,score\nx,j,3,5\n")


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public reference data is not in ../shared/data")
def test_published_judgments_are_read_as_pandas_reads_them():
    paths = list(PUBLIC.glob("*.csv"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path, dtype=str)
        expected = expected.astype(dict.fromkeys(expected.filter(like="score"), float))
        assert_frame_equal(read_judgments(path), expected, check_like=True)


def test_ratings_are_averaged_over_copies_of_an_idea():
    ideas = [
        Idea("A", meta={"rater_1": "3,5", "rater_2": "80"}),
        Idea("a", meta={"rater_1": "4.5", "rater_2": ""}),
        Idea("B", meta={"Rater 1": "n/a"}),
    ]
    clusters = pd.Index([ideas[0].cluster, ideas[2].cluster], name="cluster")
    expected = pd.DataFrame({"Rater 1": [4, nan], "rater_2": [80, nan]}, index=clusters)
    assert_frame_equal(read_ratings(ideas, ["Rater 1", "rater_2"]), expected)
    assert read_ratings(ideas, ["Rater 1", "rater_1"]).shape == (2, 1)


def test_a_bad_rating_is_named_with_its_idea():
    ideas = [Idea("A", id="x", meta={"rating": "2"}), Idea("B", id="y", meta={"rating": "high"})]
    with pytest.raises(InputError, match='Idea "y": rating "high" is not a number'):
        read_ratings(ideas, ["rating"])
    with pytest.raises(InputError, match=r'no column of ratings "score" \(found: rating\)'):
        read_ratings(ideas, ["score"])


def metric(results, name):
    return results.metrics().set_index("metric").loc[name]


def doubts(source, **options):
    read_judgments(source, doubts=(found := []), **options)
    return [str(doubt) for doubt in found]


def test_other_names_are_mapped():
    with pytest.raises(InputError, match="--map item=COLUMN"):
        read_judgments(CASES / "other-names.jsonl")
    assert read_judgments(CASES / "other-names.jsonl", map={"item": "question_id"})["item"].tolist() == ["0", "1", "2"]


def test_several_columns_can_name_an_item_and_a_mapped_column_wins(read):
    frame = read("Q,model,judge,score,gold\n1,m,j,9,2\n1,n,j,9,3\n", map={"item": ["q", "model"], "score": "gold"})
    assert frame.to_dict("list") == {"item": ["1 / m", "1 / n"], "judge": ["j", "j"], "score": [2, 3]}
    with pytest.raises(InputError, match='Nothing can be mapped to "question"'):
        read(CLEAN, map={"question": "item"})


def test_a_wide_sheet_is_its_long_form():
    long = read_judgments(CASES / "three-raters.csv")
    for source in (CASES / "wide.csv", pd.read_csv(CASES / "wide.csv", index_col="item")):
        assert_frame_equal(read_judgments(source, wide=True), long.assign(judge="Rater " + long["judge"]))
    with pytest.raises(InputError, match="--wide"):
        read_judgments(CASES / "wide.csv")


def test_only_the_judges_of_a_wide_sheet_are_judges(read):
    content = "Ref,Text,Ann,Bo,Average,gold\nx,Fix bikes,1,,1,2\ny,Fix cars,NA,3,3,4\n"
    frame = read(content, wide=True, map={"item": "ref"}, doubts=(found := []))
    assert frame.fillna(0).to_numpy().tolist() == [["x", "Ann", 1, 2], ["y", "Ann", 0, 4], ["y", "Bo", 3, 4]]
    assert found[0].plain.startswith('Not read as judges: "Text" and "Average"')
    assert set(read(content, wide=True, map={"item": "ref", "judge": ["bo", "average"]})["judge"]) == {"Bo", "Average"}
    assert read("item,Ann,Mean score\nx,1e0,1\nTotal,1,1\n", wide=True).to_numpy().tolist() == [["x", "Ann", 1]]
    assert read("item,Ann,Bo\nx,A,tie\n", wide=True)["winner"].tolist() == ["a", "tie"]
    with pytest.raises(InputError, match='row 3, column "Bo": score "good"'):
        read("item,Ann,Bo\nx,1,2\ny,1,good\n", wide=True)


def test_a_pair_with_no_recorded_order_has_a_blank_one(read):
    frame = read_judgments(CASES / "no-order.csv")
    assert (frame["order"].isna().sum(), (frame["winner"] == "b").sum()) == (32, 28)
    frame = read("item,judge,order,winner\nx,j,ab,model_a\ny,j,,tie (bothbad)\nz,j,,\n")
    assert frame.fillna("")[["order", "winner"]].to_numpy().tolist() == [["ab", "a"], ["", "tie"], ["", ""]]


def test_a_pairs_gold_must_be_a_side():
    with pytest.raises(InputError, match=r"row 2 and 63 more: .*a, b or tie"):
        read_judgments(CASES / "gold-1-2.csv")


def test_a_marker_of_failure_is_doubted_and_can_be_named(read):
    with pytest.warns(UserWarning, match=r"-1 lies outside the other scores.*--missing=-1"):
        fk.analyze(CASES / "minus-one.csv")
    results = fk.analyze(CASES / "minus-one.csv", missing=-1)
    assert metric(results, "unscored")["estimate"] == pytest.approx(0.094, abs=5e-4)
    assert metric(results, "icc")["estimate"] == pytest.approx(0.958, abs=5e-4)
    assert read(scores("-1e0", "Error", -10), missing=[-1, "error"])["score"].fillna(0).tolist() == [0, 0, -10]
    assert not doubts(pd.DataFrame({"item": list("xyz"), "judge": "j", "score": [-1, 0, 1]}))


def test_rows_saved_twice_are_doubted():
    (doubt,) = doubts(CASES / "appended-twice.csv")
    assert doubt.startswith('No repeat differs for "dice"')
    assert not doubts(CASES / "minus-one.csv", missing=-1)


def test_one_judge_under_two_spellings_is_doubted():
    (doubt,) = doubts(CASES / "judge-case.csv")
    assert '"model-x" and "Model-X"' in doubt
    as_one = fk.analyze(pd.read_csv(CASES / "judge-case.csv").assign(judge="model-x"))
    assert metric(as_one, "icc")["estimate"] == pytest.approx(0.898, abs=5e-4)


def test_na_is_no_cluster():
    assert metric(fk.analyze(CASES / "cluster-na.csv"), "accuracy")["n"] == 22


def test_the_manuals_recipes_read_each_tools_file(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    made = {}
    for block in re.findall(r"```python\n(.*?)```", Path("docs/other-tools.md").read_text("utf-8"), re.DOTALL):
        exec(block, made)

    def found(tool, column):
        return made[tool].judgments[column].astype(object).fillna("-").tolist()

    assert found("mt_bench", "winner") == ["a", "a", "b", "tie", "a", "b", "b", "-"]
    assert found("mt_bench", "order") == ["ab"] * 4 + ["ba"] * 4
    assert found("alpaca_eval", "winner") == ["a", "b", "b", "tie", "tie", "-"]
    assert (found("inspect", "score"), found("inspect", "cluster")) == ([1, 1, 0, 0.5, 1], list("11223"))
    assert found("promptfoo", "score") == [1, 0.8, 0.4, 0.9, "-"]
    assert made["promptfoo"].judgments["item"].duplicated().sum() == 1


def test_a_column_of_years_does_not_pass_for_a_judge_in_silence():
    sheet = pd.DataFrame({"item": range(6), "ann": [1, 2, 3, 4, 5, 3], "bo": [2, 2, 3, 5, 5, 3]})
    assert fk.analyze(sheet, wide=True).notices() == ["12 judgments."]
    with pytest.warns(UserWarning, match='The scores of "Year" all lie outside'):
        fk.analyze(sheet.assign(Year=2024), wide=True)
