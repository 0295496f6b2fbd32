"""Adds up a stream of attempts, keeping only what figures are made from."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from bakeoff.analysis.columns import CaseList, Column, Series
from bakeoff.analysis.results import CaseResult, Results, Values
from bakeoff.core.attempt import Attempt, MeasureValue
from bakeoff.core.metric import COST, LATENCY, TOKENS, TURNS, Metric
from bakeoff.core.outcome import Usage
from bakeoff.core.run import RunRecord
from bakeoff.core.score import Score
from bakeoff.support.values import class_of

_LABEL_KINDS = ("label", "labels")
_NO_USAGE = Usage()
_MOST_KNOWN_ENDINGS = 4096
_mark = attrgetter("check", "passed", "score")


class Total:
    """A sum that is unknown as soon as one of its parts is."""

    def __init__(self) -> None:
        self.known = 0.0
        self.known_parts = self.unknown_parts = 0

    def add(self, part: float | None) -> None:
        if part is None:
            self.unknown_parts += 1
        else:
            self.known += part
            self.known_parts += 1

    @property
    def value(self) -> float | None:
        return None if self.unknown_parts or not self.known_parts else round(self.known, 12)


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


class Measured:
    """What one measure returned for one arm."""

    def __init__(self) -> None:
        self.numbers = Series()
        self.is_true_or_false = True
        self.words: Counter[str] = Counter()

    def add(self, position: int, value: MeasureValue) -> None:
        if isinstance(value, str):
            self.words[value] += 1
        else:
            self.numbers.add(position, value)
            self.is_true_or_false &= isinstance(value, bool)


class ArmLedger:
    """The running totals of one arm."""

    def __init__(self, check_kinds: Mapping[str, str]) -> None:
        self.cases = CaseList()
        self._results: list[CaseResult] = []
        self._known_endings: dict[object, CaseResult] = {}
        self.statuses: Counter[str] = Counter()
        self.cached = self.retries = self.cut_short = 0
        self.cost, self.spent, self.input_tokens, self.output_tokens = (Total() for _ in range(4))
        self.input_cost, self.output_cost, self.cached_tokens, self.reasoning_tokens = (
            Total() for _ in range(4)
        )
        self.costs, self.latencies, self.tokens, self.turns = (Series() for _ in range(4))
        self.first_tokens = array("d")
        self.timed_tokens = self.timed_seconds = 0.0
        self.judge_cost, self.user_cost = Total(), Total()
        self.cache_saving: float | None = None
        self.panels: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        """For each check, how often its judges differed and how often not."""
        self.form_failures: Counter[str] = Counter()
        """For each check, how many answers it failed that `lenient: true` would pass."""
        self.broken_measures: Counter[str] = Counter()
        """For each measure, on how many attempts it broke."""
        self.last_error: str | None = None
        self._tagged: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self.measures: defaultdict[str, Measured] = defaultdict(Measured)
        self.guesses = {
            name: Guesses() for name, kind in check_kinds.items() if kind in _LABEL_KINDS
        }

    def add_case(self, case: str, trials: Sequence[Attempt]) -> None:
        position, result = self.cases.append(case), self._result_of(trials)
        self._results.append(result)
        for tag in trials[0].tags:
            # Another tool's results may give a case the same tag twice.
            if not (tagged := self._tagged[tag]) or tagged[-1] != position:
                tagged.append(position)
        for attempt in trials:
            self._add_call(position, attempt)
            if attempt.status != "error":
                for name, value in attempt.measures.items():
                    self.measures[name].add(position, value)
                for name in attempt.broken_measures:
                    self.broken_measures[name] += 1
                for score in attempt.scores:
                    if score.lenient_would_pass:
                        self.form_failures[score.check] += 1
                    if score.votes:
                        self.panels[score.check][len(set(score.votes)) > 1] += 1
                    if score.check in self.guesses:
                        self.guesses[score.check].add(score, 1 / result.overall.trials)

    def _result_of(self, trials: Sequence[Attempt]) -> CaseResult:
        """Most cases end the same way, so each ending is worked out, and held in memory, once."""
        ending = tuple([(t.status, t.score, *map(_mark, t.scores)) for t in trials])
        if (result := self._known_endings.get(ending)) is None:
            result = CaseResult.of(trials)
            if len(self._known_endings) < _MOST_KNOWN_ENDINGS:
                self._known_endings[ending] = result
        return result

    def _add_call(self, position: int, attempt: Attempt) -> None:
        self.statuses[attempt.status] += 1
        self.cached += attempt.cached
        self.retries += attempt.retries
        self.last_error = attempt.error or self.last_error
        self.judge_cost.add(attempt.judge_cost_usd)
        self.user_cost.add(attempt.user_cost_usd)
        self.spent.add(attempt.spent_usd)
        if attempt.output is None:  # No answer came, so there is nothing to count.
            return
        self.cut_short += attempt.finish == "length"
        self.cost.add(attempt.cost_usd)
        if attempt.cost_usd is not None:
            self.costs.add(position, attempt.cost_usd)
        if attempt.cache_saving_usd is not None:
            self.cache_saving = (self.cache_saving or 0) + attempt.cache_saving_usd
        usage = attempt.usage or _NO_USAGE
        self.input_tokens.add(usage.input_tokens)
        self.output_tokens.add(usage.output_tokens)
        if usage.input_tokens is not None and usage.output_tokens is not None:
            self.tokens.add(position, usage.input_tokens + usage.output_tokens)
        self.cached_tokens.add(usage.cached_tokens)
        self.reasoning_tokens.add(usage.reasoning_tokens)
        self.input_cost.add(attempt.input_cost_usd)
        self.output_cost.add(attempt.output_cost_usd)
        if attempt.events and (turns := sum(event.kind == "turn" for event in attempt.events)):
            self.turns.add(position, turns)
        if attempt.latency_ms is not None:
            self.latencies.add(position, attempt.latency_ms)
            if usage.output_tokens is not None:
                self.timed_tokens += usage.output_tokens
                self.timed_seconds += attempt.latency_ms / 1000
        if attempt.first_token_ms is not None:
            self.first_tokens.append(attempt.first_token_ms)

    @cached_property
    def results(self) -> Results:
        """How each case ended. It is read only once all the cases have been added."""
        return Column(self.cases, range(len(self.cases)), self._results.__getitem__)

    def results_by_tag(self) -> dict[str, Results]:
        return {tag: self.results.only(positions) for tag, positions in self._tagged.items()}

    def series(self) -> dict[str, Values]:
        """The values of each metric that its results do not hold, by `Metric.key`."""
        series = {
            **{f"measure.{name}": each.numbers for name, each in self.measures.items()},
            COST.key: self.costs,
            LATENCY.key: self.latencies,
            TURNS.key: self.turns,
            TOKENS.key: self.tokens,
        }
        return {key: each.by_case(self.cases) for key, each in series.items()}


def value_of(metric: Metric, attempt: Attempt) -> float | None:
    """One attempt's value of a metric. `None` for an error, or where the value is unknown."""
    if attempt.status == "error":
        return None
    if metric.kind == "pass_rate":
        return float(attempt.status == "pass")
    if metric.kind == "score":
        return attempt.score
    if metric.kind == "check":
        return next((each.value for each in attempt.scores if each.check == metric.source), None)
    ledger = ArmLedger({})
    ledger.add_case(attempt.case, [attempt])
    trials = ledger.series().get(metric.key, {}).get(attempt.case)
    return trials[0] if trials else None


def add_up(record: RunRecord, attempts: Iterable[Attempt]) -> dict[str, ArmLedger]:
    """A ledger for each arm, from `attempts` in suite order."""
    ledgers = {arm.name: ArmLedger(record.checks) for arm in record.arms}
    for (arm, case), trials in groupby(attempts, attrgetter("arm", "case")):
        ledgers[arm].add_case(case, list(trials))
    # Arms that ran the same cases share one list of them, and so one index.
    for ledger in ledgers.values():
        ledger.cases = next(each.cases for each in ledgers.values() if each.cases == ledger.cases)
    return ledgers
