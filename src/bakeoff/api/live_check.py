"""`validate --live`: one small real call to each model and judge, to find what a run would meet."""

import asyncio
from functools import partial

from msgspec import Struct

from bakeoff.core.message import Message
from bakeoff.core.model import Request
from bakeoff.core.outcome import CallError, FailureKind, Outcome, separate_reasoning
from bakeoff.core.run import Selection
from bakeoff.engine.blocking import run_blocking
from bakeoff.gateway.route import Route
from bakeoff.gateway.time_limit import TimeLimit
from bakeoff.providers.http import Http
from bakeoff.suite.document import Document
from bakeoff.suite.planner import plan_suite
from bakeoff.support.errors import InvalidError, Problem
from bakeoff.support.jsondata import digest
from bakeoff.support.wording import dollars

_PROMPT = [Message("user", "Reply with the word OK.")]
_CAUSES: dict[FailureKind, tuple[str, str]] = {
    "auth": ("the key was refused", "Check the key, and that it may use this model."),
    "quota": ("the account cannot pay", "Add credit, or raise the account's limit."),
    "not_found": ("the model was not found", "Check its name: `bakeoff models` lists ids."),
    "unreachable": ("the server cannot be reached", "Check its address and any proxy."),
    "rate_limit": ("the call was rate-limited", "Try again in a minute."),
    "server": ("the server failed", "Try again, and check `protocol` and the address."),
}
_REJECTED = "the request was rejected", "Change the model name or the setting that this names."


class ModelCheck(Struct, frozen=True):
    """What one real call showed about a model, with the settings that the suite gives it."""

    model: str
    summary: str | None
    """What works, if the model answered."""
    problems: list[Problem]


def check_models(document: Document) -> list[ModelCheck]:
    """Call each of a valid suite's models once. Nothing is cached, stored or retried."""
    plan = plan_suite(document, Selection())
    routes = [each for route in plan.routes for each in route.variants or [route]]
    distinct = {digest([each.description, each.model.headers]): each for each in routes}
    return run_blocking(lambda: _check_all(list(distinct.values())))


async def _check_all(routes: list[Route]) -> list[ModelCheck]:
    # Downloads and cloud logins block, so they come before any call is timed.
    unready = {route: check for route in routes if (check := _why_unready(route))}
    http = Http()
    try:
        http.open()
        ready = [route for route in routes if route not in unready]
        checks = await asyncio.gather(*(_check(route, http) for route in ready))
    finally:
        await http.close()
    found = unready | dict(zip(ready, checks, strict=True))
    return [found[route] for route in routes]


def _why_unready(route: Route) -> ModelCheck | None:
    try:
        route.backend.require()
        route.backend.prepare()
    except InvalidError as error:
        return _failed(route, str(error))
    return None


async def _check(route: Route, http: Http) -> ModelCheck:
    messages = _PROMPT * 2 if route.backend.embeds else _PROMPT
    request = Request(route.name_at_vendor, messages, route.model)
    try:
        send = partial(route.backend.complete, request, http)
        reply = await TimeLimit(route.model.timeout).call(send)
    except CallError as error:
        cause, remedy = _CAUSES.get(error.kind, _REJECTED)
        return _failed(route, f"{cause}: {str(error).rstrip('.')}. {remedy}")
    reply = route.priced(separate_reasoning(reply))
    name = route.model.model
    warnings = [Problem(f"{name}: {each}", severity="warning") for each in _warnings(route, reply)]
    return ModelCheck(name, _summary(reply), warnings)


def _failed(route: Route, message: str) -> ModelCheck:
    return ModelCheck(route.model.model, None, [Problem(f"{route.model.model}: {message}")])


def _summary(reply: Outcome) -> str:
    said = ["the key, the model name and the settings work"]
    if reply.model:
        said.append(f"{reply.model} answered")
    if reply.usage and None not in (reply.usage.input_tokens, reply.usage.output_tokens):
        said.append(f"{reply.usage.input_tokens:,} tokens in and {reply.usage.output_tokens:,} out")
    if reply.cost_usd is not None:
        said.append(f"cost {dollars(reply.cost_usd)}")
    return "; ".join(said)


def _warnings(route: Route, reply: Outcome) -> list[str]:
    found = []
    if reply.finish == "length" and not reply.text.strip():
        found.append("the token limit ran out before even a one-word answer. Raise `max_tokens`.")
    if reply.finish == "refusal":
        found.append(f"it refused a harmless prompt ({reply.refusal or 'no reason given'}).")
    if not reply.usage or reply.usage.output_tokens is None:
        remedy = " Try it without `stream`." if route.model.stream else ""
        found.append(f"the reply has no token counts, so tokens will show as unknown.{remedy}")
    elif reply.cost_usd is None:
        found.append(
            "it has no price, so its cost will show as unknown. "
            "Give it `price: {input: ..., output: ...}`, in USD per million tokens."
        )
    return found
