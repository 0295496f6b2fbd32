"""Each try has the whole of its `timeout` and no more, whatever other tries are under way."""

import asyncio
import selectors

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bakeoff import Suite

from support.helpers import only

TIMEOUT = 10


class SkippingSelector(selectors.DefaultSelector):
    """Adds each wait to `now` in place of waiting."""

    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(None if timeout is None else 0)


class SkippingLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock jumps to the next timer, so that times are exact."""

    def __init__(self):
        self.selector = SkippingSelector()
        super().__init__(self.selector)

    def time(self):
        return self.selector.now


def run_sleepers(cases, concurrency, retries=0):
    """Each case lists how long its tries sleep. Gives the attempts, and each try's start and end."""
    left, spans = [iter(tries) for tries in cases], [[] for _ in cases]

    async def sleeper(n: int):
        clock = asyncio.get_running_loop().time
        started = clock()
        try:
            await asyncio.sleep(next(left[n]))
        finally:
            spans[n].append((started, clock()))
        return "awake"

    suite = Suite(
        cases=[{"n": n} for n in range(len(cases))],
        arms={"app": {"python": sleeper, "timeout": TIMEOUT, "retries": retries}},
        checks=[{"equals": "awake"}],
        concurrency=concurrency,
    )
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        return list(runner.run(suite.arun()).attempts), spans


def test_of_calls_that_overlap_only_the_slow_ones_time_out_each_at_its_own_deadline():
    attempts, spans = run_sleepers([[3], [99], [9], [99], [9], [11], [1]], concurrency=2)
    assert [(each.status, only(span)) for each, span in zip(attempts, spans, strict=True)] == [
        ("pass", (0, 3)),
        ("error", (0, 10)),
        ("pass", (3, 12)),  # It outlives the deadlines of both calls before it.
        ("error", (10, 20)),
        ("pass", (12, 21)),
        ("error", (20, 30)),
        ("pass", (21, 22)),
    ]
    assert attempts[1].error == "timed out after 10 s. Raise `timeout` to wait longer."


@settings(max_examples=10)
@given(st.lists(st.sampled_from([0, 1, 4, 9, 11, 99]), min_size=1, max_size=12), st.integers(1, 4))
@example([99, 99, 99, 1], 3)  # Several run out at once.
@example([1, 99, 1, 99], 1)  # Nothing is under way between two calls.
@example([4, 9, 99], 2)  # The oldest call ends in time, and a later one does not.
def test_a_call_ends_when_it_answers_or_when_its_own_time_is_up(sleeps, concurrency):
    attempts, spans = run_sleepers([[each] for each in sleeps], concurrency)
    assert [each.status for each in attempts] == [
        "pass" if each < TIMEOUT else "error" for each in sleeps
    ]
    assert [end - start for [(start, end)] in spans] == [min(each, TIMEOUT) for each in sleeps]


def test_a_retry_has_the_whole_time_again():
    attempts, spans = run_sleepers([[99, 9], [4], [99, 99]], concurrency=2, retries=1)
    assert [(each.status, each.retries) for each in attempts] == [
        ("pass", 1),
        ("pass", 0),
        ("error", 1),
    ]
    lengths = [end - start for tries in spans for start, end in tries]
    assert lengths == pytest.approx([10, 9, 4, 10, 10])
