"""A provider that the user wrote."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from bakeoff.core.identity import code_fingerprint
from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError, Outcome
from bakeoff.providers.backend import Backend
from bakeoff.providers.failures import failure
from bakeoff.providers.http import Http, Response
from bakeoff.support import privacy
from bakeoff.support.errors import InvalidError
from bakeoff.usercode.function import UserFunction
from bakeoff.usercode.results import outcome_of

_BUGS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    NotImplementedError,
    TypeError,
    ValueError,
)


class Provider(Protocol):
    """A source of answers that you write yourself, for a model that bakeoff cannot reach.

    class Shouter:
        def complete(self, request: Request) -> str:
            return request.messages[-1].content.upper()

    Suite(providers={"mine": Shouter()}, models=["mine/v1"], ...)
    """

    def complete(self, request: Request) -> str | Outcome | Awaitable[str | Outcome]:
        """Answer once. bakeoff adds the cache, the retries, the time limit and the price."""


class CustomProvider(NamedTuple):
    """A user's provider, and the arguments under `with` that it was created with."""

    provider: Provider
    arguments: Mapping[str, Any]


class CustomModel(Backend):
    """The backend that calls a user's provider, and sorts its exceptions as HTTP errors are."""

    reports_cost = True  # Whether it does cannot be known before it is called.

    def __init__(self, name: str, custom: CustomProvider) -> None:
        self._name, (self._provider, self._arguments) = name, custom
        self._complete = UserFunction(self._provider.complete)
        if len(self._complete.takes) != 1:
            raise InvalidError(
                f"`complete` of provider `{name}` must take one parameter, the request."
            )

    def identity(self) -> Any:
        code = code_fingerprint(self._complete.files)
        return ["custom", self._name, type(self._provider).__qualname__, code]

    def definition(self) -> dict[str, Any]:
        return {"with": privacy.without_credentials(self._arguments)} if self._arguments else {}

    def account(self) -> Any:
        return id(self._provider)

    async def complete(self, request: Request, http: Http) -> Outcome:
        try:
            result = await self._complete.call(dict.fromkeys(self._complete.takes, request))
        except CallError as error:
            if response := _response_behind(error):
                like = failure(response)
                error.kind, error.retry_after = like.kind, like.retry_after
                error.concerns_model = like.concerns_model
            elif not isinstance(error.__cause__, _BUGS):
                error.kind = "server"
            raise
        return outcome_of(result, self._complete.name)


def _response_behind(error: CallError) -> Response | None:
    """The HTTP failure that made a provider raise, if its exception tells of one."""
    cause = error.__cause__
    response = getattr(cause, "response", None)
    # The vendors' SDKs and the common HTTP clients keep the status under these names.
    names = ("status_code", "status")
    statuses = (getattr(holder, name, None) for holder in (cause, response) for name in names)
    if not (status := next((each for each in statuses if isinstance(each, int)), None)):
        return None
    headers = {}
    with suppress(TypeError, ValueError):  # They are neither a mapping nor pairs.
        given = dict(getattr(cause if response is None else response, "headers", ()))
        headers = {str(name).lower(): str(value) for name, value in given.items()}
    return Response(status, headers, str(error).encode(errors="replace"), [])
