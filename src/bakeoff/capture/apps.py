"""Runs a captured function or command once, and adds its calls to its outcome."""

import os
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.capture.attempt import AttemptCalls, Capture
from bakeoff.capture.relay import current_relay
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.clock import CallClock
from bakeoff.gateway.session import CallSession


async def run_function(
    answer: Callable[[], Coroutine[Any, Any, Outcome]],
    capture: Capture,
    session: CallSession,
    clock: CallClock,
) -> Outcome:
    """Run an app in this process, with the hook taking its model calls."""
    return await _run(lambda _: current_relay().run_app(answer()), capture, session, clock)


async def run_command(
    answer: Callable[[Mapping[str, str]], Awaitable[Outcome]],
    capture: Capture,
    session: CallSession,
) -> Outcome:
    """Run an app in another process. `answer` is given the environment to start it with."""

    async def start(calls: AttemptCalls) -> Outcome:
        return await answer({**os.environ, **await current_relay().base_urls(calls)})

    return await _run(start, capture, session, CallClock())


async def _run(
    app: Callable[[AttemptCalls], Awaitable[Outcome]],
    capture: Capture,
    session: CallSession,
    clock: CallClock,
) -> Outcome:
    relay, earlier = current_relay(), len(session.outcomes)
    try:
        async with relay.attempt(capture, session, clock) as calls:
            outcome = await app(calls)
    except CallError as raised:
        # The failed call says more than whatever the app's SDK made of it.
        error = calls.failure or raised
        error.transcript = Outcome("", events=calls.trace.events)
        raise error from None
    outcome = replace(outcome, events=_all_events(outcome, calls.trace.events))
    if calls.failure:
        calls.failure.transcript = outcome
        raise calls.failure
    paid = session.outcomes[earlier:]
    is_accounted_for = (
        calls.has_calls or bool(paid) or calls.is_partial or outcome.cost_usd is not None
    )
    relay.note_answer(session.origin.arm, has_calls=is_accounted_for)
    if calls.is_partial:
        return replace(outcome, events=[*outcome.events, Event("untraced")])
    return clock.charged(outcome, paid)


def _all_events(outcome: Outcome, seen: Sequence[Event]) -> list[Event]:
    """The app's own events and those that were seen. For a kind in both, the app's own win."""
    reported = {event.kind for event in outcome.events}
    events = [*outcome.events, *(event for event in seen if event.kind not in reported)]
    turns = [event for event in events if event.kind == "turn"]
    if turns and turns[-1].output != outcome.text:
        events.append(Event("answer", output=outcome.text))
    return events
