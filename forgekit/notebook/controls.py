"""Choosing the results to read, and giving the go-ahead to spend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import marimo as mo

from forgekit.api import load
from forgekit.errors import ForgekitError
from forgekit.ideas import Idea
from forgekit.notebook.display import notice
from forgekit.reading.ideas import read_ideas
from forgekit.results import Results
from forgekit.samples import bundled
from forgekit.studies import Calibration, Study


def sample_ideas() -> list[Idea]:
    """The ideas that come with forgekit, wherever the notebook was started."""
    return read_ideas(bundled("data") / "ideas.csv")


def literal(view: mo.Html) -> str:
    """For a batch, whose page is a format string."""
    return view.text.replace("{", "{{").replace("}", "}}")


def row(*names: str) -> str:
    """A place for each named control, side by side while they fit."""
    places = "".join(f"<div>{{{name}}}</div>" for name in names)
    return f'<div style="display:flex;flex-wrap:wrap;gap:.6rem 1.6rem;align-items:end;margin:.5rem 0">{places}</div>'


@contextmanager
def stop_on_error() -> Iterator[None]:
    """Bad input stops the cell, and those that depend on it, with one line in place of a traceback."""
    try:
        yield
    except (ForgekitError, OSError) as error:
        mo.stop(True, mo.callout(notice(str(error)), kind="danger"))


class Source(mo.ui.batch):
    """A choice between `simulated`, the recorded real results, the notebook's `latest` run, and any folder."""

    def __init__(self, simulated: Results, latest: Results | None = None) -> None:
        recorded = bundled("data") / "recorded"
        self._offered: dict[str, Results | Path] = {"Simulated": simulated}
        if (recorded / "study.json").is_file():
            self._offered["Recorded, on small real models"] = recorded
        if latest is not None:
            self._offered["Your run"] = latest
        controls = {
            "choice": mo.ui.radio([*self._offered], "Simulated" if latest is None else "Your run", inline=True),
            "folder": mo.ui.text(placeholder="studies/q1", label="or a study folder"),
        }
        super().__init__(mo.Html(row(*controls)), controls)  # type: ignore[arg-type]

    def results(self) -> Results:
        """What is chosen. A folder that is typed in wins."""
        chosen = str(self.value["folder"]).strip().strip('"') or self._offered[str(self.value["choice"])]
        with stop_on_error():
            return chosen if isinstance(chosen, Results) else load(chosen)


class IdeasFile(mo.ui.batch):
    """An uploaded file of ideas, or one named by its path, or else the samples."""

    def __init__(self) -> None:
        controls: dict[str, Any] = {
            "upload": mo.ui.file(label="Upload ideas"),
            "path": mo.ui.text(placeholder="the sample ideas", label="or a file"),
            "first": mo.ui.number(step=1, label="Only the first"),
        }
        super().__init__(mo.Html(row(*controls)), controls)

    def ideas(self) -> list[Idea]:
        """A path that is typed in wins over an upload."""
        uploads, path, first = (self[name].value for name in ("upload", "path", "first"))
        with stop_on_error(), TemporaryDirectory() as folder:
            path = path.strip().strip('"')
            if uploads and not path:
                path = Path(folder, Path(uploads[0].name).name)
                path.write_bytes(uploads[0].contents)
            return (read_ideas(path) if path else sample_ideas())[: None if first is None else max(int(first), 0)]


class GoAhead(mo.ui.batch):
    """A plan's estimate, a budget field and a button. With no `out`, only the cache keeps anything."""

    def __init__(self, plan: Study | Calibration, out: str | Path | None = None) -> None:
        self._plan, self._out, self._presses = plan, out or None, 0
        with stop_on_error():
            estimate = plan.estimate(self._out)
        controls = {
            "budget": mo.ui.number(label="Budget, in dollars"),
            "max_calls": mo.ui.number(step=1, label="Most calls"),
            "run": mo.ui.button(value=0, on_click=lambda presses: presses + 1, label="Run", kind="success"),
        }
        if not estimate.unpriced:
            del controls["max_calls"]
        said = literal(notice(f"Estimate for {estimate}."))
        super().__init__(mo.Html(said + row(*controls)), controls)  # type: ignore[arg-type]

    def run(self, keep: Callable[[Results], object]) -> None:
        """Run the plan and pass its results to `keep`, the setter of a `mo.state`: once for each press of the button.

        A cell that runs again for any other reason finds the press used up, and spends nothing.
        """
        if self["run"].value == self._presses:
            return
        self._presses = self["run"].value
        limits = {name: value for name, value in self.value.items() if name != "run"}
        with stop_on_error():
            keep(self._plan.run(self._out, **limits))  # type: ignore[arg-type]
