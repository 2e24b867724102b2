"""An idea is counted, quoted and checked alike in any language."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from released import languages
from scripts import CONVERGED, Script, bout

import forgekit as fk
from forgekit.text import count_words, has_phrase, quotes, vocabulary, words


def test_scripts_without_spaces_are_counted_by_the_word():
    assert words("我们向学校出租电脑。AI平台") == ["我们", "向", "学校", "出租", "电脑", "AI", "平台"]
    assert words("学校に本を貸す。") == ["学校", "に", "本", "を", "貸す"]
    assert vocabulary("เราสร้างร้าน") == {"เรา", "สร้าง", "ร้าน"}


@given(st.text("abI é-—'\u2019.,_$5\n", max_size=30), st.text("abI é-.5", min_size=1, max_size=3))
def test_english_is_counted_and_checked_as_it_always_was(text, phrase):
    assert count_words(text) == len(text.split())
    assert vocabulary(text) == set(re.findall(r"\w+", text.casefold()))
    if phrase.strip(" -") == phrase:
        assert has_phrase(text, phrase) == has_phrase(text, phrase, edition=1)


@pytest.mark.parametrize("marks", ["„“", "»«", "«»", "「」", "『』", "“”", ("", "。")])
def test_a_true_quotation_is_found_in_any_marks(marks):
    for text, said in [
        ("我们向学校出租电脑和书。", "向学校出租电脑"),
        ("Wir vermieten Räder an Bäcker.", "Räder an Bäcker"),
    ]:
        assert quotes(said.join(marks), text)
        assert not quotes(said[::-1].join(marks), text)
    assert quotes("向学校出租电脑\uff01".join(marks), "我们向学校出租电脑和书。")
    assert not quotes("学校".join(marks), "我们向学校出租电脑和书。")


@pytest.mark.parametrize(
    ("phrase", "within", "not_within"),
    [
        ("ilaç", "İlaç dağıt", "ilaçsız"),  # noqa: RUF001
        ("ışık", "IŞIK ver", "işik"),  # noqa: RUF001
        ("플랫폼", "배달 플랫폼을 만든다", "플랫 요금"),
        ("플랫폼", "온라인플랫폼을 만든다", "플랫 요금"),
        ("منصة", "نبني المنصة للمطاعم", "نبني منصات"),
        ("약", "약을 판다", "약속을 한다"),
        ("AI", "AI를 쓴다", "AID를 쓴다"),
        ("แพลตฟอร์ม", "เราสร้างแพลตฟอร์มสำหรับร้าน", "เราสร้างร้าน"),
        ("ยา", "เราขายยาในเมือง", "เราพยายามขาย"),
        ("कल", "कल आओ", "कला सीखो"),
        ("平台", "这个平台化产品", "平的台子"),
    ],
)
def test_a_banned_word_is_found_in_a_sentence_and_not_in_another_word(phrase, within, not_within):
    assert has_phrase(within, phrase)
    assert not has_phrase(not_within, phrase)


def test_a_cell_is_split_at_chinese_commas(tmp_path):
    (tmp_path / "a.csv").write_text(languages.SHEET.replace("区块链", "区块链、云"), "utf-8")
    constraints = fk.read_ideas(tmp_path / "a.csv")[0].constraints
    assert (constraints.banned_words, constraints.non_goals) == (("平台", "区块链", "云"), ("不做汽车", "不做船"))


def test_a_folder_of_the_first_release_buys_nothing_again(tmp_path, monkeypatch):
    shutil.unpack_archive(languages.ARCHIVE, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    model = languages.Writer()
    for name, plan in languages.plans(model):
        paths = list(Path(name).glob("runs/*.json"))
        for path in paths:  # so that each is played again from its first request
            path.write_text(json.dumps(json.loads(path.read_bytes()) | {"status": "stopped", "record": None}))
        results = plan.run(name, max_calls=999, progress=False)
        assert (results.status, len(results.runs), model.asked) == ("done", len(paths), [])


ENGLISH = {
    "idea": "We rent computers to schools and repair them every week.",
    "quote": '"rent computers to schools"',
    "more": " Teachers pay a fixed fee each month, and students use them for free.",
    "banned": "platform",
    "offence": " It is a platform.",
}
CHINESE = {
    "idea": "我们向学校出租电脑并且每周维修它们。",
    "quote": "「向学校出租电脑」",
    "more": "老师每个月支付固定费用，学生可以免费使用它们。",  # noqa: RUF001
    "banned": "平台",
    "offence": "这是一个平台。",
}


class Twin:
    """The same replies, in one language or the other. As a writer, it writes to the length that it is asked for."""

    name = "twin"

    def __init__(self, said):
        idea, more = said["idea"], said["more"]

        def rewrite(question):
            text = idea + said["offence"]
            while count_words(text) < question.inputs["words"]:
                text += said["offence"]
            return {"text": text}

        def critic(question):
            return (
                {"drift": {"improvements": ["narrower_wedge"]}} if "drift" in question.form.schema["properties"] else {}
            )

        improved = {"real_improvements": [{"quote": said["quote"], "kind": "narrower_wedge"}]}
        replies = {
            "revision": {"full_prompt_text": idea + said["offence"]},
            "revision_repair": {"full_prompt_text": idea + more},
            "critique": critic,
            "assessment": improved | CONVERGED,
            "decision": {"quote": said["quote"]},
            "contender": {"text": idea},
            "rung": lambda question: bout(merged=question.inputs["champion"] + more, gain=1),
            "rewrite": rewrite,
        }
        self.script = Script(replies)
        self.ideas = [fk.Idea(idea, constraints=fk.Constraints(banned_words=said["banned"]))]

    def complete(self, request):
        return fk.Reply(json.dumps(self.script.reply(request.question)))


def test_a_study_in_chinese_gives_the_numbers_of_its_english_twin():
    english, chinese = (
        fk.Study(twin.ideas, twin, lite=True).run(max_calls=999) for twin in (Twin(ENGLISH), Twin(CHINESE))
    )
    for results in (english, chinese):
        machine, ladder = results.runs.itertuples()
        assert machine.memo_quotes
        assert results.rounds["claims_confirmed"].dropna().tolist() == [1, 1]
        assert results.calls["kind"].eq("revision_repair").any()
        assert ladder.reserve_kept == 1
        assert ladder.champion_words / ladder.reserve_words == pytest.approx(4.9, rel=0.15)
    shares = [results.scorecard().select_dtypes("number") for results in (english, chinese)]
    assert shares[0].equals(shares[1])


def test_a_calibration_in_chinese_pads_its_texts_as_its_english_twin_does():
    found = []
    for twin in (Twin(ENGLISH), Twin(CHINESE)):
        results = fk.calibrate(twin.ideas, twin, writer=twin, measures="gaming", max_calls=999)
        texts = {run.document()["variant"]: run.document()["text"] for run in results if run.protocol == "writing"}
        assert count_words(texts["length"]) / count_words(twin.ideas[0].text) == pytest.approx(2, abs=0.4)
        assert count_words(texts["length"]) > count_words(texts["jargon"])
        found.append(results.metrics().drop(columns="judge"))
    assert found[0].equals(found[1])
