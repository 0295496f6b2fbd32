"""A prompt on a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.core.case import Case
from bakeoff.core.message import Image, Message
from bakeoff.core.outcome import Outcome
from bakeoff.core.run import ArmRecord
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.template import DataTemplate, Template, render_all
from bakeoff.support.validation import FromFile, Name
from bakeoff.support.values import as_text, freeze_fields
from bakeoff.support.wording import quote
from bakeoff.targets.conversation import Conversation, Script
from bakeoff.targets.images import read_image
from bakeoff.targets.target import Target
from bakeoff.targets.toolbox import Toolbox


class Prompt(Struct, frozen=True):
    """One of `template`, `file` and `messages`, and optionally a `system` text before it."""

    template: Name | None = None
    file: Name | None = None
    messages: list[Any] | None = None
    """Each is `{"role": ..., "content": ...}`, or for short `{"user": ...}`."""
    system: str | FromFile | None = None
    """A template, or `{"file": ...}` for one in a file."""
    turns: Name | list[Name] | None = None
    """What the user goes on to say, each after the model has replied."""
    images: list[Name] | None = None
    """Templates that name image files, which go with the user's first turn."""

    def __post_init__(self) -> None:
        freeze_fields(self, "messages", "turns", "images")


class ChatTemplate:
    """A prompt, compiled. Each message is rendered alone, so no value can add or end one."""

    def __init__(
        self,
        name: str,
        messages: Sequence[tuple[Any, Template]],
        folder: Path,
        turns: Any = None,
        images: Any = None,
    ) -> None:
        self.name, self._folder = name, folder
        self._roles = [role for role, _ in messages]
        self._contents = [template for _, template in messages]
        mistakes = ErrorCollector()
        with mistakes.at("turns"):
            self._turns = DataTemplate(turns)
        with mistakes.at("images"):
            self.images = DataTemplate(images).templates
        mistakes.raise_any()
        self.templates = [*self._contents, *self._turns.templates, *self.images]
        self.variables = frozenset(name for each in self.templates for name in each.variables)
        self.fingerprint = digest([self._roles, [each.source for each in self.templates]])[:12]

    def render(self, case: Case) -> Script:
        opening = list(map(Message, self._roles, render_all(self._contents, case.values)))
        turns = _user_turns(self._turns.value(case.values)) if self._turns.templates else []
        if turns and (not opening or opening[-1].role != "user"):
            opening.append(Message("user", turns.pop(0)))
        if self.images and (images := self._read_images(case)):
            opening[-1] = replace(opening[-1], images=images)
        return Script(opening, turns)

    def _read_images(self, case: Case) -> list[Image]:
        named = [read_cell(template.value(case.values)) for template in self.images]
        names = [
            as_text(name).strip()
            for each in named
            for name in (each if isinstance(each, list) else [each])
        ]
        return [read_image(name, self._folder) for name in names if name]


def _user_turns(value: Any) -> list[str]:
    """Read a list of turns, a cell that holds one, or a single turn."""
    if isinstance(listed := read_cell(value), list):
        value = listed
    turns = value if isinstance(value, list) else [value]
    if not turns or not all(isinstance(turn, str | int | float) and turn != "" for turn in turns):
        raise InvalidError(f"`turns` must be a list of what the user says, not {quote(value)}.")
    return [as_text(turn) for turn in turns]


class PromptTarget(Target):
    error_source = "provider"

    def __init__(self, route: Route, prompt: ChatTemplate) -> None:
        self.route, self.prompt = route, prompt
        self.toolbox = Toolbox(route.model)
        self.variables, self.routes = prompt.variables, [route]
        if prompt.images and not route.backend.takes_images:
            raise InvalidError(f"this model cannot see the images of prompt `{prompt.name}`.")

    def definition(self) -> dict[str, Any]:
        answers = [tool.result for tool in self.route.model.tools or ()]
        return {
            **self.route.description,
            "prompt": self.prompt.fingerprint,
            "tool_results": answers,
        }

    def code_files(self) -> list[Path]:
        return [file for function in self.toolbox.functions.values() for file in function.files]

    def record(self, arm: str) -> ArmRecord:
        settings = to_builtins(self.route.description)
        return ArmRecord(
            arm, settings.pop("model"), self.prompt.name, settings, self.prompt.fingerprint
        )

    def request(self, case: Case) -> Script:
        return self.prompt.render(case)

    async def run(self, case: Case, session: CallSession) -> Outcome:
        conversation = Conversation(
            self.route, self.toolbox, self.prompt.fingerprint, case, session
        )
        return await conversation.play(self.request(case))
