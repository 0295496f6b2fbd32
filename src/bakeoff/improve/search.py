"""The search: keep the best draft so far, and let one new draft at a time challenge it.

Its decisions are quick and loose on purpose. Its scores are biased upward by selection, so they are
never reported. The only claim comes from the final test, in `runner.py`.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from bakeoff.core.attempt import Attempt
from bakeoff.core.outcome import CallError
from bakeoff.engine.plan import PlannedCase
from bakeoff.gateway.budget import OverBudgetError
from bakeoff.improve.evaluator import Evaluator, SearchStoppedError
from bakeoff.improve.examples import draw_examples, expected_answer
from bakeoff.improve.guards import Guards
from bakeoff.improve.job import ImprovementJob
from bakeoff.improve.objective import could_be_better, lead, merit
from bakeoff.improve.result import Ending, SearchStep, StepResult, describe_edit
from bakeoff.improve.subject import Draft, WorkedExample
from bakeoff.improve.writer import EditWriter, read_edit
from bakeoff.support.errors import InvalidError

_FAILURES_SHOWN = 2
_DROPPED_EDITS_SHOWN = 4
_CHUNK_SIZE = 4  # It does not follow `concurrency`, which must not change the result.
_DROP_WHEN_BEHIND = 2
_KEEP_WHEN_AHEAD = 3
_FEWEST_TO_COMPARE, _MOST_TO_COMPARE = 12, 40
_COMPARISONS_IN_A_SEARCH = 30
_CASES_FOR_A_SET = 24
_DROP_SET_WHEN_BEHIND = 3
_ANSWERS_FOR_EACH_EXAMPLE = 8


class Search:
    """One search. After `run`, `best` is the draft to test and `steps` says how it was reached."""

    def __init__(
        self, job: ImprovementJob, evaluator: Evaluator, on_step: Callable[[SearchStep], None]
    ) -> None:
        self._job, self._evaluator, self._on_step = job, evaluator, on_step
        self.best = job.subject.original
        self.steps: list[SearchStep] = []
        self._rng = random.Random(job.plan.seed)
        self._items = {case.record.id: case.item for case in job.split.search}
        self._results: dict[str, Attempt] = {}
        """The latest attempt on each case, by `best` or by a draft that it grew from."""
        self._current: set[str] = set()
        """The cases whose result is by `best` itself."""
        self._times_shown: Counter[str] = Counter()

    async def run(self) -> tuple[Ending, str | None]:
        """Search until a limit is reached. Return why it ended, and the error if that is why."""
        try:
            await self._require_failures()
            if self._job.plan.examples:
                await self._choose_examples(self._job.plan.examples)
            if self._job.writer:
                await self._edit(self._job.writer)
        except SearchStoppedError as stop:
            return stop.ending, stop.cause
        except OverBudgetError:
            return "max_cost", None
        return "finished", None

    async def _choose_examples(self, count: int) -> None:
        """Try several sets of examples on the same cases, and keep the one that does best."""
        items = list(self._items.values())
        size = min(_CASES_FOR_A_SET, (len(items) - count) // 2 + 1, self._evaluator.calls_left // 3)
        size = max(size, 1)
        sample, pool = items[:size], await self._worked_examples(items[size:], count)
        # A writer gets at least half of the calls.
        reserved = self._evaluator.calls_left // 2 if self._job.writer else 0
        for number in range(self._job.plan.example_sets):
            if number and self._evaluator.calls_left - size < reserved:
                if self._job.writer:
                    break
                raise SearchStoppedError("max_calls")
            draft = Draft(self.best.text, draw_examples(pool, count, self._rng))
            challenge = _Challenge(draft)
            await self._compare_with_best(challenge, sample, _DROP_SET_WHEN_BEHIND, keep_at=None)
            change = f"examples {', '.join(each.case.id for each in draft.examples)}"
            if challenge.lead > 0 and not challenge.breaks_checks:
                self._results.clear()  # Examples change too much for older results to stand in.
                self._keep(challenge, change)
            else:
                self._note("dropped", change, "it did no better")
        for example in self.best.examples:
            del self._items[example.case.id]

    async def _worked_examples(
        self, items: Sequence[PlannedCase], count: int
    ) -> list[WorkedExample]:
        """Take right answers from the checks or, failing that, from attempts that pass."""
        pool: list[WorkedExample] = []
        unanswered = []
        for item in items:
            answer = expected_answer(item.case, item.checks)
            if answer and await self._evaluator.passes(item, answer):
                pool.append(WorkedExample(item.case, answer))
            else:
                unanswered.append(item)
            if len(pool) == count * _ANSWERS_FOR_EACH_EXAMPLE:
                break
        if len(pool) < count:
            for chunk in _chunks(unanswered[: self._evaluator.calls_left // 2]):
                for item, attempt in zip(chunk, await self._best_on(chunk), strict=True):
                    if attempt.status == "pass" and attempt.output:
                        pool.append(WorkedExample(item.case, attempt.output))
                if len(pool) >= 2 * count:
                    break
        if len(pool) < count:
            raise SearchStoppedError("no_examples")
        return pool

    async def _edit(self, writer: EditWriter) -> None:
        subject = self._job.subject
        guards = Guards(subject.original.text, (item.case for item in self._items.values()))
        others = [each for each in subject.messages(subject.original) if each[1] != self.best.text]
        sample_size = self._evaluator.calls_left // _COMPARISONS_IN_A_SEARCH
        sample_size = min(max(sample_size, _FEWEST_TO_COMPARE), _MOST_TO_COMPARE)
        dropped: list[str] = []
        for _ in range(self._job.plan.max_edits):
            failures = await self._require_failures()
            self._times_shown.update(item.case.id for item in failures)
            shown = [self._explain(item) for item in failures]
            call = writer.call(self.best.text, others, shown, dropped[-_DROPPED_EDITS_SHOWN:])
            try:
                text = read_edit(await self._evaluator.write(call, len(failures) + _CHUNK_SIZE))
            except CallError as error:
                self._note("rejected", "", f"the writer failed: {error}")
                continue
            if text is None:
                self._note("rejected", "", "the writer's reply has no fenced block")
                continue
            change = describe_edit(self.best.text, text)
            if objection := guards.objection(text, self.best.text, [i.case for i in failures]):
                self._note("rejected", change, objection)
            else:
                await self._try_edit(Draft(text, self.best.examples), change, failures, sample_size)
            if change and self.steps[-1].result != "kept":
                dropped.append(f"{change} ({self.steps[-1].reason})")

    async def _try_edit(
        self, draft: Draft, change: str, failures: Sequence[PlannedCase], sample_size: int
    ) -> None:
        """Keep an edit that mends a failure that it was written for, and harms no other cases."""
        try:
            attempts = await self._evaluator.attempt(draft, failures)
        except InvalidError as error:
            self._note("rejected", change, f"the suite could not use it: {str(error).rstrip('.')}")
            return
        before = [self._results[item.case.id] for item in failures]
        if sum(await self._evaluator.gaps(failures, attempts, before)) <= 0:
            self._note("dropped", change, "it mended no failure")
            return
        challenge = _Challenge(draft, attempts)
        others = [item for case, item in self._items.items() if case not in challenge.attempts]
        self._rng.shuffle(others)
        # Cases that have a result come first, since they take one call and not two.
        others.sort(key=lambda item: item.case.id not in self._results)
        await self._compare_with_best(
            challenge, others[:sample_size], _DROP_WHEN_BEHIND, _KEEP_WHEN_AHEAD
        )
        if challenge.breaks_checks:
            self._note("dropped", change, "it fails checks that passed before")
        elif challenge.lead <= -_DROP_WHEN_BEHIND:
            self._note("dropped", change, "it did worse on other cases")
        else:
            self._keep(challenge, change)

    async def _compare_with_best(
        self,
        challenge: "_Challenge",
        items: Sequence[PlannedCase],
        drop_at: int,
        keep_at: int | None,
    ) -> None:
        """Try the challenger a chunk at a time, until it is far enough behind or ahead."""
        evaluator = self._evaluator
        for chunk in _chunks(items):
            untried = [item for item in chunk if item.case.id not in self._results]
            if challenge.gaps and evaluator.limit_exceeded(len(chunk) + len(untried)):
                return
            await self._best_on(untried)
            before = [self._results[item.case.id] for item in chunk]
            attempts = await evaluator.attempt(challenge.draft, chunk)
            challenge.add(attempts, await evaluator.gaps(chunk, attempts, before))
            if not self._job.metric.is_from_checks:
                challenge.count_passes(attempts, before)
            if challenge.lead <= -drop_at or challenge.breaks_checks:
                return
            if keep_at and challenge.lead >= keep_at and self._job.metric.is_from_checks:
                return

    async def _require_failures(self) -> list[PlannedCase]:
        """Find cases on which `best` falls short: those least often shown first, then the worst."""
        metric = self._job.metric

        def priority(case: str) -> tuple[int, float]:
            return self._times_shown[case], merit(metric, self._results[case]) or 0

        while True:
            failing = [
                case for case, each in self._results.items() if could_be_better(metric, each)
            ]
            failing = [case for case in failing if case in self._items]
            self._rng.shuffle(failing)
            chosen = [self._items[case] for case in sorted(failing, key=priority)[:_FAILURES_SHOWN]]
            unshown = sum(not self._times_shown[case] for case in failing)
            untried = [item for case, item in self._items.items() if case not in self._results]
            if untried and unshown < _FAILURES_SHOWN:
                await self._best_on(untried[:_CHUNK_SIZE])
            elif any(item.case.id not in self._current for item in chosen):
                await self._best_on(chosen)  # An edit since then may have mended them.
            elif chosen:
                return chosen
            else:
                raise self._nothing_to_mend()

    def _nothing_to_mend(self) -> SearchStoppedError:
        metric, attempts = self._job.metric, list(self._results.values())
        if any(merit(metric, attempt) is not None for attempt in attempts):
            return SearchStoppedError("no_failures")
        unknown = f"no attempt has a value of `{metric.name}`. Name another with --metric"
        return SearchStoppedError(
            "errors", next(filter(None, (a.error for a in attempts)), unknown)
        )

    async def _best_on(self, items: Sequence[PlannedCase]) -> list[Attempt]:
        """Return the best draft's own attempts on `items`, making those that are missing."""
        missing = [item for item in items if item.case.id not in self._current]
        for attempt in await self._evaluator.attempt(self.best, missing):
            self._results[attempt.case] = attempt
            self._current.add(attempt.case)
        return [self._results[item.case.id] for item in items]

    def _explain(self, item: PlannedCase) -> dict[str, str]:
        metric, attempt = self._job.metric, self._results[item.case.id]
        parts = self._job.subject.explain(item.case, attempt)
        if not metric.is_from_checks and (value := merit(metric, attempt)) is not None:
            parts[metric.title] = f"{metric.sign * value:g}"
        return parts

    def _keep(self, challenge: "_Challenge", change: str) -> None:
        self._evaluator.require(0)  # A draft is no use if its test cannot be paid for.
        self.best = challenge.draft
        self._results.update(challenge.attempts)
        self._current = set(challenge.attempts)
        self._note("kept", change)

    def _note(self, result: StepResult, change: str, reason: str = "") -> None:
        self.steps.append(SearchStep(len(self.steps) + 1, result, change, reason))
        self._on_step(self.steps[-1])


class _Challenge:
    """How a new draft is faring against the best one."""

    def __init__(self, draft: Draft, attempts: Sequence[Attempt] = ()) -> None:
        self.draft = draft
        self.attempts = {attempt.case: attempt for attempt in attempts}
        self.gaps: list[float] = []
        self._passes_lost = 0

    def add(self, attempts: Sequence[Attempt], gaps: Sequence[float]) -> None:
        self.attempts.update((attempt.case, attempt) for attempt in attempts)
        self.gaps += gaps

    def count_passes(self, attempts: Sequence[Attempt], before: Sequence[Attempt]) -> None:
        """For a metric such as cost, which a wrong answer can do well on."""
        for new, old in zip(attempts, before, strict=True):
            if "error" not in (new.status, old.status):
                self._passes_lost += (old.status == "pass") - (new.status == "pass")

    @property
    def lead(self) -> float:
        return lead(self.gaps)

    @property
    def breaks_checks(self) -> bool:
        return self._passes_lost >= _DROP_WHEN_BEHIND


def _chunks(items: Sequence[PlannedCase]) -> list[Sequence[PlannedCase]]:
    return [items[start : start + _CHUNK_SIZE] for start in range(0, len(items), _CHUNK_SIZE)]
