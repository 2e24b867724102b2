"""Widgets and views for marimo notebooks. Every text that they show stays text."""

from forgekit.notebook.controls import GoAhead, IdeasFile, Source, sample_ideas, stop_on_error
from forgekit.notebook.display import downloads, notices, show, steps, transcript
from forgekit.notebook.exploring import Filter, RunChart, RunList, WhatIf
from forgekit.notebook.judging import GateSliders, JudgeList, JudgmentsFile, estimates, own_words

__all__ = [
    "Filter",
    "GateSliders",
    "GoAhead",
    "IdeasFile",
    "JudgeList",
    "JudgmentsFile",
    "RunChart",
    "RunList",
    "Source",
    "WhatIf",
    "downloads",
    "estimates",
    "notices",
    "own_words",
    "sample_ideas",
    "show",
    "steps",
    "stop_on_error",
    "transcript",
]
