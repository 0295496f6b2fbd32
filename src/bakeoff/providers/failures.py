"""Reads an HTTP failure: what went wrong, and whether and when to try again."""

import math
import re
import time
from contextlib import suppress
from typing import Any

from bakeoff.core.outcome import CallError, FailureKind, Outcome
from bakeoff.providers.http import Response
from bakeoff.support.jsondata import parse_json
from bakeoff.support.values import as_text
from bakeoff.support.wording import clip

# These patterns are matched against the error's JSON, in lower case.
_MALFORMED = '"code": *"(tool_use_failed|json_validate_failed|output_parse_failed)"'
_POLICY_BLOCK = (
    '"code": *"(content_filter|invalid_prompt|data_?inspection_?failed|(bio|cyber)_policy)"'
    "|(content|misalignment)_policy_violation"
    "|flagged_input|requires moderation|content filtering policy|content exists risk"
    "|violates usage guidelines"
)
_GUARDRAIL = "guardrail|request blocked:"
_DAILY_LIMIT = '"quotaid": *"[^"]*perday|(tokens|requests) per day'
# The first that matches wins. "quota" and "billing" alone prove nothing: Gemini words a passing
# limit exactly as OpenAI words an empty account.
_SIGNS: dict[FailureKind, str] = {
    "quota": "insufficient_quota|credit_balance_exhausted|spend(ing)?[_ ]limit|usage_limit"
    "|billing_error|reached your specified .*usage limits|credit balance is too low"
    "|prepayment credits|used all available credits|api calls / month|key limit exceeded",
    "auth": "invalid_api_key|api_key_invalid|incorrect api key|authentication_error"
    "|security token included in the request is|(invalid )?api key (format|is valid)",
    "not_found": "model_not_found|model identifier is invalid|have access to (the )?model"
    '|"invalid_model"|not a valid model id',
    "context_length": "context_length_exceeded|exceed_context_size_error|prompt (is )?too long"
    "|maximum context length|input tokens exceeded|request too large",
}
# An error inside a 200 has no status of its own.
_STATUS_SIGNS = {
    429: "rate_limit|resource_exhausted|slow_down",
    400: 'invalid_request|invalid_prompt|"code": *"[a-z_0-9]*(image|residency)',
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


class RejectedAnswerError(CallError):
    """An error that is really the model's answer: a refusal, or output that the vendor rejected."""

    outcome: Outcome


def failure(response: Response, detail: Any = None) -> CallError:
    """Return the error that `response` reports. `detail` is an error found inside a 200."""
    if detail is None:
        detail = response.text
        with suppress(ValueError):
            detail = parse_json(detail)
    body = as_text(detail)[:10_000].lower()
    status = _status_inside(detail, body) if response.status == 200 else response.status
    reason = excerpt(_message(detail) or response.text) or "no reason given"
    if 300 <= status < 400:
        reason = f"redirected to {response.headers.get('location')}; use that address instead"
    label = "the reply holds an error" if response.status == 200 else f"HTTP {status}"
    message = f"{label}: {reason}"
    if rejected := _rejected_answer(message, status, detail, body):
        return rejected
    kind = _kind(status, body)
    if status == 402 and "retry-after" in response.headers:
        kind = "rate_limit"  # OpenRouter says this while other calls hold the credit.
    error = CallError(message, kind, retry_after=_retry_after(response, body))
    error.may_retry = response.headers.get("x-should-retry") != "false"
    # Daily limits and permissions are kept for each model, so the account's others may be fine.
    is_forbidden = status == 403 and kind == "auth" and not re.search(_SIGNS["auth"], body)
    error.concerns_model = is_forbidden or (kind == "quota" and bool(re.search(_DAILY_LIMIT, body)))
    return error


def status_in(error: CallError) -> int | None:
    """Return the error status that `failure` put at the start of the message, if it did.

    A recording keeps only an error's message and kind, so a replayed error has it nowhere else.
    """
    found = re.match(r"HTTP ([45]\d\d)\b", str(error))
    return int(found[1]) if found else None


def excerpt(body: str) -> str:
    """Return the start of a reply on one line, to quote in a message."""
    return clip(" ".join(body[:2000].split()), 400)


def _status_inside(detail: Any, body: str) -> int:
    code = detail.get("code") if isinstance(detail, dict) else None
    if isinstance(code, int) and code >= 400:
        return code
    return next((status for status, signs in _STATUS_SIGNS.items() if re.search(signs, body)), 500)


def _kind(status: int, body: str) -> FailureKind:
    if re.search(_DAILY_LIMIT, body):
        return "quota"
    for kind, signs in _SIGNS.items():
        if re.search(signs, body):
            return kind
    if "too many tokens" in body:
        return "rate_limit" if status == 429 or "please wait" in body else "context_length"
    return _BY_STATUS.get(status, "server" if status >= 500 else "bad_request")


def _rejected_answer(
    message: str, status: int, detail: Any, body: str
) -> RejectedAnswerError | None:
    inner = detail.get("error", detail) if isinstance(detail, dict) else None
    written = inner.get("failed_generation") if isinstance(inner, dict) else None
    is_blocked = re.search(_POLICY_BLOCK, body) or (status == 403 and re.search(_GUARDRAIL, body))
    if written is not None or re.search(_MALFORMED, body):
        error = RejectedAnswerError(message)
        error.outcome = Outcome(as_text(written), finish="malformed")
    # OpenRouter also uses OpenAI's code for a blocked prompt when a request is merely invalid.
    elif is_blocked and "invalid responses api request" not in body:
        error = RejectedAnswerError(message, "refusal")
        error.outcome = Outcome("", finish="refusal", refusal=str(error))
    else:
        return None
    return error


def _message(detail: Any) -> str:
    if isinstance(detail, list) and len(detail) == 1:
        return _message(detail[0])
    if not isinstance(detail, dict):
        return as_text(detail)
    inner = detail.get("error") or detail.get("message") or detail.get("detail")
    upstream = isinstance(metadata := detail.get("metadata"), dict) and metadata.get("raw")
    return ": ".join(map(_message, filter(None, [inner, upstream])))


def _retry_after(response: Response, body: str) -> float | None:
    """Return the seconds in the first hint of when to retry that is more than zero."""
    in_body = re.search(r'"retrydelay": *"([\d.]+)s"', body)
    hints = (
        _seconds(response.headers.get("retry-after-ms", "0")) / 1000,
        _seconds(response.headers.get("retry-after", "0")),
        _seconds(in_body[1]) if in_body else 0,
    )
    return next((seconds for seconds in hints if 0 < seconds < math.inf), None)


def _seconds(hint: str) -> float:
    """Read a number of seconds, or an HTTP date as the time left until then."""
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError):
        return float(hint)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(hint):
            return mktime_tz(date) - time.time()
    return 0
