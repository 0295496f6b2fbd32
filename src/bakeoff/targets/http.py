"""An HTTP endpoint."""

import re
from typing import Any, NamedTuple

from msgspec import Struct

from bakeoff.core.case import Case
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.gateway.session import CallSession
from bakeoff.providers.failures import excerpt, failure
from bakeoff.providers.http import Http, verify_headers, verify_url
from bakeoff.support import privacy
from bakeoff.support.errors import ErrorCollector, InvalidError
from bakeoff.support.jsondata import encode, parse_json, parse_path, pick, to_builtins
from bakeoff.support.template import DataTemplate, Template, in_url, render_all
from bakeoff.support.validation import Name, given_fields
from bakeoff.support.values import as_text
from bakeoff.targets.target import CallOptions, TemplatedTarget

_TEMPLATE_BRACE = re.compile(r"\{(?=[{%#])")


class HttpSpec(Struct, frozen=True):
    """The request to make for each case, and where the answer is in the reply."""

    url: Name
    method: Name | None = None
    headers: dict[str, str] | None = None
    json: Any = None
    body: str | None = None
    field: Name | None = None


class _FilledRequest(NamedTuple):
    """An `HttpSpec`, filled in for one case."""

    url: str
    headers: dict[str, str]
    body: bytes | None


class HttpTarget(TemplatedTarget):
    """An arm that makes one HTTP request for each attempt."""

    default_retries = None  # It is tried again as often as a model is.
    uses_http = True
    gives_trace = False

    def __init__(self, spec: HttpSpec, options: CallOptions) -> None:
        super().__init__(options)
        self._spec = spec
        has_body = spec.json is not None or spec.body is not None
        self._method = (spec.method or ("POST" if has_body else "GET")).upper()
        mistakes = ErrorCollector()
        if spec.json is not None and spec.body is not None:
            mistakes.add("give `json` or `body`, not both.", "body")
        if self._method not in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            mistakes.add("must be GET, POST, PUT, PATCH or DELETE.", "method")
        self._unset: InvalidError | None = None
        with mistakes.at("url"):
            self._url = Template(self._expanded(spec.url), in_url)
            privacy.remember_url(self._url.source)
            if not self._unset and not self._url.source.lower().startswith(("http://", "https://")):
                remedy = "Values are percent-encoded, so take a base address from `${VARIABLE}`."
                raise InvalidError(f"must start with http:// or https://. {remedy}")
        self._headers: dict[str, Template] = {}
        for header, value in (spec.headers or {}).items():
            privacy.remember_header_keys({header.lower(): self._expanded(value)})
            with mistakes.at("headers", header):
                self._headers[header.lower()] = self._header_template(value)
        with mistakes.at("json"):
            privacy.remember_settings(spec.json)
            self._json = DataTemplate(spec.json)
        with mistakes.at("body"):
            self._body = Template(spec.body or "")
        with mistakes.at("field"):
            self._field = parse_path(spec.field) if spec.field else None
        mistakes.raise_any()
        self._use_templates([self._url, self._body, *self._headers.values(), *self._json.templates])

    def _expanded(self, text: str) -> str:
        """A variable that is not set matters only to a live run."""
        try:
            return privacy.expand_variables(text)
        except InvalidError as error:
            self._unset = error
            return text

    def _header_template(self, written: str) -> Template:
        """A password may hold `{#` or `{%`, so a variable's value is escaped for Jinja."""

        def as_literal(variable: re.Match[str]) -> str:
            return _TEMPLATE_BRACE.sub('{{ "{" }}', self._expanded(variable[0]))

        return Template(privacy.VARIABLE.sub(as_literal, written))

    def require(self) -> None:
        if self._unset:
            raise self._unset

    def definition(self) -> dict[str, Any]:
        given = given_fields(self._spec)
        given["headers"] = privacy.public_headers(self._spec.headers or {})
        return {**privacy.without_credentials(to_builtins(given)), **self._bound_definition()}

    def address(self) -> Any:
        url = privacy.without_credentials(self._url.source)
        written = self._spec.headers or {}
        headers = {} if self._unset else privacy.header_identity(written)
        # Headers with no variable are in the definition already.
        return [url, headers] if headers and headers != privacy.public_headers(written) else url

    def request(self, case: Case) -> _FilledRequest:
        templates = self._url, self._body, *self._headers.values()
        variables = self._values(case)
        url, text, *values = render_all(templates, variables)
        headers = dict(zip(self._headers, values, strict=True))
        verify_headers(headers)
        try:
            if not self._unset:
                verify_url(url)
        except InvalidError as error:
            raise InvalidError(f"`url` {error}") from None
        if self._spec.json is not None:
            headers.setdefault("content-type", "application/json")
            return _FilledRequest(url, headers, encode(self._json.value(variables)))
        if self._spec.body is not None:
            headers.setdefault("content-type", "text/plain; charset=utf-8")
            return _FilledRequest(url, headers, text.encode(errors="replace"))
        return _FilledRequest(url, headers, None)

    async def send(self, request: _FilledRequest, http: Http, session: CallSession) -> Outcome:
        response = await http.send(self._method, *request)
        if not 200 <= response.status < 300:
            raise failure(response)
        if self._field is None:
            return Outcome(response.text)
        try:
            reply = parse_json(response.text)
            return Outcome(as_text(pick(reply, self._field)), raw=reply)
        except (ValueError, LookupError):
            message = f"the reply has no field `{self._spec.field}`: {excerpt(response.text)}"
            raise CallError(message) from None
