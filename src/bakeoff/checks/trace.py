"""Checks on the events that led to an answer. Without a trace, each of them is an error."""

from typing import Any

from bakeoff.checks.answer import Answer, Pattern
from bakeoff.checks.arguments import TextOrList, as_data, as_items, json_shaped
from bakeoff.checks.kind import Scorer, kind
from bakeoff.checks.structured import differences
from bakeoff.core.message import SAME_TOOL, Event
from bakeoff.core.outcome import CallError
from bakeoff.core.score import Score
from bakeoff.support.errors import InvalidError
from bakeoff.support.validation import Count, Name, Positive
from bakeoff.support.values import Spelled, as_text, plain
from bakeoff.support.wording import clip, counted, quote

__all__ = ["called_tool", "hook_fired", "max_turns", "used_skill", "used_subagent"]


@kind(event="tool_call")
def called_tool(
    tools: TextOrList,
    *,
    arguments: Any = None,
    matching: Name | None = None,
    count: Count | None = None,
) -> Scorer:
    """Passes when the answer came after a call of that tool or stub: with at least those
    `arguments`, with one `matching` that regular expression, and exactly `count` times, if those
    are given. A list of tools must be called in that order, with any others between.

    For example:

        checks.called_tool("cancel_order", arguments={"id": "{{ order }}"}, count=1)
        checks.called_tool("delete_account", not_=True)
    """
    wanted, pattern = as_items(tools, None), Pattern(matching) if matching else None
    needed = {} if arguments is None else arguments
    if not isinstance(needed, dict):
        needed = as_data(needed)
    if not wanted or not all(wanted):
        raise InvalidError("needs the name of a tool.")
    if len(wanted) > 1 and (needed or pattern or count is not None):
        raise InvalidError("`arguments`, `matching` and `count` go with one tool, not a list.")
    if not isinstance(needed, dict):
        raise InvalidError("must be a mapping of names to values.", "arguments")
    expected = " then ".join(wanted) + (f" with {quote(needed)}" if needed else "")
    expected += f" matching /{pattern}/" if pattern else ""
    expected += "" if count is None else f" {counted(count, 'time')}"

    def score(answer: Answer) -> Score:
        calls = answer.reported("tool_call", "stub")
        # An agent's hooks and its stream have different names for one tool.
        is_agent = answer.outcome.workspace or any(each.kind == "agent" for each in answer.events)
        same = SAME_TOOL if is_agent else {}
        as_wanted = {same.get(name, name): name for name in wanted}
        fitting = [
            as_wanted.get(same.get(call.name, call.name))
            for call in calls
            if _has_arguments(call, needed) and _matches(call, pattern)
        ]
        if count is None:
            later = iter(fitting)  # Each search goes on from where the last one stopped.
            passed = all(name in later for name in wanted)
        else:
            passed = fitting.count(wanted[0]) == count
        made = clip(", ".join(f"{call.name}({quote(call.input)})" for call in calls), 400) or "none"
        return Score(
            passed,
            None,
            f"expected {expected}; the calls were: {made}",
            wanted,
            [call.name for call in calls],
        )

    return score


def _has_arguments(call: Event, needed: dict[str, Any]) -> bool:
    given = call.input if isinstance(call.input, dict) else {}

    def agrees(expected: Any, found: Any) -> bool:
        # A spreadsheet's "3" is the model's 3.
        is_same_text = isinstance(expected, str | Spelled) and as_text(expected) == as_text(found)
        return is_same_text or not any(differences(json_shaped(expected), json_shaped(found)))

    return all(name in given and agrees(value, given[name]) for name, value in needed.items())


def _matches(call: Event, pattern: Pattern | None) -> bool:
    values = call.input.values() if isinstance(call.input, dict) else [call.input]
    return pattern is None or any(pattern.first(as_text(each)) is not None for each in values)


def is_named(full_name: str, name: str) -> bool:
    """Say whether `name` names a skill or subagent. `greet` names a plugin's `demo:greet` too."""
    return name in (full_name, full_name.rpartition(":")[2])


def is_unstarted(event: Event) -> bool:
    """Say whether the event is a hook whose command the shell could not find or execute."""
    said = event.output if event.kind == "hook" else None
    return isinstance(said, dict) and said.get("exit_code") in (126, 127)


def _among(wanted: str, names: list[str], is_found: bool, noun: str) -> Score:
    seen = clip(", ".join(dict.fromkeys(names)), 400) or "none"
    return Score(is_found, None, f"expected {wanted}; the {noun} were: {seen}", wanted, names)


@kind(event="skill")
def used_skill(skill: Name) -> Scorer:
    """Passes when the answer came after an agent loaded that skill. A plugin's prefix may be left
    out.

    For example:

        checks.used_skill("changelog")
    """

    def score(answer: Answer) -> Score:
        used = [event.name for event in answer.reported("skill")]
        return _among(skill, used, any(is_named(each, skill) for each in used), "skills used")

    return score


@kind(event="subagent")
def used_subagent(subagent: Any = True) -> Scorer:
    """Passes when the answer came after an agent started a subagent of that type or, with `true`,
    of any.

    For example:

        checks.used_subagent("reviewer")
    """
    is_any = plain(subagent) is True
    if not is_any and not (isinstance(subagent, str) and subagent):
        raise InvalidError("must be a subagent's type, or `true`. For none, add `not: true`.")

    def score(answer: Answer) -> Score:
        used = [event.name for event in answer.reported("subagent")]
        is_found = any(is_any or is_named(each, subagent) for each in used)
        return _among("a subagent" if is_any else subagent, used, is_found, "subagents")

    return score


@kind(event="hook")
def hook_fired(event: Name, *, blocked: bool | None = None) -> Scorer:
    """Passes when the answer came after one of an agent's hooks ran for that event, such as `Stop`
    or `PreToolUse:Bash`. With `blocked`, the hook must have stopped the action, or must not have.

    For example:

        checks.hook_fired("PreToolUse:Bash", blocked=True)
    """
    wanted = event
    if blocked is not None:
        wanted += " (blocked)" if blocked else " (not blocking)"

    def fits(hook: Event) -> bool:
        is_that_hook = event in (hook.name, hook.name.partition(":")[0])
        return (
            is_that_hook and not is_unstarted(hook) and blocked in (None, hook.status == "blocked")
        )

    def score(answer: Answer) -> Score:
        hooks = answer.reported("hook")
        names = [f"{each.name} ({each.status})" if each.status else each.name for each in hooks]
        return _among(wanted, names, any(map(fits, hooks)), "hooks")

    return score


@kind(event="turn")
def max_turns(most: Positive) -> Scorer:
    """Passes when the answer took at most that many turns of the model, counting those that only
    call tools.

    For example:

        checks.max_turns(5)
    """

    def score(answer: Answer) -> Score:
        turns = len(answer.reported("turn"))
        if not turns and answer.outcome.messages:
            turns = 1  # A prompt without tools or later turns is one call, and reports no event.
        if not turns:
            raise CallError('the number of turns is unknown. Report an `Event("turn")` for each.')
        return Score(
            turns <= most, None, f"took {counted(turns, 'turn')}; the limit is {most}", most, turns
        )

    return score
