"""Several panels or folders as one set of frames, and how they differ on the ideas that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from forgekit.analysis.frames import Evidence
from forgekit.analysis.intervals import idea_mean, mean_interval, share_interval
from forgekit.machine.rubric import MachineSettings
from forgekit.views.blocks import Block, Heading, Line, Table
from forgekit.views.figures import Section
from forgekit.views.provenance import settings_table
from forgekit.views.wording import SAYS, counted, with_interval

_FRAMES = ("runs", "rounds", "rungs", "calls")
_SCORES = ("First score", "Last score")


def run_prefix(place: int, studies: Sequence[Evidence]) -> str:
    """Two folders can hold runs with the same id."""
    return f"{place + 1}-" if len(studies) > 1 else ""


def combined(studies: Sequence[Evidence]) -> Evidence:
    """Each panel of each folder keeps a name of its own, so whatever goes by panel pools nothing."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _FRAMES}
    for place, study in enumerate(studies):
        settings = MachineSettings.model_validate(study.manifest.settings.get("machine", {}) if study.manifest else {})
        for name in _FRAMES:
            frame = getattr(study, name)
            if name in ("rounds", "rungs"):
                frame = frame.merge(study.runs[["run_id", "idea", "verdict", "floor", "reserve_words"]], on="run_id")
                frame = frame.assign(keeper_line=settings.keeper_line, park_line=settings.park_line)
            panel = f"{study.name} / " * (len(studies) > 1) + frame["panel"]
            parts[name].append(frame.assign(panel=panel, run_id=run_prefix(place, studies) + frame["run_id"]))
    return replace(studies[0], **{name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()})  # type: ignore[arg-type]


def _by_idea(runs: pd.DataFrame) -> pd.DataFrame:
    decided, audited = runs["verdict"].notna(), runs["shipped"].notna()
    measures = {
        "First score": runs["first_score"],
        "Last score": runs["score"],
        "KEEPER share": (runs["verdict"] == "KEEPER").astype(float).where(decided),
        "REJECT share": (runs["verdict"] == "REJECT").astype(float).where(decided),
        "Champions shipped": (runs["shipped"] == "champion").astype(float).where(audited),
        "Failed runs": (runs["status"] == "failed").astype(float).where(runs["status"] != "stopped"),
    }
    return pd.DataFrame(measures).groupby(runs["cluster"]).mean()


def _contrast(name: str, ours: pd.DataFrame, first: str, theirs: pd.DataFrame) -> tuple[str, list[Block]]:
    rows, clear = [], []
    for measure in ours:
        both = pd.DataFrame({"ours": ours[measure], "theirs": theirs[measure]}).dropna()
        if both.empty or (measure == "Failed runs" and not both.to_numpy().any()):
            continue
        score = measure in _SCORES
        gaps = idea_mean((both["ours"] - both["theirs"]) * (1 if score else 100))
        gap = gaps.interval(step=0 if score else 100)
        if not score:
            gap = gap._replace(low=max(gap.low, -100), high=min(gap.high, 100))
        style, unit = ("+.2f", "of 5") if score else ("+.0f", "percentage points")
        level = mean_interval if score else share_interval
        sides = (format(level(both[side]).estimate, ".2f" if score else ".0%") for side in ("theirs", "ours"))
        rows.append((measure, *sides, with_interval(gap, style, unit="" if score else "points", brief=True)))
        if gap.low > 0 or gap.high < 0:
            clear.append(f"{measure}, {with_interval(gap, style, unit=unit)}")
    if not rows:
        return f"{name} and {first} finished no idea in common, so they cannot be compared.", []
    said = f"{name}{SAYS}It differs from {first} on {len(clear)} of {counted(len(rows), 'measure')}."
    said += "".join(f" {gap}." for gap in clear[:2]) + " The table has the rest." * (len(clear) > 2)
    if not clear:
        said = f"{name}{SAYS}No clear difference from {first}. The intervals say how large one could still be."
    return said, [Heading(f"{name} against {first}"), Table(["", first, name, "Difference (95% interval)"], rows)]


def comparison(runs: pd.DataFrame, studies: Sequence[Evidence]) -> Iterator[Section]:
    runs = runs[runs["protocol"].isin(["machine", "ladder"])]
    panels = [(str(panel), _by_idea(own)) for panel, own in runs.groupby("panel", sort=False)]
    contrasts = [_contrast(*other, *panels[0]) for other in panels[1:]]
    parts = [block for _, table in contrasts for block in table]
    if parts:
        parts.append(
            Line("", "Each row is paired on the ideas that both have, and is not corrected for the other rows.")
        )
    if len(studies) > 1:
        settings = settings_table(studies)
        differing = [row for row in settings.rows if len(set(row[1:])) > 1]
        parts += [Heading("Settings that differ"), Table(settings.header, differing)]
        parts.append(Line("", "" if differing else "None do."))
    if contrasts or parts:
        findings = ["\n".join(said for said, _ in contrasts)] if contrasts else []
        yield Section("comparison", "Side by side", findings, parts)
