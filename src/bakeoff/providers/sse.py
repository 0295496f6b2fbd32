"""Server-sent events, read from a finished response that knows when each part arrived."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from bakeoff.providers.http import Response
from bakeoff.support.jsondata import parse_json

_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


def read_events(response: Response) -> Iterator[tuple[float, Any]]:
    """Yield the milliseconds at which each event came, and its JSON. `[DONE]` becomes `done`."""
    data: list[bytes] = []
    end = 0
    for line in _LINE.finditer(response.body):
        if line[1].startswith(b"data:"):
            data.append(line[1][5:].strip())
            end = line.end(1)
        elif not line[1] and data:
            text, data = b"\n".join(data).decode(errors="replace"), []
            _, milliseconds = response.arrivals[bisect_left(response.arrivals, (end,))]
            if text:
                yield milliseconds, {"done": True} if text == "[DONE]" else parse_json(text)
