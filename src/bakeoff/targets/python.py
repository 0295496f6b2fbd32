"""A Python function, called once for each case or once for each turn of a conversation."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from bakeoff.core.case import Case
from bakeoff.core.message import Event, Message
from bakeoff.core.outcome import CallError, Outcome, added_up
from bakeoff.gateway.ask import Ask
from bakeoff.gateway.clock import CallClock
from bakeoff.gateway.session import CallSession
from bakeoff.providers.http import Http
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import digest
from bakeoff.support.privacy import without_credentials
from bakeoff.support.template import DataTemplate
from bakeoff.support.validation import Name
from bakeoff.targets.target import AppOptions, OwnCodeTarget
from bakeoff.targets.user import SimulatedUser, UserGoal, UserSpec, UserTurns, read_turns
from bakeoff.usercode.function import UserFunction
from bakeoff.usercode.results import outcome_of

if TYPE_CHECKING:
    from bakeoff.capture.attempt import Capture


class PythonOptions(AppOptions, frozen=True, kw_only=True):
    """What may stand beside `python` in an arm."""

    turns: Name | list[Name] | None = None
    """What the user says, turn by turn. The function is called for each, with `messages`."""
    user: UserSpec | None = None
    """A simulated user, who talks to the function after any `turns`."""


class PythonTarget(OwnCodeTarget):
    """An arm that calls a function with the case's values."""

    def __init__(
        self, function: UserFunction, options: PythonOptions, capture: "Capture | None" = None
    ) -> None:
        super().__init__(options, capture)
        self._function = function
        self.variables, self.reads_whole_case = function.variables, function.reads_whole_case
        self.import_error: str | None = None
        """Why the function could be imported only with placeholder keys, if so."""
        if "ask" in function.takes:
            self._keep_model_calls_instead()

    def definition(self) -> dict[str, Any]:
        bound = self._function.bound_arguments()
        return {"python": self._function.name} | ({"with": bound} if bound else {})

    def address(self) -> Any:
        # A closure may capture a port or a folder, so this cannot be held against a recording.
        # It may also capture a whole corpus, which each call's key could not afford to hold.
        captured = without_credentials(self._function.captured_values())
        return digest(captured) if captured else None

    def code_files(self) -> list[Path]:
        return self._function.files

    def require(self) -> None:
        if self.import_error:
            raise InvalidError(f"needs a key for a live run: {self.import_error}")

    def request(self, case: Case) -> Any:
        return self._function.arguments(case)

    async def send(self, request: Any, http: Http, session: CallSession) -> Outcome:
        if not self.calls_through_gateway:
            return await self._answer(request)
        clock, earlier = CallClock(), len(session.outcomes)
        with Ask(session, clock, is_async=self._function.is_async) as ask:
            if "ask" in self._function.takes:
                request = {**request, "ask": ask}
            if self.capture is None:
                return clock.charged(await self._answer(request), session.outcomes[earlier:])
            from bakeoff.capture.apps import run_function

            return await run_function(partial(self._answer, request), self.capture, session, clock)

    async def _answer(self, arguments: dict[str, Any]) -> Outcome:
        return outcome_of(await self._function.call(arguments), self._function.name)


class _ChatRequest(NamedTuple):
    """What a conversation with a function needs from one case."""

    arguments: dict[str, Any]
    turns: Sequence[str]
    goal: UserGoal | None


class PythonChatTarget(PythonTarget):
    """An arm that calls a function for each user turn, with the conversation as `messages`."""

    is_conversation = True

    def __init__(
        self,
        function: UserFunction,
        options: PythonOptions,
        user: SimulatedUser | None,
        capture: "Capture | None" = None,
    ) -> None:
        super().__init__(function, options, capture)
        if "messages" not in function.takes:
            raise InvalidError(
                f"with `turns` or `user`, `{function.name}` must take `messages`: "
                "the conversation so far, as a list of role and content."
            )
        self._turns, self._user = DataTemplate(options.turns), user
        self.templates = [*self._turns.templates, *([user.goal] if user else [])]
        self.variables |= {name for each in self.templates for name in each.variables}
        self.helper_routes = [user.route] if user else []

    def definition(self) -> dict[str, Any]:
        turns = [each.source for each in self._turns.templates]
        return super().definition() | {
            "turns": turns,
            "user": self._user and self._user.fingerprint,
        }

    def request(self, case: Case) -> _ChatRequest:
        turns = read_turns(self._turns.value(case.values)) if self._turns.templates else []
        goal = self._user.for_case(case) if self._user else None
        return _ChatRequest(self._function.arguments(case), turns, goal)

    async def run(self, case: Case, session: CallSession) -> Outcome:
        _, turns, goal = self.request(case)
        user = UserTurns(turns, goal, session)
        history: list[Message] = []
        events: list[Event] = []
        replies: list[Outcome] = []
        try:
            while (text := await user.after(history, len(replies))) is not None:
                history.append(Message("user", text))
                events.append(Event("user", input=text))
                replies.append(reply := await self._reply_to(history, case, session))
                history.append(Message("assistant", reply.text))
                events += _events_of(reply)
        except CallError as error:
            events += error.transcript.events if error.transcript else ()
            error.transcript = Outcome("", events=events, messages=history)
            raise
        return replace(added_up(replies, replies[-1]), events=events, messages=history[:-1])

    async def _reply_to(self, history: list[Message], case: Case, session: CallSession) -> Outcome:
        def messages() -> list[dict[str, str]]:
            """A fresh list each time, since a function may well add to it."""
            return [{"role": each.role, "content": each.content} for each in history]

        def arguments() -> dict[str, Any]:
            return {**self._function.arguments(case), "messages": messages()}

        return await self._call(
            arguments, self._values_read(case) | {"messages": messages()}, session
        )


def _events_of(reply: Outcome) -> list[Event]:
    """The events of one turn, which end with what the function answered."""
    events = list(reply.events)
    if not isinstance(reply.events, list) and not events:
        # Otherwise the conversation's own events would pass for a trace with no tool call.
        events.append(Event("untraced"))
    said = [event.output for event in events if event.kind in ("turn", "answer")]
    if said[-1:] != [reply.text]:
        events.append(Event("answer" if said else "turn", output=reply.text))
    return events
