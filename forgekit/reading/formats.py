"""The cells of a CSV file, a workbook or JSON Lines, as text. Nothing here knows which row is the header."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forgekit.errors import InputError

LARGEST_FILE = 100_000_000

# The row in a spreadsheet, the line in an editor, and the cells. Quoted line breaks make the two numbers differ.
Record = tuple[int, int, list[str]]


def option(name: str, value: str) -> str:
    """An option in both its spellings, since a message cannot know whether Python or the command line asked."""
    return f'{name}="{value}" (--{name} {value if value.replace("-", "").isalnum() else repr(value)})'


def quoted(text: str) -> str:
    return json.dumps(text if len(text) <= 60 else f"{text[:57]}...", ensure_ascii=False)


def spot(row: int, line: int) -> str:
    return f"row {row}" if row == line else f"row {row} (line {line})"


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def check_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"{path.name} holds more than 100 MB of data. Split it into smaller files.")


def load(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    check_size(path, len(data))
    return data


def load_text(path: Path, encoding: str) -> io.TextIOWrapper:
    data = load(path)
    remedy = (
        f"Save it as UTF-8, or pass its encoding: {option('encoding', 'cp1252')} for Excel's plain CSV, "
        f"{option('encoding', 'utf-16')} for its Unicode text."
    )
    try:
        text = data.decode(encoding)
        data = text.removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"There is no text encoding {quoted(encoding)}. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path.name} is not {encoding} text (see line {line}). {remedy}") from None
    if "\0" in text:
        raise InputError(f"{path.name} holds zero bytes, so it is damaged or not {encoding} text. {remedy}")
    # StringIO would take four bytes a character.
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")


def csv_records(path: Path, lines: Iterator[str], delimiter: str, row: int, skipped: int) -> Iterator[Record]:
    """The records that are left after `row` rows, which took up `skipped` lines."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            row += 1
            yield row, line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        length = ", or is too long" if "limit" in str(error) else ""
        raise InputError(
            f"{path.name}, {spot(row + 1, line)}: a cell opens with a quote and does not end with one{length}. "
            'Put the whole cell in quotes, and double ("") those inside it.'
        ) from None


def json_objects(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, str]]]:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return found

    decode = json.JSONDecoder(object_pairs_hook=once_each).decode
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            if not isinstance(found := decode(line), dict):
                raise ValueError("it is not an object")
            if "\\u" in line:
                as_text(found).encode()  # Half of a surrogate pair is valid JSON, but could never be saved.
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(
                f"{path.name}, line {number} is not valid JSON Lines ({cause}). Put one whole {{...}} on each line."
            ) from None
        yield number, {key: as_text(value) for key, value in found.items()}


def sheets(path: Path) -> dict[str, tuple[bool, Iterator[Record]]]:
    """Each sheet by name: whether it is visible, and its records, which are parsed only when asked for."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    def text(cell: Any) -> str:
        if isinstance(cell.value, str):
            return as_text(unescape(cell.value))
        if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))
        return as_text(cell.value)

    def records(values: Any, formulas: Any) -> Iterator[Record]:
        # Some programs record a sheet's size wrongly, and rows beyond it would be lost.
        values.reset_dimensions()
        formulas.reset_dimensions()
        try:
            for row, (cells, sources) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
                for cell, source in zip(cells, sources, strict=True):
                    if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                        raise InputError(
                            f"{path.name}, cell {cell.coordinate}: the formula has no saved result. "
                            "Open the file in a spreadsheet and save it."
                        )
                yield row, row, [text(cell) for cell in cells]
        except InputError:
            raise
        except Exception as error:
            raise damaged from error

    damaged = InputError(f"{path.name} is damaged, has a password or is not XLSX. Save it again as XLSX or CSV.")
    data = load(path)
    try:
        check_size(path, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only) for only in (True, False)
            )
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise damaged from error
    return {one.title: (one.sheet_state == "visible", records(one, formulas[one.title])) for one in values.worksheets}
