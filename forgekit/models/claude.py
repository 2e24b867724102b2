"""Claude, through Anthropic's SDK: single messages and message batches, and the three clouds that also serve it."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

import anthropic
import httpx2

from forgekit.asking import Reply, Request
from forgekit.errors import CallFailed, InputError
from forgekit.models.dialect import Dialect, Wording, problem_of
from forgekit.models.hosted import Carried, Service, status_of
from forgekit.models.options import ClaudeOptions
from forgekit.text import squeeze

Outcome = Reply | CallFailed | InputError
# By the prefix of a model's name: the SDK's client, and where it finds its credentials.
_CLIENTS = {
    "": ("Anthropic", "ANTHROPIC_API_KEY"),
    "bedrock": ("AnthropicBedrockMantle", "AWS_BEARER_TOKEN_BEDROCK or your AWS credentials"),
    "vertex": ("AnthropicVertex", "your Google Cloud credentials"),
    "foundry": ("AnthropicFoundry", "ANTHROPIC_FOUNDRY_API_KEY"),
}


@lru_cache(maxsize=512)
def _format(schema_json: str) -> dict[str, Any]:
    return {"type": "json_schema", "schema": anthropic.transform_schema(json.loads(schema_json))}


class Claude:
    def __init__(self, name: str, options: ClaudeOptions) -> None:
        self.name, self._effort = name, options.effort
        cloud, _, self._id = ("", "", name) if name.startswith("claude-") else name.partition("/")
        client, self._credentials = _CLIENTS[cloud]
        timeout = httpx2.Timeout(options.timeout or max(600.0, options.max_tokens / 30), connect=10)
        try:
            # The scheduler retries, not the SDK, so that every try is counted against the budget.
            self._client: anthropic.Anthropic = getattr(anthropic, client)(max_retries=0, timeout=timeout)
        except (anthropic.AnthropicError, ValueError) as error:
            raise self._not_set_up(error) from None
        secret = getattr(self._client, "api_key", None) or getattr(self._client, "auth_token", None)
        if not cloud and not secret and self._client.credentials is None:
            raise InputError(f"{name} needs a key, and none is set. Set ANTHROPIC_API_KEY.")
        self._service = Service(anthropic, name, self._credentials, secret)
        self.dialect = Dialect(["max_tokens"], options.max_tokens, options.enforce_schema)
        self._batched: dict[str, Wording] = {}

    def _not_set_up(self, error: Exception) -> InputError:
        return InputError(f"{self.name}: {squeeze(str(error))} Check {self._credentials}.")

    def _parameters(self, sent: Wording) -> Any:
        config: dict[str, Any] = {"effort": self._effort} if self._effort else {}
        if sent.schema:
            config["format"] = _format(sent.schema)
        parameters = {
            "model": self._id,
            "max_tokens": sent.limit,
            "messages": [{"role": "user", "content": sent.prompt}],
        }
        return parameters | {"output_config": config} if config else parameters

    def complete(self, request: Request) -> Reply:
        try:
            return self.dialect.ask(request, self._service, self._send)
        except anthropic.AnthropicError as error:  # a cloud's client looks for its credentials at the first call
            raise self._not_set_up(error) from None

    def _send(self, sent: Wording) -> Reply:
        if not sent.stream:
            # As plain JSON, since building the SDK's own objects takes a fifth of a call's CPU time.
            return self._reply(self._client.messages.with_raw_response.create(**self._parameters(sent)).json())
        with self._client.messages.stream(**self._parameters(sent)) as stream:
            begun = False
            try:
                for _ in stream:
                    begun = True
            except anthropic.APIStatusError as error:
                raise Carried(error.body, begun) from None
            if not begun or stream.current_message_snapshot.stop_reason is None:
                raise self._service.unreadable("the stream ended early")
            return self._reply(stream.current_message_snapshot.to_dict(warnings=False))

    def _reply(self, message: object) -> Reply:
        if isinstance(message, dict) and message.get("error"):
            raise Carried(message["error"], begun=False)
        if not isinstance(message, dict) or not isinstance(message.get("content"), list):
            raise self._service.unreadable("not a message")
        text = "".join(block.get("text") for block in message["content"] if block.get("type") == "text")
        usage, details = message.get("usage") or {}, message.get("stop_details") or {}
        fresh, read, written, output = (
            count if isinstance(count := usage.get(f"{name}_tokens"), int) else 0
            for name in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        return Reply(
            text=text,
            input_tokens=fresh + read + written,
            output_tokens=output,
            model=message.get("model", ""),
            problem=problem_of(message.get("stop_reason"), text, details.get("category")),
            cached_tokens=read,
            cache_write_tokens=written,
        )

    def submit(self, requests: Mapping[str, Request]) -> str:
        self._batched |= {key: self.dialect.wording(request) for key, request in requests.items()}
        items: Any = [{"custom_id": key, "params": self._parameters(self._batched[key])} for key in requests]
        with self._service.guarded(may_have_acted=range(500, 600)):
            return self._client.messages.batches.create(requests=items).id

    def find_batches(self, size: int, since: datetime, until: datetime) -> list[str]:
        """The batches that could be one whose creation was never confirmed."""
        found = []
        with self._service.guarded():
            for batch in self._client.messages.batches.list(limit=100):
                if batch.created_at < since:
                    break
                if batch.created_at <= until and _size(batch) == size:
                    found.append(batch.id)
        return found

    def collect(self, batch_id: str) -> dict[str, Outcome] | None:
        """Each item's outcome by its key, or None while the batch is still running. LookupError if it is gone."""
        batches = self._client.messages.batches
        with self._service.guarded():
            try:
                batch = batches.retrieve(batch_id)
                if batch.processing_status != "ended":
                    return None
                if not batch.results_url:
                    raise LookupError(batch_id)
                results = {item.custom_id: item.result for item in batches.results(batch_id)}
            except anthropic.NotFoundError:
                raise LookupError(batch_id) from None
            if len(results) < _size(batch):
                raise self._service.unreadable("some results are missing")
            return {key: self._outcome(result, self._batched.pop(key, None)) for key, result in results.items()}

    def _outcome(self, result: Any, sent: Wording | None) -> Outcome:
        """`sent` is None for a batch that an earlier invocation sent."""
        if result.type == "succeeded":
            reply = self._reply(result.message.to_dict(warnings=False))
            return self.dialect.heard(sent, reply) if sent else reply
        detail = "not run"
        if result.type == "errored":
            detail, status = result.error.error.message, status_of({"type": result.error.error.type})
            failure = self._service.failure(status, detail, partial(self.dialect.adapt, sent) if sent else None)
            if isinstance(failure, InputError):
                return failure
        return CallFailed(self._service.said(f"batch item {result.type} ({detail})"), retry=True)


def _size(batch: Any) -> int:
    counts = batch.request_counts
    return int(counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired)


connect = Claude
