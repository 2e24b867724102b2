import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: the noise floor")

with app.setup(hide_code=True):
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Is the judge's noise really 1 point in 25?

    The ladder assumes so, and ships on any wider margin. Read a calibration here, or [run your own](#run-your-own).
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest, simulated):
    source = nb.Source(simulated, latest())
    source
    return (source,)


@app.cell(hide_code=True)
def choose_judge(source):
    results = source.results()
    judge = nb.JudgeList(results)
    judge
    return judge, results


@app.cell(hide_code=True)
def one_judge(judge):
    judged = judge.results()
    nb.notices(judged)
    return (judged,)


@app.cell(hide_code=True)
def show_margins(judged):
    margins = nb.RunChart(judged, "margin_repeats")
    mo.vstack([nb.show(judged, "ladder_noise", without="margin_repeats"), margins])
    return (margins,)


@app.cell(hide_code=True)
def read_margins(judged, margins):
    nb.own_words(judged, margins.run())
    return


@app.cell(hide_code=True)
def gate_sliders(judged):
    sliders = nb.GateSliders(judged)
    mo.vstack([mo.md("## What does that noise do to the audit?\nAll in points of 25. No model is called."), sliders])
    return (sliders,)


@app.cell(hide_code=True)
def gate_errors(sliders):
    sliders.view()
    return


@app.cell(hide_code=True)
def show_placebos(judged):
    placebos = nb.RunChart(judged, "placebos")
    mo.vstack([nb.show(judged, "gate", without="placebos"), placebos])
    return (placebos,)


@app.cell(hide_code=True)
def read_placebos(judged, placebos):
    nb.own_words(judged, placebos.run())
    return


@app.cell(hide_code=True)
def show_scores(judged):
    scores = nb.RunChart(judged, "score_repeats")
    mo.vstack([nb.show(judged, "critic_noise", without="score_repeats"), scores])
    return (scores,)


@app.cell(hide_code=True)
def read_scores(judged, scores):
    nb.own_words(judged, scores.run())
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
    measures = mo.ui.multiselect(["noise", "gaming", "discrimination", "gate"], ["noise", "gate"], label="Measures")
    repeats = mo.ui.number(2, 20, 1, 3, label="Repeats")
    out = mo.ui.text("studies/judges", label="Study folder")
    mo.vstack([file, judges, mo.hstack([writer, measures, repeats, out], justify="start", wrap=True, gap=1.6)])
    return file, judges, measures, out, repeats, writer


@app.cell(hide_code=True)
def estimate(file, judges, measures, out, repeats, writer):
    with nb.stop_on_error():
        _plan = fk.Calibration(
            file.ideas(),
            [line for line in judges.value.splitlines() if line.strip()],
            writer=writer.value or None,
            measures=measures.value,
            repeats=repeats.value,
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
    _judges = ["sim,label=typical", "sim,noise=2.5,seat=1,label=erratic"]
    simulated = fk.calibrate(nb.sample_ideas()[:24], _judges, writer="sim", measures=["noise", "gate"], progress=False)
    return (simulated,)


if __name__ == "__main__":
    app.run()
