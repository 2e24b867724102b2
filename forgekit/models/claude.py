"""Claude, through Anthropic's SDK: single messages and message batches."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from functools import lru_cache
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message

from forgekit.asking import Reply, Request
from forgekit.errors import CallFailed, InputError
from forgekit.models.hosted import translated, unreadable
from forgekit.models.options import ClaudeOptions


@lru_cache(maxsize=512)
def _format(schema_json: str) -> dict[str, Any]:
    return {"type": "json_schema", "schema": anthropic.transform_schema(json.loads(schema_json))}


class Claude:
    def __init__(self, name: str, options: ClaudeOptions) -> None:
        self.name, self._options = name, options
        # The scheduler retries, not the SDK, so that every try is counted against the budget.
        timeout = options.timeout or max(600.0, options.max_tokens / 30)
        try:
            self._client = anthropic.Anthropic(max_retries=0, timeout=httpx2.Timeout(timeout, connect=10))
        except anthropic.AnthropicError as error:
            raise InputError(f"{name}: {error} Set ANTHROPIC_API_KEY, or mend the profile.") from None
        self._secret = self._client.api_key or self._client.auth_token
        if not self._secret and self._client.credentials is None:
            raise InputError(f"{name} needs a key, and none is set. Set ANTHROPIC_API_KEY.")
        if self._secret and not (self._secret.isascii() and self._secret.split() == [self._secret]):
            raise InputError("ANTHROPIC_API_KEY holds a space, line break or odd character. Set it to the key alone.")

    def _guarded(self) -> AbstractContextManager[None]:
        return translated(anthropic, self.name, "ANTHROPIC_API_KEY", self._secret)

    def _parameters(self, request: Request) -> Any:
        effort = {"effort": self._options.effort} if self._options.effort else {}
        return {
            "model": self.name,
            "max_tokens": self._options.max_tokens,
            "messages": [{"role": "user", "content": request.prompt}],
            "output_config": {"format": _format(request.question.form.schema_json), **effort},
        }

    def complete(self, request: Request) -> Reply:
        with self._guarded():
            message = self._client.messages.create(**self._parameters(request))
        return self._reply(message)

    def _reply(self, message: object) -> Reply:
        if not isinstance(message, Message) or not isinstance(message.content, list) or not message.usage:
            raise unreadable(self.name, "not a message")
        usage = message.usage
        cached = usage.cache_read_input_tokens or 0
        return Reply(
            text="".join(block.text for block in message.content if block.type == "text"),
            input_tokens=usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
            output_tokens=usage.output_tokens,
            model=message.model,
            problem=None if message.stop_reason == "end_turn" else f"stopped by {message.stop_reason or 'nothing'}",
            cached_tokens=cached,
        )

    def submit(self, requests: Mapping[str, Request]) -> str:
        items: Any = [{"custom_id": key, "params": self._parameters(request)} for key, request in requests.items()]
        with self._guarded():
            batch = self._client.messages.batches.create(requests=items)
        if not isinstance(getattr(batch, "id", None), str):
            raise unreadable(self.name, "not a batch")
        return batch.id

    def find_batches(self, size: int, since: datetime) -> list[str]:
        """The batches that could be one whose creation was never confirmed."""
        found = []
        with self._guarded():
            for batch in self._client.messages.batches.list(limit=100):
                if batch.created_at < since:
                    break
                if sum(batch.request_counts.model_dump().values()) == size:
                    found.append(batch.id)
        return found

    def collect(self, batch_id: str) -> dict[str, Reply | CallFailed] | None:
        """Each item's outcome by its key, or None while the batch is still running."""
        batches = self._client.messages.batches
        with self._guarded():
            try:
                if getattr(batches.retrieve(batch_id), "processing_status", None) != "ended":
                    return None
                items = list(batches.results(batch_id))
            except anthropic.NotFoundError:
                raise LookupError(batch_id) from None
            except httpx2.HTTPError as error:  # the SDK does not wrap a download that breaks off
                raise unreadable(self.name, type(error).__name__) from None
        return {item.custom_id: self._outcome(item.result) for item in items}

    def _outcome(self, result: Any) -> Reply | CallFailed:
        if result.type == "succeeded":
            return self._reply(result.message)
        detail = result.error.error.message if result.type == "errored" else "not run"
        return CallFailed(f"{self.name}: batch item {result.type} ({detail})", retry=True, wait=0)


connect = Claude
