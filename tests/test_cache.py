"""The cache: what shares a reply, and what must not."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import diskcache
import pytest
from loopback import SONNET, ideas

import forgekit as fk

IDEA = ideas(1)[0]


def test_repeats_are_separate_calls_and_identical_requests_are_one(server):
    twins = [SONNET, f"{SONNET},label=twin"]
    results = fk.Study([IDEA], twins, protocol="machine", repeats=2).run(budget=9)
    assert sum(seen.asks_for("target_buyer") for seen in server.calls) == 2
    assert len(results.calls) == 2 * len(server.calls) == 2 * results.calls["cached"].sum()
    assert results.runs["spent_usd"].sum() == pytest.approx(server.billed)


@pytest.mark.parametrize(
    ("option", "shared"), [("max_tokens=9000,price_in=1,price_out=1", True), ("effort=low", False)]
)
def test_only_options_that_shape_a_reply_name_another_model(server, option, shared):
    fk.refine(IDEA, SONNET, budget=9)
    assert (fk.refine(IDEA, f"{SONNET},{option}", budget=9).spent_usd == 0) == shared


def test_the_simulator_is_not_cached(tmp_path):
    fk.refine(IDEA, "sim")
    assert not (tmp_path / "cache").exists()


def test_two_processes_share_a_cache_and_see_the_same_replies(server, tmp_path):
    # Both ask the first question at once, and get different replies.
    together = threading.Barrier(2)
    server.fault = lambda seen: "garble" if seen.number < 2 and together.wait(120) else None
    (tmp_path / "ideas.txt").write_text("\n".join(ideas(3)))
    command = f"study ideas.txt --model {SONNET} --protocol machine --budget 9 --concurrency 1 --no-report --out a"
    with subprocess.Popen([sys.executable, "-m", "forgekit", *command.split()], cwd=tmp_path) as other:
        study = fk.Study(fk.read_ideas(tmp_path / "ideas.txt"), SONNET, protocol="machine")
        ours = study.run(tmp_path / "b", budget=9, concurrency=1)
    assert other.returncode == 0
    theirs = fk.load(tmp_path / "a")
    assert ours.calls[["step", "attempt"]].equals(theirs.calls[["step", "attempt"]])
    assert ours.runs["spent_usd"].sum() + theirs.runs["spent_usd"].sum() == pytest.approx(server.billed)
    assert study.estimate().calls.most == 0


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("entry", [Touch, lambda path: "not a reply"])
def test_a_pickled_or_damaged_entry_is_refused_and_never_run(server, tmp_path, entry):
    fk.refine(IDEA, SONNET, budget=9)
    with diskcache.Cache(tmp_path / "cache") as cache:
        for key in list(cache):
            cache[key] = entry(tmp_path / "ran")
    with pytest.raises(fk.InputError, match="another cache folder"):
        fk.refine(IDEA, SONNET, budget=9)
    assert not (tmp_path / "ran").exists()


def test_an_entry_cannot_have_a_file_removed(server, tmp_path):
    fk.refine(IDEA, SONNET, budget=9)
    (tmp_path / "notes.txt").write_text("mine")
    with closing(sqlite3.connect(tmp_path / "cache" / "cache.db")) as database, database:
        database.execute("UPDATE Cache SET expire_time = 1, filename = '../notes.txt'")
    assert fk.refine(IDEA, SONNET, budget=9).status == "done"
    assert (tmp_path / "notes.txt").exists()


def test_a_cache_that_cannot_be_opened_is_refused_before_any_call(server, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "cache.db").write_text("This is no database. " * 50)
    for cache in (tmp_path / "cache", tmp_path / "cache" / "cache.db" / "under"):
        with pytest.raises(fk.InputError, match="cannot be used"):
            fk.refine(IDEA, SONNET, budget=9, cache=cache)
    assert not server.seen
