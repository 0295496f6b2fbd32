"""Reads an HTTP failure: what went wrong, and whether and when to try again."""

import math
import re
import time
from contextlib import suppress
from typing import Any

from bakeoff.core.outcome import CallError, FailureKind
from bakeoff.providers.http import Response
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import as_text
from bakeoff.support.wording import clip

# In order. Never "quota" or "billing" alone: Gemini's passing limit is worded, word for word, like
# OpenAI's empty account.
_SIGNS: dict[FailureKind, str] = {
    "quota": "insufficient_quota|credit_balance_exhausted|spend_limit|usage_limit|billing_error"
    "|reached your specified .*usage limits|credit balance is too low|prepayment credits"
    '|"quotaid": *"[^"]*perday|(tokens|requests) per day',
    "auth": "invalid_api_key|api_key_invalid|incorrect api key|authentication_error",
    "not_found": "model_not_found|model identifier is invalid|have access to (the )?model",
    "context_length": "context_length_exceeded|exceed_context_size_error|prompt (is )?too long"
    "|maximum context length|too many tokens(?!, please wait)|input tokens exceeded",
    "refusal": '"code": *"content_filter"',
    "bad_request": "flagged_input|requires moderation",  # a 403 on one input, not on the key
}
# For an error inside a 200, which has no status of its own.
_STATUS_SIGNS = {
    429: "rate_limit|resource_exhausted|slow_down",
    400: "invalid_request|invalid_prompt",
}
_BY_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    408: "server",
    409: "server",
    413: "context_length",
    429: "rate_limit",
    498: "server",
    501: "bad_request",
}


def failure(response: Response, detail: Any = None) -> CallError:
    """The error that `response` reports. `detail` is an error found inside a 200."""
    status, headers = response.status, response.headers
    if detail is None:
        detail = response.text
        with suppress(ValueError):
            detail = parse_json(detail)
    body = as_text(detail)[:10_000].lower()
    if status == 200:
        code = detail.get("code") if isinstance(detail, dict) else None
        guess = next((each for each, signs in _STATUS_SIGNS.items() if re.search(signs, body)), 500)
        status = code if isinstance(code, int) and code >= 400 else guess
    by_status = _BY_STATUS.get(status, "server" if status >= 500 else "bad_request")
    kind = next((kind for kind, signs in _SIGNS.items() if re.search(signs, body)), by_status)
    if status == 402 and "retry-after" in headers:  # OpenRouter, while other calls hold the credit
        kind = "rate_limit"
    reason = excerpt(_message(detail) or response.text) or "no reason given"
    if 300 <= status < 400:
        reason = f"redirected to {headers.get('location')}; use that address instead"
    label = "the reply holds an error" if response.status == 200 else f"HTTP {status}"
    error = CallError(f"{label}: {reason}", kind, retry_after=_retry_after(response, body))
    error.may_retry = headers.get("x-should-retry") != "false"
    return error


def excerpt(body: str) -> str:
    return clip(" ".join(body[:2000].split()), 400)


def _message(detail: Any) -> str:
    if isinstance(detail, list) and len(detail) == 1:
        return _message(detail[0])
    if not isinstance(detail, dict):
        return as_text(detail)
    inner = detail.get("error") or detail.get("message") or detail.get("detail")
    upstream = isinstance(metadata := detail.get("metadata"), dict) and metadata.get("raw")
    return ": ".join(map(_message, filter(None, [inner, upstream])))


def _retry_after(response: Response, body: str) -> float | None:
    """The first hint that is more than zero."""
    in_body = re.search(r'"retrydelay": *"([\d.]+)s"', body)
    hints = (
        _seconds(response.headers.get("retry-after-ms", "0")) / 1000,
        _seconds(response.headers.get("retry-after", "0")),
        _seconds(in_body[1]) if in_body else 0,
    )
    return next((seconds for seconds in hints if 0 < seconds < math.inf), None)


def _seconds(hint: str) -> float:
    """A number, or the time left until an HTTP date."""
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError):
        return float(hint)
    date = parsedate_tz(hint)
    return mktime_tz(date) - time.time() if date else 0
