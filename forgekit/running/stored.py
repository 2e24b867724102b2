"""The study folder's format: study.json, and one file for each run. Readers ignore keys that they do not know."""

from typing import Any, Literal, get_args

from pydantic import Field, ValidationInfo, field_validator, model_validator

from forgekit.asking import Role
from forgekit.calibration.conformal import Calibrated
from forgekit.calibration.texts import Specimen, TrialRecord
from forgekit.forms import Schema
from forgekit.ideas import Frozen, Idea
from forgekit.ladder.record import Audit, LadderRecord
from forgekit.ladder.referee import BaselineRecord
from forgekit.machine.record import MachineRecord, ScoreRecord
from forgekit.models.panel import ModelCard
from forgekit.prompts import Prompts
from forgekit.rubric import Rubric, default_rubric
from forgekit.running.terms import first_schemas

FORMAT = 1
# How tolerantly a new reply is read. At 1 its JSON had to stand bare, and from 2 anything may stand around it.
READING = 2

ProtocolName = Literal["machine", "ladder", "baseline", "writing", "trial", "comparison", "score"]
Status = Literal["done", "declined", "failed", "stopped"]
Record = MachineRecord | LadderRecord | BaselineRecord | Specimen | TrialRecord | Audit | ScoreRecord
_RECORDS: dict[str, type[Frozen]] = dict(zip(get_args(ProtocolName), get_args(Record), strict=True))


class Answer(Frozen):
    """A model's reply with its receipt. Cost and latency are as first paid; None is unknown.

    It is always read as it first was: if one that was passed over became usable, all after it would be bought again.
    """

    reply: str
    problem: str | None
    answered_by: str
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    batch: bool
    latency_s: float | None
    date: str
    schema_enforced: bool | None = None
    reading: int = 1


class Call(Answer):
    """An answer as one run used it. `cached` means that another run or study paid, and then nothing was spent."""

    step: str
    attempt: int
    role: Role
    kind: str
    model: str
    key: str
    cached: bool
    spent_usd: float | None
    unusable: str | None
    prompt: str


class Entry(Frozen):
    """Which run this is. `part` tells apart the runs of a calibration; `after` is the run whose record it needs."""

    protocol: ProtocolName
    idea_id: str
    panel: str
    repeat: int
    part: dict[str, Any] = Field(default_factory=dict)
    after: str | None = None


class RunFile(Entry):
    """`doubtful_usd` is the worst case of its requests that may have been billed and brought no reply."""

    format: int = FORMAT
    run_id: str
    idea: Idea
    models: dict[str, str]
    settings: dict[str, Any]
    simulated: bool
    status: Status
    error: str | None = None
    record: Record | None = None
    calls: tuple[Call, ...] = ()
    doubtful_usd: float = 0

    def total(self, amount: Literal["cost_usd", "spent_usd", "latency_s"]) -> float | None:
        """One unknown amount makes the sum unknown."""
        amounts = [getattr(call, amount) for call in self.calls]
        return None if None in amounts else float(sum(amounts))

    @field_validator("record", mode="before")
    @classmethod
    def _by_protocol(cls, record: object, info: ValidationInfo) -> object:
        # Left to the union, a damaged record would pass for an empty one of another protocol.
        kind = _RECORDS.get(info.data.get("protocol", ""))
        return kind.model_validate(record) if kind and record is not None else record

    @model_validator(mode="after")
    def _has_its_record(self) -> "RunFile":
        if self.status == "done" and self.record is None:
            raise ValueError("a finished run has no record")
        return self


class Manifest(Frozen):
    """All that is fixed in a folder. A later command may add entries, and may never change one."""

    format: int = FORMAT
    study_id: str
    forgekit_version: str
    ideas: dict[str, Idea] = Field(default_factory=dict)
    panels: dict[str, dict[str, ModelCard]] = Field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    prompts: dict[str, str]
    schemas: dict[str, Schema] = Field(default_factory=first_schemas)
    rules: int = 1
    rubric: Rubric = Field(default_factory=default_rubric)
    planned: dict[str, Entry] = Field(default_factory=dict)

    def wording(self, card: ModelCard) -> Prompts:
        """The prompts and schemas with which this folder asks one of its models."""
        return Prompts(self.prompts | card.prompts, self.schemas)

    def unstarted(self, run_id: str) -> RunFile:
        """A run that was asked for and has no file yet."""
        entry = self.planned[run_id]
        cards = self.panels[entry.panel]
        return RunFile(
            **dict(entry),
            run_id=run_id,
            idea=self.ideas[entry.idea_id],
            models={role: card.name for role, card in cards.items()},
            settings={},
            simulated=any(card.simulated for card in cards.values()),
            status="stopped",
            error="The study stopped before this run had a reply.",
        )


class CalibrationFile(Frozen):
    """calibration.json: the columns that hold colleagues' ratings, and each judge's gate."""

    format: int = FORMAT
    gold: tuple[str, ...] = ()
    judges: dict[str, Calibrated] = Field(default_factory=dict)
