"""Finds out how much one model at one endpoint will take, and holds calls to that."""

import asyncio
import math
import time

from bakeoff.gateway.slots import Slots

_MOST_PATIENCE = 32


class Throttle:
    """An adaptive limit on one model's load, which is its number of calls in flight.

    The limit starts at `ceiling`, falls to just under any load that the vendor refuses, and tries
    one higher now and then. While such tries keep failing, it makes them more and more rarely.
    """

    def __init__(self, ceiling: int, run_slots: Slots) -> None:
        self._ceiling, self._run_slots = ceiling, run_slots
        self._slots = Slots(ceiling)
        self._interval = self._next_start = 0.0
        self._refused_at = math.inf
        self._successes, self._patience = 0, 2

    def space(self, requests_per_minute: float) -> None:
        """Start calls evenly, and no more often than this."""
        self._interval = max(self._interval, 60 / requests_per_minute)

    async def enter(self) -> int:
        """Wait for a turn, and return the load at its start. The caller must `leave` later."""
        held = self._slots.take_if_free()
        if not held or self._next_start > time.monotonic():
            await self._wait_for_turn(held)
        self._next_start = time.monotonic() + self._interval
        return self._slots.taken

    async def _wait_for_turn(self, held: bool) -> None:
        async def wait() -> None:
            nonlocal held
            if not held:
                await self._slots.take()
                held = True
            await asyncio.sleep(self._next_start - time.monotonic())

        try:
            while not held or self._next_start > time.monotonic():
                await self._run_slots.lent_during(wait())
        except BaseException:
            if held:
                self._slots.give()
            raise

    def leave(self) -> None:
        self._slots.give()

    def was_served(self, load: int) -> None:
        """Note a call that succeeded at this load, and raise the limit if it is time to."""
        slots = self._slots
        if slots.limit == self._ceiling:
            return
        load = min(load, slots.taken)
        self._successes += 1
        if load >= self._refused_at:  # That refusal was chance, or the limit has been lifted.
            self._refused_at, self._patience = math.inf, 2
        if slots.limit + 1 < self._refused_at:
            slots.limit = min(max(slots.limit + 1, load), self._ceiling)
        elif self._successes >= self._patience * slots.limit and slots.limit < self._refused_at:
            slots.limit += 1
            self._patience = min(2 * self._patience, _MOST_PATIENCE)

    def was_refused(self, load: int, wait: float) -> None:
        """Note a call that was rate-limited at this load, and will wait for `wait` seconds."""
        load = min(load, self._slots.taken)
        self._refused_at, self._successes = min(self._refused_at, max(load, 2)), 0
        self._slots.limit = max(1, min(self._slots.limit, load - 1))
        if load == 1:  # Nothing else was in flight, so the vendor limits calls by time.
            self._next_start = max(self._next_start, time.monotonic() + wait)
