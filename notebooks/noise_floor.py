# /// script
# [tool.marimo.opengraph]
# title = "The noise floor"
# description = "How noisy is one judge, what does that do to an audit, and has the judge drifted?"
# [tool.marimo.display]
# theme = "system"
# ///

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="forgekit: the noise floor")

with app.setup(hide_code=True):
    import altair as alt
    import marimo as mo

    import forgekit as fk
    import forgekit.notebook as nb


@app.cell(hide_code=True)
def title():
    mo.md("""
    # How much of a judge's margin is noise?

    A *judge* is a language model that compares two versions of a business idea, and the *margin* is one's lead.
    A *calibration* asks it the same questions again and again.
    Read results here, or [run your own](#run-your-own).
    To change a cell, open this file with `marimo edit` and press the ▶ at the bottom right, which runs them all.
    """)
    return


@app.cell(hide_code=True)
def choose_source(latest):
    def _simulated():
        _judges, _measures = ["sim,label=typical", "sim,noise=2.5,seat=1,label=erratic"], ["noise", "gate"]
        return fk.calibrate(nb.sample_ideas()[:24], _judges, writer="sim", measures=_measures, progress=False)

    source = nb.Source(_simulated, latest(), opens_on="judge")
    source
    return (source,)


@app.cell(hide_code=True)
def open_source(source):
    results = source.results()
    source.showing(results)
    return (results,)


@app.cell(hide_code=True)
def choose_judge(results):
    judge = nb.JudgeList(results)
    judge
    return (judge,)


@app.cell(hide_code=True)
def answer(judge):
    judged = judge.results()
    nb.show(judged, "ladder_noise", charts=False)
    return (judged,)


@app.cell
def margins_again(judged):
    _pairs = judged.judgments.query("measure == 'ladder/rival'").dropna(subset="margin")
    mo.stop(_pairs.empty)
    _pairs = _pairs.assign(shown=_pairs["order"].map({"ab": "first", "ba": "second"}))
    by_position = fk.interval(_pairs, "margin", by="shown")

    _dots = alt.Chart(_pairs[["run_id", "item", "shown", "repeat", "margin"]], height=alt.Step(7)).encode(
        x=alt.X("margin:Q", title="Margin of one rewrite over the other, in points", axis=alt.Axis(tickMinStep=1)),
        y=alt.Y("item:N", title=None, sort=alt.EncodingSortField("margin", op="mean")),
        yOffset="repeat:O",
        color="shown:N",
    )
    margins = nb.RunChart(judged, _dots.mark_circle(size=60, opacity=0.85, cursor="pointer"))
    nb.analysis(
        judged,
        by_position,
        margins,
        "A row is one pair of texts, and a dot one judgment of it: click it to read the judge's own words. "
        "Spread within a row is noise. If the colours part ways, the judge favours a position.",
    )
    return (margins,)


@app.cell(hide_code=True)
def read_margins(judged, margins):
    nb.own_words(judged, margins.run())
    return


@app.cell(hide_code=True)
def audit_sliders(judged):
    sliders = nb.GateSliders(judged)
    _about = """
    ## What does that noise do to an audit?

    A ladder ends with an *audit*, which compares its rewrite with the best first draft. *The default audit* passes any
    margin above the noise floor. *The tested audit* asks again until it is sure. No model is called here.
    """
    mo.vstack([mo.md(_about), sliders])
    return (sliders,)


@app.cell
def audit_errors(judged, sliders):
    errors = sliders.frame()[["audit", "gain", "estimate", "low", "high", "simulated"]]  # from fk.audit_errors

    _wrong = alt.Y("estimate:Q", title="Decided wrongly", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    _bars = alt.Chart(errors).encode(x=alt.X("gain:O", title="The rewrite's true gain, in points"), xOffset="audit:N")
    nb.analysis(
        judged,
        errors,
        _bars.mark_bar().encode(y=_wrong, color=alt.Color("audit:N", title=None)),
        "At a gain of 0, the wrong decision is to pass a rewrite that is no better. "
        "At any other, it is to miss a real gain.",
    )
    return


@app.cell(hide_code=True)
def about_placebos(judged):
    mo.stop(judged.tables()["placebos"].empty, mo.md("This calibration did not measure the cut."))
    placebos = judged.tables()["placebos"]
    nb.show(judged, "gate", charts=False)
    return (placebos,)


@app.cell
def placebos_against_the_cut(judged, placebos):
    _runs = judged.judgments.drop_duplicates(["variant", "item"])[["variant", "item", "run_id"]]
    _each = placebos.merge(_runs).assign(placebo=lambda row: row["variant"].str.removeprefix("placebo_"))
    leads = fk.interval(_each, "statistic", by="placebo")

    _dots = alt.Chart(_each[["run_id", "item", "placebo", "statistic"]], height=200).encode(
        x=alt.X("statistic:Q", title="The placebo's mean lead over its original, in points").scale(
            domain={"unionWith": [-2, 2]}
        ),
        y=alt.Y("placebo:N", title=None),
        yOffset="item:N",
        tooltip="item",
    )
    _cut = alt.Chart(judged.tables()["cuts"]).mark_rule(color="gray", strokeDash=[4, 4]).encode(x="cut:Q")
    shams = nb.RunChart(judged, _dots.mark_circle(size=60, cursor="pointer") + _cut)
    nb.analysis(
        judged,
        leads,
        shams,
        "A dot is one placebo: click it to read it. The dashed line is the cut. "
        "If the lengthened placebos stand to the right of the reworded ones, the judge pays for length.",
    )
    return (shams,)


@app.cell(hide_code=True)
def read_placebos(judged, shams):
    nb.own_words(judged, shams.run())
    return


@app.cell(hide_code=True)
def critic_noise(judged):
    nb.show(judged, "critic_noise")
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
    form = nb.CalibrationForm("noise", "gate", **reopened())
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
def about_drift():
    today = mo.ui.text(placeholder="the same model", label="The judge today")
    _about = """
    ## Has the judge drifted?

    A vendor's model can change under its name. This asks the chosen judge the calibration's noise questions afresh,
    past the cache, and keeps both sets of answers.
    """
    mo.vstack([mo.md(_about), today])
    return (today,)


@app.cell
def ask_afresh(drift_limits, judged, today):
    def _check(**spending):
        return judged, fk.drift(judged, today.value or None, tolerance=0.2, **spending)

    asking = nb.GoAhead(_check, memory=drift_limits)
    nb.analysis(judged, asking)
    return (asking,)


@app.cell(hide_code=True)
def checking(asking, keep_checked):
    asking.run(keep_checked)
    return


@app.cell
def drift(checked, judged):
    mo.stop(checked() is None or checked()[0] is not judged)
    moves = checked()[1].drop(columns=["judge", "folder", "p_holm"])

    _base = alt.Chart(moves.query("metric in ['level', 'noise']")).encode(
        y="metric:N", yOffset="role:N", color="role:N"
    )
    _dots = _base.mark_circle(size=80).encode(x=alt.X("estimate:Q", title="Today less then, in points"))
    nb.analysis(
        judged,
        moves,
        _dots + _base.mark_rule().encode(x="low:Q", x2="high:Q"),
        f"The judge has {'moved' if moves['moved'].any() else 'not clearly moved'}. A line is the 95% interval of "
        "the change. Level is the mean score, and noise its spread over repeats.",
    )
    return


@app.cell(hide_code=True)
def drift_memory():
    checked, keep_checked = mo.state(None)
    drift_limits = {}
    return checked, drift_limits, keep_checked


if __name__ == "__main__":
    app.run()
