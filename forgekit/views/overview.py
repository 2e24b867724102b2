"""What a reader must know before any finding: how much evidence there is, and what is wrong with it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from forgekit.analysis.frames import Evidence
from forgekit.views.wording import counted, listed


def question(studies: Sequence[Evidence]) -> str:
    if any(study.runs["protocol"].isin(["machine", "ladder"]).any() for study in studies):
        return "Do these ideas get stronger under criticism?"
    return "How far can these judges be trusted?"


def extent(studies: Sequence[Evidence]) -> str:
    runs = pd.concat([study.runs[["protocol", "cluster"]] for study in studies])
    judgments = sum(len(study.judgments) for study in studies)
    kinds = runs["protocol"].value_counts()
    amounts = {
        "state-machine run": kinds.get("machine", 0),
        "ladder": kinds.get("ladder", 0),
        "refereed comparison": kinds.get("baseline", 0),
        "judgment": judgments,
    }
    made = listed(counted(count, noun) for noun, count in amounts.items() if count) or "No finished work"
    ideas = f" on {counted(runs['cluster'].nunique(), 'idea')}" if len(runs) else ""
    return f"{made}{ideas}{f', from {len(studies)} sources that are never pooled' * (len(studies) > 1)}."


def notices(studies: Sequence[Evidence]) -> list[str]:
    runs = pd.concat([study.runs[["panel", "simulated"]] for study in studies])
    said = []
    if runs["simulated"].any():
        whose = "these replies"
        if not runs["simulated"].all():
            whose = f"some or all of the replies of {listed(runs.loc[runs['simulated'], 'panel'].unique())}"
        said.append(
            f"Simulated. A simulator, which reads no idea, gave {whose}. They are no evidence about any idea or model."
        )
    for study in studies:
        where, statuses = f" in {study.name}" * (len(studies) > 1), study.runs["status"].value_counts()
        total = counted(len(study.runs), "run")
        if failed := statuses.get("failed", 0):
            said.append(f"{failed:,} of {total}{where} failed. They are counted, and given no score or verdict.")
        if stopped := statuses.get("stopped", 0):
            said.append(
                f"{stopped:,} of {total}{where} stopped before their end. Short runs finish first, so the findings "
                "may lean towards them. Run the same command again to go on."
            )
        if study.damaged:
            names = [f"runs/{Path(path).name}" for path in study.damaged]
            said.append(f"Left out{where}, as damaged: {', '.join(names)}. Running the study again rebuilds its runs.")
    return said
