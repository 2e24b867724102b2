# /// script
# [tool.marimo.opengraph]
# title = "One idea"
# description = "Type a business idea, and read the verdict, the memo and every revision."
# [tool.marimo.display]
# theme = "system"
# ///

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: one idea")

with app.setup(hide_code=True):
    import altair as alt
    import marimo as mo
    import pandas as pd

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Does this idea get stronger under criticism?

    In the *state machine*, a language model criticises and rewrites a business idea, round by round, and then keeps,
    parks or rejects it. On the *ladder*, it drafts the idea several ways, and builds one text from the best parts.
    Read results here, or [run your own](#run-your-own).
    To change a cell, open this file with `marimo edit` and press the ▶ at the bottom right, which runs them all.
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest):
    def _simulated():
        return fk.Study(nb.sample_ideas()[2], "sim").run(progress=False)

    source = nb.Source(_simulated, latest(), opens_on="machine")
    source
    return (source,)


@app.cell(hide_code=True)
def choose_run(source):
    results = source.results()
    runs = nb.RunList(results)
    mo.vstack([source.showing(results), runs])
    return results, runs


@app.cell(hide_code=True)
def memo(runs):
    run = runs.run()
    run
    return (run,)


@app.cell
def score_by_round(results, run):
    rounds = results.rounds[results.rounds["run_id"] == run.run_id]
    mo.stop(rounds.empty)
    scores = rounds.set_index("round_number")["critic_scores"].apply(pd.Series)
    scores = scores.rename(columns=lambda name: name.replace("_", " "))

    _rounds = alt.Chart(rounds[["round_number", "weighted_score"]]).encode(
        x=alt.X("round_number:O", title="Round"),
        y=alt.Y("weighted_score:Q", title="Score, of 5", scale=alt.Scale(domain=[0, 5])),
    )
    _bars = pd.DataFrame(
        {"verdict": ["KEEPER", "PARK"], "at": [run.settings["keeper_line"], run.settings["park_line"]]}
    )
    _colour = alt.Color("verdict:N", scale=nb.verdict_colours(), title=None)
    nb.analysis(
        results,
        scores.T.add_prefix("round ").rename_axis("dimension"),
        _rounds.mark_line(point=True) + alt.Chart(_bars).mark_rule(strokeDash=[4, 4]).encode(y="at:Q", color=_colour),
        "The critic scores each version from 0 to 5 on these dimensions, and the line is their weighted mean. "
        "A score above a dashed line allows that verdict. This is one run, so it has no interval: add repeats.",
    )
    return


@app.cell
def margin_by_rung(results, run):
    rungs = results.rungs.loc[results.rungs["run_id"] == run.run_id, ["rung", "axis", "margin", "floor", "outcome"]]
    mo.stop(rungs.empty)
    rungs = rungs.replace({"outcome": {"no_op": "nothing to take", "rolled_back": "rolled back"}})

    _rungs = alt.Chart(rungs).encode(x=alt.X("rung:O", title="Rung"), y=alt.Y("margin:Q", title="Margin, in points"))
    nb.analysis(
        results,
        rungs,
        _rungs.mark_bar(size=30).encode(color="outcome:N"),
        "On each rung the best text so far meets another draft, and may take one improvement from it, a graft. "
        "The margin is its lead. A margin within the noise floor is taken for chance, and asked again.",
    )
    return


@app.cell(hide_code=True)
def step_by_step(results, run):
    _transcript = mo.download(run.transcript().encode(), "transcript.md", "text/markdown", label="Transcript")
    mo.vstack(
        [
            mo.md("## Step by step"),
            nb.steps(results, run, charts=False),
            mo.accordion({"The whole transcript": nb.transcript(run)}),
            _transcript,
            nb.downloads(results),
        ]
    )
    return


@app.cell(hide_code=True)
def take_it_further(reopen, results, run):
    further = mo.ui.button(
        on_click=lambda _: reopen({"like": run, "settings_of": results}), label="Go on from its best version"
    )
    _how = "That fills the form below, where you can add the author's answers or choose the ladder."
    mo.hstack([further, _how], justify="start", align="center", wrap=True) if run.text else None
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
    form = nb.StudyForm("machine", "ladder", "both", idea=nb.sample_ideas()[2].text, **reopened())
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
