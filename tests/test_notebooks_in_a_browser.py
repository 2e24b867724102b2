"""Every button of every notebook, pressed in Chromium. One server and one browser serve all these tests."""

import csv
import io
import os
import re
import shutil
import threading
import time

import openpyxl
import pytest
from loopback import OPUS, SONNET, Loopback, ideas
from pages import Page, expect, served, until
from playwright.sync_api import sync_playwright

import forgekit as fk

HOSTILE = "=1+1 <img src=x onerror=alert(1)> {budget} ![a](x.png) for vets"
FIRST_COLOUR = "#1a9c8a"


def sheet(texts, header="idea"):
    return "\n".join([header, *texts]).encode()


def filled(workbook, **cells):
    book, content = openpyxl.load_workbook(io.BytesIO(workbook)), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(content)
    return content.getvalue()


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
    folder = tmp_path_factory.mktemp("site")
    (folder / "notebooks").mkdir()
    (folder / "notebooks" / "two_panels.py").write_text(TWO_PANELS)
    with Loopback() as models, served(folder, models.url) as url, sync_playwright() as playwright:
        # One context, so that marimo's scripts are fetched once.
        yield (
            folder,
            models,
            url,
            playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]).new_context(),
        )


@pytest.fixture
def models(site):
    models = site[1]
    models.seen.clear()
    models.fault, models.latency = lambda seen: None, lambda seen: 0
    return models


@pytest.fixture
def saved(site):
    """The study whose folder begins with this name."""
    return lambda name: fk.load(*site[0].glob(f"studies/{name}*"))


@pytest.fixture
def opened(site):
    folder, _, url, context = site
    dialogs = []

    def open_page(name):
        page = Page(context, url, name)
        page.tab.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        return page

    yield open_page
    for tab in context.pages:
        assert tab.locator("img[src^=x]").count() == 0
        tab.close()
    assert dialogs == []
    assert not re.search(r"File .*(forgekit|notebooks/|cell)", (folder / "server.log").read_text())


def assert_downloads(page, frames, quoted, ending=""):
    """Presses each button. `frames` has the number of rows that each CSV should have."""
    name, report = page.download("Report")
    assert name == f"report{ending}.html"
    assert quoted.encode() in report
    bare = page.download("Report, no idea text")[1]
    assert bare.rstrip().endswith(b"</html>")
    assert quoted.encode() not in bare
    arrived = {name: rows(page.download(f"{name}.csv")[1]) for name in frames}
    assert {name: len(table) for name, table in arrived.items()} == frames
    assert page.tab.locator("marimo-download").get_by_text(re.compile(r"s\.csv")).count() == len(frames)
    return report, arrived


def run_stop_and_go_on(page, models, budget, place=0):
    """The server holds its first replies until Stop has been pressed. Going on must not buy them again."""
    held, released = threading.Event(), threading.Event()

    def hold(seen):
        held.set()
        released.wait(90)

    models.fault = hold
    page.run(budget, place)
    assert held.wait(90)
    page.button("Stop", place).click()
    page.sees("Stopping, once the calls in flight have landed")
    released.set()
    page.sees("Stopped. Every reply is kept")
    time.sleep(1)  # or it would be the second half of a double click
    page.button("Run", place).click()
    page.lacks("Stopped. Every reply is kept")


def sizes(results, *frames):
    return {name: len(getattr(results, name)) for name in frames}


def test_the_index_leads_to_every_notebook(site):
    folder, _, url, context = site
    tab = context.new_page()
    tab.goto(url)
    for path in folder.glob("notebooks/*.py"):
        expect(tab.locator(f"a[href*='{path.name}']")).to_have_count(1)
    tab.close()


def test_a_study_is_uploaded_stopped_by_its_budget_resumed_narrowed_and_taken_away(opened, models, saved):
    page = opened("study")
    page.sees("18 state-machine runs")
    expect(page.tab.locator(".cm-editor").first).to_contain_text("fk.interval(rounds")

    lines = [f"{text};Anna" for text in (*ideas(4), "Café " + HOSTILE)]
    page.upload("Upload ideas", "pitches.csv", sheet(lines, "pitch;owner").decode().encode("cp1252"))
    assert not re.search(r"--|\w=", page.sees('See "Encoding" under'))
    page.unfold("How to read the file")
    page.type("Encoding", "cp1252")
    page.sees('See "Column of ideas" under')
    page.type("Column of ideas", "pitch")
    page.sees("Read 5 ideas from pitches.csv")
    page.type("Models to compare, one a line", SONNET)
    before = page.sees(re.compile(r"Estimate for 5 of 5 runs.*\$"))
    page.button("Run").click()
    page.sees("Nothing was spent. To go ahead, set a budget")
    assert models.calls == []

    page.type("Budget, in dollars", "0.35")
    page.button("Run").dblclick()
    assert "should cost" not in page.sees("what is left of the budget does not cover")
    assert page.sees("Estimate for") != before
    page.sees('Showing "Your run"')
    first = models.billed
    assert 0 < first <= 0.35
    time.sleep(1)
    page.button("Run").click()
    until(lambda: models.billed > first)
    page.sees("what is left of the budget does not cover")
    page.run(20)
    page.sees("Nothing is left to run")
    page.sees("Runs: 5 done")
    results = saved("pitches")
    assert results.calls["spent_usd"].sum() == pytest.approx(models.billed)
    assert models.paid_twice == 0

    page.type("Only ideas that mention", "café")
    page.sees('Narrowed to runs where idea mentions "café"')
    narrowed = results.where(idea="Café " + HOSTILE)
    report, tables = assert_downloads(page, sizes(narrowed, "runs", "rounds", "calls"), "for vets", "-narrowed")
    assert b"Narrowed to runs where" in report
    assert all("café" in table[0]["filter"] for table in tables.values())

    page.type("or a folder or zip", str(fk.example("ladder")))
    page.sees("9 ladders on 9")
    page.choose("Results", "The example")
    page.sees('Showing "The example, on a large model". 18 state-machine runs')
    page.field("Least score for KEEPER").get_by_role("slider").press("End")
    page.sees("6 would change")

    # No dot stands between two rounds, so this is a click on a line.
    page.click_chart("#b03a2e", "REJECT, with", between=(0.7, 0.8))


def test_stop_and_closing_the_tab_both_end_the_spending(opened, models, saved):
    models.latency = lambda seen: 0.5
    page = opened("study")
    page.upload("Upload ideas", "long.csv", sheet(ideas(60, 100)))
    page.type("Models to compare, one a line", SONNET)
    page.sees(re.compile(r"60 of 60 runs.*\$"))
    page.run(50)
    until(lambda: len(models.calls) > 8)
    page.sees("Running.")
    assert page.tab.locator("div[role=progressbar]").last.evaluate("bar => bar.offsetHeight") > 5
    page.type("Repeats", "2")  # a run outlives an edit of the form
    sent = len(models.calls)
    until(lambda: len(models.calls) > sent + 16)
    page.button("Stop").click()
    page.sees("Stopped. Every reply is kept")
    assert saved("long").calls["spent_usd"].sum() == pytest.approx(models.billed)

    sent = len(models.calls)
    page.run(50)
    until(lambda: len(models.calls) > sent)
    page.tab.close()
    until(lambda: len(saved("long").calls) >= len(models.calls))
    time.sleep(1.5)
    results = saved("long")
    assert results.calls["spent_usd"].sum() == pytest.approx(models.billed)
    assert (results.runs["status"] == "done").sum() < 40


def test_an_idea_is_saved_listed_and_taken_up_the_ladder(opened, models, saved):
    page = opened("idea")
    page.sees("PARK, with high confidence")
    page.type("The idea", "Rotas for night vets in Leeds. " + HOSTILE)
    page.unfold("Another model for a role")
    page.type("Judge", SONNET)
    page.sees("The simulator shares this work with a real model")
    page.type("Models to compare, one a line", SONNET)
    page.lacks("The simulator shares this work")
    page.unfold("Constraints on the business")
    page.type("Banned words", "platform, marketplace")
    page.unfold("Constraints on the business")
    page.sees("Banned words: platform, marketplace.")
    run_stop_and_go_on(page, models, 5)
    page.sees("Runs: 1 done")
    (run,) = saved("rotas-for-night")
    assert run.spent_usd == pytest.approx(models.billed)
    assert run.idea.constraints.banned_words == ("platform", "marketplace")
    page.tab.close()

    page = opened("idea")
    page.choose("Results", "rotas-for-night-vets")
    page.sees(f"{run.verdict}, with")
    page.sees("Rotas for night vets")
    assert page.download("Transcript")[1].decode() == run.transcript()
    assert_downloads(page, sizes(saved("rotas-for-night"), "runs", "rounds", "calls"), "night vets")
    page.button("Fill the form from the results above").click()
    page.sees("Nothing is left to run")
    page.button("Go on from its best version").click()
    expect(page.box("The idea")).to_have_value(run.text)
    expect(page.box("Models to compare, one a line")).to_have_value(SONNET)
    page.type("The author's answers, which count as facts", "Nine practices pay already.")
    page.choose("Through", "the ladder")

    models.fault = lambda seen: "drop"
    page.type("Models to compare, one a line", OPUS)
    page.unfold("The ladder's settings")
    page.tick("4 first drafts in place of 8")
    page.sees("4 first drafts in place of 8: yes")
    page.sees(re.compile(r"Estimate for 1 run.*\$"))
    page.run(5)
    page.sees(re.compile(r"This press.*up to \$[\d.]+ more for calls without a receipt"))
    page.sees(re.compile(r"no reply, and up to \$[\d.]+ without a receipt"))
    models.fault = lambda seen: None
    page.run(20)
    page.sees("Runs: 1 done")
    page.sees("Rung 1: margin")
    page.type("The idea", "Rotas for day vets.")
    page.sees(re.compile("The results go to .*rotas-for-day-vets"))
    expect(page.box("Budget, in dollars")).to_have_value("20")
    assert any("Nine practices pay already." in seen.prompt for seen in models.calls)


def test_a_press_straight_after_typing_never_pays_for_the_text_before(opened, models):
    page = opened("idea")
    page.type("The idea", "Rotas for ferry crews.")
    page.type("Models to compare, one a line", SONNET)
    page.sees(re.compile(r"Estimate for.*\$"))
    page.type("Budget, in dollars", "5")
    page.box("The idea").fill("Ovens for bakers.")
    page.button("Run").click()
    page.sees(re.compile("The results go to .*ovens-for-bakers"))
    time.sleep(1)
    page.button("Run").click()  # the edit may have overtaken the first press
    page.sees("Nothing is left to run")
    assert any("Ovens for bakers." in seen.prompt for seen in models.calls)
    assert not any("ferry crews" in seen.prompt for seen in models.calls)


def test_ladders_run_in_batches_with_the_tested_audit_and_a_referee(opened, models, saved):
    page = opened("ladder")
    page.click_chart(FIRST_COLOUR, "Rung 1: the champion against")
    page.upload("Upload ideas", "climbers.csv", sheet(ideas(2, 200)))
    page.type("Models to compare, one a line", SONNET)
    page.unfold("The ladder's settings")
    page.tick("4 first drafts in place of 8")
    page.choose("Audit", "the tested audit")
    page.type("Referee, to compare with cheaper ways", OPUS)
    page.unfold("Folder and batches")
    page.tick("Claude's batches: half the price, and up to a day")
    page.sees("Claude's batches: yes")
    run_stop_and_go_on(page, models, 50)
    page.sees("Runs: 4 done")
    results = saved("climbers")
    assert results.calls["spent_usd"].sum() == pytest.approx(models.billed)
    assert {seen.route for seen in models.calls} == {"item"}
    assert set(results.runs["audit"].dropna()) == {"tested"}
    page.sees("2 ladders and 2 refereed comparisons")
    assert_downloads(page, sizes(results, "runs", "rungs", "baselines", "calls"), "dental labs")
    page.button("Fill the form from the results above").click()
    page.sees("the ideas are 2 of that study")

    page.choose("Results", "The example")
    page.sees("9 ladders on 9")
    page.type("Judge of the grafts", OPUS)
    page.sees(f"Run asks {OPUS}")
    models.seen.clear()
    page.button("Run", 1).click()
    page.sees("Nothing was spent")
    run_stop_and_go_on(page, models, 20, place=1)
    page.sees("is called better at most 5%")
    assert {seen.model for seen in models.calls} == {OPUS}


def test_a_sheet_is_ranked_repeated_taken_further_checked_and_exported(opened, models, saved):
    page = opened("shortlist")
    page.sees("Of 19 ideas, large-model scores database-upgrades highest")
    lines = [f"A{number},{text},=Anna" for number, text in enumerate(ideas(6, 300))]
    page.upload("Upload ideas", "applicants.csv", sheet(lines, "id,idea,Owner"))
    page.type("Models to compare, one a line", SONNET)
    page.type("Repeats", "1")
    page.type("Places on the shortlist", "2")
    page.sees(re.compile(r"6 of 6 runs.*\$"))
    page.run(5)
    page.sees("nothing shows how much of the order is luck")

    page.button("Three more repeats for the 6 in doubt").click()
    page.sees("18 of 24 runs")
    run_stop_and_go_on(page, models, 5)
    page.sees("Runs: 24 done")
    page.button(re.compile(r"The best \d through the state machine")).click()
    page.sees(re.compile(r"the ideas are \d of that study.*"))
    page.sees(re.compile(r"Estimate for (\d) of \1 runs.*cached or shared"))
    page.run(20)
    page.sees("These runs are yours")
    results = saved("applicants")
    assert results.calls["spent_usd"].sum() == pytest.approx(models.billed)

    exported = rows(page.download("shortlist.csv")[1])
    assert [row["id"] for row in exported] == results.ideas["idea_id"].tolist()
    book = openpyxl.load_workbook(io.BytesIO(page.download("shortlist.xlsx")[1])).active
    assert [cell.data_type for row in book for cell in row if cell.value == "=Anna"] == ["s"] * 6
    assert_downloads(page, sizes(results, "runs", "rounds", "calls"), "dental labs")

    page.type("Critic", OPUS, place=-1)
    page.sees(re.compile(r"Estimate for.*\$"))
    run_stop_and_go_on(page, models, 5, place=1)
    page.sees(f"alone, by {OPUS}")


def test_a_calibration_is_reopened_to_add_a_judge(opened, models, saved):
    page = opened("judges")
    page.upload("Upload ideas", "tests.csv", sheet(ideas(2, 400)))
    page.type("Repeats", "2")
    page.type("Judges, one model a line", SONNET)
    page.sees("The simulator shares this work with a real model")
    page.type("Writer of the test texts", models.openai())
    page.lacks("The simulator shares this work")
    run_stop_and_go_on(page, models, 50)
    page.sees("Nothing is left to run")
    assert saved("tests").calls["spent_usd"].sum() == pytest.approx(models.billed)
    page.tab.close()

    page, first = opened("judges"), len(models.calls)
    page.upload("Upload another tool's judgments", "theirs.csv", b"item,judge,score\n1,j,2\n2,j,3\n")
    page.sees("Showing the judgments in theirs.csv")
    page.choose("Results", "tests-")
    page.sees('Showing "tests-')
    page.button("Fill the form from the results above").click()
    page.sees("Nothing is left to run")
    expect(page.box("Writer of the test texts")).to_have_value(models.openai())
    page.type("Judges, one model a line", f"{SONNET}\n{OPUS}")
    page.sees(re.compile(r"Estimate for.*about \$"))
    page.run(50)
    page.sees('Showing "Your run"')
    assert {seen.model for seen in models.calls[first:]} == {OPUS}
    page.choose("Judge", OPUS)
    page.click_chart(FIRST_COLOUR, "Repeat 2")
    assert_downloads(page, sizes(saved("tests"), "runs", "judgments", "calls"), "dental labs")

    for name in (SONNET, OPUS):
        page.toggle_option("Jury", name)
    page.sees("the jury")
    page.upload("Upload filled sheets of ideas", "ann.xlsx", filled(page.download("Sheet of ideas")[1], C2=1, C3=4))
    page.sees("judge on all")
    pairs = filled(page.download("Sheet of pairs")[1], D2="first", D3="tie")
    page.upload("Upload filled sheets of ideas", "ben.xlsx", pairs)
    page.sees("not read. ben.xlsx")
    page.lacks("judge on all")
    page.upload("Upload filled sheets of pairs", "ben.xlsx", pairs)
    page.sees("judge on all")


def test_the_noise_of_a_judge_is_measured_and_read(opened, models, saved):
    page = opened("noise_floor")
    page.click_chart(FIRST_COLOUR, "Repeat 2, original first")
    page.upload("Upload ideas", "noisy.csv", sheet(ideas(2, 500)))
    assert "gate" not in page.sees(re.compile(r"19 different ideas|needs? .*19"))
    page.toggle_option("Measure", "the cut")
    page.type("Judges, one model a line", SONNET)
    page.sees("The simulator shares this work with a real model")
    page.type("Writer of the test texts", SONNET)
    page.lacks("The simulator shares this work")
    page.sees(re.compile(r"Estimate for.*about \$"))
    run_stop_and_go_on(page, models, 50)
    page.sees("Nothing is left to run")
    page.sees(f"Preset from {SONNET}, on 2 ideas")
    assert_downloads(page, sizes(saved("noisy"), "runs", "judgments", "calls"), "dental labs")
    page.button("Fill the form from the results above").click()
    page.sees("the ideas are 2 of that study")

    models.seen.clear()
    run_stop_and_go_on(page, models, 50, place=1)
    page.sees(re.compile("The judge has (not clearly )?moved"))
    assert len(models.calls) == len(saved("noisy").judgments)


TWO_PANELS = """
import marimo
app = marimo.App()

@app.cell
def _():
    import forgekit as fk
    import forgekit.notebook as nb
    weak = fk.Idea("An app for everything", tier="weak")
    results = fk.Study(weak, ["sim,label=A", "sim,label=B,seed=1"], protocol="machine").run(progress=False)
    chart = nb.RunChart(results, "trajectories")
    chart
    return chart, nb, results

@app.cell
def _(chart, nb, results):
    nb.headline(f"Panel {results.runs.set_index('run_id')['panel'][chart.run().run_id]}" if chart.run() else "None yet")
    return
"""


def test_a_run_on_one_panels_chart_can_be_clicked_again_after_another(site):
    _, _, url, context = site
    page = Page(context, url, "two_panels", ready="None yet")
    for place in (0, 1, 0):
        page.click_chart("#b03a2e", f"Panel {'AB'[place]}", between=(0.1, 1), place=place)
    page.tab.close()
