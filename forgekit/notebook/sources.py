"""Choosing the ideas and the results to read. Of several ways to give them, the one that was used last wins."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import marimo as mo

from forgekit import Idea, InputError, Results, analyze, example, load, read_ideas
from forgekit.notebook.page import folded, notice, plain, row, stop_on_error

STUDIES = Path("studies")
_FILE = {"sheet": "Sheet", "encoding": "Encoding", "delimiter": "Character between cells"}
_IDEAS = {"column": "Column of ideas", "id_column": "Column of their names", **_FILE}
_JUDGMENTS = {**_FILE, "decimal": "Decimal mark", "missing": "Mark of a failed judgment"}
_COLUMNS = {"item": "Column of items", "judge": "Column of judges", "score": "Column of scores"}
_COLUMNS |= {name: f"Column of {name}s" for name in ("repeat", "cluster", "measure", "order", "winner")}
_COLUMNS |= {"gold": "Column of right answers", "score_a": "Column of a's scores", "score_b": "Column of b's scores"}
IDEAS_PAGE = row("upload", "path", "first") + folded("How to read the file", row(*_IDEAS))
_JUDGMENTS_PAGE = row("upload", "path") + folded("How to read the file", row(*_JUDGMENTS, "wide") + row(*_COLUMNS))


def sample_ideas() -> list[Idea]:
    """The ideas that come with forgekit, wherever the notebook was started."""
    return read_ideas(example("ideas"))


def typed(value: object) -> str:
    """Windows copies a path with quotes around it."""
    return str(value).strip().strip('"')


def ideas_controls(otherwise: str = "the sample ideas") -> dict[str, Any]:
    return {
        "upload": mo.ui.file(label="Upload ideas"),
        "path": mo.ui.text(placeholder=otherwise, label="or a file"),
        "first": mo.ui.number(step=1, label="Only the first"),
        **{name: mo.ui.text(label=label) for name, label in _IDEAS.items()},
    }


def _judgments_controls() -> dict[str, Any]:
    return {
        "upload": mo.ui.file(label="Upload another tool's judgments"),
        "path": mo.ui.text(placeholder="judgments.csv", label="or their file"),
        "wide": mo.ui.checkbox(label="A column for each judge"),
        **{name: mo.ui.text(label=label) for name, label in (_JUDGMENTS | _COLUMNS).items()},
    }


class Chooser(mo.ui.batch):
    """A batch that remembers the order in which its controls were used."""

    def __init__(self, page: str, controls: dict[str, Any]) -> None:
        super().__init__(mo.Html(page), controls)
        self._seen: dict[str, Any] = {}
        self._order: list[str] = []

    def _last(self, *names: str) -> str | None:
        """Of these controls, the one that was used last and is not empty."""
        for name in (name for name in names if name in self.elements):
            if self.value[name] != self._seen.get(name):
                self._seen[name] = self.value[name]
                self._order.append(name)
        return next((name for name in reversed(self._order) if name in names and self.value[name]), None)

    @contextmanager
    def _file(self) -> Iterator[Path | None]:
        """The typed path or a copy of the upload. Bad input stops the cell, and the reader's doubts are kept quiet."""
        given: dict[str, Any] = self.value
        last = self._last("upload", "path")
        with stop_on_error(), TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            path = Path(typed(given["path"])) if last else None
            if last == "upload":
                path = Path(folder, Path(given["upload"][0].name).name)
                path.write_bytes(given["upload"][0].contents)
            try:
                yield path
            except InputError as error:
                fields = [f'"{label}"' for name, label in (_IDEAS | _JUDGMENTS).items() if name in _options(error)]
                where = f' See {" and ".join(fields)} under "How to read the file".' if fields else ""
                raise InputError(plain(error).replace(str(path), path.name if path else "None") + where) from None

    def _filled(self, names: Mapping[str, str]) -> dict[str, Any]:
        return {name: self.value[name] for name in names if self.value[name]}

    def _read_ideas(self, otherwise: list[Idea] | None = None) -> tuple[list[Idea], str, list[str]]:
        """The ideas, a name for them, and what the reader has to say."""
        first: Any = self.value["first"]
        with self._file() as path:
            if path:
                read = read_ideas(path, **self._filled(_IDEAS))
                ideas, name = list(read), path.stem
                said = [str(read.reading).replace(str(path), path.name), *map(plain, read.reading.warnings)]
            else:
                ideas, name = (otherwise, "ideas") if otherwise else (sample_ideas(), "samples")
                said = [
                    f"No file is given, so the ideas are {len(ideas):,} {'of that study' if otherwise else 'samples'}."
                ]
        if first is not None and first < len(ideas):
            ideas = ideas[: max(int(first), 0)]
            said.append(f"Only the first {len(ideas):,} will be used.")
        return ideas, name, said

    def _read_judgments(self) -> tuple[Results, str] | None:
        columns = {name: [one.strip() for one in text.split(",")] for name, text in self._filled(_COLUMNS).items()}
        with self._file() as path:
            if path is None:
                return None
            return analyze(path, map=columns, wide=bool(self.value["wide"]), **self._filled(_JUDGMENTS)), path.name


def _options(error: InputError) -> tuple[str, ...]:
    return getattr(error, "options", ())


class IdeasFile(Chooser):
    """An uploaded file of ideas, or one named by its path, or else the samples."""

    def __init__(self) -> None:
        super().__init__(IDEAS_PAGE, ideas_controls())

    def ideas(self) -> list[Idea]:
        return self._read_ideas()[0]


class JudgmentsFile(Chooser):
    """Judgments made by any other tool, uploaded or named by their path."""

    def __init__(self) -> None:
        super().__init__(_JUDGMENTS_PAGE, _judgments_controls())

    def results(self) -> Results | None:
        """None until a file is given."""
        read = self._read_judgments()
        return read[0] if read else None


def _saved() -> dict[str, Path]:
    changed = {path.parent: path.stat().st_mtime for path in STUDIES.glob("*/study.json")}
    newest = sorted(changed, key=changed.__getitem__, reverse=True)
    return {f"{folder.name} ({datetime.fromtimestamp(changed[folder]):%Y-%m-%d %H:%M})": folder for folder in newest}


class Source(Chooser):
    """A choice of results: the `latest` run, an example, a saved study, any folder, or `simulated` ones.

    `simulated` may be a function, which is called only if it is chosen. `opens_on` names one of `forgekit.example`.
    With `judgments`, another tool's file can be chosen too.
    """

    def __init__(
        self,
        simulated: Results | Callable[[], Results],
        latest: Results | None = None,
        *,
        opens_on: str | None = None,
        judgments: bool = False,
    ) -> None:
        self._offered: dict[str, Any] = {} if latest is None else {"Your run": latest}
        if opens_on:
            self._offered["The example, on a large model"] = example(opens_on)
        self._offered["Simulated"] = simulated
        self._offered |= _saved()
        controls: dict[str, Any] = {
            "choice": mo.ui.dropdown([*self._offered], next(iter(self._offered)), False, label="Results"),
            "folder": mo.ui.text(placeholder="studies/q1", label="or a folder or zip"),
        }
        page = row(*controls)
        if judgments:
            controls, page = controls | _judgments_controls(), page + _JUDGMENTS_PAGE
        super().__init__(page, controls)
        self._seen["choice"] = next(iter(self._offered))
        self._shown = ""

    def results(self) -> Results:
        """What was chosen last."""
        last, choice = self._last("choice", "folder", "upload", "path"), str(self.value["choice"])
        if last in ("upload", "path") and (read := self._read_judgments()):
            self._shown = f"the judgments in {read[1]}"
            return read[0]
        chosen = Path(typed(self.value["folder"])).expanduser() if last == "folder" else self._offered[choice]
        self._shown = f'"{chosen if last == "folder" else choice}"'
        with stop_on_error(), warnings.catch_warnings(action="ignore"):
            if callable(chosen):
                chosen = self._offered[choice] = chosen()
            return chosen if isinstance(chosen, Results) else load(chosen)

    def showing(self, results: Results) -> mo.Html:
        """Names the choice that gave `results`, then says how much evidence they hold and what is wrong with it."""
        return notice(" ".join([f"Showing {self._shown}.", *map(plain, results.notices())]))
