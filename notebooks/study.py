# /// script
# [tool.marimo.opengraph]
# title = "A study"
# description = "Do ideas get stronger? Scores, verdicts, and what other rules would decide."
# [tool.marimo.display]
# theme = "system"
# ///

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: a study")

with app.setup(hide_code=True):
    import altair as alt
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Do ideas get stronger under criticism?

    In the *state machine*, a language model criticises and rewrites each business idea, round by round, and then keeps,
    parks or rejects it. A *panel* is the models that did so, and a *tier* is your own label for an idea.
    Read results here, or [run your own](#run-your-own).
    To change a cell, open this file with `marimo edit` and press the ▶ at the bottom right, which runs them all.
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest):
    def _simulated():
        return fk.Study(nb.sample_ideas(), "sim", protocol="machine", repeats=2).run(progress=False)

    source = nb.Source(_simulated, latest(), opens_on="machine")
    source
    return (source,)


@app.cell(hide_code=True)
def open_source(source):
    only = nb.Filter(source.results())
    only
    return (only,)


@app.cell(hide_code=True)
def apply_filter(only, source):
    results = only.results()
    source.showing(results)
    return (results,)


@app.cell(hide_code=True)
def answer(results):
    _none = "These results hold no finished run of the state machine. Choose others, or run your own."
    mo.stop(results.rounds.empty, mo.md(_none))
    rounds = results.rounds
    nb.show(results, "scores", charts=False)
    return (rounds,)


@app.cell
def score_trajectories(results, rounds):
    by_round = fk.interval(rounds, "weighted_score", by=["panel", "round_number"])

    _runs = rounds[["run_id", "idea_id", "panel", "verdict", "round_number", "weighted_score"]]
    _lines = alt.Chart(_runs).encode(
        x=alt.X("round_number:O", title="Round"),
        y=alt.Y("weighted_score:Q", title="Score, of 5", scale=alt.Scale(domain=[0, 5])),
        color=alt.Color("verdict:N", scale=nb.verdict_colours(), title=None),
        detail="run_id:N",
        tooltip=["idea_id", "panel", alt.Tooltip("weighted_score", format=".2f")],
    )
    _dashed = _lines.mark_line().encode(strokeDash=alt.StrokeDash("panel:N", title=None))
    trajectories = nb.RunChart(results, _dashed + _lines.mark_circle(size=60, cursor="pointer"))

    nb.analysis(
        results,
        by_round,
        trajectories,
        "A line is one run: click it to read the run. The table has each round's mean, with its 95% interval "
        "over n ideas. Rejected ideas drop out, which alone lifts the later rounds.",
    )
    return (trajectories,)


@app.cell(hide_code=True)
def read_the_run(results, trajectories):
    nb.transcript(trajectories.run())
    return


@app.cell(hide_code=True)
def about_verdicts(results, rounds):
    _ = rounds
    nb.show(results, "verdicts", charts=False)
    return


@app.cell
def keepers(results, rounds):
    _last = rounds.dropna(subset="verdict").groupby("run_id").tail(1).fillna({"tier": "no tier"})
    kept = fk.interval(_last.assign(kept=_last["verdict"] == "KEEPER"), "kept", by=["panel", "tier"])

    _base = alt.Chart(kept).encode(y=alt.Y("tier:N", title=None), yOffset="panel:N", color="panel:N")
    _share = alt.X("estimate:Q", title="KEEPERs", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    nb.analysis(
        results,
        kept,
        _base.mark_circle(size=80).encode(x=_share) + _base.mark_rule().encode(x="low:Q", x2="high:Q"),
        "A dot is the share of a tier's ideas that ended as KEEPER, and its line the 95% interval. "
        "If the model sees what your tiers see, the strong tier stands well to the right of the weak one.",
    )
    return


@app.cell(hide_code=True)
def scorecard(results, rounds):
    _ = rounds
    nb.show(results, "scorecard", "comparison")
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
    mo.vstack([nb.show(results, "cost", charts=False), mo.md("## Take it away"), nb.downloads(results)])
    return


@app.cell(hide_code=True)
def your_own():
    mo.md("""
    ## Run your own
    """)
    return


@app.cell(hide_code=True)
def go_on(reopen, results):
    again = mo.ui.button(on_click=lambda _: reopen({"like": results}), label="Fill the form from the results above")
    again
    return


@app.cell(hide_code=True)
def fill_in(reopened):
    form = nb.StudyForm("machine", "ladder", "both", **reopened())
    form
    return (form,)


@app.cell(hide_code=True)
def progress(go_ahead, keep):
    go_ahead.run(keep)
    return


@app.cell(hide_code=True)
def buttons(form):
    go_ahead = form.go_ahead()
    go_ahead
    return (go_ahead,)


@app.cell(hide_code=True)
def memory():
    # The last run, and the study that the form starts from. No control can lose them.
    latest, keep = mo.state(None)
    reopened, reopen = mo.state({})
    return keep, latest, reopen, reopened


if __name__ == "__main__":
    app.run()
