"""The large model's studies, against the figures that were published with them. They are opened as zips."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import forgekit as fk
from forgekit import cli
from forgekit.asking import Request, drive
from forgekit.machine.protocol import refine
from forgekit.machine.rubric import MachineSettings
from forgekit.prompts import Prompts
from forgekit.running.terms import first_schemas

FIRST = Path(__file__).parent / "released" / "machine-first.zip"


@pytest.fixture(scope="module")
def first():
    return fk.load(FIRST)


@pytest.fixture(scope="module")
def mended():
    return fk.load(fk.example("machine"))


def test_the_first_prompts_harmed_sound_ideas_and_the_report_sees_it(first):
    line = first.scorecard().set_index("line").loc["no_harm"]
    assert (line["estimate"], line["n"], line["reading"]) == (0, 5, "fail")
    change = first.tables()["score_changes"].set_index("began").loc["sound"]
    assert change["estimate"] == pytest.approx(-0.58, abs=0.005)
    assert "that began sound fell" in first.sections("scores")[0].headline


def test_the_mended_prompts_do_not(mended):
    assert mended.scorecard().set_index("line").loc["no_harm", "reading"] == "pass"


def test_best_score_is_that_of_the_text(mended):
    scores = mended.rounds.set_index(["run_id", "input_version_id"])["weighted_score"]
    for run, version in zip(mended, mended.runs["best_version"], strict=True):
        assert run.best_score == scores[run.run_id, version]
    assert (mended.runs["best_score"] != mended.runs["score"]).any()


def test_under_todays_rules_the_ruined_idea_could_be_parked(first):
    (run,) = first.where(idea_id="detention-pay")
    replies, asked = {call.step: call.reply for call in run._stored.calls}, []

    kept = Prompts({}, first_schemas())

    def answer(question):
        asked.append(question)
        return Request(question, run.idea, 0, 0, kept).form.read(replies[question.step])

    record = drive(refine(run.idea, MachineSettings(rules=2)), answer)
    assert (run.verdict, first.where(idea_id="detention-pay").runs["ceiling"].item()) == ("REJECT", "REJECT")
    assert record.ceiling.verdict == "PARK"
    assert asked[-1].inputs["decision"]["park_is_open_because"] == "V1 was sound"


def test_the_ladder_example_has_one_rollback_in_21():
    rates = fk.load(fk.example("ladder")).tables()["rollback_rates"]
    for _, rows in rates.groupby("by"):
        assert (rows["rolled_back"].sum(), rows["grafts"].sum()) == (1, 21)


def test_a_keeper_that_is_no_longer_allowed_has_changed_and_is_named(mended):
    under = mended.runs.query("verdict == 'KEEPER' and score < 4.2")["idea_id"].tolist()
    row = mended.tables()["nearby_rules"].query("value == 4.2").iloc[0]
    assert (row["changed"], row["ideas"]) == (len(under), under)
    assert f"changes for {len(under)} of 18 runs" in mended.sections("what_if")[0].headline


@pytest.mark.parametrize(
    ("name", "protocol", "settings"),
    [("machine", "machine", {}), ("ladder", "ladder", {"lite": True, "screen": False})],
)
def test_the_estimate_is_within_a_fifth_of_the_real_lengths(name, protocol, settings):
    runs = list(fk.load(fk.example(name)))
    written = sum(len(call.reply) / 4 for run in runs for call in run._stored.calls)
    study = fk.Study([run.idea for run in runs], "sim,price_in=0,price_out=1000000", protocol=protocol, **settings)
    assert study.estimate().dollars.expected == pytest.approx(written, rel=0.2)


def test_a_zip_is_only_read(tmp_path):
    copy = shutil.copy(FIRST, tmp_path)
    with pytest.raises(fk.InputError, match="Unzip it"):
        fk.Study("Chase invoices", "sim").run(copy)
    assert Path(copy).read_bytes() == FIRST.read_bytes()


@pytest.mark.parametrize("inside", ["{}", "Q1 study/deep/{}", "q1\\{}", "../../{}"])
def test_a_zip_opens_however_it_was_made(tmp_path, inside):
    results = fk.Study("Chase invoices", "sim", lite=True).run(tmp_path / "s", progress=False)
    with zipfile.ZipFile(tmp_path / "Sent.ZIP", "w") as archive:
        for path in (tmp_path / "s").rglob("*.json"):
            name = path.relative_to(tmp_path / "s").as_posix()
            archive.writestr(inside.format(name.replace("/", "\\") if "\\" in inside else name), path.read_bytes())
            archive.writestr(f"__MACOSX/._{path.name}", b"\0")
    assert fk.load(tmp_path / "Sent.ZIP").runs.equals(results.runs)


def test_a_zip_of_a_calibration_opens_with_its_checks_for_drift_inside(tmp_path):
    made = fk.calibrate(["Chase invoices"], "sim", writer="sim", measures="noise", out=tmp_path / "c", progress=False)
    fk.drift(tmp_path / "c", progress=False)
    assert fk.load(shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "c")).runs.equals(made.runs)


def test_a_zip_that_is_cut_short_or_holds_no_study_says_so(tmp_path):
    (tmp_path / "short.zip").write_bytes(FIRST.read_bytes()[:5000])
    with pytest.raises(fk.InputError, match="cannot be unzipped"):
        fk.load(tmp_path / "short.zip")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.json", json.dumps({}))
    with pytest.raises(fk.InputError, match="holds 0 study folders"):
        fk.load(tmp_path / "other.zip")


def test_the_command_shows_findings_or_one_memo(capsys):
    assert cli.main(["show", str(FIRST)]) == cli.main(["show", str(FIRST), "detention-pay"]) == 0
    findings, memo = capsys.readouterr().out.split("REJECT, with")
    assert "Scorecard" in findings
    assert "Core blocker" in memo
    assert cli.main(["show", str(FIRST), "detention"]) == 2
    assert "detention-pay" in capsys.readouterr().err
