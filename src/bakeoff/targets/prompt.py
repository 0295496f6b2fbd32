"""A prompt on a model."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from bakeoff.core.case import Case
from bakeoff.core.message import Image, Message, without_image_data
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.core.run import ArmRecord
from bakeoff.gateway.calls import ModelCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.support.cells import read_cell
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import digest, to_builtins
from bakeoff.support.template import DataTemplate, Template, render_all
from bakeoff.support.validation import FromFile, Name
from bakeoff.support.values import as_text, freeze_fields
from bakeoff.support.wording import quote
from bakeoff.targets.case_messages import read_case_messages
from bakeoff.targets.conversation import Conversation, Script
from bakeoff.targets.images import read_image
from bakeoff.targets.target import Target
from bakeoff.targets.toolbox import Toolbox
from bakeoff.targets.user import SimulatedUser, UserSpec, read_turns

CASE_MESSAGES = "messages"


class Prompt(Struct, frozen=True):
    """A prompt with more than a template: a system text, a file, messages, turns or images.

    Give one of `template`, `file` and `messages`. Every text is a Jinja template, which is filled
    in with a case's values.

        Prompt("Translate: {{ text }}", system="You are a translator.")
        Prompt(file="careful.txt", system={"file": "system.txt"})
        Prompt(messages="{{ messages }}")  # the conversation in each case, as from a log
    """

    template: Name | None = None
    """The user's message."""
    file: Name | None = None
    """A file with the user's message or, if it is YAML or JSON, with a list of messages."""
    messages: Name | list[Any] | None = None
    """Each is `{"role": ..., "content": ...}`, or for short `{"user": ...}`. In place of the list
    or of one item, `"{{ messages }}"` stands for the messages that a case holds."""
    system: str | FromFile | None = None
    """A template, or `{"file": ...}` for one in a file."""
    turns: Name | list[Name] | None = None
    """What the user goes on to say, each after the model has replied."""
    images: list[Name] | None = None
    """Templates that name images or PDF files, which go with the user's first turn."""
    user: UserSpec | None = None
    """A simulated user, who talks on after any `turns`: `{"model": ..., "goal": ...}`."""

    def __post_init__(self) -> None:
        freeze_fields(self, "messages", "turns", "images", "user")


class ChatTemplate:
    """A prompt, compiled. Each message is rendered alone, so no value can add or end one.

    `messages` are pairs of a role and a template. The role `CASE_MESSAGES` marks a template that
    gives a list of messages.
    """

    def __init__(
        self,
        name: str,
        messages: Sequence[tuple[Any, Template]],
        folder: Path,
        turns: Any = None,
        images: Any = None,
        user: SimulatedUser | None = None,
    ) -> None:
        self.name, self._folder, self.user = name, folder, user
        mistakes = ErrorCollector()
        with mistakes.at("turns"):
            self._turns = DataTemplate(turns)
        with mistakes.at("images"):
            self.images = DataTemplate(images).templates
        mistakes.raise_any()
        self._set_messages(messages)

    def _set_messages(self, messages: Sequence[tuple[Any, Template]]) -> None:
        self._roles = [role for role, _ in messages]
        self._contents = [template for _, template in messages]
        self.templates = [*self._contents, *self._turns.templates, *self.images]
        if self.user:
            self.templates.append(self.user.goal)
        self.variables = frozenset(name for each in self.templates for name in each.variables)
        self.fingerprint = digest([self._roles, [each.source for each in self.templates]])[:12]
        if self.user:
            self.fingerprint = digest([self.fingerprint, self.user.fingerprint])[:12]

    @property
    def messages(self) -> list[tuple[str, str]]:
        """The role and the source of each opening message that the prompt itself writes."""
        pairs = zip(self._roles, self._contents, strict=True)
        return [(role, template.source) for role, template in pairs if role != CASE_MESSAGES]

    def with_messages(self, messages: Sequence[tuple[str, str]]) -> Self:
        """Return a copy with other opening messages, and the same turns and images.

        A case's own messages stay, before as many of the prompt's as followed them until now.
        """
        compiled = [(role, Template(source)) for role, source in messages]
        from_the_end = zip(self._roles[::-1], self._contents[::-1], strict=True)
        for following, (role, template) in enumerate(from_the_end):
            if role == CASE_MESSAGES:
                compiled.insert(max(len(compiled) - following, 0), (role, template))
        changed = copy(self)
        changed._set_messages(compiled)
        return changed

    def render(self, case: Case) -> Script:
        """Fill the prompt in for `case`, or raise `InvalidError`."""
        if CASE_MESSAGES in self._roles:
            opening = self._with_case_messages(case)
        else:
            opening = list(map(Message, self._roles, render_all(self._contents, case.values)))
        turns = read_turns(self._turns.value(case.values)) if self._turns.templates else []
        if turns and (not opening or opening[-1].role != "user"):
            opening.append(Message("user", turns.pop(0)))
        if self.images and (images := self.read_images(case)):
            if not opening:
                raise InvalidError("it has no message for the images to go with.")
            opening[-1] = replace(opening[-1], images=images)
        return Script(opening, turns, self.user.for_case(case) if self.user else None)

    def _with_case_messages(self, case: Case) -> list[Message]:
        """The prompt's own system text takes the place of any that the case's messages have."""
        dropped = ("system", "developer") if {"system", "developer"} & {*self._roles} else ()
        messages: list[Message] = []
        for role, template in zip(self._roles, self._contents, strict=True):
            if role == CASE_MESSAGES:
                held = read_case_messages(template.value(case.values))
                messages += [message for message in held if message.role not in dropped]
            else:
                messages.append(Message(role, template.text(case.values)))
        if self._roles[-1] == CASE_MESSAGES and not (self._turns.templates or self.user):
            if not messages:
                raise InvalidError("it has no messages.")
            if messages[-1].role == "assistant":
                raise InvalidError(
                    "its messages end with the assistant's, so there is nothing to answer. "
                    "`bakeoff import` parts a conversation from its last reply."
                )
        return messages

    def read_images(self, case: Case) -> list[Image]:
        """Read the images and PDF files that the prompt names for `case`."""
        named = [read_cell(template.value(case.values)) for template in self.images]
        names = [
            as_text(name).strip()
            for each in named
            for name in (each if isinstance(each, list) else [each])
        ]
        return [read_image(name, self._folder) for name in names if name]


def text_of_request(request: Any) -> str:
    """Return all the text that a rendered prompt sends."""
    if not isinstance(request, Script):
        return ""
    return "\n".join([*(message.content for message in request.opening), *request.later_turns])


class PromptTarget(Target):
    """An arm that sends one prompt to one model."""

    error_source = "provider"

    def __init__(self, route: Route, prompt: ChatTemplate) -> None:
        self.route, self.prompt = route, prompt
        self.toolbox = Toolbox(route.model)
        self.variables, self.routes = prompt.variables, [route]
        self.helper_routes = [prompt.user.route] if prompt.user else []
        self.reads_case_files = bool(prompt.images)
        self.may_meet_unreadable_pdfs = self.reads_case_files and not route.backend.takes_pdfs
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

    def refuse_pdfs(self, case: Case) -> None:
        """Raise `InvalidError` if the prompt names a PDF file for `case`."""
        try:
            files = self.prompt.read_images(case)
        except InvalidError:
            return  # This is a mistake of the prompt's, and is reported there.
        if pdf := next((file for file in files if file.is_pdf), None):
            raise InvalidError(f"this model cannot read PDF files, such as {quote(pdf.name)}.")

    def case_file_checksums(self, case: Case) -> list[str]:
        return [image.sha256 for image in self.prompt.read_images(case)]

    def record(self, arm: str) -> ArmRecord:
        settings = to_builtins(self.route.description)
        return ArmRecord(
            arm, settings.pop("model"), self.prompt.name, settings, self.prompt.fingerprint
        )

    def request(self, case: Case) -> Script:
        return self.prompt.render(case)

    async def run(self, case: Case, session: CallSession) -> Outcome:
        script, template = self.request(case), self.prompt.fingerprint
        if script.later_turns or script.goal or self.toolbox:
            conversation = Conversation(self.route, self.toolbox, template, case, session)
            return await conversation.play(script)
        messages = without_image_data(script.opening)
        try:
            reply = await session.call(ModelCall(self.route, script.opening, template))
        except CallError as error:
            error.transcript = Outcome("", messages=messages)
            raise
        return replace(reply, messages=messages, as_received=None)
