"""A metric's values and differences in words, the same way in the gate and in every report."""

from bakeoff.core.metric import Unit
from bakeoff.support.wording import UNDEFINED, dollars, duration, percent, points


def in_unit(unit: str, value: float | None) -> str:
    """A value: `87.5%`, `0.88`, `$0.0012` or `340 ms`."""
    if value is None:
        return UNDEFINED
    if unit == "share":
        return percent(value)
    if unit == "score":
        return f"{value:.2f}"
    if unit == "preference":
        return f"{points(value)}%"
    if unit == "number":
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if unit == "ms" and 0 < abs(value) < 1:
        return f"{value:.2g} ms"
    size = dollars(abs(value)) if unit == "usd" else duration(abs(value))
    return f"-{size}" if value < 0 else size


def signed(unit: Unit, difference: float | None) -> str:
    """A difference with its sign. One of two shares is in points, without that word."""
    if difference is None:
        return UNDEFINED
    if unit in ("share", "preference") or not difference:
        return points(difference)
    if unit == "score":
        return f"{difference:+.2f}" if abs(difference) >= 0.095 else f"{difference:+.2g}"
    if unit == "number" and abs(difference) < 100:
        return f"{difference:+.3g}"
    return ("+" if difference > 0 else "") + in_unit(unit, difference)


def with_points(unit: Unit, figure: str) -> str:
    """`figure`, followed by "points" if that is what the unit's differences are in."""
    if unit not in ("share", "preference"):
        return figure
    return f"{figure} point" if figure.lstrip("+-") == "1" else f"{figure} points"


def size_of(unit: Unit, difference: float) -> str:
    """A difference without its sign: `2 points`, `0.05` or `$0.0012`."""
    return with_points(unit, signed(unit, abs(difference)).removeprefix("+"))
