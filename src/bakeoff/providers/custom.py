"""A provider that the user wrote."""

from collections.abc import Awaitable
from typing import Any, Protocol

from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError, Outcome, outcome_of
from bakeoff.providers.backend import Backend
from bakeoff.providers.failures import failure
from bakeoff.providers.http import Http, Response
from bakeoff.support.errors import InvalidError
from bakeoff.usercode.function import UserFunction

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
    def complete(self, request: Request) -> str | Outcome | Awaitable[str | Outcome]:
        """Answer once. bakeoff adds the cache, the retries, the time limit and the price."""


class CustomModel(Backend):
    reports_cost = True  # as far as anyone can know beforehand

    def __init__(self, name: str, provider: Provider) -> None:
        self._name, self._provider = name, provider
        self._complete = UserFunction(provider.complete)
        if len(self._complete.takes) != 1:
            raise InvalidError(
                f"`complete` of provider `{name}` must take one parameter, the request."
            )

    def identity(self) -> Any:
        return ["custom", self._name, type(self._provider).__qualname__]

    def account(self) -> Any:
        return id(self._provider)

    async def complete(self, request: Request, http: Http) -> Outcome:
        try:
            result = await self._complete.call(dict.fromkeys(self._complete.takes, request))
        except CallError as error:
            cause = error.__cause__
            # The names that the vendors' SDKs and the common HTTP clients use.
            holders = (cause, response := getattr(cause, "response", None))
            statuses = (
                getattr(each, name, None) for each in holders for name in ("status_code", "status")
            )
            if status := next((each for each in statuses if isinstance(each, int)), None):
                given = getattr(cause if response is None else response, "headers", None) or {}
                headers = {str(name).lower(): str(given[name]) for name in given}
                like = failure(Response(status, headers, str(error).encode(errors="replace"), []))
                error.kind, error.retry_after = like.kind, like.retry_after
            elif not isinstance(cause, _BUGS):
                error.kind = "server"
            raise
        return outcome_of(result, self._complete.name)
