"""The `http` provider."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode

from msgspec import Struct

from bakeoff.core.outcome import CallError
from bakeoff.gateway.session import CallSession
from bakeoff.importers.parts import Part
from bakeoff.importers.promptfoo.javascript.nunjucks import Nunjucks, map_texts
from bakeoff.importers.promptfoo.javascript.values import as_json, output_text
from bakeoff.importers.promptfoo.providers.clients import (
    ProviderCall,
    UserCodeClient,
    public_config,
)
from bakeoff.importers.promptfoo.scripts import ScriptLoader, UserScript
from bakeoff.providers.failures import excerpt, failure
from bakeoff.providers.http import Http, verify_headers, verify_url
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.support.jsondata import parse_path, pick
from bakeoff.support.validation import Count, Name

FORM_TYPE = "application/x-www-form-urlencoded"
"""The content type of a body that is text, unless a header gives another."""

_PLAIN_PATH = re.compile(r"\s*(json(\.[A-Za-z_]\w*|\[\d+\])*|text);?\s*")
_HOOKS = ("transformResponse", "responseParser", "transformRequest", "validateStatus")
_UNSUPPORTED = ("request", "multipart", "auth", "signatureAuth", "tls", "session", "sessionParser")


class HttpConfig(Struct, frozen=True, rename="camel"):
    """The `config` of an HTTP provider, apart from its scripts."""

    url: Name | None = None
    method: str = "GET"
    headers: dict[str, str] = {}
    query_params: dict[str, str] = {}
    body: Any = None
    max_retries: Count | None = None


class _HttpRequest(NamedTuple):
    """A request with its templates filled in."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


class HttpClient(UserCodeClient):
    """A provider that sends each prompt to the user's HTTP endpoint."""

    uses_http = True

    def __init__(self, url: str, config: Part, nunjucks: Nunjucks, scripts: ScriptLoader) -> None:
        for key in _UNSUPPORTED:
            if key in config.value:
                config[key].unsupported("this setting of an HTTP provider is not supported.")
        self.config = config.read(HttpConfig, also=(*_HOOKS, *_UNSUPPORTED))
        self.url, self.retries = self.config.url or url, self.config.max_retries
        self._nunjucks, self._written = nunjucks, config.value
        privacy.remember_header_keys(self.config.headers)
        privacy.remember_url(self.url)
        privacy.remember_settings([self.config.body, self.config.query_params])

        def hook(part: Part, *parameters: str) -> UserScript | None:
            return scripts.transform(part, *parameters, may_be_function=True) if part else None

        reader = config["transformResponse"] or config["responseParser"]
        self.path = reader.value.strip(" ;\n") if _PLAIN_PATH.fullmatch(str(reader.value)) else None
        """Where the answer is, if finding it takes no JavaScript."""
        self._reader = None if self.path else hook(reader, "json", "text", "context")
        self._writer = hook(config["transformRequest"], "prompt", "vars", "context")
        self._accepts = hook(config["validateStatus"], "status")
        hooks = [each for each in (self._reader, self._writer, self._accepts) if each]
        self.has_scripts = bool(hooks)
        self.hook_files = [file for each in hooks for file in each.files]

    def definition(self) -> dict[str, Any]:
        headers = privacy.public_headers(self.config.headers)
        return {
            "http": privacy.without_credentials(self.url),
            **public_config(self._written),
            "headers": headers,
        }

    def verify(self, call: ProviderCall) -> None:
        self._request(call.prompt, call.context["vars"])

    def _request(self, prompt: Any, variables: Mapping[str, Any]) -> _HttpRequest:
        config, values = self.config, {**variables, "prompt": prompt}
        method, url, headers, query = self._nunjucks.render_all(
            [config.method, self.url, config.headers, config.query_params], values
        )
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query)
        headers = {name.lower(): value for name, value in headers.items()}
        verify_headers(headers)
        try:
            verify_url(url)
        except InvalidError as error:
            raise InvalidError(f"`url` {error}") from None
        if method.upper() == "GET" or config.body is None:
            return _HttpRequest(method.upper(), url, headers, None)
        is_text = isinstance(config.body, str)
        usual = FORM_TYPE if is_text else "application/json"
        if "json" in headers.setdefault("content-type", usual) or not is_text:
            body = output_text(self._json_body(prompt, values))
        else:
            body = self._nunjucks.render(config.body, values)
        return _HttpRequest(method.upper(), url, headers, body.encode(errors="replace"))

    def _json_body(self, prompt: Any, values: Mapping[str, Any]) -> Any:
        body = self.config.body
        body = (as_json(body) or body) if isinstance(body, str) else body
        if isinstance(prompt, dict) and isinstance(body, dict):
            # Only `transformRequest` can make the prompt an object.
            return body | prompt

        def filled(template: str) -> Any:
            text = self._nunjucks.render(template, values)
            return text if (data := as_json(text)) is None else data

        return map_texts(body, filled)

    async def respond(self, call: ProviderCall, http: Http, session: CallSession) -> Any:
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
