"""A free first run against the stand-in.

An agent drops an unknown effort, setting or tool in silence, and only its requests show that.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.agents.inputs import AttemptInputs
from bakeoff.agents.interception import hooks_that_could_not_run, tool_pattern
from bakeoff.agents.runner import AgentRunner
from bakeoff.agents.stand_in import StandIn
from bakeoff.checks.trace import is_named
from bakeoff.core.message import SAME_TOOL
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, InvalidError, suggest

_SECONDS = 60
# A Stop hook that waits for real work would otherwise keep asking for ever.
_MOST_REQUESTS = 3
_TASK = "Say that you are ready."


async def preflight(runner: AgentRunner, inputs: AttemptInputs, trigger: str | None) -> None:
    """Run the agent once for free, and raise `InvalidError` if it is not as the suite says.

    `trigger` names a skill that must be installed.
    """
    options = replace(runner.options, timeout=_SECONDS, record_requests=None)
    stand_in = StandIn([], most_requests=_MOST_REQUESTS)
    outcome: Outcome | None
    try:
        outcome = await dataclasses.replace(runner, options=options).run(
            inputs._replace(task=_TASK), Http(), stand_in
        )
    except CallError as error:
        if error.stops_run or not stand_in.requests:
            raise InvalidError(f"in a free first run, {error}") from None
        outcome = error.billed
    if not stand_in.requests:
        remedy = "If `executable` cannot be pointed at another address, set `rehearse: false`."
        raise InvalidError(f"in a free first run, it sent the stand-in no request. {remedy}")
    mistakes, facts = ErrorCollector(), outcome.events[0].output if outcome else {}
    with mistakes.at("effort"):
        # Before its work, an agent may ask a small model for a title.
        _verify_effort(runner, max(stand_in.requests, key=lambda each: len(str(each))))
    for message in hooks_that_could_not_run(outcome.events if outcome else ()).values():
        mistakes.add(message)
    if offered := facts.get("tools"):
        for number, each in enumerate(runner.interception.intercepts):
            is_known = any(re.match(tool_pattern(each.tool), SAME_TOOL.get(x, x)) for x in offered)
            # An MCP server may not have listed its tools yet.
            if not is_known and not each.tool.startswith("mcp__"):
                message = f"there is no such tool to intercept. {suggest(each.tool, offered)}"
                mistakes.add(message, "intercepts", number, "tool")
    if offered is not None:
        with mistakes.at("tools"):
            _verify_tools(options.tools or (), offered)
    installed = facts.get("skills")
    if trigger and installed is not None and not any(is_named(x, trigger) for x in installed):
        mistakes.add(f"the skill `{trigger}` is not installed. {suggest(trigger, installed)}")
    mistakes.raise_any()


def _verify_tools(wanted: Sequence[str], offered: Sequence[str]) -> None:
    known = {"default", *(SAME_TOOL.get(name, name) for name in offered)}
    for name in (each.partition("(")[0] for each in wanted):
        if SAME_TOOL.get(name, name) not in known and not name.startswith("mcp__"):
            raise InvalidError(f"there is no tool `{name}`. Names are exact, such as `Bash`.")


def _verify_effort(runner: AgentRunner, request: Mapping[str, Any]) -> None:
    declared, sent = runner.options.effort, runner.adapter.effort_in(request)
    if declared is not None and str(sent).lower() != str(declared).lower():
        found = "no effort" if sent is None else f"`{sent}`"
        raise InvalidError(
            f"{runner.adapter.name} sends {found} to {request.get('model')} in place of "
            f"`{declared}`, without a warning. Choose a level that this model has, or leave "
            "`effort` out."
        )
