"""The part of an outcome that a check looks at."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import structs

from bakeoff.checks.lenient import embedded_json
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
    """What a scorer is given: the text to check, and everything that is known about it.

    A check's options narrow it, with `turn`, `file`, `field` and `extract`. Each returns a new
    answer, or raises `UnreadableError` if the part is not there.
    """

    text: str
    events: Sequence[Event]
    outcome: Outcome
    case: Case
    session: CallSession
    """A check that calls a model does so through this."""
    inputs: Callable[[], Mapping[str, Any]]
    is_lenient: bool = False
    """Whether the check should forgive the form around a class, a number or JSON."""
    is_json_number: bool = False
    """Whether the text is a number that `field` picked out of JSON."""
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
        """Show what this is an answer to: the conversation, or else the case's input."""
        return show_conversation(self.outcome) or show_values(self.inputs())

    def with_text(self, text: str, value: Any = _UNPARSED) -> "Answer":
        is_number = isinstance(value, int | float)
        return replace(self, text=text, _value=value, is_json_number=is_number)

    def leniently(self) -> "Answer":
        return replace(self, is_lenient=True)

    def turn(self, number: int) -> "Answer":
        """The reply to the user's nth turn, with the events and messages that led to it."""
        starts = [at for at, event in enumerate(self.events) if event.kind == "user"] or [0]
        if number > len(starts):
            raise CallError(f"there is no turn {number}: the case has {len(starts)}")
        events = self.events[starts[number - 1] : starts[number] if number < len(starts) else None]
        if untraced := [each for each in self.events if each.kind == "untraced"]:
            events = [*events, *untraced]  # What is unknown of the whole is unknown of each turn.
        # An app's own `answer` may differ from the text of its model's last `turn`.
        replies = [each for each in events if each.kind in ("turn", "answer")]
        text = as_text(replies[-1].output) if replies else self.text
        messages, later = list(self.outcome.messages), len(starts) - number
        user_turns = [at for at, each in enumerate(messages) if each.role == "user"]
        if 0 < later <= len(user_turns):
            # The message before the next user turn is the reply itself, so it goes too.
            del messages[user_turns[-later] - 1 :]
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

    def require_trace(self, kind: str = "tool_call") -> None:
        """Raise `CallError` if nothing is known about the steps that led to the answer.

        A model's arm always has messages. A function says that it took no step with `events=[]`,
        whereas the default, an empty tuple, says nothing.
        """
        is_known = self.events or self.outcome.messages or isinstance(self.events, list)
        # For an app that holds a conversation, bakeoff notes the turns but may see nothing inside.
        is_opaque = kind != "turn" and any(each.kind == "untraced" for each in self.events)
        if is_opaque or not is_known:
            raise CallError(
                "the arm gave no trace, so there is nothing to check. "
                "Return `Outcome(text, events=[...])`, with an empty list if nothing happened."
            )

    def reported(self, *kinds: str) -> list[Event]:
        """Return the events of those kinds. Raises `CallError` if the arm cannot say."""
        self.require_trace(kinds[0])
        for agent in self.events:
            if agent.kind == "agent" and kinds[0] in agent.output["unreported"]:
                raise CallError(f"{agent.name} does not report `{kinds[0]}` events")
        return [event for event in self.events if event.kind in kinds]

    @property
    def json(self) -> Any:
        if self._value is _UNPARSED:
            try:
                self._value = self._parse()
            except ValueError as error:
                raise UnreadableError(f"not JSON ({error}): {quote(self.text)}") from None
        return self._value

    def _parse(self) -> Any:
        try:
            return parse_json(unfenced(self.text))
        except ValueError:
            if not self.is_lenient:
                raise
        return embedded_json(self.text)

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
    """Remove a Markdown code fence that wraps the whole text."""
    bare = text.strip()
    if len(bare) >= 6 and bare.startswith("```") and bare.endswith("```"):
        return re.sub(r"\A(?:json\w*|[A-Za-z]+(?=\r?\n))", "", bare[3:-3], flags=re.IGNORECASE)
    return bare


class Pattern:
    """A user's regular expression, with a time limit on each search."""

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
        """Return the last match, or its first group if the pattern has one."""
        last = None
        try:
            for last in self._compiled.finditer(comparable(text), timeout=limits.REGEX_SECONDS):  # noqa: B007
                pass
        except TimeoutError:
            raise self._too_slow() from None
        if last is None:
            return None
        return last[1 if self._compiled.groups else 0] or ""

    def _too_slow(self) -> CallError:
        return CallError(f"/{self}/ ran past the limit of {limits.REGEX_SECONDS} s. Simplify it.")


@lru_cache(maxsize=1024)
def _compile(source: str, ignore_case: bool) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(source, regex.IGNORECASE | regex.FULLCASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise InvalidError(f"{quote(source)} is not a regular expression: {error}.") from None
