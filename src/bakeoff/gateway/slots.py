"""A limit on how much goes on at once."""

import asyncio
from collections import deque
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


class Slots:
    """A semaphore that serves its waiters in order, and whose limit can change."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.taken = 0
        self.lends = True
        """If false, a caller of `lent_during` keeps its slot."""
        self._waiting: deque[asyncio.Future[None]] = deque()

    def take_if_free(self) -> bool:
        is_free = self.taken < self.limit and not self._waiting
        self.taken += is_free
        return is_free

    async def take(self) -> None:
        if self.take_if_free():
            return
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # It was handed a slot in the same moment.
                self.give()
            raise

    def give(self) -> None:
        self.taken -= 1
        while self._waiting and self.taken < self.limit:
            if not (turn := self._waiting.popleft()).cancelled():
                self.taken += 1
                turn.set_result(None)

    async def lent_during(self, wait: Awaitable[T]) -> T:
        """Let others use the caller's slot while it only waits, and take one again afterwards."""
        if not self.lends:
            return await wait
        self.give()
        try:
            result = await wait
            await self.take()
        except BaseException:
            self.taken += 1  # The caller will give it back as it unwinds.
            raise
        return result
