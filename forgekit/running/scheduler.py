"""Drives any number of runs at once. Each advances when its own replies arrive, and is saved when it ends."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from forgekit.asking import Asking
from forgekit.errors import CallFailed
from forgekit.running import batches
from forgekit.running.budget import Budget
from forgekit.running.cache import Paid
from forgekit.running.estimate import Outlook
from forgekit.running.jobs import Job
from forgekit.running.memory import Memory
from forgekit.running.play import Play, Ticket
from forgekit.running.switchboard import Flight, Switchboard
from forgekit.running.trouble import Lasting, Trouble

# About how many calls a long run makes, one after another.
_LONG_RUN = 12
# Money that just equals the expected cost falls short half of the time, and leaves several runs nearly done.
MARGIN = 1.5


@dataclass(frozen=True)
class Progress:
    runs: int
    runs_ended: int
    runs_failed: int
    calls: int
    cache_hits: int
    spent_usd: float
    doubtful_usd: float
    unpriced_calls: int
    seconds_left: float | None
    waiting: int
    seconds_to_retry: float
    trouble: str
    step: str
    simulated: bool
    final: bool


def _nothing() -> Asking[None]:
    return
    yield


class Scheduler:
    def __init__(
        self,
        jobs: Sequence[Job],
        outlooks: dict[Job, Outlook],
        memory: Memory,
        budget: Budget,
        concurrency: int,
        batch: bool,
        watch: Callable[[Progress], None],
    ) -> None:
        # Runs that failed before go last, or they could stop the study again before the others had their turn.
        jobs = sorted(jobs, key=lambda job: memory.status.get(job.run_id) == "failed")
        self._jobs, self._outlooks, self._memory, self._budget, self._watch = jobs, outlooks, memory, budget, watch
        self._board = Switchboard(memory, budget, concurrency, batch, self._report)
        self._todo = [place for place, job in enumerate(jobs) if job in outlooks]
        self._parked: dict[Job, list[int]] = defaultdict(list)
        self._open = set(outlooks)
        # What each started run is still expected to need, in dollars and calls, and the sums of those.
        self._promised: dict[Play, tuple[float, float]] = {}
        self._promised_dollars = self._promised_calls = 0.0
        self._expected_so_far = 0.0
        self._trouble = Trouble()
        self.failures: list[str] = []
        self._hits = self._answered = 0
        self._ended = len(jobs) - len(outlooks)
        self._step = ""
        self._simulated = any(member.card.simulated for job in jobs for member in job.members.values())
        self._calls_unstarted = sum(outlook.calls[1] for outlook in outlooks.values())
        self._started = time.monotonic()
        self.stopped_by: str | None = None

    def run(self) -> None:
        try:
            for path in self._memory.folder.batch_paths():
                batches.collect(path, self._memory, self._report)
            while self._admit():
                for flight in self._board.finished():
                    self._deliver(flight)
                self._report_or_halt()
            if isinstance(self._board.halted, Lasting):
                self.stopped_by = str(self._board.halted)
            elif self._board.halted:
                raise self._board.halted
        finally:
            self._board.close()
            for play in list(self._promised):
                play.give_up("stopped", "The study was interrupted.")
                with suppress(OSError):  # the replies are in the cache, and the error on its way says what is wrong
                    self._end(play)
            with suppress(OSError):  # the terminal may be gone
                self._report(final=True)

    @property
    def overrun(self) -> float:
        """How many times dearer than expected the calls have been. A model that thinks at length costs far more."""
        return max(self._budget.spent / self._expected_so_far, 1) if self._expected_so_far else 1

    def _admit(self) -> bool:
        """Start runs, in order, while there is room and money. True while any run is under way."""
        while self._todo and self._board.has_room and not self._board.halted:
            job = self._jobs[self._todo[0]]
            outlook = self._outlooks[job]
            if job.after in self._open:
                assert job.after is not None
                self._parked[job.after].append(heapq.heappop(self._todo))
            elif self.stopped_by and outlook.calls[2]:
                heapq.heappop(self._todo)
            elif self._promised and not self._affordable(outlook):
                break
            else:
                heapq.heappop(self._todo)
                self._start(job, outlook)
        return bool(self._promised)

    def _affordable(self, outlook: Outlook) -> bool:
        dollars, calls = outlook.dollars[1], outlook.calls[1]
        needed = MARGIN * self.overrun * (self._promised_dollars + dollars) + outlook.headroom
        in_dollars = not dollars or needed <= self._budget.dollars_left
        return in_dollars and (not calls or self._promised_calls + calls <= self._budget.calls_left)

    def _start(self, job: Job, outlook: Outlook) -> None:
        before = self._memory.folder.read(job.after.run_id) if job.after and self._memory.finished(job.after) else None
        ready = job.after is None or (before is not None and before.status == "done")
        play = Play(job, job.begin(before and before.record) if ready else _nothing(), self._memory)
        if not ready:
            play.give_up(
                "declined" if before else "stopped", (before and before.error) or "It needs an unfinished run."
            )
        self._calls_unstarted -= outlook.calls[1]
        self._promise(play, outlook.dollars[1], outlook.calls[1])
        self._follow(play, play.advance(), 0)

    def _promise(self, play: Play, dollars: float, calls: float) -> None:
        old_dollars, old_calls = self._promised.get(play, (0, 0))
        self._promised[play] = dollars, calls
        self._promised_dollars += dollars - old_dollars
        self._promised_calls += calls - old_calls

    def _deliver(self, flight: Flight) -> None:
        outcome = flight.outcome
        self._answered += isinstance(outcome, Paid)
        if isinstance(outcome, CallFailed):
            self._halt_if(self._trouble.lost(flight.tickets[0], outcome))
        for place, ticket in enumerate(flight.tickets):
            play, tickets = ticket.play, []
            known = len(play.used)
            if isinstance(outcome, Paid):
                self._step = ticket.request.question.step
                dollars, calls = self._promised[play]
                outlook = self._outlooks[play.job]
                each = outlook.dollars[1] / (outlook.calls[1] or 1)
                self._promise(play, max(dollars - each, each), max(calls - 1, 1))
                tickets = play.receive(ticket, outcome)
                if place == 0:
                    self._expected_so_far += each
                    *_, unusable = play.used[known]
                    self._halt_if(self._trouble.answered(ticket, outcome.problem, unusable))
                    known += 1
            elif outcome is not None:
                play.give_up("failed", str(outcome), ticket)
            elif self._board.halted or play.status:
                play.give_up("stopped", "The study was halted.", ticket)
            else:
                self.stopped_by = "max_calls" if self._budget.calls_left < 1 else "budget"
                play.give_up("stopped", "The budget does not cover this call.", ticket)
            self._follow(play, tickets, known)

    def _halt_if(self, lasting: Lasting | None) -> None:
        self._board.halted = self._board.halted or lasting

    def _follow(self, play: Play, tickets: list[Ticket], known: int) -> None:
        self._hits += len(play.used) - known
        for ticket in tickets:
            self._board.post(ticket, self._can_wait(ticket))
        if play.over:
            self._end(play)
            self._report_or_halt()

    def _can_wait(self, ticket: Ticket) -> bool:
        """Near the end, runs' closing calls are kept back, to fill the lines while the longest runs finish."""
        last, question = ticket.play.job.demands[-1], ticket.request.question
        near_the_end = len(self._todo) < min(self._ended, _LONG_RUN * (self._board.concurrency - 1))
        return near_the_end and (last.role, last.kind, last.most) == (question.role, question.kind, 1)

    def _end(self, play: Play) -> None:
        job = play.job
        self._promise(play, 0, 0)
        del self._promised[play]
        self._open.discard(job)
        self._ended += play.status != "stopped"
        if play.status == "failed":
            self.failures.append(f"Failed: {job.protocol} run of idea {job.idea.id}, at {play.error}")
        # A run that is about to be withdrawn must not carry the cost of a call that it shares.
        if not self._memory.unproven(job) & self._memory.refused:
            run = play.close()
            if run.calls or run.doubtful_usd or run.status != "stopped":
                self._memory.save(run)
        for place in self._parked.pop(job, ()):
            heapq.heappush(self._todo, place)

    def _report_or_halt(self) -> None:
        """A watcher that raises stops the study. What is in flight still lands and is booked, and then it is raised."""
        try:
            self._report()
        except Exception as error:
            self._board.halted = self._board.halted or error

    def _report(self, final: bool = False) -> None:
        budget = self._budget
        pace = (time.monotonic() - self._started) / self._answered if self._answered else None
        waiting, seconds_to_retry = self._board.resting
        self._watch(
            Progress(
                runs=len(self._jobs),
                runs_ended=self._ended,
                runs_failed=len(self.failures),
                calls=budget.calls,
                cache_hits=self._hits,
                spent_usd=budget.spent,
                doubtful_usd=budget.doubtful,
                unpriced_calls=budget.unpriced_calls,
                seconds_left=pace and pace * max(self._calls_unstarted + self._promised_calls, 0),
                waiting=waiting,
                seconds_to_retry=seconds_to_retry,
                trouble=self._board.trouble,
                step=self._step,
                simulated=self._simulated,
                final=final,
            )
        )
