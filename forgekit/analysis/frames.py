"""A study folder as frames. Runs are read one at a time and let go, so memory grows with the rows alone."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from forgekit.analysis import rows
from forgekit.analysis.columns import FRAMES, columns, dimension_column, frame
from forgekit.calibration.texts import Specimen
from forgekit.ideas import Idea
from forgekit.reading.ratings import read_ratings
from forgekit.running.bookkeeping import about_strays, without_left_out
from forgekit.running.folder import Damaged, Folder
from forgekit.running.stored import CalibrationFile, Manifest, RunFile
from forgekit.text import count_words

_ROWS: dict[str, Callable[[RunFile], Iterable[rows.Row]]] = {
    "runs": lambda run: [rows.run_row(run)],
    "rounds": rows.round_rows,
    "rungs": rows.rung_rows,
    "calls": rows.call_rows,
    "judgments": rows.judgment_rows,
    "baselines": rows.baseline_rows,
}


@dataclass(eq=False, repr=False)
class Evidence:
    """Everything that analysis may look at. Judgments made by another tool come with no folder.

    `narrowed` holds each column by which it was cut down, with the condition in words. Several studies side by side
    are one Evidence with no folder, whose `parts` they are.
    """

    name: str
    folder: Folder | None = None
    manifest: Manifest | None = None
    calibration: CalibrationFile = field(default_factory=CalibrationFile)
    damaged: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()  # what a reader of the findings must know about their source
    narrowed: tuple[tuple[str, str], ...] = ()
    parts: tuple["Evidence", ...] = ()
    good_enough: Mapping[str, float] = field(default_factory=dict)  # the analyst's own standard for a judge
    juries: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by name, each jury's judges
    people: pd.DataFrame | None = None  # filled-in blind sheets: role, cluster, person, rating
    runs: pd.DataFrame = field(default_factory=lambda: frame("runs"))
    rounds: pd.DataFrame = field(default_factory=lambda: frame("rounds"))
    rungs: pd.DataFrame = field(default_factory=lambda: frame("rungs"))
    calls: pd.DataFrame = field(default_factory=lambda: frame("calls"))
    judgments: pd.DataFrame = field(default_factory=lambda: frame("judgments"))
    baselines: pd.DataFrame = field(default_factory=lambda: frame("baselines"))

    @property
    def simulated(self) -> bool:
        return bool(self.runs["simulated"].any())

    @property
    def sources(self) -> tuple["Evidence", ...]:
        return self.parts or (self,)

    @property
    def dimensions(self) -> list[str]:
        """The columns of `rounds` and `judgments` that hold the critic's marks."""
        names = (name for one in self.sources if one.manifest for name in one.manifest.rubric.weights)
        return [column for column in dict.fromkeys(map(dimension_column, names)) if column in self.rounds]

    @property
    def ratings(self) -> pd.DataFrame | None:
        """Colleagues' ratings, if a calibration named their columns."""
        gold = self.calibration.gold
        return read_ratings(list(self.manifest.ideas.values()), gold) if self.manifest and gold else None

    def runs_of(self, *protocols: str) -> pd.DataFrame:
        return self.runs[self.runs["protocol"].isin(protocols)]

    def only(self, run_ids: "pd.Series[str]") -> "Evidence":
        """The same study, with every frame cut down to these runs."""
        frames: dict[str, Any] = {name: getattr(self, name) for name in FRAMES}
        return replace(self, **{name: rows[rows["run_id"].isin(run_ids)] for name, rows in frames.items()})

    def stored(self, run_id: str) -> RunFile:
        """One run in full, read from its file."""
        if self.folder is None or self.manifest is None:
            raise KeyError(run_id)
        return self.folder.read_or_planned(run_id, self.manifest)


def read_evidence(folder: Folder) -> Evidence:
    whole = folder.manifest()
    manifest = without_left_out(folder, whole)
    damaged: list[str] = []
    notices = about_strays(folder, whole)
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    if left_out := len(whole.ideas) - len(manifest.ideas):
        notices.append(
            f"Left out, as no longer listed: {left_out:,} of the folder's {len(whole.ideas):,} ideas, with what they "
            "cost. Their runs are kept, and count again if you run those ideas in this folder."
        )

    def stored_runs() -> Iterator[RunFile]:
        for run_id in manifest.planned:
            try:
                run = folder.read_or_planned(run_id, manifest)
            except Damaged:
                run = None
            if run and run.run_id == run_id:
                yield run
            else:
                damaged.append(str(folder.run_path(run_id)))

    tables: dict[str, list[rows.Row]] = {name: [] for name in FRAMES}
    dimensions = [dimension_column(name) for name in manifest.rubric.weights]
    names = {name: columns(name, dimensions) for name in FRAMES}
    labels: dict[str, rows.Row] = {}
    growth: dict[str | None, float] = {}
    written_by: dict[str, str | None] = {}
    metas = []
    for run in stored_runs():
        idea = manifest.ideas.get(run.idea_id, run.idea)
        if run.idea_id not in labels:
            labels[run.idea_id] = _labels(idea)
        whose = labels[run.idea_id] | {
            name: getattr(run, name) for name in ("run_id", "idea_id", "panel", "repeat", "protocol", "simulated")
        }
        metas.append(idea.meta)
        written_by[run.run_id] = run.after
        if isinstance(run.record, Specimen):
            growth[run.run_id] = run.record.growth
        for name, rows_of in _ROWS.items():
            for row in rows_of(run):
                known = whose | row
                tables[name].append({column: known.get(column) for column in names[name]})
    frames: dict[str, Any] = {name: frame(name, tables.pop(name), dimensions) for name in FRAMES}
    frames["runs"] = frames["runs"].join(pd.DataFrame(metas, dtype="str").add_prefix("meta_"))
    frames["judgments"]["growth"] = frames["judgments"]["run_id"].map(written_by).map(growth).astype(float)
    return Evidence(folder.name, folder, manifest, folder.calibration(), tuple(damaged), tuple(notices), **frames)


def _labels(idea: Idea) -> rows.Row:
    return {
        "idea": idea.text,
        "cluster": idea.cluster,
        "tier": idea.tier,
        "planted_flaw": idea.planted_flaw,
        "seed_words": count_words(idea.text),
    }
