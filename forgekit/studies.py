"""A `Study`: ideas through panels of models, as planned before anything is spent."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from forgekit.asking import Model, Role
from forgekit.errors import InputError
from forgekit.ideas import Constraints
from forgekit.ladder.rubric import Gate, LadderSettings
from forgekit.machine.rubric import MachineSettings
from forgekit.models.panel import Member, Panel, member, members
from forgekit.plans import Ideas, Place, Plan, as_begun, as_list, checked_ideas, checked_repeats, once_each
from forgekit.rubric import default_rubric, read_rubric
from forgekit.running import jobs
from forgekit.running.folder import Folder
from forgekit.running.gating import calibrated_for
from forgekit.running.stored import Manifest


class Settings(TypedDict, total=False):
    rounds: int
    weights: Mapping[str, float]
    keeper_line: float
    park_line: float
    lite: bool
    screen: bool
    floor: int
    axes: Sequence[str]
    audit: Literal["specification", "tested"]
    rubric: str | Path


class Study(Plan):
    """Ideas, each through every panel, `repeats` times. A `referee` compares each ladder with cheaper baselines."""

    def __init__(
        self,
        ideas: Ideas,
        panels: Sequence[Panel | str | Model] | Panel | str | Model,
        *,
        protocol: Literal["score", "machine", "ladder", "both"] = "both",
        repeats: int = 1,
        constraints: Constraints | None = None,
        calibration: Place = None,
        referee: str | Model | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        if protocol not in ("score", "machine", "ladder", "both"):
            raise InputError(f'There is no protocol "{protocol}". Choose score, machine, ladder or both.')
        if unknown := sorted(settings.keys() - Settings.__optional_keys__):
            raise InputError(f'There is no setting "{unknown[0]}". Choose from: {", ".join(Settings.__annotations__)}.')
        if protocol in ("score", "machine") and (calibration or referee):
            raise InputError("A calibration or a referee applies to the ladder. Run that protocol, or leave them out.")
        if calibration and "floor" in settings:
            raise InputError("A calibration sets the floor. Give one or the other.")
        if calibration and settings.get("audit") == "specification":
            raise InputError("A calibration applies to the tested audit. Leave out one or the other.")
        self._ideas, self._repeats, self._protocol = (
            checked_ideas(ideas, constraints),
            checked_repeats(repeats),
            protocol,
        )
        self._panels = [one if isinstance(one, Panel) else Panel(one) for one in as_list(panels)]
        once_each([panel.name for panel in self._panels], "panel", "Remove one, or give each its own label.")
        self._rubric = read_rubric(settings["rubric"]) if settings.get("rubric") else None
        self._machine: dict[str, Any] = {k: v for k, v in settings.items() if k in MachineSettings.model_fields}
        MachineSettings.under(self._rubric or default_rubric(), **self._machine)  # so that a mistake is refused now
        self._ladder = LadderSettings(**{k: v for k, v in settings.items() if k in LadderSettings.model_fields})
        self._referee = None if referee is None else member(referee)
        self._calibration = Folder(calibration) if calibration else None

    def _ladder_for(self, seats: Mapping[Role, Member], manifest: Manifest) -> LadderSettings:
        ladder = self._ladder.model_copy(update={"rules": manifest.rules})
        if self._calibration is None:
            return ladder
        gate, floor = calibrated_for(seats, manifest, self._calibration)
        if manifest.rules == 1:
            # Its run ids hold the placebos' growth as it was when words were counted by spaces alone.
            for began in (Gate(**one["gate"]) for name, one in manifest.settings.items() if name.startswith("ladder/")):
                if began == gate.model_copy(update={"longest_placebo": began.longest_placebo}):
                    gate = began
        # Ladders that began under the cut alone go on under it.
        earlier = manifest.settings.get("ladder", {})
        audit = earlier.get("audit", "specification") if earlier.get("calibrated") else "tested"
        return ladder.model_copy(update={"gate": gate, "floor": floor or ladder.floor, "audit": audit})

    def _jobs(self, folder: Folder) -> list[jobs.Job]:
        """Idea by idea across all panels, so that a study which stops is still paired."""
        folder.rubric = self._rubric
        manifest = folder.opening_manifest()
        machine = MachineSettings.under(manifest.rubric, **self._machine, rules=manifest.rules)
        other = manifest.settings.get("machine" if self._protocol == "score" else "score", {})
        if self._protocol != "ladder" and other.get("weights", machine.weights) != machine.weights:
            raise InputError(f"{folder.path} was scored with other weights. Keep to those, or use another folder.")
        referee = self._referee and self._referee.in_folder(manifest.prompts)
        panels = {panel.name: members(panel, manifest.prompts) for panel in self._panels}
        ladders = {name: self._ladder_for(seats, manifest) for name, seats in panels.items()}
        ideas, planned = as_begun(self._ideas, manifest), []
        for idea, repeat, (name, seats) in product(ideas, range(self._repeats), panels.items()):
            if self._protocol == "score":
                planned.append(jobs.score_job(idea, name, seats, repeat, machine))
            if self._protocol in ("machine", "both"):
                planned.append(jobs.machine_job(idea, name, seats, repeat, machine))
            if self._protocol in ("ladder", "both"):
                planned.append(jobs.ladder_job(idea, name, seats, repeat, ladders[name]))
                if referee:
                    planned.append(jobs.baseline_job(planned[-1], referee, len(self._ladder.numbered_axes) - 1))
        return planned
