"""The providers that are not models: `echo`, HTTP, `exec` and scripts."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlencode

from msgspec import Struct

from bakeoff.core.outcome import CallError, Outcome, Usage, verified
from bakeoff.gateway.calls import RecordingKey, TargetCall
from bakeoff.gateway.route import Route
from bakeoff.gateway.session import CallSession
from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.jsvalues import output_text, to_json
from bakeoff.importers.promptfoo.nunjucks import Nunjucks, map_texts
from bakeoff.importers.promptfoo.prompts import as_json
from bakeoff.importers.promptfoo.scripts import Script, Scripts
from bakeoff.providers.failures import excerpt, failure
from bakeoff.providers.http import Http, verify_headers, verify_url
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_path, pick
from bakeoff.support.validation import Count, Name
from bakeoff.support.wording import quote
from bakeoff.targets.command import CommandOptions, CommandTarget
from bakeoff.usercode.function import code_fingerprint

_PLAIN_PATH = re.compile(r"\s*(json(\.[A-Za-z_]\w*|\[\d+\])*|text);?\s*")


class Call(NamedTuple):
    prompt: str
    context: Mapping[str, Any]
    config: Mapping[str, Any]
    """What the prompt and the test add to the provider's own."""
    template: str = ""
    accept: Callable[[Outcome], object] | None = None


class Reply(NamedTuple):
    outcome: Outcome
    response: Mapping[str, Any]
    """As a provider's script gives it: `output`, and perhaps `metadata` and more."""


class Caller(ABC):
    uses_http: ClassVar[bool] = False
    files: Sequence[Path] = ()

    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """In terms that hold on any machine."""

    def routes(self, config: Mapping[str, Any]) -> list[Route]:
        return []

    def require(self) -> None:  # noqa: B027
        """Raise `InvalidError` if this machine lacks something."""

    def verify(self, call: Call) -> None:  # noqa: B027
        """Raise `InvalidError` if the call could not be made."""

    @abstractmethod
    async def call(self, call: Call, session: CallSession) -> Reply: ...


class OwnCaller(Caller):
    """Like an arm of the user's own code, it is recorded but not cached."""

    retries: int | None = 0
    timeout: float | None = None

    @abstractmethod
    async def respond(self, call: Call, http: Http, session: CallSession) -> Any: ...

    async def call(self, call: Call, session: CallSession) -> Reply:
        async def send(http: Http) -> Outcome:
            return outcome_of(await self.respond(call, http, session))

        to = {**self.definition(), "code": code_fingerprint(self.files)}
        question = RecordingKey(to, [call.prompt, call.context["vars"], call.config], call.template)
        outcome = await session.call(TargetCall(send, self.timeout, self.retries, question, None))
        return Reply(outcome, outcome.as_received or {"output": outcome.text})


def outcome_of(response: Any) -> Outcome:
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


class Echo(Caller):
    def definition(self) -> dict[str, Any]:
        return {"echo": True}

    async def call(self, call: Call, session: CallSession) -> Reply:
        return given_reply(call.prompt)


def given_reply(output: Any) -> Reply:
    """An answer that took no call."""
    return Reply(Outcome(output_text(output), cost_usd=0.0, latency_ms=0.0), {"output": output})


class ScriptCaller(OwnCaller):
    def __init__(self, script: Script, options: dict[str, Any]) -> None:
        self._script, self._options, self.files = script, options, script.files

    def definition(self) -> dict[str, Any]:
        return {"script": self._options["id"], "config": _public(self._options["config"])}

    async def respond(self, call: Call, http: Http, session: CallSession) -> Any:
        if self._script.is_python:
            return await self._script(call.prompt, self._options, call.context)
        return await self._script(call.prompt, call.context)


class ExecCaller(OwnCaller):
    def __init__(self, command: str, options: dict[str, Any], folder: Path) -> None:
        self.words = [
            "".join(word) for word in re.findall(r""""(.*?)"|'(.*?)'|([^\s"']+)""", command)
        ]
        if not self.words:
            raise InvalidError("needs a command after `exec:`.")
        self._command = CommandTarget(self.words[:1], CommandOptions(), folder)
        self._options = options
        self.files = [folder / word for word in self.words if not Path(word).is_absolute()]

    def definition(self) -> dict[str, Any]:
        return {"exec": self.words, "config": _public(self._options["config"])}

    def require(self) -> None:
        self._command.require()

    async def respond(self, call: Call, http: Http, session: CallSession) -> Any:
        self.require()  # a judge's is not asked beforehand
        arguments = [*self.words[1:], call.prompt, to_json(self._options), to_json(call.context)]
        outcome = await self._command.send(["", *arguments], http, session)
        return {"output": re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", outcome.text).strip()}


def _public(config: Mapping[str, Any]) -> Any:
    return privacy.scrub({k: v for k, v in config.items() if k not in ("basePath", "apiKey")})


_HOOKS = ("transformResponse", "responseParser", "transformRequest", "validateStatus")
_UNSUPPORTED = ("request", "multipart", "auth", "signatureAuth", "tls", "session", "sessionParser")


class HttpConfig(Struct, frozen=True, rename="camel"):
    url: Name | None = None
    method: str = "GET"
    headers: dict[str, str] = {}
    query_params: dict[str, str] = {}
    body: Any = None
    max_retries: Count | None = None


class _Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


class HttpCaller(OwnCaller):
    uses_http = True

    def __init__(self, url: str, config: Part, nunjucks: Nunjucks, scripts: Scripts) -> None:
        for key in filter(config.value.__contains__, _UNSUPPORTED):
            config[key].unsupported("this setting of an HTTP provider is not supported.")
        self.config = config.read(HttpConfig, also=(*_HOOKS, *_UNSUPPORTED))
        self.url, self.retries = self.config.url or url, self.config.max_retries
        self._nunjucks, self._written = nunjucks, config.value
        privacy.remember_header_keys(self.config.headers)

        def hook(part: Part, *parameters: str) -> Script | None:
            return scripts.transform(part, *parameters, may_be_function=True) if part else None

        reader = config["transformResponse"] or config["responseParser"]
        self.path = reader.value.strip(" ;\n") if _PLAIN_PATH.fullmatch(str(reader.value)) else None
        """Where the answer is, if finding it takes no JavaScript."""
        self._reader = None if self.path else hook(reader, "json", "text", "context")
        self._writer = hook(config["transformRequest"], "prompt", "vars", "context")
        self._accepts = hook(config["validateStatus"], "status")
        self.has_scripts = bool(self._reader or self._writer or self._accepts)

    def definition(self) -> dict[str, Any]:
        headers = privacy.public_headers(self.config.headers)
        return {"http": privacy.scrub(self.url), **_public(self._written), "headers": headers}

    def verify(self, call: Call) -> None:
        self._request(call.prompt, call.context["vars"])

    def _request(self, prompt: Any, variables: Mapping[str, Any]) -> _Request:
        config, values = self.config, {**variables, "prompt": prompt}
        method, url, headers, query = self._nunjucks.render_all(
            [config.method, self.url, config.headers, config.query_params], values
        )
        url += ("&" if "?" in url else "?") + urlencode(query) if query else ""
        headers = {name.lower(): value for name, value in headers.items()}
        verify_headers(headers)
        try:
            verify_url(url)
        except InvalidError as error:
            raise InvalidError(f"`url` {error}") from None
        if method.upper() == "GET" or config.body is None:
            return _Request(method.upper(), url, headers, None)
        is_text = isinstance(config.body, str)
        usual = "application/x-www-form-urlencoded" if is_text else "application/json"
        if "json" in headers.setdefault("content-type", usual) or not is_text:
            body = output_text(self._json_body(prompt, values))
        else:
            body = self._nunjucks.render(config.body, values)
        return _Request(method.upper(), url, headers, body.encode(errors="replace"))

    def _json_body(self, prompt: Any, values: Mapping[str, Any]) -> Any:
        body = self.config.body
        body = (as_json(body) or body) if isinstance(body, str) else body
        if isinstance(prompt, dict) and isinstance(body, dict):  # from `transformRequest`
            return body | prompt

        def filled(template: str) -> Any:
            text = self._nunjucks.render(template, values)
            return text if (data := as_json(text)) is None else data

        return map_texts(body, filled)

    async def respond(self, call: Call, http: Http, session: CallSession) -> Any:
        prompt, variables = call.prompt, call.context["vars"]
        if self._writer:
            prompt = await self._writer(prompt, variables, call.context)
        response = await http.send(*self._request(prompt, variables))
        # promptfoo checks the body whatever the status. An outage, though, is no answer.
        is_answer = response.status != 429 and response.status < 500
        if not (await self._accepts(response.status) if self._accepts else is_answer):
            raise failure(response)
        data = None
        with suppress(ValueError):
            data = json.loads(response.text)
        if self._reader:
            about = {
                "status": response.status,
                "headers": {k.lower(): v for k, v in response.headers.items()},
            }
            found = await self._reader(data, response.text, {"response": about})
        elif self.path:
            found = _follow(self.path, data, response.text)
        else:
            return {"output": response.text if data in (None, "", 0) else data}
        is_response = isinstance(found, dict) and found.keys() & {"output", "error"}
        return found if is_response else {"output": found}


def _follow(path: str, data: Any, text: str) -> Any:
    try:
        return pick({"json": data, "text": text}, parse_path(path))
    except LookupError:
        raise CallError(f"the reply has no `{path}`: {excerpt(text)}") from None
