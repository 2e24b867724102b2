"""The study folder: what it refuses, and what it survives."""

import json
import shutil

import pytest
from loopback import SONNET, ideas

import forgekit as fk
from forgekit.running.folder import Folder

IDEA = fk.Idea(ideas(1)[0], id="labs")


@pytest.fixture
def folder(tmp_path):
    fk.Study([IDEA], "sim,label=ours", lite=True).run(tmp_path / "s")
    return tmp_path / "s"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json")}


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"rounds": 3}, "rounds was 4, now 3"),
        ({"lite": False}, "lite was True, now False"),
        ({"weights": {"user_need": 30}}, "weights changed"),
        ({"constraints": fk.Constraints(banned_words=["platform"])}, "differs in its constraints"),
        ({"ideas": [fk.Idea("Sell ice.", id="labs")]}, "differs in its text"),
        ({"panels": "sim,noise=3,label=ours"}, "had another model"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(folder, change, says):
    before = contents(folder)
    with pytest.raises(fk.InputError, match=says):
        fk.Study(**{"ideas": [IDEA], "panels": "sim,label=ours", "lite": True} | change).run(folder)
    assert contents(folder) == before


def test_a_later_panel_is_asked_with_the_folders_own_prompts(server, folder):
    prompts = json.loads((folder / "study.json").read_text())["prompts"]
    edit(folder / "study.json", prompts=prompts | {"intake": f"An older wording. {prompts['intake']}"})
    fk.refine(IDEA, SONNET, out=folder, budget=9)
    assert sum(seen.prompt.startswith("An older wording.") for seen in server.calls) == 1


@pytest.mark.parametrize("damage", [b"", b'{"run_id": "cut o', b"[]", b"\xff\x00"])
def test_a_damaged_run_is_named_and_the_others_load(folder, damage):
    path = next(folder.glob("runs/*.json"))
    path.write_bytes(damage)
    with pytest.warns(UserWarning, match=path.name):
        assert list(fk.load(folder).runs["status"]) == ["done"]


def test_a_damaged_run_is_rebuilt_from_the_cache_with_its_cost(server, tmp_path):
    first = fk.refine(IDEA, SONNET, out=tmp_path / "s", budget=9)
    (path,) = (tmp_path / "s").glob("runs/*.json")
    path.write_text("{")
    again = fk.refine(IDEA, SONNET, out=tmp_path / "s")
    assert (again.document(), again.spent_usd) == (first.document(), pytest.approx(server.billed))
    assert path.with_suffix(".damaged").read_text() == "{"


def test_a_damaged_run_that_paid_for_shared_calls_carries_their_cost_again(server, tmp_path):
    study = fk.Study([IDEA], [SONNET, f"{SONNET},label=twin"], protocol="machine")
    runs = study.run(tmp_path / "s", budget=9).runs
    (tmp_path / "s" / "runs" / f"{runs['run_id'][runs['spent_usd'].idxmax()]}.json").write_text("{")
    assert study.run(tmp_path / "s").runs["spent_usd"].sum() == pytest.approx(server.billed)


def test_a_copy_of_a_run_file_is_not_counted_twice(folder):
    path = next(folder.glob("runs/*.json"))
    shutil.copy(path, path.with_stem(f"{path.stem} (1)"))
    with pytest.warns(UserWarning, match=r"\(1\)"):
        assert len(fk.load(folder).runs) == 2


@pytest.mark.parametrize("pattern", ["study.json", "runs/*.json"])
@pytest.mark.parametrize("unlike_ours", [{}, {"ideas": 1, "calls": 1}])
def test_a_newer_format_is_refused_for_reading_and_for_writing(folder, pattern, unlike_ours):
    edit(next(folder.glob(pattern)), format=2, **unlike_ours)
    with pytest.raises(fk.InputError, match="Upgrade forgekit"):
        fk.load(folder)
    with pytest.raises(fk.InputError, match="Upgrade forgekit"):
        fk.refine(IDEA, "sim", out=folder)


def test_unknown_keys_are_ignored(folder):
    before = fk.load(folder).runs
    for path in folder.rglob("*.json"):
        edit(path, added_later=1)
    assert fk.load(folder).runs.equals(before)


def test_a_folder_takes_one_writer_at_a_time(folder):
    with Folder(folder).locked(), pytest.raises(fk.InputError, match="Another process"):
        fk.refine(IDEA, "sim", out=folder)
    assert fk.refine(IDEA, "sim", out=folder).status == "done"
