"""One run under way: it goes as far as known replies take it, and hands out a ticket for each that is missing."""

from dataclasses import dataclass
from typing import Any

from forgekit.asking import Asking, Question, Request
from forgekit.forms import Form, Unusable
from forgekit.models.panel import Member
from forgekit.running.cache import Paid
from forgekit.running.jobs import Job
from forgekit.running.memory import Memory
from forgekit.running.stored import Answer, Call, RunFile, Status
from forgekit.text import printable, squeeze

ATTEMPTS = 3
_RECEIPT = tuple(Answer.model_fields)


def read(answer: Answer, form: Form[Any]) -> tuple[Any, str | None]:
    """The reply, or else why it is unusable and how it began."""
    if isinstance(answer, Call) and answer.unusable:
        return None, answer.unusable
    fault = answer.problem
    if fault is None:
        try:
            return form.read_bare(answer.reply) if answer.reading == 1 else form.read(answer.reply), None
        except Unusable as error:
            fault = str(error)
    opening = printable(squeeze(answer.reply[:400]))[:60]
    return None, f"{fault}; it began: {opening}" if opening else f"{fault}; it was empty"


def _refused(unusable: str) -> bool:
    return unusable.startswith("stopped by refusal")


def remedy_for(unusable: str) -> str:
    fault = unusable.partition(";")[0]
    if _refused(fault):
        return "Reword the idea, or use another model."
    if fault.endswith(("max_tokens", "length", "context_window_exceeded")):
        return "Raise the model's max_tokens= or its server's context, or lower its effort=."
    return "Try the model with forgekit check, or use another."


@dataclass(eq=False)
class Ticket:
    play: "Play"
    slot: int
    request: Request
    member: Member
    key: str


class Play:
    def __init__(self, job: Job, asking: Asking[Any], memory: Memory) -> None:
        self.job, self._asking, self._memory = job, asking, memory
        self.status: Status | None = None
        self.error: str | None = None
        self.record: Any = None
        self.waiting = 0
        self.doubtful_usd = memory.doubtful_usd.get(job.run_id, 0.0)
        self.used: list[tuple[Ticket, Answer, str | None]] = []
        self._earlier = memory.calls_of(job.run_id)
        self._answers: Any = None
        self._strikes: dict[str, int] = {}

    @property
    def over(self) -> bool:
        """A run that went wrong still waits for its calls in flight, since they are paid for."""
        return self.status is not None and not self.waiting

    def advance(self) -> list[Ticket]:
        tickets: list[Ticket] = []
        while not self.waiting and self.status is None:
            try:
                questions = self._asking.send(self._answers)
            except StopIteration as end:
                self.record, self.error = end.value, getattr(end.value, "declined", None)
                self.status = "declined" if self.error else "done"
            else:
                self._answers = [None] * len(questions)
                for slot, question in enumerate(questions):
                    tickets += self._seek(slot, question, 0)
        return tickets

    def receive(self, ticket: Ticket, answer: Answer) -> list[Ticket]:
        self.waiting -= 1
        again = (
            []
            if self._take(ticket, answer)
            else self._seek(ticket.slot, ticket.request.question, ticket.request.attempt + 1)
        )
        return again or self.advance()

    def give_up(self, status: Status, error: str, ticket: Ticket | None = None) -> None:
        self.waiting -= ticket is not None
        if self.status is None:
            self.status, self.error = status, f"{ticket.request.question.step}: {error}" if ticket else error

    def _seek(self, slot: int, question: Question[Any], attempt: int) -> list[Ticket]:
        member = self.job.members[question.role]
        while self.status is None:
            request = Request(question, self.job.idea, self.job.repeat, attempt, self._memory.prompts(member))
            ticket = Ticket(self, slot, request, member, request.key(member.card.identity))
            answer = self._earlier.get(ticket.key) or self._memory.find(ticket.key, member)
            if answer is None:
                self.waiting += 1
                return [ticket]
            if self._take(ticket, answer):
                break
            attempt += 1
        return []

    def _take(self, ticket: Ticket, answer: Answer) -> bool:
        step = ticket.request.question.step
        self._answers[ticket.slot], unusable = read(answer, ticket.request.form)
        self._memory.heard.add(ticket.member.card.name)
        self.used.append((ticket, answer, unusable))
        # Bad replies from an earlier invocation are passed over for free, so a rerun goes on with the next attempt.
        if unusable and ticket.key in self._memory.fresh:
            self._strikes[step] = self._strikes.get(step, 0) + 1
            if _refused(unusable):
                self.give_up("failed", f"{step}: no usable reply ({unusable}). {remedy_for(unusable)}")
            elif self._strikes[step] == ATTEMPTS:
                self.give_up(
                    "failed", f"{step}: no usable reply in {ATTEMPTS} tries ({unusable}). {remedy_for(unusable)}"
                )
        return unusable is None

    def close(self) -> RunFile:
        """The run as it will be stored. This books each payment, to the first run that used it and no other."""
        calls = dict(self._earlier)
        for ticket, answer, unusable in self.used:
            if ticket.key not in calls:
                calls[ticket.key] = self._booked(ticket, answer, unusable)
        job, cast = self.job, self.job.cast
        wraps_simulator = any(call.answered_by == "simulated" for call in calls.values())
        return RunFile(
            **dict(job.entry),
            run_id=job.run_id,
            idea=job.idea,
            models={role: member.card.name for role, member in cast.items()},
            settings=job.own_settings,
            simulated=any(member.card.simulated for member in cast.values()) or wraps_simulator,
            status=self.status or "stopped",
            error=self.error,
            record=self.record,
            calls=tuple(calls.values()),
            doubtful_usd=self.doubtful_usd,
        )

    def _booked(self, ticket: Ticket, answer: Answer, unusable: str | None) -> Call:
        memory, question = self._memory, ticket.request.question
        ours = isinstance(answer, Paid) and answer.payer == memory.manifest.study_id
        ours = ours and (ticket.member.card.simulated or ticket.key not in memory.booked)
        if ours:
            memory.booked.add(ticket.key)
        return Call(
            **{name: getattr(answer, name) for name in _RECEIPT},
            step=question.step,
            attempt=ticket.request.attempt,
            role=question.role,
            kind=question.kind,
            model=ticket.member.card.name,
            key=ticket.key,
            cached=not ours,
            spent_usd=answer.spent_usd if ours and isinstance(answer, Paid) else 0.0,
            unusable=unusable,
            prompt=ticket.request.prompt,
        )
