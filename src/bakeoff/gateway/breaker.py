"""Stops calling what keeps failing in a way that no retry can mend."""

import logging

from bakeoff.core.outcome import CallError, FailureKind
from bakeoff.support.wording import printable

_FAILURES_TO_STOP = 3

log = logging.getLogger("bakeoff")


class Breaker:
    """A bad key or a dead server fails every case alike, and a thousand tries would not help."""

    def __init__(self, name: str, *kinds: FailureKind) -> None:
        self._name, self._kinds = name, kinds
        self._in_a_row = 0
        self.cause: CallError | None = None

    def note(self, error: CallError | None) -> None:
        """How a call ended, after all its retries."""
        self._in_a_row = self._in_a_row + 1 if error and error.kind in self._kinds else 0
        if error and self._in_a_row >= _FAILURES_TO_STOP:
            self.trip(error)

    def trip(self, cause: CallError) -> None:
        if not self.cause:
            self.cause = cause
            log.warning("making no more calls to %s: %s", self._name, printable(str(cause)))
