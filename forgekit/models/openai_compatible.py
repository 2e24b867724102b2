"""Any server that speaks OpenAI's chat completions and enforces a JSON schema: Ollama, vLLM, OpenAI."""

import os
from typing import Any

from forgekit.asking import Reply, Request
from forgekit.errors import InputError
from forgekit.models.capping import capped
from forgekit.models.hosted import Service
from forgekit.models.options import OpenAIOptions


class OpenAICompatible:
    def __init__(self, model_id: str, options: OpenAIOptions) -> None:
        self.name, self._id, self._options = f"openai/{model_id}", model_id, options
        try:
            import openai
        except ImportError:
            raise InputError(f'{self.name} needs the openai extra. In the checkout: pip install ".[openai]"') from None
        # OpenAI's own key goes to another server only if api_key_env names it.
        variable = options.api_key_env or (None if options.base_url else "OPENAI_API_KEY")
        secret = os.environ.get(variable, "").strip() if variable else None
        # The option's value is never shown, in case the key itself was put there.
        which = "the variable that api_key_env= names" if options.base_url or options.api_key_env else "OPENAI_API_KEY"
        if secret == "":
            raise InputError(
                f"{self.name} needs a key. Set {which}, or give the base_url= of a server that needs none."
            )
        self._service = Service(openai, self.name, which, secret)
        self._client = openai.OpenAI(
            api_key=secret or "none",
            base_url=options.base_url,
            max_retries=0,
            timeout=openai.Timeout(options.timeout, connect=10),
        )

    def complete(self, request: Request) -> Reply:
        options = self._options
        schema = capped(request.schema, options.max_chars) if options.max_chars else request.schema
        optional: dict[str, Any] = {
            # OpenAI's newer models take only the second name, and Ollama reads only the first.
            "max_tokens" if options.base_url else "max_completion_tokens": options.max_tokens,
            "temperature": options.temperature,
            "reasoning_effort": options.effort,
        }
        with self._service.guarded():
            completion = self._client.chat.completions.create(
                model=self._id,
                messages=[{"role": "user", "content": request.prompt}],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": request.question.kind, "schema": schema, "strict": True},
                },
                seed=request.seed,
                **{key: value for key, value in optional.items() if value is not None},
            )
            if not getattr(completion, "choices", None):
                raise self._service.unreadable("not a completion")
            choice, usage = completion.choices[0], completion.usage
            stop = "refusal" if choice.message.refusal else choice.finish_reason
        return Reply(
            text=choice.message.content or choice.message.refusal or "",
            input_tokens=usage and usage.prompt_tokens,
            output_tokens=usage and usage.completion_tokens,
            model=completion.model,
            problem=None if stop == "stop" else f"stopped by {stop}",
            cached_tokens=(usage and usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0,
        )


connect = OpenAICompatible
