"""One invocation, start to end: estimate, go-ahead, keys, then the scheduler. Nothing is spent before all agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgekit.errors import BudgetRequired, ForgekitError, InputError
from forgekit.running.budget import Budget
from forgekit.running.cache import Cache
from forgekit.running.estimate import Estimate, Rehearsal, dollars
from forgekit.running.folder import Folder
from forgekit.running.jobs import Job
from forgekit.running.memory import Memory
from forgekit.running.scheduler import Progress, Scheduler

CONCURRENCY = 8


@dataclass(frozen=True)
class Ending:
    """`stopped` says why work is left, and what it will take. `unfinished` counts runs that failed or stopped."""

    unfinished: int
    failures: tuple[str, ...]
    stopped: str | None


def estimate(jobs: Sequence[Job], folder: Folder, cache: str | Path | None, batch: bool) -> Estimate:
    store = Cache(cache)
    try:
        return Rehearsal(jobs, Memory(folder, store, jobs), batch).estimate
    finally:
        store.close()


def execute(
    jobs: Sequence[Job],
    folder: Folder,
    *,
    watch: Callable[[Progress], None],
    budget: float | None = None,
    max_calls: int | None = None,
    cache: str | Path | None = None,
    concurrency: int = CONCURRENCY,
    batch: bool = False,
) -> Ending:
    if concurrency < 1:
        raise InputError(f"A concurrency of {concurrency} makes no call. Give 1 or more.")
    cap, store = Budget(budget, max_calls), Cache(cache)
    try:
        with folder.locked():
            memory = Memory(folder, store, jobs)
            rehearsal = Rehearsal(jobs, memory, batch)
            _prepare(rehearsal, cap, store)
            folder.save(memory.manifest)
            scheduler = Scheduler(jobs, rehearsal.outlooks, memory, cap, concurrency, batch, watch)
            try:
                scheduler.run()
            except InputError:
                _forget_idle_panels(memory)
                raise
            left = [job for job in jobs if not memory.finished(job)]
            stopped = scheduler.stopped_by and _needs(scheduler.stopped_by, left, memory, batch)
            return Ending(len(left), _failures(scheduler.failures), stopped)
    except OSError as error:
        raise ForgekitError(
            f"Could not write: {error}. Free some space or mend the path, then run again: stored replies are kept."
        ) from None
    finally:
        store.close()


def _prepare(rehearsal: Rehearsal, cap: Budget, store: Cache) -> None:
    expected = rehearsal.estimate
    # Keys are checked before the go-ahead is asked for, and weights are loaded after it.
    for member in rehearsal.members:
        if member.backend != "embedded":
            _ = member.model
    if expected.unpriced and cap.max_calls is None:
        raise BudgetRequired(
            f"{expected}. Check the name, then add price_in= and price_out= to it, or set max_calls (--max-calls).",
            expected,
        )
    if rehearsal.priced.most and cap.limit is None:
        raise BudgetRequired(f"{expected}. To go ahead, set a budget in dollars (--budget).", expected)
    for member in rehearsal.members:
        _ = member.model
        if not member.card.simulated:
            store.open()


def _needs(cause: str, left: Sequence[Job], memory: Memory, batch: bool) -> str | None:
    if not left:
        return None
    memory.fresh.clear()
    memory.calls_of.cache_clear()
    rest = Rehearsal(left, memory, batch)
    count = f"Stopped with {len(left):,} {'run' if len(left) == 1 else 'runs'} to go"
    if cause == "budget":
        # The last call must be able to reserve its worst case, though it will spend far less.
        needed = rest.priced.expected + max(outlook.headroom for outlook in rest.outlooks.values())
        most = dollars(max(needed, rest.priced.most))
        return f"{count}: the budget is used up. Run again with a budget of about {dollars(needed)} (at most {most})."
    if cause == "max_calls":
        calls = rest.estimate.calls
        needed = max(calls.expected, 1)
        return f"{count}: max_calls is used up. Run again with about {needed:,.0f} calls (at most {calls.most:,.0f})."
    return f"{count}: {cause}. Run again when the service is back."


def _forget_idle_panels(memory: Memory) -> None:
    """A misspelt model must not stay in the folder for ever, as a panel whose runs never started."""
    manifest = memory.manifest
    active = {entry.panel for run_id, entry in manifest.planned.items() if run_id in memory.status}
    if not memory.folder.batch_paths():
        planned = {run_id: entry for run_id, entry in manifest.planned.items() if entry.panel in active}
        panels = {name: cards for name, cards in manifest.panels.items() if name in active}
        memory.folder.save(manifest.model_copy(update={"planned": planned, "panels": panels}))


def _failures(errors: Sequence[str]) -> tuple[str, ...]:
    more = f"{len(errors) - 3:,} more failed. " if len(errors) > 3 else ""
    return (*errors[:3], f"{more}Running it again tries the failed runs again.") if errors else ()
