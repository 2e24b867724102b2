"""The sections of a study: which findings and charts go together, and how each chart is to be read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from forgekit.analysis.frames import Evidence
from forgekit.analysis.scorecard import ENOUGH_FOR_ESTIMATE, scorecard
from forgekit.views import findings, ladder_charts, machine_charts, provenance
from forgekit.views.blocks import Line
from forgekit.views.figures import Card, Figure, Section
from forgekit.views.side_by_side import combined, comparison
from forgekit.views.wording import SAYS

Finding = tuple[Callable[[pd.DataFrame], str], pd.DataFrame]
_figure = partial(Figure, each="panel")


def study_sections(studies: Sequence[Evidence], thresholds: Mapping[str, float] | None) -> Iterator[Section]:
    study = combined(studies)
    card = scorecard(study.runs, study.rounds, thresholds)
    machine, ladder = (study.runs[study.runs["protocol"] == name] for name in ("machine", "ladder"))
    panels = pd.concat([machine, ladder])["panel"].nunique()
    several = panels > 1

    def said(*wanted: Finding) -> list[str]:
        """A finding has a line for each panel."""
        found = []
        for say, rows in wanted:
            lines = {str(panel): say(own) for panel, own in rows.groupby("panel", sort=False)}
            if len(lines) == panels > 1 == len(set(lines.values())):
                lines = {"Every panel": lines.popitem()[1]}
            found.append("\n".join(f"{panel}{SAYS}" * several + text for panel, text in lines.items() if text))
        return list(filter(None, found))

    if len(machine):
        yield _scorecard(card, said, several)
        yield _verdicts(machine, said)
    if len(study.rounds):
        yield _scores(machine, study.rounds, said)
    if len(ladder):
        yield _audits(ladder, said)
    if len(study.rungs):
        yield _rungs(ladder, study.rungs, said)
    yield from comparison(study.runs, studies)


def closing_sections(studies: Sequence[Evidence]) -> Iterator[Section]:
    yield from provenance.cost(combined(studies).calls)
    yield from provenance.provenance(studies)


def _capped(runs: pd.DataFrame) -> str:
    most = machine_charts.MOST_RUNS
    return f" Only a panel's first {most:,} runs are drawn." * bool((runs["panel"].value_counts() > most).any())


def _scorecard(card: pd.DataFrame, said: Callable[..., list[str]], several: bool) -> Section:
    method = (
        "The dot is the estimate, the line its 95% Wilson interval over ideas, and the shaded part the passing range. "
        "A line reads \u201ctoo few runs\u201d while its interval straddles the threshold, except that \u201cDecisions "
        f"are forced\u201d and \u201cReasons, not labels\u201d go by the estimate from {ENOUGH_FOR_ESTIMATE} ideas up."
    )
    cards = [Card(str(panel) * several, lines) for panel, lines in card.groupby("panel", sort=False)]
    return Section("scorecard", "Scorecard", said((findings.standard, card)), [*cards, Line("How to read it", method)])


def _verdicts(runs: pd.DataFrame, said: Callable[..., list[str]]) -> Section:
    repeated = runs[runs.groupby("panel")["repeat"].transform("max") > 0]
    figures = [
        _figure(
            "verdicts",
            "Verdicts by tier" if runs["tier"].notna().any() else "Verdicts",
            "No model sees an idea's tier. The numbers count runs.",
            runs,
            machine_charts.verdicts,
        ),
        _figure(
            "stops", "Why runs stopped", "The rule that ended each run, and its verdict.", runs, machine_charts.stops
        ),
        _figure(
            "stability",
            "The same idea, run again",
            "A column is one idea. Where it has two colours, the verdict was partly luck." + _capped(repeated),
            repeated,
            machine_charts.stability,
            wide=True,
        ),
    ]
    wanted = (findings.verdicts, findings.tiers, findings.stability, findings.stops)
    return Section("verdicts", "Verdicts", said(*((say, runs) for say in wanted)), figures)


def _scores(runs: pd.DataFrame, rounds: pd.DataFrame, said: Callable[..., list[str]]) -> Section:
    first = rounds.groupby("run_id")["words"].transform("first")
    lengths = rounds.assign(step=rounds["round_number"], times=rounds["words"] / first)
    figures = [
        _figure(
            "trajectories",
            "Every run's score, round by round",
            "A line is one run, in the colour of its verdict, and a large dot is its last critique. "
            "A score above a dashed line allows that verdict, and does not assure it." + _capped(runs),
            rounds,
            machine_charts.trajectories,
            wide=True,
        ),
        _figure(
            "dimensions",
            "The ten dimensions",
            "Mean score out of 5, over n ideas. Rejected ideas drop out, which alone can lift the later rounds.",
            rounds,
            machine_charts.dimensions,
        ),
        _figure(
            "version_growth",
            "How the text grew or shrank",
            "Words in each scored version, against the idea as given: the median run, and the middle 80%.",
            lengths[lengths.groupby("panel")["step"].transform("max") > 1],
            partial(machine_charts.growth, step="Version"),
        ),
    ]
    return Section("scores", "Scores", said((findings.score_change, runs), (findings.dimensions, rounds)), figures)


def _audits(runs: pd.DataFrame, said: Callable[..., list[str]]) -> Section:
    audited = runs[runs["shipped"].notna()]
    figure = _figure(
        "audit_margins",
        "The audit: is the champion better than where it started?",
        "A brick is one ladder, at the blind margin that decided it. The champion ships only to the right of the "
        "noise band, or of the cut where the gate is calibrated." + _capped(audited),
        audited,
        ladder_charts.audit_margins,
        wide=True,
    )
    return Section("ladder", "The ladder", said((findings.shipping, runs), (findings.gate, runs)), [figure])


def _rungs(runs: pd.DataFrame, rungs: pd.DataFrame, said: Callable[..., list[str]]) -> Section:
    lengths = rungs.assign(step=rungs["rung"], times=rungs["words"] / rungs["reserve_words"].clip(lower=1))
    conflicts = "The numbers count rungs, and ▲ marks the share with a ledger conflict."
    figures = [
        _figure(
            "rung_margins",
            "Margins against the noise band",
            "In points of 25; a wider bar is more rungs. The champion is shown first, which a judge may favour.",
            rungs,
            ladder_charts.rung_margins,
        ),
        _figure(
            "champion_growth",
            "How the champion grew",
            "Words after each rung, against the reserve (rung 0): the median ladder, and the middle 80%.",
            pd.concat([lengths[lengths["step"] == 1].assign(step=0, times=1.0), lengths]),
            partial(machine_charts.growth, step="Rung"),
        ),
        _figure("merges_by_rung", "Grafts, by rung", conflicts, rungs, ladder_charts.merges_by_rung),
        _figure("merges_by_axis", "Grafts, by the challenger's axis", conflicts, rungs, ladder_charts.merges_by_axis),
    ]
    return Section("rungs", "Rung by rung", said((findings.rungs, rungs), (findings.growth, runs)), figures)
