"""Each host's habits, through the real SDKs: both protocols finish with no option, and the bill agrees."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from random import Random

import hosts
import pytest
from loopback import KEY, SONNET, fitting, ideas

import forgekit as fk
from forgekit.forms import Unusable, form
from forgekit.ladder.replies import Comparison
from forgekit.models.panel import member
from forgekit.running import check, receipts
from forgekit.running.budget import Budget

IDEA, OTHER = ideas(2)
MANUAL = (Path(__file__).parents[1] / "docs" / "models.md").read_text("utf-8")


@pytest.fixture
def serve(monkeypatch, short_waits):
    with ExitStack() as stack:

        def serve(habits):
            server = stack.enter_context(habits())
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
            return server

        yield serve


def finished(server, model, out=None, **spending):
    """The calls of both protocols, each paid for once and booked at what the server billed."""
    results = fk.Study([IDEA], model, lite=True).run(out, budget=99, progress=False, **spending)
    assert list(results.runs["status"]) == ["done", "done"]
    assert results.runs["spent_usd"].sum() == pytest.approx(server.billed)
    calls = [call for run in results for call in run._stored.calls]
    assert len(calls) == sum(seen.billed > 0 for seen in server.calls)
    return calls


@pytest.mark.parametrize(
    ("habits", "enforced", "lost"),
    [
        (hosts.XAI, True, 0),
        (hosts.Gemini, True, 0),
        (hosts.Mistral, True, 0),
        (hosts.Azure, True, 0),
        (hosts.DeepSeek, False, 0),
        (hosts.Ollama, False, 1),
        (hosts.OpenRouter, True, 0),
        (hosts.Together, True, 0),
        (hosts.LMStudio, True, 0),
        (hosts.VLLM, True, 0),
        (hosts.OpenAI, True, 0),
    ],
)
def test_both_protocols_finish_with_only_an_address_and_a_price(serve, habits, enforced, lost):
    server = serve(habits)
    calls = finished(server, server.openai())
    assert sum(call.unusable is not None for call in calls) == lost
    assert {call.schema_enforced for call in calls} == {enforced}
    if habits is hosts.VLLM:
        assert min(seen.body["max_tokens"] for seen in server.calls) < 8000


@pytest.mark.parametrize("habits", [hosts.Gemini, hosts.Azure])
def test_what_was_refused_once_is_not_sent_again(serve, habits):
    server = serve(habits)
    finished(server, server.openai(), concurrency=1)
    assert sum(not seen.billed for seen in server.calls) == 2


@pytest.mark.parametrize("batch", [False, True])
def test_only_the_schema_that_claude_refuses_goes_in_the_prompt(serve, tmp_path, batch):
    server = serve(hosts.GrammarClaude)
    calls = finished(server, SONNET, tmp_path / "s", batch=batch)
    assert {call.kind for call in calls if not call.schema_enforced} == {"rung"}
    assert {seen.enforced for seen in server.calls if seen.billed and seen.asks_for("merged_text")} == {False}
    # How a request was put is no part of its key.
    assert fk.Study([IDEA], SONNET, lite=True).estimate().calls.most == 0


def test_a_new_folder_sends_few_schemas(serve):
    server = serve(hosts.Host)
    fk.Study(ideas(4), SONNET, protocol="ladder").run(budget=99, progress=False)
    assert len({json.dumps(seen.schema) for seen in server.calls}) <= 18


def test_a_batch_collected_after_a_restart_knows_whether_its_schema_was_enforced(server, tmp_path):
    study = fk.Study([IDEA], f"{SONNET},enforce_schema=false", protocol="machine")
    server.fault = lambda seen: 401 if seen.route == "retrieve" else None
    with pytest.raises(fk.InputError):
        study.run(tmp_path / "s", budget=9, batch=True)
    server.fault = lambda seen: None
    (run,) = study.run(tmp_path / "s", budget=9)
    assert (run._stored.calls[0].batch, run._stored.calls[0].schema_enforced) == (True, False)


@pytest.mark.parametrize(("effort", "limit", "streamed"), [("high", 16_000, None), ("max", 64_000, True)])
def test_max_tokens_grows_with_effort_and_long_replies_are_streamed(serve, effort, limit, streamed):
    server = serve(hosts.LaterClaude)
    calls = finished(server, f"{SONNET},effort={effort}")
    assert [call.problem for call in calls if call.unusable] == ["stopped by schema_enforcement_failed"]
    assert {(seen.body["max_tokens"], seen.body.get("stream")) for seen in server.calls} == {(limit, streamed)}


@pytest.mark.parametrize(
    ("habits", "streamed"),
    [
        (hosts.XAI, True),
        (hosts.OpenRouter, True),
        (hosts.LMStudio, True),
        (hosts.Mistral, None),
        (hosts.DeepSeek, None),
    ],
)
def test_other_hosts_stream_long_replies_if_they_can(serve, habits, streamed):
    server = serve(habits)
    finished(server, f"{server.openai()},effort=xhigh")
    assert {seen.body.get("stream") for seen in server.calls if seen.billed} == {streamed}


@pytest.mark.parametrize("fault", ["break", "overload", "html"])
@pytest.mark.parametrize("route", ["claude", "openai"])
def test_a_stream_that_breaks_is_asked_again_and_counts_as_billed(server, capsys, route, fault):
    server.fail(fault)
    run = fk.refine(IDEA, f"{SONNET if route == 'claude' else server.openai()},effort=max", budget=99)
    assert run.status == "done"
    assert not any(call.unusable for call in run._stored.calls)
    assert "without a receipt" in capsys.readouterr().err


def test_what_may_have_been_billed_without_a_receipt_stays_with_its_run(server, tmp_path, capsys):
    study = fk.Study(IDEA, SONNET, protocol="score")
    server.fault = lambda seen: "drop"
    failed = study.run(tmp_path / "study", budget=99)
    doubtful = failed.runs["doubtful_usd"].item()
    assert f"up to ${doubtful:.2f} more" in capsys.readouterr().err
    assert f"no reply, and up to ${doubtful:.2f} without a receipt" in str(next(iter(failed)))
    server.fault = lambda seen: None
    done = study.run(tmp_path / "study", budget=99)
    assert done.runs["doubtful_usd"].item() == doubtful
    assert f"Up to ${doubtful:.2f} may have been billed" in " ".join(done.notices())


@pytest.mark.parametrize("reasoning", [7000, 30_000])
def test_the_cap_holds_where_reasoning_is_billed_apart_and_even_passes_max_tokens(serve, reasoning):
    server = serve(hosts.Gemini)
    server.reasoning, server.latency = reasoning, lambda seen: 0.01
    results = fk.Study(ideas(40), server.openai()).run(budget=1, concurrency=32)
    assert results.status == "stopped"
    assert 0.7 < server.billed <= 1
    assert results.runs["spent_usd"].sum() == pytest.approx(server.billed)


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        {"prompt_tokens": 900, "completion_tokens": 0},
        {"prompt_tokens": 1, "completion_tokens": 1},
        {"prompt_tokens": -900, "completion_tokens": 900},
        {"prompt_tokens": "many", "completion_tokens": 900},
        {"prompt_tokens": 900, "completion_tokens": 900, "prompt_tokens_details": {"cached_tokens": 5000}},
    ],
)
def test_usage_that_cannot_be_true_is_unknown_and_counts_at_its_worst(serve, usage):
    server = serve(hosts.Host)
    server.alter = lambda seen, completion, said: completion.update(usage=usage)
    server.thinking = 10**6
    results = fk.Study(ideas(9), server.openai(), protocol="machine").run(budget=0.2)
    assert 0.1 < server.billed <= 0.2
    assert results.calls["cost_usd"].isna().all()
    assert results.calls["unusable"].isna().all()


@pytest.mark.parametrize(("code", "says"), [(402, "Correct the account"), (401, "refused the key")])
def test_an_error_inside_a_200_is_that_error(serve, code, says):
    server = serve(hosts.Host)
    server.chat = lambda seen, fault: {"error": {"code": code, "message": "No."}}
    with pytest.raises(fk.InputError, match=says):
        fk.refine(IDEA, server.openai(), budget=9)
    assert len(server.calls) == 1


def test_a_prompt_that_fills_the_context_fails_for_free_with_the_remedy(serve):
    server = serve(hosts.VLLM)
    server.context = 512
    assert "larger context" in fk.refine(IDEA, server.openai(), budget=9).error
    assert server.billed == 0


@pytest.mark.parametrize(
    ("habits", "says"),
    [
        (hosts.Host, []),
        (hosts.Gemini, ["seed is left out", "const is left out"]),
        (hosts.Azure, ["sent as max_completion_tokens", "minLength is left out"]),
        (hosts.Ollama, ["ignored one"]),
        (hosts.DeepSeek, ["goes in the prompt"] * len(check.FORMS)),
    ],
)
def test_check_says_what_it_adapted(serve, habits, says):
    server = serve(habits)
    model = member(server.openai())
    assert [fault for _, fault in check.check(model, Budget(9, check.MOST_CALLS)) if fault] == []
    assert all(words in line for words, line in zip(says, check.adapted(model), strict=True))


LINES = {
    "OpenRouter": hosts.OpenRouter,
    "OpenAI": hosts.OpenAI,
    "Azure": hosts.Azure,
    "Gemini": hosts.Gemini,
    "DeepSeek": hosts.DeepSeek,
    "vLLM": hosts.VLLM,
    "LM Studio": hosts.LMStudio,
    "Ollama": hosts.Ollama,
}


@pytest.mark.parametrize("host", LINES)
def test_the_manuals_line_has_a_price_and_works_once_it_is_pointed_here(serve, monkeypatch, host):
    (line,) = re.findall(rf"^\| {host} \| `(.*?)`", MANUAL, re.MULTILINE)
    price, server = member(line).price, serve(LINES[host])
    monkeypatch.setitem(hosts.PRICES, line.partition(",")[0].removeprefix("openai/"), (price.input, price.output))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    for variable in re.findall(r"api_key_env=(\w+)", line) or ["OPENAI_API_KEY"]:
        monkeypatch.setenv(variable, KEY)
    line = re.sub(r"base_url=[^,]*", f"base_url={server.url}/v1", line)
    run = fk.refine(IDEA, f"{line},price_in={price.input},price_out={price.output}", budget=9)
    assert run.status == "done"
    assert run.spent_usd == pytest.approx(server.billed)


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("openai/openai/gpt-5,base_url=https://openrouter.ai/api/v1", (1.25, 10)),
        ("openai/deepseek-chat,base_url=https://api.deepseek.com", (0.27, 1.1)),  # by day, whatever the hour is now
    ],
)
def test_a_host_is_priced_by_its_address(name, rates):
    price = member(name).price
    assert (price.input, price.output) == pytest.approx(rates)


def test_cache_writes_are_priced_from_the_list():
    price = member("openai/gpt-5.6").price
    assert price.of(1e6, 0, written_tokens=1e6) == pytest.approx(1.25 * price.input)


def test_max_calls_alone_is_still_a_go_ahead_where_only_the_address_gives_the_price(server, monkeypatch):
    monkeypatch.setattr("forgekit.models.panel.listed_price", lambda *_: member(server.openai()).price)
    with pytest.raises(fk.BudgetRequired):
        fk.refine(IDEA, server.openai(priced=False))
    assert fk.refine(IDEA, server.openai(priced=False), max_calls=20).spent_usd == pytest.approx(server.billed)


ANSWER, ANOTHER = (json.dumps(fitting(form(Comparison).schema, Random(seed))) for seed in (1, 2))


@pytest.mark.parametrize(
    "text",
    [
        "Sure! Here it is:\n```JSON\nANSWER\n```\nAnything {else}?",
        "<think>Perhaps ANOTHER.</think>ANSWER",
        "Perhaps ANOTHER.\n</think>\nANSWER",
        "<think>ANSWER</think>",
        "[ANSWER]",
        '{"answer": ANSWER}',
        "\ufeffANSWER<|im_end|>",
        "ANSWER\nOnce more: ANSWER",
    ],
)
def test_the_right_json_is_used_whatever_stands_around_it(text):
    assert form(Comparison).read(text.replace("ANSWER", ANSWER).replace("ANOTHER", ANOTHER)) == form(Comparison).read(
        ANSWER
    )


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (f"{ANSWER} or perhaps {ANOTHER}", "more than one"),
        (f"Draft: {ANSWER} Final: {ANOTHER[:-5]}", "more than one"),
        (f"<think>{ANSWER}</think>I cannot decide.", "not JSON"),
        (ANSWER[:-1], "not JSON"),
        (f"Here: {ANSWER.replace('clarity', 'clearness')}", "clarity: missing"),
        ('{"a":' * 3000, "not JSON"),
    ],
    ids=range(6),
)
def test_a_score_is_never_guessed(text, says):
    with pytest.raises(Unusable, match=says):
        form(Comparison).read(text)


@pytest.mark.parametrize("kept_in", ["folder", "cache"])
def test_a_reply_that_an_earlier_release_passed_over_stays_so_and_nothing_is_bought_again(
    serve, monkeypatch, tmp_path, kept_in
):
    server = serve(hosts.Host)
    study = fk.Study([IDEA], server.openai(), protocol="machine")

    def chatty_at_first(seen, completion, said):
        if seen.number == 0:
            said["content"] = f"Here it is: {json.dumps(fitting(seen.schema, Random(0)))}"

    server.alter = chatty_at_first
    with monkeypatch.context() as earlier:
        earlier.setattr(receipts, "READING", 1)
        assert study.run(tmp_path / "s", budget=9, max_calls=4).calls["unusable"].notna().sum() == 1
    out, cache = ("s", "empty") if kept_in == "folder" else ("new", "cache")
    calls = study.run(tmp_path / out, budget=9, cache=tmp_path / cache).calls
    assert calls["unusable"].notna().sum() == 1
    assert len(calls) == len(server.calls)
