"""`ask`: a model call from inside a user's own function, cached, recorded and priced like any."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from bakeoff.core.message import Message
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.session import CallSession
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import conform


class _Said(Struct):
    role: Literal["system", "developer", "user", "assistant"]
    content: str


class Ask:
    def __init__(self, session: CallSession) -> None:
        self._session = session
        self._loop = asyncio.get_running_loop()
        self._asked: Counter[str] = Counter()
        self.overhead_ms = 0.0
        """Time in calls less their own latency: waiting, or when negative, what the cache saved."""

    def for_function(self, *, is_async: bool) -> Callable[..., str | Awaitable[str]]:
        """An async function awaits it. A synchronous one is in a thread, which can simply wait."""
        return self._ask if is_async else self._ask_and_wait

    def _ask_and_wait(self, *arguments: Any, **settings: Any) -> str:
        return asyncio.run_coroutine_threadsafe(
            self._ask(*arguments, **settings), self._loop
        ).result()

    async def _ask(
        self, prompt: str | Sequence[Any], model: Any, *, system: str | None = None, **settings: Any
    ) -> str:
        said = [_Said("user", prompt)] if isinstance(prompt, str) else conform(prompt, list[_Said])
        messages = [Message("system", system)] if system else []
        messages += [Message(each.role, each.content) for each in said]
        route = self._session.find_model(model, settings)
        self._asked[key := digest([route.description, messages])] += 1
        started = time.perf_counter()
        outcome = await self._session.call(ModelCall(route, messages, repeat=self._asked[key] - 1))
        self.overhead_ms += (time.perf_counter() - started) * 1000 - (outcome.latency_ms or 0)
        return outcome.text
