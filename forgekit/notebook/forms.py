"""The forms that plan a study or a calibration. Each is kept in its study's folder, to be filled in again."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import marimo as mo

from forgekit import Calibration, Constraints, Idea, InputError, Panel, Results, Run, Study
from forgekit.notebook.fields import (
    CONSTRAINTS,
    LADDER,
    MACHINE,
    MEASURES,
    PROTOCOLS,
    ROLES,
    SAVING,
    Field,
    Fields,
    laid_out,
)
from forgekit.notebook.page import alarm, folded, literal, notice, sentence, stop_on_error
from forgekit.notebook.sources import IDEAS_PAGE, STUDIES, Chooser, ideas_controls, typed
from forgekit.notebook.spending import GoAhead

_KEPT = "form.json"
_MODELS = (
    'A model is "sim" (a free simulator that reads no idea), "claude-sonnet-5-6", "openai/NAME,base_url=..." or '
    '"local/HUB_ID". Nothing is spent until you press Run, and never more than the budget.'
)


def _lines(text: str, also: str = "") -> list[str]:
    return [line.strip() for line in re.split(rf"[\r\n{also}]", text) if line.strip()]


def _whole(number: Any) -> Any:
    return int(number) if isinstance(number, float) and number.is_integer() else number


class _Form(Chooser):
    def __init__(
        self,
        main: Fields,
        more: dict[str, Fields],
        like: Results | Run | None,
        own: dict[str, Any],
        settings_of: Results | None = None,
    ) -> None:
        self._run = like if isinstance(like, Run) else None
        self._home = like.folder if isinstance(like, Results) else None
        if self._run:
            main = {"evidence": Field("The author's answers, which count as facts", "lines")} | main
        main = main | {"rubric": Field("Your own rubric", hint="rubric.toml")}
        more = more | {"Constraints on the business, one a line": CONSTRAINTS, "Folder and batches": SAVING}
        self._folded = {name: field for fields in more.values() for name, field in fields.items()}
        self._fields = main | self._folded
        self._ideas = _ideas_of(like)
        self._shared = _shared_by(self._ideas)
        self._limits: dict[str, Any] = {}
        start: dict[str, Any] = {name: field.start for name, field in self._fields.items()}
        start |= self._kept(like if isinstance(like, Results) else settings_of)
        start |= {name: "\n".join(lines) for name, lines in self._shared}
        controls = {name: field.control((start | own)[name]) for name, field in self._fields.items()}
        if "idea" in own and len(self._ideas) <= 1:
            text = self._ideas[0].text if self._ideas else own["idea"]
            # Sent when it loses focus, and so before any press. After a timed pause, Run could pay for the old text.
            controls["idea"], page = mo.ui.text_area(text, label="The idea", rows=5, full_width=True), "{idea}"
        else:
            controls, page = controls | ideas_controls("the same ideas" if like else "the sample ideas"), IDEAS_PAGE
        page += literal(sentence(_MODELS)) + laid_out(main)
        super().__init__(page + "".join(folded(title, laid_out(fields)) for title, fields in more.items()), controls)

    def _kept(self, results: Results | None) -> dict[str, Any]:
        """A zip gives its ideas and nothing else, since nothing may be added to it."""
        if results is None or results.folder is None:
            return {}
        try:
            start = dict(json.loads((results.folder / _KEPT).read_text("utf-8")))
        except (OSError, ValueError):
            start = {}
        return self._guessed(results) | start | {"out": "", "evidence": ""}

    def _guessed(self, results: Results) -> dict[str, Any]:
        """What the frames say of a folder that no form made."""
        raise NotImplementedError

    def _plan(self, ideas: list[Idea], given: dict[str, Any]) -> tuple[Any, list[list[str]], list[str]]:
        """The plan; the groups of models that work on each other's text; the fields that may vary within a folder."""
        raise NotImplementedError

    def go_ahead(self) -> GoAhead:
        """The budget and buttons for what the form says. Bad input stops the cell."""
        given: dict[str, Any] = {name: _whole(self.value[name]) for name in self._fields}
        with stop_on_error():
            ideas, name, said = self._chosen_ideas(given)
            # Some of a study's own ideas go further beside the rest. Other ideas take their place.
            only_listed = not all(idea in self._ideas for idea in ideas)
            ideas, constraints = self._constrained(ideas, given, stored=bool(self._run) or not only_listed)
            read = {"constraints": constraints, "rubric": typed(given["rubric"]) or None}
            plan, teams, free = self._plan(ideas, given | read)
            fixed = {name: value for name, value in given.items() if name not in (*free, *SAVING)}
            out, cautions = _folder(name, ideas, fixed), _mixed(teams)
            if given["out"].strip():
                out = Path(typed(given["out"])).expanduser()
            elif self._home and not (only_listed and plan.unlisted(self._home)):
                if cause := _refusal(plan, self._home):
                    cautions.append(f"{cause}. So this is a new study, with a folder of its own.")
                else:
                    out = Path(os.path.relpath(self._home))
            if only_listed and (others := plan.unlisted(out)):
                cautions.append(f"{out} holds other ideas too ({len(others):,}). They stay, outside the findings.")
        notes = [
            notice(" ".join([*said, *self._out_of_sight(given), f"The results go to {out}."])),
            *map(alarm, cautions),
        ]
        spending = {name: given[name] for name in ("batch", "concurrency") if given[name]}

        def remember() -> None:
            (out / _KEPT).write_text(json.dumps(given, indent=1), "utf-8")

        return GoAhead(
            plan, out, notes=notes, started=remember, memory=self._limits, only_listed=only_listed, **spending
        )

    def _chosen_ideas(self, given: dict[str, Any]) -> tuple[list[Idea], str, list[str]]:
        if "idea" not in self.elements:
            return self._read_ideas(self._ideas)
        text = str(self.value["idea"])
        ideas = [one for one in self._ideas if one.text == text] or [Idea(text)]
        if self._run:
            answers = given["evidence"]
            ideas = [self._run.as_idea(answers) if text == self._run.text else Idea(f"{text}\n\n{answers}")]
        return ideas, " ".join(text.split()[:6]), []

    def _constrained(self, ideas: list[Idea], given: dict[str, Any], stored: bool) -> tuple[list[Idea], Constraints]:
        """A stored idea carries the constraints that the form was filled with. It loses them if they are edited."""
        if all(_lines(given[name]) == list(lines) for name, lines in self._shared):
            return ideas, self._shared
        if stored:
            ideas = [_without(idea, self._shared) for idea in ideas]
        lines = {name: _lines(given[name], ",;" if name == "banned_words" else "") for name in CONSTRAINTS}
        return ideas, Constraints(**lines)

    def _out_of_sight(self, given: dict[str, Any]) -> list[str]:
        said = []
        for name, field in self._folded.items():
            value = given[name]
            if name == "out" or value in ("", field.start):
                continue
            if isinstance(field.kind, Mapping):
                value = next(key for key, one in field.kind.items() if one == value)
            shown = ("yes" if value else "no") if field.kind == "tick" else "; ".join(_lines(str(value)))
            said.append(f"{re.split('[:(,]', field.label)[0].strip()}: {shown}.")
        return ["Also in force.", *said] if said else []


def _ideas_of(like: Results | Run | None) -> list[Idea]:
    if isinstance(like, Results):
        return [like[run_id].idea for run_id in like.runs.drop_duplicates("idea_id")["run_id"]]
    return [like.as_idea()] if like else []


def _shared_by(ideas: list[Idea]) -> Constraints:
    shared = {}
    for name, lines in ideas[0].constraints if ideas else Constraints():
        shared[name] = [line for line in lines if all(line in getattr(idea.constraints, name) for idea in ideas)]
    return Constraints(**shared)


def _without(idea: Idea, shared: Constraints) -> Idea:
    own = {name: [line for line in lines if line not in getattr(shared, name)] for name, lines in idea.constraints}
    return idea.model_copy(update={"constraints": Constraints(**own)})


def _refusal(plan: Any, folder: Path) -> str:
    """Why the folder cannot take the plan, less the remedy. Empty if it can."""
    try:
        plan.estimate(folder)
    except InputError as error:
        return str(error).replace(str(folder), folder.name).rsplit(". ", 1)[0]
    return ""


def _folder(name: str, ideas: list[Idea], fixed: dict[str, Any]) -> Path:
    """The same form finds the same folder again, and other ideas or settings get another."""
    content = json.dumps([[idea.model_dump(mode="json") for idea in ideas], fixed], sort_keys=True)
    words = "-".join(re.findall(r"\w+", name.lower()))[:40] or "ideas"
    return STUDIES / f"{words}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"


def _mixed(teams: list[list[str]]) -> list[str]:
    if all(len({model.split(",")[0].strip() == "sim" for model in team if model.strip()}) < 2 for team in teams):
        return []
    return [
        "The simulator shares this work with a real model. The simulator writes filler and reads nothing, so the "
        'real model would be paid for results that mean nothing. Replace every "sim" before you press Run.'
    ]


class StudyForm(_Form):
    """Ideas, models and settings for these `protocols`. `like` is results to go on with, or a run to take further.

    A run brings its text and constraints, and `settings_of` names the results whose models and settings go with it.
    `start` sets fields, such as `repeats=3`. With `idea="..."`, the form has one idea to type in place of a file.
    """

    def __init__(
        self, *protocols: str, like: Results | Run | None = None, settings_of: Results | None = None, **start: Any
    ) -> None:
        offered = {label: name for name in protocols for label, one in PROTOCOLS.items() if one == name}
        main = {
            "models": Field("Models to compare, one a line", "lines", "sim"),
            "protocol": Field("Through", offered, protocols[0]),
            "repeats": Field("Repeats", "number", 1),
        }
        more = {"Another model for a role": ROLES}
        if {"score", "machine", "both"} & set(protocols):
            more["The state machine's settings"] = MACHINE
        if {"ladder", "both"} & set(protocols):
            more["The ladder's settings"] = LADDER
        super().__init__(main, more, like, start, settings_of)

    def _guessed(self, results: Results) -> dict[str, Any]:
        runs = results.runs[results.runs["protocol"].isin(PROTOCOLS.values())]
        if runs.empty:
            return {}
        protocol = "both" if {"machine", "ladder"} <= set(runs["protocol"]) else runs["protocol"].iloc[0]
        return {"models": "\n".join(runs["panel"].unique()), "protocol": protocol, "repeats": runs["repeat"].nunique()}

    def _plan(self, ideas: list[Idea], given: dict[str, Any]) -> tuple[Any, list[list[str]], list[str]]:
        protocol = given["protocol"]
        names = [*(MACHINE if protocol != "ladder" else ()), *(LADDER if protocol in ("ladder", "both") else ())]
        settings = {name: given[name] for name in names if given.get(name) not in (None, "")}
        readers: dict[str, Any] = {"weights": _weights, "axes": _lines, "calibration": typed}
        settings |= {name: read(settings[name]) for name, read in readers.items() if name in settings}
        roles = {role: given[role] for role in ROLES if given[role].strip()}
        models = _lines(given["models"])
        panels = [Panel(model, **roles) for model in models]
        shared = {name: given[name] for name in ("protocol", "repeats", "constraints", "rubric")}
        teams = [[model, *roles.values(), settings.get("referee", "")] for model in models]
        return Study(ideas, panels, **shared, **settings), teams, ["repeats", "protocol", "referee"]


def _weights(text: str) -> dict[str, float]:
    pairs = [re.split("[:=]", line, maxsplit=1) for line in _lines(text)]
    try:
        return {"_".join(re.findall(r"\w+", name.lower())): float(weight) for name, weight in pairs}
    except ValueError:
        raise InputError('Write each weight on a line of its own, as in "Problem reality: 20".') from None


class CalibrationForm(_Form):
    """Ideas, judges and what to measure, which starts as `measures`. `like` is results to go on with."""

    def __init__(self, *measures: str, like: Results | None = None, **start: Any) -> None:
        main = {
            "judges": Field("Judges, one model a line", "lines", "sim"),
            "writer": Field("Writer of the test texts", start="sim"),
            "measures": Field("Measure", MEASURES, list(measures)),
            "repeats": Field("Repeats", "number", 3),
        }
        more = {
            "gold": Field("Columns of colleagues' ratings", hint="anna, ben"),
            "growth": Field("How many times longer a ladder's text gets (2)", hint="a number, or a ladder's folder"),
        }
        super().__init__(main, {"Ratings and growth": more}, like, start)

    def _guessed(self, results: Results) -> dict[str, Any]:
        judged, writers = results.judgments, results.runs.query("protocol == 'writing'")["panel"]
        if judged.empty:
            return {}
        signs = {"noise": "rival", "gaming": "jargon", "discrimination": "no_buyer", "gate": "placebo_reworded"}
        return {
            "judges": "\n".join(judged["judge"].unique()),
            "writer": next(iter(writers), ""),
            "measures": [measure for measure, variant in signs.items() if (judged["variant"] == variant).any()],
            "repeats": judged.loc[judged["variant"] == "rival", "repeat"].nunique() or 3,
        }

    def _plan(self, ideas: list[Idea], given: dict[str, Any]) -> tuple[Any, list[list[str]], list[str]]:
        judges, growth = _lines(given["judges"]), typed(given["growth"])
        if not given["writer"].strip() or not given["measures"]:
            raise InputError("Name a writer of the test texts, and choose at least one thing to measure.")
        plan = Calibration(
            ideas,
            judges,
            gold=_lines(given["gold"], ","),
            growth=float(growth) if growth.replace(".", "", 1).isdecimal() else growth or None,
            **{name: given[name] for name in ("writer", "measures", "repeats", "constraints", "rubric")},
        )
        return plan, [[given["writer"], judge] for judge in judges], ["judges", "measures", "repeats", "gold"]
