"""What a run's calls would come to, worked out without making one."""

from collections import Counter
from contextlib import suppress
from statistics import fmean

from msgspec.structs import replace

from bakeoff.core.forecast import Estimate
from bakeoff.core.identity import cache_key
from bakeoff.core.outcome import Outcome, Usage
from bakeoff.gateway.cache import OutcomeCache
from bakeoff.gateway.calls import Call, CallOrigin, ModelCall
from bakeoff.gateway.recording.replay import Replay
from bakeoff.gateway.recording.scores import RecordedScores
from bakeoff.gateway.route import Route
from bakeoff.store.cache import Cache
from bakeoff.support.errors import InvalidError

_TYPICAL_OUTPUT_TOKENS = 250


def _may_loop(route: Route) -> bool:
    """How often a model will call its tools cannot be told beforehand."""
    return any(tool.python or tool.result is not None for tool in route.model.tools or ())


class _Tally:
    """The calls that one arm or judge would make, and what its cached answers were like."""

    def __init__(self, route: Route | None) -> None:
        self.route = route
        self.cached = self.seen_answers = self.seen_tokens = 0
        self.inputs: Counter[int] = Counter()
        """How many calls there are of each likely size, since prices depend on a call's size."""
        self.ceiling: float | None = 0.0
        self.seen_costs: list[float] = []

    def add_cached(self, outcome: Outcome) -> None:
        self.cached += 1
        if self.route is None and outcome.cost_usd is not None:
            self.seen_costs.append(outcome.cost_usd)
        if outcome.usage and outcome.usage.output_tokens is not None:
            self.seen_answers += 1
            self.seen_tokens += outcome.usage.output_tokens

    def add_to_ceiling(self, most: float | None) -> None:
        self.ceiling = None if most is None or self.ceiling is None else self.ceiling + most

    @property
    def likely_output(self) -> int:
        if self.seen_answers:
            return round(self.seen_tokens / self.seen_answers)
        limit = self.route.model.max_tokens if self.route else None
        return min(limit or _TYPICAL_OUTPUT_TOKENS, _TYPICAL_OUTPUT_TOKENS)

    def estimate(self, name: str) -> Estimate:
        calls, route, output = self.inputs.total(), self.route, self.likely_output
        if not calls:
            return Estimate(
                name, route.model.model if route else None, 0, self.cached, 0, 0, 0.0, 0.0
            )
        if route is None:
            likely = calls * fmean(self.seen_costs) if self.seen_costs else None
            return Estimate(name, None, calls, self.cached, None, None, likely, self.ceiling)
        cost = sum((route.cost_of(Usage(size, output)) or 0) * n for size, n in self.inputs.items())
        return Estimate(
            name=name,
            model=route.model.model,
            calls=calls,
            cached=self.cached,
            input_tokens=sum(size * n for size, n in self.inputs.items()),
            output_tokens=output * calls,
            cost_usd=cost if route.has_price else None,
            ceiling_usd=self.ceiling,
        )


class Forecaster:
    """Stands in for the gateway in a dry run.

    It answers from the recording or the cache. Otherwise it counts the call and makes up a reply of
    the likely length, so that later turns and judges can be counted too.
    """

    is_dry = True
    recorded_scores: RecordedScores | None = None

    def __init__(self, cache: Cache | None, replay: Replay | None, *, is_batch: bool) -> None:
        self._replay, self._is_batch = replay, is_batch
        self._answers = None if cache is None else OutcomeCache(cache)
        self._arms: dict[str, _Tally] = {}
        self._judges: dict[str, _Tally] = {}
        self._asked: set[int] = set()
        self._made_up = 0

    async def answer(self, call: Call, origin: CallOrigin) -> Outcome:
        if self._is_batch and isinstance(call, ModelCall) and not call.route.why_not_batched:
            call = replace(call, route=call.route.batched)
        route = call.route if isinstance(call, ModelCall) else None
        if origin.check and route:
            tally = self._judges.setdefault(f"{origin.check}: {route.model.model}", _Tally(route))
        else:
            tally = self._arms.setdefault(origin.arm, _Tally(route))
        key = self._key(call, origin)
        if outcome := self._known_answer(call, origin, key):
            tally.add_cached(outcome)
            return outcome
        if key and hash(key) in self._asked:  # A run would pay for it once.
            tally.cached += 1
        elif isinstance(call, ModelCall):
            tally.inputs[call.route.input_tokens(call.messages, at_most=False)] += 1
            most = None if _may_loop(call.route) else call.route.ceiling(call.messages)
            tally.add_to_ceiling(most)
        else:
            tally.inputs[0] += 1
            tally.add_to_ceiling(call.ceiling or None)
        self._asked.add(hash(key))
        self._made_up += 1
        return Outcome(f"{self._made_up} {'word' * tally.likely_output}")

    def _known_answer(self, call: Call, origin: CallOrigin, key: str | None) -> Outcome | None:
        if self._replay and (question := call.recording_key):
            recorded = self._replay.find(origin, question)
            if recorded:
                return self._replay.play(origin, recorded)
        return self._answers.find(key, call, origin.trial) if key and self._answers else None

    def _key(self, call: Call, origin: CallOrigin) -> str | None:
        with suppress(InvalidError):  # Its address is in a variable that is not set here.
            identity = call.cache_identity
            if self._answers and identity is not None:
                return cache_key(identity, origin.trial)
        return None

    def arms(self) -> dict[str, Estimate]:
        return {name: tally.estimate(name) for name, tally in self._arms.items()}

    def judges(self) -> dict[str, Estimate]:
        return {name: tally.estimate(name) for name, tally in self._judges.items()}
