"""The OpenAI-compatible route, through OpenAI's own SDK."""

import sys

import pytest
from loopback import ideas

import forgekit as fk

IDEA = ideas(1)[0]


def test_both_protocols_finish_and_a_second_run_makes_no_request(server, tmp_path):
    study = fk.Study([IDEA], server.openai())
    first = study.run(tmp_path / "first", budget=5)
    assert list(first.runs["status"]) == ["done", "done"]
    assert first.runs["spent_usd"].sum() == pytest.approx(server.billed)
    again = study.run(tmp_path / "second")
    assert len(server.seen) == len(first.calls)
    assert [run.document() for run in again] == [run.document() for run in first]


def test_options_reach_the_server_and_repeats_differ_in_seed(server):
    model = f"{server.openai()},temperature=0.3,max_tokens=4000,max_chars=50"
    fk.Study([IDEA], model, protocol="machine", repeats=2).run(budget=5)
    assert {(seen.body["temperature"], seen.body["max_tokens"]) for seen in server.calls} == {(0.3, 4000)}
    intakes = [seen for seen in server.calls if seen.asks_for("target_buyer")]
    assert intakes[0].schema["properties"]["summary"]["maxLength"] == 50
    assert len({seen.body["seed"] for seen in intakes}) == 2


def test_openais_key_goes_to_another_server_only_when_named(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    fk.refine(IDEA, server.openai(), budget=5)
    fk.refine(IDEA, f"{server.openai('large')},api_key_env=OPENAI_API_KEY", budget=5)
    assert {(seen.model, seen.key) for seen in server.calls} == {("small", "none"), ("large", "sk-for-openai")}


def test_openai_itself_gets_its_key_and_its_name_for_the_token_limit(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    assert fk.refine(IDEA, "openai/small", max_calls=20).status == "done"
    assert {(seen.key, seen.body["max_completion_tokens"]) for seen in server.calls} == {("sk-for-openai", 8000)}


def test_a_key_typed_in_place_of_its_variable_is_not_shown(server):
    with pytest.raises(fk.InputError, match="needs a key") as refusal:
        fk.refine(IDEA, f"{server.openai()},api_key_env=sk-typed-here", budget=5)
    assert "sk-typed-here" not in str(refusal.value)


def test_a_missing_extra_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(fk.InputError, match=r"\[openai\]"):
        fk.refine(IDEA, server.openai(), budget=5)
