"""Every reply that was paid for, on disk, shared between studies and processes. Its format is private."""

import os
import sqlite3
import threading
from pathlib import Path
from typing import Any

import diskcache
from platformdirs import user_cache_path
from pydantic import ValidationError

from forgekit.errors import InputError
from forgekit.running.stored import Answer


class Paid(Answer):
    """An answer, with the study that paid for it and how much. That outlives a crash before the run is saved."""

    payer: str
    spent_usd: float | None


class _TextOnly(diskcache.Disk):  # type: ignore[misc]
    """Caches get passed around, and unpickling one would run its author's code."""

    def get(self, key: Any, raw: bool) -> Any:
        return self.fetch(diskcache.core.MODE_RAW if raw else None, None, key, False)

    def fetch(self, mode: int | None, filename: str | None, value: Any, read: bool) -> Any:
        if mode != diskcache.core.MODE_RAW or not isinstance(value, str):
            raise sqlite3.DataError("it holds an entry that is not plain text")
        return value

    def remove(self, file_path: str) -> None:
        """No entry of ours has a file, and someone else's could name any."""


class Cache:
    def __init__(self, path: str | Path | None) -> None:
        self.path = Path(path or os.environ.get("FORGEKIT_CACHE") or user_cache_path("forgekit")).expanduser()
        self._opened: Any = None
        self._writing = threading.Lock()

    def open(self) -> Any:
        if self._opened is None:
            try:
                self._opened = diskcache.Cache(
                    str(self.path), disk=_TextOnly, eviction_policy="none", cull_limit=0, disk_min_file_size=2**40
                )
            except (sqlite3.Error, OSError) as error:
                raise self._unusable(error) from None
        return self._opened

    def _unusable(self, cause: object) -> InputError:
        return InputError(f"The cache in {self.path} cannot be used: {cause}. Name another cache folder.")

    def get(self, key: str) -> Paid | None:
        if self._opened is None and not self.path.exists():
            return None
        try:
            text = self.open().get(key)
            return None if text is None else Paid.model_validate_json(text)
        except ValidationError:
            raise self._unusable("an entry is damaged") from None
        except sqlite3.Error as error:
            raise self._unusable(error) from None

    def keep(self, key: str, answer: Paid) -> Paid:
        """The first stored reply wins, so that every study sharing this cache sees the same one."""
        try:
            # One writer at a time here is quicker than SQLite's own waiting, which sleeps.
            with self._writing:
                first = self.open().add(key, answer.model_dump_json(), retry=True)
        except sqlite3.Error as error:
            raise OSError(f"the cache in {self.path}: {error}") from None
        winner = None if first else self.get(key)
        return winner.model_copy(update={"payer": answer.payer, "spent_usd": answer.spent_usd}) if winner else answer

    def close(self) -> None:
        """Close the calling thread's connection. It reopens by itself when next used."""
        if self._opened is not None:
            self._opened.close()
