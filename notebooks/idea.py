import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: one idea")

with app.setup(hide_code=True):
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Does this idea get stronger under criticism?

    A model is `sim`, `claude-sonnet-5-6`, `openai/NAME,base_url=...` or `local/HUB_ID`.
    Nothing is spent until you press Run.
    """)
    return


@app.cell(hide_code=True)
def controls(sample):
    idea = mo.ui.text_area(sample.text, rows=4, full_width=True)
    protocol = mo.ui.dropdown({"state machine": "machine", "ladder": "ladder"}, "state machine", label="Protocol")
    model = mo.ui.text("sim", label="Model")
    lite = mo.ui.checkbox(label="Lite ladder")
    constraints = mo.ui.dictionary(
        {name: mo.ui.text_area(rows=1, label=name.replace("_", " ")) for name in fk.Constraints.model_fields}
    )
    roles = mo.ui.dictionary(
        {role: mo.ui.text(label=role) for role in ("critic", "reviser", "judge", "contender", "auditor")}
    )
    _more = {"Constraints on the business, one a line": constraints, "Another model for a role": roles}
    mo.vstack(
        [
            idea,
            mo.hstack([protocol, model, lite], justify="start", wrap=True, gap=1.6),
            mo.accordion({label: group.hstack(justify="start", wrap=True) for label, group in _more.items()}),
        ]
    )
    return constraints, idea, lite, model, protocol, roles


@app.cell(hide_code=True)
def estimate(constraints, idea, lite, model, protocol, roles):
    with nb.stop_on_error():
        _register = fk.Constraints(**{name: lines.splitlines() for name, lines in constraints.value.items()})
        _panel = fk.Panel(model.value, **{role: name for role, name in roles.value.items() if name})
        _study = fk.Study(idea.value, _panel, protocol=protocol.value, constraints=_register, lite=lite.value)
    go_ahead = nb.GoAhead(_study)
    go_ahead
    return (go_ahead,)


@app.cell(hide_code=True)
def spend(go_ahead, keep):
    go_ahead.run(keep)
    return


@app.cell(hide_code=True)
def choose_source(latest, simulated):
    source = nb.Source(simulated, latest())
    source
    return (source,)


@app.cell(hide_code=True)
def choose_run(source):
    results = source.results()
    runs = nb.RunList(results)
    runs
    return results, runs


@app.cell(hide_code=True)
def memo(runs):
    run = runs.run()
    run
    return (run,)


@app.cell(hide_code=True)
def step_by_step(results, run):
    nb.steps(results, run)
    return


@app.cell(hide_code=True)
def whole_transcript(run):
    mo.vstack(
        [
            mo.accordion({"The whole transcript": nb.transcript(run)}),
            mo.download(run.transcript().encode(), "transcript.md", "text/markdown", label="Transcript"),
        ]
    )
    return


@app.cell(hide_code=True)
def memory():
    # A finished run is kept here, so that no control can lose it.
    latest, keep = mo.state(None)
    return keep, latest


@app.cell(hide_code=True)
def simulation():
    sample = nb.sample_ideas()[2]
    simulated = fk.Study(sample, "sim").run(progress=False)
    return sample, simulated


if __name__ == "__main__":
    app.run()
