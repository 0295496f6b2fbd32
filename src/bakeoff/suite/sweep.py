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
    labelled = {
        key: {_label(value, number): value for number, value in enumerate(values, 1)}
        for key, values in choices.items()
    }
    for key, values in choices.items():
        if len(labelled[key]) < len(values):
            raise InvalidError("lists a value twice. Remove one.", key)
    if (count := math.prod(map(len, choices.values()))) > _MOST_COMBINATIONS:
        raise InvalidError(
            f"makes {count:,} combinations, and the limit is {_MOST_COMBINATIONS:,}. "
            "Sweep fewer values at a time."
        )
    combinations = {}
    for labels in itertools.product(*labelled.values()):
        chosen = dict(zip(labelled, labels, strict=True))
        title = ",".join(f"{key}={label}" for key, label in chosen.items())
        combinations[f"{name}[{title}]"] = {key: labelled[key][chosen[key]] for key in chosen}
    return combinations


def _label(value: Any, number: int) -> str:
    """Name a value, but never by its address in memory, which would rename the arm on every run."""
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    text = "null" if value is None else as_text(value)
    return f"{type(value).__name__}#{number}" if text == object.__repr__(value) else text
