"""Gets requests answered: one call for identical requests, within the budget, with retries. It knows no protocol."""

import heapq
import itertools
import queue
import random
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field

from forgekit.asking import Reply
from forgekit.errors import CallFailed, ForgekitError, InputError
from forgekit.models.panel import Member
from forgekit.models.prices import BATCH_DISCOUNT
from forgekit.running import batches
from forgekit.running.budget import Budget
from forgekit.running.cache import Paid
from forgekit.running.memory import Memory
from forgekit.running.play import Ticket
from forgekit.running.receipts import receipt
from forgekit.text import squeeze

# A try that may be billed is made a few times. A free one, to a server known to be there, for about six minutes.
TRIES = 5
PATIENT_TRIES = 12
FIRST_WAIT = 0.5
_LONGEST_WAIT = 120  # times the first
# Embedded models each use every core, so they take turns, and the wait is no part of their latency.
_EMBEDDED_TURN = threading.Lock()


@dataclass(eq=False)
class Flight:
    """One request, and the tickets of all the runs that want it. With no outcome, it was never sent."""

    tickets: list[Ticket]
    key: str
    member: Member
    worst: float = 0
    tries: int = 0
    doubtful_tries: int = 0
    outcome: Paid | CallFailed | None = None


@dataclass
class Switchboard:
    memory: Memory
    budget: Budget
    concurrency: int
    batch: bool
    tick: Callable[[], None]
    # Set by an error that every later call would meet too. Nothing more is sent, and what is in flight still lands.
    halted: BaseException | None = None
    # The last error that is being waited out.
    trouble: str = ""
    _flights: dict[str, Flight] = field(default_factory=dict)
    _ready: deque[Flight] = field(default_factory=deque)
    _spare: deque[Flight] = field(default_factory=deque)
    _held: list[Flight] = field(default_factory=list)
    _resting: list[tuple[float, int, Flight]] = field(default_factory=list)
    _serial: Iterator[int] = field(default_factory=itertools.count)
    _outbound: queue.SimpleQueue[Flight | None] = field(default_factory=queue.SimpleQueue)
    _landed: queue.SimpleQueue[Flight] = field(default_factory=queue.SimpleQueue)
    _scouts: dict[Member, Flight | None] = field(default_factory=dict)
    _flying: int = 0
    _threads: int = 0

    @property
    def has_room(self) -> bool:
        """A request that waits to retry keeps its place, so a rate limit slows the whole study down."""
        return len(self._ready) + self._flying + len(self._resting) < self.concurrency

    @property
    def resting(self) -> tuple[int, float]:
        """How many requests wait to be tried again, and the seconds until the next."""
        return len(self._resting), max(self._resting[0][0] - time.monotonic(), 0) if self._resting else 0

    def post(self, ticket: Ticket, can_wait: bool) -> None:
        """A request that can wait takes no room, and is sent only when no other is ready."""
        member = ticket.member
        if flight := self._flights.get(ticket.key):
            flight.tickets.append(ticket)
            return
        flight = Flight([ticket], ticket.key, member)
        if not member.card.simulated:
            self._flights[ticket.key] = flight
        if can_wait and not self._batched(member):
            self._spare.append(flight)
        else:
            self._queue(flight)

    def _batched(self, member: Member) -> bool:
        return self.batch and member.batches

    def _reserve(self, flight: Flight) -> bool:
        share = BATCH_DISCOUNT if self._batched(flight.member) else 1
        flight.worst = share * self.budget.worst_case(flight.tickets[0].request, flight.member)
        return self.budget.reserve(flight.worst, flight.member)

    def _queue(self, flight: Flight) -> None:
        (self._held if self._batched(flight.member) else self._ready).append(flight)

    def _wanted(self, flight: Flight) -> bool:
        return self.halted is None and any(ticket.play.status is None for ticket in flight.tickets)

    def finished(self) -> list[Flight]:
        """Send what may be sent, wait a moment, and return the flights that are at an end."""
        ended = self._send()
        if not ended and self._held and not (self._flying or self._resting):
            ended = self._send_wave()
        elif not ended:
            pause = self._resting[0][0] - time.monotonic() if self._resting else 0.5
            try:
                flight = self._landed.get(timeout=min(max(pause, 0.001), 0.5))
            except queue.Empty:
                return []
            self._flying -= 1
            ended = self._settle(flight)
        for flight in ended:
            self._flights.pop(flight.key, None)
        return ended

    def _send(self) -> list[Flight]:
        unsent = []
        while self._resting and (self.halted or self._resting[0][0] <= time.monotonic()):
            self._queue(heapq.heappop(self._resting)[2])
        while self._flying < self.concurrency and (line := self._ready or self._spare):
            flight = line[0]
            if self._wanted(flight) and self._scouts.get(flight.member):
                break
            if self._wanted(flight) and self._reserve(flight):
                self._launch(line.popleft())
            elif self._wanted(flight) and self._flying:
                break  # calls in flight will hand back most of what they reserved
            else:
                unsent.append(line.popleft())
        return unsent

    def _launch(self, flight: Flight) -> None:
        self._flying += 1
        if flight.member.backend == "openai_compatible":
            # Its first call goes alone, and shows whether the host keeps to max_tokens and to the schema.
            self._scouts.setdefault(flight.member, flight)
        if flight.member.card.simulated:
            self._call(flight)
            return
        if self._threads < self._flying:
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()
        self._outbound.put(flight)

    def _work(self) -> None:
        while flight := self._outbound.get():
            try:
                self._call(flight)
            except BaseException as error:  # such as sys.exit in a user's model: the scheduler must not wait for ever
                self._halt(flight, error)
                self._landed.put(flight)
        self.memory.cache.close()

    def _call(self, flight: Flight) -> None:
        """The reply is stored here, on the calling thread, so it is safe whatever becomes of the scheduler."""
        member = flight.member
        try:
            with _EMBEDDED_TURN if member.backend == "embedded" else nullcontext():
                if self.halted is None:
                    started = time.perf_counter()
                    reply = member.model.complete(flight.tickets[0].request)
                    if not isinstance(reply, Reply):
                        raise InputError(f"{member.card.name} answered with a {type(reply).__name__}. Return a Reply.")
                    latency = time.perf_counter() - started
                    flight.outcome = receipt(reply, member.price, self.memory.manifest.study_id, latency)
            if isinstance(flight.outcome, Paid) and not member.card.simulated:
                flight.outcome = self.memory.cache.keep(flight.key, flight.outcome)
        except CallFailed as error:
            flight.outcome = error
        except Exception as error:
            if isinstance(error, InputError) or flight.outcome is not None:
                self._halt(flight, error)
            else:
                cause = squeeze(f"{member.card.name} raised {type(error).__name__}: {error}")[:300]
                flight.outcome = CallFailed(cause, retry=False, maybe_billed=True)
        self._landed.put(flight)

    def _halt(self, flight: Flight, error: BaseException) -> None:
        self.halted = self.halted or error
        if flight.outcome is None:
            self.memory.refused.add(flight.member.card.name)

    def _settle(self, flight: Flight) -> list[Flight]:
        outcome, member = flight.outcome, flight.member
        if self._scouts.get(member) is flight:
            self._scouts[member] = None
        if isinstance(outcome, Paid):
            self.budget.settle(flight.worst, outcome.spent_usd)
            self.budget.saw(member, outcome.output_tokens)
            self.memory.fresh.add(flight.key)
            return [flight]
        doubtful = flight.worst if outcome and outcome.maybe_billed else 0
        self.budget.settle(flight.worst, None if doubtful else 0)
        flight.tickets[0].play.doubtful_usd += doubtful
        if outcome is None or not outcome.retry:
            return [flight]
        flight.tries += 1
        flight.doubtful_tries += outcome.maybe_billed
        patient = outcome.busy or (member.card.name in self.memory.heard and not self._batched(member))
        if flight.doubtful_tries == TRIES or flight.tries >= (PATIENT_TRIES if patient else TRIES):
            return [flight]
        backoff = FIRST_WAIT * min(2 ** (flight.tries - 1), _LONGEST_WAIT) * random.uniform(1, 1.5)
        flight.outcome, self.trouble = None, str(outcome)
        heapq.heappush(self._resting, (time.monotonic() + max(backoff, outcome.wait), next(self._serial), flight))
        return []

    def _send_wave(self) -> list[Flight]:
        """Everything held that the budget can reserve goes at once, and the rest waits for the next wave."""
        waves: dict[Member, list[Flight]] = defaultdict(list)
        held, self._held = self._held, []
        for flight in held:
            fits = self._wanted(flight) and self._reserve(flight)
            (waves[flight.member] if fits else self._held).append(flight)
        if not waves:
            self._held = []
            return held
        sent, ended = {}, []
        for member, flights in waves.items():
            for start in range(0, len(flights), batches.BATCH_SIZE):
                part = flights[start : start + batches.BATCH_SIZE]
                requests = {flight.key: flight.tickets[0].request for flight in part}
                try:
                    sent[batches.submit(requests, member, self.memory.folder)] = part
                except (CallFailed, InputError) as error:
                    ended += self._settle_batch(part, dict.fromkeys(requests, error))
        for path, part in sent.items():
            ended += self._settle_batch(part, batches.collect(path, self.memory, self.tick, part[0].member))
        return ended

    def _settle_batch(self, flights: list[Flight], outcomes: Mapping[str, Paid | ForgekitError]) -> list[Flight]:
        for flight in flights:
            if isinstance(outcome := outcomes[flight.key], Paid | CallFailed):
                flight.outcome = outcome
            else:
                self._halt(flight, outcome)
        return [ended for flight in flights for ended in self._settle(flight)]

    def close(self) -> None:
        self.halted = self.halted or InterruptedError()
        for _ in range(self._threads):
            self._outbound.put(None)
