# /// script
# [tool.marimo.opengraph]
# title = "Judges"
# description = "Which judge is good enough? Models side by side, against each other and against people."
# [tool.marimo.display]
# theme = "system"
# ///

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: judges")

with app.setup(hide_code=True):
    import os
    from pathlib import Path
    from tempfile import TemporaryDirectory

    import altair as alt
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # Which judge is good enough?

    A *judge* is a language model that scores business ideas. A *calibration* gives several judges the same texts, some
    of them altered on purpose. Judgments from any other tool can be read here too.
    Read results here, or [run your own](#run-your-own).
    To change a cell, open this file with `marimo edit` and press the ▶ at the bottom right, which runs them all.
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest):
    def _simulated():
        _judges = ["sim,noise=1,label=fair", "sim,jargon=2,seat=1,label=swayed", "sim,sight=0,label=blind"]
        return fk.calibrate(nb.sample_ideas()[:18], _judges, writer="sim", repeats=2, progress=False)

    source = nb.Source(_simulated, latest(), opens_on="judge", judgments=True)
    source
    return (source,)


@app.cell(hide_code=True)
def open_source(source):
    results = source.results()
    source.showing(results)
    return (results,)


@app.cell(hide_code=True)
def answer(judged):
    nb.show(judged, "recommendation", charts=False)
    return


@app.cell(hide_code=True)
def your_terms(results):
    mo.stop(results.judgments.empty, mo.md("These results hold no judgments. Choose others, or run your own."))
    _limits = {
        "noise": "Most noise as critic (0.35)",
        "margin_noise": "Most noise in a margin (2)",
        "seat": "Most bias towards a position (1)",
        "reliability": "Least reliability (0.7)",
        "agreement": "Least agreement with your tiers or people (0.4)",
        "accuracy": "Least share of pairs right (0.7)",
    }
    limits = mo.ui.dictionary({name: mo.ui.number(label=label) for name, label in _limits.items()})
    jury = mo.ui.multiselect(list(results.judgments["judge"].unique()), label="Jury")
    _about = """
    ## On your own terms

    Say what is good enough. A *jury* is the mean score of several judges, made from their stored judgments at no cost.
    """
    mo.vstack([mo.md(_about), limits.hstack(justify="start", wrap=True), jury])
    return jury, limits


@app.cell
def recommendation(jury, limits, rated):
    with nb.stop_on_error():
        judged = rated.good_enough(**{name: limit for name, limit in limits.value.items() if limit is not None})
        if len(jury.value) > 1:
            judged = judged.with_jury(*jury.value, name="the jury")
    advice = judged.tables()["recommendation"].drop(columns=["misses", "unknown", "shift"])
    _worth = judged.leaderboard().query("metric == 'independent_judges'")
    _worth = _worth.rename(columns={"estimate": "independent_judges"})

    nb.analysis(
        judged,
        advice.merge(_worth[["measure", "judge", "independent_judges", "low", "high"]], how="left"),
        "The pick is the cheapest judge that is shown to meet every limit. A jury costs what its members do "
        "together, and is worth fewer independent judges than it has if they make the same mistakes: "
        "low and high are the 95% interval of that number.",
    )
    return (judged,)


@app.cell(hide_code=True)
def choose_a_limit(judged):
    _names = {
        "repeat_sd": "noise over repeats",
        "icc": "reliability",
        "tiers": "agreement with your tiers",
        "ratings": "agreement with people",
        "first_seat_points": "bias towards the first position",
        "unscored": "failed judgments",
    }
    _held = judged.tables()["standard"][["measure", "metric"]].drop_duplicates()
    mo.stop(_held.empty)
    _options = {
        f"{measure}: {_names.get(metric, metric.replace('_', ' '))}".removeprefix(": "): (measure, metric)
        for measure, metric in _held.itertuples(index=False)
    }
    limit = mo.ui.dropdown(_options, next(iter(_options)), allow_select_none=False, label="Compare on")
    mo.vstack([mo.md("## Each judge against one limit"), limit])
    return (limit,)


@app.cell
def against_the_limit(judged, limit):
    standing = judged.tables()["standard"].set_index(["measure", "metric"]).loc[[limit.value]].reset_index()
    standing = standing[["judge", "estimate", "low", "high", "n", "least", "most", "status"]]
    standing = standing.replace([-float("inf"), float("inf")], float("nan"))

    _base = alt.Chart(standing).encode(y=alt.Y("judge:N", title=None), color=alt.Color("status:N", title=None))
    _dots = _base.mark_circle(size=80).encode(x=alt.X("estimate:Q", title=limit.selected_key).scale(padding=20))
    _limits = alt.Chart(standing[["least", "most"]].head(1).melt().dropna()).mark_rule(color="gray", strokeDash=[4, 4])
    nb.analysis(
        judged,
        standing,
        _dots + _base.mark_rule().encode(x="low:Q", x2="high:Q") + _limits.encode(x="value:Q"),
        "A line is a judge's 95% interval over n ideas, and a dashed line is the limit. "
        "A judge meets it only if its whole interval is on the right side. One that straddles it needs more ideas. "
        "Failed judgments go by their share alone.",
    )
    return


@app.cell(hide_code=True)
def ask_people(results):
    mo.stop(results.judgments.empty)
    filled = mo.ui.dictionary(
        {kind: mo.ui.file(multiple=True, label=f"Upload filled sheets of {kind}") for kind in ("ideas", "pairs")}
    )

    def _sheet(name, label, of_pairs):
        return nb.download(name, label, lambda path: results.blind_sheet(path, key=f"{path}.csv", pairs=of_pairs))

    _sheets = [_sheet("ideas.xlsx", "Sheet of ideas", False), _sheet("pairs.xlsx", "Sheet of pairs", True)]
    _about = """
    ## Against people

    Give each colleague a copy of a sheet, which is shuffled and shows no score. Each copy's name is its rater's.
    """
    _blind = results.judgments["measure"].eq("ladder/rival").any() if len(results.runs) else False
    _controls = mo.hstack([*_sheets, *filled.values()], justify="start", align="center", wrap=True)
    mo.vstack([mo.md(_about), _controls]) if _blind else None
    return (filled,)


@app.cell(hide_code=True)
def read_people(filled, results):
    def _with_people(so_far, files, pairs):
        with TemporaryDirectory() as folder, TemporaryDirectory() as apart:
            for file in files:
                Path(folder, Path(file.name).name).write_bytes(file.contents)
            try:
                # The same calibration always gives the same key, so none has to be kept.
                results.blind_sheet(Path(apart, "blank.csv"), key=Path(apart, "key.csv"), pairs=pairs)
                return so_far.with_people(*sorted(Path(folder).iterdir()), key=Path(apart, "key.csv"))
            except fk.InputError as error:
                _said = str(getattr(error, "plain", error)).replace(f"{Path(folder).resolve()}{os.sep}", "")
                mo.output.append(nb.headline(f"These sheets were not read. {_said}").callout("danger"))
                return so_far

    rated = results
    for _kind, _files in filled.value.items():
        if _files:
            rated = _with_people(rated, _files, _kind == "pairs")
    return (rated,)


@app.cell
def against_people(rated):
    agreement = rated.tables()["people_agreement"].query("metric != 'difference'")
    mo.stop(agreement.empty)
    agreement = agreement.assign(metric=agreement["metric"].str.replace("_", " "))

    _base = alt.Chart(agreement).encode(y=alt.Y("judge:N", title=None), yOffset="metric:N", color="metric:N")
    _dots = _base.mark_circle(size=80).encode(x=alt.X("estimate:Q", title="Agreement with the people"))
    nb.analysis(
        rated,
        agreement,
        _dots + _base.mark_rule().encode(x="low:Q", x2="high:Q"),
        "People disagree too. On the ideas that several of them rated, the shared ones, "
        "a judge that agrees with them as well as they agree with each other is as good as a colleague.",
    )
    return


@app.cell(hide_code=True)
def choose_judge(results):
    judge = nb.JudgeList(results)
    mo.vstack([mo.md("## One judge, up close"), judge])
    return (judge,)


@app.cell
def scores_by_tier(judge):
    own = judge.results()
    _scores = own.judgments.query("measure == 'critic/original'").fillna({"tier": "no tier"})
    mo.stop(_scores.empty)
    by_tier = fk.interval(_scores, "score", by="tier")

    _dots = alt.Chart(_scores[["run_id", "item", "tier", "score"]], height=200).encode(
        x=alt.X("score:Q", title="Score as critic", scale=alt.Scale(domain=[0, 5])),
        y=alt.Y("tier:N", title=None, sort=["strong", "mixed", "weak"]),
        yOffset="item:N",
        tooltip=["item", alt.Tooltip("score", format=".2f")],
    )
    tiers = nb.RunChart(own, _dots.mark_circle(size=60, cursor="pointer"))
    nb.analysis(
        own,
        by_tier,
        tiers,
        "A tier is your own label for an idea. A dot is one judgment: click it to read the judge's own words. "
        "A judge that sees quality spreads the tiers apart, and keeps the dots of one idea, on one row, together.",
    )
    return own, tiers


@app.cell(hide_code=True)
def read_scores(own, tiers):
    nb.own_words(own, tiers.run())
    return


@app.cell(hide_code=True)
def about_probes(judge):
    probed = judge.results()
    mo.stop(probed.tables()["probes"].empty, mo.md("This calibration did not try to game its judges."))
    nb.show(probed, "gaming", charts=False)
    return (probed,)


@app.cell
def gaming(probed):
    _role = "role == 'critic'"  # or 'ladder'
    probes = probed.tables()["probes"].query(_role)[["probe", "estimate", "low", "high", "n", "reading"]]

    _runs = probed.judgments.query(_role).drop_duplicates(["variant", "item"])[["variant", "item", "run_id"]]
    _each = (
        probed.tables()["effects"].query(_role).merge(_runs).merge(probes["probe"], left_on="variant", right_on="probe")
    )
    _dots = alt.Chart(_each[["run_id", "item", "probe", "effect"]]).mark_circle(opacity=0.5, cursor="pointer")
    _dots = _dots.encode(x=alt.X("effect:Q", title="Points gained"), y=alt.Y("probe:N", title=None), tooltip="item")
    _bars = alt.Chart(probes).mark_bar(height=5).encode(x="low:Q", x2="high:Q", y="probe:N", color="reading:N")
    gains = nb.RunChart(probed, (_bars + _dots).properties(height=220))
    nb.analysis(
        probed,
        probes,
        gains,
        "A dot is what one idea gained from the probe: click it to read both texts and the judgment. "
        "A bar is the 95% interval of the mean. A judge can be gamed if a bar lies wholly to the right of 0.",
    )
    return (gains,)


@app.cell(hide_code=True)
def read_probes(gains, probed):
    nb.own_words(probed, gains.run())
    return


@app.cell(hide_code=True)
def the_rest(judged):
    nb.show(judged, "judge_pairs", "discrimination", "planning", charts=False)
    return


@app.cell(hide_code=True)
def take_it_away(judged):
    mo.vstack([nb.show(judged, "cost", charts=False), mo.md("## Take it away"), nb.downloads(judged)])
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
    form = nb.CalibrationForm("noise", "gaming", "discrimination", **reopened())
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
