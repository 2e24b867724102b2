# /// script
# [tool.marimo.opengraph]
# title = "A shortlist"
# description = "Which ideas? Rank a spreadsheet, see where the order is luck, and take the best further."
# [tool.marimo.display]
# theme = "system"
# ///

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: a shortlist")

with app.setup(hide_code=True):
    import altair as alt
    import marimo as mo
    import pandas as pd

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Which of these ideas should go on the shortlist?

    A language model, the *critic*, scores each business idea as it was written. Asking it again, a *repeat*, shows how
    much of the order is luck. A *panel* is the model that scored, and a *tier* is your own label for an idea.
    Read results here, or [run your own](#run-your-own).
    To change a cell, open this file with `marimo edit` and press the ▶ at the bottom right, which runs them all.
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest):
    def _simulated():
        return fk.Study(nb.sample_ideas(), "sim", protocol="score", repeats=3).run(progress=False)

    source = nb.Source(_simulated, latest(), opens_on="judge")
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
def how_many():
    places = mo.ui.number(1, 1000, 1, 5, label="Places on the shortlist")
    places
    return (places,)


@app.cell(hide_code=True)
def answer(ranked):
    _best, _counts = ranked.iloc[0], ranked["place"].value_counts()
    _interval = "" if pd.isna(_best["low"]) else f" (95% interval {_best['low']:.2f} to {_best['high']:.2f})"
    _said = f"Of {len(ranked)} ideas, {_best['panel']} scores {_best['name']} highest: {_best['score']:.2f} of 5"
    if _counts.get("not known"):
        _sure = "Without repeats that differ, nothing shows how much of the order is luck."
    else:
        _sure = f"Safely in: {_counts.get('in', 0)}. In or out by luck: {_counts.get('luck', 0)}."
    nb.headline(f"{_said}{_interval}. {_sure}")
    return


@app.cell
def ranking(places, results):
    ranked = results.ideas.dropna(subset="score")
    mo.stop(ranked.empty, mo.md("These results hold no critique. Choose others, or run your own."))
    ranked = ranked[ranked["panel"] == ranked["panel"].iloc[0]]  # the filter above picks another
    _unnamed = ranked["idea_id"].str.fullmatch("[0-9a-f]{10}")  # the file had no column of names
    _opening = ranked["idea"].map(lambda text: f"“{text}”" if len(text) <= 70 else f"“{text[:70]}…”")
    ranked = ranked.assign(name=ranked["idea_id"].mask(_unnamed, _opening))
    taken = places.value or 1
    _could, _must = ranked["best_rank"].astype(float) <= taken, ranked["worst_rank"].astype(float) <= taken
    _places = [(ranked["low"].isna(), "not known"), (_must, "in"), (_could, "luck")]
    ranked = ranked.assign(place=pd.Series("out", ranked.index).case_when(_places))

    _first = ranked.head(60)[["run_id", "name", "score", "low", "high", "place"]]
    _first = _first.assign(name=[f"{_row}. {_name}" for _row, _name in enumerate(_first["name"], 1)])
    _base = alt.Chart(_first).encode(y=alt.Y("name:N", title=None, sort=list(_first["name"])), color="place:N")
    _score = alt.X("score:Q", title="Score of the idea as given", scale=alt.Scale(domain=[0, 5]))
    _dots = _base.mark_circle(size=80, cursor="pointer").encode(x=_score)
    chart = nb.RunChart(results, _base.mark_rule().encode(x="low:Q", x2="high:Q") + _dots)
    nb.analysis(
        results,
        ranked[["rank", "name", "score", "low", "high", "repeats", "place", "verdict", "blocker"]],
        chart,
        "A dot is an idea's score: click it to read the critique. Its line is the 95% interval, which allows for "
        "the critic's noise and not for its being wrong. Ideas marked luck could fall on either side.",
    )
    return chart, ranked, taken


@app.cell(hide_code=True)
def read_the_run(chart):
    nb.transcript(chart.run())
    return


@app.cell(hide_code=True)
def next_steps(ranked, reopen, results, taken):
    _doubt, _top = ranked[ranked["place"].isin(["luck", "not known"])], ranked[ranked["rank"] <= taken]

    def _fill(ideas, **fields):
        return lambda _: reopen({"like": results.where(idea_id=ideas["idea_id"]), **fields})

    more = mo.ui.button(
        on_click=_fill(_doubt, protocol="score", repeats=int(ranked["repeats"].max()) + 3),
        label=f"Three more repeats for the {len(_doubt)} in doubt",
        disabled=_doubt.empty,
    )
    further = mo.ui.button(
        on_click=_fill(_top, protocol="machine", repeats=1), label=f"The best {len(_top)} through the state machine"
    )
    _about = """
    ## What next?

    These buttons fill the form below, and spend nothing. The *state machine* criticises and rewrites an idea, round by
    round, and then keeps, parks or rejects it. The critiques that you have paid for are used again.
    """
    mo.vstack([mo.md(_about), mo.hstack([more, further], justify="start", wrap=True)])
    return


@app.cell(hide_code=True)
def take_it_away(ranked, results):
    _sheets = [nb.download(f"shortlist.{kind}", f"shortlist.{kind}", results.export) for kind in ("xlsx", "csv")]
    _about = mo.md(f"## Take it away\nThe shortlist's sheet has all {len(ranked)} ideas, beside your own columns.")
    mo.vstack([_about, mo.hstack(_sheets, justify="start"), nb.downloads(results)])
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
    form = nb.StudyForm("score", "machine", **{"repeats": 3} | reopened())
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
def choose_a_trajectory(results):
    _own = results.runs.query("protocol == 'machine' and status == 'done'")["run_id"]
    traced = results.where(run_id=_own) if len(_own) else fk.load(fk.example("machine"))
    runs = nb.RunList(traced)
    _about = f"""
    ## Did the rewrites really get better?

    The state machine's critic sees the version before, and its prompt changes from round to round. As a check, have
    each version of one run scored alone, under one prompt. These runs are {"yours" if len(_own) else "the example's"}.
    """
    mo.vstack([mo.md(_about), runs])
    return runs, traced


@app.cell(hide_code=True)
def choose_a_critic():
    critic = mo.ui.text("sim", label="Critic")
    rubric = mo.ui.text(placeholder="rubric.toml", label="The run's rubric, if it was your own")
    mo.hstack([critic, rubric], justify="start", wrap=True)
    return critic, rubric


@app.cell
def score_blind(blind_limits, critic, rubric, runs, traced):
    run = runs.run()
    _texts = {text: name for name, text in run.versions().items()}
    _versions = [fk.Idea(text, id=name, constraints=run.idea.constraints) for text, name in _texts.items()]
    with nb.stop_on_error():
        _study = fk.Study(_versions, critic.value, protocol="score", repeats=3, rubric=rubric.value or None)
    blind_go_ahead = nb.GoAhead(_study, f"studies/versions-{run.run_id}", memory=blind_limits)
    nb.analysis(traced, blind_go_ahead)
    return blind_go_ahead, run


@app.cell(hide_code=True)
def blind_progress(blind_go_ahead, keep_blind):
    blind_go_ahead.run(keep_blind)
    return


@app.cell
def blind_against_trajectory(blind, run, traced):
    _seen = traced.rounds[traced.rounds["run_id"] == run.run_id].assign(scored="in the run")
    checked = _seen.rename(columns={"input_version_id": "version", "weighted_score": "score"})
    if blind():
        _alone = blind().ideas.rename(columns={"idea_id": "version"})
        _alone = _alone[_alone["idea"].isin(run.versions().values())]
        checked = pd.concat([checked, _alone.assign(scored="alone, by " + _alone["panel"])])
    checked = checked.reindex(columns=["scored", "version", "score", "low", "high", "simulated"])

    _base = alt.Chart(checked).encode(x=alt.X("version:O", title=None), color=alt.Color("scored:N", title=None))
    _score = alt.Y("score:Q", title="Score, of 5", scale=alt.Scale(domain=[0, 5]))
    nb.analysis(
        traced,
        checked.sort_values(["scored", "version"]),
        _base.mark_line(point=True).encode(y=_score) + _base.mark_rule().encode(y="low:Q", y2="high:Q"),
        "Press Run above for the second line. If it stays flat while the run's own line climbs, "
        "the critic was rewarding the act of revising, and not the idea.",
    )
    return


@app.cell(hide_code=True)
def blind_memory():
    blind, keep_blind = mo.state(None)
    blind_limits = {}
    return blind, blind_limits, keep_blind


if __name__ == "__main__":
    app.run()
