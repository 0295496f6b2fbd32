"""A finished run, and finding one again."""

import logging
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
from bakeoff.api.foreign import foreign_run
from bakeoff.core.attempt import Attempt
from bakeoff.core.change import Change
from bakeoff.core.run import Status
from bakeoff.reports import formats
from bakeoff.reports.files import spreadsheet
from bakeoff.reports.files.baseline_file import read_baseline, write_baseline
from bakeoff.reports.files.results_file import ResultsFile
from bakeoff.reports.run import run_report
from bakeoff.store.database import Database
from bakeoff.store.runs import find_run
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.wording import counted

FilePath = str | os.PathLike[str]

log = logging.getLogger("bakeoff")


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
    """All attempts of one suite, with their figures, verdict and gate.

    `Suite.run` and `open_run` return one. `print(run)` gives the terminal's report.

    ```python
    run = suite.run()
    print(run.verdict.best, run.arms[run.verdict.best].pass_rate, run.gate.passed)
    run.save("report.html")
    ```
    """

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @property
    def id(self) -> str:
        """The id that the store gave it."""
        return self._summary.record.id

    @property
    def name(self) -> str:
        """The name that it was started with, or one made from its suite and id."""
        return self._summary.record.name

    @property
    def status(self) -> Status:
        """`complete`, `incomplete` (errors or the budget left gaps) or `interrupted`."""
        return self._summary.record.status

    @property
    def spent_usd(self) -> float | None:
        """What this run paid; `None` if any call's cost is unknown."""
        return self._summary.spent_usd

    @property
    def arms(self) -> Mapping[str, ArmSummary]:
        """Each arm's figures, by name, in suite order."""
        return self._summary.arms

    @property
    def verdict(self) -> Verdict:
        """Which arm is best by the metric, which are tied with it, and which to use."""
        return self._summary.verdict

    @property
    def comparisons(self) -> Sequence[Difference]:
        """Paired tests on the metric: each arm against `reference_arm`, or else the best."""
        return tuple(self._summary.comparisons)

    @property
    def pairwise(self) -> Sequence[PairwiseResult]:
        """What the suite's pairwise judge made of each arm against the reference."""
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
        """The cases that changed since the baseline, if the run had one."""
        report = self._summary.record.against_baseline
        return report.changes if report else ()

    @property
    def gate(self) -> GateResult:
        """Whether the run met its gate, the reasons if not, and the exit code."""
        return self._summary.gate

    @property
    def attempts(self) -> Sequence[Attempt]:
        """Every attempt, in suite order: by arm, then case, then trial."""
        return _StoredAttempts(self._summary.data.attempts, self._summary.attempts)

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each attempt, with the columns of the CSV file, for a data frame."""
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
        return formats.save(
            self._summary, Path(path), formats.RUN_FORMATS, self._summary.record.input_files
        )

    def save_baseline(self, path: FilePath) -> None:
        """Write the file that later runs are held to, with `run(baseline=path)`."""
        path, record, errors = Path(path), self._summary.record, self._summary.headline.errors
        _refuse_race(self._summary)
        if self._summary.attempts < record.planned_attempts:
            raise UsageError(
                f"run {self.name} is unfinished. Complete it with `bakeoff run --resume`."
            )
        if not any(arm.cases for arm in self.arms.values()):
            raise UsageError(f"nothing was scored in run {self.name}, so it would protect no case.")
        files.verify_writable(path, "baseline", record.input_files)
        if record.left_out_cases or record.left_out_arms:
            unprotected = f"run {self.name} left out some cases or arms"
            if path.exists():
                raise UsageError(
                    f"{unprotected}, which {path} would stop protecting. Run them all."
                )
            log.warning("%s, and the baseline will not protect them.", unprotected)
        if errors:
            log.warning(
                "the run had %s; a case with no scored trial is not protected.",
                counted(errors, "error"),
            )
        if record.has_derived_ids:
            log.warning(
                "some cases have no `id`: if you edit one, it may count as missing and added."
            )
        write_baseline(self._summary.snapshot, path)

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
    """Open a stored run by its name or id, the `latest`, or a JSON results file.

    `metric` and `margin` give the verdict on another metric, or with another margin, and call
    nothing. Write `"words:lower"` for a measure where lower is better.

    ```python
    print(open_run("latest", metric="score").verdict.best)
    ```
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
    _refuse_race(found)
    return found.snapshot


def _refuse_race(summary: Summary) -> None:
    if summary.race:
        raise UsageError(
            f"{summary.record.name} is a race, which leaves cases untried. "
            "Use `bakeoff run`: the model calls that the race made are in the cache."
        )
