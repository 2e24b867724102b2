"""The small parts of a page. Every string that they are given stays text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from html import escape
from typing import Any

import marimo as mo
import pandas as pd

from forgekit import ForgekitError

# The library's names for what a page has as a field.
_FIELDS = {
    r" \(--[\w-]+\)": "",
    r"\bmax_calls\b": '"Most calls"',
    r"\b(keeper|park)_line\b": r"\1 line",
    r"^repeats\b": "Repeats",
    r"\bis None\b": "is empty",
    r"^concurrency\b": '"Calls at once"',
    r"^floor: Input\b": "The noise floor",
    r"^([a-z ]+): Input should": r"The \1 should",
    r"\b([Aa]|[Tt]he|holds no|calibration's) gate\b": r"\1 cut",
    r"\buse another folder\b": 'name another folder under "Folder and batches"',
    r"Raise the model's max_tokens=.*effort=\.": (
        'Allow longer replies: add ",max_tokens=32000" or ",effort=low" to the model, or give its server more context.'
    ),
}
_TABLE_STYLE = """<style>
.fk-table{max-height:22rem;overflow:auto;margin:.4rem 0;font-size:.88rem;font-variant-numeric:tabular-nums}
.fk-table table{border-collapse:collapse}
.fk-table th,.fk-table td{text-align:left;vertical-align:top;padding:.2em 1.2em .2em 0;border-bottom:1px solid #8884}
.fk-table th{position:sticky;top:0;background:var(--background,white)}
</style>"""
_MOST_ROWS = 500


def plain(message: object) -> str:
    """An error, warning or message in a page's words, with no flag or keyword."""
    text = str(getattr(message, "plain", message))
    for name, field in _FIELDS.items():
        text = re.sub(name, field, text)
    return re.sub(r"(?<=to weigh\. Choose from: ).*", lambda names: names[0].replace("_", " "), text)


def sentence(text: str) -> mo.Html:
    return mo.Html(f'<p style="margin:.4rem 0;max-width:46rem;overflow-wrap:anywhere">{escape(text)}</p>')


def headline(text: str) -> mo.Html:
    """A notebook's answer. Unlike in `mo.md`, an idea's or a model's words stay text."""
    return sentence(text).style(font_size="1.15rem")


def notice(text: str, colour: str = "#888888") -> mo.Html:
    style = f"margin:.5rem 0;padding:.55rem .9rem;background:{colour}1a;border-left:3px solid {colour}"
    return mo.Html(f'<p style="{style};font-size:.9rem;overflow-wrap:anywhere">{escape(text)}</p>')


def alarm(error: object) -> mo.Html:
    return notice(plain(error), "#d9480f")


def table(frame: pd.DataFrame) -> mo.Html:
    """To two decimals, or four for dollars, and without the columns that say nothing."""
    named_rows = any(frame.index.names)
    rows = (frame.reset_index() if named_rows else frame).drop(columns="simulated", errors="ignore")
    cells = rows.head(_MOST_ROWS).astype(object).apply(_cells)
    cells = cells.loc[:, (cells != "").any()] if len(cells) else cells
    drawn = cells.rename_axis(columns=None).to_html(index=False, border=0)
    more = sentence(f"The first {_MOST_ROWS} of {len(rows):,} rows.").text if len(rows) > _MOST_ROWS else ""
    return mo.Html(f'<div class="fk-table">{_TABLE_STYLE}{drawn}</div>{more}')


def _cells(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.map(partial(_cell, decimals=4 if str(column.name).endswith("_usd") else 2))


def _cell(value: object, decimals: int) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    return f"{value:z,.{decimals}f}" if isinstance(value, float) else " ".join(str(value).split())


def grid(items: Iterable[object]) -> mo.Html:
    cells = "".join(f'<div style="min-width:0">{getattr(item, "text", item)}</div>' for item in items)
    columns = "repeat(auto-fit,minmax(min(100%,max(22rem,40%)),1fr))"
    return mo.Html(f'<div style="display:grid;grid-template-columns:{columns};gap:0 2rem">{cells}</div>')


def folded(title: str, html: str) -> str:
    summary = f'<summary style="cursor:pointer;font-size:.92rem">{escape(title)}</summary>'
    return f'<details style="margin:.4rem 0">{summary}{html}</details>'


def literal(view: mo.Html) -> str:
    """For a batch, whose page is a format string."""
    return view.text.replace("{", "{{").replace("}", "}}")


def row(*names: str) -> str:
    """A place in a batch for each named control, side by side while they fit."""
    places = "".join(f'<div style="max-width:100%">{{{name}}}</div>' for name in names)
    return f'<div style="display:flex;flex-wrap:wrap;gap:.6rem 1.6rem;align-items:end;margin:.5rem 0">{places}</div>'


@contextmanager
def stop_on_error() -> Iterator[None]:
    """Bad input stops the cell, and those that depend on it, with one line in place of a traceback."""
    try:
        yield
    except (ForgekitError, OSError) as error:
        mo.stop(True, alarm(error))
