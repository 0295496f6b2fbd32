"""The `number` check."""

import re
from decimal import Decimal
from typing import Any

from bakeoff.checks.answer import Answer, UnreadableError
from bakeoff.checks.kind import Scorer, kind
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Amount
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

__all__ = ["number"]

_NUMBER = re.compile(
    r"""(?P<sign> [-+]? ) [$€£¥]? \s? (?P<inner_sign> -? )
        (?P<digits> (?: [1-9]\d{0,2} (?:[,\u00a0\u202f]\d{3})+ | \d+ ) (?:\.\d+)? | \.\d+ )
        (?P<exponent> (?:[eE][-+]?\d{1,3})? ) \s? [€%]? \.?""",
    re.VERBOSE,
)
_LONGEST = 1000


def read_number(value: Any) -> Decimal | None:
    """Exact, so that 0.9 is within 0.2 of 0.7. `1,5` is refused: it could be two things."""
    text = as_text(value).strip().replace("\N{MINUS SIGN}", "-")
    match = _NUMBER.fullmatch(text) if len(text) <= _LONGEST else None
    if not match or (match["sign"] and match["inner_sign"]):
        return None
    digits = re.sub(r"[^\d.]", "", match["digits"])
    return Decimal(match["sign"] + match["inner_sign"] + digits + match["exponent"])


def is_within(found: Decimal, expected: Decimal, tolerance: float) -> bool:
    return abs(found - expected) <= Decimal(str(tolerance))


@kind
def number(value: str, *, tolerance: Amount = 0) -> Scorer:
    """Is that number, give or take `tolerance`. `1,200`, `$1200.00` and `1200` are one number."""
    if (expected := read_number(value)) is None:
        raise InvalidError(f"{quote(value)} is not a number. Write it like 1200.5 or 1,200.5.")
    wanted = value.strip() + (f" (give or take {tolerance:g})" if tolerance else "")

    def score(answer: Answer) -> Score:
        text = answer.text.strip()
        if (found := read_number(text)) is None:
            hint = "; `extract` can pick one out" if re.search(r"\d", text) else ""
            raise UnreadableError(f"expected {wanted}, but {quote(text)} is not a number{hint}")
        passed = is_within(found, expected, tolerance)
        return Score(passed, None, f"expected {wanted}, found {text}", value, text)

    return score
