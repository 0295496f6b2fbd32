"""A finished run, and finding one again."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, overload

from bakeoff.analysis.duels import PairwiseResult
from bakeoff.analysis.figures import ArmSummary
from bakeoff.analysis.gate import GateResult
from bakeoff.analysis.pairing import Difference
from bakeoff.analysis.race import RaceResult
from bakeoff.analysis.snapshot import Snapshot
from bakeoff.analysis.summary import Summary
from bakeoff.analysis.trigger import TriggerRate, trigger_rates
from bakeoff.analysis.verdict import Verdict
from bakeoff.api import baselines
from bakeoff.api.foreign import foreign_run
from bakeoff.api.options import FilePath
from bakeoff.core.attempt import Attempt
from bakeoff.core.change import Change
from bakeoff.core.run import Status
from bakeoff.reports.files import spreadsheet
from bakeoff.reports.files.baseline_file import read_baseline
from bakeoff.reports.files.results_file import ResultsFile
from bakeoff.reports.run import run_report
from bakeoff.store.database import Database
from bakeoff.store.runs import find_run
from bakeoff.support import files


class _StoredAttempts(Sequence[Attempt]):
    """A run's attempts. Each pass reads them afresh, so a large run is never all in memory."""

    def __init__(self, start: Callable[[], Iterator[Attempt]], length: int) -> None:
        self._start, self._length = start, length

    def __iter__(self) -> Iterator[Attempt]:
        return self._start()

    @overload
    def __getitem__(self, index: int) -> Attempt: ...
    @overload
    def __getitem__(self, index: slice) -> list[Attempt]: ...
    def __getitem__(self, index: int | slice) -> Attempt | list[Attempt]:
        wanted = range(self._length)[index]
        if isinstance(wanted, int):
            return next(islice(self, wanted, None))
        found = {number: each for number, each in enumerate(self) if number in wanted}
        return [found[number] for number in wanted]

    def __reversed__(self) -> Iterator[Attempt]:
        return reversed(list(self))

    def __len__(self) -> int:
        return self._length


class Run:
    """The result of running a suite: every attempt, each arm's figures, the verdict and the gate.

    `Suite.run` and `open_run` return one. `print(run)` gives the terminal's report, and a run
    that ends a notebook's cell shows its tables. Nothing on it calls a model.

    ```python
    run = suite.run()
    best = run.arms[run.verdict.best]
    print(best.name, best.pass_rate, best.cost_usd)
    run.save("report.html")
    assert run.gate.passed, run.gate.reasons
    ```
    """

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @property
    def id(self) -> str:
        """The run's unique id, which starts with the time in UTC. `open_run` takes it."""
        return self._summary.record.id

    @property
    def name(self) -> str:
        """The `name` given to `Suite.run`, or else the suite's name and the run's id."""
        return self._summary.record.name

    @property
    def status(self) -> Status:
        """`complete`, `incomplete` (errors or the budget left gaps) or `interrupted`."""
        return self._summary.record.status

    @property
    def spent_usd(self) -> float | None:
        """What this run paid, in US dollars, or `None` if any call's cost is unknown.

        Judges count, and cached answers are free. To compare arms use `ArmSummary.cost_usd`, which
        prices every answer as if it were new.
        """
        return self._summary.spent_usd

    @property
    def arms(self) -> Mapping[str, ArmSummary]:
        """Each arm's figures, by name, in suite order.

        ```python
        arm = run.arms["small@terse"]
        print(arm.pass_rate, arm.interval, arm.checks["equals"].pass_rate, arm.latency_ms.p95)
        ```
        """
        return self._summary.arms

    @property
    def verdict(self) -> Verdict:
        """Which arm is best by the metric, which are tied with it, and which to use.

        `best` is only the highest mean. It is shown to be better when it is alone in
        `tied_with_best`. `recommended` is the cheapest arm that is good enough.
        """
        return self._summary.verdict

    @property
    def comparisons(self) -> Sequence[Difference]:
        """Paired tests on the metric: each arm against `reference_arm`, or else the best.

        ```python
        for test in run.comparisons:
            print(test.a, test.verdict, test.b, test.difference, test.interval, test.p_value)
        ```
        """
        return tuple(self._summary.comparisons)

    @property
    def pairwise(self) -> Sequence[PairwiseResult]:
        """Each arm's wins, ties and losses against the reference, if a pairwise judge ran."""
        return tuple(self._summary.pairwise)

    @property
    def trigger(self) -> Sequence[TriggerRate]:
        """How often each arm fired the skill, if the suite has a `trigger`."""
        return tuple(trigger_rates(self._summary.data))

    @property
    def race(self) -> RaceResult | None:
        """The winner and what was saved, if this was a race."""
        return self._summary.race

    @property
    def changes(self) -> Sequence[Change]:
        """The cases that changed since the baseline. It is empty if the run had no baseline.

        ```python
        broken = [change.case for change in run.changes if change.is_regression]
        ```
        """
        report = self._summary.record.against_baseline
        return report.changes if report else ()

    @property
    def gate(self) -> GateResult:
        """Whether the run met its gate, the reasons if not, and the command's exit code.

        A failed gate raises nothing, so a script ends with `sys.exit(run.gate.exit_code)`.
        """
        return self._summary.gate

    @property
    def attempts(self) -> Sequence[Attempt]:
        """Every attempt, in suite order: by arm, then case, then trial.

        Each loop reads them from the store afresh, so a large run is never all in memory. To index
        into them many times, make a `list` first.

        ```python
        wrong = [(each.case, each.output) for each in run.attempts if each.status == "fail"]
        ```
        """
        return _StoredAttempts(self._summary.data.attempts, self._summary.attempts)

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each attempt, with the columns of the CSV file, for a data frame.

        Each check has the columns `CHECK.passed`, `.score`, `.expected`, `.found` and `.reason`.
        A measure is `measure.NAME`, and each of the case's values is `values.NAME`. A column holds
        one plain type or `None`, so lists and mappings become JSON text.

        ```python
        frame = pandas.DataFrame(run.rows())
        print(frame[frame.status == "fail"][["arm", "values.question", "output"]])
        ```
        """
        return spreadsheet.as_dicts(spreadsheet.attempt_sheet(self._summary))

    def arm_rows(self) -> list[dict[str, Any]]:
        """A flat dict for each arm, in suite order, for a data frame or a plot.

        It has the pass rate with its 95% range, the counts, costs, tokens and latencies, then
        `CHECK.pass_rate` and `CHECK.mean_score` for each check, and the mean `measure.NAME`.

        ```python
        pandas.DataFrame(run.arm_rows()).plot.scatter("cost_per_attempt_usd", "pass_rate")
        ```
        """
        return spreadsheet.as_dicts(spreadsheet.arm_sheet(self._summary))

    def report(self, *, verbose: bool = False) -> str:
        """The terminal's report as text. `verbose` adds every table and failure, as `-v` does."""
        from bakeoff.reports.terminal import as_plain_text

        return as_plain_text(run_report.for_terminal(self._summary, verbose=verbose))

    def case_report(self, case: str, *, arms: Sequence[str] = ()) -> str:
        """One case in full, as `bakeoff show` prints it, for all arms or only for `arms`.

        `case` is an id, or the start of one. An unknown case or arm raises `UsageError`.
        """
        from bakeoff.reports.run.case_report import case_sections
        from bakeoff.reports.terminal import as_plain_text

        return as_plain_text(case_sections(self._summary.data, case, arms))

    def save(self, path: FilePath) -> list[Path]:
        """Write a report, and return the paths written.

        The suffix picks the format: `.json`, `.jsonl`, `.csv`, `.md`, `.xml` (JUnit) or `.html`.
        With no suffix it writes both JSON and CSV.
        """
        from bakeoff.reports import formats

        return formats.save(
            self._summary, Path(path), formats.RUN_FORMATS, self._summary.record.input_files
        )

    def save_baseline(self, path: FilePath) -> None:
        """Write the file that later runs are held to, with `suite.run(baseline=path)`.

        Raises `UsageError` for a race or an unfinished run, and refuses to replace another suite's
        baseline.
        """
        baselines.save_baseline(self._summary, Path(path))

    def __str__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        from bakeoff.reports.html.pages import for_notebook

        return for_notebook(run_report.title(self._summary), run_report.for_reading(self._summary))

    def __repr__(self) -> str:
        metric = self._summary.metric
        if metric is None:
            return f"<Run {self.name}: {self.status}, not scored>"
        if metric.kind == "pass_rate":
            rates = {name: arm.pass_rate for name, arm in self.arms.items()}
            return f"<Run {self.name}: {self.status}, pass rates {rates}>"
        means = {name: each.mean for name, each in self.verdict.ranking.items()}
        return f"<Run {self.name}: {self.status}, {metric.title} {means}>"


def open_run(
    run: FilePath = "latest", *, metric: str | None = None, margin: float | None = None
) -> Run:
    """Open an earlier run, to read it or save it again. It calls no model.

    `run` is a stored run's name or id, `"latest"`, or the path of a JSON results file. `metric`
    and `margin` give the verdict on another metric or with another margin, and never change the
    gate. Write `"words:lower"` for a measure where lower is better.

    ```python
    print(open_run("latest", metric="score").verdict.best)
    open_run("results.json").save("report.html")
    ```

    Raises `UsageError` if there is no such run or metric.
    """
    found = open_any(run, "results", metric=metric, margin=margin)
    assert isinstance(found, Summary)
    return Run(found)


def open_any(
    reference: FilePath, *kinds: str, metric: str | None = None, margin: float | None = None
) -> Summary | Snapshot:
    """A stored run, or a file of one of `kinds`. A baseline file gives only a snapshot."""
    path = Path(reference)
    is_file = path.suffix in (".json", ".csv") or os.path.isfile(path)
    if isinstance(reference, str) and not is_file:
        return Summary(find_run(Database(), reference), metric, margin)
    data = files.read_bytes(path)
    if foreign := foreign_run(path, data):
        return Summary(foreign, metric, margin)
    if files.kind_of(data, path, *kinds) == "baseline":
        return read_baseline(data, path)
    return Summary(ResultsFile(data, path), metric, margin)


def open_snapshot(reference: Run | FilePath) -> Snapshot:
    found = (
        reference._summary
        if isinstance(reference, Run)
        else open_any(reference, "results", "baseline")
    )
    if not isinstance(found, Summary):
        return found
    baselines.refuse_race(found)
    return found.snapshot
