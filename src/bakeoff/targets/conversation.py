"""Plays a case's user turns in order, answering the model's tool calls on the way."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.core.case import Case
from bakeoff.core.message import Event, Message, show_open_calls, without_image_data
from bakeoff.core.outcome import CallError, Outcome, added_up
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.targets.toolbox import Toolbox
from bakeoff.targets.user import UserGoal, UserTurns

DEFAULT_MAX_TURNS = 10


class Script(Struct, frozen=True):
    """A prompt, filled in for one case."""

    opening: Sequence[Message]
    """Up to and including the first thing that the user says, unless a simulated user begins."""
    later_turns: Sequence[str]
    goal: UserGoal | None = None
    """The simulated user who goes on after those turns, if any."""


class Conversation:
    """One attempt of a prompt on a model, from the first user turn to the last reply."""

    def __init__(
        self, route: Route, toolbox: Toolbox, template: str, case: Case, session: CallSession
    ) -> None:
        self._route, self._toolbox, self._template = route, toolbox, template
        self._case, self._session = case, session
        self._history: list[Message] = []
        self._events: list[Event] = []

    async def play(self, script: Script) -> Outcome:
        """The last reply, with the whole conversation. An error keeps what came before it."""
        self._history += script.opening
        try:
            return await self._play(script)
        except CallError as error:
            error.transcript = Outcome("", events=self._events, messages=self._shown_history())
            raise

    def _shown_history(self) -> list[Message]:
        return [replace(each, as_received=None) for each in without_image_data(self._history)]

    async def _play(self, script: Script) -> Outcome:
        user = UserTurns(script.later_turns, script.goal, self._session)
        if script.goal and not (self._history and self._history[-1].role in ("user", "tool")):
            self._history.append(Message("user", await user.after(self._history, 0) or ""))
        reply, turns_taken = await self._respond(), 1
        while reply.finish not in ("max_turns", "malformed"):
            said = Message(
                "assistant", reply.text or reply.refusal or show_open_calls(reply.events)
            )
            if (text := await user.after([*self._history, said], turns_taken)) is None:
                break
            self._history += [said, Message("user", text)]
            reply, turns_taken = await self._respond(), turns_taken + 1
        return replace(
            added_up(self._session.outcomes, reply),
            events=self._events,
            messages=self._shown_history(),
            as_received=None,
        )

    async def _respond(self) -> Outcome:
        """The model's answer to the last user turn, after as many tool calls as it needs."""
        self._events.append(Event("user", input=self._history[-1].content))
        route = self._route
        for _ in range(route.model.max_turns or DEFAULT_MAX_TURNS):
            reply = await self._session.call(ModelCall(route, list(self._history), self._template))
            self._events.append(Event("turn", output=reply.text))
            calls = [event for event in reply.events if event.kind == "tool_call"]
            if not calls or not self._toolbox.answers(calls, is_dry=self._session.is_dry):
                self._events += reply.events
                return reply
            answered = [await self._answer(call) for call in calls]
            self._history.append(
                Message("assistant", reply.text, tool_calls=calls, as_received=reply.as_received)
            )
            self._history.append(Message("tool", "", tool_calls=answered))
            # Otherwise a forced call would be forced for ever.
            route = self._route.variant(tool_choice=None)
        return replace(reply, finish="max_turns")

    async def _answer(self, call: Event) -> Event:
        """Run a tool. Its call is in the trace first, so that it stays there if the tool breaks."""
        self._events.append(call)
        self._events[-1] = await self._toolbox.answer(call, self._case)
        return self._events[-1]
