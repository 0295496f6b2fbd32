"""`ask`: a model call from inside a user's own function, cached, recorded and priced like any."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from bakeoff.core.message import Message
from bakeoff.core.outcome import CallError
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.clock import CallClock
from bakeoff.gateway.session import CallSession
from bakeoff.support.jsondata import digest
from bakeoff.support.validation import conform


class _AskedMessage(Struct):
    """One message of a conversation that is given to `ask`."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str


class Ask:
    """The `ask` argument for one call of a user's function, which is made inside its `with` block.

    An async function awaits it. A synchronous one is in a thread, which can simply wait.
    """

    def __init__(
        self, session: CallSession, clock: CallClock | None = None, *, is_async: bool
    ) -> None:
        self._session, self._clock, self._is_async = session, clock or CallClock(), is_async
        self._loop = asyncio.get_running_loop()
        self._asked: Counter[str] = Counter()
        self._is_abandoned = False

    def __enter__(self) -> Callable[..., str | Awaitable[str]]:
        return self._ask_from_any_loop if self._is_async else self._ask_and_wait

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        # A thread runs on after its time-out, and no attempt would account for what it spent.
        self._is_abandoned = kind is asyncio.CancelledError

    def _ask_and_wait(self, *arguments: Any, **settings: Any) -> str | Awaitable[str]:
        asking = self._ask(*arguments, **settings)
        if asyncio._get_running_loop() is self._loop:
            # A plain function has returned a coroutine. Waiting here would stop the whole run.
            return asking
        return asyncio.run_coroutine_threadsafe(asking, self._loop).result()

    async def _ask_from_any_loop(self, *arguments: Any, **settings: Any) -> str:
        asking = self._ask(*arguments, **settings)
        if asyncio.get_running_loop() is self._loop:
            return await asking
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asking, self._loop))

    async def _ask(
        self, prompt: str | Sequence[Any], model: Any, *, system: str | None = None, **settings: Any
    ) -> str:
        if self._is_abandoned:
            raise CallError("`ask` was called after its function timed out or was stopped.")
        messages = [Message("system", system)] if system else []
        if isinstance(prompt, str):
            messages.append(Message("user", prompt))
        else:
            asked = conform(prompt, list[_AskedMessage])
            messages += [Message(each.role, each.content) for each in asked]
        route = self._session.find_model(model, settings)
        key = digest([route.description, messages])
        call = ModelCall(route, messages, repeat=self._asked[key])
        self._asked[key] += 1
        return (await self._clock.timed(self._session.call(call))).text
