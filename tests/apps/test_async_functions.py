"""Async code that `inspect` does not see as a coroutine function."""

from functools import wraps

import pytest

from bakeoff import Suite

from support.helpers import only


async def answer(q, ask):
    return await ask(q, "lab/small")


class App:
    async def __call__(self, q, ask):
        return await answer(q, ask)


@wraps(answer)
def decorated(**arguments):
    return answer(**arguments)


def delegating(q, ask):
    return answer(q, ask)


@pytest.mark.parametrize(
    ("app", "capture"),
    [(App(), False), (App(), True), (decorated, False), (decorated, True), (delegating, False)],
)
def test_it_can_await_ask(server, app, capture):
    suite = Suite(
        cases=[{"q": "Oslo"}],
        providers={"lab": {"base_url": server.url}},
        arms={"app": {"python": app, "capture": capture}},
    )
    attempt = only(suite.run().attempts)
    assert (attempt.error, attempt.output) == (None, "Oslo")
