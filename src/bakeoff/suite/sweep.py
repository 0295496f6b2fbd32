"""`sweep`: one arm or model entry that stands for every combination of some values."""

import itertools
import math
from typing import Annotated, Any

from msgspec import Meta

from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import conform
from bakeoff.support.values import as_text

Sweep = dict[str, Annotated[list[Any], Meta(min_length=1)]]
"""The values to try, by the name of a setting."""

_MOST_COMBINATIONS = 1000


def expand_sweep(name: str, sweep: Any) -> dict[str, dict[str, Any]]:
    """Each combination of the values in `sweep`, by the name that it gets.

        >>> expand_sweep("rag", {"k": [1, 3], "rerank": [True]})
        {'rag[k=1,rerank=true]': {'k': 1, 'rerank': True}, 'rag[k=3,rerank=true]': {...}}

    With no sweep there is one, empty, under `name` itself. Raises `InvalidError`, with a path
    that starts inside the sweep.
    """
    choices: Sweep = {} if sweep is None else conform(sweep, Sweep)
    if not choices:
        return {name: {}}
    for key, values in choices.items():
        if len(set(map(_label, values))) < len(values):
            raise InvalidError("lists a value twice. Remove one.", key)
    if (count := math.prod(map(len, choices.values()))) > _MOST_COMBINATIONS:
        raise InvalidError(
            f"makes {count:,} combinations, and the limit is {_MOST_COMBINATIONS:,}. "
            "Sweep fewer values at a time."
        )
    combinations = {}
    for chosen in itertools.product(*choices.values()):
        settings = dict(zip(choices, chosen, strict=True))
        label = ",".join(f"{key}={_label(value)}" for key, value in settings.items())
        combinations[f"{name}[{label}]"] = settings
    return combinations


def _label(value: Any) -> str:
    if callable(value):  # Its repr holds an address, which would rename the arm on every run.
        return str(getattr(value, "__name__", type(value).__name__))
    return "null" if value is None else as_text(value)
