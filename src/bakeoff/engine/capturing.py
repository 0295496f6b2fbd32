"""Opens the relay for a run that has arms with `capture`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from bakeoff.engine.blocking import is_on_own_loop
from bakeoff.engine.context import RunContext
from bakeoff.gateway.calls import CallOrigin
from bakeoff.gateway.session import CallSession
from bakeoff.targets.python import PythonTarget

_NO_ATTEMPT = CallOrigin(arm="", case="", trial=1)


@asynccontextmanager
async def capturing(context: RunContext) -> AsyncIterator[None]:
    """Serve the calls of captured arms, and charge the run for those that name no attempt."""
    plan, gateway = context.plan, context.gateway
    capture = next(filter(None, (arm.target.capture for arm in plan.arms)), None)
    if capture is None:
        yield
        return
    from bakeoff.capture.hook import install_hook
    from bakeoff.capture.keys import placeholder_keys
    from bakeoff.capture.relay import Relay, RunFacts

    if any(isinstance(target, PythonTarget) and target.capture for _, target in plan.arms):
        install_hook()
    # An app may hold a lock or a thread pool while its call waits. If slots were lent, new attempts
    # could take them all and queue on that lock, and no waiting call would get one back.
    gateway.slots.lends = False
    facts = RunFacts(
        has_budget=gateway.budget is not None,
        is_offline=plan.selection.is_offline,
        is_serial=plan.concurrency == 1,
        is_on_callers_loop=not is_on_own_loop(),
    )
    unattributed = CallSession(gateway, _NO_ATTEMPT, plan.find_model)
    try:
        with placeholder_keys() if facts.is_offline else nullcontext():
            async with Relay(capture, unattributed, gateway.http, facts).serving():
                yield
    finally:
        context.add_side_spend(unattributed)
