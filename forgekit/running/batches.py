"""Anthropic's message batches. A batch is noted in the folder before it exists, so none is ever lost track of."""

import time
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from forgekit.asking import Reply, Request
from forgekit.errors import CallFailed, ForgekitError, InputError
from forgekit.ideas import Frozen
from forgekit.models.panel import Member, member
from forgekit.models.prices import Price
from forgekit.running.cache import Paid
from forgekit.running.folder import Folder, read_stored, write_atomically
from forgekit.running.memory import Memory
from forgekit.running.receipts import receipt

T = TypeVar("T")

# Far inside the service's limits of 100,000 requests and 256 MB, even for the longest prompts.
BATCH_SIZE = 2_000
_POLL_TRIES = 8
_CLOCK_SKEW = timedelta(minutes=5)


class Note(Frozen):
    """`batch_id` is None until the service has confirmed the batch."""

    batch_id: str | None = None
    model: str
    price: Price | None
    submitted: datetime
    keys: tuple[str, ...]


def awaited_keys(folder: Folder) -> dict[str, str]:
    return {key: path.name for path in folder.batch_paths() for key in read_stored(path, Note).keys}


def submit(requests: Mapping[str, Request], sender: Member, folder: Folder) -> Path:
    claude: Any = sender.model
    path = folder.path / "batches" / f"{uuid.uuid4().hex}.json"
    note = Note(model=claude.name, price=sender.price, submitted=datetime.now(UTC), keys=tuple(requests))
    write_atomically(path, note.model_dump_json())
    try:
        batch_id = claude.submit(requests)
    except (CallFailed, InputError) as error:
        if isinstance(error, CallFailed) and error.maybe_billed:
            return path  # it may exist all the same, and collect will look for it
        path.unlink()
        raise
    write_atomically(path, note.model_copy(update={"batch_id": batch_id}).model_dump_json())
    return path


def collect(path: Path, memory: Memory, tick: Callable[[], None]) -> dict[str, Paid | CallFailed]:
    """Wait for a batch and put its replies in the cache. Only then is its note removed."""
    note = read_stored(path, Note)
    claude: Any = member(note.model).model
    ids = [note.batch_id] if note.batch_id else None
    outcomes: dict[str, Reply | CallFailed] = {}
    # A stranger's batch of the same size does no harm: its items have other keys.
    for batch_id in ids or _patiently(lambda: claude.find_batches(len(note.keys), note.submitted - _CLOCK_SKEW), tick):
        try:
            outcomes |= _patiently(lambda batch_id=batch_id: claude.collect(batch_id), tick)  # type: ignore[misc]
        except LookupError:
            raise InputError(
                f"The service does not know batch {batch_id}. Use the key that sent it, or delete {path} to ask again."
            ) from None
    kept: dict[str, Paid | CallFailed] = {}
    for key in note.keys:
        outcome = outcomes.get(key) or CallFailed(f"{note.model}: the batch did not arrive", retry=True)
        if isinstance(outcome, Reply):
            kept[key] = memory.cache.keep(key, receipt(outcome, note.price, memory.manifest.study_id, None))
        else:
            kept[key] = outcome
    path.unlink()
    return kept


def _patiently(poll: Callable[[], T | None], tick: Callable[[], None]) -> T:
    started, failures = time.monotonic(), 0
    while True:
        try:
            if (result := poll()) is not None:
                return result
            failures = 0
        except CallFailed as error:
            failures += 1
            if failures == _POLL_TRIES:
                raise ForgekitError(f"{error}. The batch is noted in the folder: run again to collect it.") from None
        tick()
        time.sleep(min(max((time.monotonic() - started) / 10, 0.1 * 2**failures), 60))
