"""Adds up a stream of attempts, keeping only what figures are made from."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from bakeoff.analysis.results import CaseResult
from bakeoff.core.attempt import Attempt
from bakeoff.core.outcome import Usage
from bakeoff.core.run import RunRecord
from bakeoff.core.score import Score
from bakeoff.support.values import class_of

_LABEL_KINDS = ("label", "labels")


@lru_cache(maxsize=4096)
def _shared(result: CaseResult) -> CaseResult:
    """Most cases end the same way, and one copy of each ending keeps a large run small."""
    return result


class Total:
    """A sum that is unknown as soon as one of its parts is."""

    def __init__(self) -> None:
        self.known = 0.0
        self.parts = self.unknown_parts = 0

    def add(self, part: float | None) -> None:
        self.parts += 1
        if part is None:
            self.unknown_parts += 1
        else:
            self.known += part

    @property
    def value(self) -> float | None:
        return None if self.unknown_parts or not self.parts else round(self.known, 12)


class Guesses:
    """What one `label` or `labels` check expected and found."""

    def __init__(self) -> None:
        self.weights: defaultdict[tuple[frozenset[str], frozenset[str]], float] = defaultdict(float)
        self.spellings: dict[str, str] = {}
        """Each gold class, as the cases first spell it."""

    def add(self, score: Score, weight: float) -> None:
        gold = _names(score.expected)
        for name in gold:
            self.spellings.setdefault(class_of(name), name)
        # An unreadable answer is no known class, which is not the same as no class.
        names = ["\0"] if score.found is None else _names(score.found)
        found = frozenset(class_of(name)[:200] for name in names)
        self.weights[frozenset(class_of(name) for name in gold), found] += weight


def _names(value: Any) -> Sequence[str]:
    if value is None:
        return []
    return [str(name) for name in value] if isinstance(value, list) else [str(value)]


class ArmLedger:
    def __init__(self, check_kinds: Mapping[str, str]) -> None:
        self.results: dict[str, CaseResult] = {}
        self.statuses: Counter[str] = Counter()
        self.cached = self.retries = self.cut_short = 0
        self.cost, self.spent, self.input_tokens, self.output_tokens = (Total() for _ in range(4))
        self.input_cost, self.output_cost, self.cached_tokens, self.reasoning_tokens = (
            Total() for _ in range(4)
        )
        self.latencies, self.first_tokens = array("d"), array("d")
        self.timed_tokens = self.timed_seconds = 0.0
        self.judge_cost = Total()
        self.panels: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        """For each check, how often its judges differed and how often not."""
        self.last_error: str | None = None
        self.tagged: defaultdict[str, list[str]] = defaultdict(list)
        self.measures: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.guesses = {
            name: Guesses() for name, kind in check_kinds.items() if kind in _LABEL_KINDS
        }

    def add_case(self, case: str, trials: Sequence[Attempt]) -> None:
        self.results[case] = result = _shared(CaseResult.of(trials))
        for tag in trials[0].tags:
            self.tagged[tag].append(case)
        measured: defaultdict[str, list[float]] = defaultdict(list)
        for attempt in trials:
            self._add_call(attempt)
            if attempt.status != "error":
                for name, value in attempt.measures.items():
                    if not isinstance(value, str):
                        measured[name].append(value)
                for score in attempt.scores:
                    if score.votes:
                        self.panels[score.check][len(set(score.votes)) > 1] += 1
                    if score.check in self.guesses:
                        self.guesses[score.check].add(score, 1 / result.overall.trials)
        for name, values in measured.items():
            self.measures[name].append(sum(values) / len(values))

    def _add_call(self, attempt: Attempt) -> None:
        self.statuses[attempt.status] += 1
        self.cached += attempt.cached
        self.retries += attempt.retries
        self.last_error = attempt.error or self.last_error
        self.judge_cost.add(attempt.judge_cost_usd)
        self.spent.add(attempt.spent_usd)
        if attempt.output is None:  # no answer came, so there is nothing to count
            return
        self.cut_short += attempt.finish == "length"
        self.cost.add(attempt.cost_usd)
        usage = attempt.usage or Usage()
        self.input_tokens.add(usage.input_tokens)
        self.output_tokens.add(usage.output_tokens)
        self.cached_tokens.add(usage.cached_tokens)
        self.reasoning_tokens.add(usage.reasoning_tokens)
        self.input_cost.add(attempt.input_cost_usd)
        self.output_cost.add(attempt.output_cost_usd)
        if attempt.latency_ms is not None:
            self.latencies.append(attempt.latency_ms)
            if usage.output_tokens is not None:
                self.timed_tokens += usage.output_tokens
                self.timed_seconds += attempt.latency_ms / 1000
        if attempt.first_token_ms is not None:
            self.first_tokens.append(attempt.first_token_ms)


def add_up(record: RunRecord, attempts: Iterable[Attempt]) -> dict[str, ArmLedger]:
    """`attempts` come in suite order."""
    ledgers = {arm.name: ArmLedger(record.checks) for arm in record.arms}
    ids: dict[str, str] = {}  # one copy of each, for all arms
    for (arm, case), trials in groupby(attempts, lambda attempt: (attempt.arm, attempt.case)):
        ledgers[arm].add_case(ids.setdefault(case, case), list(trials))
    return ledgers
