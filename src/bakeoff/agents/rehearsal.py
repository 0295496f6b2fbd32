"""A free first run against the stand-in. Only the wire shows what an agent drops in silence."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bakeoff.agents.instruments import tool_pattern, unstarted_hooks
from bakeoff.agents.materials import Start
from bakeoff.agents.runner import Runner
from bakeoff.agents.stand_in import StandIn
from bakeoff.checks.trace import is_named
from bakeoff.core.message import SAME_TOOL
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.providers.http import Http
from bakeoff.support.errors import ErrorCollector, InvalidError, suggest

_SECONDS = 60
_MOST_REQUESTS = 3  # a Stop hook that waits for real work would ask again for ever
_TASK = "Say that you are ready."


async def rehearse(runner: Runner, start: Start, trigger: str | None) -> None:
    """Raises `InvalidError` if the arm would not run as the suite says. `trigger` is a skill."""
    options = replace(runner.options, timeout=_SECONDS, record_requests=None)
    stand_in = StandIn([], most_requests=_MOST_REQUESTS)
    outcome: Outcome | None
    try:
        outcome = await dataclasses.replace(runner, options=options).run(
            start._replace(task=_TASK), Http(), stand_in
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
    for message in unstarted_hooks(outcome.events if outcome else ()).values():
        mistakes.add(message)
    if offered := facts.get("tools"):
        for number, each in enumerate(runner.instruments.intercepts):
            is_known = any(re.match(tool_pattern(each.tool), SAME_TOOL.get(x, x)) for x in offered)
            if not is_known and not each.tool.startswith("mcp__"):  # its server may be slow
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


def _verify_effort(runner: Runner, request: Mapping[str, Any]) -> None:
    declared, sent = runner.options.effort, runner.cli.effort_in(request)
    if declared is not None and str(sent).lower() != str(declared).lower():
        found = "no effort" if sent is None else f"`{sent}`"
        raise InvalidError(
            f"{runner.cli.name} sends {found} to {request.get('model')} in place of `{declared}`, "
            "without a warning. Choose a level that this model has, or leave `effort` out."
        )
