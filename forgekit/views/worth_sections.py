"""Second thoughts on a study: whether the ladder was worth its calls, and what nearby rules would have decided."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from forgekit.analysis.baselines import self_audit, win_rates
from forgekit.analysis.frames import Evidence
from forgekit.experiments.what_if import what_if
from forgekit.machine.rubric import MachineSettings
from forgekit.views import judge_charts
from forgekit.views.blocks import Line, Table
from forgekit.views.figures import Figure, Section
from forgekit.views.judge_wording import as_lines
from forgekit.views.wording import counted, listed, money, number, with_interval

_BASELINES = {"seed": "the idea as given", "best_contender": "the best contender alone", "one_revision": "one revision"}
# Replaying a run under every setting below takes about 12 ms.
MOST_REPLAYS = 100
_STEP = 0.2


def baselines_section(study: Evidence) -> Iterator[Section]:
    if not (study.runs["protocol"] == "baseline").any():
        return
    rates, audits = win_rates(study), self_audit(study)
    several = rates["panel"].nunique() > 1
    findings = [
        "\n".join(
            f"{panel}: " * several + text for panel, own in rows.groupby("panel", sort=False) if (text := say(own))
        )
        for say, rows in ((_wins, rates), (_price, rates), (_own_audit, audits), (_referee, rates))
    ]
    figure = Figure(
        "win_rates",
        "How often what shipped beat a cheaper text",
        "Judged blind, in both orders; ties count half. The line is the 95% interval, and the rule marks a draw.",
        as_lines(rates, "Against " + rates["against"].map(_BASELINES), ".0%").assign(mark=0.5),
        partial(judge_charts.estimates, axis="Win rate", holding=(0, 1), style="%"),
        each="panel",
        wide=True,
    )
    each: list[Any] = list(rates[rates["n"] > 0].itertuples())
    rows = [
        (
            f"{row.panel}: " * several + _BASELINES[row.against],
            f"{row.wins:,} / {row.ties:,} / {row.losses:,}",
            f"{row.shipped_words:,.0f} against {row.baseline_words:,.0f}",
            f"{number(row.shipped_calls, '.1f')} against {number(row.baseline_calls, '.1f')}",
            f"{money([row.shipped_cost_usd])} against {money([row.baseline_cost_usd])}",
        )
        for row in each
    ]
    table = Table(["The ladder against", "Won / tied / lost", "Words", "Calls", "Cost"], rows)
    note = Line("", "Words, calls and cost are for one run. A referee may favour length too." * bool(rows))
    yield Section("baselines", "Is the ladder worth its calls?", list(filter(None, findings)), [figure, table, note])


def _wins(rates: pd.DataFrame) -> str:
    def said(row: Any) -> str:
        verb = "beat" if row.low > 0.5 else "lost to" if row.high < 0.5 else "did not clearly beat"
        return f"{verb} {_BASELINES[row.against]}, with a win rate of {with_interval(row, '.0%')}"

    judged = rates[rates["n"] > 0]
    return f"What shipped {'; '.join(map(said, judged.itertuples()))}." if len(judged) else "No comparison finished."


def _price(rates: pd.DataFrame) -> str:
    row: Any = next(rates[rates["against"] == "best_contender"].itertuples())
    if not row.baseline_calls > 0:
        return ""
    return (
        f"A ladder took {row.shipped_calls / row.baseline_calls:.1f} times the calls of its best contender alone, and "
        f"shipped {row.shipped_words:,.0f} words against {row.baseline_words:,.0f}."
    )


def _own_audit(audits: pd.DataFrame) -> str:
    row: Any = next(audits.itertuples())
    if not row.n:
        return ""
    return (
        f"A rung's score for its own merge, less the referee's, was {with_interval(row, '+.2f', unit='points of 25')}. "
        f"Only one of the two saw a loss in {number(row.disagreement, '.0%')} of {counted(row.merges, 'merge')}."
    )


def _referee(rates: pd.DataFrame) -> str:
    row: Any = next(rates.itertuples())
    ends = listed(f"{count:,} {end}" for end, count in (("failed", row.failed), ("stopped", row.stopped)) if count)
    same = ", the same model as the ladder's judge or auditor, so it is not independent" * row.referee_is_judge
    return f"The referee was {row.referee}{same}." + f" Of its runs, {ends}; no estimate uses them." * bool(ends)


def _nearby(study: Evidence, protocol: str) -> dict[str, dict[str, Any]]:
    if protocol == "ladder":
        used = study.runs["floor"].dropna().astype(int)
        floors = sorted({max(used.min() - 1, 0), min(used.max() + 1, 20), min(used.max() + 2, 20)} - set(used))
        return {f"a floor of {floor}": {"floor": int(floor)} for floor in floors}
    settings = MachineSettings.model_validate(study.manifest.settings.get("machine", {}) if study.manifest else {})
    ranges = {"keeper_line": (settings.park_line, 5), "park_line": (0, settings.keeper_line)}
    return {
        f"the {name.removesuffix('_line').upper()} line at {line:g}": {name: line}
        for name, (lowest, highest) in ranges.items()
        for step in (-_STEP, _STEP)
        if lowest <= (line := round(getattr(settings, name) + step, 6)) <= highest
    }


def what_if_section(study: Evidence) -> Iterator[Section]:
    done = study.runs[study.runs["protocol"].isin(["machine", "ladder"]) & (study.runs["status"] == "done")]
    if study.manifest is None or done.empty:
        return
    sample = done.sample(min(len(done), MOST_REPLAYS), random_state=0)
    rows, said = [], []
    for protocol, runs in reversed([*sample.groupby("protocol")]):
        replayed, result = replace(study, runs=runs), "verdict" if protocol == "machine" else "shipped"
        own = []
        for name, settings in _nearby(study, str(protocol)).items():
            now = what_if(replayed, **settings)
            known = now[f"{result}_now"].notna()
            moved = now[known & (now[f"{result}_now"] != now[f"{result}_before"])]
            moves = (moved[f"{result}_before"] + " to " + moved[f"{result}_now"]).value_counts()
            ceilings = now["ceiling_now"][now["outcome"] == "needs_memo"].value_counts()
            changed = listed(f"{count:,} {move}" for move, count in moves.items())
            memos = listed(f"{count:,} {ceiling} at best" for ceiling, count in ceilings.items())
            unknown = (now["outcome"] == "needs_call").sum()
            rows.append((name, len(now), known.sum() - len(moved), changed or 0, memos or 0, unknown))
            own.append((len(moved), len(now) - known.sum(), name))
        said += [_most_moved(max(own, key=lambda one: one[0] + one[1]), len(runs), str(protocol))] if own else []
    scope = f"A random {len(sample)} of {len(done):,} finished runs were" if len(sample) < len(done) else "Each run was"
    panels = ", all panels together" * (done["panel"].nunique() > 1)
    note = (
        f"{scope} decided again from stored replies, at no cost{panels}. "
        "No reply is guessed: a new memo could give any verdict up to the one named, and a path that was never run "
        "could end anywhere." + " The floor does not move a calibrated gate's cut." * bool(done["cut"].notna().any())
    )
    header = ["With", "Runs", "Unchanged", "Changed", "Need a new memo", "Need a call never made"]
    finding = " ".join(said) + f" That is a random sample of the {len(done):,} finished runs." * (
        len(sample) < len(done)
    )
    yield Section("what_if", "What if the rules moved?", [finding], [Table(header, rows), Line("", note)])


def _most_moved(most: tuple[int, int, str], runs: int, protocol: str) -> str:
    changed, unknown, setting = most
    what, of = ("the verdict", "run") if protocol == "machine" else ("the shipped text", "ladder")
    if not changed + unknown:
        return f"No nearby {'line' if protocol == 'machine' else 'floor'} changes {what} of any of {counted(runs, of)}."
    open_ = f", and {unknown:,} would need a call that was never made" * bool(unknown)
    return f"With {setting}, {what} changes for {changed:,} of {counted(runs, of)}{open_}."
