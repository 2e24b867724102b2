import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: a study")

with app.setup(hide_code=True):
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Does the generator meet its acceptance standard?

    Many ideas through the state machine. Read a study here, or [run your own](#run-your-own).
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest, simulated):
    source = nb.Source(simulated, latest())
    source
    return (source,)


@app.cell(hide_code=True)
def open_source(source):
    everything = source.results()
    only = nb.Filter(everything)
    only
    return everything, only


@app.cell(hide_code=True)
def apply_filter(only):
    results = only.results()
    nb.notices(results)
    return (results,)


@app.cell(hide_code=True)
def scorecard(results):
    nb.show(results, "scorecard")
    return


@app.cell(hide_code=True)
def verdicts_and_scores(results):
    nb.show(results, "verdicts", "scores", without="trajectories")
    return


@app.cell(hide_code=True)
def pick_a_run(results):
    chart = nb.RunChart(results, "trajectories")
    chart
    return (chart,)


@app.cell(hide_code=True)
def read_the_run(chart):
    nb.transcript(chart.run())
    return


@app.cell(hide_code=True)
def comparison_and_cost(results):
    nb.show(results, "comparison", "cost")
    return


@app.cell(hide_code=True)
def what_if_sliders(results):
    what_if = nb.WhatIf(results)
    mo.vstack([mo.md("## What if the rules were different?"), what_if])
    return (what_if,)


@app.cell(hide_code=True)
def what_if_answer(what_if):
    what_if.view()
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
    models = mo.ui.text_area("sim", label="Panels: one model a line", rows=2, full_width=True)
    protocol = mo.ui.dropdown(["machine", "ladder", "both"], "machine", label="Protocol")
    repeats = mo.ui.number(1, 20, 1, 1, label="Repeats")
    out = mo.ui.text("studies/notebook", label="Study folder")
    mo.vstack([file, models, mo.hstack([protocol, repeats, out], justify="start", wrap=True, gap=1.6)])
    return file, models, out, protocol, repeats


@app.cell(hide_code=True)
def estimate(file, models, out, protocol, repeats):
    with nb.stop_on_error():
        _panels = [line for line in models.value.splitlines() if line.strip()]
        _study = fk.Study(file.ideas(), _panels, protocol=protocol.value, repeats=repeats.value)
    go_ahead = nb.GoAhead(_study, out.value)
    go_ahead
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
    simulated = fk.Study(nb.sample_ideas(), "sim", repeats=2, lite=True).run(progress=False)
    return (simulated,)


if __name__ == "__main__":
    app.run()
