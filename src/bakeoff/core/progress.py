"""How far a run has come. The engine counts, and a display reads it when it likes."""

import time


class Progress:
    """The counts of a run's attempts so far, from which its time left is estimated."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.done = self.errors = self.cached = 0
        self.note = ""
        """What the run is waiting for, to show in place of the time left."""
        self._paid = 0
        self._started = time.monotonic()

    def count(self, *, is_error: bool, is_cached: bool) -> None:
        self.done += 1
        self.errors += is_error
        self.cached += is_cached
        self._paid += not is_cached

    @property
    def seconds_left(self) -> float | None:
        """The estimate goes by the calls really made, since cached ones would flatter it."""
        if not (pace_setters := self._paid or self.cached):
            return None
        return (time.monotonic() - self._started) / pace_setters * (self.total - self.done)
