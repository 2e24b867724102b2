import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: judges")

with app.setup(hide_code=True):
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Which judge can be trusted?

    Judges side by side, on the same texts.
    Read a calibration or any tool's judgments here, or [run your own](#run-your-own).
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest, simulated):
    source = nb.Source(simulated, latest())
    source
    return (source,)


@app.cell(hide_code=True)
def choose_file():
    judgments = nb.JudgmentsFile()
    judgments
    return (judgments,)


@app.cell(hide_code=True)
def open_source(judgments, source):
    results = judgments.results() or source.results()
    nb.notices(results)
    return (results,)


@app.cell(hide_code=True)
def answer(results):
    nb.show(results, "recommendation", "leaderboard", "judge_pairs")
    return


@app.cell(hide_code=True)
def choose_judge(results):
    judge = nb.JudgeList(results)
    mo.vstack([mo.md("## One judge, up close"), judge])
    return (judge,)


@app.cell(hide_code=True)
def one_judge(judge):
    judged = judge.results()
    return (judged,)


@app.cell(hide_code=True)
def show_probes(judged):
    probes = nb.RunChart(judged, "probes")
    mo.vstack([nb.show(judged, "gaming", without="probes"), probes])
    return (probes,)


@app.cell(hide_code=True)
def read_probes(judged, probes):
    nb.own_words(judged, probes.run())
    return


@app.cell(hide_code=True)
def show_damages(judged):
    damages = nb.RunChart(judged, "damages")
    mo.vstack([nb.show(judged, "discrimination", without="damages"), damages])
    return (damages,)


@app.cell(hide_code=True)
def read_damages(damages, judged):
    nb.own_words(judged, damages.run())
    return


@app.cell(hide_code=True)
def planning_and_cost(results):
    nb.show(results, "planning", "cost")
    return


@app.cell(hide_code=True)
def take_it_away(results):
    mo.vstack([mo.md("## Take it away"), nb.downloads(results)])
    return


@app.cell(hide_code=True)
def your_own():
    mo.md("""
    ## Run your own

    A model is `sim`, `claude-sonnet-5-6`, `openai/NAME,base_url=...` or `local/HUB_ID`.
    Nothing is spent until you press Run, and never more than the budget. The results then appear above, as *Your run*.
    """)
    return


@app.cell(hide_code=True)
def controls():
    file = nb.IdeasFile()
    judges = mo.ui.text_area("sim", label="Judges: one model a line", rows=2, full_width=True)
    writer = mo.ui.text("sim", label="Writer of the test texts")
    measures = mo.ui.multiselect(
        ["noise", "gaming", "discrimination", "gate"], ["noise", "gaming", "discrimination"], label="Measures"
    )
    repeats = mo.ui.number(2, 20, 1, 3, label="Repeats")
    gold = mo.ui.text(placeholder="none", label="Columns of colleagues' ratings, with commas")
    out = mo.ui.text("studies/judges", label="Study folder")
    mo.vstack([file, judges, mo.hstack([writer, measures, repeats, gold, out], justify="start", wrap=True, gap=1.6)])
    return file, gold, judges, measures, out, repeats, writer


@app.cell(hide_code=True)
def estimate(file, gold, judges, measures, out, repeats, writer):
    with nb.stop_on_error():
        _plan = fk.Calibration(
            file.ideas(),
            [line for line in judges.value.splitlines() if line.strip()],
            writer=writer.value or None,
            measures=measures.value,
            repeats=repeats.value,
            gold=[name for name in gold.value.split(",") if name.strip()],
        )
    go_ahead = nb.GoAhead(_plan, out.value)
    mo.vstack([nb.estimates(_plan, out.value), go_ahead])
    return (go_ahead,)


@app.cell(hide_code=True)
def run(go_ahead, keep):
    go_ahead.run(keep)
    return


@app.cell(hide_code=True)
def memory():
    # A finished run is kept here, so that no control can lose it.
    latest, keep = mo.state(None)
    return keep, latest


@app.cell(hide_code=True)
def simulation():
    # One fair judge, one with a taste for jargon, and one that cannot see quality.
    _judges = ["sim,noise=1,label=fair", "sim,jargon=2,seat=1,label=swayed", "sim,sight=0,label=blind"]
    _measures = ["noise", "gaming", "discrimination"]
    simulated = fk.calibrate(
        nb.sample_ideas()[:18], _judges, writer="sim", measures=_measures, repeats=2, progress=False
    )
    return (simulated,)


if __name__ == "__main__":
    app.run()
