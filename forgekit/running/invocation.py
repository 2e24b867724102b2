"""One invocation, start to end: estimate, go-ahead, keys, then the scheduler. Nothing is spent before all agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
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
# A budget is only a cap, and one that just equals the expected cost falls short half of the time.
_MARGIN = 1.5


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
    if not isinstance(concurrency, Integral) or concurrency < 1:
        raise InputError(f"A concurrency of {concurrency!r} makes no call. Give 1 or more.")
    cap, store = Budget(budget, max_calls), Cache(cache)
    try:
        with folder.locked():
            memory = Memory(folder, store, jobs)
            rehearsal = Rehearsal(jobs, memory, batch)
            _prepare(rehearsal, cap, store)
            new = not folder.begun
            folder.save(memory.manifest)
            scheduler = Scheduler(jobs, rehearsal.outlooks, memory, cap, concurrency, batch, watch)
            try:
                scheduler.run()
            except InputError:
                _withdraw(jobs, memory)
                if new and not memory.fresh and not folder.in_use():
                    (folder.path / "study.json").unlink()
                raise
            left = [job for job in jobs if not memory.finished(job)]
            stopped = scheduler.stopped_by and _needs(scheduler, left, memory, batch)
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


def _needs(scheduler: Scheduler, left: Sequence[Job], memory: Memory, batch: bool) -> str | None:
    if not left:
        return None
    memory.fresh.clear()
    memory.calls_of.cache_clear()
    rest = Rehearsal(left, memory, batch)
    count = f"Stopped with {len(left):,} {'run' if len(left) == 1 else 'runs'} to go"
    if scheduler.stopped_by == "budget":
        expected = scheduler.overrun * rest.priced.expected
        # The last call must be able to reserve its worst case, though it will spend far less.
        needed = _MARGIN * expected + max(outlook.headroom for outlook in rest.outlooks.values())
        return (
            f"{count}: the budget is used up. Run again with a budget of {dollars(needed)}; "
            f"the rest should cost about {dollars(expected)}."
        )
    if scheduler.stopped_by == "max_calls":
        calls = rest.estimate.calls
        return (
            f"{count}: max_calls is used up. Run again with {max(calls.most, 1):,.0f} calls; "
            f"the rest should take about {max(calls.expected, 1):,.0f}."
        )
    return f"{count}: {scheduler.stopped_by}. Run again when the service is back."


def _withdraw(jobs: Sequence[Job], memory: Memory) -> None:
    """A misspelt model must not stay in the folder, with runs that can never end and settings that bar the right one.

    What other models answered for those runs stays in the cache, and is booked to the runs that take their place.
    """
    folder, kept = memory.folder, []
    for job in jobs:
        unproven = memory.unproven(job)
        if unproven & memory.refused:
            folder.run_path(job.run_id).unlink(missing_ok=True)
        elif not unproven or job.run_id in memory.status:
            kept.append(job)
    folder.save(folder.manifest_with(kept, memory.before))


def _failures(errors: Sequence[str]) -> tuple[str, ...]:
    more = f"{len(errors) - 3:,} more failed. " if len(errors) > 3 else ""
    return (*errors[:3], f"{more}Running it again tries the failed runs again.") if errors else ()
