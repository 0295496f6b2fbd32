"""The `number` check."""

import re
from decimal import Decimal
from typing import Any, Literal

from bakeoff.checks.answer import Answer, UnreadableError
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.lenient import bare_number, final_statement
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Amount
from bakeoff.support.values import as_text
from bakeoff.support.wording import quote

__all__ = ["number"]

DecimalMark = Literal[".", ","]


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<sign> [-+]? ) [$€£¥]? \s? (?P<inner_sign> -? )
            (?P<digits> (?: [1-9]\d{{0,2}} (?:[{grouping}]\d{{3}})+ | \d+ ) (?:[{decimal}]\d+)?
                      | [{decimal}]\d+ )
            (?P<exponent> (?:[eE][-+]?\d{{1,3}})? ) \s? [€%]? \.?""",
        re.VERBOSE,
    )


_PATTERNS = {
    ".": _number_pattern(".", ",\u00a0\u202f"),
    ",": _number_pattern(",", ". \u00a0\u202f\u2009"),
}
_LONGEST = 1000


def read_number(value: Any, decimal: DecimalMark = ".") -> Decimal | None:
    """Read a number exactly, so that 0.9 is within 0.2 of 0.7. Gives `None` for anything else.

    With a decimal point, `1,5` is no number, because it could be two.
    """
    text = as_text(value).strip().replace("\N{MINUS SIGN}", "-")
    match = _PATTERNS[decimal].fullmatch(text) if len(text) <= _LONGEST else None
    if not match or (match["sign"] and match["inner_sign"]):
        return None
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    return Decimal(match["sign"] + match["inner_sign"] + digits + match["exponent"])


def _read_either(text: str, decimal: DecimalMark) -> Decimal | None:
    """Also read `3.7` where the mark is a comma. It cannot be taken for thousands."""
    found = read_number(text, decimal)
    return read_number(text) if found is None and decimal == "," else found


def _read_leniently(text: str, decimal: DecimalMark) -> Decimal | None:
    def read(statement: str) -> Decimal | None:
        return _read_either(bare_number(statement), decimal)

    return read(final_statement(text, read) or text)


def is_within(found: Decimal, expected: Decimal, tolerance: float) -> bool:
    return abs(found - expected) <= Decimal(str(tolerance))


@kind(has_lenient_reading=True)
def number(value: Any, *, tolerance: Amount = 0, decimal: DecimalMark = ".") -> Scorer:
    """Passes when the answer is that number, give or take `tolerance`. `1,200`, `$1200.00` and
    `1200` are one number. With `decimal: ","`, so are `1 200`, `1.200` and `1200,00`.

    For example:

        checks.number("{{ total }}", tolerance=0.01)
        checks.number(3.7, decimal=",")
    """
    # A value that is a number already, and not text, has a decimal point in any language.
    expected = _read_either(value, decimal) if isinstance(value, str) else read_number(value)
    written = as_text(value)
    if expected is None:
        remedy = 'Write it like 1200.5 or 1,200.5, or like 1200,5 with `decimal: ","`.'
        raise InvalidError(f"{quote(written)} is not a number. {remedy}")
    wanted = written.strip() + (f" (give or take {tolerance:g})" if tolerance else "")

    def score(answer: Answer) -> Score:
        text = answer.text.strip()
        found = read_number(text, "." if answer.is_json_number else decimal)
        if found is None and answer.is_lenient:
            found = _read_leniently(text, decimal)
            text = text if found is None else str(found)
        if found is None:
            hint = "; `extract` can pick one out" if re.search(r"\d", text) else ""
            raise UnreadableError(f"expected {wanted}, but {quote(text)} is not a number{hint}")
        passed = is_within(found, expected, tolerance)
        return Score(passed, None, f"expected {wanted}, found {text}", written, text)

    return score
