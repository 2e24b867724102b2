# /// script
# [tool.marimo.opengraph]
# title = "The ladder"
# description = "Does it beat a first draft? Audits, rung margins and rollback rates, and which graft mattered."
# [tool.marimo.display]
# theme = "system"
# ///

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: the ladder")

with app.setup(hide_code=True):
    from itertools import pairwise

    import altair as alt
    import marimo as mo
    import pandas as pd

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Does the ladder beat its best first draft?

    On the *ladder*, a language model drafts a business idea several ways, and builds one text from the best parts.
    A *panel* is the models that did so, and a *tier* is your own label for an idea.
    Read results here, or [run your own](#run-your-own).
    To change a cell, open this file with `marimo edit` and press the ▶ at the bottom right, which runs them all.
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest):
    def _simulated():
        return fk.Study(nb.sample_ideas(), "sim,helps=0.55", protocol="ladder").run(progress=False)

    source = nb.Source(_simulated, latest(), opens_on="ladder")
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
    mo.stop(results.rungs.empty, mo.md("These results hold no finished ladder. Choose others, or run your own."))
    rungs = results.rungs
    nb.show(results, "ladder", charts=False)
    return (rungs,)


@app.cell(hide_code=True)
def about_rungs(results, rungs):
    _ = rungs
    nb.show(results, "rungs", charts=False)
    return


@app.cell
def rung_margins(results, rungs):
    by_rung = fk.interval(rungs, "margin", by=["panel", "rung"])

    _floor = rungs["floor"].max() + 0.5  # margins are whole points
    _band = alt.Chart().mark_rect(color="gray", opacity=0.15).encode(y=alt.datum(-_floor), y2=alt.datum(_floor))
    _rungs = rungs[["run_id", "idea_id", "panel", "rung", "margin", "axis", "outcome"]]
    _dots = alt.Chart(_rungs).encode(
        x=alt.X("rung:O", title="Rung"),
        xOffset="run_id:N",
        y=alt.Y("margin:Q", title="Champion minus challenger, in points"),
        color="panel:N",
        tooltip=["idea_id", "axis", "margin"],
    )
    margins = nb.RunChart(results, _band + _dots.mark_circle(size=70, cursor="pointer"))

    nb.analysis(
        results,
        by_rung,
        margins,
        "A dot is one rung: click it to read its ladder. The grey band is the noise floor, inside which a margin "
        "is taken for chance. The table has each rung's mean margin, with its 95% interval over n ideas.",
    )
    return (margins,)


@app.cell(hide_code=True)
def read_the_run(margins):
    nb.transcript(margins.run())
    return


@app.cell
def rollback_rates(results, rungs):
    _grafts = rungs.query("outcome != 'no_op'").assign(rolled_back=lambda rung: rung["outcome"] == "rolled_back")
    rates = fk.interval(_grafts, "rolled_back", by=["panel", "rung"])  # or by "axis", or "tier"

    _base = alt.Chart(rates).encode(x=alt.X("rung:O", title="Rung"), xOffset="panel:N", color="panel:N")
    _share = alt.Y("estimate:Q", title="Grafts rolled back", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    nb.analysis(
        results,
        rates,
        _base.mark_circle(size=80).encode(y=_share) + _base.mark_rule().encode(y="low:Q", y2="high:Q"),
        "A dot is the share of a rung's grafts that made the text worse and were undone, and its line the 95% "
        "interval. If the share climbs with the rung, the later rungs are not worth their price.",
    )
    return


@app.cell(hide_code=True)
def against_cheaper_ways(results):
    _keys = [section.key for section in results.sections("baselines", "comparison")]
    nb.show(results, *_keys) if _keys else None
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
    form = nb.StudyForm("ladder", **reopened())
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


@app.cell(hide_code=True)
def choose_a_ladder(results, rungs):
    _grafted = rungs.query("outcome == 'merged'")["run_id"].unique()
    mo.stop(len(_grafted) == 0)
    ladders = nb.RunList(results.where(run_id=_grafted))
    _about = """
    ## Which graft mattered?

    Each graft of one ladder is set against the text before it, by *the tested audit*: a judge compares the two blind,
    in both orders, until it is sure. Each takes 4 to 16 calls, and gets an equal share of the budget.
    """
    mo.vstack([mo.md(_about), ladders])
    return (ladders,)


@app.cell(hide_code=True)
def choose_a_judge():
    judge = mo.ui.text("sim", label="Judge of the grafts")
    rubric = mo.ui.text(placeholder="rubric.toml", label="The ladder's rubric, if it was your own")
    mo.hstack([judge, rubric], justify="start", wrap=True)
    return judge, rubric


@app.cell
def compare_grafts(graft_limits, judge, ladders, results, rubric):
    run = ladders.run()
    _names, _texts = list(run.versions()), list(run.versions().values())

    def _compare(progress, **limits):
        shares = {name: limit and limit / (len(_texts) - 1) for name, limit in limits.items()}
        shared = {"constraints": run.idea.constraints, "rubric": rubric.value, "progress": progress, **shares}
        found = [fk.compare(after, before, judge.value, **shared) for before, after in pairwise(_texts)]
        return pd.DataFrame(found).assign(graft=_names[1:], judge=judge.value, run_id=run.run_id)

    asking = nb.GoAhead(_compare, memory=graft_limits)
    nb.analysis(results, f"Run asks {judge.value} about: {', '.join(_names[1:])}.", asking)
    return asking, run


@app.cell(hide_code=True)
def comparing(asking, keep_compared):
    asking.run(keep_compared)
    return


@app.cell
def which_graft(compared, results, run):
    mo.stop(compared() is None or compared()["run_id"].iloc[0] != run.run_id)
    grafts = compared()[["graft", "judge", "better", "margin", "p", "simulated"]]

    _bars = alt.Chart(grafts).encode(x=alt.X("margin:Q", title="Lead over the text before"), y="graft:N")
    nb.analysis(
        results,
        grafts,
        _bars.mark_bar().encode(color="better:N"),
        "A graft that the judge cannot tell from the text before is called better at most 5% of the time. "
        "One that is not called better may still be: the audit gives up early.",
    )
    return


@app.cell(hide_code=True)
def graft_memory():
    compared, keep_compared = mo.state(None)
    graft_limits = {}
    return compared, graft_limits, keep_compared


if __name__ == "__main__":
    app.run()
