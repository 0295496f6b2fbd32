"""The part of an outcome that a check looks at."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import structs

from bakeoff.checks.shown import show_conversation, show_values
from bakeoff.core.case import Case
from bakeoff.core.message import Event
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.tree import WorkspaceState
from bakeoff.gateway.session import CallSession
from bakeoff.support import limits
from bakeoff.support.errors import InvalidError, KeyPath
from bakeoff.support.jsondata import parse_json, pick, show_path
from bakeoff.support.values import as_text, comparable
from bakeoff.support.wording import clip, quote

if TYPE_CHECKING:
    import regex


class UnreadableError(Exception):
    """The answer lacks what the check wants to look at. That is a failure, even under `not`."""


_UNPARSED = object()


@dataclass
class Answer:
    text: str
    events: Sequence[Event]
    outcome: Outcome
    case: Case
    session: CallSession
    """For a check that calls a model."""
    inputs: Callable[[], Mapping[str, Any]]
    _value: Any = _UNPARSED

    @classmethod
    def to(
        cls,
        case: Case,
        outcome: Outcome,
        session: CallSession,
        inputs: Callable[[], Mapping[str, Any]],
    ) -> "Answer":
        return cls(outcome.text, outcome.events, outcome, case, session, inputs)

    def given(self) -> str:
        """What it is an answer to."""
        return show_conversation(self.outcome) or show_values(self.inputs())

    def with_text(self, text: str, value: Any = _UNPARSED) -> "Answer":
        return replace(self, text=text, _value=value)

    def turn(self, number: int) -> "Answer":
        """The reply to the user's nth turn, with the events and messages that led to it."""
        starts = [at for at, event in enumerate(self.events) if event.kind == "user"] or [0]
        if number > len(starts):
            raise CallError(f"there is no turn {number}: the case has {len(starts)}")
        events = self.events[starts[number - 1] : starts[number] if number < len(starts) else None]
        text = next(
            (as_text(each.output) for each in reversed(events) if each.kind == "turn"), self.text
        )
        messages, later = list(self.outcome.messages), len(starts) - number
        if later and messages:  # back to just before the reply that the next user turn followed
            del messages[
                [at for at, each in enumerate(messages) if each.role == "user"][-later] - 1 :
            ]
        outcome = structs.replace(self.outcome, text=text, events=events, messages=messages)
        return replace(self.with_text(text), events=events, outcome=outcome)

    @property
    def workspace(self) -> WorkspaceState:
        if self.outcome.workspace is None:
            raise CallError("there is no workspace to look at: only an agent leaves one")
        return self.outcome.workspace

    def file(self, path: str) -> "Answer":
        from bakeoff.workspace.workspace import final_tree, text_at

        if (text := text_at(final_tree(self.workspace), path)) is None:
            raise UnreadableError(self.lacks_file(path))
        return self.with_text(text)

    def lacks_file(self, path: str) -> str:
        changed = ", ".join(each.name for each in self.events if each.kind == "change")
        return f"there is no file {path}; the agent changed {clip(changed, 200) or 'nothing'}"

    def reported(self, *kinds: str) -> list[Event]:
        """The events of those kinds. It is an error if an agent cannot say: none is not unknown."""
        for agent in self.events:
            if agent.kind == "agent" and kinds[0] in agent.output["unreported"]:
                raise CallError(f"{agent.name} does not report `{kinds[0]}` events")
        return [event for event in self.events if event.kind in kinds]

    @property
    def json(self) -> Any:
        if self._value is _UNPARSED:
            try:
                self._value = parse_json(unfenced(self.text))
            except ValueError as error:
                raise UnreadableError(f"not JSON ({error}): {quote(self.text)}") from None
        return self._value

    def field(self, path: KeyPath) -> "Answer":
        try:
            value = pick(self.json, path)
        except LookupError:
            raise UnreadableError(f"no field `{show_path(path)}` in {quote(self.json)}") from None
        return self.with_text("null" if value is None else as_text(value), value)

    def extract(self, pattern: "Pattern") -> "Answer":
        if (found := pattern.last(self.text)) is None:
            raise UnreadableError(f"nothing to extract with /{pattern}/ from {quote(self.text)}")
        return self.with_text(found)


def unfenced(text: str) -> str:
    """What is inside a Markdown code fence that wraps the whole text."""
    bare = text.strip()
    if len(bare) >= 6 and bare.startswith("```") and bare.endswith("```"):
        return re.sub(r"\A(?:json\w*|[A-Za-z]+(?=\r?\n))", "", bare[3:-3], flags=re.IGNORECASE)
    return bare


class Pattern:
    """A user's regular expression, which may not run for ever."""

    def __init__(self, source: str, ignore_case: bool = False) -> None:
        self._compiled = _compile(comparable(source), ignore_case)

    def __str__(self) -> str:
        return self._compiled.pattern

    def first(self, text: str) -> str | None:
        try:
            match = self._compiled.search(comparable(text), timeout=limits.REGEX_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None
        return match[0] if match else None

    def last(self, text: str) -> str | None:
        """The last match: its first group, if the pattern has one."""
        last = None
        try:
            for last in self._compiled.finditer(comparable(text), timeout=limits.REGEX_SECONDS):  # noqa: B007
                pass
        except TimeoutError:
            raise self._too_slow() from None
        return last[min(self._compiled.groups, 1)] or "" if last else None

    def _too_slow(self) -> CallError:
        return CallError(f"/{self}/ ran past the limit of {limits.REGEX_SECONDS} s. Simplify it.")


@lru_cache(maxsize=1024)
def _compile(source: str, ignore_case: bool) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(source, regex.IGNORECASE | regex.FULLCASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise InvalidError(f"{quote(source)} is not a regular expression: {error}.") from None
