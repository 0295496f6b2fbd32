"""The events of a conversation, a tool loop or a coding agent, as the steps of a timeline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from bakeoff.core.message import Event
from bakeoff.reports.html.texts import LONGEST_GIST, LONGEST_TEXT, Fields, fields, text
from bakeoff.support.values import as_text
from bakeoff.support.wording import clip

_SPEAKERS = {"user": "user", "turn": "model", "message": "model"}
# Each of an agent's requests repeats its whole history, which would crowd out the other cases.
_LONGEST_IN_A_REQUEST = 2_000


class TimelineStep(Struct, omit_defaults=True):
    """One thing that was said or done on the way to a reply."""

    kind: str
    depth: int = 0
    """How many other steps it is inside, such as the call that started a subagent."""
    status: str | None = None
    name: str = ""
    speech: str = ""
    """What someone said, which is shown at once. The other fields show when it is unfolded."""
    gist: str = ""
    fields: Fields = ()
    patch: str = ""
    """The unified diff of a file that an agent changed."""


def steps(events: Sequence[Event]) -> Iterator[TimelineStep]:
    """The steps of an attempt's trace, in order."""
    depths: dict[str | None, int] = {}
    for event in events:
        depth = depths.get(event.parent, 0) + 1 if event.parent else 0
        depths.setdefault(event.id, depth)
        if event.kind in _SPEAKERS and not event.name:
            if said := event.output or event.input:  # a turn that only calls tools says nothing
                yield TimelineStep(_SPEAKERS[event.kind], depth, speech=text(said))
        elif event.kind == "change" and event.input in ("added", "edited", "deleted"):
            yield TimelineStep(
                event.input, depth, name=text(event.name), patch=text(event.output or "")
            )
        else:
            yield _action(event, depth)


def _action(event: Event, depth: int) -> TimelineStep:
    parts = _parts(event)
    return TimelineStep(
        kind=text(event.kind.replace("_", " ")),
        depth=depth,
        status=event.status,
        name=text(event.name),
        gist=text(clip(_gist(parts), 2 * LONGEST_GIST)),
        fields=tuple(
            fields(parts, _LONGEST_IN_A_REQUEST if event.kind == "request" else LONGEST_TEXT)
        ),
    )


def _gist(parts: Mapping[str, Any]) -> str:
    """The first text, such as a command or a path, or else the first value."""
    texts = (value for value in parts.values() if isinstance(value, str))
    return as_text(next(texts, next(iter(parts.values()), "")))


def _parts(event: Event) -> Mapping[str, Any]:
    """The input and output of an event as named values, taken out of any mapping they are in."""
    if event.input is None and isinstance(event.output, dict):
        parts = event.output
    elif isinstance(event.input, dict) and "output" not in event.input:
        parts = {**event.input, "output": event.output}
    else:
        parts = {"input": event.input, "output": event.output}
    return {name: value for name, value in parts.items() if value is not None}
