"""The ranked ideas as a spreadsheet, beside the user's own columns. Text stays text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Font

from forgekit.analysis.tables import Tables
from forgekit.errors import InputError
from forgekit.text import printable

_LEFT_OUT = ["idea", "tier", "cluster"]
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d{0,8}[1-9])?", re.ASCII)
_MOST_DIGITS = 15  # that a spreadsheet keeps


def export_path(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".xlsx", ".csv") or path.is_dir():
        raise InputError(f"{path} is not a spreadsheet's name. Give one that ends in .xlsx or .csv.")
    return path


def export(tables: Tables, path: Path) -> Path:
    sheet = _sheet(tables)
    return write_rows([list(sheet.columns), *(list(map(_cell, row)) for row in sheet.itertuples(index=False))], path)


def write_rows(rows: list[list[Any]], path: Path) -> Path:
    """The first row is the header."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (_write_csv if path.suffix.lower() == ".csv" else _write_xlsx)(rows, path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Close it if it is open, or name another.") from None
    return path


def _sheet(tables: Tables) -> pd.DataFrame:
    ranked, manifest = tables["ideas"], tables.study.manifest
    if ranked.empty or manifest is None:
        raise InputError("These results hold no idea that was scored or run, so there is nothing to export.")
    given = [manifest.ideas[name] for name in ranked["idea_id"]]
    own = pd.DataFrame([idea.row or {"idea": idea.text, **idea.meta} for idea in given], dtype=object).map(_as_typed)
    ours = ranked.drop(columns=_LEFT_OUT).round(3)
    taken = {str(name).casefold() for name in own}
    ours = ours.rename(columns=lambda name: f"{name} (forgekit)" if name in taken else name)
    return pd.concat([own, ours], axis=1)


def _as_typed(text: Any) -> Any:
    """A cell was read as text. It becomes a number again only if it then shows the same: never 007, or 1.10."""
    if isinstance(text, str) and _NUMBER.fullmatch(text) and len(text) <= _MOST_DIGITS:
        return float(text) if "." in text else int(text)
    return text


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = "\n".join(value)
    if isinstance(value, str):
        return printable(value) or None
    return None if pd.isna(value) else value


def _write_csv(rows: list[list[Any]], path: Path) -> None:
    def as_text(cell: Any) -> Any:
        # A spreadsheet would run such a cell as a formula.
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    cells = pd.DataFrame([list(map(as_text, row)) for row in rows], dtype=object)
    cells.to_csv(path, index=False, header=False, lineterminator="\r\n", encoding="utf-8-sig")


def _write_xlsx(rows: list[list[Any]], path: Path) -> None:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Ideas", "A2"
    for row in [[printable(str(name)) for name in rows[0]], *rows[1:]]:
        sheet.append(row)
    for column in sheet.columns:
        for cell in column:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # never a formula, whatever it begins with
        column[0].font = Font(bold=True)
        longest = max(len(str(cell.value or "")) for cell in column)
        sheet.column_dimensions[column[0].coordinate.removesuffix("1")].width = min(longest + 3, 50)
    sheet.auto_filter.ref = sheet.dimensions
    book.save(path)
