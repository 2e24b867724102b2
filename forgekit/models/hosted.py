"""What the two HTTP back ends share: both SDKs raise the same family of errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from forgekit.errors import CallFailed, InputError
from forgekit.ideas import squeeze

# A refusal that names one of these is about the account or the options, so every other request would meet it too.
_ABOUT_EVERY_REQUEST = re.compile(
    r"credit balance|usage limit|insufficient_quota|effort|temperature|output_config|response_format|grammar"
    r"|max_tokens: |max_completion_tokens",
    re.IGNORECASE,
)
_LONGEST_WAIT = 60.0


@contextmanager
def translated(sdk: Any, model: str, key_variable: str, secret: str | None) -> Iterator[None]:
    """Turn an SDK's errors into InputError, which stops a study, or CallFailed, which costs one run at most."""

    def said(error: Exception) -> str:
        # Some servers echo the key, and a failed run's error is written to its file.
        text = str(error).replace(secret, "[key]") if secret else str(error)
        return squeeze(text)[:300]

    try:
        yield
    except sdk.APIStatusError as error:
        status = error.status_code
        if status in (401, 403):
            raise InputError(f"{model}: the server refused the key ({status}). Check {key_variable}.") from None
        if status == 404:
            raise InputError(f"{model}: the server knows no such model (404). Check the name and address.") from None
        retry = status in (408, 409, 429) or status >= 500
        if status == 402 or (status in (400, 429) and _ABOUT_EVERY_REQUEST.search(said(error))):
            raise InputError(f"{model}: {said(error)}. Correct the account or option, then run again.") from None
        after = error.response.headers.get("retry-after", "")
        wait = min(float(after), _LONGEST_WAIT) if re.fullmatch(r"\d+(\.\d+)?", after) else None
        raise CallFailed(f"{model}: {said(error)}", retry=retry, maybe_billed=status == 504, wait=wait) from None
    except sdk.APIConnectionError as error:
        sent = type(error.__cause__).__name__ not in ("ConnectError", "ConnectTimeout")
        what = said(error) if sent else "could not connect. Check the address, and that the server is up."
        raise CallFailed(f"{model}: {what}", retry=True, maybe_billed=sent) from None
    except (sdk.APIError, ValueError) as error:
        raise unreadable(model, said(error)) from None


def unreadable(model: str, detail: str) -> CallFailed:
    return CallFailed(f"{model}: the server's answer could not be read ({detail})", retry=True, maybe_billed=True)
