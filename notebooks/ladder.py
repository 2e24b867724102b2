import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: the ladder")

with app.setup(hide_code=True):
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Does the ladder beat its best contender?

    A champion takes on challengers, and their best parts. Read a study here, or [run your own](#run-your-own).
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
def audits(results):
    nb.show(results, "ladder", without="audit_margins")
    return


@app.cell(hide_code=True)
def pick_a_run(results):
    chart = nb.RunChart(results, "audit_margins")
    chart
    return (chart,)


@app.cell(hide_code=True)
def read_the_run(chart):
    nb.transcript(chart.run())
    return


@app.cell(hide_code=True)
def rungs_and_cost(results):
    nb.show(results, "rungs", "baselines", "comparison", "cost")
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
    model = mo.ui.text("sim", label="Model")
    auditor = mo.ui.text(placeholder="the same", label="Auditor")
    lite = mo.ui.checkbox(label="Lite: 4 contenders")
    calibration = mo.ui.text(placeholder="none", label="Gate from the calibration in")
    out = mo.ui.text("studies/ladders", label="Study folder")
    mo.vstack([file, mo.hstack([model, auditor, lite, calibration, out], justify="start", wrap=True, gap=1.6)])
    return auditor, calibration, file, lite, model, out


@app.cell(hide_code=True)
def estimate(auditor, calibration, file, lite, model, out):
    with nb.stop_on_error():
        _panel = fk.Panel(model.value, auditor=auditor.value or None)
        _study = fk.Study(file.ideas(), _panel, protocol="ladder", lite=lite.value, calibration=calibration.value)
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
    simulated = fk.Study(nb.sample_ideas(), "sim,helps=0.55", protocol="ladder").run(progress=False)
    return (simulated,)


if __name__ == "__main__":
    app.run()
