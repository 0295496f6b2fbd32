"""A finished run, and finding one again."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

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
from bakeoff.reports import formats, run_report, spreadsheet
from bakeoff.reports.baseline_file import read_baseline, write_baseline
from bakeoff.reports.results_file import ResultsFile
from bakeoff.store.database import Database
from bakeoff.store.runs import find_run
from bakeoff.support import files
from bakeoff.support.errors import UsageError
from bakeoff.support.wording import counted

FilePath = str | os.PathLike[str]
T = TypeVar("T")

log = logging.getLogger("bakeoff")


class _Stream(Generic[T]):
    """Read afresh on each pass, so that a large run is never all in memory."""

    def __init__(self, start: Callable[[], Iterator[T]], length: int) -> None:
        self._start, self._length = start, length

    def __iter__(self) -> Iterator[T]:
        return self._start()

    def __getitem__(self, index: int) -> T:
        return next(islice(self, range(self._length)[index], None))

    def __len__(self) -> int:
        return self._length


class Run:
    """All attempts of one suite, and their figures. `print(run)` gives the terminal's report."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @property
    def id(self) -> str:
        return self._summary.record.id

    @property
    def name(self) -> str:
        return self._summary.record.name

    @property
    def status(self) -> Status:
        return self._summary.record.status

    @property
    def spent_usd(self) -> float | None:
        """What this run paid; `None` if any call's cost is unknown."""
        return self._summary.spent_usd

    @property
    def arms(self) -> Mapping[str, ArmSummary]:
        return self._summary.arms

    @property
    def verdict(self) -> Verdict:
        return self._summary.verdict

    @property
    def comparisons(self) -> Sequence[Difference]:
        """Each other arm against the suite's `reference_arm`, or else against the best."""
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
        """Against the baseline, if the run had one."""
        report = self._summary.record.against_baseline
        return report.changes if report else ()

    @property
    def gate(self) -> GateResult:
        return self._summary.gate

    @property
    def attempts(self) -> _Stream[Attempt]:
        """In suite order: by arm, then case, then trial."""
        return _Stream(self._summary.data.attempts, self._summary.headline.attempts)

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each attempt, with the columns of the CSV file, for a data frame."""
        return spreadsheet.as_dicts(spreadsheet.attempt_sheet(self._summary))

    def save(self, path: FilePath) -> list[Path]:
        """Write the format that the suffix names or, with no suffix, both JSON and CSV."""
        return formats.save(
            self._summary, Path(path), formats.RUN_FORMATS, self._summary.record.input_files
        )

    def save_baseline(self, path: FilePath) -> None:
        """Write the file that later runs are held to."""
        path, record, errors = Path(path), self._summary.record, self._summary.headline.errors
        _refuse_race(self._summary)
        if self._summary.headline.attempts < record.planned_attempts:
            raise UsageError(
                f"run {self.name} is unfinished. Complete it with `bakeoff run --resume`."
            )
        if self.verdict.best is None:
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
                "some cases have no `id`: if you edit one, it will count as missing and added."
            )
        write_baseline(self._summary.snapshot, path)

    def __str__(self) -> str:
        from bakeoff.reports.terminal import as_plain_text

        return as_plain_text(run_report.for_terminal(self._summary))

    def _repr_html_(self) -> str:
        from bakeoff.reports.html.pages import for_notebook

        return for_notebook(run_report.title(self._summary), run_report.for_reading(self._summary))

    def __repr__(self) -> str:
        rates = {name: arm.pass_rate for name, arm in self.arms.items()}
        return f"<Run {self.name}: {self.status}, pass rates {rates}>"


def open_run(run: FilePath = "latest") -> Run:
    """A run by its name or id, the `latest`, or a JSON results file."""
    found = open_any(run, "results")
    assert isinstance(found, Summary)
    return Run(found)


def open_any(reference: FilePath, *kinds: str) -> Summary | Snapshot:
    """A stored run, or a file of one of `kinds`. Only a baseline is no more than a snapshot."""
    path = Path(reference)
    is_file = path.suffix in (".json", ".csv") or os.path.isfile(path)
    if isinstance(reference, str) and not is_file:
        return Summary(find_run(Database(), reference))
    data = files.read_bytes(path)
    if foreign := foreign_run(path, data):
        return Summary(foreign)
    if files.kind_of(data, path, *kinds) == "baseline":
        return read_baseline(data, path)
    return Summary(ResultsFile(data, path))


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
