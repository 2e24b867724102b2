"""The report's sections, transcripts and downloads, as marimo shows them."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import marimo as mo
import pandas as pd

from forgekit.api import report
from forgekit.results import Results, Run
from forgekit.views import blocks, markup, overview, transcripts
from forgekit.views.figures import Figure, Section

_FRAMES = ("runs", "rounds", "rungs", "judgments", "baselines", "calls")


def notices(results: Results) -> mo.Html:
    """How much evidence there is, and whether it is simulated, unfinished or damaged."""
    studies = [results._evidence]
    lines = [overview.extent(studies), *overview.notices(studies), results.message]
    return mo.Html(markup.piece("notices", [" ".join(filter(None, lines))]))


def grid(items: list[mo.Html]) -> mo.Html:
    cells = "".join(f'<div style="min-width:0">{item.text}</div>' for item in items)
    columns = "repeat(auto-fit,minmax(min(100%,max(22rem,40%)),1fr))"
    return mo.Html(f'<div style="display:grid;grid-template-columns:{columns};gap:0 2rem">{cells}</div>')


def figure_view(figure: Figure) -> mo.Html:
    charts = [mo.as_html(chart) for chart in figure.charts().values()]
    return mo.vstack([mo.Html(markup.piece("caption", figure)), grid(charts)], gap=0)


def section_view(section: Section) -> mo.Html:
    rows = [mo.Html(markup.piece("opening", section))]
    halves: list[mo.Html] = []
    for part in section.parts:
        if isinstance(part, Figure) and part.data.empty:
            continue
        view = figure_view(part) if isinstance(part, Figure) else mo.Html(markup.piece("part", part))
        if isinstance(part, Figure) and not part.wide and not (part.each and part.data[part.each].nunique() > 1):
            halves.append(view)
        else:
            rows, halves = [*rows, grid(halves), view], []
    return mo.vstack([*rows, grid(halves)], gap=0)


def show(results: Results, *keys: str) -> mo.Html:
    """These sections of the report, or all of them: findings, charts and tables."""
    views = [section_view(section) for section in results._sections if section.key in keys or not keys]
    return mo.vstack(
        views or [mo.Html(markup.piece("notices", [f"These results hold nothing on: {', '.join(keys)}."]))]
    )


def transcript(run: Run) -> mo.Html:
    """Every round or rung of one run, in the models' own words."""
    return mo.Html(blocks.styled_html(transcripts.transcript(run._stored)))


def _csv(frame: pd.DataFrame) -> bytes:
    def as_text(cell: object) -> object:
        # A spreadsheet would run such a cell as a formula. Numbers are not strings, so they keep their sign.
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    return frame.map(as_text).rename(columns=as_text).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def _report(results: Results, with_text: bool) -> bytes:
    with TemporaryDirectory() as folder:
        return report(results, Path(folder, "report.html"), transcripts=with_text).read_bytes()


def downloads(results: Results) -> mo.Html:
    """The report, and each frame that has rows. A file is made when its button is pressed."""
    buttons = [
        mo.download(partial(_report, results, True), "report.html", "text/html", label="Report"),
        mo.download(partial(_report, results, False), "report.html", "text/html", label="Report without any text"),
    ]
    for name in _FRAMES:
        if len(frame := getattr(results, name)):
            buttons.append(mo.download(partial(_csv, frame), f"{name}.csv", "text/csv", label=f"{name}.csv"))
    return mo.hstack(buttons, justify="start", wrap=True)
