"""The interface for calling a provider, and the `echo`, `exec` and script providers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from bakeoff.core.identity import RecordingKey, code_fingerprint
from bakeoff.core.outcome import CallError, Outcome, Usage, verified
from bakeoff.gateway.calls import TargetCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.importers.promptfoo.javascript.values import output_text, to_json
from bakeoff.importers.promptfoo.scripts import UserScript
from bakeoff.providers.http import Http
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.support.system import find_program, is_batch_file
from bakeoff.support.wording import quote
from bakeoff.targets.command import CommandOptions, CommandTarget


class ProviderCall(NamedTuple):
    """One call to a provider: the rendered prompt, and the `context` that scripts get."""

    prompt: str
    context: Mapping[str, Any]
    config: Mapping[str, Any]
    """The settings that the prompt and the test add to the provider's own."""
    template: str = ""
    """A fingerprint of the prompt before it was rendered."""
    accept: Callable[[Outcome], object] | None = None
    """Raises if a judge's reply is unusable, so that the reply is not cached."""


class ProviderReply(NamedTuple):
    """A provider's answer, in bakeoff's form and in promptfoo's."""

    outcome: Outcome
    response: Mapping[str, Any]
    """promptfoo's form: `output`, and perhaps `metadata` and more."""


class ProviderClient(ABC):
    """Calls one kind of provider."""

    uses_http: ClassVar[bool] = False
    files: Sequence[Path] = ()

    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """What the config says of the provider, in terms that hold on any machine."""

    def routes(self, config: Mapping[str, Any]) -> list[Route]:
        """The models that it calls, given a prompt's or a test's further settings."""
        return []

    def require(self) -> None:  # noqa: B027
        """Raise `InvalidError` if this machine lacks something."""

    def verify(self, call: ProviderCall) -> None:  # noqa: B027
        """Raise `InvalidError` if the call could not be made."""

    @abstractmethod
    async def call(self, call: ProviderCall, session: CallSession) -> ProviderReply:
        """Make the call through `session`."""


class UserCodeClient(ProviderClient):
    """A provider that runs the user's code or service. Its calls are recorded, not cached."""

    retries: int | None = 0
    timeout: float | None = None
    hook_files: Sequence[Path] = ()
    """The scripts that shape a request or a reply, and so belong in a recording's key."""

    @abstractmethod
    async def respond(self, call: ProviderCall, http: Http, session: CallSession) -> Any:
        """Get the response in promptfoo's form, such as `{"output": ...}`."""

    @cached_property
    def _code(self) -> str | None:
        return code_fingerprint([*self.files, *self.hook_files])

    async def call(self, call: ProviderCall, session: CallSession) -> ProviderReply:
        async def send(http: Http) -> Outcome:
            return outcome_of(await self.respond(call, http, session))

        to = {**self.definition(), "code": self._code}
        question = RecordingKey(to, [call.prompt, call.context["vars"], call.config], call.template)
        outcome = await session.call(TargetCall(send, self.timeout, self.retries, question, None))
        return ProviderReply(outcome, outcome.as_received or {"output": outcome.text})


def outcome_of(response: Any) -> Outcome:
    """Turn a response in promptfoo's form into an outcome, or raise its `error`."""
    if not isinstance(response, dict):
        raise CallError(f"the provider returned {quote(response)}, not {{output: ...}}")
    if error := response.get("error"):
        raise CallError(output_text(error))
    if (output := response.get("output")) is None:
        raise CallError("the provider returned no `output`")
    tokens = response.get("tokenUsage")
    usage = (
        Usage(tokens.get("prompt"), tokens.get("completion")) if isinstance(tokens, dict) else None
    )
    finish: Any = "refusal" if response.get("isRefusal") is True else None
    outcome = Outcome(
        output_text(output), usage, response.get("cost"), finish=finish, as_received=response
    )
    try:
        return verified(outcome)
    except ValueError as error:
        raise CallError(f"the provider's `tokenUsage` or `cost` is unusable: {error}") from None


class EchoClient(ProviderClient):
    """The `echo` provider, whose answer is the prompt."""

    def definition(self) -> dict[str, Any]:
        return {"echo": True}

    async def call(self, call: ProviderCall, session: CallSession) -> ProviderReply:
        return given_reply(call.prompt)


def given_reply(output: Any) -> ProviderReply:
    """The reply for an answer that took no call."""
    return ProviderReply(
        Outcome(output_text(output), cost_usd=0.0, latency_ms=0.0), {"output": output}
    )


class ScriptClient(UserCodeClient):
    """A provider in a Python, JavaScript or TypeScript file."""

    def __init__(self, script: UserScript, options: dict[str, Any]) -> None:
        self._script, self._options, self.files = script, options, script.files

    def definition(self) -> dict[str, Any]:
        return {"script": self._options["id"], "config": public_config(self._options["config"])}

    async def respond(self, call: ProviderCall, http: Http, session: CallSession) -> Any:
        if self._script.is_python:
            return await self._script(call.prompt, self._options, call.context)
        return await self._script(call.prompt, call.context)


class ExecClient(UserCodeClient):
    """An `exec:` provider: a command that gets the prompt, options and context as arguments."""

    def __init__(self, command: str, options: dict[str, Any], folder: Path) -> None:
        self.words = [
            "".join(word) for word in re.findall(r""""(.*?)"|'(.*?)'|([^\s"']+)""", command)
        ]
        if not self.words:
            raise InvalidError("needs a command after `exec:`.")
        self._command = CommandTarget(self.words[:1], CommandOptions(), folder)
        self._options, self._folder = options, folder
        self.files = [folder / word for word in self.words if not Path(word).is_absolute()]

    def definition(self) -> dict[str, Any]:
        return {"exec": self.words, "config": public_config(self._options["config"])}

    def require(self) -> None:
        self._command.require()
        program = find_program(self.words[0], self._folder)
        if program and is_batch_file(program):
            raise InvalidError(
                f"Windows runs `{self.words[0]}` through cmd.exe, which would run a prompt's text "
                "as a command. Name the real program, as in `exec: node cli.js`."
            )

    async def respond(self, call: ProviderCall, http: Http, session: CallSession) -> Any:
        # When this provider is a judge, nothing has looked for its program yet.
        self.require()
        arguments = [*self.words[1:], call.prompt, to_json(self._options), to_json(call.context)]
        outcome = await self._command.send(["", *arguments], http, session)
        return {"output": re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", outcome.text).strip()}


def public_config(config: Mapping[str, Any]) -> Any:
    """A provider's settings without its key and this machine's path."""
    return privacy.without_credentials(
        {k: v for k, v in config.items() if k not in ("basePath", "apiKey")}
    )
